"""What riders do who meet a closure: go another way, wait for it to end, or stay away."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.transit.closures import Closed
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws import Law, PathLaw
from coordinator.transit.paths import LONGEST_WAIT, Paths
from coordinator.transit.paths.routing import route
from coordinator.transit.paths.waits import Waits
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.draws import tastes_for
from coordinator.transit.riders.flows import Flows
from coordinator.transit.riders.following import likely

OUTCOMES = ("diverted", "extra_minutes", "cut_off")


class Diversion:
    """Takes the courses of an open network, and adds to `flows` those of the closed one."""

    def __init__(
        self,
        law: Law,
        usual: PathLaw,
        journeys: Journeys,
        paths: Paths,
        closed: Closed,
        flows: Flows,
    ) -> None:
        network = paths.network
        self._closed, self._flows, self._usual = closed, flows, usual
        touched = np.isin(network.track, network.track[closed.links])
        touched |= closed.stations[network.start] | closed.stations[network.end]
        at_risk = np.isin(journeys.pair, paths.pair[paths.total(touched[paths.link]) > 0])
        self._detours = route(network.without(closed.links, closed.stations), journeys[at_risk])[0]
        self._instead = law.on(self._detours)
        self._tastes = tastes_for(self._instead, self._detours)
        self._outcomes = np.zeros((len(OUTCOMES), len(network.names) ** 2))

    def outcomes(self) -> pd.DataFrame:
        """Return OUTCOMES for each pair that has any, summed over the chosen days and hours."""
        pairs = np.flatnonzero(self._outcomes.any(0))
        return pd.DataFrame(self._outcomes[:, pairs].T, pairs, list(OUTCOMES))

    def add(self, course: Course, people: Floats, drawn: Floats | None) -> None:
        """Count a course's riders as `Flows.add` does, but divert those who meet the closure."""
        met = self._meetings(course)
        open_share = course.ride_share * np.isinf(met)
        of_leg = np.bincount(course.ride_leg, open_share, len(course.legs))
        is_hit = np.bincount(course.ride_leg, np.isfinite(met), len(course.legs)) > 0
        stays = np.ones(len(people))
        np.multiply.at(stays, course.leg_row[is_hit], of_leg[is_hit])
        self._flows.add(
            course,
            people * stays,
            _times(drawn, stays),
            open_share / np.maximum(of_leg, 1e-30)[course.ride_leg],
        )
        rows = np.unique(course.leg_row[is_hit])
        when = np.full(len(people), np.inf)
        np.minimum.at(when, course.ride_row, met)
        self._divert(
            course,
            rows,
            (people * (1 - stays))[rows],
            _times(drawn, 1 - stays, rows),
            when[rows],
            self._unsaved_wait(course, np.flatnonzero(is_hit))[rows],
        )

    def _meetings(self, course: Course) -> Floats:
        """When each ride first meets the closure; infinite if it never does."""
        closed, network, link = self._closed, course.paths.network, course.hop_link
        leaves, arrives = course.leaves[course.hop_step], course.arrives[course.hop_step]
        first, last = course.first_hop, course.last_hop
        met = np.where(self._is_shut_out(course.trips), course.trips.entry, np.inf)[course.ride_row]
        for hops, minutes in (
            (np.flatnonzero(closed.links[link]), leaves),
            (first[closed.stations[network.start[link[first]]]], leaves),
            (last[closed.stations[network.end[link[last]]]], arrives),
        ):
            hops = hops[closed.span.holds(minutes[hops])]
            np.minimum.at(met, course.hop_ride[hops], minutes[hops])
        return met

    def _is_shut_out(self, trips: Journeys) -> Bools:
        stations = self._closed.stations
        return stations[trips.pair // len(stations)] & self._closed.span.holds(trips.entry)

    def _unsaved_wait(self, course: Course, legs: Ints) -> Floats:
        """Where other trains still run, the displaced have already waited for a closed one."""
        service, waits = self._detours.network.service, course.waits
        if not service or not waits:
            return np.zeros(len(course.path))
        row = course.leg_row[legs]
        asked = course.paths.legs.corridor[course.legs[legs]], course.trips.day[row], waits.at[legs]
        others_run = service.own(*asked) + service.rivals(*asked) > 0.5 / LONGEST_WAIT
        return np.bincount(row, waits.wait[legs] * others_run, len(course.path))

    def _divert(
        self,
        course: Course,
        rows: Ints,
        people: Floats,
        drawn: Floats | None,
        when: Floats,
        unsaved: Floats,
    ) -> None:
        flows, trips, path = self._flows, course.trips[rows], course.path[rows]
        if not course.is_timed:
            trips = replace(trips, minutes=np.full(len(rows), np.nan))
        again = Choices(trips, self._detours)
        ways, share = likely(again, self._instead.prior(again))
        who, way = again.journey[ways], again.path[ways]
        longer = self._instead.minutes[way] - self._usual.minutes[path[who]] + unsaved[who]
        if again.waits and course.waits:
            longer += again.waits.minutes[ways] - course.waits.minutes[rows[who]]
        lost = np.full(len(rows), np.inf)
        lost[who] = np.maximum(np.bincount(who, share * longer), 0)[who]  # nobody gains by it
        until = self._closed.span.left(when) + 1e-6  # so that rounding leaves none within it
        is_held = (until < lost) & (until <= LONGEST_WAIT)
        waits = Waits.of(
            course.paths, path[is_held], trips.day[is_held], (trips.entry + until)[is_held]
        )
        if waits:
            is_held[is_held], waits = waits.are_listed, waits[waits.are_listed]
        lost[is_held] = until[is_held]

        outside = np.where(self._is_shut_out(trips), until, 0)[is_held]
        waiting = replace(trips[is_held], entry=trips.entry[is_held] + outside)
        held = Course(
            self._usual, course.paths, path[is_held], waiting, waits, until[is_held] - outside
        )
        flows.add(held, people[is_held], None if drawn is None else drawn[is_held])
        who, way, share, longer = (each[~is_held[who]] for each in (who, way, share, longer))
        later = replace(trips[who], minutes=np.maximum(trips.minutes[who] + longer, 1))
        drawn = (
            None
            if drawn is None
            else flows.draws.share_out(drawn, who, share[:, None], self._tastes, way)
        )
        waits = again.waits and again.waits[ways & ~is_held[again.journey]]
        flows.add(
            Course(self._instead, self._detours, way, later, waits), people[who] * share, drawn
        )

        counted = people * flows.counts(trips.day) * flows.span.holds(when)
        goes = np.isfinite(lost)
        for total, each in zip(self._outcomes, (goes, np.where(goes, lost, 0), ~goes), strict=True):
            np.add.at(total, trips.pair, counted * each)


def _times(drawn: Floats | None, factor: Floats, rows: Ints | slice = slice(None)) -> Floats | None:
    return None if drawn is None else drawn[rows] * factor[rows, None].astype(np.float32)
