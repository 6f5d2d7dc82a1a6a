"""One day's journeys at each place, and the odds that they were delayed there."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints, spread_out
from coordinator.transit.incidents.places import Place, Places
from coordinator.transit.incidents.scatter import Scatter

DELAYS = np.array([3, 4.5, 6.5, 10, 16, 26, 45])  # minutes, tried at every place
SHORTEST_MINUTES = 20  # less is one late train
_TICK = 2  # minutes; a spell begins and ends on one
_UNEVEN = 0.15  # how far a delay varies among its riders, as a share of it
_UNEVEN_AFTER = 0.35  # and how far when looking for others, so that its worst are not a second
_SPARED = 0.03  # of riders, or their time at the place is misjudged
_MOST_ODDS = 30  # from one journey, so that a few stragglers prove nothing


@dataclass(frozen=True)
class Spell:
    """A span of a day's minutes at a place. `score` is the log odds of a delay against none."""

    place: Place
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Riders:
    """The journeys that may have passed a place in a spell, with all their ways."""

    scatter: Scatter
    journeys: Ints  # among all
    weight: Floats
    minute: Floats  # at the place
    journey: Ints  # of each way, among these
    share: Floats
    late: Floats
    scale: Floats
    passes: Floats  # 1 or 0

    def chances(self, delays: Floats, uneven: float = _UNEVEN) -> tuple[Floats, Floats]:
        """(delays, journeys): the likelihood, and the chance of having passed."""
        shift = delays[:, None] * self.passes
        ways = self.share * self.scatter.density(
            self.late - shift, np.hypot(self.scale, uneven * shift)
        )
        starts = _starts(self.journey)
        total = np.add.reduceat(ways, starts, 1)
        return total, np.add.reduceat(ways * self.passes, starts, 1) / total

    def score(self, delay: float, usual: float) -> float:
        """The log odds of `delay` against `usual` minutes at the place."""
        slow, ordinary = self.chances(np.array([delay, usual]))[0]
        return float(_log_odds(slow / ordinary - 1) @ self.weight)

    def delay(self) -> tuple[float, float]:
        """The delay's mean and variance under a flat prior; it may be negative."""
        late = self.late[self.passes > 0]
        middle, width = np.median(late), 2 * np.median(self.scale) + 0.5 * abs(np.median(late))
        delays = middle + width * np.sinh(np.linspace(-2, 2, 25)) / np.sinh(2)
        logs = np.log(self.chances(delays)[0]) @ self.weight
        chance = np.exp(logs - logs.max()) * np.gradient(delays)
        mean = np.average(delays, weights=chance)
        return float(mean), float(np.average((delays - mean) ** 2, weights=chance))


class Day:
    def __init__(self, scatter: Scatter, places: Places, journeys: Ints) -> None:
        self._scatter, self._places, self._journeys = scatter, places, journeys
        ways = self._ways = scatter.ways(journeys)
        self._weight = scatter.weight[journeys]
        self._entry = scatter.journeys.entry[journeys][ways.journey]
        self._count = np.bincount(ways.journey)
        self._first = np.cumsum(self._count) - self._count
        self._passing = places.passing[ways.path].tocsc()
        self._gains = np.zeros((len(ways.path), len(DELAYS)), np.float32)
        self._stale = np.arange(len(journeys))

    def worst_spell(self, place: Place, start: float = -np.inf, end: float = np.inf) -> Spell:
        """The span and delay with the best odds: the largest rise of a running sum."""
        way, minute = self._at(place, start, end)
        if not len(way):
            return Spell(place, 0, 0, 0)
        self._weigh()
        journey, gains = self._ways.journey[way], self._gains.take(way, 0)
        starts = _starts(journey)
        odds = _log_odds(np.add.reduceat(gains, starts))
        odds *= self._weight[journey[starts], None]
        tick = (minute[starts] // _TICK).astype(np.int16)
        order = np.argsort(tick, kind="stable")
        edges = _starts(tick[order])
        times = tick[order[edges]] * float(_TICK)
        sums = np.zeros((len(times) + 1, len(DELAYS)))
        np.cumsum(np.add.reduceat(odds.take(order, 0), edges), 0, out=sums[1:])
        # A spell may reach into the quiet on either side of its journeys.
        reach = np.r_[times[1:], np.inf] - _TICK - SHORTEST_MINUTES
        latest = np.minimum(np.searchsorted(times, reach, "right"), np.arange(len(times)))
        rise = sums[1:] - np.minimum.accumulate(sums)[latest]
        last, delay = divmod(int(rise.argmax()), len(DELAYS))
        first = sums[: latest[last] + 1, delay].argmin()
        return Spell(place, times[first], times[last] + _TICK, float(rise[last, delay]))

    def riders(self, place: Place, start: float, end: float) -> Riders | None:
        passing, minute = self._at(place, start, end)
        if not len(passing):
            return None
        ways, starts = self._ways, _starts(self._ways.journey[passing])
        own = ways.journey[passing[starts]]
        way, journey = spread_out(self._first[own], self._count[own])
        return Riders(
            self._scatter, self._journeys[own], self._weight[own], minute[starts], journey,
            ways.share[way], ways.late[way], ways.scale[way], np.isin(way, passing) * 1.0,
        )  # fmt: skip

    def on_the_way(self, spell: Spell, least_share: float) -> Ints:
        """The plain places that this share of the spell's riders also pass."""
        way = self._at(spell.place, spell.start, spell.end)[0]
        share, places = self._ways.share[way], self._places
        passed = places.passing[self._ways.path[way]]
        riders = np.bincount(places.owner[passed.indices], share.repeat(np.diff(passed.indptr)))
        return np.flatnonzero(riders >= least_share * share.sum())

    def explain(self, spell: Spell, delay: float) -> None:
        """Takes the delay out of its journeys, so that no other place is blamed for it."""
        ways, way = self._ways, self._at(spell.place, spell.start, spell.end)[0]
        ways.late[way] -= delay
        ways.scale[way] = np.hypot(ways.scale[way], _UNEVEN_AFTER * delay)
        self._stale = np.union1d(self._stale, ways.journey[way])

    def _at(self, place: Place, start: float, end: float) -> tuple[Ints, Floats]:
        """The ways through a place within a span, in order, and the minute they are due there."""
        passing = self._passing
        spans = [slice(*passing.indptr[column : column + 2]) for column in place.columns]
        way, gone = (
            np.concatenate([values[span] for span in spans])
            for values in (passing.indices, passing.data)
        )
        minute = self._entry[way] + (gone - 1) * self._ways.usual[way]
        kept = np.flatnonzero((minute >= start) & (minute < end))
        if len(spans) > 1:
            kept = kept[np.argsort(way[kept], kind="stable")]
        return way[kept], minute[kept]

    def _weigh(self) -> None:
        """What each delay on each way would add to its journey's likelihood, as a share of it."""
        if not len(self._stale):
            return
        way, journey = spread_out(self._first[self._stale], self._count[self._stale])
        ways, density = self._ways, self._scatter.density
        late, scale = ways.late[way], ways.scale[way]
        ordinary = density(late, scale)
        part = ways.share[way] / np.bincount(journey, ways.share[way] * ordinary)[journey]
        for column, delay in enumerate(DELAYS):
            slow = density(late - delay, np.sqrt(scale**2 + (_UNEVEN * delay) ** 2))
            self._gains[way, column] = part * (slow - ordinary)
        self._stale = self._stale[:0]


def _log_odds(gain: Floats) -> Floats:
    return np.log(np.minimum(1 + (1 - _SPARED) * gain, _MOST_ODDS))


def _starts(keys: Ints) -> Ints:
    """Where each run of equal keys begins."""
    new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return np.flatnonzero(new)
