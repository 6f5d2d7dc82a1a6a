"""CSV and its relatives, with any separator and a title above the header."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

import pandas as pd

from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.formats.grid import HEADER_ROWS, from_grid, header_row
from coordinator.tables.sheet import Sheet, check_width

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**21
_MANY_COLUMNS = 1000


class Undecodable(InputError):
    def __init__(self, message: str, start: bytes) -> None:
        super().__init__(message)
        words = {names.plain(word.decode()) for word in re.findall(rb"[A-Za-z][A-Za-z\d_]*", start)}
        parts = {part.lower().decode() for part in re.findall(rb"[A-Za-z]+", start)}
        usual = {*names.LAT, *names.EAST, *names.POSITION}
        self.may_have_positions = b"\0" in start or bool((words | parts) & usual)


def unknown_encoding(name: str | None) -> InputError:
    return InputError(f"no encoding '{name}'; give --encoding a name such as cp1252")


def decode(source: str, data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise unknown_encoding(encoding) from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise Undecodable(
            f"{source} is not {encoding or 'UTF-8'} text; name its encoding with --encoding, "
            "such as cp1252 or utf-16",
            data[:4096],
        )
    return text.removeprefix("\ufeff")


def read_delimited(
    source: str, text: str, wanted: Sequence[str], header: Sequence[str] | None = None
) -> Sheet:
    """`header` names the columns of a file that has no header row."""
    sample = text[:_SAMPLE_CHARACTERS]
    check_width(source, max(map(sample.partition("\n")[0].partition("\r")[0].count, _SEPARATORS)))
    choices = [(separator, _first_rows(source, sample, separator)) for separator in _SEPARATORS]
    separator, rows = max(choices, key=lambda choice: header_row(choice[1], wanted)[1])
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{source} is empty; it needs a header and a row for each count")
    at = -1 if header else header_row(rows, wanted)[0]
    width = max(len(header or ()), *map(len, rows[max(at, 0) :])) + 1
    check_width(source, width - 1)
    # pandas spends more on a column of its own text type than on many cells.
    is_flat = width > _MANY_COLUMNS and width > max(map(text.count, "\r\n"))
    try:
        body = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            names=range(width),
            skiprows=at + 1,
            dtype=object if is_flat else "str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=_is_spaced(sample, separator),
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
    body.index = pd.RangeIndex(at + 2, at + 2 + len(body))
    return from_grid(source, header or rows[at], body.fillna(""), separator)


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
