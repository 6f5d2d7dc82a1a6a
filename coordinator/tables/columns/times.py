"""Dates and times as cities write them, and the zone that they are local to."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, closest
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_missing
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from edge.units import DAY_SECONDS

_EARLIEST, _LATEST = -2208988800, 7258118400  # 1900 and 2200
_SPREADSHEET_1970 = 25569
_STAMP = re.compile(
    r"(?P<date>.+?)(?:T|,?\s+|_)"
    r"(?P<clock>\d{1,2}(?:[:h.]\d\d(?::\d\d(?:\.\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?|\s*[AaPp][Mm]))"
    r"\s*(?P<zone>Z|UTC|GMT|CES?T|(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>0\d|1[0-4]):?(?P<minutes>[03]0|45)?)?"
)
_CLOCK = re.compile(
    r"(\d{1,2})(?:[:h.]?([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?\s*(?:([ap])\.?m\.?|h|uhr)?"
    r"(?:\s*(?:-|–|to|bis)\s*\d[\d:.h ]*(?:[ap]m|uhr)?)?"
)
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,?\s*)?(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_SPAN = r"^(.+[ T])(\d{1,2}:\d\d) ?[-–] ?(\d{1,2}:\d\d)$"
_COMPACT = re.compile(r"(20\d\d[01]\d[0-3]\d)([012]\d(?:[0-5]\d)?)")
_UNIX_TIME = re.compile(r"(\d{9}|1\d{9}|1\d{12})(\.\d+)?")
_SPREADSHEET_DAYS = re.compile(r"[2-7]\d{4}([.,]\d+)?")


def zone_at(lat: ArrayLike, lon: ArrayLike, chosen: str | None = None) -> str:
    """The time zone of the middle site, unless the user chose one."""
    if chosen:
        if chosen not in (zones := available_timezones()):
            raise InputError(
                f"no time zone '{chosen}'; the closest is '{closest(chosen, zones)[0]}'"
            )
        return chosen
    from tzfpy import get_tz

    lat, lon = np.asarray(lat), np.asarray(lon)
    known = ~np.isnan(lat + lon) & ((lat != 0) | (lon != 0))
    if not known.any():
        return "UTC"
    lat, lon = lat[known], lon[known]
    middle = np.argpartition(lon, len(lon) // 2)[len(lon) // 2]
    return str(get_tz(float(lon[middle]), float(lat[middle]))) or "UTC"


def utc_seconds(local: "pd.Series", earlier: ArrayLike, zone: str) -> Ints:
    """`earlier` says which rows of an hour that a clock change repeats are its first round."""
    aware = local.dt.tz_localize(zone, ambiguous=np.asarray(earlier), nonexistent="shift_forward")
    seconds: Ints = aware.dt.tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)
    return seconds


def time_columns(sheet: Sheet, layout: Layout) -> list[str]:
    """One column, a date and an hour, or year, month, day and perhaps hour; none without time."""
    if layout.time:
        return [] if layout.time == "none" else sheet.need_several(layout.time, "--time", 4)
    time, date, hour = (sheet.find(usual) for usual in (names.TIME, names.DATE, names.HOUR))
    if time and (not date or sheet.frame[time].head(50).astype("str").str.len().max() > 13):
        return [time]
    dates = [name for name in sheet.columns if names.plain(name).endswith("date")]
    day = (
        [date]
        if date
        else dates
        if hour and len(dates) == 1
        else [sheet.find([each]) for each in ("year", "month", "day")]
    )
    return [name for name in (*day, time or hour) if name] if all(day) else []


def read_times(
    sheet: Sheet, columns: list[str], layout: Layout, zone: Callable[[], str]
) -> "pd.Series":
    """Local times, NaT where missing. Times with an offset are moved into `zone`."""
    if len(columns) > 2:
        year, month, day = (sheet.text(name) for name in columns[:3])
        joined = sheet.frame[columns[3:]].assign(**{"the date": year + "-" + month + "-" + day})
        return read_times(sheet.with_frame(joined), ["the date", *columns[3:]], layout, zone)
    cells = sheet.frame[columns[0]]
    in_utc = any(re.search(r"(?i)(^|[\W_])(utc|gmt)($|[\W_])", name) for name in columns)
    if cells.dtype.kind == "M" and len(columns) == 1:
        cells = cells.dt.tz_localize("UTC") if in_utc and not cells.dt.tz else cells
        local = cells.dt.tz_convert(zone()).dt.tz_localize(None) if cells.dt.tz else cells
        return local.dt.round("s").astype("datetime64[s]")
    codes, text = sheet.distinct(columns[0])
    missing = is_missing(text, Layout())
    text = _without_ends(text, missing)
    parts = [
        _split("" if gone else each) for each, gone in zip(text.tolist(), missing, strict=True)
    ]
    dates = _Dates(sheet, columns[0], codes, [date for date, _, _ in parts], layout.day_first)
    seconds = np.array(
        [dates.seconds(date) + clock_seconds(clock or "0:00") for date, clock, _ in parts]
    )
    if (wrong := np.isnan(seconds) & ~missing).any():
        raise sheet.error(
            wrong[codes],
            columns[0],
            "is no date; write it as 2024-03-31 08:00, or give --time none",
        )
    clocks = np.array([clock_seconds(clock) for _, clock, _ in parts])
    seconds -= _end_marks(sheet, columns[0], clocks)
    seconds, offsets = seconds[codes], np.array([offset for _, _, offset in parts])[codes]
    if len(columns) == 2:
        clock, offsets = _hours(sheet, columns[1])
        seconds = seconds // DAY_SECONDS * DAY_SECONDS + clock
    offsets = np.nan_to_num(offsets) if in_utc else offsets
    times = pd.Series(
        pd.to_datetime(np.rint(seconds - np.nan_to_num(offsets)), unit="s"), cells.index
    )
    if (aware := ~np.isnan(offsets)).any():
        times = times.where(
            ~aware, times.dt.tz_localize("UTC").dt.tz_convert(zone()).dt.tz_localize(None)
        )
    return times.astype("datetime64[s]")


@lru_cache(2**17)
def clock_seconds(text: str) -> float:
    """Since midnight, of 7, 07:30, 0730, 7.30 pm or 07:00-08:00. NaN for anything else."""
    if not (parts := _CLOCK.fullmatch(text.strip().lower())):
        return np.nan
    hour, minute = int(parts[1]), int(parts[2] or 0)
    if half := parts[4]:
        hour = hour % 12 + 12 * (half == "p") if hour <= 12 else 99
    return hour * 3600 + minute * 60 + float(parts[3] or 0) if hour < 48 else np.nan


def _split(text: str) -> tuple[str, str, float]:
    """The date, the clock, and the offset in seconds or NaN."""
    if compact := _COMPACT.fullmatch(text):
        return compact[1], compact[2], np.nan
    if _UNIX_TIME.fullmatch(text):
        return text, "", 0
    parts = _STAMP.fullmatch(text)
    if not parts:
        return text, "", np.nan
    if parts["zone"] in ("CET", "CEST"):
        return parts["date"], parts["clock"], 3600 * (len(parts["zone"]) - 2)
    if not parts["zone"]:
        return parts["date"], parts["clock"], np.nan
    sign = -1 if parts["sign"] == "-" else 1
    return (
        parts["date"],
        parts["clock"],
        sign * (int(parts["hours"] or 0) * 3600 + int(parts["minutes"] or 0) * 60),
    )


def _without_ends(text: "pd.Series", missing: Bools) -> "pd.Series":
    """In `2024-03-01 07:00-08:00` the second time may be an offset. Ends keep one distance."""
    spans = text[~missing].str.extract(_SPAN)
    if spans.empty or spans[1].isna().any():
        return text
    lengths = (spans[2].map(clock_seconds) - spans[1].map(clock_seconds)) % DAY_SECONDS
    are_ends = lengths.nunique() == 1 and (spans[1].nunique() > 1 or lengths.iloc[0] <= 3600)
    return (spans[0] + spans[1]).reindex(text.index).fillna("") if are_ends else text


def _end_marks(sheet: Sheet, column: str, clocks: Floats) -> float:
    """The seconds to take off times that run to 24:00 and never are 0:00."""
    known = np.unique(clocks[~np.isnan(clocks)])
    if len(known) < 2 or known[-1] != DAY_SECONDS or known[0] == 0:
        return 0
    log.warning(f"{sheet.source}: {column} runs to 24, so it is taken as the end of each interval")
    return float(np.diff(known).min())


def _hours(sheet: Sheet, column: str) -> tuple[Floats, Floats]:
    """Seconds since midnight and offsets, from a column of its own."""
    codes, text = sheet.distinct(column)
    missing = is_missing(text, Layout())
    parts = [_split("" if _CLOCK.fullmatch(each.lower()) else f"day {each}") for each in text]
    if (
        text[~missing].str.fullmatch(r"\d{1,4}").all() and text.str.len().max() > 2
    ):  # 0, 15, ..., 2345
        text = text.str.zfill(4)
    seconds = np.array(
        [clock_seconds(part[1] or each) for part, each in zip(parts, text, strict=True)]
    )
    if (wrong := np.isnan(seconds) & ~missing).any():
        raise sheet.error(wrong[codes], column, "is no hour; write it as 8 or 08:15")
    seconds -= _end_marks(sheet, column, seconds)
    return np.where(missing, np.nan, seconds)[codes], np.array([part[2] for part in parts])[codes]


class _Dates:
    """Reads a column's dates. Whether day or month comes first is settled once, for all."""

    def __init__(
        self, sheet: Sheet, column: str, codes: Ints, dates: list[str], day_first: bool | None
    ):
        self._known: dict[str, float] = {}
        parts = {date: found for date in set(dates) if (found := _YEAR_LAST.fullmatch(date))}
        if day_first is None and parts:
            if any(each[2] == "-" and len(each[4]) == 2 for each in parts.values()):
                raise sheet.error(
                    np.array([date in parts for date in dates])[codes],
                    column,
                    "may start with the year; write four digits, "
                    "or give --day-first or --month-first",
                )
            if any(int(each[1]) > 12 for each in parts.values()):
                day_first = True
            elif any(int(each[3]) > 12 for each in parts.values()):
                day_first = False
            elif all(each[2] == "." or int(each[1]) == int(each[3]) for each in parts.values()):
                day_first = True  # no country writes the month first with points
            else:
                doubtful = np.array([date in parts for date in dates])
                raise sheet.error(
                    doubtful[codes],
                    column,
                    "may start with the day or the month; give --day-first or --month-first",
                )
        self._day_first = day_first

    def seconds(self, date: str) -> float:
        if date not in self._known:
            try:
                seconds = self._parse(date)
            except (ValueError, OverflowError):
                seconds = np.nan
            self._known[date] = seconds if _EARLIEST <= seconds <= _LATEST else np.nan
        return self._known[date]

    def _parse(self, date: str) -> float:
        if _UNIX_TIME.fullmatch(date):
            return float(date) / (1000 if len(date.partition(".")[0]) == 13 else 1)
        if _SPREADSHEET_DAYS.fullmatch(date):
            return round((float(date.replace(",", ".")) - _SPREADSHEET_1970) * 1440) * 60
        if found := _YEAR_LAST.fullmatch(date):
            day, month = (found[1], found[3]) if self._day_first else (found[3], found[1])
            year = int(found[4])
            year += 0 if year > 99 else 2000 if year < 70 else 1900
            return datetime(year, int(month), int(day), tzinfo=UTC).timestamp()
        if not re.search(r"\d{4}|[a-z]{3}\W\d\d$", date.lower()):  # pandas would take this year
            raise ValueError(date)
        return float(pd.Timestamp(date).timestamp())
