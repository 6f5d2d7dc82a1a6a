"""The default law: delays for each link and move, a narrow spread, and a tail for stragglers."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Choices, Journeys, in_chunks
from coordinator.transit.keys import values_of
from coordinator.transit.laws.hours import OF_THE_DAY, PAIR, USUAL, Hours, Itineraries
from coordinator.transit.paths import Paths
from coordinator.transit.paths.waits import PARTS

_TAIL_STRETCH, _TAIL_SPREAD = 0.3, 0.4  # of a straggler's log time
SPLIT_MINUTES = 2  # to change from one train to the next of its line


@dataclass(frozen=True)
class Delays:
    link_minutes: Floats
    move_minutes: Floats
    variance: Floats  # constant, for each minute, and for each change
    stragglers: Floats  # (1,): their share
    dislike: Floats  # of a minute, and of a change
    wait_weights: Floats  # on each part of the waits; then on their square, for the variance
    rule_journeys: Floats  # (1,): how much the rule of choice counts against a pair's own journeys
    path_keys: Ints  # sorted
    path_riders: Floats  # the journeys that each path explains
    path_offered: Floats  # those that the rule gave it, at their hours; empty without a service
    hours: Hours

    def on(self, paths: Paths) -> "PathDelays":
        return PathDelays(self, paths)

    def arrays(self) -> Arrays:
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "hours"}
        return own | dict(self.hours.tables)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Delays":
        names = [each.name for each in fields(cls) if each.name != "hours"]
        tables = {name: array for name, array in arrays.items() if name not in names}
        return cls(**{name: arrays[name] for name in names}, hours=Hours(tables))


class PathDelays:
    def __init__(self, delays: Delays, paths: Paths) -> None:
        self._delays, self._paths = delays, paths
        self._riding = delays.link_minutes[paths.link]
        self._steps = (
            self._riding + delays.move_minutes[paths.move] + SPLIT_MINUTES * paths.is_split
        )
        self.minutes = (
            paths.total(self._steps)
            + delays.move_minutes[len(delays.link_minutes) + paths.last_link]
        )
        self.traits = np.column_stack([self.minutes, paths.changes])
        self.variance = delays.variance[0] + self.traits @ delays.variance[1:]
        self.punctuality = float(np.clip(delays.wait_weights[PARTS - 1], 0, 1))
        self.utility = -self.traits @ delays.dislike - np.log(paths.twins)
        waits, of_trains = paths.usual
        assumed = paths.shares(self.utility + of_trains - delays.dislike[0] * waits)
        assumed = delays.rule_journeys[0] * assumed + 1e-300
        self.riders = values_of(paths.key, delays.path_keys, delays.path_riders)
        offered = values_of(paths.key, delays.path_keys, delays.path_offered) + assumed
        self.shares, self.rule = (
            paths.shares(np.log(each)) for each in (self.riders + assumed, offered)
        )
        # What a pair's own journeys say for a path holds at whatever hour it runs.
        self._liking = self.utility + np.log((self.riders + assumed) / offered)

    @cached_property
    def trips(self) -> Itineraries:
        return Itineraries(self._paths, self.shares, self._steps, self.minutes)

    def prior(self, choices: Choices) -> Floats:
        if not choices.waits:
            return self.shares[choices.path]
        return self.chosen_by(self._liking, choices)

    def chosen_by(self, utility: Floats, choices: Choices) -> Floats:
        """Each row's chance, given each path's utility before its waits."""
        offer = choices.offer(self._delays.dislike[0], self.punctuality)
        return choices.weigh(utility[choices.path] + offer)[0]

    def durations(self, choices: Choices) -> Floats:
        waits = choices.waits.parts @ self._delays.wait_weights[:PARTS] if choices.waits else 0
        return self.minutes[choices.path] + waits

    def base(self, journeys: Journeys) -> Floats:
        """Minutes, before the terms for the hour."""
        if not self._paths.network.service:
            return self.trips.minutes[np.searchsorted(self.trips.pairs, journeys.pair)]
        minutes = np.zeros(len(journeys))
        for rows, choices in in_chunks(journeys, self._paths):
            minutes[rows] = choices.by_journey(self.prior(choices) * self.durations(choices))
        return minutes

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        terms, base = (*USUAL, PAIR, *(() if usual else OF_THE_DAY)), self.base(journeys)
        return np.maximum(base + self._delays.hours.extra(journeys, self.trips, terms), base / 2)

    def posterior(self, choices: Choices) -> Floats:
        extra = self._delays.hours.extra(choices.journeys, self.trips, (*USUAL, *OF_THE_DAY))
        return self.explain(choices, extra)[0]

    def explain(self, choices: Choices, extra: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row: its chance, its chance without being a straggler, and its error."""
        path, tail_share = choices.path, self._delays.stragglers[0]
        took = choices.journeys.minutes[choices.journey]
        mean, variance = self.durations(choices), self.variance[path]
        mean = np.maximum(mean + extra[choices.journey], mean / 2)
        if choices.waits:
            variance += self._delays.wait_weights[PARTS] * choices.waits.minutes**2
        log_variance = np.log1p(variance / mean**2)
        ratio = np.log(took / mean)
        # Both laws are log-normal; their common factor cancels.
        core = (
            (1 - tail_share)
            * np.exp(-((ratio + log_variance / 2) ** 2) / (2 * log_variance))
            / np.sqrt(log_variance)
        )
        tail = (
            tail_share / _TAIL_SPREAD * np.exp(-(((ratio - _TAIL_STRETCH) / _TAIL_SPREAD) ** 2) / 2)
            + 1e-100
        )
        chance = self.prior(choices) * (core + tail) + 1e-300
        chance /= choices.by_journey(chance)[choices.journey]
        return chance, chance * core / (core + tail), took - mean

    def schedule(self, path: Ints, entry: Floats) -> tuple[Floats, Floats]:
        steps, which = self._paths.steps_of(path)
        whole = self.minutes[path][which]
        return (self._ends[steps] - self._riding[steps]) / whole, self._ends[steps] / whole

    @cached_property
    def _ends(self) -> Floats:
        return self._paths.running(self._steps)
