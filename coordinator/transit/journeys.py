"""Journeys as arrays, each beside the paths that it may have taken."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.tables.transit.journeys import MAX_MINUTES, Records
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths, find_paths, softmax_by, spread_out

CHUNK = 100_000  # journeys at once, which bounds the memory


@dataclass(frozen=True)
class Journeys:
    pair: Ints
    day: Ints
    entry: Floats
    minutes: Floats
    count: Floats  # the riders that each stands for

    def __len__(self) -> int:
        return len(self.pair)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Journeys":
        return Journeys(
            self.pair[rows], self.day[rows], self.entry[rows], self.minutes[rows], self.count[rows]
        )

    @property
    def evidence(self) -> Floats:
        """A count may be a weight or an average's, so a row tells no more than one journey does."""
        return self.count / self.count.mean()

    @property
    def weekend(self) -> Bools:
        return self.day % 7 >= 5


class Choices:
    """A row for each path of each journey."""

    def __init__(self, journeys: Journeys, paths: Paths) -> None:
        self.journeys, self.paths = journeys, paths
        first, count = paths.of_pairs(journeys.pair)
        self.path, self.journey = spread_out(first, count)
        self.starts = np.cumsum(count) - count

    def weigh(self, scores: Floats) -> tuple[Floats, Floats]:
        return softmax_by(self.starts, scores)

    def by_journey(self, of_rows: Floats) -> Floats:
        return np.bincount(self.journey, of_rows, len(self.journeys))


def in_chunks(
    journeys: Journeys, paths: Paths, size: int = CHUNK
) -> Iterator[tuple[slice, Choices]]:
    for start in range(0, len(journeys), size):
        rows = slice(start, start + size)
        yield rows, Choices(journeys[rows], paths)


def usable(records: Records, network: Network, timed: bool) -> tuple[Bools, Journeys, Paths]:
    """Which rows can be used, those journeys, and their paths. The others are counted by cause."""
    origin, destination, minutes = records.origin, records.destination, records.minutes
    pair = origin * len(network.names) + destination
    paths = find_paths(network, pair[(origin >= 0) & (destination >= 0)])
    causes = {
        "an unfinished journey": (np.minimum(origin, destination) == -1)
        | np.isnan(records.entry)
        | (np.isnan(minutes) & timed),
        "an unknown station": np.minimum(origin, destination) < 0,
        "the same station at both ends": origin == destination,
        f"an impossible time, under 1 or over {MAX_MINUTES} minutes": (minutes < 1)
        | (minutes > MAX_MINUTES),
        "no path in the network": paths.of_pairs(pair)[1] == 0,
    }
    good = records.sheet.sift(causes)
    if timed and not good.any():
        raise InputError(f"{records.sheet.source} has no usable journey; see the notes above")
    return good, Journeys(pair, records.day, records.entry, minutes, records.count)[good], paths
