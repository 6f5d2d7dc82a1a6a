"""Where a model has counts. Maps, totals, `place` and `train --from` need them; experts do not."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.observations.grouping import group_rows


@dataclass(frozen=True)
class Sites:
    """The places that a model has counts for, as arrays with a row for each."""

    positions: Ints  # (n, 2)
    levels: Ints  # (n, covariates + 1)
    rows: Ints  # (n,)
    values: Floats  # (n,), means
    latest: Floats  # (n,), the mean in the last year with a count; NaN if that is a spike
    years: Ints  # (n,), that year; 0 if unknown
    keys: Ints  # (n,), by which an expert with time knows the site; else -1
    is_learnt: Bools  # (n,); not so where `train --from` kept an expert that had not seen it

    def __getitem__(self, rows: Bools) -> "Sites":
        return Sites(*(each[rows] for each in vars(self).values()))

    def __add__(self, other: "Sites") -> "Sites":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Sites(*map(np.concatenate, pairs))

    @classmethod
    def plain(cls, positions: Ints, levels: Ints, rows: Ints, values: Floats) -> "Sites":
        """Sites of which no street, year or name is known."""
        none = np.zeros(len(rows), int)
        return cls(
            positions,
            np.column_stack([levels, none]),
            rows,
            values,
            values,
            none,
            none - 1,
            none == 0,
        )

    def merged(self) -> "Sites":
        """One site for all the rows that share a position, levels and key."""
        group = group_rows(self.positions, self.levels, self.keys)
        first, rows = np.unique(group, return_index=True, return_counts=True)[1:]
        years = np.zeros(len(rows), int)
        np.maximum.at(years, group, self.years)
        counts = (self.years == years[group]) & ~np.isnan(self.latest)
        with np.errstate(invalid="ignore"):
            latest = np.bincount(group, np.where(counts, self.latest, 0)) / np.bincount(
                group, counts
            )
        values = np.bincount(group, self.values) / rows
        return Sites(
            self.positions[first],
            self.levels[first],
            rows,
            values,
            latest,
            years,
            self.keys[first],
            rows > 0,
        )
