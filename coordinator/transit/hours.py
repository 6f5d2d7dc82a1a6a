"""How the time of day, and the day itself, lengthen a journey: a sum of shrunken group means."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Journeys
from coordinator.transit.paths import Paths

USUAL = ("pace", "entering", "leaving", "riding", "waiting")
PAIR = "pair"
OF_THE_DAY = ("riding_today", "entering_today", "leaving_today")
_LEGS = 3
_SWEEPS = 3
_OUTLIER_MINUTES = 25  # one lost hour must not mark a station as slow
_BIN_BITS, _DAY_BITS = 9, 17


class Itineraries:
    """The likeliest path of each pair, as up to three rides."""

    def __init__(self, paths: Paths, shares: Floats, step_minutes: Floats, minutes: Floats) -> None:
        network = paths.network
        order = np.lexsort((-shares, paths.pair))
        self.pairs, first = np.unique(paths.pair[order], return_index=True)
        likeliest = order[first]
        self.stations = len(network.names)
        self.minutes = np.bincount(np.searchsorted(self.pairs, paths.pair), shares * minutes)
        steps, pair = paths.steps_of(likeliest)
        leg = np.minimum(paths.running(paths.is_change * 1.0)[steps].astype(int), _LEGS - 1)
        cell, size = pair * _LEGS + leg, len(self.pairs) * _LEGS
        self.riding = np.bincount(cell, step_minutes[steps], size).reshape(-1, _LEGS)
        self.line = np.zeros(self.riding.shape, int)
        self.line[pair, leg] = network.line[paths.link[steps]]
        self.boarding = self.riding.cumsum(1) - self.riding


@dataclass(frozen=True)
class _Part:
    """Some journeys, the group that each is in, and how strongly the group's effect acts on it."""

    rows: Ints | slice
    keys: Ints
    size: Floats | float


def _parts(name: str, journeys: Journeys, trips: Itineraries, trip: Ints) -> Iterator[_Part]:
    days = journeys.day if name in OF_THE_DAY else journeys.weekend

    def key(
        subject: Ints | int, minute: Floats, bin_minutes: int, rows: Ints | slice = slice(None)
    ) -> Ints:
        return ((np.int64(1) * subject << _DAY_BITS) + days[rows] << _BIN_BITS) + (
            minute // bin_minutes
        ).astype(int)

    everyone, minutes, entry = slice(None), trips.minutes[trip], journeys.entry
    if name == PAIR:
        yield _Part(everyone, journeys.pair, 1.0)
    elif name == "pace":
        yield _Part(everyone, key(0, entry, 30), np.sqrt(minutes))
    elif name.startswith("entering"):
        yield _Part(
            everyone,
            key(journeys.pair // trips.stations, entry, 30 if name in OF_THE_DAY else 60),
            1.0,
        )
    elif name.startswith("leaving"):
        yield _Part(
            everyone,
            key(journeys.pair % trips.stations, entry + minutes, 30 if name in OF_THE_DAY else 60),
            1.0,
        )
    else:
        for leg in range(_LEGS):
            rows = np.flatnonzero(trips.riding[trip, leg])
            own, waiting = trip[rows], name == "waiting"
            riding = trips.riding[own, leg]
            at = entry[rows] + trips.boarding[own, leg] + riding / 2 * (not waiting)
            yield _Part(
                rows,
                key(trips.line[own, leg], at, 30 if name in OF_THE_DAY else 60, rows),
                1.0 if waiting else riding / 10,
            )


class Hours:
    """For each term, sorted keys and their effects in minutes."""

    def __init__(self, tables: Arrays) -> None:
        self.tables = tables

    def extra(self, journeys: Journeys, trips: Itineraries, terms: tuple[str, ...]) -> Floats:
        total = np.zeros(len(journeys))
        trip = np.searchsorted(trips.pairs, journeys.pair)
        for name in terms:
            keys, effects = self.tables[f"{name}_keys"], self.tables[f"{name}_effects"]
            for part in _parts(name, journeys, trips, trip):
                at = np.minimum(np.searchsorted(keys, part.keys), len(keys) - 1)
                total[part.rows] += np.where(keys[at] == part.keys, effects[at], 0) * part.size
        return total

    @classmethod
    def fit(
        cls, journeys: Journeys, trips: Itineraries, excess: Floats, terms: tuple[str, ...]
    ) -> "Hours":
        """Backfitting. Each term's shrinkage comes from how far its groups differ beyond chance."""
        left = np.clip(excess, -_OUTLIER_MINUTES, _OUTLIER_MINUTES)
        left += (excess - left).mean()
        trip = np.searchsorted(trips.pairs, journeys.pair)
        weight = 1 / (1 + trips.minutes[trip] / 10)
        tables: dict[str, Floats] = {}
        fitted = []
        for name in terms:
            parts = list(_parts(name, journeys, trips, trip))
            group, keys = pd.factorize(np.concatenate([part.keys for part in parts]), sort=True)
            groups = np.split(
                group.astype(np.int32), np.cumsum([len(part.keys) for part in parts])[:-1]
            )
            tables[f"{name}_keys"], tables[f"{name}_effects"] = keys, np.zeros(len(keys))
            fitted.append(
                (
                    name,
                    [
                        _Part(part.rows, each, part.size)
                        for part, each in zip(parts, groups, strict=True)
                    ],
                )
            )
        # The usual comes first, so that a day's own terms hold only what is unusual.
        for stage in (
            [each for each in fitted if (each[0] in OF_THE_DAY) == today] for today in (False, True)
        ):
            for name, parts in stage * _SWEEPS:
                _refit(tables[f"{name}_effects"], parts, left, weight)
        return cls(tables)


def _refit(effects: Floats, parts: list[_Part], left: Floats, weight: Floats) -> None:
    """Updates `effects`, and takes the change out of `left`."""
    count, noise = len(effects), float(np.mean(weight * left**2)) + 1e-9
    mass = sum(np.bincount(each.keys, weight[each.rows] * each.size**2, count) for each in parts)
    pull = (
        sum(np.bincount(each.keys, (weight * left)[each.rows] * each.size, count) for each in parts)
        + mass * effects
    )
    spread = max(float(np.sum(pull**2 / mass - noise) / np.sum(mass)), 1e-6)
    change = pull / (mass + noise / spread) - effects
    effects += change
    for each in parts:
        left[each.rows] -= change[each.keys] * each.size
