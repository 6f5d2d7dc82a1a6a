"""The days of journeys, which are dates or weekdays' names, and timestamps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, quoted, some
from coordinator.tables import names
from coordinator.tables.columns.times.dates import month_number
from coordinator.tables.columns.times.stamps import read_times
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings
from coordinator.tables.transit.cells import Cells

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Days are numbered from a Monday. Weekday names are the days 0 to 6, which stand for this week.
NAMED_WEEK = pd.Timestamp("2024-01-01")
FIRST_DATE = pd.Timestamp("1899-12-25")
DAY_START_MINUTE = 180  # journeys before 03:00 belong to the day before
_ISO = r"((19|20)\d\d-\d\d-\d\d[ T][0-2]\d:\d\d(:\d\d(\.\d+)?)?)?"


def day_label(day: int) -> str:
    """Write a day's number as Mon to Sun if it is under 7, and else as its date."""
    return WEEKDAYS[day] if day < 7 else f"{FIRST_DATE + pd.Timedelta(days=day):%Y-%m-%d}"


def day_columns(sheet: Sheet, layout: Layout) -> list[str]:
    """Find the columns that give the day: one, those of year, month and day, or none."""
    if not (column := headings.find(sheet, layout, "day")):
        return []
    if not _are_counted(sheet, column):
        return [column]
    year, month = sheet.find(["year"]), sheet.find(["month"])
    if year and month and names.plain(column) in names.DAY:
        return [year, month, column]
    others = filter(None, (sheet.find([name]) for name in headings.USUAL["day"]))
    better = (each for each in others if not layout.day and not _are_counted(sheet, each))
    return [next(better, column)]


def _are_counted(sheet: Sheet, column: str) -> bool:
    return bool(sheet.frame[column].head(50).astype("str").str.fullmatch(r"\d\d?(\.0)?").any())


def read_days(sheet: Sheet, columns: list[str], layout: Layout) -> Ints:
    """Return each row's day as a number: -1 where it is empty, and 0 with no such column."""
    if not columns:
        return np.zeros(len(sheet), int)
    if len(columns) > 1:
        return _whole_days(_since_first_date(sheet, columns, layout))
    cells = Cells.of(sheet, columns[0], layout)
    if cells.text.str.contains(r"\d").any() and not _are_counted(sheet, columns[0]):
        return _whole_days(read_stamps(cells, layout))
    named = cells.text.str[:3].str.title().map({name: i for i, name in enumerate(WEEKDAYS)})
    if (wrong := named.isna().to_numpy() & cells.known).any():
        raise cells.error(wrong, f"is no day; write a date, or {some(WEEKDAYS, 7)}")
    for period in filter(None, (sheet.find([name]) for name in ("month", "week", "year"))):
        if (values := sheet.text(period)).nunique() > 1:
            raise InputError(
                f"{sheet.source} has weekdays of more than one {period}, which would be added up; "
                f"choose one with --where {quoted(f'{period}={values.iloc[0]}')}"
            )
    return named.fillna(-1).to_numpy(int)[cells.codes]


def _whole_days(minutes: Floats) -> Ints:
    return np.nan_to_num(minutes // 1440, nan=-1).astype(int)


def read_stamps(cells: Cells, layout: Layout) -> Floats:
    """Read timestamps, as each row's local minutes since FIRST_DATE."""
    sheet, column, text = cells.sheet, cells.column, cells.text
    if sheet.frame[column].dtype.kind != "M":
        if text.str.fullmatch(_ISO).all():  # a month of seconds is too many to parse one by one
            parsed = pd.to_datetime(text, format="ISO8601", errors="coerce")
            text = parsed if parsed.count() == cells.known.sum() else text
        layout = _with_order_of_months(cells, layout)
        sheet = sheet.with_frame(
            text.take(cells.codes).set_axis(sheet.frame.index).to_frame(column)
        )
    return _since_first_date(sheet, [column], layout)


def _since_first_date(sheet: Sheet, columns: list[str], layout: Layout) -> Floats:
    # As in a wide table, times cannot be declined, so no error suggests it.
    layout = replace(layout, wide=True, time_marks="start")
    times = read_times(sheet, columns, layout, lambda: layout.timezone or "UTC")
    return ((times - FIRST_DATE).dt.total_seconds() / 60).to_numpy(float)


def _with_order_of_months(cells: Cells, layout: Layout) -> Layout:
    """A column of months tells how to read 01/02/2024."""
    column = cells.sheet.find(["month"])
    if not column or layout.day_first is not None or layout.year_first:
        return layout
    months = Cells.of(cells.sheet, column, layout)
    month = months.text.map(month_number).to_numpy(int)[months.codes]
    parts = cells.text.str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-]\d{4}").astype(float)
    first, second = ((parts[i].to_numpy()[cells.codes] == month).mean() for i in (0, 1))
    is_shown = max(first, second) > 0.9 and first != second
    return replace(layout, day_first=bool(second > first)) if is_shown else layout
