"""CSV and its relatives, with any separator and a title above the header."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

import pandas as pd
import pyarrow
from pyarrow import csv as arrow_csv

from coordinator.errors import InputError
from coordinator.tables.formats.grid import HEADER_ROWS, from_grid, header_row
from coordinator.tables.formats.text import Utf8
from coordinator.tables.sheet import Sheet, check_width

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**21
_MANY_COLUMNS = 1000
_BLOCK_BYTES = 2**24


def read_delimited(
    source: str,
    data: Utf8,
    wanted: Sequence[str],
    header: Sequence[str] | None = None,
    coded: bool = False,
) -> Sheet:
    """Reads delimited text as a sheet, and finds its separator and its header.

    The header is the row with most of the `wanted` names; `header` names the columns of a file that
    has no such row. If `coded`, a column whose cells repeat may be categorical.
    """
    # Only a character that the sample cuts through is ignored.
    sample = data[: 4 * _SAMPLE_CHARACTERS].decode("utf-8-sig", "ignore")[:_SAMPLE_CHARACTERS]
    check_width(source, max(map(sample.partition("\n")[0].partition("\r")[0].count, _SEPARATORS)))
    choices = [(separator, _first_rows(source, sample, separator)) for separator in _SEPARATORS]
    separator, rows = max(choices, key=lambda choice: header_row(choice[1], wanted)[1])
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{source} is empty; it needs a header and a row for each count")
    at = -1 if header else header_row(rows, wanted)[0]
    width = max(len(header or ()), *map(len, rows[max(at, 0) :]))
    check_width(source, width)
    is_spaced, body = _is_spaced(sample, separator), None
    if not is_spaced and width < _MANY_COLUMNS:
        body = _even_rows(data, separator, at + 1, width, coded)
    if body is None:
        body = _padded_rows(source, data, separator, at + 1, width + 1, is_spaced)
    body.index = pd.RangeIndex(at + 2, at + 2 + len(body))
    return from_grid(source, header or rows[at], body, separator)


def _even_rows(
    data: Utf8, separator: str, skipped: int, width: int, coded: bool
) -> pd.DataFrame | None:
    """None unless each row is empty or has `width` cells, and each quote is closed."""
    titles, has_quotes = list(map(str, range(width))), data.find(b'"') >= 0
    kind = pyarrow.large_string()
    kind = pyarrow.dictionary(pyarrow.int32(), kind) if coded else kind
    try:
        table = arrow_csv.read_csv(
            pyarrow.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=titles, skip_rows_after_names=skipped, block_size=_BLOCK_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(titles, kind), check_utf8=False),
        )
    except pyarrow.ArrowInvalid:
        return None
    if not len(table):
        return None
    # Arrow takes all that follows an open quote for the last cell.
    unclosed = b'"' + table[-1][-1].as_py().replace('"', '""').encode()
    if data[-len(unclosed) :] == unclosed:
        return None
    columns = [each.cast(pyarrow.large_string()) if _is_varied(each) else each for each in table]
    body: pd.DataFrame = pyarrow.table(columns, titles).to_pandas()
    del table, columns
    pyarrow.default_memory_pool().release_unused()
    return body


def _is_varied(column: pyarrow.ChunkedArray) -> bool:
    """Codes save nothing where most cells differ."""
    is_coded = pyarrow.types.is_dictionary(column.type)
    return is_coded and 2 * sum(len(each.dictionary) for each in column.chunks) > len(column)


def _padded_rows(
    source: str, data: Utf8, separator: str, skipped: int, width: int, is_spaced: bool
) -> pd.DataFrame:
    """pandas is slower than Arrow, but fills up short rows and says where a table is broken."""
    text = data[:].removeprefix(codecs.BOM_UTF8)
    # pandas spends more on a column of its own text type than on many cells.
    is_flat = width > _MANY_COLUMNS and width > max(map(text.count, b"\r\n"))
    try:
        body = pd.read_csv(
            io.BytesIO(text),
            sep=separator,
            header=None,
            names=range(width),
            skiprows=skipped,
            dtype=object if is_flat else "str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=is_spaced,
            lineterminator=None if b"\n" in text else "\r",  # or a row after a blank one is lost
        )
    except pd.errors.ParserError as error:
        place = re.search(r"(line|row) (\d+)", str(error))
        row = f", row {int(place[2]) + (place[1] == 'row')}" if place else ""
        cause = (
            "a quote is never closed" if "EOF" in str(error) else "more cells than the header has"
        )
        raise InputError(f"{source}{row}: {cause}; mend the quotes in that row") from None
    if is_flat:
        body = pd.DataFrame(body.to_numpy(), dtype=object)
    return body.fillna("")


def _is_spaced(sample: str, separator: str) -> bool:
    """Whether quoted cells follow a space, as in `1, "a, b"`."""
    return f'{separator} "' in sample


def _first_rows(source: str, sample: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(sample, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=_is_spaced(sample, separator))
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, 4 * HEADER_ROWS))
    except csv.Error:  # a cell of over 128 KB: the wrong separator, or a long geometry
        if not rows and separator == _SEPARATORS[0]:
            raise InputError(f"{source} does not start like a table; check the file") from None
    return rows
