import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from coordinator.evaluation.metrics import smse
from coordinator.fleet.releases import issue
from coordinator.fleet.roster import read_posts
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Store
from coordinator.model.covariates.codings import choose_codings, level_matrix
from coordinator.model.covariates.trend import Trend
from coordinator.model.retraining import retrain
from coordinator.model.training import train
from edge import Expert
from edge.site import own_place
from tests import avenues, samples

COVARIATES = ["road_class", "lanes", "oneway"]


def town(**options):
    return avenues.avenues(**options).rename(columns={"highway": "road_class", "name": "street"})


def log_error(predicted, table):
    return smse(np.log(predicted), np.log(table["value"]))


def test_names_help_and_quiet_streets_beat_a_forest():
    sites = town(count=48).sample(frac=1, random_state=0)
    known, asked = sites[:300], sites[300:]
    named, unnamed = (
        log_error(train(rows, covariates=COVARIATES).predict(asked)["mean"], asked)
        for rows in (known, known.drop(columns="street"))
    )
    x = pd.get_dummies(sites[["east", "north", *COVARIATES]])
    forest = RandomForestRegressor(min_samples_leaf=3, random_state=0).fit(x[:300], known["value"])
    assert named < 0.9 * min(unnamed, log_error(forest.predict(x[300:]), asked))


def test_two_covariates_may_act_together():
    """Neither says anything alone."""
    sites, rng = samples.field(600), np.random.default_rng(0)
    sites = sites.assign(a=rng.choice(["x", "y"], 600), b=rng.choice(["x", "y"], 600))
    sites["value"] = np.where(sites["a"] == sites["b"], 9000, 1000) + rng.integers(0, 99, 600)
    answers = train(sites[:400], covariates=["a", "b"]).predict(sites[400:])
    assert smse(answers["mean"], sites["value"][400:]) < 0.01


def test_the_trend_is_the_gp_that_its_features_describe():
    sites = town()[::3]
    codings = choose_codings(sites, COVARIATES, 1024)
    trend, y = Trend(codings, level_matrix(codings, sites), 0), np.sqrt(sites["value"].to_numpy())
    *_, leverage = trend.fit(y)

    def fitted(values):
        base, offsets, pairs, _ = trend.fit(values)
        entries = np.concatenate([each.toarray()[0] for each in (m[[0]] for m in trend.members)])
        return base + entries @ np.concatenate(offsets) + entries @ pairs @ entries

    assert fitted(y + (np.arange(len(y)) == 0) * 0.01) - fitted(y) == pytest.approx(
        0.01 * leverage[0, 0], rel=0.1
    )


def test_an_empty_number_is_as_usual_for_its_class(caplog):
    sites = town()
    model = train(sites[::3], covariates=COVARIATES)
    quiet = sites[sites["road_class"] == "residential"]
    known = model.predict(quiet)
    for blank in (quiet.assign(lanes=np.nan), quiet.drop(columns="lanes")):
        answers = model.predict(blank)
        assert (answers["mean"] / known["mean"]).median() == pytest.approx(1, abs=0.1)
        assert (answers["upper"] / known["upper"]).median() < 1.4
    assert "not seen" not in caplog.text


def test_a_class_with_no_count_goes_by_its_rank(caplog):
    sites = town()
    model = train(sites[::3], covariates=["road_class"])
    ranked = ["living_street", "residential", "tertiary", "secondary", "primary", "trunk"]
    answers = model.predict(pd.concat([sites.assign(road_class=each) for each in ranked]))
    means, widths = (
        each.to_numpy().reshape(len(ranked), -1).mean(1)
        for each in (answers["mean"], answers["upper"] - answers["lower"])
    )
    assert (np.diff(means) > 0).all()
    assert widths[1] < widths[0] < widths[2] < widths[3]
    assert widths[5] > widths[4]
    assert "has not seen (living_street, secondary, trunk)" in caplog.text


@pytest.mark.parametrize("told_by", ["road_class", "street", "place"])
def test_real_highs_are_no_spikes(told_by, caplog):
    sites = town(count=48).query("road_class == 'residential'").reset_index(drop=True)
    high = [3, 4, 5] if told_by == "place" else [3, 150, 300]
    sites.loc[high, "value"] = 71_000, 64_000, 58_000
    if told_by != "place":
        sites.loc[high, told_by] = "motorway"
    model = train(sites, covariates=["road_class"])
    assert "far out" not in caplog.text
    assert np.nanmax(model.sites.latest) == 71_000
    if told_by == "road_class":
        assert model.predict(sites.loc[high])["mean"].mean() == pytest.approx(64_000, rel=0.15)


def test_a_board_takes_a_name_in_any_case_and_may_leave_details_off():
    model = samples.model("streets")
    row = samples.street_sites().iloc[[0]]
    expert = Expert(model.experts[model.predict(row)["leaf"].item()])
    at = round(row["lat"].item() * 1e6), round(row["lon"].item() * 1e6)
    means = [
        expert.predict(*at, covariates=("primary",), street=name)[0]
        for name in ("Avenue 1", " AVENUE 1 ", "Avenue 99", None)
    ]
    assert means[0] == means[1] != means[2] == means[3]
    assert means[0] == model.predict(row.drop(columns=["lanes", "oneway"]))["mean"].item()
    with pytest.raises(ValueError, match="3 covariates"):
        expert.predict(*at)


def test_one_way_is_understood_however_the_counts_spelt_it():
    sites = town()
    model = train(
        sites[::3].replace({"oneway": {"yes": "True", "no": "False"}}), covariates=COVARIATES
    )
    as_trained = model.predict(sites.replace({"oneway": {"yes": "True", "no": "False"}}))
    assert model.predict(sites).equals(as_trained)


def test_retraining_keeps_streets_and_learns_from_new_counts():
    sites = town()
    old = train(sites[::6], experts=2, covariates=COVARIATES)
    new = retrain(old, pd.concat([sites[::6], sites[3::6].assign(value=lambda t: 2 * t["value"])]))
    assert new.has_streets
    assert new.predict(sites)["mean"].mean() > 1.3 * old.predict(sites)["mean"].mean()


def test_an_overflow_in_a_small_class_of_its_own_is_still_a_spike(caplog):
    sites = town(count=48).query("road_class == 'residential'").reset_index(drop=True)
    sites.loc[9, ["road_class", "value"]] = "service", 65_535
    train(sites, covariates=["road_class"])
    assert "1 value, 65,535, lies" in caplog.text


def test_a_node_predicts_for_its_own_street_as_the_host_does(tmp_path):
    model, site = samples.model("streets"), samples.street_sites().iloc[[3]]
    site.drop(columns="value").rename(columns={"street": "Street"}).assign(node_id="a").to_csv(
        tmp_path / "nodes.csv", index=False
    )
    store = Store()
    store.enrol(read_posts(tmp_path / "nodes.csv"))
    issue(store, model, Reporting(), samples.MONDAY_UTC)
    manifest = store.target("a").manifest
    blob = store.expert(manifest.experts[0][0])
    with_street, without = (
        model.predict(site.assign(street=name))["mean"].item()
        for name in (site["street"].item(), "")
    )
    assert own_place(manifest, blob)[2] * Expert(blob).unit == with_street != without
