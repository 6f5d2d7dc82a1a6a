"""How the time of day, and the day itself, lengthen a journey: a sum of shrunken group means."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from coordinator.arrays import Bools, Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Journeys
from coordinator.transit.keys import values_of
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths

USUAL = ("pace", "entering", "leaving", "riding", "waiting")
PAIR = "pair"
OF_THE_DAY = ("riding_today", "heading_today", "entering_today", "leaving_today")
_LOCAL = ("entering", "leaving", "riding", "waiting")
_LEVEL_HOURS = 3  # on each side
_LEGS = 3
_SWEEPS = 3
_OUTLIER_MINUTES = 25  # one lost hour must not mark a station as slow
_BIN_BITS, _DAY_BITS = 9, 17


class Itineraries:
    """Holds the likeliest path of each pair, as up to three rides."""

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
        self.way = 2 * self.line + (
            np.bincount(cell, _onward(network)[paths.link[steps]], size).reshape(-1, _LEGS) > 0
        )
        self.boarding = self.riding.cumsum(1) - self.riding


def _onward(network: Network) -> Floats:
    """How far each link goes along its line's main axis. The sign tells the two directions."""
    doubled = pd.Series(network.heading**2).groupby(network.line).transform("sum").to_numpy()
    return (network.heading / np.sqrt(doubled + 1e-12)).real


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
            line = trips.way if name.startswith("heading") else trips.line
            yield _Part(
                rows,
                key(line[own, leg], at, 30 if name in OF_THE_DAY else 60, rows),
                1.0 if waiting else riding / 10,
            )


class Hours:
    """Holds what the hour and the day add to a journey: each term's keys and their minutes."""

    def __init__(self, tables: Arrays) -> None:
        self.tables = tables

    def extra(self, journeys: Journeys, trips: Itineraries, terms: tuple[str, ...]) -> Floats:
        """Return the minutes that these terms add to each journey."""
        total = np.zeros(len(journeys))
        trip = np.searchsorted(trips.pairs, journeys.pair)
        for name in terms:
            if not len(self.tables.get(f"{name}_keys", ())):
                continue
            keys, effects = self.tables[f"{name}_keys"], self.tables[f"{name}_effects"]
            for part in _parts(name, journeys, trips, trip):
                total[part.rows] += values_of(part.keys, keys, effects) * part.size
        return total

    @classmethod
    def fit(
        cls, journeys: Journeys, trips: Itineraries, excess: Floats, terms: tuple[str, ...]
    ) -> "Hours":
        """Fit these terms to each journey's `excess` minutes, by backfitting.

        Each term's shrinkage comes from how far its groups differ beyond chance.
        """
        evidence = journeys.evidence
        left = np.clip(excess, -_OUTLIER_MINUTES, _OUTLIER_MINUTES)
        left += np.average(excess - left, weights=evidence)
        trip = np.searchsorted(trips.pairs, journeys.pair)
        weight = evidence / (1 + trips.minutes[trip] / 10)
        fits = {name: _Term(list(_parts(name, journeys, trips, trip)), weight) for name in terms}
        # The usual comes first, so that a day's own terms hold only what is unusual.
        for name in [name for name in terms if name not in OF_THE_DAY] * _SWEEPS:
            fits[name].refit(left)
        days = np.bincount(journeys.weekend[np.unique(journeys.day, return_index=True)[1]], None, 2)
        for name in terms:
            if name in _LOCAL and (days == 1).any():
                fits[name].level(left, days == 1)
        for name in [name for name in terms if name in OF_THE_DAY] * _SWEEPS:
            fits[name].refit(left)
        tables = {f"{name}_keys": term.keys for name, term in fits.items()}
        return cls(tables | {f"{name}_effects": term.effects for name, term in fits.items()})


class _Term:
    """One term's effects while they are fitted. `left` is what no term explains yet."""

    def __init__(self, parts: list[_Part], weight: Floats) -> None:
        group, self.keys = pd.factorize(np.concatenate([part.keys for part in parts]), sort=True)
        every = np.arange(len(weight), dtype=np.int32)
        rows = [every[part.rows] for part in parts]
        sizes = [
            np.broadcast_to(part.size, len(own)) for part, own in zip(parts, rows, strict=True)
        ]
        self._design = sparse.coo_array(
            (np.concatenate(sizes), (np.concatenate(rows), group.astype(np.int32))),
            (len(weight), len(self.keys)),
        )
        self._weight, self.effects = weight, np.zeros(len(self.keys))
        design = self._design
        self._mass = np.bincount(group, weight[design.row] * design.data**2) + 1e-12

    def refit(self, left: Floats) -> None:
        weighted, mass = self._weight * left, self._mass
        noise = float(weighted @ left) / len(left) + 1e-9
        pull = weighted @ self._design + mass * self.effects
        spread = max(float(np.sum(pull**2 / mass - noise) / np.sum(mass)), 1e-6)
        self._move(pull / (mass + noise / spread), left)

    def level(self, left: Floats, alone: Bools) -> None:
        """One day cannot show what recurs, so each hour takes the median of those around it.

        `alone` tells whether there is only one weekday, and only one day of a weekend.
        """
        near = self.keys[:, None] + np.arange(-_LEVEL_HOURS, _LEVEL_HOURS + 1)
        around = np.median(values_of(near, self.keys, self.effects), 1)
        lone = alone[self.keys >> _BIN_BITS & 1]
        self._move(np.where(lone, around, self.effects), left)

    def _move(self, effects: Floats, left: Floats) -> None:
        left -= self._design @ (effects - self.effects)
        self.effects = effects
