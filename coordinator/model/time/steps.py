"""Sudden, lasting changes of one site's level that its neighbours do not share."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from coordinator.arrays import Floats
from coordinator.model.time.days import common, median, scatter

_WINDOWS = (9, 25)  # counted days on each side
FEWEST_DAYS = 7
_LEAST_STEP = np.log(1.35)
_SURE = 4.5  # standard deviations
_NEIGHBOURS = 3
_CALM = 0.25


@dataclass(frozen=True)
class Step:
    """A sudden change of one site's level, by `size` on the days' scale."""

    site: int
    at: int  # the first day at the new level, as a column
    size: float
    is_clear: bool  # the city was calm and not in its low season, so no season can be the cause


def find_steps(levels: Floats, places: Floats) -> list[Step]:
    """The steps that neither a site's neighbours nor its seasons explain, by site and day.

    `levels` is (sites, days), without weekdays and holidays. `places` is (sites, 2), in metres.
    """
    own = beside_the_others(levels)
    count = min(_NEIGHBOURS + 1, len(places))
    nearest = KDTree(places).query(places, range(1, count + 1))[1]
    city, found = common(levels), []
    high = np.nanquantile(city, 0.75) if np.isfinite(city).any() else 0
    for site, series in enumerate(own):
        days = np.flatnonzero(np.isfinite(series))
        for index, size in _steps(series[days]):
            at, others = int(days[index]), nearest[site][nearest[site] != site]
            before, after = own[others, max(at - 9, 0) : at], own[others, at : at + 9]
            theirs = np.nan_to_num(median(after, 1) - median(before, 1)) / size
            was, became = median(city[max(at - 21, 0) : at]), median(city[at : at + 21])
            is_calm = len(levels) < 3 or (
                abs(became - was) < _CALM and min(was, became) > high - 2 * _CALM
            )
            # A site may take a turn of the season harder than the others, as a path that shuts.
            is_shared = not is_calm and (became - was) / size > 0.7
            if not is_shared and (len(others) < _NEIGHBOURS or theirs.min() < 0.5):
                found.append(Step(site, at, size, bool(is_calm)))
    by_site = {site: list(steps) for site, steps in groupby(found, lambda step: step.site)}
    return [step for step in found if not _recurs(step, by_site[step.site])]


def _recurs(step: Step, others: list[Step]) -> bool:
    """What happens each year at that time is a season."""
    return any(
        abs(abs(each.at - step.at) - 365) <= 14 and each.size * step.size > 0 for each in others
    )


def beside_the_others(levels: Floats) -> Floats:
    """(sites, days): the levels less what the city does, as strongly as each site follows it.

    With under three sites they are returned as they are.
    """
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
    sizes, scores = [_change(series, _WINDOWS[0])], []
    if np.abs(sizes[0]).max() <= _LEAST_STEP:
        return []
    sizes.append(_change(series, _WINDOWS[1]))
    changes = np.pad(np.diff(series), 15, constant_values=np.nan)
    noise = scatter(sliding_window_view(changes, 30), 1) / np.sqrt(2)
    for days, size in zip(_WINDOWS, sizes, strict=True):
        before = np.arange(len(series))
        chance = (
            1.25
            * noise
            * np.sqrt(1 / np.clip(before, 1, days) + 1 / np.clip(len(series) - before, 1, days))
        )
        usual = scatter(size) * (len(series) > 5 * days)
        scores.append(np.abs(size) / (np.maximum(chance, usual) + 1e-9))
    # The short window must show most of it, or the change is gradual.
    score = np.max(scores, 0) * (np.abs(sizes[0]) > np.maximum(_LEAST_STEP, 0.6 * np.abs(sizes[1])))
    found: list[int] = []
    while score.max() > _SURE:
        peak = int(score.argmax())
        at = _sharpest(series, peak, float(sizes[0][peak]))
        if FEWEST_DAYS <= at <= len(series) - FEWEST_DAYS and at not in found:
            found.append(at)
        near = slice(max(peak - 8, 0), peak + 9)
        score[near] *= sizes[0][near] * sizes[0][peak] < 0
    found = [at for at in found if not any(0 < abs(at - each) < FEWEST_DAYS for each in found)]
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


def _change(series: Floats, days: int) -> Floats:
    """From the median of the days before each, to that of the days from it on."""
    edge = np.full(days, np.nan)
    middles = median(sliding_window_view(np.concatenate([edge, series, edge]), days), 1)
    return np.nan_to_num(middles[days:-1] - middles[: -days - 1])


def _sharpest(series: Floats, near: int, size: float) -> int:
    """The day that best divides the days around it into the two levels."""
    start = max(near - 9, 0)
    part = series[start : near + 9]
    middle = np.median(series[start:near]) + size / 2
    is_new = np.clip((part - middle) / size, -0.5, 0.5)
    return start + int(np.r_[0, np.cumsum(is_new)].argmin())
