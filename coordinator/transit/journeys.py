"""Journeys as arrays, and the paths that each may have taken."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Bools, Floats, Ints, spread_out
from coordinator.transit.paths import Paths, softmax_by
from coordinator.transit.paths.waits import Waits

CHUNK = 50_000  # journeys at once, which bounds the memory
_WORSE_MINUTES = 5  # than its pair's best path usually takes, for a journey that is ill served


@dataclass(frozen=True)
class Journeys:
    """Holds journeys as arrays of one length. `entry` is in minutes from the day's midnight."""

    pair: Ints
    day: Ints
    entry: Floats
    minutes: Floats  # NaN without exit times
    count: Floats  # the riders that each stands for

    def __len__(self) -> int:
        return len(self.pair)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Journeys":
        return Journeys(*(each[rows] for each in vars(self).values()))

    @property
    def are_timed(self) -> bool:
        """Tell whether the journeys have exit times. Either all have or none."""
        return not np.isnan(self.minutes[:1]).any()

    @property
    def evidence(self) -> Floats:
        """Return each row's weight in a fit, which is 1 on average.

        A count may be a weight or an average's, so a row tells no more than one journey does.
        """
        return self.count / self.count.mean()

    @property
    def weekend(self) -> Bools:
        """Tell whether each journey is on a Saturday or a Sunday."""
        return self.day % 7 >= 5


class Choices:
    """Holds a row for each path that each journey may have taken.

    With a service, only paths whose trains run have one, and `waits` has the same rows.
    """

    def __init__(self, journeys: Journeys, paths: Paths) -> None:
        self.journeys, self.paths = journeys, paths
        self.path, self.journey = spread_out(*paths.of_pairs(journeys.pair))
        self.waits: Waits | None = None
        self.are_ill_served = np.bincount(self.journey, minlength=len(journeys)) == 0
        if waits := Waits.of(
            paths, self.path, journeys.day[self.journey], journeys.entry[self.journey]
        ):
            runs, is_spare = waits.share > 0, paths.is_spare[self.path]
            usual = paths.cost[paths.of_pairs(journeys.pair)[0][self.journey]]
            serves = (
                runs & ~is_spare & (paths.felt[self.path] + waits.minutes <= usual + _WORSE_MINUTES)
            )
            self.are_ill_served = self.by_journey(serves) == 0
            runs &= ~is_spare | self.are_ill_served[self.journey]
            self.path, self.journey, self.waits = self.path[runs], self.journey[runs], waits[runs]
        self.starts = np.flatnonzero(np.diff(self.journey, prepend=-1))  # of those that have any

    def weigh(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each row's chance by a softmax of scores, and each journey's log-sum-exp."""
        return softmax_by(self.starts, scores)

    def offer(self, dislike: float, punctuality: float = 0) -> Floats | float:
        """Return what each row's trains add to its utility, given the dislike of a minute."""
        if not (waits := self.waits):
            return 0
        minutes = waits.minutes + punctuality * waits.parts[:, -1] if punctuality else waits.minutes
        return np.log(waits.share) - dislike * minutes

    def by_journey(self, of_rows: Floats | Bools) -> Floats:
        """Sum a figure of the rows over each journey."""
        return np.bincount(self.journey, of_rows, len(self.journeys))


def in_chunks(
    journeys: Journeys, paths: Paths, size: int = CHUNK
) -> Iterator[tuple[slice, Choices]]:
    """Yield `size` journeys at a time, as their slice and their choices."""
    for start in range(0, len(journeys), size):
        rows = slice(start, start + size)
        yield rows, Choices(journeys[rows], paths)
