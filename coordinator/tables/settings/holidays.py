"""A list of dates, such as a city's own holidays: a date in each row, and perhaps a name."""

from datetime import date
from pathlib import Path

import pandas as pd

from coordinator.advice import with_options
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.columns.times.stamps import read_times
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout

MAX_DATES = 10_000


def read_dates(path: Path, given: Layout) -> list[tuple[date, str]]:
    """The file's dates in order, each with its name or an empty one.

    Holidays with one name are taken to be alike.
    """
    # The counts' options would apply to both files, so the advice names none.
    with with_options():
        return _read(path, Layout(day_first=given.day_first, encoding=given.encoding))


def _read(path: Path, layout: Layout) -> list[tuple[date, str]]:
    sheet = Opener(layout).sheet(path)
    if len(sheet) > MAX_DATES:
        raise InputError(f"{path} has over {MAX_DATES:,} dates, the limit")
    column = sheet.find([*names.DATE, *names.TIME]) or sheet.columns[0]
    if sum(map(str.isdigit, column)) >= 4:  # there is no header
        sheet = sheet.with_frame(
            pd.concat([sheet.frame.columns.to_frame().T, sheet.frame], ignore_index=True)
        )
        label = next(iter(sheet.columns[1:]), None)
    else:
        label = sheet.find(["name", "holiday", "description"])
    days = read_times(sheet, [column], layout, lambda: "UTC")
    labels = sheet.text(label) if label else [""] * len(sheet)
    found = [(day.date(), name) for day, name in zip(days, labels, strict=True) if pd.notna(day)]
    if not found:
        raise InputError(f"{path} holds no date; write one in each row, such as 2025-12-25")
    return sorted(found)
