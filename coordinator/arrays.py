"""Names for the array types used throughout, and ranges of their items."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names are for readers: numpy's stubs mistake the type of too many results, such as bincount's.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
BLOCK = 2**16  # items, whose intermediate results stay in the processor's cache


def blocks(length: int, item_size: int = 1) -> list[slice]:
    step = max(BLOCK // item_size, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def whole_blocks(ordered: Ints, item_size: int = 1) -> list[slice]:
    """As `blocks`, but equal numbers stay together."""
    firsts = ordered[[each.start for each in blocks(len(ordered), item_size)]]
    starts = np.unique(np.searchsorted(ordered, firsts)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(ordered)])]


def compacted(values: NDArray[Any], kept: Bools) -> NDArray[Any]:
    """As `values[kept]`, but written over the values."""
    end = 0
    for rows in blocks(len(values)):
        own = values[rows][kept[rows]]
        values[end : end + len(own)] = own
        end += len(own)
    return values[:end]


def looked_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """As `table[codes]`, which is slower for codes of a byte or two."""
    found = np.empty(len(codes), table.dtype)
    for rows in blocks(len(codes)):
        found[rows] = table.take(codes[rows])
    return found


def remainder(numbers: Ints, divisor: int) -> Ints:
    """As `%`, which numpy takes several times as long for."""
    return numbers - numbers // divisor * divisor


def spread_out(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """The ranges from each `first` of length `count`, joined, and which each item belongs to."""
    which = np.repeat(np.arange(len(first)), count)
    return np.arange(len(which)) + (first - np.cumsum(count) + count)[which], which


def deviation(values: Floats) -> float:
    """As `np.std`, without a second array of their size."""
    flat, mean = values.ravel(), values.mean()
    squares = sum(((flat[rows] - mean) ** 2).sum() for rows in blocks(len(flat)))
    return float(np.sqrt(squares / len(flat)))


def search_within(ordered: Ints, starts: Ints, ends: Ints, wanted: Ints) -> Ints:
    """As `np.searchsorted`, each in a range of its own. Only those need be in order."""
    for power in reversed(range(int((ends - starts).max(initial=0)).bit_length())):
        last = starts + (2**power - 1)
        starts = starts + 2**power * ((last < ends) & (ordered.take(last, mode="clip") < wanted))
    return starts
