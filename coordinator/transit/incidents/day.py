"""One day's journeys at each spot, and the odds that they were delayed there."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coordinator.arrays import Bools, Floats, Ints, spread_out
from coordinator.transit.incidents.scatter import Scatter
from coordinator.transit.incidents.spots import Spot, Spots

DELAYS = np.array([3, 4.5, 6.5, 10, 16, 26, 42, 68])  # minutes, tried at every spot
SHORTEST_MINUTES = 20  # less is one late train
_TICK = 2  # minutes; a spell begins and ends on one
_UNEVEN = 0.15  # how far a delay varies among its riders, as a share of it
_UNEVEN_AFTER = 0.35  # and how far when looking for others, so that its worst are not a second
_SPARED = 0.03  # of riders, or their time at the spot is misjudged
_ROUGH = np.r_[-6, -3, -1.5, 0, 1.5, DELAYS]
_AROUND = np.sinh(np.linspace(-2, 2, 17)) / np.sinh(2)  # a grid, finest in its middle
_WIDTHS = np.gradient(_AROUND)
_MOST_ODDS = 30  # from one journey, so that a few stragglers prove nothing


@dataclass(frozen=True)
class Spell:
    """A spell is a span of a day's minutes at a spot.

    `score` is the log odds that its riders were delayed.
    """

    spot: Spot
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Riders:
    """Holds the journeys that may have passed a spot in a spell, with all their ways."""

    scatter: Scatter
    journeys: Ints  # among all
    weight: Floats
    minute: Floats  # at the spot
    journey: Ints  # of each way, among these
    share: Floats
    late: Floats
    scale: Floats
    passes: Floats  # 1 or 0

    def chances(self, delays: Floats) -> tuple[Floats, Floats]:
        """Return each journey's likelihood under each delay, and its chance of having passed.

        Both are (delays, journeys), and delays are in minutes.
        """
        shift = delays[:, None] * self.passes
        ways = self.share * self.scatter.density(
            self.late - shift, np.sqrt(self.scale**2 + (_UNEVEN * shift) ** 2)
        )
        starts = _starts(self.journey)
        total = np.add.reduceat(ways, starts, 1)
        return total, np.add.reduceat(ways * self.passes, starts, 1) / total

    def score(self, delay: float, usual: float) -> float:
        """Return the log odds that the spot cost `delay` minutes, against `usual` ones."""
        slow, ordinary = self.chances(np.array([delay, usual]))[0]
        return float(_log_odds(slow / ordinary - 1) @ self.weight)

    def delay(self) -> tuple[float, float]:
        """Estimate the delay in minutes, as a mean and a variance; it may be negative.

        The prior is flat.
        """
        middle = _ROUGH[self._log_likelihood(_ROUGH).argmax()]
        delays = middle + (1.5 * self.scale.mean() + abs(middle) / 2) * _AROUND
        logs = self._log_likelihood(delays)
        chance = np.exp(logs - logs.max()) * _WIDTHS
        chance /= chance.sum()
        mean = float(chance @ delays)
        return mean, float(chance @ (delays - mean) ** 2)

    def _log_likelihood(self, delays: Floats) -> Floats:
        return np.log(self.chances(delays)[0]) @ self.weight


class Day:
    """Lays one day's journeys along their ways, to test any spot and span for a delay."""

    def __init__(self, scatter: Scatter, spots: Spots, journeys: Ints) -> None:
        journeys = journeys[np.argsort(scatter.journeys.entry[journeys], kind="stable")]
        self._scatter, self._spots, self._journeys = scatter, spots, journeys
        ways = self._ways = scatter.ways(journeys)
        self._weight = scatter.weight[journeys].astype(np.float32)
        self._entry = scatter.journeys.entry[journeys][ways.journey]
        self._due = np.maximum.accumulate(self._entry + ways.usual)  # the last exit so far
        self._count = np.bincount(ways.journey)
        self._first = np.cumsum(self._count) - self._count
        self._passing = spots.passing[ways.path].tocsc()
        self._gains = np.zeros((len(ways.path), len(DELAYS)), np.float32)
        self._weighed = False

    def worst_spell(self, spot: Spot, start: float = -np.inf, end: float = np.inf) -> Spell:
        """Find the span between two minutes in which a delay at the spot is likeliest.

        It is the largest rise of a running sum of log odds, over all of DELAYS.
        """
        way, minute = self._at(spot, start, end)
        if not len(way):
            return Spell(spot, 0, 0, 0)
        if not self._weighed:
            self._weigh(np.arange(len(self._journeys)))
            self._weighed = True
        journey, gains = self._ways.journey[way], self._gains.take(way, 0)
        starts = _starts(journey)
        if len(starts) < len(way):
            gains = _sum_by(np.cumsum(_is_new(journey)) - 1, gains)
        odds = _log_odds(gains) * self._weight[journey[starts], None]
        tick = (minute[starts] * (1 / _TICK)).astype(np.intp)
        ticks = np.flatnonzero(np.bincount(tick))
        times, sums = ticks * float(_TICK), np.zeros((len(ticks) + 1, len(DELAYS)))
        sums[1:] = _sum_by(tick, odds)[ticks].cumsum(0)
        # A spell may reach into the quiet on either side of its journeys.
        reach = np.append(times[1:], np.inf) - _TICK - SHORTEST_MINUTES
        latest = np.minimum(np.searchsorted(times, reach, "right"), np.arange(len(times)))
        rise = sums[1:] - np.minimum.accumulate(sums)[latest]
        last, delay = divmod(int(rise.argmax()), len(DELAYS))
        first = sums[: latest[last] + 1, delay].argmin()
        return Spell(spot, times[first], times[last] + _TICK, float(rise[last, delay]))

    def riders(self, spot: Spot, start: float, end: float) -> Riders | None:
        """Gather the journeys due at the spot between two minutes; None if there are none."""
        passing, minute = self._at(spot, start, end)
        if not len(passing):
            return None
        ways, starts = self._ways, _starts(self._ways.journey[passing])
        own = ways.journey[passing[starts]]
        way, journey = spread_out(self._first[own], self._count[own])
        passes = np.zeros(len(way))
        passes[way.searchsorted(passing)] = 1
        return Riders(
            self._scatter, self._journeys[own], self._weight[own], minute[starts], journey,
            ways.share[way], ways.late[way], ways.scale[way], passes,
        )  # fmt: skip

    def on_the_way(self, spell: Spell, least_share: float) -> Ints:
        """Return the items of `Spots.plain` that this share of the spell's riders also pass."""
        way = self._at(spell.spot, spell.start, spell.end)[0]
        share, spots = self._ways.share[way], self._spots
        passed = spots.passing[self._ways.path[way]]
        riders = np.bincount(spots.owner[passed.indices], share.repeat(np.diff(passed.indptr)))
        return np.flatnonzero(riders >= least_share * share.sum())

    def explain(self, spell: Spell, delay: float) -> None:
        """Take the delay out of its journeys, so that no other spot is blamed for it."""
        ways, way = self._ways, self._at(spell.spot, spell.start, spell.end)[0]
        ways.late[way] -= delay
        ways.scale[way] = np.hypot(ways.scale[way], _UNEVEN_AFTER * delay)
        self._weigh(np.unique(ways.journey[way]))

    def _at(self, spot: Spot, start: float, end: float) -> tuple[Ints, Floats]:
        """The ways through a spot within a span, in order, and the minute they are due there."""
        passing = self._passing
        under_way = np.array([self._due.searchsorted(start), self._entry.searchsorted(end)], "i4")
        spans = [
            slice(*first + passing.indices[first:last].searchsorted(under_way))
            for first, last in (passing.indptr[column : column + 2] for column in spot.columns)
        ]
        way, gone = (
            np.concatenate([values[span] for span in spans])
            for values in (passing.indices, passing.data)
        )
        minute = self._entry[way] + (gone - 1) * self._ways.usual[way]
        kept = np.flatnonzero((minute >= start) & (minute < end))
        if len(spans) > 1:
            kept = kept[np.argsort(way[kept], kind="stable")]
        return way[kept], minute[kept]

    def _weigh(self, own: Ints) -> None:
        """What each delay on each way would add to its journey's likelihood, as a share of it."""
        way, journey = spread_out(self._first[own], self._count[own])
        ways, density = self._ways, self._scatter.density
        late, scale = ways.late[way], ways.scale[way]
        ordinary = density(late, scale)
        part = ways.share[way] / np.bincount(journey, ways.share[way] * ordinary)[journey]
        for column, delay in enumerate(DELAYS):
            slow = density(late - delay, np.sqrt(scale**2 + (_UNEVEN * delay) ** 2))
            self._gains[way, column] = part * (slow - ordinary)


def _log_odds(gain: Floats) -> Floats:
    return np.log(np.minimum(1 + (1 - _SPARED) * gain, _MOST_ODDS))


def _sum_by(group: Ints, rows: Floats) -> Floats:
    """Several times as quick as `add.at`, or as sorting for `add.reduceat`."""
    size = len(group)
    ones = np.ones(size, rows.dtype), group, np.arange(size + 1)
    return sparse.csc_array(ones, (group.max() + 1, size)) @ rows


def _is_new(keys: Ints) -> Bools:
    """Where each run of equal keys begins."""
    new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return new


def _starts(keys: Ints) -> Ints:
    return np.flatnonzero(_is_new(keys))
