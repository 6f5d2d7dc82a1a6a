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
    """Holds the fitted figures of the default law."""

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
        """Work out the shares and minutes of these paths."""
        return PathDelays(self, paths)

    def arrays(self) -> Arrays:
        """Return the fields, and the tables of the hours, as named arrays."""
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "hours"}
        return own | dict(self.hours.tables)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Delays":
        """Rebuild the law from what `arrays` returned."""
        names = [each.name for each in fields(cls) if each.name != "hours"]
        tables = {name: array for name, array in arrays.items() if name not in names}
        return cls(**{name: arrays[name] for name in names}, hours=Hours(tables))


class PathDelays:
    """Applies the default law to one set of paths, as a `PathLaw`."""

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
        """Return each pair's likeliest path, on which the terms for the hour act."""
        return Itineraries(self._paths, self.shares, self._steps, self.minutes)

    def prior(self, choices: Choices) -> Floats:
        """Return each row's chance, given when its journey began."""
        if not choices.waits:
            return self.shares[choices.path]
        return self.chosen_by(self._liking, choices)

    def chosen_by(self, utility: Floats, choices: Choices) -> Floats:
        """Return each row's chance, given each path's utility before its waits."""
        offer = choices.offer(self._delays.dislike[0], self.punctuality)
        return choices.weigh(utility[choices.path] + offer)[0]

    def durations(self, choices: Choices) -> Floats:
        """Return the minutes that each row usually takes, with its waits."""
        waits = choices.waits.parts @ self._delays.wait_weights[:PARTS] if choices.waits else 0
        return self.minutes[choices.path] + waits

    def base(self, journeys: Journeys) -> Floats:
        """Predict each journey's minutes, before the terms for the hour."""
        if not self._paths.network.service:
            return self.trips.minutes[np.searchsorted(self.trips.pairs, journeys.pair)]
        minutes = np.zeros(len(journeys))
        for rows, choices in in_chunks(journeys, self._paths):
            minutes[rows] = choices.by_journey(self.prior(choices) * self.durations(choices))
        return minutes

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        """Predict each journey's minutes. `usual` leaves out what was particular to its day."""
        terms, base = (*USUAL, PAIR, *(() if usual else OF_THE_DAY)), self.base(journeys)
        return np.maximum(base + self._delays.hours.extra(journeys, self.trips, terms), base / 2)

    def posterior(self, choices: Choices) -> Floats:
        """Return each row's chance, given how long its journey took."""
        extra = self._delays.hours.extra(choices.journeys, self.trips, (*USUAL, *OF_THE_DAY))
        return self.explain(choices, extra)[0]

    def explain(self, choices: Choices, extra: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's chance, the part of that which is no straggler, and its error.

        Errors are in minutes. `extra` has the minutes that the hour adds to each journey.
        """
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
        """Return the share of its path's time that is gone at each step's start and end."""
        steps, which = self._paths.steps_of(path)
        whole = self.minutes[path][which]
        return (self._ends[steps] - self._riding[steps]) / whole, self._ends[steps] / whole

    @cached_property
    def _ends(self) -> Floats:
        return self._paths.running(self._steps)
