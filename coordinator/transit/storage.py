"""The file of a transit model."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coordinator.tables.outputs.bundle import Arrays, read_bundle, write_bundle
from coordinator.tables.transit.plan import LINK, Plan, Timetable
from coordinator.transit.laws.delays import Delays
from coordinator.transit.laws.poisson import Poisson
from coordinator.transit.model import Transit
from coordinator.transit.network import Network, Reach

KIND, VERSION = "leafcast transit model", 2
_TABLES = ("stations", "links", "through", "services", "barred")
_NAMES = ("ids", "namesakes", "colours")
_TIMETABLE = {f"timetable_{each.name}": each.name for each in fields(Timetable)}


def save(model: Transit, path: Path) -> None:
    """Write a model to one file, with its network, timetable and aliases."""
    plan = model.network.plan
    tables = {name: getattr(plan, name) for name in _TABLES} | {"links": model.network.links}
    header = {
        name: None
        if table is None
        else table.astype(object).where(table.notna(), None).to_dict("list")
        for name, table in tables.items()
    }
    rest = {name: getattr(plan, name) for name in _NAMES} | {
        "paper": isinstance(model.law, Poisson),
        "unserved": plan.unserved,
        "aliases": model.aliases,
        "journeys": model.journeys,
        "reach": vars(model.network.reach),
    }
    arrays = dict(model.law.arrays())
    for stored, name in _TIMETABLE.items() if plan.timetable else ():
        arrays[stored] = getattr(plan.timetable, name).to_records(index=False)
    write_bundle(path, KIND, VERSION, header | rest | {"shapes": _shapes(arrays)}, arrays)


def load(path: Path) -> Transit:
    """Read a model that this or an earlier version saved."""
    with read_bundle(path, KIND, VERSION, "leafcast transit fit") as (header, arrays):
        if header["version"] == 1:
            header, arrays = _from_version_1(header, arrays)
        elif header["shapes"] != _shapes(arrays):
            raise ValueError("an array is missing or cut short")
        tables = {name: pd.DataFrame(header[name]) for name in _TABLES if header[name]}
        parts = {
            name: pd.DataFrame(arrays[stored])
            for stored, name in _TIMETABLE.items()
            if stored in arrays
        }
        plan = Plan(
            **tables,
            **{name: dict(header[name]) for name in _NAMES},
            timetable=Timetable(**parts) if parts else None,
            unserved=list(header.get("unserved", ())),
        )
        arrays = {name: array for name, array in arrays.items() if name not in _TIMETABLE}
        law = Poisson(**arrays) if header["paper"] else Delays.from_arrays(arrays)
        return Transit(
            Network(plan, Reach(**header["reach"])),
            law,
            dict(header["aliases"]),
            header["journeys"],
        )


def _shapes(arrays: Arrays) -> dict[str, list[int]]:
    return {name: list(array.shape) for name, array in arrays.items()}


def _from_version_1(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """It had no timetable, looked for fewer paths, and named its through runs by stations."""
    header = header | {"services": None, "barred": None} | {name: {} for name in _NAMES}
    header["reach"] = {"least_detour_minutes": 0, "avoiding_trials": 0}
    if header["through"]:
        links, runs = pd.DataFrame(header["links"]), pd.DataFrame(header["through"])
        numbers = pd.MultiIndex.from_frame(links[LINK])
        before, after = (
            numbers.get_indexer(pd.MultiIndex.from_frame(runs[["line", *ends]]))
            for ends in (("from", "via"), ("via", "to"))
        )
        header["through"] = {"before": before, "after": after, "minutes": np.zeros(len(runs))}
    added = {
        "wait_weights": np.zeros(4),
        "rule_journeys": np.array([30.0]),
        "path_offered": np.zeros(0),
    }
    return header, arrays if header["paper"] else {**arrays, **added}
