"""A column for each interval of the day."""

import re

import numpy as np

from coordinator.arrays import Floats
from coordinator.errors import InputError
from coordinator.tables.columns.times.clocks import SLOTS, clock_seconds
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import SECONDS, Sheet
from edge.units import DAY_MINUTES, DAY_SECONDS

_NUMBERED = re.compile(r"(?!\d\d?[:.h]\d\d$)(.*\D|)(\d{1,3})")  # R1H07, but not 07:15


def stack_intervals(sheet: Sheet, layout: Layout) -> Sheet:
    """Makes a row of each cell in the columns of `--intervals`.

    The new column `SECONDS` has the start of each, from midnight.
    """
    columns = columns_between(sheet, str(layout.intervals))
    starts = _by_number(sheet, columns)
    starts = _by_clock(sheet, columns, layout) if starts is None else starts
    kept = list(sheet.frame.columns.difference(columns, sort=False))
    return sheet.stacked(columns, kept, {SECONDS: starts})


def columns_between(sheet: Sheet, span: str) -> list[str]:
    """The columns of a span written FIRST:LAST, with both of those."""
    titles = sheet.columns
    # The names may hold colons themselves.
    for colon in (match.start() for match in re.finditer(":", span)):
        first, last = sheet.find([span[:colon]]), sheet.find([span[colon + 1 :]])
        if first and last and titles.index(first) < titles.index(last):
            return titles[titles.index(first) : titles.index(last) + 1]
    raise InputError(f"{sheet.source}: --intervals takes FIRST:LAST, two of its columns in order")


def likely_span(sheet: Sheet) -> str | None:
    """What --intervals would be, if a run of columns looks like a day."""
    rows: dict[str, list[str]] = {}
    for name in sheet.columns:
        rows.setdefault(re.sub(r"\d+", "0", name), []).append(name)
    run = max(rows.values(), key=len, default=[])
    return f"{run[0]}:{run[-1]}" if len(run) in (24, *SLOTS) else None


def _by_number(sheet: Sheet, columns: list[str]) -> Floats | None:
    """Numbered columns may stand in any order, and be some of the sheet's."""
    found = {name: each for name in sheet.columns if (each := _NUMBERED.fullmatch(name))}
    if not all(name in found for name in columns):
        return None
    if len(stems := {found[name][1] for name in columns}) > 1:
        return None
    numbers = sorted(int(each[2]) for each in found.values() if each[1] in stems)
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return None
    own = np.array([int(found[name][2]) for name in columns], float)
    if numbers[0] <= 1 and not DAY_MINUTES % len(numbers):
        is_rotated = len(own) == len(numbers) and (np.diff(own) % len(own) == 1).all()
        own = own[0] + np.arange(len(own)) if is_rotated else own  # a day from 4:00 to 4:00
        return (own - numbers[0]) * DAY_SECONDS / len(numbers)
    if numbers[-1] > 30:
        raise InputError(
            f"{sheet.source}: {columns[0]} to {columns[-1]} are only part of a day, and do not "
            "say which; name each by its start, such as 07:15"
        )
    return None


def _by_clock(sheet: Sheet, columns: list[str], layout: Layout) -> Floats:
    """Columns divide the day evenly, unless their names are the times of a part of it."""
    labels = [re.sub(r"^\D+", "", name).replace("_", "-") for name in columns]
    times = np.array([clock_seconds(label) for label in labels])
    steps = np.diff(times) % DAY_SECONDS
    step = steps[0]
    if step > 0 and (steps == step).all():
        if step > 60 and not ((times + 60) % step).any():  # 07:59, 08:59
            times = times + 60 - step
        elif layout.time_marks == "end":
            times = times - step
        if step * len(columns) != DAY_SECONDS:
            return times
        if times[0] > step:  # a day that starts at 4:00, say
            return np.asarray(times[0] + step * np.arange(len(columns)))
    if DAY_MINUTES % len(columns):
        raise InputError(
            f"{sheet.source}: {len(columns)} columns do not divide a day into whole minutes; "
            "check --intervals"
        )
    return np.arange(len(columns)) * DAY_SECONDS / len(columns)
