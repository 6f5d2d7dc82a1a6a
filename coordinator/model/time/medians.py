"""Medians of many small groups, by sorting the rows of a table."""

import numpy as np

from coordinator.arrays import Floats, Ints


class Groups:
    """Sorts members into numbered groups once, for the medians of many sets of values.

    Results are by the group's number, and 0 for a number with no member.
    """

    def __init__(self, group: Ints) -> None:
        self._sizes = np.bincount(group)
        # Faster than argsort, as the processor sorts plain numbers several at a time.
        order = group << 32
        order |= np.arange(len(group))
        order.sort()
        order &= 2**32 - 1
        # Groups of like size share a table, whose spare cells point past the last member.
        self._tables: list[tuple[Ints, Ints]] = []
        kinds = np.frexp(self._sizes)[1]
        for kind in np.flatnonzero(np.bincount(kinds)[1:]) + 1:
            numbers = np.flatnonzero(kinds == kind)
            sizes = self._sizes[numbers, None]
            table = np.full((len(numbers), sizes.max()), len(group))
            table[np.arange(sizes.max()) < sizes] = order[np.repeat(kinds == kind, self._sizes)]
            self._tables.append((numbers, table))

    def medians(self, values: Floats) -> Floats:
        """Each group's median, from a value for each member."""
        found = np.zeros(len(self._sizes))
        for numbers, ordered in self._ordered(values):
            found[numbers] = _middle(ordered, 0, self._sizes[numbers])
        return found

    def scales(self, misses: Floats) -> Floats:
        """Each group's usual miss, from the size of each member's.

        It is the median, or half the mean if that is more, as one reading alone misses by 0. The
        mean cuts off at ten times the usual miss, so that an outlier cannot set its own scale.
        """
        found = np.zeros(len(self._sizes))
        for numbers, ordered in self._ordered(misses):
            sizes = self._sizes[numbers]
            zeros = np.minimum(np.count_nonzero(ordered == 0, axis=1), sizes - 1)
            median, limit = _middle(ordered, 0, sizes), 10 * _middle(ordered, zeros, sizes)
            np.minimum(ordered, limit[:, None], out=ordered)
            totals = ordered.sum(1, where=np.arange(ordered.shape[1]) < sizes[:, None])
            found[numbers] = np.maximum(median, 0.5 * totals / sizes)
        return found

    def _ordered(self, values: Floats) -> list[tuple[Ints, Floats]]:
        values = np.append(values, np.inf)
        tables = [(numbers, values[table]) for numbers, table in self._tables]
        for _, table in tables:
            table.sort()
        return tables


def _middle(ordered: Floats, start: Ints | int, end: Ints) -> Floats:
    rows = np.arange(len(ordered))
    found: Floats = (ordered[rows, (start + end - 1) // 2] + ordered[rows, (start + end) // 2]) / 2
    return found
