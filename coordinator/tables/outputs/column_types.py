"""Gives each column one of the types that a GIS or a spreadsheet knows.

A user's columns from a CSV file are all text. They become numbers or times where that is sure.
"""

import re

import pandas as pd

from coordinator.tables.outputs.content import DoesNotFit

DIGITS = 15  # that a float, and so a spreadsheet, keeps for sure
_NAMES = re.compile(
    r"(?i:(^|[\W_])(id|code|ref|name)|^(site|sensor|station|counter|detector|node|osm)(id)?"
    r"|^(street|edge|card|origin|destination))(_input)?$|[a-z]I[dD]$"
)
_DEGREES = re.compile(r"(?i)lat(itude)?|lon(gitude)?|lng")
_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?"
_THOUSANDS = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{3})?)?)?"
_GUARDED = r"^'([=+\-@])"  # the apostrophe of Leafcast's own CSV


def typed(table: pd.DataFrame) -> list[tuple[str, "pd.Series"]]:
    """Each column's name, with its cells as booleans, numbers, local times or text."""
    return [(str(name), _typed(str(name), column)) for name, column in table.items()]


def gdal_column(name: str, column: "pd.Series", file_kind: str) -> "pd.Series":
    """The column without unsigned integers, which GDAL lacks.

    It refuses text with a null character, at which GDAL would cut it.
    """
    if column.dtype.kind == "u":
        column = column.astype("str" if column.ge(2**63).any() else "Int64")
    if "\0" in name or (column.dtype == "str" and column.str.contains("\0", regex=False).any()):
        raise DoesNotFit(f"{file_kind} would cut text at the null character in '{name[:40]}'")
    return column


def is_degrees(name: str) -> bool:
    """Whether a column's name is that of a latitude or a longitude."""
    return bool(_DEGREES.fullmatch(name))


def _typed(name: str, column: "pd.Series") -> "pd.Series":
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).convert_dtypes()
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None).astype("datetime64[ms]")
    if column.dtype.kind in "iufb":
        return column
    text = column.astype("str")
    if not _NAMES.search(name):
        filled = text.where(text != "")
        distinct = filled.dropna().drop_duplicates()
        if len(distinct) and _are_numbers(name, distinct):
            return filled.astype("float64" if distinct.str.contains(r"\.").any() else "Int64")
        if len(distinct) and _are_times(distinct):
            return pd.to_datetime(filled, format="ISO8601").astype("datetime64[ms]")
    return text.str.replace(_GUARDED, r"\1", regex=True)


def _are_numbers(name: str, distinct: "pd.Series") -> bool:
    """Not 007, nor a card's 16 digits, nor sections 1.1 and 1.10, nor what may be thousands."""
    if not distinct.str.fullmatch(_NUMBER).all():
        return False
    if distinct.str.match(rf"-?[0-9]{{{DIGITS + 1}}}").any():
        return False
    if is_degrees(name):
        return True
    numbers, fractions = distinct.astype(float), distinct[distinct.str.contains(r"\.")]
    may_be_thousands = len(fractions) and fractions.str.fullmatch(_THOUSANDS).all()
    return bool(numbers.is_unique and not may_be_thousands)


def _are_times(distinct: "pd.Series") -> bool:
    if not distinct.str.fullmatch(_TIME).all():
        return False
    return bool(pd.to_datetime(distinct, format="ISO8601", errors="coerce").dt.year.gt(0).all())
