"""Riders laid along their paths: when they are on each step, and on which line."""

from dataclasses import replace

import numpy as np

from coordinator.arrays import Floats, Ints, spread_out
from coordinator.transit.journeys import Journeys
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import Paths
from coordinator.transit.paths.waits import PACES, Waits

_LONGEST_STRETCH = 3  # of a usual wait


class Course:
    """Lays journeys along their paths, with the minute and the line of every step.

    It has a row for each of `trips`, on its `path`, and `waits` has the same rows. The usual
    schedule is stretched to the trip's minutes; without any, riders are on the listed trains.

    Each row has steps and legs. Each leg has *rides*, one for each line that may carry it, and a
    ride has *hops*: the steps of its leg, on its own links. `held` minutes pass before the start.
    """

    def __init__(
        self,
        law: PathLaw,
        paths: Paths,
        path: Ints,
        trips: Journeys,
        waits: Waits | None,
        held: Floats | float = 0,
    ) -> None:
        self.paths, self.path, legs = paths, path, paths.legs
        self.steps, self.row = paths.steps_of(path)
        self.legs, self.leg_row = legs.of(path)
        size = legs.size[self.legs]
        self.leg_start = np.cumsum(size) - size  # among the steps
        self.leg_end = self.leg_start + size - 1
        self.waits, self.is_timed = waits, trips.are_timed
        if not self.is_timed:
            waited = np.bincount(self.leg_row, waits.on_time, len(path)) if waits else 0
            trips = replace(trips, minutes=law.minutes[path] + waited)
        self.trips, gone = trips, law.schedule(path, trips.entry)
        if waits:
            of_legs = waits.wait if self.is_timed else waits.on_time
            gone = self._with_waits(gone, law.minutes[path], of_legs)
        start = trips.entry + held
        self.leaves, self.arrives = (
            start[self.row] + share * trips.minutes[self.row] for share in gone
        )
        self.exit = start + trips.minutes

        self.punctuality = law.punctuality
        self.ride_leg, first, (by_frequency, if_punctual), links = self._rides()
        self.ride_lean = if_punctual - by_frequency
        self.ride_share = by_frequency + law.punctuality * self.ride_lean
        self.hop_step, self.hop_ride = spread_out(
            self.leg_start[self.ride_leg], size[self.ride_leg]
        )
        self.hop_link = links[spread_out(first, size[self.ride_leg])[0]]
        self.last_hop = np.cumsum(size[self.ride_leg]) - 1  # of each ride
        self.first_hop = self.last_hop - size[self.ride_leg] + 1
        self.ride_row = self.leg_row[self.ride_leg]

    def _with_waits(
        self, gone: tuple[Floats, Floats], minutes: Floats, waits: Floats
    ) -> tuple[Floats, Floats]:
        """A journey that was quick or slow was so mostly in its waits."""
        usual = np.bincount(self.leg_row, waits, len(minutes))
        stretch = np.clip((self.trips.minutes - minutes) / (usual + 1e-9), 0, _LONGEST_STRETCH)
        waited = np.cumsum(waits) - (np.cumsum(usual) - usual)[self.leg_row]
        waited = (waited * stretch[self.leg_row]).repeat(self.paths.legs.size[self.legs])
        whole = (minutes + stretch * usual)[self.row]
        start, end = ((share * minutes[self.row] + waited) / whole for share in gone)
        return start, end

    def _rides(self) -> tuple[Ints, Ints, Floats, Ints]:
        """Each ride's leg, its first place in some links, its two shares; and those links."""
        paths, every = self.paths, np.arange(len(self.legs))
        if not self.waits:
            return every, self.leg_start, np.ones((2, len(every))), paths.link[self.steps]
        service = self.waits.service
        ridden, walked = every[paths.legs.is_ride[self.legs]], every[~paths.legs.is_ride[self.legs]]
        variant, which, *shares = service.lines(
            paths.legs.corridor[self.legs[ridden]],
            paths.legs.beyond[self.legs[ridden]],
            self.trips.day[self.leg_row[ridden]],
            self.waits.at[ridden],
            np.subtract(PACES, PACES[0]),
        )
        leg = np.r_[ridden[which], walked]
        first = np.r_[service.first[variant], len(service.runs.link) + np.arange(len(walked))]
        order = np.argsort(leg, kind="stable")
        links = np.r_[service.runs.link, paths.link[self.steps[self.leg_start[walked]]]]
        return (
            leg[order],
            first[order],
            np.c_[np.array(shares), np.ones((2, len(walked)))][:, order],
            links,
        )
