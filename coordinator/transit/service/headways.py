"""The trains of a links file with headways or branches, which run alike at all hours."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.tables.transit.plan import LINK

MAX_TRACED_RIDES = 1_000_000
_ASSUMED_HEADWAY = 5.0


class Branches:
    """Holds each link's rows of a links file: branches as bits, and trains a minute."""

    def __init__(self, links: pd.DataFrame, services: pd.DataFrame) -> None:
        rows = links[LINK].reset_index(names="link").merge(services)
        self._rows: dict[int, list[tuple[int, float]]] = defaultdict(list)
        bits: dict[str, int] = {}
        headways = rows["headway"].astype(float).fillna(_ASSUMED_HEADWAY)
        for link, branch, headway in zip(rows["link"], rows["branch"], headways, strict=True):
            own = sum(1 << bits.setdefault(name, len(bits)) for name in branch.split(";") if name)
            self._rows[link].append((own or -1, 1 / headway))

    def on(self, link: int) -> int:
        """Return the bits of the branches that run on a link. All are set if none is named."""
        return int(np.bitwise_or.reduce([bits for bits, _ in self._rows[link]], dtype=object))

    def frequency(self, links: list[int], branches: int) -> float:
        """Return these branches' trains a minute, on the link where they run least often."""
        return min(
            sum(trains for bits, trains in self._rows[link] if bits & branches) for link in links
        )


class Headways:
    """Lists the rides that a table of headways offers, as `Runs`.

    A train goes on wherever the track runs through and one of its branches does.
    """

    has_times = False

    def __init__(
        self, branches: Branches, start: Ints, end: Ints, through: tuple[Ints, Ints]
    ) -> None:
        self._branches, self._start, self._end = branches, start.tolist(), end.tolist()
        self._on = [branches.on(link) for link in range(len(start))]
        self._onward = defaultdict(list)
        for before, after in zip(*through, strict=True):
            self._onward[int(before)].append(int(after))
        links: list[int] = []
        rides = []
        for link in range(len(start)):
            first = len(links)
            for ride, frequency in self._rides(link):
                if len(ride) != len(links) - first + 1:  # it does not lengthen the last one
                    first = len(links)
                    links += ride[:-1]
                links.append(ride[-1])
                rides.append((first, len(ride), frequency))
                if len(rides) > MAX_TRACED_RIDES:
                    raise InputError(
                        f"the lines offer over {MAX_TRACED_RIDES:,} different rides, the limit; "
                        "name the branches of those with many junctions"
                    )
        table = np.array(rides)
        self.link, (self.first, self.size) = np.array(links), table[:, :2].T.astype(int)
        self.usual, self.source = np.unique(table[:, 2], return_inverse=True)

    def like_day(self, day: int) -> int:
        """Return day 0, since all days have the same trains."""
        return 0

    def frequency(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return each source's trains a minute, which are the same at all times."""
        return self.usual[source]

    def next_train(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return NaN for each source, since headways list no times."""
        return np.full(len(source), np.nan)

    def note(self, days: Ints) -> str:
        """Return no note, since headways hold on any day."""
        return ""

    def _rides(self, link: int) -> Iterator[tuple[list[int], float]]:
        """Depth first, so that most rides lengthen the one before."""
        frequency, on = self._branches.frequency, self._on
        waiting = [([link], on[link], frequency([link], on[link]))]
        while waiting:
            ride, branches, trains = waiting.pop()
            yield ride, trains
            passed = {self._start[each] for each in ride}
            for after in self._onward[ride[-1]]:
                if (left := branches & on[after]) and self._end[after] not in passed:
                    longer = [*ride, after]
                    fewer = frequency([after] if left == branches else longer, left)
                    waiting.append((longer, left, min(trains, fewer)))
