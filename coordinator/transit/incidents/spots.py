"""The spots that can be slow, and how far into each path they come."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coordinator.arrays import Ints
from coordinator.transit.incidents.scatter import RARE_SHARE
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import Paths

_STATION_KINDS = ("entry", "exit", "change")
_CHUNK = 10_000
_NOON = 720.0
# Evidence, as a log of odds, that a spot must have over an entry to be preferred to it.
_DOUBT = {"entry": 0.0, "exit": 0.3, "change": 0.6, "link": 1.0, "line": 2.0}
_BOTH_WAYS_DOUBT, _ONE_LINE_DOUBT = 2.0, 5.0


@dataclass(frozen=True)
class Spot:
    """A spot is somewhere that can be slow: an entry, an exit, a change, a link or a line."""

    kind: str
    subjects: tuple[int, ...]  # a station, a line, or links
    columns: tuple[int, ...]  # of `Spots.passing`
    doubt: float


class Spots:
    """Lists a network's spots, and tells which paths pass each of them and when.

    `passing` is (paths, columns): 1 plus the share of the path's time gone there, or else 0.

    `plain` has every station's entry, exit and change, every track one way, and every line.
    """

    def __init__(self, paths: Paths, law: PathLaw, pairs: Ints) -> None:
        network = self.network = paths.network
        stations, lines = len(network.names), len(network.lines)
        sizes = dict.fromkeys(_STATION_KINDS, stations) | {"line": lines, "link": len(network.line)}
        self._first = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        self._tracks: dict[tuple[int, int], tuple[int, ...]] = defaultdict(tuple)
        for link in range(len(network.line)):
            self._tracks[self.ends(link)] += (link,)
        self.plain = [
            self._spot(kind, (each,))
            for kind in (*_STATION_KINDS, "line")
            for each in range(sizes[kind])
        ] + [self._spot("link", links) for links in self._tracks.values()]
        self.owner = np.zeros(sum(sizes.values()), int)  # each column's spot in `plain`
        for index, spot in enumerate(self.plain):
            self.owner[list(spot.columns)] = index
        # With a service, a rare path may be the only one at some hour.
        is_likely = (law.shares >= RARE_SHARE) | bool(network.service)
        used = np.flatnonzero(np.isin(paths.pair, pairs) & is_likely)
        blocks = [
            self._passed(paths, law, used[start : start + _CHUNK])
            for start in range(0, len(used), _CHUNK)
        ]
        path, column, gone = (np.concatenate(each) for each in zip(*blocks, strict=True))
        self.passing = sparse.csr_array((gone, (path, column)), (len(paths), len(self.owner)))
        codes = np.random.default_rng(0).integers(0, 2**32, len(paths))
        self._codes = np.bincount(column, codes[path], len(self.owner))

    def signature(self, spot: Spot) -> float:
        """Return a number that is equal for spots on the very same paths.

        A terminus and its first link are such a pair.
        """
        return float(self._codes[list(spot.columns)].sum())

    def ends(self, link: int) -> tuple[int, int]:
        """Return the stations at which a link starts and ends."""
        return int(self.network.start[link]), int(self.network.end[link])

    def variants(self, spot: Spot) -> list[Spot]:
        """List the other ways that a track may be slow: both ways, or for one line only."""
        if spot.kind != "link":
            return []
        links, (start, end) = spot.subjects, self.ends(spot.subjects[0])
        are_apart = len(links) > 1 and not self.network.service  # else one stands for all
        found = [self._spot("link", (each,), _ONE_LINE_DOUBT) for each in links if are_apart]
        if back := self._tracks.get((end, start)):
            found.append(self._spot("link", tuple(sorted(links + back)), _BOTH_WAYS_DOUBT))
        return found

    def _spot(self, kind: str, subjects: tuple[int, ...], doubt: float = 0) -> Spot:
        columns = tuple(self._first[kind] + each for each in subjects)
        return Spot(kind, subjects, columns, _DOUBT[kind] + doubt)

    def _passed(self, paths: Paths, law: PathLaw, chosen: Ints) -> tuple[Ints, ...]:
        network, first = self.network, self._first
        steps, which = paths.steps_of(chosen)
        path, link, change = chosen[which], paths.link[steps], paths.is_change[steps]
        leaves, arrives = law.schedule(chosen, np.full(len(chosen), _NOON))
        origin, destination = np.divmod(paths.pair[chosen], len(network.names))
        alights = np.r_[0, arrives[:-1]]
        parts = [
            (chosen, first["entry"] + origin, np.zeros(len(chosen))),
            (chosen, first["exit"] + destination, np.ones(len(chosen))),
            (path[change], first["change"] + network.start[link[change]], alights[change]),
            (path, first["line"] + network.line[link], leaves),
            (path, first["link"] + link, leaves),
        ]
        path, column, gone = (np.concatenate(each) for each in zip(*parts, strict=True))
        once = np.unique(path * len(self.owner) + column, return_index=True)[1]
        return path[once].astype("i4"), column[once].astype("i4"), (1 + gone[once]).astype("f4")
