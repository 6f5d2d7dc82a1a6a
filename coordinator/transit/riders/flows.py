"""Counts who is where in each quarter hour."""

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.transit.network import Network
from coordinator.transit.periods import QUARTER, QUARTERS, Days, Span
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.draws import Draws

STATION_COUNTS = ("entries", "arrivals", "changes", "exits", "present")
PLATFORM_COUNTS = ("boardings", "alightings", "changes")


class Flows:
    """Counts the riders on links and at stations, by quarter hour.

    The counts are sums over the `chosen` days, but for `stations`, which has each of `days`.
    """

    def __init__(
        self, network: Network, days: Days, chosen: Ints, span: Span, seed: int = 0
    ) -> None:
        self._network, self.days, self.chosen, self.span = network, days, chosen, span
        links = len(network.line)
        self.links = np.zeros((links, QUARTERS))
        self.draws = Draws(network, QUARTERS, seed)
        # Within the span: each day's loads, and who gets on at a link's start or off at its end.
        self.daily = np.zeros((len(chosen), links))
        self.platforms = np.zeros((len(PLATFORM_COUNTS), links))
        self._stations = np.zeros(
            (len(STATION_COUNTS), len(days.all), len(network.names), QUARTERS + 1)
        )

    @property
    def stations(self) -> Floats:
        """Return the riders at stations, as (STATION_COUNTS, days, stations, quarters)."""
        counts = self._stations[..., :QUARTERS].copy()
        counts[-1] = counts[-1].cumsum(-1).round(9).clip(0)
        return counts

    def counts(self, day: Ints) -> Bools:
        """Tell whether each day counts toward the chosen ones."""
        return np.isin(self.days.counted_as(day), self.chosen)

    def add(
        self,
        course: Course,
        people: Floats,
        drawn: Floats | None = None,
        ride_share: Floats | None = None,
    ) -> None:
        """Count the `people` on each row of a course, and their draws if there are any.

        `ride_share` replaces the course's own.
        """
        ride_share = course.ride_share if ride_share is None else ride_share
        self._add_to_stations(course, np.searchsorted(self.days.all, course.trips.day), people)
        riders = (people * self.counts(course.trips.day))[course.ride_row] * ride_share
        if not riders.any():
            return
        link, quarter = course.hop_link, _quarter(course.leaves)[course.hop_step]
        np.add.at(self.links, (link, quarter), riders[course.hop_ride])
        within = riders[course.hop_ride] * self.span.quarters[quarter]
        day = np.searchsorted(self.chosen[:-1], self.days.counted_as(course.trips.day))
        np.add.at(self.daily, (day[course.ride_row][course.hop_ride], link), within)
        first, last = course.first_hop, course.last_hop
        boardings, alightings, changes = self.platforms
        np.add.at(boardings, link[first], within[first])
        np.add.at(
            changes,
            link[first],
            within[first] * course.paths.is_change[course.steps[course.hop_step[first]]],
        )
        np.add.at(
            alightings,
            link[last],
            riders * self.span.quarters[_quarter(course.arrives[course.hop_step[last]])],
        )
        if drawn is not None:
            self.draws.add(course, ride_share, quarter, drawn)

    def _add_to_stations(self, course: Course, day: Ints, people: Floats) -> None:
        network, paths, trips, row = self._network, course.paths, course.trips, course.row
        entries, arrivals, changes, exits, _ = self._stations
        origin, destination = np.divmod(trips.pair, len(network.names))
        link = paths.link[course.steps]
        np.add.at(entries, (day, origin, _quarter(trips.entry)), people)
        np.add.at(exits, (day, destination, _quarter(course.exit)), people)
        np.add.at(arrivals, (day[row], network.end[link], _quarter(course.arrives)), people[row])
        at = paths.is_change[course.steps]
        np.add.at(
            changes,
            (day[row[at]], network.start[link[at]], _quarter(course.leaves[at])),
            people[row[at]],
        )

        # Riders are in a station from its gates or their last leg, to their next leg or its gates.
        row, start, end = course.leg_row, course.leg_start, course.leg_end
        self._come(day, origin, trips.entry, people)
        self._come(day[row], network.start[link[start]], course.leaves[start], -people[row])
        self._come(day[row], network.end[link[end]], course.arrives[end], people[row])
        self._come(day, destination, course.exit, -people)

    def _come(self, day: Ints, station: Ints, minute: Floats, people: Floats) -> None:
        """Notes the steps in each quarter hour's mean of those present."""
        quarter = _quarter(minute)
        missed = np.minimum(minute / QUARTER - quarter, 1)
        np.add.at(self._stations[-1], (day, station, quarter), people * (1 - missed))
        np.add.at(self._stations[-1], (day, station, quarter + 1), people * missed)


def _quarter(minute: Floats) -> Ints:
    return np.minimum((minute / QUARTER).astype(int), QUARTERS - 1)
