"""The container of model files: a zip archive of a JSON header and plain arrays."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coordinator.errors import InputError
from coordinator.tables.formats.archives import MAX_BYTES
from coordinator.tables.outputs.atomic import replacing

Arrays = Mapping[str, NDArray[Any]]
_HEADER = "model.json"
_TABLES = {".csv", ".tsv", ".xlsx", ".parquet", ".geojson", ".gpkg"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    TypeError,
    ValueError,
    EOFError,
    RuntimeError,
    OSError,
)


def write_bundle(
    path: Path | io.BytesIO, kind: str, version: int, header: dict[str, Any], arrays: Arrays
) -> None:
    """Writes a header and named arrays as one file, whole or not at all.

    It refuses to replace a file that has the suffix of a table.
    """
    if isinstance(path, Path) and path.is_file() and {*map(str.lower, path.suffixes)} & _TABLES:
        raise InputError(f"{path} is a table, and would be lost; give the model another name")
    members = {
        _HEADER: json.dumps({"format": kind, "version": version} | header, indent=1).encode()
    }
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    target = replacing(path) if isinstance(path, Path) else nullcontext(path)
    with target as staged, zipfile.ZipFile(staged, "w") as archive:
        for name, data in members.items():
            # A ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)


@contextmanager
def read_bundle(
    path: Path | io.BytesIO, kind: str, version: int, maker: str
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Gives a `with` block the header and arrays of a file of this `kind`, up to `version`.

    What goes wrong inside the block counts as damage too. `maker` is the command that a refusal
    suggests.
    """
    if isinstance(path, Path) and not path.is_file():
        raise InputError(f"{path}: no such model file; make one with `{maker}`")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over 2 GB, the limit for a model")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != kind:
                raise InputError(
                    f"{path} is a {header['format']!s:.40}; this needs one from `{maker}`"
                )
            if header["version"] not in range(1, version + 1):
                raise InputError(
                    f"{path} has format version {header['version']!s:.9}; "
                    "upgrade Leafcast to read it"
                )
            arrays = {
                name.removesuffix(".npy"): np.load(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name != _HEADER
            }
        yield header, arrays
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{path} is damaged or is no Leafcast model; restore it or run `{maker}` again"
        ) from None
