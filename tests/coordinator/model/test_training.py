import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from coordinator.errors import InputError
from coordinator.evaluation.methods import nearest_sites
from coordinator.evaluation.metrics import smse
from coordinator.model.kernels import hyperparameters
from coordinator.model.kernels.prior import Prior
from coordinator.model.observations.points import Points
from coordinator.model.observations.spikes import without_spikes
from coordinator.model.paper import train_paper
from coordinator.model.training import train
from coordinator.parallel import running_on
from sim.city import GeneratedCity
from tests import samples


def covered(answers, table):
    return table["value"].between(answers["lower"], answers["upper"]).mean()


@pytest.fixture(scope="module")
def city():
    sites = GeneratedCity(2000, 3).sites
    return (
        sites[:1000],
        sites[1000:],
        train(sites[:1000]),
        train(sites[:1000], covariates=["road_class"]),
    )


def test_streets_beat_neighbours_and_classes_beat_positions(city):
    known, asked, by_position, by_class = city
    scores = [
        smse(model.predict(asked)["mean"], asked["value"]) for model in (by_position, by_class)
    ]
    assert scores[0] < 0.5 * smse(nearest_sites(known, asked).mean, asked["value"])
    assert scores[1] < 0.5 * scores[0]


def test_the_interval_holds_nine_in_ten(city):
    _, asked, *models = city
    assert all(0.86 < covered(model.predict(asked), asked) < 0.94 for model in models)


def test_an_unseen_class_gets_the_pooled_answer_and_the_widest_interval(city, caplog):
    known, asked, _, model = city
    answers = {
        name: model.predict(asked.assign(road_class=name))
        for name in ["lane", *known["road_class"].unique()]
    }
    widths = {name: (each["upper"] - each["lower"]).mean() for name, each in answers.items()}
    assert answers["lane"]["mean"].mean() == pytest.approx(known["value"].mean(), rel=0.1)
    assert max(widths, key=widths.get) == "lane"
    assert covered(answers["lane"], asked) > 0.86
    assert "1,000 rows have a road_class that the model has not seen (lane)" in caplog.text


def test_counts_stay_above_zero_and_temperatures_do_not():
    counts = samples.field(300)
    assert train(counts).predict(counts)["mean"].min() < -7
    answers = train(counts.assign(value=counts["value"].clip(lower=0))).predict(
        samples.field(500, 1)
    )
    assert answers[["mean", "lower"]].min().tolist() == [0, 0]


def test_the_interval_widens_across_a_gap_and_holds_there():
    whole = samples.field(1500)
    in_gap = np.hypot(whole["lat"] - 48.05, whole["lon"] - 11.05) < 0.025
    model = train(whole[~in_gap])
    line = pd.DataFrame({"lat": 48.1 + np.array([-0.005, 0.003, 0.012, 0.04]), "lon": 11.05})
    answers = model.predict(line)
    assert (np.diff(answers["upper"] - answers["lower"]) > 0).all()
    assert covered(model.predict(whole[in_gap]), whole[in_gap]) > 0.85


def test_neighbouring_experts_leave_no_seam():
    model = train(samples.field(800), experts=16)
    answers = model.predict(
        pd.DataFrame({"lat": np.linspace(48.005, 48.095, 20_000), "lon": 11.04})
    )
    at_borders = answers["mean"].diff().abs()[answers["leaf"].diff().fillna(0) != 0]
    assert len(at_borders) > 2
    assert at_borders.max() < 0.1 * model.sites.values.std()


def test_a_numeric_covariate_may_bend_and_be_missing():
    counts = samples.field(700)
    height = np.random.default_rng(1).uniform(0, 2000, 700)
    counts = counts.assign(height=height, value=counts["value"] + (height / 400) ** 2)
    counts.loc[:20, "height"] = np.nan
    model = train(counts[:500], covariates=["height"])
    assert smse(model.predict(counts[500:])["mean"], counts["value"][500:]) < 0.01


def test_a_query_outside_the_area_is_empty_and_counted(caplog):
    model = samples.model("positions")
    north = model.sites.positions[:, 0].max() / 1e6
    answers = model.predict(
        pd.DataFrame({"lat": [north + 0.0449, north + 0.2, np.nan], "lon": 10.0})
    )
    assert answers.isna().to_numpy().tolist() == [[False] * 4, [True] * 4, [True] * 4]
    assert "1 of 3 rows lies outside" in caplog.text


@pytest.mark.parametrize(("experts", "max_bytes"), [(1, 192), (7, 300), (40, 1024), (2, 8000)])
def test_training_keeps_to_its_experts_and_bytes(experts, max_bytes):
    model = train(samples.city_sites(), experts, max_bytes)
    assert len(model.experts) == experts
    assert max(map(len, model.experts)) <= max_bytes
    assert model.tree.route(model.tree.references).tolist() == list(range(experts))


def test_one_expert_can_stand_for_thousands_of_sites():
    model, asked = train(samples.field(4000), experts=1), samples.field(300, 1)
    assert smse(model.predict(asked)["mean"], asked["value"]) < 0.01


def test_too_few_bytes_for_the_covariates_are_refused():
    sites = samples.city_sites()
    many = sites.assign(**{f"c{i}": sites["lanes"] * i for i in range(1, 8)})
    with pytest.raises(InputError, match="too small"):
        train(many, max_bytes=192, covariates=[f"c{i}" for i in range(1, 8)])


def test_the_bytes_depend_on_neither_workers_nor_row_order():
    shuffled = samples.city_sites().sample(frac=1, random_state=0)
    with running_on(2):
        experts = train(shuffled, covariates=["road_class", "lanes"]).experts
    assert experts == samples.model("covariates").experts


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([0, 1, 7.5, -3])),
        min_size=1,
        max_size=14,
    ),
    st.sampled_from([1e-6, 1e-3, 15]),
    st.sampled_from([1e-9, 1, 1e12]),
    st.sampled_from(
        [train, lambda counts: train(counts, experts=5), lambda counts: train_paper(counts, 2, 2)]
    ),
)
def test_any_few_sites_train(rows, spacing, size, fit):
    north, east, value = np.array(rows).T
    counts = pd.DataFrame(
        {"lat": 29 + north * spacing, "lon": -100 + east * spacing, "value": value * size}
    )
    answers = fit(counts).predict(counts)
    assert (answers["lower"] <= answers["mean"]).all()
    assert (answers["mean"] <= answers["upper"]).all()
    reach = np.ptp(counts["value"]) + 1e-5 * counts["value"].abs().max() + 1e-15
    assert (answers["mean"] - counts["value"]).abs().max() <= 1.5 * reach


def test_the_gradient_of_the_loss_is_right():
    rng = np.random.default_rng(0)
    tag = rng.integers(1, 3, 40)
    members = (tag[:, None] == [1, 2]) * 1.0
    points = Points(
        rng.integers(0, 9000, (40, 2)),
        rng.integers(0, 5, (40, 1)),
        tag,
        rng.normal(size=(40, 1)),
        rng.integers(1, 4, 40),
        np.ones(40),
    )
    blocks = [hyperparameters.Block(points, members, 0, rng.uniform(1, 2, 40))]
    prior = Prior.start(100, has_classes=True, has_streets=True)
    logs = prior.logs() + rng.normal(0, 0.3, len(prior.logs()))
    numeric = [
        approx_fprime(
            logs, lambda at: hyperparameters.loss(prior.with_logs(at), blocks, 0.3)[0], step
        )
        for step in (0.02, -0.02)
    ]
    np.testing.assert_allclose(
        hyperparameters.loss(prior.with_logs(logs), blocks, 0.3)[1], np.mean(numeric, 0), atol=2e-5
    )


def test_a_spike_is_pulled_in_but_a_heavy_tail_is_not(city, caplog):
    known, asked, *_ = city
    heavy = np.random.default_rng(0).lognormal(0, 2, 1000)
    assert np.array_equal(without_spikes(heavy, lambda rows, _: rows < 0), heavy)
    model = train(
        known.assign(value=known["value"].mask(known.index == 7, 999_999)),
        covariates=["road_class"],
    )
    assert smse(model.predict(asked)["mean"], asked["value"]) < 0.11
    assert "1 value, 999,999, lies" in caplog.text
