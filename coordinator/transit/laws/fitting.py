"""Fits the default law by expectation maximisation over the paths that people may have taken."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import minimize, nnls

from coordinator.arrays import Floats
from coordinator.progress import track
from coordinator.transit.journeys import Choices, Journeys, in_chunks
from coordinator.transit.laws.delays import Delays, PathDelays
from coordinator.transit.laws.design import Design, assumed_minutes
from coordinator.transit.laws.hours import OF_THE_DAY, PAIR, USUAL, Hours
from coordinator.transit.paths import PLAIN_SHARE, Paths
from coordinator.transit.paths.waits import PARTS

_ROUNDS = 12
# At first the run times may be far off. So no journey is taken for a straggler, and the delays
# come from pairs with one plain way; a pair with two could not tell which is the slow one.
_PLAIN_ROUNDS = 3
_HOURS_ROUND = 7
_SETTLED_ROUNDS = (6, 7, 10, 11)  # in which the paths' weights are much as in the one before
_DISLIKE = np.array([0.4, 0.8])
_OPEN_MIND = 0.25  # a strong rule at the start would hide a slow path that many take
_DISLIKE_DOUBT = np.array([0.15, 0.6])
# Durations say little about choice, so all the journeys together count as this many.
_CHOICE_EVIDENCE = 2000
_RULE_JOURNEYS = 30.0
_WAIT_VARIANCE = 1 / 3  # of a uniform wait, over its mean squared


def fit_delays(journeys: Journeys, paths: Paths) -> Delays:
    """Fit the default law to journeys on these paths.

    Without exit times there is nothing to learn, and the network's own minutes stand.
    """
    (link_minutes, move_minutes, on_waits), none = assumed_minutes(paths.network), np.zeros(0)
    delays = Delays(
        link_minutes,
        move_minutes,
        variance=np.array([4, 0.5, 3]),
        stragglers=np.array([0.03]),
        dislike=_DISLIKE,
        wait_weights=np.r_[on_waits, _WAIT_VARIANCE],
        rule_journeys=np.array([_RULE_JOURNEYS]),
        path_keys=none.astype(int),
        path_riders=none,
        path_offered=none,
        hours=Hours({}),
    )
    if not journeys.are_timed:
        return delays
    journeys = journeys[np.argsort(journeys.pair, kind="stable")]  # look-ups then stay in the cache
    journeys, order = replace(journeys, count=journeys.evidence), np.argsort(paths.key)
    delays = replace(delays, dislike=_DISLIKE * _OPEN_MIND, path_keys=paths.key[order])
    design, chunks, extra = Design(paths), list(in_chunks(journeys, paths)), np.zeros(len(journeys))
    for turn in track(range(_ROUNDS), "Fitting delays", _ROUNDS):
        law = delays.on(paths)
        seen = _Seen(law, chunks, extra, turn < _PLAIN_ROUNDS)
        if not turn:
            plain = np.where(seen.rule * paths.twins > PLAIN_SHARE, 1, 1e-6)
        riders = seen.ordinary * (plain if turn < _PLAIN_ROUNDS else 1)
        variance, spreads = _variance(law, riders, seen)
        weight = riders / spreads
        design.update(
            weight,
            *seen.regression(law.minutes, delays.wait_weights[:PARTS], weight),
            turn in _SETTLED_ROUNDS,
        )
        link_minutes, move_minutes, on_waits = design.minutes()
        delays = replace(
            delays,
            link_minutes=link_minutes,
            move_minutes=move_minutes,
            variance=variance[:3],
            wait_weights=np.r_[on_waits, variance[3]],
        )
        if turn >= _PLAIN_ROUNDS - 1:
            delays = replace(
                delays,
                stragglers=np.clip([1 - seen.ordinary.sum() / len(journeys)], 0.002, 0.2),
                dislike=_dislike(law, paths, seen, delays.dislike),
                path_riders=seen.riders[order],
            )
            if paths.network.service:
                delays = replace(delays, path_offered=_offered(delays.on(paths), chunks)[order])
        if turn == _HOURS_ROUND:
            terms = (*USUAL, *OF_THE_DAY)
            extra = Hours.fit(journeys, law.trips, seen.excess, terms).extra(
                journeys, law.trips, terms
            )
            extra -= np.average(extra, weights=journeys.count)
    law = delays.on(paths)
    excess = journeys.minutes - law.base(journeys)
    return replace(
        delays, hours=Hours.fit(journeys, law.trips, excess, (*USUAL, PAIR, *OF_THE_DAY))
    )


class _Seen:
    """The expectation step: sums for each path, and each journey's error."""

    def __init__(
        self,
        law: PathDelays,
        chunks: list[tuple[slice, Choices]],
        extra: Floats,
        is_lenient: bool,
    ) -> None:
        size, paths = len(law.minutes), chunks[0][1].paths
        self.riders, self.ordinary = np.zeros((2, size))  # the latter without stragglers
        self.excess = np.zeros(len(extra))
        # Of the parts of the waits, and of the error.
        self._sums, self._products = (
            np.zeros((PARTS + 1, size)),
            np.zeros((PARTS + 1, PARTS + 1, size)),
        )
        for rows, choices in chunks:
            chance, ordinary, error = law.explain(choices, extra[rows])
            self.excess[rows] = choices.by_journey(chance * error)
            count = choices.journeys.count[choices.journey]
            ordinary = count * (chance if is_lenient else ordinary)
            self.riders += np.bincount(choices.path, count * chance, size)
            self.ordinary += np.bincount(choices.path, ordinary, size)
            terms = dict(enumerate(choices.waits.parts.T if choices.waits else ())) | {PARTS: error}
            for i, term in terms.items():
                self._sums[i] += np.bincount(choices.path, ordinary * term, size)
            for i, j in combinations_with_replacement(terms, 2):
                self._products[i, j] += np.bincount(
                    choices.path, ordinary * terms[i] * terms[j], size
                )
                self._products[j, i] = self._products[i, j]
        self.rule = law.rule
        if paths.network.service:
            self.rule = paths.shares(np.log(_offered(law, chunks) + 1e-9))
        self._sums /= self.ordinary + 1e-12
        self._products /= self.ordinary + 1e-12
        self.squared_error, self.squared_wait = (
            self._products[PARTS, PARTS],
            self._products[:2, :2].sum((0, 1)),
        )

    def regression(
        self, minutes: Floats, on_waits: Floats, weight: Floats
    ) -> tuple[Floats, Floats]:
        """The means and the scatter that `Design.update` takes: of minutes, in place of errors."""
        taken = np.r_[np.eye(PARTS, PARTS + 1), [[*on_waits, 1]]]
        means = self._sums.T @ taken.T
        means[:, PARTS] += minutes
        scatter = self._products @ weight - (self._sums * weight) @ self._sums.T
        return means, taken @ scatter @ taken.T


def _offered(law: PathDelays, chunks: list[tuple[slice, Choices]]) -> Floats:
    """The riders that the rule alone gives each path, with the trains of their hours."""
    total = np.zeros(len(law.minutes))
    for _, choices in chunks:
        chance = law.chosen_by(law.utility, choices)
        total += np.bincount(
            choices.path, chance * choices.journeys.count[choices.journey], len(total)
        )
    return total


def _variance(law: PathDelays, riders: Floats, seen: _Seen) -> tuple[Floats, Floats]:
    """Its four coefficients, and each path's."""
    root = np.sqrt(riders) / law.minutes
    columns = np.column_stack([np.ones(len(root)), law.traits, seen.squared_wait])
    fitted: Floats = nnls(columns * root[:, None], seen.squared_error * root)[0]
    fitted = np.maximum(fitted, [0.25, 0, 0, 0])  # times are often whole minutes
    return fitted, columns @ fitted


def _dislike(law: PathDelays, paths: Paths, seen: _Seen, present: Floats) -> Floats:
    """The rule of choice, (5) in the paper, that best explains who rode where."""
    riders = seen.riders * min(1, _CHOICE_EVIDENCE / seen.riders.sum())
    pair = np.cumsum(np.diff(paths.pair, prepend=paths.pair[0]) != 0)
    of_pair, rest = (
        np.bincount(pair, riders)[pair],
        np.log(seen.rule + 1e-300) + law.traits @ present,
    )

    def loss(dislike: Floats) -> tuple[float, Floats]:
        shares = paths.shares(rest - law.traits @ dislike)
        away = (dislike - _DISLIKE) / _DISLIKE_DOUBT
        value = away @ away / 2 - riders @ np.log(shares + 1e-300)
        return float(value), away / _DISLIKE_DOUBT + (riders - of_pair * shares) @ law.traits

    return minimize(loss, _DISLIKE, jac=True, method="L-BFGS-B", bounds=[(0.02, 2), (0, 6)]).x
