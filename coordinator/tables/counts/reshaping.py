"""Makes long tables of those with a column for each site or for each interval of the day."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.tables.columns.numbers import unambiguous
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import SECONDS, VALUE, Sheet, as_text
from edge.units import DAY_SECONDS


def stack(sheet: Sheet, columns: list[str], kept: list[str], labels: Mapping[str, Any]) -> Sheet:
    """A row for each cell of `columns`. `labels` are new columns, with a cell for each of those."""
    frame = sheet.frame[kept].iloc[np.tile(np.arange(len(sheet)), len(columns))]
    which = np.repeat(np.arange(len(columns)), len(sheet))
    added = {name: pd.Series(cells).array.take(which) for name, cells in labels.items()}
    return sheet.with_frame(frame.assign(**{VALUE: _cells(sheet.frame[columns]).array}, **added))


def stack_intervals(sheet: Sheet, columns: list[str], layout: Layout) -> Sheet:
    kept = list(sheet.frame.columns.difference(columns, sort=False))
    return stack(sheet, columns, kept, {SECONDS: _starts(sheet, columns, layout)})


def _cells(frame: pd.DataFrame) -> "pd.Series":
    """Column after column. They become text unless all are numbers."""
    kinds = set(frame.dtypes)
    if kinds == {np.dtype(object)}:
        return as_text(pd.Series(frame.to_numpy().ravel("F"), dtype=object))
    cells = [each for _, each in frame.items()]
    if len(kinds) > 1 and any(kind.kind not in "iuf" for kind in kinds):
        cells = [
            each.map(unambiguous) if each.dtype.kind == "f" else as_text(each) for each in cells
        ]
    return pd.concat(cells, ignore_index=True)


def columns_between(sheet: Sheet, span: str) -> list[str]:
    # The names may hold colons themselves.
    for colon in (match.start() for match in re.finditer(":", span)):
        first, last = sheet.find([span[:colon]]), sheet.find([span[colon + 1 :]])
        if first and last and sheet.columns.index(first) < sheet.columns.index(last):
            return sheet.columns[sheet.columns.index(first) : sheet.columns.index(last) + 1]
    raise InputError(f"{sheet.source}: --intervals takes FIRST:LAST, two of its columns in order")


def _starts(sheet: Sheet, columns: list[str], layout: Layout) -> list[float]:
    """Columns divide the day evenly, unless their names are the times of a part of it."""
    labels = [re.sub(r"^\D+", "", name).replace("_", "-") for name in columns]
    times = np.array([clock_seconds(label) for label in labels])
    steps = np.diff(times) % DAY_SECONDS
    at_last_minute = (times + 60) % np.maximum(steps[0], 120) == 0
    if at_last_minute.all():
        times = times + 60 - steps[0]
    elif layout.time_marks == "end":
        times = times - steps[0]
    if (steps == steps[0]).all() and steps[0] > 0:
        is_whole_day = steps[0] * len(columns) == DAY_SECONDS
        are_numbered = all(label.isdigit() for label in labels) and times[0] <= 3600
        if is_whole_day and times[0] > steps[0]:  # a day that starts at 4:00, say
            return list(times[0] + steps[0] * np.arange(len(columns)))
        if not is_whole_day and not are_numbered:
            return list(times)
    if 1440 % len(columns):
        raise InputError(
            f"{sheet.source}: {len(columns)} columns do not divide a day into whole minutes; "
            "check --intervals"
        )
    return list(np.arange(len(columns)) * DAY_SECONDS / len(columns))
