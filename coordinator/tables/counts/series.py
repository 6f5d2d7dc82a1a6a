"""The columns of time in tables of counts."""

from collections.abc import Sequence

import pandas as pd

from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.columns.places import site_column
from coordinator.tables.columns.positions import position_columns
from coordinator.tables.columns.times.clocks import split
from coordinator.tables.columns.times.dates import with_shown_order
from coordinator.tables.columns.times.finding import time_columns
from coordinator.tables.counts.day_columns import columns_between
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

_ROWS_OF_EACH = 5000  # that are looked at, where only several files together show a series


def times_of(
    sheets: Sequence[Sheet], layout: Layout, covariates: Sequence[str]
) -> list[tuple[list[str], Layout]]:
    """For each sheet, its columns of time and the layout to read it with.

    Sheets with one header, such as a file a day, share their columns and their dates' order.
    """
    alike: dict[tuple[str, ...], list[Sheet]] = {}
    for sheet in sheets:
        alike.setdefault(tuple(sheet.columns), []).append(sheet)
    found = {}
    for header, group in alike.items():
        time, own = _time_of(group[0], layout, covariates), layout
        if len(group) > 1 and not time:
            heads = pd.concat([each.frame.head(_ROWS_OF_EACH) for each in group])
            time = _time_of(group[0].with_frame(heads), layout, covariates)
        if len(group) > 1 and time:
            texts = [each.distinct(time[0])[1] for each in group]
            sample = (text for each in texts for text in each[:: len(each) // 200 + 1])
            own = with_shown_order({split(text).date for text in sample}, layout)
        found[header] = time, own
    return [found[tuple(sheet.columns)] for sheet in sheets]


def _time_of(sheet: Sheet, layout: Layout, covariates: Sequence[str]) -> list[str]:
    if not (layout.wide or layout.intervals):
        site = site_column(sheet, layout, required=bool(layout.locations))
        sites = [site] if site else position_columns(sheet, layout)
        value = sheet.find([layout.value] if layout.value else names.VALUE)
        return time_columns(sheet, layout, sites, [*covariates, value or ""])
    taken = columns_between(sheet, layout.intervals) if layout.intervals else []
    if not (time := time_columns(sheet, layout, None, taken)):
        raise InputError(f"{sheet.source}: no column looks like dates; name it with --time")
    return time
