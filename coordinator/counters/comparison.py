"""The change at some sites between two periods, net of the season and of the other sites."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from coordinator.arrays import Bools, Floats
from coordinator.counters.daily import daily_means, history_of
from coordinator.errors import InputError, closest, some
from coordinator.model.time.days import common, huber, median, scatter
from coordinator.model.time.history import History
from coordinator.model.time.region import Calendar
from coordinator.model.time.weekdays import weekend
from coordinator.plurals import number_of
from coordinator.progress import log
from edge.expert.time.holidays import FIRST_LISTED
from edge.units import SIGMAS

Period = tuple[pd.Timestamp, pd.Timestamp]
_YEAR = pd.Timedelta(weeks=52)
_FEW_CONTROLS = 30  # up to here, a site is left out of its own comparison
_USUAL_DRIFT = 0.05  # of a site beside the others, where too few show it
_UNKNOWN_SEASON = 0.15
_ALIKE_DAYS = 4  # a site's days beside the others are not independent


def read_period(text: str, option: str) -> Period:
    """The first and last date, both included, of a text such as 2024-03-01:2024-03-28.

    `option` is what a refusal calls the text.
    """
    try:
        first, last = (pd.to_datetime(each.strip(), format="%Y-%m-%d") for each in text.split(":"))
        if first <= last:
            return first, last
    except ValueError:
        pass
    raise InputError(f"write {option} as its first and last date, such as 2024-03-01:2024-03-28")


def compare(
    counts: pd.DataFrame,
    before: Period,
    after: Period,
    sites: Sequence[str] | None = None,
    holidays: str | Calendar | None = None,
) -> pd.DataFrame:
    """A row for each of the `sites`, with its `change` and the bounds of a 90% interval.

    The change is net of what the other sites did. It is a share for counts, where 0.1 is 10% more,
    and in the values' unit where `attrs["is_share"]` is false. Without `sites`, each is compared
    with all the others.
    """
    if before[1] >= after[0]:
        raise InputError("--before must end before --after starts")
    history, _ = history_of(counts, holidays)
    names, scale = history.sites.index, history.scale
    for name in sites or ():
        if name not in names:
            raise InputError(
                f"no site '{name}' has counts; the closest is '{closest(name, names)[0]}'"
            )
    chosen = names.isin(sites) if sites else np.ones(len(names), bool)
    daily = daily_means(history)
    levels, is_after = _levels(history, daily, before, after)
    for option, days in (("--before", ~is_after), ("--after", is_after)):
        if not np.isfinite(levels[np.ix_(chosen, days)]).any():
            span = f"{daily['date'].min():%Y-%m-%d} to {daily['date'].max():%Y-%m-%d}"
            raise InputError(
                f"these sites have no count but zeros in {option}; the counts are from {span}"
            )
    is_weekend = weekend(history.calendar.rest_day)[_dates(before, after).day_of_week]
    raw, _ = _changes(levels, is_after, is_weekend)
    controls = np.isfinite(raw) & (~chosen if sites else True)
    is_alone = controls.sum() < (1 if sites else 2)

    def net(levels: Floats) -> tuple[Floats, Floats]:
        return _changes(levels if is_alone else _beside(levels, controls), is_after, is_weekend)

    change, noise = net(levels)
    earlier, _ = net(_levels(history, daily, before, after, _YEAR)[0])
    if is_alone:
        reach = _without_controls(np.isfinite(earlier[chosen]).all(), noise)
        change -= np.nan_to_num(earlier)
    else:
        change -= _recurring(change[controls], earlier[controls]) * np.nan_to_num(earlier)
        reach = _reach(change, noise, controls)
    if (lacking := chosen & np.isnan(change)).any():
        log.warning(
            f"{number_of(lacking.sum(), 'site has', 'sites have')} no count but zeros in a "
            f"period: {some(names[lacking])}"
        )
    figures = {
        "change": change,
        "lower": change - reach,
        "upper": change + reach,
        "raw_change": raw,
    }
    table = pd.DataFrame(
        {name: scale.change(each).round(4) for name, each in figures.items()}, names
    )
    for name, days in (("days_before", ~is_after), ("days_after", is_after)):
        table[name] = np.isfinite(levels[:, days]).sum(1)
    table.attrs |= {
        "controls": int(controls.sum()) - (not sites),
        "is_share": scale.is_proportional,
    }
    table[["lat", "lon"]] = history.sites[["lat", "lon"]]
    return table[chosen].rename_axis("sensor_id").reset_index()


def _dates(before: Period, after: Period) -> pd.DatetimeIndex:
    return pd.date_range(*before).append(pd.date_range(*after))


def _levels(
    history: History,
    daily: pd.DataFrame,
    before: Period,
    after: Period,
    ago: pd.Timedelta | None = None,
) -> tuple[Floats, Bools]:
    """(sites, the days of both periods), without holidays where a period has other days."""
    dates = _dates(before, after)
    is_after = np.asarray(dates >= after[0])
    dates = dates - ago if ago else dates
    rows = daily[daily["date"].isin(dates)]
    rows = rows[rows["share"] >= 0.8 * rows.groupby("site")["share"].transform("max")]
    column = dates.get_indexer(rows["date"])
    is_usual = history.holidays.kinds(rows["day"].to_numpy()) < FIRST_LISTED
    is_usual |= np.bincount(is_after[column], is_usual, 2)[is_after[column] * 1] == 0
    levels = np.full((len(history.sites), len(dates)), np.nan)
    levels[rows["site"][is_usual], column[is_usual]] = history.scale.measure(rows["mean"][is_usual])
    return levels, is_after


def _beside(levels: Floats, controls: Bools) -> Floats:
    found = levels - common(levels[controls])
    if 1 < controls.sum() <= _FEW_CONTROLS:
        for site in np.flatnonzero(controls):
            found[site] = levels[site] - common(levels[controls & (np.arange(len(levels)) != site)])
    return found


def _changes(levels: Floats, is_after: Bools, is_weekend: Bools) -> tuple[Floats, Floats]:
    """Each site's change, with working days set against working days; and its standard error."""
    total, mass, errors = (
        np.zeros(len(levels)),
        np.zeros(len(levels)),
        np.full(levels.shape, np.nan),
    )
    for kind, share in ((~is_weekend, 5), (is_weekend, 2)):
        means = []
        for days in (kind & ~is_after, kind & is_after):
            errors[:, days] = levels[:, days] - median(levels[:, days], 1)[:, None]
            weight = huber(errors[:, days])
            means.append(
                np.nansum(weight * levels[:, days], 1)
                / np.where(weight.any(1), weight.sum(1), np.nan)
            )
        total += share * np.nan_to_num(means[1] - means[0])
        mass += share * np.isfinite(means[1] - means[0])
    counted = [
        np.maximum(np.isfinite(levels[:, days]).sum(1) / _ALIKE_DAYS, 1)
        for days in (~is_after, is_after)
    ]
    noise = scatter(errors, 1) * np.sqrt(1 / counted[0] + 1 / counted[1])
    return total / np.where(mass, mass, np.nan), noise


def _recurring(now: Floats, earlier: Floats) -> float:
    """How much of what the controls did between these dates a year ago they did again."""
    both = np.isfinite(now + earlier)
    if both.sum() < 4:
        return 0.5
    return (
        float(np.clip(stats.theilslopes(now[both], earlier[both]).slope, 0, 1))
        if np.ptp(earlier[both])
        else 0
    )


def _reach(change: Floats, noise: Floats, controls: Bools) -> Floats:
    """Nothing was done at the controls, so their changes show what chance does."""
    placebos, count = change[controls], int(controls.sum())
    drift = np.sqrt((count * scatter(placebos) ** 2 + 2 * _USUAL_DRIFT**2) / (count + 2))
    size = np.hypot(noise, drift)
    scores = np.sort(np.abs(placebos / size[controls])[np.isfinite(placebos)])
    if len(scores) < 9:
        return size * stats.t.ppf(0.95, count + 2)
    reach: Floats = size * scores[min(int(np.ceil(0.9 * (len(scores) + 1))), len(scores)) - 1]
    return reach


def _without_controls(has_last_year: bool, noise: Floats) -> Floats:
    log.warning(
        "no other site was counted in both periods, so the change is "
        + (
            "net of the same weeks a year earlier alone"
            if has_last_year
            else "not net of the season"
        )
    )
    return SIGMAS * np.hypot(1.5 * noise, 2 * _USUAL_DRIFT if has_last_year else _UNKNOWN_SEASON)
