import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.evaluation.metrics import smse
from coordinator.model.retraining import retrain
from coordinator.model.training import train
from tests import samples

DAY = pd.Timedelta(days=1)


def later(**options):
    return samples.hourly(**options).drop(samples.history(**options).index)


def test_later_days_are_predicted_with_a_true_interval():
    asked = later()
    answers = samples.model("hourly").predict(asked)
    assert smse(answers["mean"], asked["value"]) < 0.03
    assert 0.86 < asked["value"].between(answers["lower"], answers["upper"]).mean() < 0.95


def test_a_known_sensor_id_selects_its_term():
    model, asked = samples.model("hourly"), later()
    named, unnamed = (
        smse(model.predict(asked.assign(sensor_id=name))["mean"], asked["value"])
        for name in (asked["sensor_id"], "other")
    )
    assert named < 0.8 * unnamed


def test_without_sensor_ids_a_position_selects_its_term():
    asked = later(sites=10, minutes=15)
    assert smse(samples.model("quarters").predict(asked)["mean"], asked["value"]) < 0.04


def test_dead_days_are_left_out_and_reported_but_a_weekly_closure_stays(caplog):
    counts = samples.history()
    day = (counts["time"] - samples.FIRST_DAY).dt.days
    dead = (counts["sensor_id"] == "S0001") & (day >= 10)
    closed = (counts["sensor_id"] == "S0002") & (day % 7 == 6)
    model = train(counts.assign(value=counts["value"].where(~dead & ~closed, 0)))
    assert "264 rows of zeros, taken for a dead counter (on 11 days" in caplog.text
    assert "S0001" in caplog.text
    means = model.predict(counts)["mean"]
    assert means[dead].mean() == pytest.approx(counts["value"][dead].mean(), rel=0.15)
    assert means[closed].mean() < 0.1 * counts["value"][closed].mean()


def test_missing_hours_and_a_repeated_hour_do_no_harm():
    counts = samples.history()
    gappy = counts.sample(frac=0.6, random_state=0)
    gappy = gappy[~((gappy["sensor_id"] == "S0003") & (gappy["time"].dt.day_of_week > 3))]
    model = train(
        pd.concat([gappy, gappy[gappy["time"] == samples.FIRST_DAY + pd.Timedelta(hours=2)]])
    )
    assert smse(model.predict(later())["mean"], later()["value"]) < 0.04


def test_hours_that_were_never_counted_get_a_wide_interval():
    counts = samples.history()
    answers = train(counts[counts["time"].dt.day_of_week < 5]).predict(counts)
    width = (answers["upper"] - answers["lower"]).groupby(counts["time"].dt.day_of_week >= 5).mean()
    assert width[True] > 2 * width[False]


def test_temperatures_follow_the_day_below_zero():
    counts = samples.history()
    warmth = -6 * np.cos(counts["time"].dt.hour / 24 * 2 * np.pi) + 200 * (counts["lat"] - 50)
    counts = counts.assign(value=warmth + np.random.default_rng(0).normal(0, 0.3, len(counts)))
    new = counts["sensor_id"] >= "S0020"
    answers = train(counts[~new]).predict(counts[new])
    assert answers["mean"].min() < -5
    assert smse(answers["mean"], counts["value"][new]) < 0.03


@pytest.mark.parametrize("hours", [2, 24, 72, 170])
def test_short_series_train(hours):
    counts = samples.history()
    counts = counts[counts["time"] < samples.FIRST_DAY + pd.Timedelta(hours=hours)]
    answers = train(counts).predict(counts)
    assert counts["value"].between(answers["lower"], answers["upper"]).mean() > 0.85


def test_sites_that_find_no_room_are_reported(caplog):
    model = train(samples.history(sites=48), experts=1, max_bytes=700)
    assert len(model.experts[0]) <= 700
    assert "no room for a term" in caplog.text


def test_one_date_for_each_site_is_no_time_series(caplog):
    sites = samples.city_sites()
    model = train(sites.assign(time=samples.FIRST_DAY + DAY * np.arange(len(sites))))
    assert model.experts == samples.model("positions").experts
    assert "time is left out" in caplog.text


def test_a_covariate_that_changes_over_time_is_refused():
    counts = samples.history()
    with pytest.raises(InputError, match="changes over time"):
        train(counts.assign(rain=counts["time"].dt.day % 2), covariates=["rain"])


def test_retraining_replaces_only_the_expert_whose_traffic_changed():
    counts = samples.hourly(days=42)
    old = train(counts[counts["time"] < samples.FIRST_DAY + 28 * DAY], covariates=["road_class"])
    busier = (old.predict(counts)["leaf"] == 1).to_numpy(bool) & (
        counts["time"] >= samples.FIRST_DAY + 28 * DAY
    )
    new = retrain(old, counts.assign(value=counts["value"].where(~busier, counts["value"] * 2)))
    assert new.experts[1] != old.experts[1]
    assert new.predict(counts[busier])["mean"].mean() > 1.3 * counts["value"][busier].mean()
    assert np.array_equal(new.tree.scores, old.tree.scores)


@pytest.mark.parametrize("kind", ["hourly", "positions"])
def test_retraining_on_the_same_counts_changes_nothing(kind):
    old = samples.model(kind)
    assert (
        retrain(old, samples.history() if old.timing else samples.city_sites()).experts
        == old.experts
    )


def test_retraining_without_time_takes_up_new_sites_in_their_cell_alone():
    old, sites = samples.model("positions"), samples.city_sites()
    own = sites[(old.predict(sites)["leaf"] == 2).to_numpy(bool)]
    new = retrain(old, pd.concat([sites, own.assign(lat=own["lat"] + 2e-6, value=5000)]))
    assert [leaf for leaf, blob in enumerate(new.experts) if blob != old.experts[leaf]] == [2]


def test_a_site_whose_node_stands_beside_it_is_still_that_site():
    old, counts = samples.model("hourly"), samples.hourly()
    is_new = counts["time"] > pd.Timestamp(old.timing.last_time)
    counts = counts.assign(lat=counts["lat"] + 3e-5 * is_new, value=counts["value"] * (1 + is_new))
    new = retrain(old, counts)
    assert (set(new.experts) & set(old.experts), len(new.sites.keys)) == (set(), 24)


def test_retraining_on_a_few_sites_keeps_what_is_known_of_the_others(caplog):
    old, counts = samples.model("hourly"), samples.hourly()
    few = counts[counts["sensor_id"] < "S0004"]
    assert retrain(old, few.assign(value=few["value"] * 2)).experts == old.experts
    assert "give the earlier counts too" in caplog.text


@pytest.mark.parametrize("spike", [9000, 999_999])
def test_one_wild_reading_does_not_bend_its_hour(spike):
    counts = samples.history()
    wild = counts.assign(value=counts["value"].mask(counts.index == counts.index[200], spike))
    before, after = (
        train(each).predict(counts[200:201])["mean"].iloc[0] for each in (counts, wild)
    )
    assert after == pytest.approx(before, rel=0.2)


def test_mixed_intervals_are_refused():
    hourly, quarters = samples.history(), samples.history(sites=10, minutes=15)
    with pytest.raises(InputError, match="--per 60"):
        train(pd.concat([hourly[hourly["sensor_id"] >= "S0010"], quarters]))


def test_one_repeated_count_makes_no_time_series():
    sites = samples.city_sites().assign(time=samples.FIRST_DAY)
    assert train(pd.concat([sites, sites[:1].assign(time=samples.FIRST_DAY + DAY)])).timing is None
