"""Unpacks gzip and zip files, within limits."""

import gzip
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from coordinator.errors import InputError

MAX_BYTES = 2 * 2**30  # of a file, and of all that it unpacks to
MAX_MEMBERS = 5000
_MAX_RATIO = 400  # real tables shrink to a tenth or so; packed zeros to a thousandth
_ALWAYS_FINE_BYTES = 64 * 2**20
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


def check_size(source: str, packed: int, unpacked: int) -> None:
    """Refuses data that unpacks to over 2 GB, or to far more than a real table would."""
    if unpacked > min(MAX_BYTES, max(_ALWAYS_FINE_BYTES, _MAX_RATIO * packed)):
        raise InputError(
            f"{source} is or unpacks to more than the limit of 2 GB, or {_MAX_RATIO} times its "
            "packed size; split it"
        )


def check_file(path: Path) -> None:
    """Refuses a path that is missing, is a folder, or holds over 2 GB."""
    if not path.is_file():
        problem = "is a folder; name a file" if path.is_dir() else "does not exist; check the name"
        raise InputError(f"{path} {problem}")
    check_size(str(path), path.stat().st_size, path.stat().st_size)


def checked_zip(source: str, path: Path) -> zipfile.ZipFile:
    """Opens a zip file, unless it lists too many members or too many bytes."""
    archive = zipfile.ZipFile(path)
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{source} holds over {MAX_MEMBERS:,} files, the limit; split it")
    check_size(source, path.stat().st_size, sum(member.file_size for member in members))
    return archive


def gunzip(source: str, path: Path, folder: Path) -> Path:
    """Unpacks a gzip file into the folder, and returns the path of its content."""
    target = folder / path.name.removesuffix(".gz").removesuffix(".GZ")
    with gzip.open(path) as packed:
        _copy(source, packed, target, path.stat().st_size)  # type: ignore[arg-type]
    return target


def unzip(source: str, path: Path, folder: Path) -> dict[str, Path]:
    """Unpacks a zip file into the folder, and returns each member's path by its name.

    Hidden files are left out. No name in the archive decides which folder a file goes to.
    """
    found = {}
    folders: dict[PurePosixPath, Path] = {}
    with checked_zip(source, path) as archive:
        for member in sorted(archive.infolist(), key=lambda each: each.filename):
            name = PurePosixPath(member.filename.replace("\\", "/"))
            if member.is_dir() or name.name.startswith(".") or "__MACOSX" in name.parts:
                continue
            # A shapefile's parts must stay side by side.
            parent = folders.setdefault(name.parent, folder / str(len(folders)))
            parent.mkdir(exist_ok=True)
            found[str(name)] = parent / name.name.replace(":", "_")
            with archive.open(member) as packed:
                _copy(source, packed, found[str(name)], path.stat().st_size)
    return found


def _copy(source: str, stream: IO[bytes], target: Path, packed: int) -> None:
    with target.open("wb") as out:
        while block := stream.read(2**22):
            out.write(block)
            check_size(source, packed, out.tell())
