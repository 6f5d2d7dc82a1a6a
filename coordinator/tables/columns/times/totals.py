"""Rows that have a label in place of their time: totals, averages and notes."""

import re
from collections.abc import Sequence

import numpy as np

from coordinator.arrays import Bools
from coordinator.tables import names
from coordinator.tables.columns.times.clocks import longer_spans
from coordinator.tables.sheet import Sheet

_MOST_SUBTITLES = 5  # rows under the header


def totals_in(sheet: Sheet, columns: Sequence[str]) -> Bools:
    """Whether each row is a total, an average or a subtitle, by these columns of its time."""
    found = np.zeros(len(sheet), bool)
    for name in columns:
        if sheet.frame[name].dtype.kind in "iufM":
            continue
        codes, text = sheet.distinct(name)
        is_total = text.str.contains(names.SUMMARY, case=False).to_numpy(bool)
        if (is_total := is_total | longer_spans(text) if len(text) <= 1440 else is_total).any():
            found |= is_total[codes]
        has_digits = text.str.contains(r"\d").to_numpy(bool)[codes[: _MOST_SUBTITLES + 1]]
        if name == columns[0] and has_digits.any():
            above = sheet.frame.iloc[: has_digits.argmax()].to_numpy(object)
            found[: len(above)] |= np.array([not any(map(_is_number, row)) for row in above], bool)
    return found


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+", str(cell).strip()))
