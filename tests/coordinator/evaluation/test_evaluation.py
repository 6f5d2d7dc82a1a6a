import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.neighbors import KNeighborsRegressor

from coordinator.evaluation import cross_validation, gps
from coordinator.evaluation.cross_validation import evaluate
from coordinator.evaluation.levels import Levels
from coordinator.evaluation.methods import nearest_sites
from coordinator.evaluation.metrics import geh
from coordinator.evaluation.splits import LATER_DAYS, NEW_SITES, splits
from tests import samples


def test_the_baseline_gp_is_scikit_learns():
    rng = np.random.default_rng(0)
    x, y, asked = rng.uniform(0, 900, (50, 2)), rng.normal(size=50), rng.uniform(0, 900, (9, 2))
    reference = GaussianProcessRegressor(Matern(200, nu=1.5), alpha=0.5, optimizer=None).fit(x, y)
    mean, deviation = reference.predict(asked, return_std=True)
    found = gps.Gp(x, y, 200, 0.5).predict(asked)
    np.testing.assert_allclose(found, [mean, deviation**2], atol=2e-6)  # in float32


def test_a_committee_does_better_than_one_of_its_members():
    levels, asked = Levels(samples.field(400, noise=1.5)), samples.field(200, 1, noise=0)
    committee = gps.DistributedGp(levels.x, levels.standardised, 8)
    opinions = committee.opinions(levels.metres(asked))
    one, eight = (
        np.mean((levels.centre + levels.spread * committee.join(each)[0] - asked["value"]) ** 2)
        for each in (opinions[:1], opinions)
    )
    assert eight < 0.6 * one


def test_nearest_sites_are_scikit_learns():
    known, asked = samples.field(200), samples.field(30, 1)
    levels = Levels(known)
    reference = KNeighborsRegressor(20).fit(levels.metres(known), known["value"])
    np.testing.assert_allclose(
        nearest_sites(known, asked).mean, reference.predict(levels.metres(asked))
    )


def test_whole_sites_and_whole_later_days_are_held_out():
    counts = samples.hourly()
    twin = counts[counts["sensor_id"] == "S0000"]
    counts = pd.concat([counts, twin.assign(sensor_id="S0000 back", lat=twin["lat"] + 1e-4)])
    asked_sites = []
    for case, known, asked in splits(counts, 5):
        known, asked = counts[known], counts[asked]
        assert known["time"].max().date() < asked["time"].min().date()
        if case == NEW_SITES:
            assert not set(known["sensor_id"].str[:5]) & set(asked["sensor_id"].str[:5])
            asked_sites += list(asked["sensor_id"].unique())
    assert sorted(asked_sites) == sorted(counts["sensor_id"].unique())


def test_a_counter_that_was_moved_is_held_out_at_both_its_places():
    sites = samples.field(40).assign(sensor_id=[f"S{i // 2}" for i in range(40)])
    for _, known, asked in list(splits(sites, 5))[:5]:
        assert asked.sum() == 8
        assert not set(sites["sensor_id"][known]) & set(sites["sensor_id"][asked])


@pytest.mark.parametrize(("a", "b", "minutes"), [(300, 500, 60), (75, 125, 15), (600, 1000, 120)])
def test_geh_is_that_of_the_hourly_flows(a, b, minutes):
    assert geh(a, b, minutes) == pytest.approx(10)


def test_no_method_scores_on_pure_noise():
    """A leak from the held-out rows would show here."""
    sites = samples.field(150).assign(value=np.random.default_rng(0).normal(size=150))
    assert evaluate(pd.concat([sites, sites]), folds=2).scores["smse"].min() > 0.95


def test_with_time_both_cases_are_scored_with_geh():
    result = evaluate(samples.hourly(), folds=2)
    ours = result.scores[result.scores["method"] == "Leafcast"].set_index("case")
    assert len(result.scores) == 14
    assert ours["smse"][LATER_DAYS] < 0.05 < ours["smse"][NEW_SITES]
    assert ours["within_geh_5"][LATER_DAYS] > 0.9
    assert np.average(result.cells["smse"], weights=result.cells["rows"]) == pytest.approx(
        ours["smse"][NEW_SITES]
    )


@pytest.mark.parametrize(("many", "folds", "turns"), [(61, None, 5), (60, None, 3), (60, 4, 4)])
def test_many_sites_get_fewer_folds_unless_told(monkeypatch, many, folds, turns):
    asked = []

    def remembering(counts, trials):
        asked.extend(each.asked for each in trials if each.name == "Nearest neighbours")
        raise StopIteration

    monkeypatch.setattr(cross_validation, "MANY_SITES", many)
    monkeypatch.setattr(cross_validation, "answered", remembering)
    with pytest.raises(StopIteration):
        cross_validation.evaluate(samples.field(60), folds=folds)
    assert len(asked) == turns
    assert (sum(asked) == 1).all()
