"""Local times from one column, or from several that hold their parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints, looked_up
from coordinator.errors import InputError
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.codes import coded_together
from coordinator.tables.columns.numbers import is_missing, to_floats
from coordinator.tables.columns.times.clocks import HALF, clock_seconds, split_all, times_of_day
from coordinator.tables.columns.times.dates import date_seconds, month_number
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from edge.units import DAY_SECONDS

MOST_PARTS = 6
_NOON = DAY_SECONDS // 2


@dataclass(frozen=True)
class Stamps:
    """Each row's local time, and whether those are known to start their intervals."""

    times: "pd.Series"  # local; NaT where missing
    are_starts: bool = False  # the cells show it, or have been moved to the start


@dataclass(frozen=True)
class _Parts:
    """Seconds, for each distinct time."""

    day: Floats
    clock: Floats
    offset: Floats  # NaN for local time
    are_starts: bool


def read_times(
    sheet: Sheet, columns: list[str], layout: Layout, zone: Callable[[], str]
) -> "pd.Series":
    """Each row's local time, or NaT where it is missing, as `read_stamps` reads it."""
    return read_stamps(sheet, columns, layout, zone).times


def read_stamps(
    sheet: Sheet,
    columns: list[str],
    layout: Layout,
    zone: Callable[[], str],
    is_series: bool = False,
) -> Stamps:
    """Reads local times from a date, or year, month and day; then any hour, minute and second.

    Times with an offset are moved into the zone that `zone()` names. In a series, the order of the
    rows tells too whether a midnight ends its day.
    """
    cells = sheet.frame[columns[0]]
    if cells.dtype.kind == "M" and len(columns) == 1:
        return _typed(cells, columns, zone)
    codes, first = coded_together(sheet.frame[list(dict.fromkeys(columns))])
    sheet = sheet.with_frame(sheet.frame.iloc[first])
    afternoon = _afternoons(sheet, columns)
    columns = columns if afternoon is None else columns[:-1]
    if cells.dtype.kind == "M" and len(columns) == 1:
        return _typed(cells, columns, zone)
    sheet, (date, *finer) = _with_one_date(sheet, columns)
    parts = _dates(sheet, date, layout)
    if finer:
        # A local midnight that is written in UTC may fall on the day before.
        day = _local(replace(parts, offset=np.where(parts.clock, parts.offset, np.nan)), zone)
        parts = _clocks(sheet, finer, (day.dt.normalize() - pd.Timestamp(0)).dt.total_seconds())
    label = f"{sheet.source}: {(finer or [date])[0]}"
    if afternoon is not None and _has_12_hours(parts):
        parts = replace(parts, clock=parts.clock % _NOON + _NOON * afternoon)
    if is_series and layout.time_marks != "start":
        parts = _in_order_of_rows(parts, codes, label)
    parts = _from_ends(parts, layout, label)
    if is_utc(columns):
        parts = replace(parts, offset=np.nan_to_num(parts.offset))
    if (parts.offset == 0).all() and _are_dates(_naive(parts.day + parts.clock)):
        parts = replace(parts, offset=parts.offset * np.nan)
    times = looked_up(_local(parts, zone).to_numpy(), codes)
    return Stamps(pd.Series(times, cells.index, copy=False), parts.are_starts)


def _typed(cells: "pd.Series", columns: list[str], zone: Callable[[], str]) -> Stamps:
    cells = cells.dt.tz_localize("UTC") if is_utc(columns) and not cells.dt.tz else cells
    if cells.dt.tz and not _are_dates(cells.dt.tz_convert(None)):
        cells = cells.dt.tz_convert(zone())
    return Stamps(cells.dt.tz_localize(None).dt.round("s").astype("datetime64[s]"))


def is_utc(columns: list[str]) -> bool:
    """Whether any of these columns has UTC or GMT as a word of its name."""
    return any({"utc", "gmt"} & set(names.words(name)) for name in columns)


def _are_dates(utc: "pd.Series") -> bool:
    """Portals write a date as midnight in UTC, which is the evening before in America."""
    return bool((utc.dropna() == utc.dropna().dt.normalize()).all() and utc.nunique() > 2)


def _naive(seconds: Floats) -> "pd.Series":
    return pd.Series(np.rint(seconds).astype("datetime64[s]"))


def _local(parts: _Parts, zone: Callable[[], str]) -> "pd.Series":
    times = _naive(parts.day + parts.clock - np.nan_to_num(parts.offset))
    if (aware := ~np.isnan(parts.offset)).any():
        local = times.dt.tz_localize("UTC").dt.tz_convert(zone()).dt.tz_localize(None)
        times = times.where(~aware, local)
    return times.astype("datetime64[s]")


def _known(sheet: Sheet, column: str) -> tuple["np.ndarray", "pd.Series"]:
    codes, text = sheet.distinct(column)
    return codes, text.where(~is_missing(text, Layout()), "")


def _with_one_date(sheet: Sheet, columns: list[str]) -> tuple[Sheet, list[str]]:
    """Year, month and day become one column."""
    first = _known(sheet, columns[0])[1]
    if len(columns) == 1 or first.str.fullmatch(r"\d{0,4}|\D+").mean() <= 0.5:
        if len(columns) > 4:
            raise InputError("after a date, --time takes the hour, the minute and the second")
        return sheet, columns
    roles = (names.YEAR, names.MONTH, names.DAY)
    by_name = [
        next((each for each in columns[:3] if names.plain(each) in usual), "") for usual in roles
    ]
    three = by_name if all(by_name) else columns[:3]
    texts = [_known(sheet, name) for name in three]
    if len(three) == 2:
        texts.append((np.zeros(len(sheet), int), pd.Series(["1"], dtype="str")))
    codes, months = texts[1]
    texts[1] = codes, months.map(lambda each: str(month_number(each) or each))
    if not texts[2][1].str.fullmatch(r"\d{4}").any():  # else the year is last
        codes, years = texts[0]
        texts[0] = codes, years.where(~years.str.fullmatch(r"\d\d?"), "20" + years.str.zfill(2))
    year, month, day = (text.take(codes).set_axis(sheet.frame.index) for codes, text in texts)
    joined = (year + "-" + month + "-" + day).where((year != "") & (month != "") & (day != ""), "")
    title = "the date in " + ", ".join(three)
    return sheet.with_frame(sheet.frame[columns[3:]].assign(**{title: joined})), [
        title,
        *columns[3:],
    ]


def _dates(sheet: Sheet, column: str, layout: Layout) -> _Parts:
    codes, text = _known(sheet, column)
    stamps, are_spans = split_all(text)
    moment = date_seconds(
        [each.date for each in stamps],
        layout,
        lambda which, problem: sheet.error(which[codes], column, problem),
    )
    clock = np.array([clock_seconds(each.clock or "0") for each in stamps]) + moment % DAY_SECONDS
    if (wrong := np.isnan(clock) & (text != "").to_numpy(bool)).any():
        or_none = ", or give --time none" * (not (layout.wide or layout.intervals))
        raise sheet.error(
            wrong[codes], column, f"is no date; write it as 2024-03-31 08:00{or_none}"
        )
    if np.nanmin(clock % 1, initial=1) > 0.99:  # 00:59:59.999 is still in the first hour
        clock = np.floor(clock)
    offset = np.array([each.offset for each in stamps])
    return _Parts((moment - moment % DAY_SECONDS)[codes], clock[codes], offset[codes], are_spans)


def _clocks(sheet: Sheet, columns: list[str], day: "pd.Series") -> _Parts:
    codes, text = _known(sheet, columns[0])
    seconds, offset, are_starts = times_of_day(text)
    if (wrong := np.isnan(seconds) & (text != "").to_numpy(bool)).any():
        raise sheet.error(wrong[codes], columns[0], "is no hour; write it as 8 or 08:15")
    clock, offset = seconds[codes], offset[codes]
    for column, unit, length in zip(columns[1:], ("minute", "second"), (60, 1), strict=False):
        codes, text = _known(sheet, column)
        numbers = to_floats(text)
        if (wrong := ~((numbers >= 0) & (numbers <= 60)) & (text != "").to_numpy(bool)).any():
            raise sheet.error(wrong[codes], column, f"is no {unit}; write it as 0 to 59")
        clock = clock + length * numbers[codes]
    return _Parts(day.to_numpy(float), clock, offset, are_starts)


def _afternoons(sheet: Sheet, columns: list[str]) -> Bools | None:
    """If the last column says am or pm."""
    if len(columns) == 1:
        return None
    codes, text = _known(sheet, columns[-1])
    if not text.head(3).map(HALF.fullmatch).any():
        return None
    return np.asarray(text.str.lower().str.startswith("p"), bool)[codes]


def _has_12_hours(parts: _Parts) -> bool:
    return not ((parts.clock < 3600) | (parts.clock >= _NOON + 3600)).any()


def _in_order_of_rows(parts: _Parts, rows: Ints, label: str) -> _Parts:
    """A day whose rows run from 1:00 to 23:00 and then 0:00 ends at 24:00."""
    first, last = parts.clock[rows[[0, -1]]]
    if _has_12_hours(parts) and first >= 7200:
        hour = (parts.clock // 3600)[rows]
        if ((hour[:-1] == 12) & (hour[1:] == 1) & (np.diff(parts.day[rows]) == 0)).any():
            raise InputError(f"{label} goes from 12 to 1 in a day; add am and pm, or write 13:00")
    if last != 0 or first != np.nanmin(parts.clock[parts.clock > 0], initial=np.inf):
        return parts
    by_day = pd.Series(parts.clock[rows]).groupby(parts.day[rows])
    closes = (by_day.first() == first) & (by_day.last() == 0) & (by_day.nunique() > 2)
    if len(closes) < 2 or closes.mean() <= 0.8:
        return parts
    return replace(parts, clock=np.where(parts.clock == 0, DAY_SECONDS, parts.clock))


def _from_ends(parts: _Parts, layout: Layout, label: str) -> _Parts:
    """Days that run to 24:00 and have no 0:00 are stamped at the end of each interval."""
    known = np.sort(pd.unique(parts.clock[~np.isnan(parts.clock)]))
    if len(known) < 2 or parts.are_starts or layout.time_marks == "start":
        return parts
    if known[-1] == DAY_SECONDS and known[0] > 0:
        early = np.diff(known).min()
    elif known[0] == 3600 and DAY_SECONDS < known[-1] < DAY_SECONDS + 3600:  # hour 24, minute 45
        early = 3600
    else:
        return parts
    if not layout.time_marks:
        log.warning(f"{label} runs to 24, so it is taken as the end of each interval")
    return replace(parts, clock=parts.clock - early, are_starts=True)
