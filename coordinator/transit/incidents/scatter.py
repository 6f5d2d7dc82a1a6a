"""How late ordinary journeys are: a centre and a scale for each, and one shape for all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from coordinator.arrays import Floats, Ints
from coordinator.transit.journeys import CHUNK, Choices, Journeys
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import Paths

RARE_SHARE = 0.01  # a path with less is left out
_ROUNDS = 4
_LEAST_SCALE = 0.6  # times are often whole minutes
_CENTRE_CLIP, _SCALE_CLIP = 1.5, 2.5  # in scales, so that stragglers and incidents count little
_MEAN_DEVIATION = 0.8  # of a standard normal
_CENTRE_PRIOR, _DAY_PRIOR, _SCALE_PRIOR, _SHAPE_PRIOR = 15, 30, 30, 200  # in journeys
_STEP, _REACH = 0.05, 40
_GRID = np.arange(-_REACH, _REACH + _STEP / 2, _STEP)
_WIDE = (1 + _GRID**2 / 3) ** -2 * 2 / (np.pi * np.sqrt(3))  # Student's t with 3 degrees


@dataclass(frozen=True)
class Ways:
    """Holds a row for each likely path of some journeys, and how late each would make it."""

    journey: Ints  # sorted
    path: Ints
    share: Floats
    usual: Floats  # minutes
    late: Floats
    scale: Floats


class Scatter:
    """Learns how journeys' durations scatter about their usual minutes.

    It is learnt from the journeys themselves, since a law's own spread may be far too wide.
    """

    def __init__(self, journeys: Journeys, paths: Paths, law: PathLaw) -> None:
        self.journeys, self._paths, self._law = journeys, paths, law
        # However many riders a row stands for, it has one duration, which may be a straggler's.
        evidence = journeys.evidence
        self.weight = np.minimum(evidence / np.median(evidence), 1)
        self._chunks = [slice(at, at + CHUNK) for at in range(0, len(journeys), CHUNK)]
        self._usual = np.concatenate(
            [law.expected(journeys[rows], usual=True) for rows in self._chunks]
        )
        stretch = np.sqrt(self._usual)
        spread = 1.48 * np.median(np.abs(journeys.minutes - self._usual) / stretch)
        self._scale = np.maximum(spread * stretch, _LEAST_SCALE)
        self._shape = _WIDE
        for turn in range(_ROUNDS):
            self._refine(last=turn == _ROUNDS - 1)

    def density(self, late: Floats, scale: Floats) -> Floats:
        """Return the probability density of being `late` minutes late, at each scale."""
        return self._shape[_cell(late / scale)] / scale

    def ways(self, rows: Ints | slice) -> Ways:
        """List the likely paths of these journeys, with their shares and lateness."""
        choices, law = Choices(self.journeys[rows], self._paths), self._law
        share, took = law.prior(choices), law.durations(choices)
        mean = choices.by_journey(share * took)
        likely = share >= RARE_SHARE
        journey, path = choices.journey[likely], choices.path[likely]
        usual = (self._usual[rows] - mean)[journey] + took[likely]
        late = choices.journeys.minutes[journey] - usual
        return Ways(journey, path, share[likely], usual, late, self._scale[rows][journey])

    def _refine(self, last: bool) -> None:
        """A round of expectation maximisation, with the lateness clipped."""
        journeys, counts = self.journeys, np.zeros(len(_GRID))
        off, deviation = np.zeros((2, len(journeys)))
        for rows in self._chunks:
            ways = self.ways(rows)
            chance = ways.share * self.density(ways.late, ways.scale)
            chance /= np.bincount(ways.journey, chance)[ways.journey]
            z = ways.late / ways.scale
            off[rows] = np.bincount(ways.journey, chance * z.clip(-_CENTRE_CLIP, _CENTRE_CLIP))
            deviation[rows] = np.bincount(ways.journey, chance * np.minimum(abs(z), _SCALE_CLIP))
            counts += np.bincount(_cell(z), chance * self.weight[rows][ways.journey], len(_GRID))
        self._shape = _smoothed(counts)
        origin, destination = np.divmod(journeys.pair, len(self._paths.network.names))
        groups = [(4 * np.log1p(self._usual)).astype(int), origin, destination, journeys.pair]
        for group in groups:
            self._shift(self._shrunken_mean(group, off, _CENTRE_PRIOR), off)
        if last:
            # A station that is quick all day shows that other days' trouble passed for usual.
            for station in (origin, destination):
                group = pd.factorize(journeys.day * (station.max() + 1) + station)[0]
                self._shift(np.minimum(self._shrunken_mean(group, off, _DAY_PRIOR), 0), off)
        deviation /= _MEAN_DEVIATION
        for group in (*groups, (journeys.entry // 180).astype(int) * 2 + journeys.weekend):
            factor = 1 + self._shrunken_mean(group, deviation - 1, _SCALE_PRIOR)
            deviation /= factor
            self._scale = np.maximum(self._scale * factor, _LEAST_SCALE)

    def _shift(self, scales: Floats, off: Floats) -> None:
        off -= scales
        self._usual = np.maximum(self._usual + scales * self._scale, 0)

    def _shrunken_mean(self, group: Ints, values: Floats, prior: float) -> Floats:
        total = np.bincount(group, self.weight * values)
        return (total / (np.bincount(group, self.weight) + prior))[group]


def _cell(z: Floats) -> Ints:
    return ((z.clip(-_REACH, _REACH) + _REACH) / _STEP + 0.5).astype(np.intp)


def _smoothed(counts: Floats) -> Floats:
    """A density from a histogram. The tails have few journeys, so they are smoothed more."""
    tail = np.clip(abs(_GRID) / 2 - 1, 0, 1)
    smooth = gaussian_filter1d(counts * (1 - tail), 0.25 / _STEP)
    smooth += gaussian_filter1d(counts * tail, 0.8 / _STEP)
    return (smooth / _STEP + _SHAPE_PRIOR * _WIDE) / (counts.sum() + _SHAPE_PRIOR)
