"""Columns as a code for each row, so that each distinct cell is looked at only once."""

from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints, blocks, looked_up


def is_coded(cells: "pd.Series") -> bool:
    """Whether the column is categorical, and so has a code for each row already."""
    return isinstance(cells.dtype, pd.CategoricalDtype)


def coded(cells: "pd.Series") -> tuple[Ints, Ints]:
    """Returns a code for each row, and the first row that has each code.

    Equal cells share a code, and codes count up as new cells appear. They may be as narrow as a
    byte, so arithmetic on them can overflow.
    """
    if not is_coded(cells) or (codes := _codes(cells)).min(initial=0) < 0:
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    first, is_new = (
        np.full(len(cells.cat.categories), len(codes)),
        np.ones(len(cells.cat.categories), bool),
    )
    for rows in blocks(len(codes)):
        new = rows.start + np.flatnonzero(is_new.take(codes[rows]))
        np.minimum.at(first, codes[new], new)
        is_new[codes[new]] = False
        if not is_new.any():
            break
    order = np.argsort(first)
    if (np.diff(order) < 0).any():
        codes = looked_up(np.argsort(order).astype(codes.dtype), codes)
    return codes, first[order[: np.count_nonzero(~is_new)]]


def coded_together(table: pd.DataFrame) -> tuple[Ints, Ints]:
    """As `coded`, for whole rows."""
    codes, first = coded(table.iloc[:, 0])
    for column in range(1, table.shape[1]):
        others = coded(table.iloc[:, column])[0]
        if not np.array_equal(looked_up(others[first], codes), others):
            pairs = others.astype(np.int64) * len(first) + codes
            codes, first = coded(pd.Series(pairs, copy=False))
    return codes, first


def holds(cells: "pd.Series", test: Callable[["pd.Series"], "pd.Series"]) -> Bools:
    """Whether the test is true of each row's text. Categories are tested once each."""
    if not is_coded(cells):
        return np.asarray(test(cells), bool)
    found = np.asarray(test(pd.Series(cells.cat.categories)), bool)
    if found.all() or not found.any():
        return np.full(len(cells), found.any())
    return looked_up(found, _codes(cells))


def spelt_out(cells: "pd.Series") -> "pd.Series":
    """A categorical column as its plain values. Any other is returned as it is."""
    if not is_coded(cells):
        return cells
    text = cells.cat.categories.array.take(_codes(cells), allow_fill=True)
    return pd.Series(text, cells.index, name=cells.name)


def _codes(cells: "pd.Series") -> Ints:
    return np.asarray(cast(pd.Categorical, cells.array).codes)
