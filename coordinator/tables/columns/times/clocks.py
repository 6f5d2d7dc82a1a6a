"""Times of day, alone or after a date."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats
from coordinator.tables.columns.numbers import to_floats
from coordinator.tables.columns.times.dates import UNIX_TIME
from edge.units import DAY_SECONDS

HALF = re.compile(r"[ap]\.?m\.?", re.IGNORECASE)
MAX_CHARACTERS = 80
SLOTS = (48, 96, 144, 288)  # into which days are divided and numbered
_ZONE = (
    r"\s*(?P<zone>Z|UTC|GMT|CES?T|"
    r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>0\d|1[0-4]):?(?P<minutes>[03]0|45)?)?"
)
_STAMPS = [
    re.compile(each + _ZONE)
    for each in (
        r"(?P<date>.+?)(?:T|,?\s+(?:(?:[-–à]|at|um|kl\.?)\s+)?|_)(?P<clock>\d{1,2}"
        r"(?:[:h.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?| Uhr)?|\s*[AaPp][Mm]))",
        r"(?P<clock>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?),? (?P<date>\S{6,}|\d.+\d{4})",
        r"(?P<date>20\d\d[01]\d[0-3]\d)(?P<clock>[012]\d(?:[0-5]\d){0,2})",
        r"(?P<date>\d{1,4}[./-]\d\d?[./-]\d{2,4}|\d{8}|\d{6})(?:[T_:-]|\s+)"
        r"(?P<clock>\d\d?(?::?\d\d){0,2})h?",
        r"(?P<date>\d{4}-\d\d-\d\d)[-_T ](?P<clock>\d\d-\d\d(?:-\d\d)?)",
    )
]
_SHORT_COMPACT = r"\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d"  # 2403050800
_CLOCK = re.compile(
    r"(\d{1,2})(?:[:h.]?([0-5]\d)(?:[:.]?([0-5]\d(?:[.,]\d+)?))?)?\s*(?:([ap])\.?m\.?|h|uhr)?"
    r"(?P<end>\s*(?:-|–|to|bis)\s*\d[\d:.h ]*(?P<half>[ap]m|uhr)?)?"
)
_SPAN = r"^(.+[ T])(\d{1,2}:\d\d) ?[-–] ?(\d{1,2}:\d\d)$"
_TWO_STAMPS = r"^(.{8,}?\d:\d\d\S*)(?:/| [-–] | to | bis )\d.{7,}\d:\d\d\S*$"


class Stamp(NamedTuple):
    """A cell's text divided into its date, its time of day and its offset from UTC."""

    date: str
    clock: str = ""
    offset: float = np.nan  # in seconds


@lru_cache(2**17)
def clock_seconds(text: str) -> float:
    """The seconds since midnight of 7, 07:30, 0730, 7.30 pm or 07:00-08:00; else NaN."""
    if not (parts := _CLOCK.fullmatch(text.strip().lower())):
        return np.nan
    hour, minute = int(parts[1]), int(parts[2] or 0)
    if half := parts[4] or _shared_half(parts):
        hour = hour % 12 + 12 * (half == "p") if hour <= 12 else 99
    seconds = float((parts[3] or "0").replace(",", "."))
    return hour * 3600 + minute * 60 + seconds if hour < 48 else np.nan


def _shared_half(span: re.Match[str]) -> str:
    """In `1:00-2:00PM` the start is in the afternoon too, but not in `11:00-12:00PM`."""
    if span["half"] not in ("am", "pm"):
        return ""
    end = int(re.findall(r"\d\d?", span["end"])[0])
    return "ap"[(span["half"] == "pm") != (int(span[1]) % 12 > end % 12)]


def split(text: str) -> Stamp:
    """Divides a cell into date, time of day and offset. With no clock, all of it is date."""
    if len(text) > MAX_CHARACTERS:
        return Stamp("too long")
    parts = next(filter(None, (each.fullmatch(text) for each in _STAMPS)), None)
    if not parts:
        return Stamp(text, "", 0 if UNIX_TIME.fullmatch(text) else np.nan)
    if parts["zone"] in ("CET", "CEST"):
        return Stamp(parts["date"], parts["clock"], 3600 * (len(parts["zone"]) - 2))
    if not parts["zone"]:
        return Stamp(parts["date"], parts["clock"].replace("-", ":"))
    offset = int(parts["hours"] or 0) * 3600 + int(parts["minutes"] or 0) * 60
    return Stamp(parts["date"], parts["clock"], -offset if parts["sign"] == "-" else offset)


def split_all(text: "pd.Series") -> tuple[list[Stamp], bool]:
    """Splits a column's distinct cells, and says whether they are spans of time.

    A span such as 2024-03-01 07:00-08:00 gives its start. A missing cell must be empty text.
    """
    known = text[text != ""]
    starts = _starts_of_spans(known) if len(known) else None
    if starts is not None:
        text = starts.reindex(text.index).fillna("")
    elif (
        len(known) >= 12  # so many are no seconds since 1970 by chance
        and known.str.fullmatch(_SHORT_COMPACT).all()
        and not known.str.startswith("20").all()
    ):
        text = (text.str[:6] + " " + text.str[6:]).str.strip()
    return [split(each) for each in text.tolist()], starts is not None


def _starts_of_spans(text: "pd.Series") -> "pd.Series | None":
    first = text.iloc[0][: 2 * MAX_CHARACTERS]
    if re.match(_TWO_STAMPS, first):
        return text.str[: 2 * MAX_CHARACTERS].str.extract(_TWO_STAMPS)[0].fillna(text)
    if not re.match(_SPAN, first) or (spans := text.str.extract(_SPAN))[1].isna().any():
        return None
    # In `2024-03-01 07:00-08:00` the second time may be an offset. Ends keep one distance.
    lengths = (spans[2].map(clock_seconds) - spans[1].map(clock_seconds)) % DAY_SECONDS
    are_ends = lengths.nunique() == 1 and (spans[1].nunique() > 1 or lengths.iloc[0] <= 3600)
    return spans[0] + spans[1] if are_ends else None


def times_of_day(text: "pd.Series") -> tuple[Floats, Floats, bool]:
    """Reads a column's distinct cells as seconds since midnight, or NaN.

    It also returns each one's offset from UTC in seconds, and whether they surely are the starts of
    intervals.
    """
    numbers = to_floats(text)
    known = np.unique(numbers[~np.isnan(numbers)])
    if len(known) and len(known) == (text != "").sum():
        if (counted := _counted(numbers, known, text)) is not None:
            return counted[0], np.full(len(text), np.nan), counted[1]
        if text.str.fullmatch(r"\d*").all() and (digits := text.str.len().max()) > 2:
            text = text.str.zfill(4 if digits <= 4 else 6).where(text != "", "")  # 0, 15, ..., 2345
    clocks = [_CLOCK.fullmatch(each.lower()) for each in text]
    stamps = [
        Stamp("", each) if clock else split(f"day {each}")
        for each, clock in zip(text, clocks, strict=True)
    ]
    seconds = np.array([clock_seconds(each.clock) for each in stamps])
    are_spans = any(clock and clock["end"] for clock in clocks)
    return seconds, np.array([each.offset for each in stamps]), are_spans


def _counted(numbers: Floats, known: Floats, text: "pd.Series") -> tuple[Floats, bool] | None:
    """Seconds, and whether they are starts, of numbers that count something from midnight."""
    low, high, characters = known[0], known[-1], text.str.len().max()
    is_padded = text.str.fullmatch(r"0\d{2,}").any()
    if low < 0:
        return None
    if (known % 1).any():
        if high <= 1 and characters > 4:  # a spreadsheet's part of a day
            return np.rint(numbers * 1440) * 60, False
        return (numbers * 3600, False) if high <= 24 and not (known % 0.25).any() else None
    slots = high - low + 1
    if low <= 1 and slots in SLOTS and len(known) > 0.8 * slots:
        return (numbers - low) * DAY_SECONDS / slots, True
    # A day may run past midnight. With four digits, 0015 is a quarter past.
    if (high <= 24 or (low <= 6 and high <= 30 and len(known) > 12)) and not is_padded:
        return numbers * 3600, False
    if high <= 1440 and (known % 100 >= 60).any() and not (known % 5).any():
        return numbers * 60, False
    if 2400 < high <= DAY_SECONDS and not (known % 60).any():
        return numbers, False
    return (np.where(numbers > 24, np.nan, numbers * 3600), False) if characters < 3 else None


def longer_spans(text: "pd.Series") -> Bools:
    """Whether each cell is a span far longer than the rest, such as 00:00-24:00, a total."""
    ends = text.str.extract(r"^(\d\d?(?:[:h.]\d\d)?) ?[-–] ?(\d\d?(?:[:h.]\d\d)?)$").fillna("")
    start, end = (ends[i].map(clock_seconds).astype(float) for i in (0, 1))
    lengths = (end - start - 1) % DAY_SECONDS
    return np.asarray((lengths > 4 * lengths.median()) & (lengths.count() > 6))
