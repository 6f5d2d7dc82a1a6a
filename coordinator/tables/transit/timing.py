"""When journeys start and how long they take, or the intervals of a table that counts them."""

from dataclasses import dataclass, replace

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, quoted, some
from coordinator.progress import log, quietly
from coordinator.tables import names
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings
from coordinator.tables.transit.cells import Cells
from coordinator.tables.transit.days import day_columns, read_days
from coordinator.tables.transit.moments import MAX_MINUTES, Moments, read_moments

_SPANS = (60, 30, 20, 15, 10, 5)
_OTHER_PART = {"hour": "minute", "minute": "hour"}
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Starts:
    """Holds the day and the minute at which each row begins, and the cells that gave them."""

    moments: Moments
    day: Ints
    entry: Floats  # minutes from that day's midnight; NaN without a day or a time
    cells: Cells
    columns: list[str]  # all that were read


def read_starts(sheet: Sheet, layout: Layout, role: str, partner: Cells | None = None) -> Starts:
    """Read when rows begin, from a timestamp, or from a time of day and perhaps a day.

    `role` is entry or time.
    """
    days = day_columns(sheet, layout)
    column = headings.find(sheet, layout, role) or (days[0] if len(days) == 1 else None)
    if not column:
        raise _timeless(sheet, role)
    cells = _time_cells(sheet, column, layout)
    if days == [column] and not getattr(layout, role) and not cells.text.str.contains(":").any():
        raise _timeless(sheet, role)
    moments = read_moments(cells, layout, partner)
    if moments.is_dated and not np.nansum(moments.minutes % 1440):  # dates alone
        hour = sheet.find(headings.HOURS)
        if hour and hour != column:
            days, cells = [column], _time_cells(sheet, hour, layout)
            moments = read_moments(cells, layout, partner)
        elif not cells.text.str.contains(":").any() or cells.known.sum() > 1:
            raise _timeless(sheet, role)
    if moments.is_dated:
        return Starts(moments, *moments.within_days(), cells, [column])
    day = read_days(sheet, days, layout)
    entry = np.where(day < 0, np.nan, moments.minutes)
    return Starts(moments, np.maximum(day, 0), entry, cells, [cells.column, *days])


def _timeless(sheet: Sheet, role: str) -> InputError:
    return InputError(
        f"{sheet.source} has no time of day (it has {some(sheet.columns, 8)}); loads depend on "
        f"it, so add a column of times or hours, or name yours with --{role}"
    )


def _time_cells(sheet: Sheet, column: str, layout: Layout) -> Cells:
    """An hour and its minute may have a column each, as in entry_hour and entry_minute."""
    cells, words = Cells.of(sheet, column, layout), names.words(column)
    other = sheet.find(["".join(_OTHER_PART.get(word, word) for word in words)])
    if not other or other == column or not cells.are_numbers:
        return cells
    parts = [cells, Cells.of(sheet, other, layout)]
    hour, minute = parts if "hour" in words else parts[::-1]
    if not minute.are_numbers or np.nanmax(minute.numbers) >= 60:  # they count from midnight
        return minute if minute.are_numbers else cells
    hours, minutes = (
        each.text.str.removesuffix(".0").take(each.codes).set_axis(sheet.frame.index)
        for each in (hour, minute)
    )
    clock = (hours + ":" + minutes.str.zfill(2)).where((hours != "") & (minutes != ""), "")
    return Cells.of(sheet.with_frame(sheet.frame.assign(**{column: clock})), column, layout)


def exit_cells(sheet: Sheet, layout: Layout) -> Cells | None:
    """Return the cells of the exit times, or None if the file has none."""
    column = headings.find(sheet, layout, "exit")
    cells = _time_cells(sheet, column, layout) if column else None
    return cells if cells and cells.known.any() else None


def read_durations(starts: Starts, exits: Cells, is_counted: bool, layout: Layout) -> Floats | None:
    """Return the minutes that each journey took, or None if the times are too coarse."""
    leaving = read_moments(exits, layout, starts.cells)
    minutes = starts.moments.until(leaving)
    if starts.moments.span or leaving.span:
        log.warning(
            f"{exits.sheet.source}: {exits.column} is not used, since intervals do not tell how "
            "long a journey took"
        )
        return None
    are_ends = not layout.exit and _are_ends(starts, minutes, is_counted)
    return None if are_ends or np.isnan(leaving.minutes).all() else minutes


def _are_ends(starts: Starts, minutes: Floats, is_counted: bool) -> bool:
    """Of a table's intervals, as in the columns start_time and end_time."""
    first = minutes[:_SAMPLE_ROWS]
    if not (first >= 14).any() or np.nanmax(first) != np.nanmin(first):
        return False
    span = grid(starts.entry, is_counted)
    return span >= 15 and bool((abs(minutes[~np.isnan(minutes)] - span + 0.5) <= 0.5).all())


def grid(entry: Floats, is_counted: bool) -> float:
    """Return the minutes of the interval that all entries start, or 0 for exact times."""
    times = np.unique(entry[~np.isnan(entry)])
    for span in _SPANS:
        # A few single journeys may start at round times by chance.
        enough = 1 if is_counted and span % 15 == 0 else 4 if span >= 15 else 12
        if len(times) >= enough and not (times % span).any():
            return span
    return 0


def ask_about_exits(starts: Starts, unused: list[str], layout: Layout) -> None:
    """Refuse a file in which an unused column looks like exit times.

    Loads would rest on the timetable, though the file can do better.
    """
    sheet = starts.cells.sheet
    rows = slice(None, None, len(sheet) // _SAMPLE_ROWS + 1)
    sample = sheet.with_frame(sheet.frame.iloc[rows])
    entries = Cells.of(sample, starts.cells.column, layout)
    moments = replace(starts.moments, minutes=starts.moments.minutes[rows])
    for column in unused:
        cells = _time_cells(sample, column, layout)
        is_like = cells.are_numbers == entries.are_numbers or not cells.are_numbers
        if moments.span or not is_like or {"id", "code"} & set(names.words(column)):
            continue
        try:
            with quietly():
                took = moments.until(read_moments(cells, layout, entries))
        except InputError:
            continue
        known = took[~np.isnan(took)]
        follows = len(known) and ((known > 0) & (known <= MAX_MINUTES)).mean() > 0.7
        if follows and not _are_ends(starts, took, True):
            raise InputError(
                f"{sheet.source}: {column} holds times after the entries; give "
                f"--exit {quoted(column)} if they are the exits, or else --exit none"
            )
