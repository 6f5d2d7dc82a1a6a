"""The quick arithmetic of training, beside plain ways to the same numbers."""

import numpy as np
import pytest
from sklearn.linear_model import ridge_regression

from coordinator.model.covariates.codings import Coding, all_memberships, side_by_side
from coordinator.model.covariates.levels import interpolated, membership_matrix
from coordinator.model.format.support import Support
from coordinator.model.leaf.selection import RIDGE, TERM, select
from coordinator.model.training import train
from edge import Expert
from edge.expert.covariates import ONE
from tests import samples


@pytest.mark.parametrize("seed", range(5))
def test_each_pick_is_the_one_that_a_fit_of_every_choice_finds(seed):
    rng = np.random.default_rng(seed)
    at = rng.random(60)
    design = np.vstack([at * 0 + 1, np.exp(-8 * np.abs(rng.random((25, 1)) - at))])
    target = np.sin(9 * at) + rng.normal(0, 0.3, 60)

    def fit(rows):
        weights = ridge_regression(design[rows].T, target, RIDGE)
        return ((weights @ design[rows] - target) ** 2).sum() + RIDGE * weights @ weights, weights

    room = 6 + 3 + 8 * 6  # a shape, a group and eight points
    found = select(np.float32(design), np.float32(target), np.zeros(25, int), room)
    order = [0]
    for _ in range(8):
        order.append(min(set(range(26)) - set(order), key=lambda row: fit([*order, row])[0]))
    assert found.order.tolist() == order
    for count in (1, 4, 9):
        np.testing.assert_allclose(found.weights(count), fit(order[:count])[1], atol=0.01)


@pytest.mark.parametrize(
    ("kinds", "size"),
    [([0, 0], 21), ([0, 1], 24), ([0, 256], 30), ([TERM, TERM], 15), ([256, TERM], 26)],
)
def test_shapes_groups_and_terms_are_paid_for(kinds, size):
    design, target = np.eye(3, dtype=np.float32), np.float32([0, 1, 2])
    picks = [len(select(design, target, np.array(kinds), room).order) for room in (size - 1, size)]
    assert picks == [2, 3]


def test_few_queries_get_the_sums_of_many():
    support = Support.of(Expert(samples.model("class").experts[0]).fields[0])
    rng = np.random.default_rng(0)
    xy = support.xy[rng.integers(0, len(support.xy), 300)] + rng.integers(-900, 900, (300, 2))
    tag = rng.integers(0, 6, 300)
    singly = [support.total(xy[i : i + 3], tag[i : i + 3]) for i in range(0, 300, 3)]
    assert np.array_equal(np.concatenate(singly), support.total(xy, tag))
    assert len(np.unique(singly)) > 200


def test_dense_memberships_are_the_sparse_ones():
    rng = np.random.default_rng(0)
    codings = [Coding("a", ("x", "y", "z")), Coding("b", knots=(1, 2, 5, 9))]
    levels = np.c_[
        rng.integers(0, 4, 99) * ONE, rng.integers(0, 4 * ONE + 1, 99), np.zeros(99, int)
    ]
    sparse, tables = all_memberships(codings, levels), [rng.random(4), rng.random(5)]
    assert np.array_equal(membership_matrix([4, 5], levels), side_by_side(sparse, 99).toarray())
    np.testing.assert_allclose(
        interpolated(tables, levels), list(map(lambda m, t: m @ t, sparse, tables))
    )


def test_an_expert_leans_on_the_sites_across_a_gap():
    errors = []
    for seed in range(3):
        whole = samples.field(1500, seed)
        in_gap = whole["lon"].between(11.04, 11.06)
        errors.append(train(whole[~in_gap]).predict(whole[in_gap])["mean"] - whole["value"][in_gap])
    assert np.concatenate(errors).std() < 0.55  # 0.67 from the near side alone


@pytest.mark.parametrize(("experts", "most"), [(None, 0.0009), (1, 0.0018)])
def test_a_smooth_field_is_learnt_nearly_to_its_noise(experts, most):
    sites = samples.field(2500)
    known, asked = sites[:2000], sites[2000:]
    error = train(known, experts).predict(asked)["mean"] - asked["value"]
    assert (error**2).mean() / asked["value"].var() < most
