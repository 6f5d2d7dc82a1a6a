"""The node list: node_id, lat, lon; optionally sensor_id, radio, strategy, login and covariates."""

import numpy as np

from coordinator.errors import InputError
from coordinator.fleet.store import EMPTY_VOLTS, STRATEGY, Post
from coordinator.fleet.strategies import is_choice, is_file, nearest_choice
from coordinator.model.area import to_e6
from coordinator.tables.columns.numbers import read_numbers
from coordinator.tables.columns.places import Places
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.roads.attributes import STREET
from coordinator.tables.sheet import Sheet

MAX_NODES = 100_000
MAX_NAME_BYTES = 64
_NAME_COLUMNS = ["node_id", "node", "name", "id", "station"]  # the last as `transit loads` has it


def read_posts(source: Source, layout: Layout | None = None) -> list[Post]:
    """Reads a node list, and returns a post for each row. A faulty row raises InputError."""
    layout = layout or Layout()
    sheet = Opener(layout).sheet(source)
    if not 0 < len(sheet) <= MAX_NODES:
        raise InputError(f"{sheet.source} has {len(sheet):,} nodes; list 1 to {MAX_NODES:,}")
    column = sheet.need_usual(_NAME_COLUMNS, "give each node a name there")
    places = Places(sheet, layout)
    table, names = places.table, sheet.text(column)
    sites = table["sensor_id"].tolist() if "sensor_id" in table else [""] * len(sheet)
    too_long = [
        max(len(name.encode()), len(site.encode())) > MAX_NAME_BYTES
        for name, site in zip(names, sites, strict=True)
    ]
    problems = {
        "is empty; give each node a name": names == "",
        "is listed twice; give each node a name of its own": names.duplicated(),
        f"or its sensor_id is over {MAX_NAME_BYTES} bytes, the limit; shorten it": too_long,
        "holds a control character; remove it": ~names.map(str.isprintable),
        "has no position; add its lat and lon": table["lat"].isna()
        | table["lon"].isna()
        | places.nowhere,
    }
    for problem, rows in problems.items():
        if np.any(rows):
            raise sheet.error(np.asarray(rows), column, problem)
    credentials = [sheet.find([name]) for name in ("username", "password")]
    if any(credentials) and not all(credentials):
        raise InputError(f"{sheet.source} needs both username and password, or neither")
    usernames, passwords = (
        sheet.text(name).tolist() if name else [""] * len(sheet) for name in credentials
    )
    radio = sheet.find(["radio"])
    radios = sheet.text(radio).tolist() if radio else [""] * len(sheet)
    others = {
        name: sheet.text(name).tolist()
        for name in sheet.columns
        if name not in (column, radio, *places.used, *credentials)
    }
    if street := sheet.find([STREET]):
        others[STREET] = others.pop(street)
    if strategy := sheet.find([STRATEGY]):
        others.pop(strategy, None)
        others[STRATEGY] = _strategies(sheet, strategy)
    if volts := sheet.find([EMPTY_VOLTS]):
        others.pop(volts, None)
        others[EMPTY_VOLTS] = _volts(sheet, volts, layout)
    lat, lon = to_e6(table["lat"]).tolist(), to_e6(table["lon"]).tolist()
    return [
        Post(
            name,
            lat[i],
            lon[i],
            sites[i],
            {key: values[i] for key, values in others.items()},
            usernames[i],
            passwords[i],
            radios[i],
        )
        for i, name in enumerate(names)
    ]


def _volts(sheet: Sheet, column: str, layout: Layout) -> list[str]:
    is_given = (sheet.text(column) != "").to_numpy()
    volts = read_numbers(sheet, column, layout) if is_given.any() else np.zeros(len(sheet))
    if (is_wrong := is_given & ~((volts >= 0.5) & (volts <= 60))).any():
        raise sheet.error(is_wrong, column, "is no voltage; write it as 3.3, or leave it empty")
    return [f"{each:g}" * given for each, given in zip(volts, is_given.tolist(), strict=True)]


def _strategies(sheet: Sheet, column: str) -> list[str]:
    choices = sheet.text(column).map(lambda each: each if is_file(each) else each.lower())
    for choice in filter(None, choices.unique()):
        if not is_choice(choice):
            problem = f"is unknown; {nearest_choice(choice)}"
            raise sheet.error(np.asarray(choices == choice), column, problem)
    return choices.tolist()
