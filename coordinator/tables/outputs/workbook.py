"""Writes xlsx: one sheet, in which numbers are numbers and text is only ever text."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from coordinator.progress import track
from coordinator.tables.outputs.column_types import DIGITS, is_degrees, typed
from coordinator.tables.outputs.content import Content, DoesNotFit

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_DAY_ZERO = pd.Timestamp("1899-12-30")
_FIRST_DAY = pd.Timestamp("1900-03-01")  # before it, spreadsheets disagree on the calendar
_CREATED = datetime(2000, 1, 1)  # so that equal tables give equal files
_CELLS_AT_ONCE = 100_000
_NARROWEST, _WIDEST, _FILTER_BUTTON = 8, 50, 4  # in characters


@dataclass(frozen=True)
class _Column:
    cells: "pd.Series"
    number_format: str
    width: int


def write_workbook(content: Content, path: Path) -> None:
    """Writes the table with a frozen header and a filter, if it fits Excel's limits."""
    import xlsxwriter

    rows, width = content.table.shape
    if rows >= MAX_ROWS:
        raise DoesNotFit(f"Excel holds {MAX_ROWS - 1:,} rows below a header, and this has {rows:,}")
    if width > MAX_COLUMNS:
        raise DoesNotFit(f"Excel holds {MAX_COLUMNS:,} columns, and this has {width:,}")
    named = [(name, _column(name, cells)) for name, cells in typed(content.table)]
    for name, column in named:
        _check_length(name, column.cells)
    # Finished rows wait on disk. Beside the output there is room for them.
    with TemporaryDirectory(dir=path.parent) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(path, options)
        book.set_properties({"created": _CREATED})
        sheet, bold = book.add_worksheet("Leafcast"), book.add_format({"bold": True})
        for i, (name, column) in enumerate(named):
            shown = max(column.width + 2, len(name) + _FILTER_BUTTON, _NARROWEST)
            style = book.add_format({"num_format": column.number_format})
            sheet.set_column(i, i, min(shown, _WIDEST), style)
            sheet.write_string(0, i, name, bold)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, max(width - 1, 0))
        _write_rows(sheet, [column.cells for _, column in named], rows)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk


def _write_rows(sheet: Any, columns: list["pd.Series"], rows: int) -> None:
    # The library's own `write` would take some text for a formula or a link.
    writers: dict[type, Callable[[int, int, Any], int]] = {
        str: sheet.write_string,
        bool: sheet.write_boolean,
        int: sheet.write_number,
        float: sheet.write_number,
    }
    for row, cells in enumerate(_rows(columns, rows), 1):
        for i, cell in enumerate(cells):
            if cell is not None and cell != "":
                writers[type(cell)](row, i, cell)


def _rows(columns: list["pd.Series"], rows: int) -> Iterator[tuple[Any, ...]]:
    step = _CELLS_AT_ONCE // max(len(columns), 1)
    starts = range(0, rows, step)
    for start in track(starts, "Writing", len(starts)):
        parts = (each.iloc[start : start + step] for each in columns)
        yield from zip(*(each.to_numpy(object, na_value=None) for each in parts), strict=True)


def _column(name: str, cells: "pd.Series") -> _Column:
    """What Excel would round or cannot show becomes text."""
    kind, known = cells.dtype.kind, cells.dropna()
    if known.empty:
        return _Column(cells.astype("str"), "General", 0)
    if kind == "b":
        return _Column(cells, "General", len("FALSE"))
    if kind == "M" and known.min() >= _FIRST_DAY:
        pattern = _time_format(known)
        return _Column((cells - _DAY_ZERO) / pd.Timedelta(days=1), pattern, len(pattern))
    if kind == "f" or (kind in "iu" and known.astype(float).abs().max() < 10**DIGITS):
        return _numbers(name, cells.astype(float))
    text = cells.astype("str")
    return _Column(text, "@", int(text.str.len().quantile(0.99, interpolation="higher")))


def _time_format(times: "pd.Series") -> str:
    if (times == times.dt.normalize()).all():
        return "yyyy-mm-dd"
    return "yyyy-mm-dd hh:mm" + ":ss" * bool(times.dt.second.any())


def _numbers(name: str, cells: "pd.Series") -> _Column:
    """A usual value shows three or four digits. The cell keeps them all."""
    finite = cells[np.isfinite(cells)]
    sizes = finite[finite != 0].abs()
    usual, largest = (sizes.median(), sizes.max()) if len(sizes) else (1, 1)
    most = 6 if is_degrees(name) else max(2 - math.floor(math.log10(usual)), 1)
    if (infinite := np.isinf(cells)).any():
        cells = cells.astype(object).mask(infinite, cells.astype("str"))
    if most > 9 or largest >= 10**DIGITS:
        return _Column(cells, "0.000E+00", len("-0.000E+000"))
    decimals = next((i for i in range(most) if (finite == finite.round(i)).all()), most)
    pattern = f"#,##0.{'0' * decimals}" if decimals else "0"  # a year takes no separator
    return _Column(cells, pattern, len(f"{-largest:,.{decimals}f}"))


def _check_length(name: str, cells: "pd.Series") -> None:
    long = cells[cells.str.len() > MAX_CHARACTERS // 2] if cells.dtype == "str" else ()
    # Excel counts an emoji as two.
    longest = max(len(each.encode("utf-16-le")) // 2 for each in (name, *long))
    if longest > MAX_CHARACTERS:
        raise DoesNotFit(
            f"Excel holds {MAX_CHARACTERS:,} characters in a cell, and the column "
            f"'{name[:40]}' has one of {longest:,}"
        )
