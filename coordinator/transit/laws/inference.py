"""The paper's three fits: moments (19), maximum likelihood (13) and the variational bound (18)."""

from dataclasses import astuple, replace

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import expit, gammaln

from coordinator.arrays import Floats
from coordinator.errors import InputError
from coordinator.progress import track
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws.poisson import (
    FREQUENCIES,
    WAIT_DISLIKE,
    Poisson,
    Recursion,
    log_poisson,
    softplus,
    traits,
)
from coordinator.transit.paths import Paths

METHODS = ("ml", "vi")
STEPS = 600
_BATCH = {"ml": 1500, "vi": 300}
_RATE = 0.04
_WAVE_RATE = 0.3  # of the rate, shared among the frequencies, which all act at once
_PENALTY = 1 / 80
_LEAST_DELAY = 0.1


def by_moments(journeys: Journeys, paths: Paths, frequencies: int = FREQUENCIES) -> Poisson:
    """Fit the stations' delays to mean durations (19), with a pair's paths equally likely."""
    stations = len(paths.network.names)
    pairs, which = np.unique(journeys.pair, return_inverse=True)
    means = np.bincount(which, journeys.count * journeys.minutes) / np.bincount(
        which, journeys.count
    )
    used = np.isin(paths.pair, pairs)[paths.owner]
    pair = paths.pair[paths.owner[used]]
    where = (np.searchsorted(pairs, pair), paths.network.start[paths.link[used]])
    design = sparse.csr_array((1 / paths.of_pairs(pair)[1], where), (len(pairs), stations))
    # A slight ridge gives a station that no journey passes the usual delay.
    usual, ridge = means.sum() / design.sum(), 1e-3
    root = np.linalg.cholesky((design.T @ design).toarray() + ridge * np.eye(stations))
    delays = nnls(root.T, np.linalg.solve(root, design.T @ means + ridge * usual))[0]
    return replace(
        Poisson.zeros(stations, frequencies),
        alpha=np.log(np.expm1(np.maximum(delays, _LEAST_DELAY))),
    )


def likelihood(law: Poisson, choices: Choices) -> tuple[Floats, Poisson]:
    """Return each journey's log likelihood (12), and the gradient of their sum.

    This is the paper's approximate model.
    """
    times, took, features, prior = _setting(law, choices)
    posterior, logs = choices.weigh(np.log(prior) + log_poisson(took, times.total))
    gradient = times.gradient((posterior * (took / times.total - 1))[times.row])
    return logs, replace(gradient, beta=(prior - posterior) @ features)


def bound(law: Poisson, choices: Choices) -> tuple[Floats, Poisson]:
    """Return each journey's lower bound (15) under the exact model, and the sum's gradient.

    A step's delay depends on the minutes gone, k, which are binomial under q. Given k, the step's
    own minutes enter (17) only through their mean, so one sum over k does for the paper's two.
    """
    times, took, features, prior = _setting(law, choices)
    row, whole = times.row, times.total[times.row]
    past, own = np.clip(times.before / whole, 1e-12, 1 - 1e-12), times.delay / whole
    gone = np.arange(took.max() + 1)
    left = np.maximum(took[row, None] - gone, 0)
    ways = (
        gammaln(took[:, None] + 1)
        - gammaln(gone + 1)
        - gammaln(np.maximum(took[:, None] - gone, 0) + 1)
    )
    ways[gone > took[:, None]] = -np.inf
    chance = np.exp(ways[row] + gone * np.log(past)[:, None] + left * np.log1p(-past)[:, None])
    minute = (np.rint(choices.journeys.entry)[choices.journey][row, None] + gone).astype(int)
    waves = law.waves(np.arange(minute.max() + 1.0))
    drive = times.fixed[:, None] + (times.amplitudes @ waves.T).real[times.station[:, None], minute]
    rate = softplus(drive)
    spent = left * (own / (1 - past))[:, None]
    surprise = np.log(rate / own[:, None])
    terms = chance * (spent * surprise - rate)
    fit = np.bincount(row, terms.sum(1), len(took))

    # The best q over paths is known exactly. The paper's family (22) cannot tell a slow journey
    # from a quick one, and so drives the shares toward the shortest path.
    posterior, bounds = choices.weigh(fit + np.log(prior))

    weight = posterior[row]
    by_own = weight * (chance * spent * (surprise - 1)).sum(1) / own
    score = gone / past[:, None] - left / (1 - past)[:, None]
    by_past = weight * ((terms * score).sum(1) + (chance * spent * surprise).sum(1) / (1 - past))
    by_past[times.place == 0] = 0
    # A delay is a part of its own share, of every later step's past, and of the whole.
    so_far = np.cumsum(by_past)
    later = so_far[np.cumsum(np.bincount(row)) - 1][row] - so_far
    by_delay = (by_own + later - np.bincount(row, by_own * own + by_past * past)[row]) / whole
    by_drive = weight[:, None] * chance * (spent / rate - 1) * expit(drive)
    cell = (times.station[:, None] * len(waves) + minute).ravel()
    by_minute = np.bincount(cell, by_drive.ravel(), len(law.alpha) * len(waves)).reshape(
        -1, len(waves)
    )
    direct = times.to_parameters(by_drive.sum(1), by_minute @ waves)
    gradient = Poisson(*map(np.add, astuple(times.gradient(by_delay)), astuple(direct)))
    gradient = replace(gradient, beta=(prior - posterior) @ features)
    return bounds - gammaln(np.rint(choices.journeys.minutes) + 1), gradient


def fit_poisson(
    journeys: Journeys,
    paths: Paths,
    method: str = "ml",
    steps: int = STEPS,
    frequencies: int = FREQUENCIES,
    path_delays: bool = True,
) -> Poisson:
    """Fit the paper's law by stochastic gradient ascent with Adam, starting from (19).

    `method` is ml for the likelihood, or vi for the bound. `path_delays` is W in (23).
    """
    if method not in METHODS:
        raise InputError(f"no method '{method}'; use ml or vi")
    rng = np.random.default_rng(0)
    values = list(astuple(by_moments(journeys, paths, frequencies)))
    means, squares = ([np.zeros_like(each) for each in values] for _ in range(2))
    rates = _RATE * np.array([1, path_delays, path_delays, _WAVE_RATE / frequencies, 1])
    riders = np.cumsum(journeys.evidence)
    for step in track(range(1, steps + 1), "Fitting delays", steps):
        law = Poisson(*values)
        rows = np.searchsorted(riders, rng.uniform(0, riders[-1], _BATCH[method]))
        choices = Choices(journeys[rows], paths)
        gradient = (likelihood if method == "ml" else bound)(law, choices)[1]
        gradient = replace(gradient, beta=gradient.beta - 2 * _PENALTY * law.beta)
        for value, mean, square, slope, rate in zip(
            values, means, squares, astuple(gradient), rates, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
            value += rate * min(1, 2 * (1 - (step - 1) / steps)) * direction
    return Poisson(*values)


def _setting(law: Poisson, choices: Choices) -> tuple[Recursion, Floats, Floats, Floats]:
    """The mean times, and each row's whole minutes, traits and chance before it is timed (5)."""
    journeys, features = choices.journeys, traits(choices.paths, choices.path)
    times = Recursion(law, choices.paths, choices.path, np.rint(journeys.entry)[choices.journey])
    prior = choices.weigh(choices.offer(WAIT_DISLIKE) - features @ law.beta)[0] + 1e-300
    return times, np.rint(journeys.minutes)[choices.journey], features, prior
