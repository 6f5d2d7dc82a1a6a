"""Makes long tables of those with a column for each site or for each interval of the day."""

import re

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.tables.columns.numbers import unambiguous
from coordinator.tables.columns.times import clock_seconds
from coordinator.tables.sheet import Sheet, as_text
from edge.units import DAY_SECONDS

# Columns made here. Their names show in messages.
VALUE, SITE, SECONDS = "the value", "the site", "\0seconds"


def select(sheet: Sheet, conditions: list[str]) -> Sheet:
    """`COL=VALUE` keeps matching rows. Values for one column are alternatives."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COL=VALUE, not '{condition}'")
        wanted.setdefault(sheet.need(name, "--where"), []).append(value.strip())
    for column, values in wanted.items():
        text = sheet.text(column)
        matches = text.str.casefold().isin([each.casefold() for each in values]).to_numpy(bool)
        if not matches.any():
            present = ", ".join(text.unique()[:6])
            raise InputError(f"{sheet.source}: no row has {column}={values[0]}; it has {present}")
        sheet = sheet.without(~matches, f"another {column} than {' or '.join(values)}")
    return sheet


def stack_sites(sheet: Sheet, sites: list[str], time_columns: list[str]) -> Sheet:
    frame = _stacked(sheet, sites, time_columns)
    frame[SITE] = pd.Series(sites, dtype="str").take(np.repeat(range(len(sites)), len(sheet))).array
    return sheet.with_frame(frame)


def stack_intervals(sheet: Sheet, span: str) -> Sheet:
    columns = _columns_between(sheet, span)
    frame = _stacked(sheet, columns, [name for name in sheet.frame if name not in columns])
    frame[SECONDS] = np.repeat(_starts(sheet, columns), len(sheet))
    return sheet.with_frame(frame)


def _stacked(sheet: Sheet, columns: list[str], kept: list[str]) -> pd.DataFrame:
    frame = sheet.frame[kept].iloc[np.tile(np.arange(len(sheet)), len(columns))]
    cells = [sheet.frame[name] for name in columns]
    if any(each.dtype.kind not in "iuf" for each in cells):
        cells = [
            each.map(unambiguous) if each.dtype.kind == "f" else as_text(each) for each in cells
        ]
    return frame.assign(**{VALUE: pd.concat(cells).array})


def _columns_between(sheet: Sheet, span: str) -> list[str]:
    # The names may hold colons themselves.
    for colon in (match.start() for match in re.finditer(":", span)):
        first, last = sheet.find([span[:colon]]), sheet.find([span[colon + 1 :]])
        if first and last and sheet.columns.index(first) < sheet.columns.index(last):
            return sheet.columns[sheet.columns.index(first) : sheet.columns.index(last) + 1]
    raise InputError(f"{sheet.source}: --intervals takes FIRST:LAST, two of its columns in order")


def _starts(sheet: Sheet, columns: list[str]) -> list[float]:
    """Columns divide the day evenly, unless their names are the times of a part of it."""
    labels = [re.sub(r"^\D+", "", name).replace("_", "-") for name in columns]
    times = np.array([clock_seconds(label) for label in labels])
    steps = np.diff(times) % DAY_SECONDS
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
