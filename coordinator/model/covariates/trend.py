"""What the covariates alone say of a value: a GP over their tables, singly and in pairs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, cho_factor, cho_solve

from coordinator.arrays import Floats, Ints
from coordinator.model.covariates.codings import Coding, all_memberships, side_by_side
from edge.expert.covariates import FRACTION_BITS, ONE
from edge.expert.terms import MOST_ENTRIES

# Prior variances, where the values have 1. Fitting them for each city gained nothing.
_CLASS, _NUMBER, _PAIR = 0.4, 0.1, 0.02
_OWN = 0.07  # the share of a ranked class's effect, or a knot's, that is like no other's
_RANK_LENGTH, _NUMBER_LENGTH = 3, 1.7  # in ranks, and in standard deviations
_NOISE = 1.5  # times what is left: neighbours repeat one another
_MOST_PAIR_ENTRIES = 1200
_MOST_LEVERAGED = 20_000  # with more rows, none matters to its own trend


class Trend:
    """A regression of values on these rows' covariates, set up once for many fits.

    Its features are a constant, each table entry, and each two entries of two covariates.
    """

    def __init__(self, codings: Sequence[Coding], levels: Ints, tagged: int) -> None:
        self.codings, self.levels, self.tagged = tuple(codings), levels, tagged
        self._sizes = sizes = [coding.count + 1 for coding in codings]
        self._starts = np.cumsum([0, *sizes])
        self._pairs = _affordable_pairs(sizes, tagged)
        self.members = members = all_memberships(codings, levels)
        rows = len(levels)
        nearest = levels[:, :-1] + ONE // 2 >> FRACTION_BITS
        together = [
            indicator(nearest[:, i] * sizes[j] + nearest[:, j], sizes[i] * sizes[j])
            for i, j in self._pairs
        ]
        self._design = side_by_side([indicator(np.zeros(rows, int), 1), *members, *together], rows)
        self._factor = self._prior_factor(codings, members, tagged)
        gram = (self._design.T @ self._design).toarray()
        self._gram = self._factor.T @ gram @ self._factor

    def fit(self, y: Floats) -> tuple[float, list[Floats], Floats, Floats]:
        """Returns the base, each covariate's offsets, the pairs' offsets and the leverages.

        The leverages are (2, rows): how much of a row's value, and of its street's, the row's own
        trend takes on.
        """
        centre, variance = float(y.mean()), max(float(y.var()), 1e-12)
        pull, left = self._factor.T @ (self._design.T @ (y - centre)), 0.4
        for _ in range(2):
            solver = cho_factor(self._gram + _NOISE * left * np.eye(len(pull)))
            weights = self._factor @ cho_solve(solver, pull)
            left = max(float(np.mean((y - centre - self._design @ weights) ** 2)) / variance, 1e-3)
        leverage = np.zeros((2, len(y)))
        if len(y) <= _MOST_LEVERAGED:
            doubt = self._factor @ cho_solve(solver, self._factor.T)
            _, street, rows = np.unique(self.levels[:, -1], return_inverse=True, return_counts=True)
            sums = indicator(street, len(rows)).T @ self._design
            own, streets = ((each * (each @ doubt)).sum(1) for each in (self._design, sums))
            leverage = np.array([own, (streets / rows)[street]])
        base, *tables = self._split(weights)
        pairs = np.zeros((min(self._starts[-1], MOST_ENTRIES),) * 2)
        for (i, j), table in zip(self._pairs, tables[len(self._sizes) :], strict=True):
            block = tuple(slice(self._starts[each], self._starts[each + 1]) for each in (i, j))
            pairs[block] = table.reshape(self._sizes[i], -1)
        return centre + float(base[0]), tables[: len(self._sizes)], pairs, leverage

    def _split(self, by_feature: Floats) -> list[Floats]:
        sizes = [1, *self._sizes, *(self._sizes[i] * self._sizes[j] for i, j in self._pairs)]
        return np.split(by_feature, np.cumsum(sizes)[:-1])

    def _prior_factor(
        self, codings: Sequence[Coding], members: list[sparse.csr_array], tagged: int
    ) -> Floats:
        """F, such that the features' weights have the covariance F Fᵀ."""
        roots = [
            np.linalg.cholesky(_likeness(*each)) for each in zip(codings, members, strict=True)
        ]
        factor: Floats = block_diag(
            [[10.0]],
            *(
                root * np.sqrt(_NUMBER if coding.knots else _CLASS)
                for root, coding in zip(roots, codings, strict=True)
            ),
            *(np.kron(roots[i], roots[j]) * np.sqrt(_PAIR) for i, j in self._pairs),
        )
        _, *tables = self._split(factor)  # views
        # What is missing is expected to be as it usually is, for the class if there is one.
        usual = [_usual(member.sum(0)[None], 0)[0] for member in members]
        for (i, j), table in zip(self._pairs, tables[len(codings) :], strict=True):
            if tagged in (i, j):
                other, by_class = i + j - tagged, table.reshape(self._sizes[i], self._sizes[j], -1)
                by_class = by_class if tagged == i else by_class.swapaxes(0, 1)
                own = _usual((members[tagged].T @ members[other]).toarray(), usual[other])
                by_class[:, -1] += np.einsum("ce,cef->cf", own, by_class)
                by_class[:, -1] += (own - usual[other]) @ tables[other]
        for table, shares in zip(tables, usual, strict=False):
            table[-1] += shares @ table
        return factor


def indicator(group: Ints, groups: int) -> sparse.csr_array:
    """A sparse (rows, groups) matrix, with a 1 in the column of each row's group."""
    rows = len(group)
    return sparse.csr_array((np.ones(rows), (np.arange(rows), group)), (rows, groups))


def _affordable_pairs(sizes: list[int], tagged: int) -> list[tuple[int, int]]:
    pairs, room = [], _MOST_PAIR_ENTRIES
    for i, j in sorted(combinations(range(len(sizes)), 2), key=lambda pair: tagged not in pair):
        if sum(sizes[: j + 1]) <= MOST_ENTRIES and sizes[i] * sizes[j] <= room:
            pairs.append((i, j))
            room -= sizes[i] * sizes[j]
    return pairs


def _likeness(coding: Coding, member: sparse.csr_array) -> Floats:
    """The correlation between the effects of a covariate's table entries."""
    place = coding.ranks / _RANK_LENGTH
    if coding.knots:
        knots = np.log(coding.knots) if coding.knots[0] > 0 else np.array(coding.knots)
        spread = np.sqrt(np.cov(knots, aweights=member.sum(0)[:-1] + 1, ddof=0))
        place[:-1] = knots / (_NUMBER_LENGTH * spread or 1)
    alike: Floats = (1 - _OWN) * np.nan_to_num(np.exp(-((place[:, None] - place) ** 2) / 2))
    np.fill_diagonal(alike, 1)
    if not coding.knots:  # a rank above all that were counted goes on the way that they point
        line = np.nan_to_num(place - 1)
        alike += np.outer(line, line)
    return alike


def _usual(counts: Floats, otherwise: Floats | float) -> Floats:
    """Each row as shares of the entries but the last, drawn toward `otherwise`."""
    known = counts + otherwise
    known[:, -1] = 0
    shares: Floats = known / np.maximum(known.sum(1, keepdims=True), 1e-9)
    return shares
