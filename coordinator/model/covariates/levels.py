"""What follows from rows of levels: their classes, their terms and their shares of tables."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from coordinator.arrays import Floats, Ints
from edge.expert.covariates import FRACTION_BITS, ONE
from edge.expert.terms import MOST_ENTRIES


def tags(levels: Ints, tagged: int) -> Ints:
    """Each row's tag: its class + 1 in the covariate at index `tagged`, or 0 if that is -1.

    The tagged covariate is the one whose classes the kernel tells apart.
    """
    return (levels[:, tagged] >> FRACTION_BITS) + 1 if tagged >= 0 else np.zeros(len(levels), int)


def term_keys(starts: Sequence[int], levels: Ints) -> Ints:
    """(n, keys): the key of each row's street, then of each pair of its covariates.

    An expert may hold a term, which is an offset, under any such key. The key 0 stands for none.
    """
    entries = (levels[:, :-1] + ONE // 2 >> FRACTION_BITS) + np.array(starts, int)
    pairs = np.array(list(combinations(range(len(starts)), 2)), int).reshape(-1, 2)
    first, second = entries[:, pairs[:, 0]], entries[:, pairs[:, 1]]
    return np.column_stack([levels[:, -1], (first << 8 | second) * (second < MOST_ENTRIES)])


def membership_matrix(sizes: Sequence[int], levels: Ints) -> Floats:
    """(n, entries): how much of each entry of tables of these sizes a row takes."""
    tables = [
        1 - np.abs(levels[:, i, None] / ONE - np.arange(size)) for i, size in enumerate(sizes)
    ]
    return np.maximum(np.hstack([np.empty((len(levels), 0)), *tables]), 0)


def interpolated(tables: Sequence[Floats], levels: Ints) -> Floats:
    """(tables, n): each covariate's table at each row's level."""
    found = [
        np.interp(levels[:, i] / ONE, np.arange(len(each)), each) for i, each in enumerate(tables)
    ]
    return np.reshape(found, (len(tables), len(levels)))
