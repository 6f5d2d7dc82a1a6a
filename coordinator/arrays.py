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
    """Slices that cover `length` items, in pieces that fit the processor's cache.

    `item_size` is how many numbers each item stands for.
    """
    step = max(BLOCK // item_size, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def whole_blocks(ordered: Ints, item_size: int = 1) -> list[slice]:
    """As `blocks` over a sorted array, but no slice parts a run of equal numbers."""
    firsts = ordered[[each.start for each in blocks(len(ordered), item_size)]]
    starts = np.unique(np.searchsorted(ordered, firsts)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(ordered)])]


def compacted(values: NDArray[Any], kept: Bools) -> NDArray[Any]:
    """Returns `values[kept]`, written over the start of `values` to save memory."""
    end = 0
    for rows in blocks(len(values)):
        own = values[rows][kept[rows]]
        values[end : end + len(own)] = own
        end += len(own)
    return values[:end]


def looked_up(table: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """Returns `table[codes]`, faster than numpy's indexing for codes of a byte or two."""
    found = np.empty(len(codes), table.dtype)
    for rows in blocks(len(codes)):
        found[rows] = table.take(codes[rows])
    return found


def remainder(numbers: Ints, divisor: int) -> Ints:
    """Returns `numbers % divisor`, several times as fast as numpy's operator."""
    return numbers - numbers // divisor * divisor


def spread_out(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """The ranges from each `first` of length `count`, joined, and which each item belongs to."""
    which = np.repeat(np.arange(len(first)), count)
    return np.arange(len(which)) + (first - np.cumsum(count) + count)[which], which


def deviation(values: Floats) -> float:
    """The standard deviation, as `np.std` gives it but with no copy of the values."""
    flat, mean = values.ravel(), values.mean()
    squares = sum(((flat[rows] - mean) ** 2).sum() for rows in blocks(len(flat)))
    return float(np.sqrt(squares / len(flat)))


def search_within(ordered: Ints, starts: Ints, ends: Ints, wanted: Ints) -> Ints:
    """Where each `wanted` number belongs in its own range `ordered[start:end]`.

    The result is an index into `ordered`, as from `np.searchsorted`. Only the ranges need be
    sorted.
    """
    for power in reversed(range(int((ends - starts).max(initial=0)).bit_length())):
        last = starts + (2**power - 1)
        starts = starts + 2**power * ((last < ends) & (ordered.take(last, mode="clip") < wanted))
    return starts
