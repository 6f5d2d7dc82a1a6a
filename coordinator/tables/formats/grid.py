"""Finds the table in a grid of text: its header, and the rows that hold no data."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.codes import holds, spelt_out
from coordinator.tables.sheet import Sheet, unique_names

HEADER_ROWS = 50  # how far down the header may be
_WORD = r"[^\W\d]{3}"
_TOTAL = re.compile(rf"(grand )?({names.TOTAL})\b", re.IGNORECASE)


def header_row(rows: Sequence[Sequence[str]], wanted: Iterable[str]) -> tuple[int, tuple[int, int]]:
    """Which of a file's first rows is the header, and how convincing it is."""
    known = {names.plain(name) for name in wanted}
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    usual_width = int(np.median([len(cells) for cells in filled if cells] or [0]))

    def merit(i: int) -> tuple[int, int]:
        cells = filled[i]
        hits = sum(
            names.plain(cell) in known or names.without_units(cell) in known for cell in cells
        )
        # A title has few cells, even if one of them is a known word.
        return (hits, min(len(cells), usual_width)) if 2 * len(cells) > usual_width else (0, 0)

    candidates = range(min(len(rows), HEADER_ROWS))
    best = max(candidates, key=merit, default=0)
    if not rows or not merit(best)[0]:  # no known name: the first row of about full width
        best = next((i for i in candidates if len(filled[i]) >= max(2, 0.7 * usual_width)), 0)
    return best, (merit(best)[0], len(filled[best])) if rows else (0, 0)


def from_grid(source: str, header: Sequence[str], body: pd.DataFrame, separator: str = "") -> Sheet:
    """Name the columns of a grid of text, and take out the rows that hold no data."""
    header = [cell.strip() for cell in header] + [""] * (body.shape[1] - len(header))
    filled = _filled(body)
    width = max((i + 1 for i, name in enumerate(header) if name), default=0)
    if separator and (overflow := filled[:, width:].any(1)).any():
        raise InputError(
            f"{source}, row {body.index[overflow.argmax()]}: more cells than the header's {width}; "
            f"put quotes around cells that hold '{separator}'"
        )
    keep = [i for i, name in enumerate(header) if name or filled[:, i].any()]
    titles = unique_names([header[i] or f"column {i + 1}" for i in keep])
    cells, body = filled.sum(1, np.uint16), body.iloc[:, keep].set_axis(titles, axis=1)
    if not cells.all():
        cells, body = cells[cells > 0], body[cells > 0]
    sheet = Sheet(source, body, separator)
    if not len(sheet) or not keep:
        return sheet
    first, last = body.iloc[:, 0], body.iloc[:, -1]
    aside = holds(first, lambda text: text.str.strip() == header[keep[0]])
    aside = aside & holds(last, lambda text: text.str.strip() == header[keep[-1]])
    aside |= holds(first, lambda text: text.str.strip().str.startswith("#")) & (
        2 * cells < len(keep)
    )
    # Notes and totals stand below the data. Under names, a short text is one more name.
    has_names = np.mean([bool(re.search(_WORD, each)) for each in first.head(20)]) > 0.5
    ends = spelt_out(first.iloc[1:].tail(HEADER_ROWS - 1)).str.strip()
    for i, text in zip(range(len(sheet) - 1, 0, -1), ends[::-1], strict=False):
        is_note = cells[i] == 1 and len(keep) > 2 and re.search(_WORD, text)
        is_note = is_note and not (has_names and re.fullmatch(r"\w[^:]{,30}", text))
        if not (is_note or (_TOTAL.match(text) and cells[i] < len(keep))):
            break
        aside[i] = True
    return sheet.without(aside, "a note, a total or a repeated header")


def _filled(body: pd.DataFrame) -> Bools:
    """Every call of pandas has a cost, so it goes along the longer side."""
    if len(body) < body.shape[1]:
        cells = pd.Series(body.to_numpy(object).ravel(), dtype="str")
        return np.asarray(cells.str.strip() != "").reshape(body.shape)
    columns = [holds(each, lambda text: text.str.strip() != "") for _, each in body.items()]
    return np.array(columns, bool).reshape(body.shape[::-1]).T
