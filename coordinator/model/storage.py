"""The model file: a zip archive of JSON and plain arrays."""

import io
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from coordinator.errors import InputError
from coordinator.model.area import Area
from coordinator.model.covariates import Coding
from coordinator.model.model import Model, Sites, Timing
from coordinator.model.prior import Prior
from coordinator.model.tree import Tree
from coordinator.tables.atomic import filling, replacing
from coordinator.tables.writing import write_table
from edge import Expert

VERSION = 1
MAX_UNPACKED_BYTES = 2**31


class _Kind(BaseModel):
    format: Literal["leafcast model"] = "leafcast model"
    version: int


class _Header(_Kind):
    area: Area
    options: dict[str, int | float | str]
    codings: tuple[Coding, ...]
    timing: Timing | None
    prior: Prior | None


def save(model: Model, path: Path) -> None:
    tree = model.tree
    header = _Header(
        version=VERSION,
        area=tree.area,
        options=model.options,
        codings=model.codings,
        timing=model.timing,
        prior=model.prior,
    )
    arrays = {
        "parents": tree.parents,
        "scores": tree.scores,
        "references": tree.references,
        "expert_sizes": np.array([len(blob) for blob in model.experts]),
    } | {f"site_{name}": array for name, array in asdict(model.sites).items()}
    members = {"model.json": header.model_dump_json(indent=1).encode()}
    members["experts.bin"] = b"".join(model.experts)
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with replacing(path) as staged, zipfile.ZipFile(staged, "w") as archive:
        for name, data in members.items():
            # A ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)


def load(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: no such model file; make one with `leafcast train`")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over 2 GB, the limit for a model")
            return _read(archive, path)
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        EOFError,
        RuntimeError,
        OSError,
    ):
        raise InputError(
            f"{path} is damaged or is no Leafcast model; restore it or run `leafcast train` again"
        ) from None


def export(model: Model, folder: Path) -> None:
    with filling(folder, stale="[0-9]*.expert") as staged:
        for leaf, blob in enumerate(model.experts):
            (staged / f"{leaf}.expert").write_bytes(blob)
        cells = model.references().assign(bytes=[len(blob) for blob in model.experts])
        write_table(cells.reset_index(names="leaf"), staged / "cells.geojson", model.cells)


def _read(archive: zipfile.ZipFile, path: Path) -> Model:
    text = archive.read("model.json")
    if (version := _Kind.model_validate_json(text).version) != VERSION:
        raise InputError(f"{path} has model format {version}; upgrade Leafcast to read it")
    header = _Header.model_validate_json(text)
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    tree = Tree(header.area, arrays["parents"], arrays["scores"], arrays["references"])
    data, ends = archive.read("experts.bin"), np.cumsum(arrays["expert_sizes"]).tolist()
    experts = [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    nodes = len(tree.parents)
    if (tree.parents >= np.arange(nodes)).any() or tree.scores.shape != (nodes, 3):
        raise ValueError("not a tree")
    if not len(experts) == len(tree.leaf_nodes) == len(tree.references):
        raise ValueError("leaves and experts differ")
    for blob in experts:
        Expert(blob, trusted=True)
    sites = Sites(*(arrays[f"site_{name}"] for name in ("positions", "levels", "rows", "values")))
    return Model(tree, experts, sites, header.options, header.codings, header.timing, header.prior)
