"""The default law: delays for each link and move, a narrow spread, and a tail for stragglers."""

from dataclasses import dataclass, fields

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.hours import OF_THE_DAY, PAIR, USUAL, Hours, Itineraries
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.paths import Paths

_TAIL_STRETCH, _TAIL_SPREAD = 0.3, 0.4  # of a straggler's log time
PAIR_PRIOR_JOURNEYS = 30  # how much the rule of choice counts against a pair's own journeys


@dataclass(frozen=True)
class Delays:
    link_minutes: Floats
    move_minutes: Floats
    variance: Floats  # constant, for each minute, and for each change
    stragglers: Floats  # (1,): their share
    dislike: Floats  # of a minute, and of a change
    path_keys: Ints  # sorted
    path_riders: Floats  # the journeys that each path explains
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
        steps = self._riding + delays.move_minutes[paths.move]
        self.minutes = (
            paths.total(steps) + delays.move_minutes[len(delays.link_minutes) + paths.last_link]
        )
        self._ends = paths.running(steps)
        self.traits = np.column_stack([self.minutes, paths.changes])
        self.by_rule = paths.shares(-self.traits @ delays.dislike - np.log(paths.twins))
        riders = np.zeros(len(paths))
        if len(delays.path_keys):
            at = np.minimum(np.searchsorted(delays.path_keys, paths.key), len(delays.path_keys) - 1)
            riders = np.where(delays.path_keys[at] == paths.key, delays.path_riders[at], 0)
        self.shares = paths.shares(np.log(riders + PAIR_PRIOR_JOURNEYS * self.by_rule + 1e-300))
        self.trips = Itineraries(paths, self.shares, steps, self.minutes)
        self._variance = delays.variance[0] + self.traits @ delays.variance[1:]

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        terms = (*USUAL, PAIR, *(() if usual else OF_THE_DAY))
        base = self.trips.minutes[np.searchsorted(self.trips.pairs, journeys.pair)]
        return np.maximum(base + self._delays.hours.extra(journeys, self.trips, terms), base / 2)

    def posterior(self, choices: Choices) -> Floats:
        extra = self._delays.hours.extra(choices.journeys, self.trips, (*USUAL, *OF_THE_DAY))
        return self.explain(choices, extra)[0]

    def explain(self, choices: Choices, extra: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row: its chance, its chance without being a straggler, and its error."""
        path, tail_share = choices.path, self._delays.stragglers[0]
        took = choices.journeys.minutes[choices.journey]
        mean = np.maximum(self.minutes[path] + extra[choices.journey], self.minutes[path] / 2)
        log_variance = np.log1p(self._variance[path] / mean**2)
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
        chance = self.shares[path] * (core + tail) + 1e-300
        chance /= choices.by_journey(chance)[choices.journey]
        return chance, chance * core / (core + tail), took - mean

    def schedule(self, path: Ints, entry: Floats) -> tuple[Floats, Floats]:
        steps, which = self._paths.steps_of(path)
        whole = self.minutes[path][which]
        return (self._ends[steps] - self._riding[steps]) / whole, self._ends[steps] / whole
