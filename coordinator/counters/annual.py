"""Each site's annual average day: AASHTO's where it counted all year, and factored elsewhere."""

import calendar

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats
from coordinator.counters.daily import daily_means, history_of
from coordinator.counters.factoring import Permanents
from coordinator.errors import InputError, some
from coordinator.model.time.history import History
from coordinator.model.time.region import Calendar
from coordinator.model.time.weekdays import weekend
from coordinator.model.time.weekly import pooled_weeks
from coordinator.plurals import number_of
from coordinator.progress import log, track
from coordinator.tables.counts.parts import site_keys
from edge.units import SIGMAS

PERMANENT, PARTIAL, FACTORED, UNFACTORED = "permanent", "partial", "factored", "unfactored"
WEEKDAYS = [name.lower() for name in calendar.day_name]
_LEAST_MONTHS = 8
_WHOLE_DAY = 0.9
_SEASON_DOUBT, _DAY_DOUBT = 0.2, 0.15  # where nothing tells what the other months or days are like
_YEAR_DOUBT = 0.03


def annual(counts: pd.DataFrame, year: int | None = None) -> pd.DataFrame:
    """A row for each site, with its annual average day as `value`, and a 90% interval.

    It is for a calendar year, or else for the twelve months up to the last count. Counts are summed
    over the day, and levels averaged. docs/counters.md explains the other columns.
    """
    history, quantity = history_of(counts, "none")
    scale, names, daily = history.scale, history.sites.index, daily_means(history)
    last = pd.Timestamp(year, 12, 31) if year else daily["date"].max()
    first = (
        pd.Timestamp(year, 1, 1) if year else last - pd.DateOffset(years=1) + pd.Timedelta(days=1)
    )
    within = daily[daily["date"].between(first, last)]
    if within.empty:
        raise InputError(f"no count is from {year}; the last is from {daily['date'].max().year}")
    cells = _cells(within[within["share"] >= _WHOLE_DAY], len(names))
    months = np.asarray(
        np.isfinite(cells).all(2)
    )  # AASHTO takes a month only with each of its weekdays
    count = months.sum(1)
    is_permanent = count >= max(min(_LEAST_MONTHS, 0.7 * count.max()), 1)
    weekdays = np.nansum(cells * months[..., None], 1) / np.maximum(count, 1)[:, None]
    unseen = 1 - months[is_permanent].any(0).mean()
    if count.max() < _LEAST_MONTHS:
        log.warning(
            f"no site has {_LEAST_MONTHS} months of counts, so these are averages of the "
            "months that were counted, with a wide interval"
        )
    readings = history.readings
    if (unseen_slots := 1 - len(np.unique(readings.slot)) / readings.slots) > 0:
        log.warning(f"{unseen_slots:.0%} of the week's hours were never counted, and are guessed")
    permanents = Permanents(history, daily, np.flatnonzero(is_permanent), weekdays, first)
    doubts, methods = (
        np.zeros(len(names)),
        np.where(
            is_permanent, np.where(count < _LEAST_MONTHS, PARTIAL, PERMANENT), FACTORED
        ).astype(object),
    )
    season, used = _season_doubt(history, cells[is_permanent]), np.zeros((len(names), 2), int)
    for site, days in track(daily.groupby("site"), "Averaging", len(names)):
        if len(inside := days[days["date"].between(first, last)]):
            days = inside
        days = days[days["share"] >= min(_WHOLE_DAY, days["share"].max())]
        factored = permanents.factor(site, days)
        used[site] = len(days), days["date"].max().year
        if is_permanent[site]:
            # Its missing months would have moved it about as far as factoring does.
            own = scale.measure(weekdays[site].mean())
            gap = abs(factored.level - own) / SIGMAS if factored and count[site] < 12 else 0
            doubts[site] = np.hypot(gap, 0.05 * np.sqrt(max(365 - len(days), 1)) / 365**0.5 / 2)
        elif factored:
            weekdays[site], doubts[site] = factored.weekdays, factored.doubt
        else:
            by_weekday = days["mean"].groupby(days["day"] % 7).mean().reindex(range(7))
            weekdays[site], methods[site] = by_weekday, UNFACTORED
            doubts[site] = np.linalg.norm(
                [_DAY_DOUBT, season * (1 - unseen), _YEAR_DOUBT * (last.year - used[site, 1])]
            )
    reach = SIGMAS * np.hypot(doubts, season * unseen)
    missing = [
        " ".join(calendar.month_abbr[month + 1] for month in np.flatnonzero(~each).tolist())
        * bool(kept)
        for each, kept in zip(months, is_permanent, strict=True)
    ]
    if lacking := [f"{name} ({each})" for name, each in zip(names, missing, strict=True) if each]:
        log.warning(
            f"{number_of(len(lacking), 'permanent site lacks', 'permanent sites lack')} "
            f"months, which are skipped: {some(lacking, 3)}"
        )
    if (methods == UNFACTORED).any():
        log.warning(f"no permanent site tells the factors for {some(names[methods == UNFACTORED])}")
    per_day = history.readings.slots // 7 if quantity.is_count else 1  # levels are not summed
    by_weekday = pd.DataFrame(weekdays)
    works = ~weekend(Calendar.at(history.sites["lat"], history.sites["lon"]).rest_day)
    value, working_day = (
        by_weekday.mean(axis=1).to_numpy(),
        by_weekday.loc[:, works].mean(axis=1).to_numpy(),
    )
    figures = {
        "value": value,
        "lower": scale.shifted(value, -reach),
        "upper": scale.shifted(value, reach),
        "weekday_average": working_day,
    } | dict(zip(WEEKDAYS, weekdays.T, strict=True))
    digits = 1 if quantity.is_count else quantity.decimals + 1
    table = history.sites[["lat", "lon"]].rename_axis("sensor_id").reset_index()
    table = table.assign(**{name: (per_day * each).round(digits) for name, each in figures.items()})
    table = table.assign(
        **_peak_hours(history, within["day"], works, working_day, quantity.is_count, digits)
    )
    table = table.assign(
        method=methods, days_counted=used[:, 0], counted_in=used[:, 1], missing_months=missing
    )
    table = table.join(
        _constant_columns(counts, history).drop(columns=table.columns, errors="ignore")
    )
    table.attrs["period"] = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
    return table


def _season_doubt(history: History, cells: Floats) -> float:
    """How far a month that nobody counted may lie from the others."""
    means = pd.DataFrame(cells.mean(2)).apply(history.scale.measure)
    least = _SEASON_DOUBT if history.scale.is_proportional else 4 * _SEASON_DOUBT
    return float(np.fmax(least, means.std(axis=1).median()))


def _cells(days: pd.DataFrame, sites: int) -> Floats:
    """(sites, months, weekdays)."""
    means = days["mean"].groupby([days["site"], days["date"].dt.month - 1, days["day"] % 7]).mean()
    cells = np.full((sites, 12, 7), np.nan)
    cells[tuple(np.array(means.index.to_list(), int).reshape(-1, 3).T)] = means
    return cells


def _peak_hours(
    history: History,
    days: "pd.Series",
    works: Bools,
    working_day: Floats,
    is_count: bool,
    digits: int,
) -> dict[str, object]:
    """The busiest 60 minutes of an average working day."""
    readings, scale = history.readings, history.scale
    if 60 % readings.interval_minutes:
        return {"peak_hour": "", "peak_hour_value": np.nan}
    slots = 60 // readings.interval_minutes
    is_within = (readings.day >= days.min()) & (readings.day <= days.max())
    has_any = np.bincount(readings.site, is_within)[readings.site] > 0
    weeks = pooled_weeks(readings, 1.0 * (is_within | ~has_any), scale.is_proportional)
    day = weeks.reshape(readings.sites, 7, -1)[:, works].mean(1)
    hours = np.lib.stride_tricks.sliding_window_view(day, slots, 1).mean(2)
    peak = scale.shifted(hours.max(1), scale.measure(working_day) - scale.measure(day.mean(1)))
    starts = (hours.argmax(1) * readings.interval_minutes).tolist()
    return {
        "peak_hour": [f"{start // 60:02}:{start % 60:02}" for start in starts],
        "peak_hour_value": (peak * (slots if is_count else 1)).round(digits),
    }


def _constant_columns(counts: pd.DataFrame, history: History) -> pd.DataFrame:
    """Those that describe a site, such as its class, for `train` to use."""
    others = counts.columns.difference(["sensor_id", "lat", "lon", "time", "value"], sort=False)
    keys = site_keys(counts)
    kept = [name for name in others if counts.groupby(keys)[name].nunique().max() == 1]
    return history.sites[kept].reset_index(drop=True)
