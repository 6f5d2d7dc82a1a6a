"""What a user closes: a stretch of one line, all the lines between two stations, or a station."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, closest, some
from coordinator.tables.transit.directory import Directory
from coordinator.transit.network import Network
from coordinator.transit.periods import Span

_EVERY_LINE = "*"
_MOST_COLONS = 8
_WINDING = 1.25  # how much longer than a straight line the track may be


@dataclass(frozen=True)
class Closed:
    """Marks the links and stations that are closed, with the hours and a description."""

    links: Bools
    stations: Bools
    span: Span
    words: str

    @classmethod
    def of(
        cls, network: Network, directory: Directory, closures: Sequence[str], between: str | None
    ) -> "Closed | None":
        """Read the values of `--close` and `--close-between`; None if nothing is closed."""
        if not closures:
            if between:
                raise InputError("--close-between gives the hours of a closure; add --close")
            return None
        span = Span.of(between, "--close-between")
        links, stations = np.zeros(len(network.line), bool), np.zeros(len(network.names), bool)
        words = []
        for closure in closures:
            line, ends = _meant(network, directory, closure)
            names = [network.names[each] for each in ends]
            if len(ends) == 1:
                stations[ends] = True
                words.append(f"{names[0]} station")
                continue
            own = _between(network, *ends) if line is None else _stretch(network, line, *ends)
            if not own.any():
                subject = (
                    "no line runs"
                    if line is None
                    else f"the {network.lines[line]} line does not run"
                )
                raise InputError(f"{subject} from {names[0]} to {names[1]}; check --close")
            links |= own
            lines = network.lines[np.unique(network.line[own])]
            words.append(f"{names[0]} to {names[1]} ({some(lines, 6)})")
        return cls(
            links, stations, span, "; ".join(words) + ("" if span.is_all_day else f", {span}")
        )


def _meant(network: Network, directory: Directory, closure: str) -> tuple[int | None, list[int]]:
    """The line, if one is named, and one or two stations."""
    readings = list(_readings(closure))
    for parts in readings:
        with suppress(InputError):
            return _looked_up(network, directory, parts)
    if ":" not in closure and closure.strip().casefold() in network.lines.str.casefold():
        raise InputError(
            f"--close takes LINE:FROM:TO, FROM:TO or STATION, and '{closure}' is a line"
        )
    return _looked_up(network, directory, readings[0])


def _readings(closure: str) -> Iterator[list[str]]:
    """Names may hold colons themselves."""
    colons = [at for at, letter in enumerate(closure) if letter == ":"][:_MOST_COLONS]
    for count in (2, 1, 0):
        for cuts in combinations(colons, count):
            yield [
                closure[one + 1 : other].strip()
                for one, other in pairwise((-1, *cuts, len(closure)))
            ]


def _looked_up(
    network: Network, directory: Directory, parts: list[str]
) -> tuple[int | None, list[int]]:
    line, known = None, list(network.lines)
    if len(parts) == 3 and (name := parts[0]) != _EVERY_LINE:
        matches = (
            [name]
            if name in known
            else [each for each in known if each.casefold() == name.casefold()]
        )
        if len(matches) != 1:
            raise InputError(
                f"no line '{name[:40]}'; the closest are {', '.join(closest(name, known, 3))}"
            )
        line = known.index(matches[0])
    return line, [directory.number(each) for each in parts[-2:]]


def _between(network: Network, first: int, last: int) -> Bools:
    """Each line's way between the two, and every other line that shares any of that track."""
    lines = np.unique(
        network.line[((network.start == first) | (network.end == first)) & ~network.is_walk]
    )
    own = np.zeros(len(network.line), bool)
    for line in lines:
        own |= _stretch(network, line, first, last)
    return np.isin(network.track, network.track[own])


def _stretch(network: Network, line: int, first: int, last: int) -> Bools:
    """Both ways, by the line's own shortest way between the two.

    In a feed, a line's trains that skip stops have links of their own over the same track.
    """
    own = np.flatnonzero(network.line == line)
    if not network.plan.timetable:
        return _way(network, own, first, last)
    skipping = {link: way for link in own.tolist() if (way := _skipped(network, own, link)).any()}
    closed = _way(network, np.setdiff1d(own, list(skipping)), first, last)
    closed[[link for link, way in skipping.items() if (way & closed).any()]] = True
    return closed


def _skipped(network: Network, own: Ints, link: int) -> Bools:
    """The shorter links that lie along this one, if they lead from its start to its end."""
    km = np.abs(network.heading)
    way = _way(network, own[km[own] < km[link]], network.start[link], network.end[link])
    stretches = np.unique(network.stretch[way], return_index=True)[1]
    return way & (km[way][stretches].sum() <= _WINDING * km[link])


def _way(network: Network, links: Ints, first: int, last: int) -> Bools:
    start, end, size = network.start[links], network.end[links], len(network.names)
    graph = sparse.csr_array((network.minutes[links], (start, end)), (size, size))
    previous = dijkstra(graph, directed=False, indices=first, return_predecessors=True)[1]
    way = np.zeros(len(network.line), bool)
    while previous[last] >= 0:
        ends = [last, last := previous[last]]
        way[links] |= np.isin(start, ends) & np.isin(end, ends)
    return way
