"""Writes CSV, in which no cell runs as a formula and no fraction reads as thousands."""

import gzip
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import csv

from coordinator.tables.outputs.content import Content
from coordinator.tables.sheet import unambiguous

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"[\s+\-\d.,;eE]*"  # numbers and positions, which a spreadsheet cannot run
_NEEDS_QUOTES = r'[,"\r\n]'


def write_csv(content: Content, path: Path) -> None:
    """Writes the table as UTF-8 with commas, decimal points and ISO 8601 times."""
    with path.open("wb") as file:
        _write_csv(content.table, file)


def write_gzipped_csv(content: Content, path: Path) -> None:
    """Writes gzipped CSV with no name or date in it, so equal tables give equal files."""
    with path.open("wb") as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
        _write_csv(content.table, packed)  # type: ignore[arg-type]


def _write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    header = _as_text(pd.Series(table.columns, dtype="str"))
    file.write(pd.DataFrame(columns=header).to_csv(index=False, lineterminator="\n").encode())
    columns = [_csv_column(column) for _, column in table.items()]
    # All text at once: with thousands of columns, the calls would take longer than the cells.
    places = [i for i, each in enumerate(columns) if each.dtype.kind not in "iufb"]
    text = _as_text(
        pd.concat([pd.Series(dtype="str"), *(columns[i] for i in places)], ignore_index=True)
    )
    quoted, guarded = text.str.contains(_NEEDS_QUOTES).any(), pyarrow.array(text)
    arrays = {i: guarded.slice(n * len(table), len(table)) for n, i in enumerate(places)}
    cells = pyarrow.table(
        {
            str(i): arrays[i] if i in arrays else pyarrow.array(each)
            for i, each in enumerate(columns)
        }
    )
    csv.write_csv(
        cells,
        file,
        csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none"),
    )


def _csv_column(column: "pd.Series") -> "pd.Series":
    if column.dtype.kind == "M":
        codes, times = pd.factorize(column, use_na_sentinel=False)
        return pd.Series(times.strftime("%Y-%m-%dT%H:%M:%S"), dtype="str").take(codes)
    if column.dtype.kind == "f" and column.name not in ("lat", "lon"):
        # If every fraction has three digits, they would read as thousands.
        fractions = column.to_numpy(float, na_value=np.nan)
        fractions = fractions[fractions != np.floor(fractions)]
        if len(fractions) and all(
            unambiguous(each) != repr(each) for each in fractions[:1000].tolist()
        ):
            return column.map(unambiguous, na_action="ignore").astype("str")
    return column if column.dtype.kind in "iufb" else column.astype("str")


def _as_text(text: "pd.Series") -> "pd.Series":
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return text.where(~risky | text.str.fullmatch(_HARMLESS), "'" + text)
