"""Fare records: who tapped in where and when, and out. Card ids are never taken from the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, closest, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_missing, to_floats
from coordinator.tables.columns.selection import select
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.columns.times.stamps import read_times
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Days are numbered from a Monday. Weekday names are the days 0 to 6, which stand for this week.
NAMED_WEEK = pd.Timestamp("2024-01-01")
FIRST_DATE = pd.Timestamp("1899-12-25")
MAX_MINUTES = 300
_DAY_STARTS_HOURS = 3  # trips before this belong to the day before
_USUAL = {
    "origin": ("origin", "from", "start_station", "entry_station", "StartStn"),
    "destination": ("destination", "to", "end_station", "exit_station", "EndStn"),
    "entry": ("entry_minute", "entry_time", "entry", "tap_in", "start_time", "EntTime"),
    "exit": ("exit_minute", "exit_time", "exit", "tap_out", "end_time", "ExTime"),
    "day": ("day", "date", "weekday", "daytype"),
}
_UNFINISHED = ("", "unfinished", "unstarted", "unknown", "null", "na", "nan")


@dataclass(frozen=True)
class Records:
    """The rows of a file. A station that is missing is -1, and one that is unknown -2."""

    sheet: Sheet
    origin: Ints
    destination: Ints
    day: Ints
    entry: Floats  # minutes from that day's midnight
    minutes: Floats  # NaN without an exit
    count: Floats  # the riders that a row stands for
    span: float = 0  # the minutes from `entry` over which they enter, in a table by the hour


def read_records(
    source: Source, layout: Layout, stations: Sequence[str], aliases: Mapping[str, str], timed: bool
) -> Records:
    """`timed` asks for exit times."""
    given = {name: getattr(layout, name) for name in _USUAL}
    wanted = [name for usual in _USUAL.values() for name in usual] + [
        each for each in given.values() if each
    ]
    header = layout.header.split(",") if layout.header else None
    sheet = select(Opener(layout, wanted, header).sheet(source), layout.where)
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each journey")

    def column(name: str) -> str:
        remedy = f"name it with --{name}, or give --header A,B,... if the file has none"
        return (
            sheet.need(given[name], f"--{name}")
            if given[name]
            else sheet.need_usual(_USUAL[name], remedy)
        )

    origin, destination = _stations(
        sheet, [column("origin"), column("destination")], stations, aliases
    )
    entry, dated = _moments(sheet, column("entry"), layout)
    minutes = np.full(len(sheet), np.nan)
    if timed:
        leaving, exit_dated = _moments(sheet, column("exit"), layout)
        minutes = leaving - entry
        if not (dated and exit_dated):  # past midnight, a clock starts again
            wrapped = minutes % 1440
            minutes = np.where((wrapped <= MAX_MINUTES) | (dated != exit_dated), wrapped, minutes)
            minutes[(leaving == 0) & (minutes < 0)] = np.nan
    if dated:
        day = np.nan_to_num((entry - 60 * _DAY_STARTS_HOURS) // 1440).astype(int)
        return Records(
            sheet, origin, destination, day, entry - 1440 * day, minutes, np.ones(len(sheet))
        )
    has_day = given["day"] or sheet.find(_USUAL["day"])
    day = _days(sheet, column("day"), layout) if has_day else np.zeros(len(sheet), int)
    return Records(
        sheet,
        origin,
        destination,
        np.maximum(day, 0),
        np.where(day < 0, np.nan, entry),
        minutes,
        np.ones(len(sheet)),
    )


def day_label(day: int) -> str:
    return WEEKDAYS[day] if day < 7 else f"{FIRST_DATE + pd.Timedelta(days=day):%Y-%m-%d}"


def _key(name: str) -> str:
    return names.plain(name.replace("&", "and"))


def _stations(
    sheet: Sheet, columns: list[str], stations: Sequence[str], aliases: Mapping[str, str]
) -> list[Ints]:
    exact = {name: i for i, name in enumerate(stations)}
    keys = pd.Series(exact).rename(_key)
    loose = keys[~keys.index.duplicated(keep=False)].to_dict()  # case and punctuation may differ
    by_alias = {_key(alias): name for alias, name in aliases.items()}

    def number(name: str) -> int:
        if name in exact:
            return exact[name]
        target = by_alias.get(_key(name), name)
        return int(
            exact.get(target, loose.get(_key(target), -1 if _key(name) in _UNFINISHED else -2))
        )

    found, strangers = [], []
    for column in columns:
        codes, text = sheet.distinct(column)
        found.append(np.array([number(name) for name in text])[codes])
        strangers.append(text.take(codes[found[-1] == -2]))
    unknown = pd.concat(strangers).value_counts()
    if len(unknown):
        hints = [
            f"'{name[:40]}' (closest: {' or '.join(closest(name, stations, 2))})"
            for name in unknown.index[:8]
        ]
        more = f", and {len(unknown) - 8:,} more" if len(unknown) > 8 else ""
        log.warning(
            f"{sheet.source}: unknown stations {', '.join(hints)}{more}; "
            "--aliases FILE settles them"
        )
    return found


def _moments(sheet: Sheet, column: str, layout: Layout) -> tuple[Floats, bool]:
    """Minutes, and whether they count from FIRST_DATE instead of from the day's midnight."""
    codes, text = sheet.distinct(column)
    known = ~is_missing(text, Layout())
    numbers = to_floats(text)
    if (~np.isnan(numbers[known])).mean() > 0.5 and np.nanmedian(numbers) < 2880:
        minutes = np.where((numbers >= 0) & (numbers < 2880), numbers, np.nan)
        if text[known].str.fullmatch(r"\d\d[0-5]\d").all() and text.str.startswith("0").any():
            minutes = minutes // 100 * 60 + minutes % 100  # 0815 is a clock time
    elif text[known].str.len().median() <= 11:
        minutes = np.array([clock_seconds(each) for each in text]) / 60
    elif known.any():
        times = read_times(sheet, [column], layout, lambda: layout.timezone or "UTC")
        return ((times - FIRST_DATE).dt.total_seconds() / 60).to_numpy(float), True
    else:
        minutes = numbers
    if (wrong := np.isnan(minutes) & known & ~(numbers < 0)).any():
        raise sheet.error(
            wrong[codes], column, "is no time; write minutes, 08:15 or 2024-03-04 08:15"
        )
    return minutes[codes], False


def _days(sheet: Sheet, column: str, layout: Layout) -> Ints:
    """-1 where a row has none."""
    codes, text = sheet.distinct(column)
    named = text.str[:3].str.title().map({name: i for i, name in enumerate(WEEKDAYS)})
    known = ~is_missing(text, Layout())
    if not text.str.contains(r"\d").any():
        if (wrong := named.isna().to_numpy() & known).any():
            raise sheet.error(
                wrong[codes], column, f"is no day; write a date, or {some(WEEKDAYS, 7)}"
            )
        return named.fillna(-1).to_numpy(int)[codes]
    dates = read_times(sheet, [column], layout, lambda: layout.timezone or "UTC")
    return (dates - FIRST_DATE).dt.days.fillna(-1).to_numpy(int)
