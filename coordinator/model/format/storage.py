"""A model's file, and the export of its experts."""

from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, field_validator

from coordinator.model.area import Area
from coordinator.model.covariates.codings import Coding
from coordinator.model.format import c
from coordinator.model.kernels.parts import Constant, Space, StreetGrid
from coordinator.model.kernels.prior import Prior
from coordinator.model.model import Model, TimeBase
from coordinator.model.quantity import Quantity
from coordinator.model.sites import Sites
from coordinator.model.tree import Tree
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.bundle import read_bundle, write_bundle
from coordinator.tables.outputs.writing import write_table
from edge import Expert

KIND, VERSION = "leafcast model", 2


class _Header(BaseModel):
    area: Area
    options: dict[str, int | float | str]
    codings: tuple[Coding, ...]
    timing: TimeBase | None
    prior: Prior | None
    quantity: Quantity | None = None  # since version 2

    @field_validator("prior", mode="before")
    @classmethod
    def _from_version_1(cls, prior: Any) -> Any:
        if not isinstance(prior, dict) or "parts" in prior:
            return prior
        short, long, grid, level = zip(prior["shared"], prior["within_class"], strict=True)
        parts = (
            Space(*short, prior["short_metres"], "short"),
            Space(*long, prior["long_metres"], "long"),
            StreetGrid(*grid, prior["along_metres"], prior["across_metres"]),
            Constant(*level),
        )
        return Prior(parts, prior["effect"], prior["place_noise"], prior["row_noise"])


def save(model: Model, path: Path | BytesIO) -> None:
    """Writes a model as one .leafcast file, with its tree, experts and sites."""
    tree = model.tree
    header = _Header(
        area=tree.area,
        options=model.options,
        codings=model.codings,
        timing=model.timing,
        prior=model.prior,
        quantity=model.quantity,
    )
    arrays = {
        "parents": tree.parents,
        "scores": tree.scores,
        "references": tree.references,
        "experts": np.frombuffer(b"".join(model.experts), np.uint8),
        "expert_sizes": np.array([len(blob) for blob in model.experts]),
    } | {f"site_{name}": array for name, array in asdict(model.sites).items()}
    write_bundle(path, KIND, VERSION, header.model_dump(mode="json"), arrays)


def load(path: Path | BytesIO) -> Model:
    """Reads a model's file of this or an earlier version, and refuses a damaged one."""
    with read_bundle(path, KIND, VERSION, "leafcast train") as (fields, arrays):
        header = _Header.model_validate(fields)
        tree = Tree(header.area, arrays["parents"], arrays["scores"], arrays["references"])
        experts = [
            each.tobytes()
            for each in np.split(arrays["experts"], np.cumsum(arrays["expert_sizes"])[:-1])
        ]
        nodes = len(tree.parents)
        if (tree.parents >= np.arange(nodes)).any() or tree.scores.shape != (nodes, 3):
            raise ValueError("not a tree")
        if not len(experts) == len(tree.leaf_nodes) == len(tree.references):
            raise ValueError("leaves and experts differ")
        for blob in experts:
            Expert(blob, trusted=True)
        stored = {name[5:]: arrays[name] for name in arrays if name.startswith("site_")}
        sites = Sites(**stored) if "latest" in stored else Sites.plain(**stored)
        quantity = header.quantity or Quantity.of_expert(Expert(experts[0]), sites.values)
        return Model(
            tree,
            experts,
            sites,
            quantity,
            header.options,
            header.codings,
            header.timing,
            header.prior,
        )


def export(model: Model, folder: Path, as_c: bool = False) -> None:
    """Writes a file for each expert and cells.geojson, and with `as_c` the C files too.

    They replace the files of an earlier export to that folder.
    """
    if as_c:
        c.spare_others(folder)
    with filling(folder, stale=["[0-9]*.expert", *c.exported_before(folder)]) as staged:
        for name, data in c.files(model).items() if as_c else ():
            (staged / name).write_bytes(data)
        for leaf, blob in enumerate(model.experts):
            (staged / f"{leaf}.expert").write_bytes(blob)
        cells = model.references().assign(bytes=[len(blob) for blob in model.experts])
        write_table(cells.reset_index(names="leaf"), staged / "cells.geojson", model.cells)
