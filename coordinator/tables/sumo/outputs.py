"""The vehicles in SUMO's output, with a row for each interval and a column for each edge or loop.

The rows' index is (begin, end) in seconds. What was not measured is NaN.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables.sumo.elements import Element, read_elements

MAX_CELLS = 20_000_000
# The ids of --edgedata-output and --lanedata-output, which measure all edges and omit the empty.
_OF_EVERY_EDGE = ("DEFAULT_EDGEDATA", "DEFAULT_LANEDATA")


class _Tally:
    """Numbers only, in a small part of the memory that their XML would take."""

    def __init__(self) -> None:
        self.intervals: dict[tuple[float, float], int] = {}
        self.names: dict[str, int] = {}
        self._rows, self._columns, self._vehicles = array("i"), array("i"), array("d")

    def row(self, interval: Element) -> int:
        span = interval.seconds("begin"), interval.seconds("end")
        if span[1] < span[0]:
            raise interval.error("ends before it begins; mend it")
        return self.intervals.setdefault(span, len(self.intervals))

    def add(self, row: int, name: str, vehicles: float) -> None:
        self._rows.append(row)
        self._columns.append(self.names.setdefault(name, len(self.names)))
        self._vehicles.append(vehicles)

    def table(self, absent: float) -> pd.DataFrame:
        cells = np.full((len(self.intervals), len(self.names)), absent)
        cells[self._rows, self._columns] = 0
        np.add.at(cells, (self._rows, self._columns), self._vehicles)
        return pd.DataFrame(cells, pd.MultiIndex.from_tuples(self.intervals), list(self.names))


def read_edge_output(
    paths: Sequence[Path], edges: Collection[str], chosen: str | None
) -> pd.DataFrame:
    """The vehicles that entered or started on each edge, from edgeData or laneData.

    `edges` are the network's, and `chosen` is the id of the one output to take.
    """
    source = some(paths, 2)
    sets = {(path, name): tally for path in paths for name, tally in _edge_sets(path).items()}
    for (_, name), tally in sets.items():
        for edge in edges if name in _OF_EVERY_EDGE and tally.names else ():
            tally.add(0, edge, 0)
    ids = dict.fromkeys(name for _, name in sets)
    if chosen and chosen not in ids:
        raise InputError(f"{source}: no id '{chosen}' for --sheet; it has {some(ids)}")
    tallies = [tally for (_, name), tally in sets.items() if not chosen or name == chosen]
    spans = sorted(span for tally in tallies for span in tally.intervals)
    if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
        remedy = (
            f"choose one of the ids {some(ids)} with --sheet"
            if len(ids) > 1 and not chosen
            else "import one run at a time"
        )
        raise InputError(f"{source} has several counts of the same time; {remedy}")
    _check_size(tallies, source)
    # With excludeEmpty, an edge is absent while no vehicle uses it.
    return pd.concat([tally.table(absent=0.0) for tally in tallies]).sort_index()


def read_loop_output(paths: Sequence[Path]) -> pd.DataFrame:
    """The vehicles that passed each induction loop in each interval."""
    tally = _Tally()
    counted_until: dict[str, float] = {}
    for path in paths:
        for interval in (each for each in read_elements(path) if each.tag == "interval"):
            if "nVehContrib" not in interval.attributes:
                raise interval.error(
                    "has no nVehContrib; give induction loops of a microscopic run, or edgeData"
                )
            loop = interval.text("id")
            if interval.seconds("begin") < counted_until.get(loop, 0):
                raise interval.error(f"goes back in time for {loop[:40]!r}; give one run, in order")
            counted_until[loop] = interval.seconds("end")
            # nVehEntered has a vehicle twice if it changes lanes over the loops.
            tally.add(tally.row(interval), loop, interval.number("nVehContrib", 0))
    _check_size([tally], some(paths, 2))
    return tally.table(absent=np.nan).sort_index()


def _edge_sets(path: Path) -> dict[str, _Tally]:
    sets: dict[str, _Tally] = defaultdict(_Tally)
    tally, row, edge, lacks_departed = None, 0, None, False
    for element in read_elements(path):
        if element.tag == "interval":
            tally, edge = sets[element.attributes.get("id", "")], None
            known = len(tally.intervals)
            if (row := tally.row(element)) < known:
                raise element.error("repeats an earlier one; give each set an id of its own")
        elif element.tag == "edge":
            edge = element.text("id")
        if tally and edge and element.tag in ("edge", "lane") and "entered" in element.attributes:
            # `entered` lacks the vehicles that start here. A change of lane is in neither.
            has_departed = "departed" in element.attributes
            departed = element.number("departed", 0) if has_departed else 0
            tally.add(row, edge, element.number("entered", 0) + departed)
            lacks_departed |= not has_departed
    if lacks_departed:
        log.warning(f"{path} lacks `departed`, so vehicles are not counted on their first edge")
    return sets


def _check_size(tallies: Collection[_Tally], source: str) -> None:
    names = {name for tally in tallies for name in tally.names}
    if not names:
        raise InputError(
            f"{source} counts no vehicles; it needs edges with `entered`, or loops' intervals"
        )
    if len(names) * sum(len(tally.intervals) for tally in tallies) > MAX_CELLS:
        raise InputError(
            f"{source} has over {MAX_CELLS:,} counts, the limit; give SUMO a longer period"
        )
