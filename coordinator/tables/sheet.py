"""One table as it stands in a file, and messages that point into it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, closest, some
from coordinator.progress import log
from coordinator.tables import names

GEOMETRY = "\0geometry"  # no file can have a column of this name
MAX_COLUMNS = 20_000
HEADER_ROWS = 50  # how far down the header may be
_TOTAL = re.compile(r"(grand )?(total|sum|summe|gesamt|totale|totaal)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    source: str
    frame: pd.DataFrame  # the index holds row numbers, as a spreadsheet shows them
    separator: str = ""
    crs: str | None = None  # of the geometry

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if name != GEOMETRY]

    def with_frame(self, frame: pd.DataFrame) -> "Sheet":
        return replace(self, frame=frame)

    def find(self, usual: Iterable[str]) -> str | None:
        """The column with the first of these names that the sheet has."""
        for wanted in usual:
            for simplify in (str.strip, names.plain, names.without_units):
                target = wanted.strip() if simplify is str.strip else names.plain(wanted)
                if found := [name for name in self.columns if target and simplify(name) == target]:
                    self._refuse_twins(found)
                    return found[0]
        return None

    def need(self, name: str, option: str) -> str:
        if found := self.find([name]):
            return found
        hint = closest(name, self.columns)[0][:60] if self.columns else ""
        raise InputError(f"{self.source}: no column '{name}' for {option}; the closest is '{hint}'")

    def need_usual(self, usual: Sequence[str], remedy: str) -> str:
        if found := self.find(usual):
            return found
        raise InputError(
            f"{self.source}: the header has no '{usual[0]}' column (it has "
            f"{some(self.columns, 8)}); {remedy}"
        )

    def need_several(self, given: str, option: str, most: int = 2) -> list[str]:
        """One column, or several with commas between."""
        parts = (
            [given] if self.find([given]) and "," in str(self.find([given])) else given.split(",")
        )
        if len(parts) > most:
            raise InputError(f"{option} takes at most {most} columns, such as A,B")
        return [self.need(part, option) for part in parts]

    def distinct(self, column: str) -> tuple[Ints, "pd.Series"]:
        """A code for each row, and the trimmed text of each code. Parsing that is much faster."""
        codes, values = pd.factorize(self.frame[column], use_na_sentinel=False)
        return codes, as_text(pd.Series(values)).str.strip()

    def text(self, column: str) -> "pd.Series":
        codes, values = self.distinct(column)
        # The apostrophe is the guard that `writing` puts before a formula.
        values = values.str.replace(r"^'([=+\-@])", r"\1", regex=True)
        return values.take(codes).set_axis(self.frame.index)

    def error(self, rows: Bools, column: str, problem: str) -> InputError:
        """About the first of these rows."""
        first = int(rows.argmax())
        cell = as_text(self.frame[column].iloc[[first]]).iloc[0]
        label = "the geometry" if column == GEOMETRY else f"{column} '{cell[:40]}'"
        return InputError(f"{self.source}, row {self.frame.index[first]}: {label} {problem}")

    def sift(self, causes: Mapping[str, ArrayLike]) -> Bools:
        """The rows that no cause holds for. Each other row is reported once, under its first."""
        good = np.ones(len(self), bool)
        for cause, rows in causes.items():
            self._tell(good & np.asarray(rows), cause)
            good &= ~np.asarray(rows)
        return good

    def without(self, rows: Bools, cause: str) -> "Sheet":
        """Leave rows out, and say so."""
        self._tell(rows, cause)
        return self.with_frame(self.frame[~rows]) if rows.any() else self

    def _tell(self, rows: Bools, cause: str) -> None:
        if not rows.any():
            return
        where = some(self.frame.index[rows].unique(), 3)
        count = f"{rows.sum():,} row{'s' * bool(rows.sum() > 1)}"
        log.warning(f"{self.source}: left out {count} with {cause} (row {where})")

    def _refuse_twins(self, found: list[str]) -> None:
        twins = found[1:] + [name for name in self.columns if name == f"{found[0]} #2"]
        if twins and not self.frame[twins[0]].equals(self.frame[found[0]]):
            raise InputError(f"{self.source}: two columns are named '{found[0]}'; rename one")


def as_text(values: "pd.Series") -> "pd.Series":
    """Whole numbers stay whole, whatever type the file gave them; missing values are empty."""
    if values.dtype.kind == "f":
        return values.astype("str").fillna("").str.removesuffix(".0")
    return values.astype("str").fillna("")


def with_lists_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """As osmnx saves them to a file that has no lists."""

    def plain(cell: object) -> object:
        return str(np.asarray(cell).tolist()) if isinstance(cell, list | np.ndarray) else cell

    mixed = [name for name in frame if name != GEOMETRY and frame[name].dtype == object]
    return frame.assign(**{name: frame[name].map(plain).astype(object) for name in mixed})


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
    filled = (body.apply(lambda column: column.str.strip()) != "").to_numpy(bool)
    width = max((i + 1 for i, name in enumerate(header) if name), default=0)
    if separator and (overflow := filled[:, width:].any(1)).any():
        raise InputError(
            f"{source}, row {body.index[overflow.argmax()]}: more cells than the header's {width}; "
            f"put quotes around cells that hold '{separator}'"
        )
    keep = [i for i, name in enumerate(header) if name or filled[:, i].any()]
    titles = unique_names([header[i] or f"column {i + 1}" for i in keep])
    cells = filled.sum(1)
    sheet = Sheet(source, body.iloc[cells > 0, keep].set_axis(titles, axis=1), separator)
    if not len(sheet) or not keep:
        return sheet
    cells, first = cells[cells > 0], sheet.frame.iloc[:, 0].str.strip()
    aside = (
        (first == header[keep[0]]) & (sheet.frame.iloc[:, -1].str.strip() == header[keep[-1]])
    ).to_numpy(bool, copy=True)
    aside |= first.str.startswith("#").to_numpy(bool) & (cells < len(keep) / 2)
    # Notes and totals stand below the data.
    for i in range(len(sheet) - 1, max(len(sheet) - HEADER_ROWS, 0), -1):
        is_note = cells[i] == 1 and len(keep) > 2 and re.search(r"[^\W\d]{3}", first.iloc[i])
        if not (is_note or (_TOTAL.match(first.iloc[i]) and cells[i] < len(keep))):
            break
        aside[i] = True
    return sheet.without(aside, "a note, a total or a repeated header")


def unique_names(titles: Iterable[str]) -> list[str]:
    uses: dict[str, int] = {}
    found = []
    for title in titles:
        uses[title] = uses.get(title, 0) + 1
        found.append(title if uses[title] == 1 else f"{title} #{uses[title]}")
    return found


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has over {MAX_COLUMNS:,} columns, the limit; split it")
