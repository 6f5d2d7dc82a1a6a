"""Sudden, lasting changes of one site's level that its neighbours do not share."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from coordinator.arrays import Floats
from coordinator.model.time.days import common, median, scatter

_WINDOWS = (9, 25)  # counted days on each side; a festival of up to four does not move either
FEWEST_DAYS = 7
_LEAST_STEP = np.log(1.35)
_SURE = 4.5  # standard deviations
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Step:
    site: int
    at: int  # the first day at the new level, as a column
    size: float


def find_steps(levels: Floats, places: Floats) -> list[Step]:
    """`levels` is (sites, days), without weekdays and holidays. `places` are in metres."""
    own = beside_the_others(levels)
    count = min(_NEIGHBOURS + 1, len(places))
    nearest = KDTree(places).query(places, range(1, count + 1))[1]
    found = []
    for site, series in enumerate(own):
        days = np.flatnonzero(np.isfinite(series))
        for index, size in _steps(series[days]):
            at, others = int(days[index]), nearest[site][nearest[site] != site]
            before, after = own[others, max(at - 9, 0) : at], own[others, at : at + 9]
            theirs = np.nan_to_num(median(after, 1) - median(before, 1)) / size
            if len(others) < _NEIGHBOURS or theirs.min() < 0.5:
                found.append(Step(site, at, size))
    return found


def beside_the_others(levels: Floats) -> Floats:
    """Less what the city does, to which a site may be more or less sensitive."""
    if len(levels) < 3:
        return levels
    city = common(levels)
    theirs, own = np.diff(city), np.diff(levels)
    limit = 3 * scatter(own - theirs, 1)[:, None]
    own = theirs + np.clip(own - theirs, -limit, limit)
    prior = 0.5
    gain = (np.nansum(own * theirs, 1) + prior) / (np.nansum(theirs**2 + 0 * own, 1) + prior)
    rest: Floats = levels - np.clip(gain, 0.3, 2)[:, None] * city
    return rest


def _steps(series: Floats) -> list[tuple[int, float]]:
    if len(series) < 2 * FEWEST_DAYS:
        return []
    changes = np.pad(np.diff(series), 15, constant_values=np.nan)
    noise = scatter(sliding_window_view(changes, 30), 1) / np.sqrt(2)
    sizes, scores = [], []
    for days in _WINDOWS:
        middles = median(sliding_window_view(np.pad(series, days, constant_values=np.nan), days), 1)
        size = np.nan_to_num(middles[days:-1] - middles[: -days - 1])
        before = np.arange(len(series))
        chance = (
            1.25
            * noise
            * np.sqrt(1 / np.clip(before, 1, days) + 1 / np.clip(len(series) - before, 1, days))
        )
        usual = scatter(size) * (len(series) > 5 * days)
        sizes.append(size)
        scores.append(np.abs(size) / (np.maximum(chance, usual) + 1e-9))
    # The short window must show most of it, or the change is gradual.
    score = np.max(scores, 0) * (np.abs(sizes[0]) > np.maximum(_LEAST_STEP, 0.6 * np.abs(sizes[1])))
    found: list[int] = []
    while score.max() > _SURE:
        peak = int(score.argmax())
        at = _sharpest(series, peak, float(sizes[0][peak]))
        if FEWEST_DAYS <= at <= len(series) - FEWEST_DAYS and all(
            abs(at - each) > 4 for each in found
        ):
            found.append(at)
        near = slice(max(peak - 8, 0), peak + 9)
        score[near] *= sizes[0][near] * sizes[0][peak] < 0
    edges = [0, *sorted(found), len(series)]
    steps = [
        (
            at,
            float(
                np.median(series[at : min(after, at + 14)])
                - np.median(series[max(before, at - 14) : at])
            ),
        )
        for before, at, after in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return [(at, size) for at, size in steps if abs(size) > _LEAST_STEP]


def _sharpest(series: Floats, near: int, size: float) -> int:
    """The day that best divides the days around it into the two levels."""
    start = max(near - 9, 0)
    part = series[start : near + 9]
    middle = np.median(series[start:near]) + size / 2
    is_new = np.clip((part - middle) / size, -0.5, 0.5)
    return start + int(np.r_[0, np.cumsum(is_new)].argmin())
