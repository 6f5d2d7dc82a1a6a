import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from coordinator.model.paper import NOISE, Metric, train_paper
from coordinator.model.tree.references import greedy_log_det
from tests import samples

KERNELS = {
    "rbf": RBF,
    "matern12": lambda length: Matern(length, nu=0.5),
    "matern32": lambda length: Matern(length, nu=1.5),
    "matern52": lambda length: Matern(length, nu=2.5),
}


def in_metres(model, table):
    return model.positions(table) * Metric.of(model.tree.area).metres_per_e6


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_leaf_is_scikit_learns_gp(kernel):
    counts, queries = samples.field(200), samples.field(80, seed=1)
    model = train_paper(counts, 3, 80, kernel, 1500)
    answers, leaf_of, centre = (
        model.predict(queries),
        model.predict(counts)["leaf"],
        counts["value"].mean(),
    )
    assert answers["leaf"].nunique() > 2
    for leaf, asked in queries.groupby(answers["leaf"]):
        own = counts[leaf_of == leaf]
        reference = GaussianProcessRegressor(KERNELS[kernel](1500), alpha=NOISE, optimizer=None)
        reference.fit(in_metres(model, own), own["value"] - centre)
        np.testing.assert_allclose(
            answers["mean"][asked.index],
            centre + reference.predict(in_metres(model, asked)),
            atol=1e-7,
        )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(3))
def test_the_greedy_choice_is_the_brute_force_one(kernel, seed):
    x, chosen = np.random.default_rng(seed).uniform(0, 3, (30, 2)), [0]

    def log_det(rows):
        return np.linalg.slogdet(np.eye(len(rows)) + KERNELS[kernel](1)(x[rows]))[1]

    while len(chosen) < 8:
        chosen.append(max(set(range(30)) - set(chosen), key=lambda row: log_det([*chosen, row])))
    assert greedy_log_det(x, 8, kernel).tolist() == chosen


def test_routing_finds_the_most_similar_reference_when_every_kernel_value_underflows():
    counts, queries = samples.field(120), samples.field(500, seed=1)
    model = train_paper(counts, 12, 100, "rbf", 0.5)
    distance = cdist(in_metres(model, queries), in_metres(model, model.references()))
    assert len(model.experts) == 12
    assert (np.exp(-0.5 * (distance / 0.5) ** 2) == 0).mean() > 0.99
    assert model.predict(queries)["leaf"].tolist() == distance.argmin(1).tolist()


def test_leaves_have_fewer_than_tau_points():
    model = train_paper(samples.field(600), 5, 40)
    assert np.bincount(model.tree.route(model.sites.positions)).max() < 40


def test_repeated_positions_are_averaged_so_the_recursion_ends():
    counts = pd.DataFrame(
        {"lat": [50.0] * 300 + [50.1] * 300, "lon": 8.0, "value": [1.0, 3.0] * 150 + [10.0] * 300}
    )
    model = train_paper(counts, 2, 1)
    assert model.sites.values.tolist() == [2, 10]
    np.testing.assert_allclose(
        model.predict(counts.iloc[[0, -1]])["mean"], [6 - 4 / 1.1, 6 + 4 / 1.1]
    )
