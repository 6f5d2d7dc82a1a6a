"""Numbers as locales write them, and the marks that stand for a missing one."""

import re

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, looked_up
from coordinator.errors import InputError
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "none", "undefined", "missing", "#n/a", "#nv"}
MISSING |= {"-", "--", "–", "—", "?", ".", "k.a.", "nd", "n/d", "\\n", "<na>", "nat"}
LARGEST = 1e15
_MARKS = (-1, -9, -99, -999, -9999, -99999, -999999)
_LIKE_A_TEMPERATURE = 60  # below this, -1 may be a real value
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({sign}\d{{3}})+"
_SPACED = r"[+-]?\d{1,3}([ '’" + "\u00a0\u202f\u2009" + r"]\d{3})+([.,]\d+)?"
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－", "0123456789.,+-")
_OTHER = {".": ",", ",": "."}


def is_missing(text: "pd.Series", layout: Layout) -> Bools:
    """Whether each cell is empty, a usual mark such as NA, or one of the layout's marks."""
    marks = MISSING | {mark.strip().lower() for mark in layout.missing}
    missing: Bools = text.str.lower().isin(marks).to_numpy(bool)
    return missing


def read_numbers(sheet: Sheet, column: str, layout: Layout, decimal_hint: str = "") -> Floats:
    """A column as floats, with NaN where a cell is empty or marked as missing.

    It refuses a cell that is no number, or that may be thousands or a fraction. `decimal_hint` is
    the decimal sign of the file's positions.
    """
    cells = sheet.frame[column]
    if cells.dtype.kind in "iufb":
        values: Floats = cells.to_numpy(float, na_value=np.nan)
    else:
        codes, text = sheet.distinct(column)
        missing = is_missing(text, layout)
        text = _tidied(text.where(~missing, ""))
        thousands = _thousands_sign(text, layout, decimal_hint, sheet.separator)
        if thousands is None:
            doubtful = text.str.contains("[.,]").to_numpy(bool)
            sign = "." if "." in text[doubtful].iloc[0] else ","
            raise sheet.error(
                doubtful[codes],
                column,
                f"may be thousands or a fraction; give --thousands {sign} or --decimal {sign}",
            )
        parsed = to_floats(text, thousands)
        if (wrong := np.isnan(parsed) & ~missing).any():
            raise sheet.error(
                wrong[codes], column, "is not a number; mend it, or list it under --missing"
            )
        values = looked_up(parsed, codes)
    if (huge := (values > LARGEST) | (values < -LARGEST)).any():
        raise sheet.error(huge, column, f"is beyond the limit of {LARGEST:g}; mend it")
    return values


def is_numeric(sheet: Sheet, column: str, layout: Layout) -> bool:
    """Whether a column holds quantities. Codes such as 007 are names."""
    if sheet.frame[column].dtype.kind in "iuf":
        return True
    text = sheet.distinct(column)[1]
    text = _tidied(text[~is_missing(text, layout)])
    numeric = text.str.fullmatch(r"[+-]?[\d.,]*\d\.?([eE][+-]?\d+)?") & ~text.str.match(r"0\d")
    return bool(len(text) and numeric.all())


def to_floats(text: "pd.Series", thousands: str = "") -> Floats:
    """Each text as a float, or NaN if it is no number.

    Any point or comma other than the `thousands` sign is the decimal sign.
    """
    text = _narrowed(text)
    if thousands:
        grouped = text.str.fullmatch(_GROUPED.format(sign=re.escape(thousands)) + r"([.,]\d*)?")
        plain = ~text.str.contains(thousands, regex=False)
        text = text.str.replace(thousands, "", regex=False).where(grouped | plain, "")
    text = text.str.replace(",", ".", regex=False)
    valid = text.where(text.str.fullmatch(_NUMBER), None).str.removeprefix("+")
    floats: Floats = valid.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return floats


def missing_marks(sheet: Sheet, column: str, values: Floats, layout: Layout) -> Bools:
    """The rows whose number stands for no measurement, such as -1 among counts."""
    if layout.missing:
        chosen = to_floats(pd.Series(list(layout.missing), dtype="str"))
        return np.isin(values, chosen)
    if not (values < 0).any():
        return np.zeros(len(values), bool)
    _refuse_odd_marks(sheet, column, values)
    marked = np.isin(values, _MARKS)
    others = values[~marked & ~np.isnan(values)]
    if not marked.any() or not len(others):
        return np.zeros(len(values), bool)
    far_below: Bools = marked & (values <= -99) & (values < others.min() - 3 * np.ptp(others))
    if others.min() < 0:
        return far_below
    if others.max() >= _LIKE_A_TEMPERATURE:
        return marked
    if (others % 1).any():
        return far_below
    if (doubtful := marked & (values > -99)).any():
        mark = int(values[doubtful][0])
        raise sheet.error(
            doubtful,
            column,
            f"may be a value or a missing mark; give --missing={mark} or --missing=none",
        )
    return marked


def _refuse_odd_marks(sheet: Sheet, column: str, values: Floats) -> None:
    """Real values below zero vary. One that recurs among large counts is some publisher's mark."""
    negative = values[values < 0]
    marks = pd.unique(negative)
    recur = len(marks) <= min(3, len(negative) / 2) and not (marks % 1).any()
    if recur and not np.isin(marks, _MARKS).all() and np.nanmax(values) >= _LIKE_A_TEMPERATURE:
        options = " ".join(f"--missing={mark:g}" for mark in marks)
        raise sheet.error(
            (values < 0) & ~np.isin(values, _MARKS),
            column,
            f"recurs, as a mark of no value would; give {options}, or --missing=none if it is real",
        )


def _narrowed(text: "pd.Series") -> "pd.Series":
    """Keyboards in East Asia type digits of full width."""
    return text if text.str.isascii().all() else text.str.translate(_FULL_WIDTH)


def _tidied(text: "pd.Series") -> "pd.Series":
    text = _narrowed(text).str.replace("−", "-", regex=False).str.removeprefix("'")
    spaced = text.str.fullmatch(_SPACED)
    return (
        text.where(~spaced, text.str.replace(r"[^\d.,+-]", "", regex=True))
        if spaced.any()
        else text
    )


def _thousands_sign(text: "pd.Series", layout: Layout, hint: str, separator: str) -> str | None:
    """The sign that groups thousands in a column: "" for none, None if the column cannot tell."""
    if layout.decimal not in (None, ".", ",") or len(layout.thousands or ".") != 1:
        raise InputError("--decimal takes a point or a comma, and --thousands one sign")
    if layout.thousands or layout.decimal:
        return layout.thousands or _OTHER[str(layout.decimal)]
    candidates = []
    for sign, other in _OTHER.items():
        having = text[text.str.contains(sign, regex=False)]
        grouped = _GROUPED.format(sign=re.escape(sign))
        if len(having) and having.str.fullmatch(grouped + rf"({re.escape(other)}\d*)?").all():
            if having.str.contains(r"[.,].*[.,]").any():
                return sign
            candidates.append(sign)
    if len(candidates) != 1:
        return None if candidates else ""
    sign = candidates[0]
    if text.str.contains(_OTHER[sign], regex=False).any():
        return sign
    # A comma needs quotes in a comma-separated file, so it is no accident there.
    return sign if hint == _OTHER[sign] and (sign == "." or separator == ",") else None
