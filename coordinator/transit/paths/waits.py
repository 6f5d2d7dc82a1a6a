"""Whether a path's trains run when a rider gets to them, and how long the waits are."""

from functools import cached_property
from typing import Self

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.transit.paths import LONGEST_WAIT, Paths

PARTS = 3
# Minutes from the gates to the platform, for quick, usual and slow riders. A change takes one less.
PACES = (1.0, 2.5, 4.0)
_UNPLANNED_MINUTES = 5  # beyond this, people look up their first train


class Waits:
    """Of some paths, each taken at a time. A wait is half a headway."""

    def __init__(self, paths: Paths, path: Ints, day: Ints, entry: Floats) -> None:
        service, legs = paths.network.service, paths.legs
        assert service
        self._service, self._size = service, len(path)
        leg, self.row = legs.of(path)  # all that follows is of these legs
        self._place, self._is_ride = leg - legs.starts[path][self.row], legs.is_ride[leg]
        self._corridor, self._day = legs.corridor[leg], day[self.row]
        self._reached = entry[self.row] + legs.reached[leg]
        self.at, self._listed = self._on_time(PACES[0])  # when a quick rider is on the platform
        rides = self._is_ride
        asked = self._corridor[rides], self._day[rides], self.at[rides]
        own = service.own(*asked)
        every = own + service.rivals(*asked) + 1e-12
        own -= service.own(legs.beyond[leg[rides]], *asked[1:])  # nobody leaves those trains
        own[own < 1e-5] = 0
        self.wait, self._share = np.zeros(len(leg)), np.ones(len(leg))
        self.wait[rides], self._share[rides] = np.minimum(0.5 / every, LONGEST_WAIT), own / every

    def __getitem__(self, rows: Bools) -> Self:
        kept, legs = object.__new__(type(self)), rows[self.row]
        of_legs = (
            "_place",
            "_is_ride",
            "_corridor",
            "_day",
            "_reached",
            "at",
            "_listed",
            "wait",
            "_share",
        )
        vars(kept).update({name: getattr(self, name)[legs] for name in of_legs})
        kept._service, kept._size = self._service, int(rows.sum())
        kept.row = (np.cumsum(rows) - 1)[self.row[legs]]
        return kept

    @cached_property
    def share(self) -> Floats:
        """Of each row: its part of the trains that would do as well; 0 where a leg has none."""
        share = np.ones(self._size)
        np.multiply.at(share, self.row, self._share)
        return share

    @cached_property
    def minutes(self) -> Floats:
        return self._total(self.wait)

    @cached_property
    def parts(self) -> Floats:
        """(rows, PARTS): the minutes that nobody avoids, those that can be spent at home, and how
        many more the very next trains take if they keep to the timetable."""
        avoidable = np.maximum(self.wait[self._place == 0] - _UNPLANNED_MINUTES, 0)
        listed = [self._listed, *(self._on_time(pace)[1] for pace in PACES[1:])]
        more = np.mean([np.nan_to_num(each - self.wait) for each in listed], 0)
        return np.column_stack([self.minutes - avoidable, avoidable, self._total(more)])

    @property
    def on_time(self) -> Floats:
        """Of each leg: the wait for the next listed train, where there is one."""
        return np.where(
            np.isnan(self._listed), 0 if self._service.runs.has_times else self.wait, self._listed
        )

    @property
    def are_listed(self) -> Bools:
        """Of each row: whether no leg counts on a last train's being late."""
        is_gone = np.isnan(self._listed) & self._is_ride & self._service.runs.has_times
        return self._total(is_gone) == 0

    def _total(self, of_legs: Floats | Bools) -> Floats:
        return np.bincount(self.row, of_legs, self._size)

    def _on_time(self, pace: float) -> tuple[Floats, Floats]:
        """When each platform is reached, and the wait for the next listed train; NaN for none."""
        at, listed = self._reached.copy(), np.full(len(self.row), np.nan)
        spent = np.ones(self._size)
        for place in range(self._place.max(initial=-1) + 1):
            now = np.flatnonzero((self._place == place) & self._is_ride)
            rows = self.row[now]
            spent[rows] += pace - 1
            at[now] += spent[rows]
            listed[now] = self._service.next_train(self._corridor[now], self._day[now], at[now])
            spent[rows] += np.nan_to_num(listed[now])
        return at, listed
