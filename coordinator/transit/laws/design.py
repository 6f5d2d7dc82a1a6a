"""Every link's and move's minutes as a sum of effects, from the general to the particular.

An effect that few journeys bear on stays near 0, so that it falls back on the general one.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from coordinator.arrays import Floats, Ints
from coordinator.transit.laws.delays import SPLIT_MINUTES
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths
from coordinator.transit.paths.waits import PARTS

# Minutes to enter, leave and change, before any journey is seen.
_WITH_WAITS, _WITHOUT_WAITS = (3.0, 1.0, 4.0), (1.5, 1.0, 2.0)
# The weight on each part of the waits, and its doubt. Trains count as punctual once they prove so.
_ON_WAITS, _WAIT_DOUBT = np.array([1, 1, 0]), np.array([0.3, 0.5, 0.3])
_LEAST_MINUTES = 0.2
_NEGLIGIBLE_WEIGHT = 1e-3


def assumed_minutes(network: Network) -> tuple[Floats, Floats, Floats]:
    """Return what `Design.minutes` would before any journey is seen."""
    kinds = [network.before < 0, network.after < 0, network.is_change]
    moves = np.select(kinds, _WITHOUT_WAITS if network.service else _WITH_WAITS, network.stay)
    return network.minutes, moves, _ON_WAITS


class Design:
    """Fits the minutes of links and moves to those of paths, by ridge regression.

    The last terms are the weights on the scheduled waits.
    """

    def __init__(self, paths: Paths) -> None:
        network = paths.network
        links = len(network.line)
        self._start = np.concatenate(assumed_minutes(network))
        self._effects = sparse.block_diag(
            [_effects(network), sparse.diags_array(_WAIT_DOUBT)], "csr"
        )
        rows = np.r_[paths.owner, paths.owner, np.arange(len(paths))]
        columns = np.r_[paths.link, links + paths.move, 2 * links + paths.last_link]
        uses = sparse.csr_array(
            (np.ones(len(rows)), (rows, columns)), (len(paths), len(self._start))
        )
        self._assumed = uses @ self._start + SPLIT_MINUTES * paths.total(paths.is_split)
        # Riding on through a station has no effects, and would only slow the products.
        self._uses = uses @ sparse.diags_array(1.0 * (np.diff(self._effects.indptr) > 0))
        self._uses.eliminate_zeros()
        self._values = np.zeros(self._effects.shape[1])
        self._links = links

    def minutes(self) -> tuple[Floats, Floats, Floats]:
        """Return the minutes of each link and of each move, and the weights on the waits."""
        total = self._start + self._effects @ self._values
        total = np.maximum(total, np.minimum(_LEAST_MINUTES, self._start))
        return total[: self._links], total[self._links : -PARTS], total[-PARTS:]

    def update(self, weight: Floats, means: Floats, scatter: Floats, is_settled: bool) -> None:
        """Take a Newton step. The effects are scaled to a prior variance of 1.

        `means` has, for each path, the parts of the waits and the minutes taken. `scatter` has
        their weighted products within the paths, which tell the weights on the waits. Once the
        weights are settled, the last curvature serves again, as it is most of the work.
        """
        size, effects, waits = len(self._start), self._effects, means[:, :PARTS]
        last = sparse.eye_array(PARTS, size, k=size - PARTS, format="csr")
        uses = self._uses + sparse.csr_array(waits) @ last if waits.any() else self._uses
        if not is_settled:
            rows = np.flatnonzero(weight > _NEGLIGIBLE_WEIGHT)
            some = uses[rows]
            self._gram = (sparse.diags_array(weight[rows]) @ some).T.tocsr() @ some
            self._gram += last.T @ sparse.csr_array(scatter[:PARTS, :PARTS]) @ last
            self._scaling = sparse.diags_array(1 / (1 + (effects * (self._gram @ effects)).sum(0)))
        added, gram, back = effects @ self._values, self._gram, effects.T.tocsr()
        left = means[:, PARTS] - self._assumed - waits @ _ON_WAITS - uses @ added
        left *= np.where(weight > _NEGLIGIBLE_WEIGHT, weight, 0)
        within = scatter[:PARTS] @ np.r_[-_ON_WAITS - added[-PARTS:], 1]
        pull = back @ (left @ uses + within @ last + gram @ added)
        system = LinearOperator(
            (len(pull),) * 2, lambda values: back @ (gram @ (effects @ values)) + values
        )
        self._values = cg(system, pull, self._values, rtol=1e-7, maxiter=150, M=self._scaling)[0]


def _effects(network: Network) -> sparse.csr_array:
    """(links and moves, effects). Each entry is the effect's prior standard deviation."""
    links, before, after = len(network.line), network.before, network.after
    link, entry, leaving = np.arange(links), np.flatnonzero(before < 0), np.flatnonzero(after < 0)
    change = np.flatnonzero(network.is_change)
    line, at = network.line, network.start[after]
    boarding = np.r_[entry, change]
    groups: list[tuple[Ints, Ints, Floats | float]] = [
        (link, link * 0, 0.3 * network.minutes),
        (link, link * 0, 0.5),
        (link, line, 0.2 * network.minutes),
        (link, network.stretch, 0.3 + 0.25 * network.minutes),
        (link, link, 0.3),
        (links + np.r_[entry, leaving], np.zeros(2 * links), 1.5),
        (links + boarding, line[after[boarding]], 1.0),
        (links + boarding, after[boarding], 0.6),
        (links + entry, at[entry], 0.6),
        (links + leaving, network.end[before[leaving]], 0.6),
        (links + leaving, before[leaving], 0.4),
        (links + change, change * 0, 1.5),
        (links + change, at[change], 0.7),
        (links + change, change, 0.8),
    ]
    blocks = []
    for rows, keys, size in groups:
        column = pd.factorize(keys)[0]
        shape = (links + len(before), column.max(initial=-1) + 1)
        blocks.append(sparse.csr_array((np.broadcast_to(size, len(rows)), (rows, column)), shape))
    return sparse.hstack(blocks, format="csr")
