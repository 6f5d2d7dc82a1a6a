"""Counts that a `surprise` or `delta` fleet collected, which are bounds more than values.

An implied value is only the model's own guess, and the reported ones are the outliers. Together
they are a fair sample if each implied reading counts as "somewhere within the tolerance". Those
are drawn afresh, around the site's usual week and within their bounds (stochastic EM).
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.model.quantity import decimals_of
from coordinator.model.time.days import Scale
from coordinator.model.time.forecast import explained
from coordinator.model.time.series import TimeSeries
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.counts.collected import AT_LEAST, AT_MOST, IMPLIED, SOURCE, UNCONFIRMED

_ROUNDS = 3
_GOLDEN = (5**0.5 - 1) / 2


def is_fair(counts: pd.DataFrame) -> Bools:
    """Whether each row was measured whatever its value, and so may be used in a score."""
    if not _is_collected(counts):
        return np.ones(len(counts), bool)
    return np.asarray((counts[SOURCE] != UNCONFIRMED) & np.isnan(_bounds(counts)[0]))


def with_implied_drawn(counts: pd.DataFrame) -> pd.DataFrame:
    """The counts with each implied value drawn afresh, and without unconfirmed rows.

    A table that no fleet collected passes through unchanged.
    """
    if not _is_collected(counts):
        return counts
    if (unconfirmed := counts[SOURCE] == UNCONFIRMED).any():
        log.warning(
            f"left out {number_of(unconfirmed.sum(), 'surprise')} from periods that were "
            "not confirmed"
        )
        counts = counts[~unconfirmed]
    implied = (counts[SOURCE] == IMPLIED).to_numpy(bool)
    if not implied.any() and len(counts):
        return counts.drop(columns=SOURCE)
    low, high = _bounds(counts)
    is_usable = len(counts) and "time" in counts and not np.isnan((low + high)[implied]).any()
    if not is_usable or not (interval := (series := TimeSeries.of(counts)).interval()):
        raise InputError(
            f"implied values are no measurements; train needs their {AT_LEAST}, {AT_MOST} and "
            "time as `leafcast collect` wrote them, and some confirmed periods"
        )
    readings, order = series.readings(interval), series.order
    site, minute, value = readings.site, readings.minute, readings.value
    implied, low, high = implied[order], low[order], high[order]
    # A level's bounds lie evenly around it. A count's do so on square roots.
    is_level = np.allclose((high - value)[implied], (value - low)[implied])
    if not is_level:
        low, high = np.sqrt(np.maximum([low, high], 0))
    noise = _noise(site, implied, ~np.isnan(low), high - low)[implied]
    low, high = low[implied], high[implied]
    if not is_level:  # bounds that reach 0 are cut off there, so their middle is too high a start
        value[implied] = np.where(low > 0, (low + high) / 2, high / 3) ** 2
    # Draws for one slot of the week are spread evenly, so that they add little noise to its mean.
    cell = readings.cells()
    offsets = np.random.default_rng(0).random(cell.max() + 1)
    chance = (offsets[cell] + minute // 10080 * _GOLDEN)[implied] % 1
    for _ in range(_ROUNDS):
        usual = explained(readings, Scale.of(readings, not is_level))[implied]
        value[implied] = (_draw if is_level else _draw_count)(usual, noise, low, high, chance)
    log.warning(
        f"{number_of(implied.sum(), 'implied value counts', 'implied values count')} "
        "only as bounds, not as measurements"
    )
    decimals = decimals_of(np.r_[counts["value"].to_numpy()[order], low]) if is_level else 0
    drawn = np.empty(len(value))
    drawn[order] = value.round(decimals)
    return counts.assign(value=drawn).drop(columns=SOURCE)


def _is_collected(counts: pd.DataFrame) -> bool:
    return SOURCE in counts and bool(counts[SOURCE].isin([IMPLIED, UNCONFIRMED]).any())


def _bounds(counts: pd.DataFrame) -> Floats:
    columns = counts.reindex(columns=[AT_LEAST, AT_MOST])
    return np.array([pd.to_numeric(columns[name], errors="coerce") for name in columns], float)


def _noise(site: Ints, implied: Bools, is_bounded: Bools, width: Floats) -> Floats:
    """For each row, the spread that explains its site's share of surprises."""
    surprises = np.bincount(site, is_bounded & ~implied)
    share = (surprises + 0.5) / (np.bincount(site, is_bounded) + 1)
    half = pd.Series(np.where(implied, width / 2, np.nan)).groupby(site).median().to_numpy()
    noise: Floats = (half / ndtri(1 - share / 2))[site]
    return noise


def _draw_count(usual: Floats, noise: Floats, low: Floats, high: Floats, chance: Floats) -> Floats:
    """From a normal law of square roots whose square has the mean `usual`, cut to the bounds."""
    noise = np.clip(np.sqrt(usual) / 2, 1e-3, noise + 1e-3)
    centre = np.sqrt(np.maximum(usual - noise**2, 0))
    return _draw(centre, noise, low, high, chance) ** 2


def _draw(centre: Floats, noise: Floats, low: Floats, high: Floats, chance: Floats) -> Floats:
    """From a normal law, cut to the bounds."""
    from scipy.stats import truncnorm  # slow to load, and only collected counts need it

    noise = np.maximum(noise, 1e-12)
    drawn = truncnorm.ppf(chance, (low - centre) / noise, (high - centre) / noise, centre, noise)
    values: Floats = np.where(low < high, drawn.clip(low, high), low)
    return values
