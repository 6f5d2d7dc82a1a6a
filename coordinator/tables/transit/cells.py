"""A column's distinct cells. Millions of rows have few, so each is parsed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_missing, to_floats
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet


@dataclass(frozen=True)
class Cells:
    """Holds a column's distinct cells, and which of them each row has."""

    sheet: Sheet
    column: str
    codes: Ints  # each row's place in `text`
    text: "pd.Series"  # empty where missing, and with no full-width forms

    @classmethod
    def of(cls, sheet: Sheet, column: str, layout: Layout) -> "Cells":
        """Gather a column's distinct cells, with the marks for no value made empty."""
        codes, text = sheet.distinct(column)
        if not text.str.isascii().all():
            text = text.str.normalize("NFKC")
        text = text.str.removeprefix("'")  # a spreadsheet's mark of text
        return cls(sheet, column, codes, text.where(~is_missing(text, layout), ""))

    @cached_property
    def known(self) -> Bools:
        """Tell whether each distinct cell has a value."""
        return np.asarray(self.text != "")

    @cached_property
    def numbers(self) -> Floats:
        """Read each distinct cell as a number; NaN where it is none."""
        # Among whole numbers, 1,041 and 1.041 are minutes too, and no fractions.
        grouped = self.text.str.fullmatch(r"[12][,.'’ ]\d{3}")
        if not grouped.any() or self.text[~grouped].str.contains("[.,]").any():
            return to_floats(self.text)
        return to_floats(self.text.where(~grouped, self.text.str.replace(r"\D", "", regex=True)))

    @cached_property
    def are_numbers(self) -> bool:
        """Tell whether most of the rows that have a value have a number."""
        rows = np.bincount(self.codes)
        return bool(rows[~np.isnan(self.numbers)].sum() > rows[self.known].sum() / 2)

    @property
    def words(self) -> set[str]:
        """Return the words of the column's name."""
        return set(names.words(self.column))

    def error(self, wrong: Bools, problem: str) -> InputError:
        """Make an error about the first row that has one of the `wrong` distinct cells."""
        return self.sheet.error(wrong[self.codes], self.column, problem)
