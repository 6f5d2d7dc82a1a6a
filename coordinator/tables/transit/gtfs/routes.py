"""A feed's routes: which are wanted, and their names and colours."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.errors import InputError, some
from coordinator.tables import names
from coordinator.tables.transit.gtfs.files import File
from coordinator.tables.transit.plan import WALK

# The reference's values of route_type, then the extended ones.
MODES = {
    "tram": [0, 5, *range(900, 1000)],
    "subway": [1, *range(400, 405), *range(500, 700)],
    "rail": [2, *range(100, 200), *range(300, 400)],
    "bus": [3, *range(200, 300), *range(700, 800)],
    "ferry": [4, *range(1000, 1100), *range(1200, 1300)],
    "lift": [6, *range(1300, 1400)],
    "funicular": [7, *range(1400, 1500)],
    "trolleybus": [11, *range(800, 900)],
    "monorail": [12, 405],
}
_SYNONYMS = {
    "metro": "subway",
    "underground": "subway",
    "train": "rail",
    "lightrail": "tram",
    "streetcar": "tram",
    "gondola": "lift",
    "aeriallift": "lift",
}


def of_modes(routes: File, modes: Sequence[str]) -> Bools:
    """Tell whether each route is of one of these modes. With no modes, all are."""
    if not modes:
        return np.ones(len(routes), bool)
    kinds, wanted = routes.numbers("route_type"), list[int]()
    present = [mode for mode, types in MODES.items() if np.isin(kinds, types).any()]
    remedy = f"--modes can name {some(present, len(MODES))}" if present else "leave out --modes"
    for mode in map(names.plain, modes):
        types = [int(mode[:9])] if mode.isdecimal() else MODES.get(_SYNONYMS.get(mode, mode))
        if types is None:
            raise InputError(f"no mode is called '{mode[:40]}'; {remedy}")
        wanted += types
    if not (chosen := np.isin(kinds, wanted)).any():
        raise InputError(f"{routes.sheet.source} has no route of {some(modes)}; {remedy}")
    return chosen


def read_lines(routes: File, used: Bools) -> tuple["pd.Series", dict[str, str]]:
    """Return a unique name for each route that is used, and the colours by those names."""
    short, long, ids = (
        routes.text(f"route_{name}")[used] for name in ("short_name", "long_name", "id")
    )
    plain = short.where(short != "", long.where(long != "", ids))
    line = plain
    for better in (
        plain + " (" + long.where((long != "") & (long != plain), ids) + ")",
        plain + " (" + ids + ")",
    ):
        line = line.where(~line.duplicated(keep=False) & (line != WALK), better)
    colour = routes.text("route_color")[used].str.removeprefix("#").str.lower()
    given = colour.str.fullmatch("[0-9a-f]{6}") & (colour != "ffffff")  # white is the default
    return line, dict(zip(line[given], "#" + colour[given], strict=True))
