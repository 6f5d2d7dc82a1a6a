"""Whether a path's trains run when a rider gets to them, and how long the waits are."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.transit.paths import LONGEST_WAIT, Paths
from coordinator.transit.service import Service

PARTS = 3
# Minutes from the gates to the platform, for quick, usual and slow riders. A change takes one less.
PACES = (1.0, 2.5, 4.0)
_UNPLANNED_MINUTES = 5  # beyond this, people look up their first train


class _Legs(NamedTuple):
    """The legs of some riders' paths. A rider on a path is a row."""

    row: Ints
    place: Ints  # within its path, from 0
    is_ride: Bools
    corridor: Ints
    day: Ints
    reached: Floats  # the minute at which it would begin, were there no walk to a train and no wait

    def at_pace(self, service: Service, pace: float) -> tuple[Floats, Floats]:
        """When each platform is reached, and the wait for the next listed train; NaN for none."""
        at, listed = self.reached.copy(), np.full(len(self.row), np.nan)
        spent = np.ones(self.row.max(initial=-1) + 1)
        for place in range(self.place.max(initial=-1) + 1):
            now = np.flatnonzero((self.place == place) & self.is_ride)
            rows = self.row[now]
            spent[rows] += pace - 1
            at[now] += spent[rows]
            listed[now] = service.next_train(self.corridor[now], self.day[now], at[now])
            spent[rows] += np.nan_to_num(listed[now])
        return at, listed


@dataclass(frozen=True)
class Waits:
    """Holds the waits on some paths, each taken at its own time. Each such path is a row."""

    service: Service
    legs: _Legs  # the other arrays have an item for each of these
    at: Floats  # the minute at which a quick rider is on the platform
    listed: Floats  # minutes from then to the next listed train; NaN for none
    wait: Floats  # half a headway, in minutes
    leg_share: Floats  # of the trains that would do as well

    @classmethod
    def of(cls, paths: Paths, path: Ints, day: Ints, entry: Floats) -> "Waits | None":
        """Find the waits of riders who enter then, or None if the network has no service."""
        if not (service := paths.network.service):
            return None
        known = paths.legs
        leg, row = known.of(path)
        place, rides = leg - known.starts[path][row], known.is_ride[leg]
        reached = entry[row] + known.reached[leg]
        legs = _Legs(row, place, rides, known.corridor[leg], day[row], reached)
        at, listed = legs.at_pace(service, PACES[0])
        asked = legs.corridor[rides], legs.day[rides], at[rides]
        own = service.own(*asked)
        every = own + service.rivals(*asked) + 1e-12
        own -= service.own(known.beyond[leg[rides]], *asked[1:])  # nobody leaves those trains
        own[own < 1e-5] = 0
        wait, share = np.zeros(len(leg)), np.ones(len(leg))
        wait[rides], share[rides] = np.minimum(0.5 / every, LONGEST_WAIT), own / every
        return cls(service, legs, at, listed, wait, share)

    def __getitem__(self, rows: Bools) -> "Waits":
        kept = rows[self.legs.row]
        legs = _Legs(*(each[kept] for each in self.legs))
        figures = (each[kept] for each in (self.at, self.listed, self.wait, self.leg_share))
        return Waits(self.service, legs._replace(row=(np.cumsum(rows) - 1)[legs.row]), *figures)

    @cached_property
    def share(self) -> Floats:
        """Return each row's part of the trains that would do as well; 0 if a leg has none."""
        return np.multiply.reduceat(self.leg_share, np.flatnonzero(self.legs.place == 0))

    @cached_property
    def minutes(self) -> Floats:
        """Return the minutes that each row waits, over all its legs."""
        return self._total(self.wait)

    @cached_property
    def parts(self) -> Floats:
        """Split each row's waits in three, as (rows, PARTS) of minutes.

        The parts are the minutes that nobody avoids, those that can be spent at home, and how many
        more the very next trains take if they keep to the timetable.
        """
        avoidable = np.maximum(self.wait[self.legs.place == 0] - _UNPLANNED_MINUTES, 0)
        listed = [self.listed, *(self.legs.at_pace(self.service, pace)[1] for pace in PACES[1:])]
        more = np.mean([np.nan_to_num(each - self.wait) for each in listed], 0)
        return np.column_stack([self.minutes - avoidable, avoidable, self._total(more)])

    @property
    def on_time(self) -> Floats:
        """Return each leg's wait for the next listed train; without times, half a headway."""
        unlisted = 0 if self.service.runs.has_times else self.wait
        return np.where(np.isnan(self.listed), unlisted, self.listed)

    @property
    def are_listed(self) -> Bools:
        """Tell whether each row can be ridden without counting on a last train's being late."""
        is_gone = np.isnan(self.listed) & self.legs.is_ride & self.service.runs.has_times
        return self._total(is_gone) == 0

    def _total(self, of_legs: Floats | Bools) -> Floats:
        return np.bincount(self.legs.row, of_legs)
