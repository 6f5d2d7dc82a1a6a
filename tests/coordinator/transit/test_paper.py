"""The paper's objectives, against numerical gradients and brute force."""

from dataclasses import astuple, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from coordinator.tables.layout import Layout
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws.inference import bound, by_moments, fit_poisson, likelihood
from coordinator.transit.laws.poisson import PHASES, Poisson, softplus
from coordinator.transit.model import load_network
from coordinator.transit.paths.search import find_paths

# A to D directly through B, or through C and E with a change at C.
LINKS = pd.DataFrame(
    [("r", "A", "B"), ("r", "B", "D"), ("g", "A", "C"), ("b", "C", "E"), ("b", "E", "D")],
    columns=["line", "from", "to"],
)
STATIONS = pd.DataFrame(
    {
        "name": list("ABCDE"),
        "lat": [50, 50.01, 49.99, 50, 49.99],
        "lon": [8, 8.01, 8.01, 8.03, 8.02],
    }
)
WAYS = [((0, 1), 0, 3), ((0, 2, 4), 1, 3)]  # the stations left, the changes, the destination


def single(pair, day, entry, minutes):
    return Journeys(pair, day, entry, minutes, np.ones(len(pair)))


@pytest.fixture(scope="module")
def paths():
    return find_paths(
        load_network(LINKS.assign(minutes=[4, 4, 1, 1, 1]), STATIONS, None, Layout()), np.arange(25)
    )


def random_law(waves=1.0):
    rng = np.random.default_rng(0)
    law = Poisson(*(rng.normal(0, 0.4, each.shape) for each in astuple(Poisson.zeros(5, 40))))
    return replace(law, alpha=law.alpha + 2, sigma=law.sigma * waves / 2)


def a_to_d(paths, minutes):
    count = len(minutes)
    return Choices(
        single(
            np.full(count, 3), np.zeros(count, int), np.full(count, 500.0), np.array(minutes, float)
        ),
        paths,
    )


def delay(law, way, step, minute):
    """(23), term by term."""
    stations, changes, destination = way
    x = stations[step]
    phases = np.pi * np.arange(PHASES) / PHASES
    drive = law.alpha[x] + (law.sigma[x] * np.cos(law.omega[:, None] * minute + phases)).sum()
    drive += law.rho[x] * (changes and x == 2) + law.eta[x] * (step == 0)
    return softplus(drive + law.eta[destination] * (step == len(stations) - 1))


def path_chances(law):
    weights = np.exp([-law.beta @ [len(stations) + 1, changes] for stations, changes, _ in WAYS])
    return weights / weights.sum()


def exact_likelihood(law, total):
    """(8): a sum over every way to share the minutes out."""
    chance = 0
    for way, prior in zip(WAYS, path_chances(law), strict=True):
        for parts in product(range(total + 1), repeat=len(way[0])):
            if sum(parts) == total:
                rates = [delay(law, way, i, 500 + sum(parts[:i])) for i in range(len(parts))]
                chance += prior * stats.poisson.pmf(parts, rates).prod()
    return chance


def test_the_approximate_likelihood_is_the_papers(paths):
    law, means = random_law(), []
    for way in WAYS:
        gone = 0
        for step in range(len(way[0])):
            gone += delay(law, way, step, 500 + gone)
        means.append(gone)
    expected = [path_chances(law) @ stats.poisson.pmf(total, means) for total in (2, 7)]
    np.testing.assert_allclose(np.exp(likelihood(law, a_to_d(paths, [2, 7]))[0]), expected)


def test_the_bound_lies_below_the_brute_force_likelihood(paths):
    law, totals = random_law(), [1, 4, 7, 11]
    bounds = bound(law, a_to_d(paths, totals))[0]
    assert (bounds < np.log([exact_likelihood(law, total) for total in totals])).all()


def test_the_bound_is_tight_with_steady_delays(paths):
    law, choices = random_law(waves=0), a_to_d(paths, [7])
    assert bound(law, choices)[0][0] == pytest.approx(np.log(exact_likelihood(law, 7)))


@pytest.mark.parametrize("objective", [likelihood, bound], ids=["ml", "vi"])
def test_gradients_are_right(paths, objective):
    rng, law = np.random.default_rng(1), random_law()
    journeys = single(
        np.unique(paths.pair),
        np.zeros(20, int),
        rng.uniform(300, 1400, 20),
        rng.integers(1, 12, 20) * 1.0,
    )
    choices = Choices(journeys, paths)
    for name, slope in vars(objective(law, choices)[1]).items():
        direction = rng.normal(size=slope.shape)
        above, below = (
            objective(replace(law, **{name: getattr(law, name) + step * direction}), choices)[
                0
            ].sum()
            for step in (1e-6, -1e-6)
        )
        assert (slope * direction).sum() == pytest.approx(
            (above - below) / 2e-6, rel=1e-4, abs=1e-6
        ), name


def test_the_moments_recover_steady_delays(paths):
    truth = replace(Poisson.zeros(5), alpha=np.array([1, 4, 2, 3, 2.5]))
    journeys = single(np.unique(paths.pair), np.zeros(20, int), np.zeros(20), np.zeros(20))
    journeys = replace(journeys, minutes=truth.on(paths).expected(journeys))
    np.testing.assert_allclose(by_moments(journeys, paths).alpha, truth.alpha, atol=0.01)


@pytest.mark.parametrize("method", ["ml", "vi"])
def test_both_methods_find_a_daily_wave_that_the_moments_cannot(paths, method):
    rng, truth = (
        np.random.default_rng(0),
        replace(Poisson.zeros(5, 2), alpha=np.array([3, 6, 2, 3, 2.0]), beta=np.array([1, 0.5])),
    )
    truth.sigma[:, 0, 0] = 1.5
    journeys = single(
        rng.choice(np.unique(paths.pair), 6000),
        np.zeros(6000, int),
        rng.uniform(0, 1440, 6000),
        np.zeros(6000),
    )
    true = truth.on(paths).expected(journeys)
    journeys = replace(journeys, minutes=rng.poisson(true) * 1.0)
    fits = (
        by_moments(journeys, paths),
        fit_poisson(journeys, paths, method, 400, 2, path_delays=False),
    )
    first, fitted = (np.std(law.on(paths).expected(journeys) - true) for law in fits)
    assert fitted < 0.3 * first
