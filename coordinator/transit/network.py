"""Stations, the links of each line, and the moves that take a rider from one link to the next."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, closest
from coordinator.tables.transit.plan import WALK, Plan

MAX_STATIONS, MAX_LINKS = 2000, 20_000
_SHORTEST_MINUTES = 0.5
_TURNING_BACK = -0.35  # the cosine of a bend that no train takes at a junction


class Network:
    """`links` has a row for each direction. `through` lists the (line, from, via, to) that one
    train runs; without it, the angle at a junction tells a branch from a through run.

    Move k leads from link `before[k]` to link `after[k]`; -1 is the street.
    """

    def __init__(self, plan: Plan) -> None:
        stations, links = plan.stations, plan.links
        if len(stations) > MAX_STATIONS or len(links) > MAX_LINKS:
            raise InputError(
                f"the network has over {MAX_STATIONS:,} stations or {MAX_LINKS:,} links, "
                "the limit; keep its rail lines only"
            )
        self.plan, self.stations, self.through = plan, stations, plan.through
        self.names: list[str] = stations["name"].tolist()
        index = pd.Index(self.names)
        self.start, self.end = index.get_indexer(links["from"]), index.get_indexer(links["to"])
        if min(self.start.min(), self.end.min()) < 0:
            raise ValueError("a link ends at no station")
        self.line, self.lines = pd.factorize(links["line"])
        lat, lon = stations["lat"].to_numpy(float), stations["lon"].to_numpy(float)
        km = 111.2 * (lon * np.cos(np.radians(lat.mean())) + 1j * lat)
        self._heading = km[self.end] - km[self.start]
        walked = (links["line"] == WALK).to_numpy()
        guess = np.where(walked, 1 + 15 * abs(self._heading), 0.8 + 1.2 * abs(self._heading))
        given = links["minutes"].to_numpy(float)
        self.minutes: Floats = np.maximum(
            np.where(np.isnan(given), guess, given), _SHORTEST_MINUTES
        )
        self.links = (
            links[["line", "from", "to"]].assign(minutes=self.minutes).reset_index(drop=True)
        )

        every = np.arange(len(links))
        turns = pd.DataFrame({"before": every, "at": self.end}).merge(
            pd.DataFrame({"after": every, "at": self.start})
        )
        turns = turns[self.start[turns["before"]] != self.end[turns["after"]]]
        before, after = turns["before"].to_numpy(), turns["after"].to_numpy()
        street = np.full(len(links), -1)
        self.before: Ints = np.r_[street, every, before]  # entries, then exits, then turns
        self.after: Ints = np.r_[every, street, after]
        changes = ~self._runs_through(before, after) & ~walked[after]
        self.is_change: Bools = np.r_[np.zeros(2 * len(links), bool), changes]

    @cached_property
    def _move_numbers(self) -> sparse.csr_array:
        return sparse.csr_array((np.arange(len(self.before)), (self.before + 1, self.after + 1)))

    def moves(self, before: Ints, after: Ints) -> Ints:
        return np.asarray(self._move_numbers[before + 1, after + 1]) if len(before) else before

    def station(self, name: str) -> int:
        return self.names.index(_meant(name, self.names, "station"))

    def stretch(self, closure: str) -> Bools:
        """The links of LINE:FROM:TO, both ways, by the line's own shortest way between the two."""
        line, first, last = next(self._readings(closure))
        own = np.flatnonzero(self.line == self.lines.get_loc(line))
        size = len(self.names)
        graph = sparse.csr_array(
            (self.minutes[own], (self.start[own], self.end[own])), (size, size)
        )
        here, origin = self.station(last), self.station(first)
        previous = dijkstra(graph, directed=False, indices=origin, return_predecessors=True)[1]
        if previous[here] < 0:
            raise InputError(f"the {line} line does not run from {first} to {last}; check --close")
        closed = np.zeros(len(self.line), bool)
        while here != origin:
            ends = [here, here := previous[here]]
            closed[own] |= np.isin(self.start[own], ends) & np.isin(self.end[own], ends)
        return closed

    def _readings(self, closure: str) -> Iterator[tuple[str, str, str]]:
        """Names may hold colons themselves."""
        parts = closure.split(":")
        if len(parts) < 3:
            raise InputError(f"--close takes LINE:FROM:TO, not '{closure}'")
        for i in range(1, len(parts) - 1):
            for j in range(i + 1, len(parts)):
                line, first, last = (
                    ":".join(each).strip() for each in (parts[:i], parts[i:j], parts[j:])
                )
                if line in self.lines and first in self.names and last in self.names:
                    yield line, first, last
        yield _meant(parts[0], list(self.lines), "line"), parts[1], ":".join(parts[2:])

    def _runs_through(self, before: Ints, after: Ints) -> Bools:
        same_line = self.line[before] == self.line[after]
        if self.through is not None:
            names = self.stations["name"].to_numpy()
            turns = [
                self.lines[self.line[before]],
                names[self.start[before]],
                names[self.end[before]],
                names[self.end[after]],
            ]
            return same_line & pd.MultiIndex.from_arrays(turns).isin(
                pd.MultiIndex.from_frame(self.through)
            )
        ways_on = np.bincount(before[same_line], minlength=len(self.line))[before]
        bend = np.cos(np.angle(self._heading[after]) - np.angle(self._heading[before]))
        straightest = (
            pd.Series(np.where(same_line, bend, -2)).groupby(before).transform("max").to_numpy()
        )
        return same_line & ((ways_on == 1) | (bend > _TURNING_BACK) | (bend == straightest))


def _meant(name: str, known: list[str], kind: str) -> str:
    matches = [each for each in known if each.casefold() == name.strip().casefold()]
    if name in known or len(matches) == 1:
        return name if name in known else matches[0]
    raise InputError(f"no {kind} '{name}'; the closest are {', '.join(closest(name, known, 3))}")
