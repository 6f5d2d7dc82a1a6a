"""One table as it stands in a file, and messages that point into it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, closest, some
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.codes import coded, spelt_out

GEOMETRY = "\0geometry"  # no file can have a column of this name
# Columns that are made where a table is lengthened. Their names show in messages.
VALUE, SITE, SECONDS = "the value", "the site", "\0seconds"
MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Sheet:
    """The cells of one table under its header, with the `source` that messages name."""

    source: str
    frame: pd.DataFrame  # the index holds row numbers, as a spreadsheet shows them
    separator: str = ""
    crs: str | None = None  # of the geometry

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        """The names of the file's own columns, without the geometry."""
        return [name for name in self.frame.columns.tolist() if name != GEOMETRY]

    def with_frame(self, frame: pd.DataFrame) -> "Sheet":
        """A sheet of the same source with other rows or columns."""
        return replace(self, frame=frame)

    def find(self, usual: Iterable[str]) -> str | None:
        """The column with the first of these names that the sheet has."""
        for wanted in usual:
            targets = (wanted.strip(), names.plain(wanted), names.plain(wanted))
            for target, by_name in zip(targets, self._by_name, strict=True):
                if target and (found := by_name.get(target)):
                    self._refuse_twins(found)
                    return found[0]
        return None

    @cached_property
    def _by_name(self) -> list[dict[str, list[str]]]:
        """From the strictest comparison to the loosest."""
        found: list[dict[str, list[str]]] = []
        for simplify in (str.strip, names.plain, names.without_units):
            found.append({})
            for name in self.columns:
                found[-1].setdefault(simplify(name), []).append(name)
        return found

    def need(self, name: str, option: str) -> str:
        """The column of this name, which `option` asks for. A refusal names the closest."""
        if found := self.find([name]):
            return found
        hint = closest(name, self.columns)[0][:60] if self.columns else ""
        raise InputError(
            f"{self.source}: no column '{name}' for {option}; the closest is '{hint}' "
            f"(of {some(self.columns, 8)})"
        )

    def need_usual(self, usual: Sequence[str], remedy: str) -> str:
        """The column with the first of these names; without one, a refusal with the `remedy`."""
        if found := self.find(usual):
            return found
        raise InputError(
            f"{self.source}: the header has no '{usual[0]}' column (it has "
            f"{some(self.columns, 8)}); {remedy}"
        )

    def need_several(self, given: str, option: str, most: int = 2) -> list[str]:
        """The columns that an option's value names: one, or up to `most` between commas."""
        parts = (
            [given] if self.find([given]) and "," in str(self.find([given])) else given.split(",")
        )
        if len(parts) > most:
            raise InputError(f"{option} takes at most {most} columns; name fewer")
        return [self.need(part, option) for part in parts]

    def distinct(self, column: str) -> tuple[Ints, "pd.Series"]:
        """A code for each row, and the trimmed text of each code. Parsing that is much faster."""
        codes, first = coded(cells := self.frame[column])
        return codes, as_text(cells.iloc[first].reset_index(drop=True).rename(None)).str.strip()

    def labels(self, column: str) -> tuple[Ints, "pd.Series"]:
        """As `distinct`, without the apostrophe that Leafcast's CSV puts before a formula."""
        codes, values = self.distinct(column)
        return codes, values.str.replace(r"^'([=+\-@])", r"\1", regex=True)

    def text(self, column: str) -> "pd.Series":
        """A column as trimmed text, which is empty where a cell is missing."""
        codes, values = self.labels(column)
        return pd.Series(values.array.take(codes), self.frame.index)

    def as_given(self, columns: list[str]) -> pd.DataFrame:
        """These columns, without the categories that a delimited file was read into."""
        frame = self.frame[columns]
        if not self.separator or not any(kind == "category" for kind in set(frame.dtypes)):
            return frame
        return pd.DataFrame({name: spelt_out(cells) for name, cells in frame.items()})

    def error(self, rows: Bools, column: str, problem: str) -> InputError:
        """The error to raise about the first of these rows, with its number and its cell."""
        first = int(rows.argmax())
        cell = as_text(self.frame[column].iloc[[first]]).iloc[0]
        label = "the geometry" if column == GEOMETRY else f"{column} '{cell[:40]}'"
        return InputError(f"{self.source}, row {self.frame.index[first]}: {label} {problem}")

    def sift(self, causes: Mapping[str, ArrayLike]) -> Bools:
        """Whether to keep each row, given a mask of the rows to leave out for each cause.

        A note reports each row that is left out once, under its first cause.
        """
        good = np.ones(len(self), bool)
        for cause, rows in causes.items():
            if (bad := np.asarray(rows)).any():
                self._tell(good & bad, cause)
                good &= ~bad
        return good

    def stacked(self, columns: list[str], kept: list[str], labels: Mapping[str, Any]) -> "Sheet":
        """A row for each cell of `columns`. `labels` are new columns, a cell for each."""
        frame = self.frame[kept].iloc[np.tile(np.arange(len(self)), len(columns))]
        which = np.repeat(np.arange(len(columns)), len(self))
        added = {name: pd.Series(cells).array.take(which) for name, cells in labels.items()}
        values = _end_to_end(self.as_given(columns)).array
        return self.with_frame(frame.assign(**{VALUE: values}, **added))

    def without(self, rows: Bools, cause: str) -> "Sheet":
        """The sheet without these rows, with a note that gives the `cause`."""
        self._tell(rows, cause)
        return self.with_frame(self.frame[~rows]) if rows.any() else self

    def _tell(self, rows: Bools, cause: str) -> None:
        if not rows.any():
            return
        where = some(self.frame.index[rows].unique(), 3)
        count = number_of(rows.sum(), "row")
        log.warning(f"{self.source}: left out {count} with {cause} (row {where})")

    def _refuse_twins(self, found: list[str]) -> None:
        twins = found[1:] + [name for name in self.columns if name == f"{found[0]} #2"]
        if twins and not self.frame[twins[0]].equals(self.frame[found[0]]):
            raise InputError(f"{self.source}: two columns are named '{found[0]}'; rename one")


def as_text(values: "pd.Series") -> "pd.Series":
    """A column as text, with no ".0" after whole numbers and empty where it is missing."""
    if values.dtype.kind == "f":
        return values.astype("str").fillna("").str.removesuffix(".0")
    return values.astype("str").fillna("")


def unambiguous(number: float) -> str:
    """Text that cannot be taken for thousands: 1.234 becomes 1.2340."""
    text = repr(number).removesuffix(".0")
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _end_to_end(frame: pd.DataFrame) -> "pd.Series":
    """The columns become text unless all are numbers."""
    kinds = set(frame.dtypes)
    if kinds == {np.dtype(object)}:
        return as_text(pd.Series(frame.to_numpy().ravel("F"), dtype=object))
    cells = [each for _, each in frame.items()]
    if len(kinds) > 1 and any(kind.kind not in "iuf" for kind in kinds):
        cells = [
            each.map(unambiguous) if each.dtype.kind == "f" else as_text(each) for each in cells
        ]
    return pd.concat(cells, ignore_index=True)


def with_lists_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each list in a cell as text, as osmnx saves it where lists cannot go."""

    def plain(cell: object) -> object:
        return str(np.asarray(cell).tolist()) if isinstance(cell, list | np.ndarray) else cell

    mixed = [name for name, kind in frame.dtypes.items() if name != GEOMETRY and kind == "O"]
    return frame.assign(**{name: frame[name].map(plain).astype(object) for name in mixed})


def unique_names(titles: Iterable[str]) -> list[str]:
    """The titles with each repeat numbered, as in `count`, `count #2`."""
    uses: dict[str, int] = {}
    found = []
    for title in titles:
        uses[title] = uses.get(title, 0) + 1
        found.append(title if uses[title] == 1 else f"{title} #{uses[title]}")
    return found


def check_width(source: str, columns: int) -> None:
    """Refuses a table of more than `MAX_COLUMNS` columns."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has over {MAX_COLUMNS:,} columns, the limit; split it")
