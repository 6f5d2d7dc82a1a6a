"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from coordinator.errors import InputError, some
from coordinator.tables.formats import merged
from coordinator.tables.formats.archives import checked_zip
from coordinator.tables.formats.grid import HEADER_ROWS, from_grid, header_row
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet, check_width, unambiguous

MAX_CELLS = 100_000_000


def read_workbook(source: str, path: Path, wanted: Sequence[str], layout: Layout) -> Sheet:
    """Reads the layout's sheet, or else the one whose header has most `wanted` names."""
    chosen = layout.sheet
    is_open_document = False
    if zipfile.is_zipfile(path):
        with checked_zip(source, path) as archive:
            _check_extent(source, archive)
            is_open_document = merged.CONTENT in archive.namelist()
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if chosen and chosen not in book.sheet_names:
            raise InputError(f"{source}: no sheet '{chosen}'; it has {some(book.sheet_names)}")
        grids, ranges = {}, {}
        for name in [chosen] if chosen else book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_open_document)
            grids[name] = [list(map(_text, row)) for row in sheet.to_python(False)]
            ranges[name] = [] if is_open_document else sheet.merged_cell_ranges
    except CalamineError:
        raise InputError(f"{source} is damaged or locked; save it again, as xlsx or CSV") from None
    headers = {
        name: header_row(grid[: 4 * HEADER_ROWS], wanted) for name, grid in grids.items() if grid
    }
    if not headers:
        raise InputError(f"{source} is empty; it needs a header and a row for each count")
    most = max(merit[0] for _, merit in headers.values())
    likely = [name for name, (_, merit) in headers.items() if merit[0] == most]
    if len(likely) > 1:
        raise InputError(f"{source} has tables on sheets {some(likely)}; choose one with --sheet")
    grid, at = grids[likely[0]], headers[likely[0]][0]
    check_width(source, len(grid[at]))
    spans = ranges[likely[0]]
    if is_open_document:
        spans = merged.in_open_document(source, path, likely[0])
    header, at = merged.spread(source, grid, spans, at, wanted)
    merged.refuse_counts(source, header, spans, at, layout.value)
    body = pd.DataFrame(grid[at + 1 :], range(at + 2, len(grid) + 1), range(len(header)), "str")
    return from_grid(source, header, body)


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):  # such as 24:00
        return "{}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return unambiguous(cell) if isinstance(cell, float) else str(cell)


def _check_extent(source: str, archive: zipfile.ZipFile) -> None:
    """The reader lays out every cell up to the last, so one stray cell could fill the memory."""
    for name in (each for each in archive.namelist() if each.startswith("xl/worksheets/")):
        with archive.open(name) as member:
            extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
        if extent:
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
            if columns * int(extent[2]) > MAX_CELLS:
                raise InputError(
                    f"{source} spans over {MAX_CELLS:,} cells, the limit; save it as CSV"
                )
