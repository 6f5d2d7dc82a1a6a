"""Merged cells, saved as CSV, leave the site or the date in the first of their rows only."""

from collections.abc import Sequence

import numpy as np

from coordinator.progress import log
from coordinator.tables.columns.places import site_column
from coordinator.tables.columns.positions import position_columns
from coordinator.tables.counts.parts import is_named_part
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

_BLANK_SHARE = 0.75  # with fewer, they are cells that nobody filled in


def filled_down(sheet: Sheet, time: Sequence[str], layout: Layout) -> Sheet:
    """The sheet with each empty site or date taken from above, where most are empty."""
    if not time or len(sheet) < 2:
        return sheet
    for name in time[:-1][:3]:
        sheet = _filled(sheet, [name], [])
    if layout.wide:
        return sheet
    site = [*filter(None, [site_column(sheet, layout, required=False)])]
    site += [] if layout.locations else position_columns(sheet, layout)
    return _filled(sheet, site, [*time, *filter(is_named_part, sheet.columns)]) if site else sheet


def _filled(sheet: Sheet, columns: list[str], unique: list[str]) -> Sheet:
    """Where `unique` repeats under one entry, the rows are those of another site."""
    cells = sheet.frame[columns]
    if (cells.iloc[0].astype("str") == "").any():
        return sheet
    is_blank = (cells == "").all(axis=1).to_numpy(bool, na_value=False)
    if np.count_nonzero(is_blank) < _BLANK_SHARE * len(sheet):
        return sheet
    above = np.maximum.accumulate(np.arange(len(sheet)) * ~is_blank)
    # The hour that a clock change repeats is rare.
    if unique and sheet.frame[unique].assign(**{"\0": above}).duplicated().mean() > 0.02:
        return sheet
    log.warning(f"{sheet.source}: an empty {columns[0]} is taken to be the one above it")
    return sheet.with_frame(sheet.frame.assign(**{n: cells[n].array.take(above) for n in columns}))
