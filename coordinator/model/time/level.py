"""The present level: a normal, a slow departure from it and a fast one, for the city and each site.

How much each new day counts, and how fast that fades, is chosen by forecasting the history.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.time.days import SHIFTS, common, scatter
from edge.expert.time.level import DOUBT_DAYS
from edge.units import SIGMAS
from edge.wire import pack_ints

SLOW_DAYS = 45  # half-lives
_FAST_DAYS = (2, 6, 15)
_NORMAL_DAYS = 250
_SLOW_GAINS, _FAST_GAINS = (0, 0.01, 0.03, 0.06, 0.12, 0.22), (0, 0.05, 0.12, 0.25, 0.45)
_USUAL = 0.06, 0.12, 6  # for a history too short to tell
_PRIOR_DAYS = 15
_HORIZONS = (1, 2, 4, 6, 8, 10, 12, 14)
_TUNED_DAYS, _TUNED_SITES = 500, 60
_CLIP = 2.5  # times the recent mean error
# Least doubts for DOUBT_DAYS: traffic changes by a few percent a year, and more with the seasons.
_DOUBTS_WITH_YEAR = np.array([0, 0.02, 0.04, 0.07, 0.35, 1])
_DOUBTS_WITHOUT = np.array([0, 0.04, 0.15, 0.17, 0.4, 1])


@dataclass(frozen=True)
class Memory:
    """How much each new day moves the level, and the half-life of its fast part in days."""

    city: tuple[float, float]  # the slow and the fast gain
    site: tuple[float, float]
    fast_days: int


@dataclass(frozen=True)
class Level:
    """How busy the city and each site are on `last_day`, on the days' scale.

    Row 0 of each array is the city's. A row for each site follows, and includes the city's part.
    """

    last_day: int
    normal: Floats
    slow: Floats
    fast: Floats
    memory: Memory
    doubts: Floats  # for DOUBT_DAYS

    @classmethod
    def fit(
        cls, levels: Floats, last_day: int, swings: Floats | None, memory: Memory | None = None
    ) -> "Level":
        """Follows (sites, days) `levels` day by day, and returns the state after the last.

        `swings` is how much the weather moves the level, on each day and a week after the last. A
        cold week takes far more of a winter's cyclists than it says of the summer's.
        """
        size = np.ones(levels.shape[1] + 1) if swings is None else swings
        weight = np.isfinite(levels) / size[:-1] ** 2
        base = np.nansum(weight * levels, 1, keepdims=True) / (weight.sum(1, keepdims=True) + 1e-12)
        levels = (levels - base) / size[:-1]
        city = common(levels)[None]
        own = levels - city
        memory = memory or _best_memory(city, own)
        rows = np.flatnonzero(np.isfinite(own).any(1))
        slow, fast = np.array([memory.city, *[memory.site] * len(rows)]).T[:, None]
        states = _follow(np.vstack([city, own[rows]]), slow, fast, memory.fast_days)[:, 0]
        states[:, 1:] += states[:, :1]
        doubts = _doubts(levels[rows], states[:, 1:], memory.fast_days, swings is not None)
        last = states[:, :1, -1].repeat(len(levels) + 1, 1)  # a site with no count is the city
        last[:, rows + 1] = states[:, 1:, -1]
        normal, slow, fast = last.astype(float)
        slow = size[-1] * (normal + slow) - normal
        return cls(last_day, normal + np.r_[0, base[:, 0]], slow, size[-1] * fast, memory, doubts)

    def at(self, rows: Ints, days: Ints) -> Floats:
        """Each row's departure from its normal on its day, which fades away from `last_day`."""
        away = np.abs(days - self.last_day)
        return _faded(self.slow[rows], self.fast[rows], away, self.memory.fast_days)

    def pack(self, rows: Ints, ages: Ints, span: int, epoch_day: int) -> bytes:
        """The expert's section of the level, for these rows.

        `ages` are the days since each was last counted. `span` is 0 for logarithms, and else what a
        shift of `ONE` adds in the expert's unit.
        """
        head = [self.last_day - epoch_day, span, SLOW_DAYS, self.memory.fast_days]
        table = np.column_stack([SHIFTS * self.slow[rows], SHIFTS * self.fast[rows], ages])
        doubts = np.rint(SHIFTS * self.doubts).astype(int).tolist()
        return (
            pack_ints(head + doubts)
            + np.clip(np.rint(table), -32767, 32767).astype("<i2").tobytes()
        )


def _faded(slow: Floats, fast: Floats, days: Ints | int, fast_days: Floats | int) -> Floats:
    found: Floats = slow * 0.5 ** (days / SLOW_DAYS) + fast * 0.5 ** (days / fast_days)
    return found


def _follow(
    series: Floats, slow_gain: Floats, fast_gain: Floats, fast_days: Floats | int
) -> Floats:
    """(normal, slow, fast; settings; rows; days): the state after each day.

    The gains are (settings, rows), or broadcast to that.
    """
    states = np.zeros((series.shape[1], 3, len(slow_gain), len(series)), np.float32)
    normal, slow, fast = np.zeros(states.shape[1:])
    size = np.broadcast_to(scatter(np.diff(series), 1) + 1e-4, slow.shape)
    by_day, fade = np.ascontiguousarray(series.T), 0.5 ** (1 / fast_days)
    known = np.isfinite(by_day)
    count = np.cumsum(known, 0)
    is_settled, has_error = count > 3, known & (count > 1)
    # The normal is a plain mean of the past, and the others track what is left.
    shares = np.maximum(1 / np.maximum(count, 1), 1 / _NORMAL_DAYS) * known
    for day, (values, share) in enumerate(zip(by_day, shares, strict=True)):
        slow, fast = slow * 0.5 ** (1 / SLOW_DAYS), fast * fade
        error = np.where(known[day], values - normal - slow - fast, 0)
        limit = np.where(is_settled[day], _CLIP * size, np.inf)
        tame = np.minimum(np.maximum(error, -limit), limit)
        size = np.where(
            has_error[day], 0.9 * size + 0.1 * np.minimum(np.abs(error), 6 * size) + 1e-6, size
        )
        normal = normal + share * (slow + fast + tame)
        slow, fast = (
            (slow + slow_gain * tame) * (1 - share),
            (fast + fast_gain * tame) * (1 - share),
        )
        states[day] = normal, slow, fast
    return np.moveaxis(states, 0, -1)


def _errors(series: Floats, states: Floats, fast_days: Floats | int, horizon: int) -> Floats:
    normal, slow, fast = states[..., :-horizon]
    errors: Floats = series[:, horizon:] - normal - _faded(slow, fast, horizon, fast_days)
    return np.where(np.isfinite(series[:, :-horizon]), errors, np.nan)


def _squared_errors(
    series: Floats, states: Floats, fast_days: Floats, horizons: list[int]
) -> tuple[Floats, int]:
    """For each setting, from the second week on, and at most 1 each. Also how many there are."""
    total, count = np.full(len(fast_days), 1e-9), 1
    pairs = [np.isfinite(series[:, 7:-each] + series[:, 7 + each :]) for each in horizons]
    for setting, days in enumerate(fast_days):
        normal, slow, fast = np.ascontiguousarray(states[:, setting, :, 7:])
        for horizon, known in zip(horizons, pairs, strict=True):
            later, then = series[:, 7 + horizon :], np.s_[:, :-horizon]
            errors = (later - normal[then] - _faded(slow[then], fast[then], horizon, days))[known]
            total[setting] += np.minimum(errors**2, 1).sum()
    return total, count + sum(int(each.sum()) for each in pairs)


def _best_memory(city: Floats, own: Floats) -> Memory:
    settings = np.array(list(product(_SLOW_GAINS, _FAST_GAINS, _FAST_DAYS)))
    least = np.array([0.02, 0.08, 0])
    strangeness = (np.log((settings + least) / (_USUAL + least)) ** 2).sum(1)
    fullest = np.argsort(-np.isfinite(own).sum(1), kind="stable")[:_TUNED_SITES]
    costs, sizes = [], []
    for series in (city[:, -_TUNED_DAYS:], own[fullest, -_TUNED_DAYS:]):
        states = _follow(series, *settings.T[:, :, None])
        horizons = [each for each in _HORIZONS if each < series.shape[1] - 7]
        total, count = _squared_errors(series, states, settings[:, 2], horizons)
        evidence = count / len(_HORIZONS) / len(series) ** 0.5
        costs.append(
            total / total.min() + 0.1 * strangeness * _PRIOR_DAYS / (evidence + _PRIOR_DAYS)
        )
        sizes.append(total.min() / count)
    by_fade = [each.reshape(-1, len(_FAST_DAYS)) for each in costs]
    fade = int((np.array(sizes) @ [each.min(0) for each in by_fade]).argmin())
    best = [settings[each[:, fade].argmin() * len(_FAST_DAYS)][:2].tolist() for each in by_fade]
    return Memory(tuple(best[0]), tuple(best[1]), _FAST_DAYS[fade])


def _doubts(levels: Floats, states: Floats, fast_days: int, has_year: bool) -> Floats:
    """What the error grows by beyond a week ahead, as far as the history shows."""
    variances = np.zeros(len(DOUBT_DAYS))
    for i, horizon in enumerate(DOUBT_DAYS):
        if levels.shape[1] >= 1.3 * horizon + 7:
            errors = np.abs(_errors(levels, states, fast_days, horizon))
            if not has_year:  # the season that is under way counts most
                errors = errors[:, -30:]
            if (known := errors[np.isfinite(errors)]).size:
                variances[i] = (np.quantile(known, 0.9) / SIGMAS) ** 2
    seen = np.maximum(variances - variances[0], 0)
    if not has_year:  # the seasons will go on moving it
        seen[2] = max(seen[2], 6 * seen[1])
    least = _DOUBTS_WITH_YEAR if has_year else _DOUBTS_WITHOUT
    return np.sqrt(np.maximum.accumulate(seen) + least**2)
