"""Fits the default law by expectation maximisation over the paths that people may have taken."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize, nnls
from scipy.sparse.linalg import LinearOperator, cg

from coordinator.arrays import Floats, Ints
from coordinator.progress import track
from coordinator.transit.delays import Delays, PathDelays
from coordinator.transit.hours import OF_THE_DAY, PAIR, USUAL, Hours
from coordinator.transit.journeys import Journeys, in_chunks
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths

_ROUNDS = 12
# At first the run times may be far off. So no journey is taken for a straggler, and the delays
# come from pairs with one plain way; a pair with two could not tell which is the slow one.
_PLAIN_ROUNDS = 3
_HOURS_ROUNDS = (6, 9)
_ENTRY, _EXIT, _CHANGE = 3.0, 1.0, 4.0  # minutes, before any journey is seen
_DISLIKE = np.array([0.4, 0.8])
_OPEN_MIND = 0.25  # a strong rule at the start would hide a slow path that many take
_DISLIKE_DOUBT = np.array([0.15, 0.6])
# Durations say little about choice, so all the journeys together count as this many.
_CHOICE_EVIDENCE = 2000
_LEAST_MINUTES = 0.2
_NEGLIGIBLE_WEIGHT = 1e-3


def fit_delays(journeys: Journeys, paths: Paths) -> Delays:
    design = _Design(paths)
    journeys = journeys[np.argsort(journeys.pair, kind="stable")]  # look-ups then stay in the cache
    order = np.argsort(paths.key)
    link_minutes, move_minutes = design.minutes()
    delays = Delays(
        link_minutes, move_minutes, np.array([4, 0.5, 3]), np.array([0.03]), _DISLIKE * _OPEN_MIND,
        paths.key[order], np.zeros(len(paths)), Hours({}),
    )  # fmt: skip
    extra = np.zeros(len(journeys))
    plain = np.where(delays.on(paths).by_rule * paths.twins > 0.7, 1, 1e-6)
    for turn in track(range(_ROUNDS), "Fitting delays", _ROUNDS):
        law = delays.on(paths)
        riders, ordinary, error, squared, excess = _expect(
            law, journeys, paths, extra, turn < _PLAIN_ROUNDS
        )
        trust = plain if turn < _PLAIN_ROUNDS else 1
        variance = _variance(law, ordinary * trust, squared * trust)
        weight = ordinary * trust / (variance[0] + law.traits @ variance[1:])
        design.update(law.minutes + error / (ordinary + 1e-12), weight)
        link_minutes, move_minutes = design.minutes()
        delays = replace(
            delays, link_minutes=link_minutes, move_minutes=move_minutes, variance=variance
        )
        if turn >= _PLAIN_ROUNDS - 1:
            stragglers = np.clip([1 - ordinary.sum() / len(journeys)], 0.002, 0.2)
            dislike = _dislike(law, paths, riders)
            delays = replace(
                delays, stragglers=stragglers, dislike=dislike, path_riders=riders[order]
            )
        if turn in _HOURS_ROUNDS:
            terms = (*USUAL, *OF_THE_DAY)
            extra = Hours.fit(journeys, law.trips, excess + extra, terms).extra(
                journeys, law.trips, terms
            )
            extra -= extra.mean()
    trips = delays.on(paths).trips
    excess = journeys.minutes - trips.minutes[np.searchsorted(trips.pairs, journeys.pair)]
    return replace(delays, hours=Hours.fit(journeys, trips, excess, (*USUAL, PAIR, *OF_THE_DAY)))


def _expect(
    law: PathDelays, journeys: Journeys, paths: Paths, extra: Floats, lenient: bool
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Each path's riders, ordinary riders, and their errors and squares; each journey's error."""
    sums, excess = np.zeros((4, len(paths))), np.zeros(len(journeys))
    for rows, choices in in_chunks(journeys, paths):
        chance, ordinary, error = law.explain(choices, extra[rows])
        ordinary = chance if lenient else ordinary
        for total, terms in zip(
            sums, (chance, ordinary, ordinary * error, ordinary * error**2), strict=True
        ):
            total += np.bincount(choices.path, terms, len(paths))
        excess[rows] = choices.by_journey(chance * error)
    return sums[0], sums[1], sums[2], sums[3], excess


def _variance(law: PathDelays, riders: Floats, squared: Floats) -> Floats:
    root = np.sqrt(riders) / law.minutes
    columns = np.column_stack([np.ones(len(root)), law.traits])
    fitted: Floats = nnls(columns * root[:, None], squared / (riders + 1e-12) * root)[0]
    return np.maximum(fitted, [0.25, 0, 0])  # times are often whole minutes


def _dislike(law: PathDelays, paths: Paths, riders: Floats) -> Floats:
    """The rule of choice, (5) in the paper, that best explains who rode where."""
    riders = riders * min(1, _CHOICE_EVIDENCE / riders.sum())
    pair = np.unique(paths.pair, return_inverse=True)[1]
    of_pair = np.bincount(pair, riders)[pair]

    def loss(dislike: Floats) -> tuple[float, Floats]:
        shares = paths.shares(-law.traits @ dislike - np.log(paths.twins))
        away = (dislike - _DISLIKE) / _DISLIKE_DOUBT
        value = away @ away / 2 - riders @ np.log(shares + 1e-300)
        return float(value), away / _DISLIKE_DOUBT + (riders - of_pair * shares) @ law.traits

    return minimize(loss, _DISLIKE, jac=True, method="L-BFGS-B", bounds=[(0.02, 2), (0, 6)]).x


class _Design:
    """Every link's and move's minutes as a sum of effects, from the general to the particular.

    An effect that few journeys bear on stays near 0, so that it falls back on the general one.
    """

    def __init__(self, paths: Paths) -> None:
        network = paths.network
        links, before = len(network.line), network.before
        kind = np.select(
            [before < 0, network.after < 0, network.is_change], [_ENTRY, _EXIT, _CHANGE], 0
        )
        self._start = np.r_[network.minutes, kind]
        self._effects = _effects(network)
        rows = np.r_[paths.owner, paths.owner, np.arange(len(paths))]
        columns = np.r_[paths.link, links + paths.move, 2 * links + paths.last_link]
        self._uses = sparse.csr_array(
            (np.ones(len(rows)), (rows, columns)), (len(paths), len(self._start))
        )
        # Riding on through a station has no effects, and would only slow the products.
        self._open_uses = self._uses @ sparse.diags_array(1.0 * (np.diff(self._effects.indptr) > 0))
        self._open_uses.eliminate_zeros()
        self._values = np.zeros(self._effects.shape[1])
        self._links = links

    def minutes(self) -> tuple[Floats, Floats]:
        total = self._start + self._effects @ self._values
        total = np.maximum(total, _LEAST_MINUTES * (self._start > 0))
        return total[: self._links], total[self._links :]

    def update(self, target: Floats, weight: Floats) -> None:
        """Ridge regression; the effects are scaled to a prior variance of 1."""
        rows = np.flatnonzero(weight > _NEGLIGIBLE_WEIGHT)
        uses, effects = self._open_uses[rows], self._effects
        weighted = (sparse.diags_array(weight[rows]) @ uses).T.tocsr()
        gram = weighted @ uses
        pull = effects.T @ (weighted @ (target - self._uses @ self._start)[rows])
        system = LinearOperator(
            (len(pull),) * 2, lambda values: effects.T @ (gram @ (effects @ values)) + values
        )
        scaling = sparse.diags_array(1 / (1 + (effects * (gram @ effects)).sum(0)))
        self._values = cg(system, pull, self._values, rtol=1e-7, maxiter=150, M=scaling)[0]


def _effects(network: Network) -> sparse.csr_array:
    """(links and moves, effects). Each entry is the effect's prior standard deviation."""
    links, before, after = len(network.line), network.before, network.after
    link, entry, leaving = np.arange(links), np.flatnonzero(before < 0), np.flatnonzero(after < 0)
    change = np.flatnonzero(network.is_change)
    rails = np.minimum(network.start, network.end) * len(network.names) + np.maximum(
        network.start, network.end
    )
    line, at = network.line, network.start[after]
    boarding = np.r_[entry, change]
    groups: list[tuple[Ints, Ints, Floats | float]] = [
        (link, link * 0, 0.3 * network.minutes),
        (link, link * 0, 0.5),
        (link, line, 0.2 * network.minutes),
        (link, rails, 0.3 + 0.25 * network.minutes),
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
