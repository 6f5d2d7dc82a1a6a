import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.fleet.settings import FleetSettings
from coordinator.parallel import running_on
from coordinator.tables.counts.reading import read_counts
from leafcast import simulate
from sim import run as running
from sim.replay import build_replay
from sim.scenario.file import read_scenario
from sim.sweep import run_sweep
from tests import samples

KIND = {"failed_joins": 0}
ALL = ["stream", "batch", "delta", "dgp", "silent", "surprise"]


def summary(counts=None, **keys):
    scenario = read_scenario({"city": {"days": 4}}, **keys)
    table = samples.hourly() if counts is None else counts
    with running_on(1):
        return run_sweep(scenario, table).summary.set_index("strategy")


@pytest.fixture(scope="module")
def plain():
    return summary(strategies=ALL, faults=KIND)


def test_the_strategies_trade_as_designed(plain):
    sent, wakes = plain["readings_sent"], plain["radio_wakes"]
    assert sent["stream"] == sent["batch"] == plain["readings"]["stream"] == 19 * 96
    assert 0 == sent["silent"] < sent["surprise"] < sent["delta"] / 3
    assert wakes["batch"] == pytest.approx(wakes["silent"], rel=0.05)
    assert wakes["batch"] < wakes["surprise"] < wakes["delta"] < wakes["stream"]
    assert plain["battery_days"].sort_values().index.tolist()[:3] == ["dgp", "stream", "delta"]
    assert (
        plain["delay_minutes"].dropna() // 6 * 6
    ).to_dict() == {  # a node calls within 5 minutes, which takes seconds
        "stream": 0,
        "batch": 1380,
        "delta": 0,
        "surprise": 0,
    }
    assert plain["centre_unknown"].drop(["silent", "dgp"]).tolist() == [0] * 4
    assert plain["centre_max_geh"].max() < 5
    assert plain["unanswered"].drop("dgp").tolist() == [0] * 5
    assert plain["nodes_stopped"]["dgp"] == 19  # listening empties a cell on the fourth day
    assert plain["corrected_error_ratio"]["silent"] < 0.9


def test_the_nodes_answer_as_the_model_does_wherever_queries_come_from(plain):
    at_centre = summary(strategies=["silent"], queries={"origin": "centre"})
    assert at_centre["smse"]["silent"] == pytest.approx(plain["smse"]["silent"])


def test_queries_cost_only_dgp(plain):
    fewer = summary(strategies=["silent", "dgp"], queries={"every_minutes": 360}, faults=KIND)
    assert fewer["queries"]["silent"] * 6 == plain["queries"]["silent"]
    assert fewer["bytes_up"]["silent"] == plain["bytes_up"]["silent"]
    assert fewer["bytes_up"]["dgp"] < plain["bytes_up"]["dgp"] / 3


def test_partitions_change_no_result(plain, monkeypatch):
    monkeypatch.setattr(running, "PARTITION_NODES", 4)
    pd.testing.assert_frame_equal(
        summary(strategies=["surprise"], faults=KIND), plain.loc[["surprise"]]
    )


def test_no_held_out_site_or_replayed_day_reaches_training():
    replay = build_replay(read_scenario({}, city={"days": 4}), samples.hourly(), [], 0, None)
    assert replay.known["time"].max() < replay.queries["time"].min()
    assert not set(replay.known["lat"]) & set(replay.queries["lat"])


def test_a_seed_repeats_and_repeats_give_the_spread():
    keys = {"strategies": ["delta"], "faults": {"message_loss": 0.2, "failing_nodes": 0.2}}
    pd.testing.assert_frame_equal(summary(**keys), summary(**keys))
    assert summary(**keys, repeats=2)["readings_sent_sd"]["delta"] > 0


def test_on_wifi_faults_cost_time_and_charge_but_no_readings(plain):
    faults = {"message_loss": 0.05, "outages": [{"day": 1, "hours": 9}]}
    row = summary(strategies=["stream"], faults=faults).iloc[0]
    assert (row["centre_unknown"], row["centre_max_geh"]) == (0, 0)
    assert row["delay_minutes"] >= 9 * 60
    assert row["battery_days"] < plain["battery_days"]["stream"]


def test_on_lora_the_first_release_is_flashed_losses_are_made_good_and_a_run_repeats():
    keys = {"strategies": ["delta"], "nodes": {"radio": "lora"}, "faults": {"message_loss": 0.1}}
    first, again = summary(**keys), summary(**keys)
    row, lossless = first.iloc[0], summary(**keys | {"faults": {}}).iloc[0]
    assert first.equals(again)
    assert (row["deploy_days"], row["centre_max_geh"] < 5) == (0, True)
    assert row["readings_sent"] > 1.2 * lossless["readings_sent"]
    assert (row["centre_unknown"] < 0.2 * row["readings"], lossless["centre_unknown"]) == (True, 0)


def test_batteries_run_out_and_the_run_goes_on():
    figures = {"battery": {"capacity_mah": 820, "share_at_minus_20_c": 1}}
    rows = summary(strategies=["surprise", "dgp"], nodes={"board": "esp32-devkit"}, figures=figures)
    assert rows["nodes_stopped"].tolist() == [19, 19]
    assert rows["battery_days"]["surprise"] == pytest.approx(2, abs=0.02)
    assert rows["unanswered"]["surprise"] == pytest.approx(
        rows["queries"]["surprise"] / 2, rel=0.05
    )


@pytest.mark.parametrize("minutes", [15, 240])
def test_other_intervals_keep_the_guarantee(minutes):
    row = summary(strategies=["surprise"], reporting={"interval_minutes": minutes}).iloc[0]
    assert row["readings"] == pytest.approx(19 * 96 * 60 / minutes, rel=0.05)
    assert (row["centre_unknown"], row["centre_max_geh"] < 5) == (0, True)
    assert row["readings_sent"] < 0.15 * row["readings"]


def test_retraining_follows_a_change_at_the_price_of_a_release():
    counts = samples.hourly(sites=8, days=35)
    changed = (counts["time"] >= samples.FIRST_DAY + pd.Timedelta(days=14)) & counts[
        "time"
    ].dt.hour.isin([10, 15, 20])
    counts = counts.assign(value=counts["value"].where(~changed, counts["value"] * 3))
    keys = {"strategies": ["surprise"], "city": {"days": 21}, "nodes": {"held_out": 0}}
    fixed, renewed = (
        summary(counts, **keys, model=model).iloc[0] for model in ({}, {"retrain_days": 8})
    )
    assert renewed["readings_sent"] < 0.95 * fixed["readings_sent"]
    assert (renewed["centre_unknown"], renewed["centre_max_geh"] < 5) == (0, True)


@pytest.mark.parametrize("name", ["berlin_hourly_2023", "melbourne_pedestrians_2026"])
def test_real_counts_meet_the_strategies_targets(open_data, name):
    counts = read_counts([open_data / f"counts/{name}.csv.gz"])
    row = summary(counts, strategies=["surprise"], city={"days": 14}, nodes={"held_out": 0}).iloc[0]
    assert row["readings_sent"] <= 0.1 * row["readings"]
    assert row["corrected_error_ratio"] <= 0.7
    assert (row["centre_unknown"], row["centre_max_geh"] < 5) == (0, True)


PLAN = """
strategies = ["surprise"]
[city]
sites = 10
days = 2
[budget]
battery_days_min = { at_least = 730 }
delay_minutes = { at_most = 60 }
"""
SWEEP = (
    '[sweep]\nstrategy = ["batch", "stream", "surprise"]\nboard = ["pico-w", "esp32-firebeetle"]\n'
)


def test_a_sweep_names_the_longest_lived_setting_within_the_budget(leafcast, browse):
    Path("plan.toml").write_text(PLAN + SWEEP)
    said = leafcast("simulate plan.toml -o out").out
    assert said.startswith("Within the budget, the best of 6 settings lasts about")
    assert "the board esp32-firebeetle" in said
    assert "did not expect (strategy surprise, tolerance GEH 5)" in said
    rows = pd.read_csv("out/summary.csv")
    assert rows["within_budget"].tolist() == [False] * 5 + [True]
    assert len(pd.read_csv("out/nodes.csv")) == 6 * 8
    assert (
        FleetSettings(**tomllib.loads(Path("out/fleet.toml").read_text())).reporting.strategy
        == "surprise"
    )
    page = browse("out/report.html")
    assert page.inner_text(".answer").startswith("Within the budget")
    assert page.locator("img").count() == 3


def test_a_missed_budget_exits_1_and_names_the_node_and_the_cause(leafcast):
    Path("plan.toml").write_text(PLAN + '[nodes]\nboard = "esp32-devkit"\n')
    ran = leafcast("simulate plan.toml -o out", code=1)
    assert "under 730: node S000" in ran.out
    assert "of its charge on sleep" in ran.out
    assert not Path("out/fleet.toml").exists()


def test_a_run_may_replace_an_earlier_one_but_no_fleet(leafcast):
    for board in ("pico-w", "esp32-firebeetle"):
        Path("plan.toml").write_text(f'[city]\nsites = 5\ndays = 1\n[nodes]\nboard = "{board}"\n')
        leafcast("simulate plan.toml -o out --workers 1")
        assert board in Path("out/fleet.toml").read_text()
    leafcast("init")
    leafcast("simulate plan.toml -o fleet", code=2).refused("holds a fleet")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[reporting]\ntolerence_geh = 5", ["tolerence_geh", "'tolerance_geh'"]),
        ("[citty]\ndays = 5", ["citty", "'city'"]),
        ('strategies = ["suprise"]', ["suprise", "'surprise'"]),
        ('[nodes]\nboard = "picow"', ["nodes.board", "'pico-w'"]),
        ('[nodes]\nat = "site"', ["nodes.at", "'sites'"]),
        ("[city]\ndays = -3", ["city.days is -3", "1"]),
        ("[reporting]\ninterval_minutes = 7", ["interval_minutes", "divide a day"]),
        ("[budget]\nbatery_days = { at_least = 3 }", ["batery_days", "'battery_days'"]),
        ("[budget]\nsmse = { at_mots = 3 }", ["at_mots", "'at_most'"]),
        ("[faults]\noutages = [{ day = 1, huors = 2 }]", ["huors", "'hours'"]),
        ("[figures.board]\nsleep_mA = 1", ["sleep_mA", "'sleep_ma'"]),
        ("[network]\ngateways = [{ lat = 50, lng = 10 }]", ["gateways.lng", "'lon'"]),
        ("[network]\ngateways = [{ lat = 95, lon = 10 }]", ["network.gateways.lat is 95"]),
        ("[network]\ngateways = [[50, 10]]", ["network.gateways", "{ lat = 52.5"]),
        ("[budget]\ndelivered = { at_least = 95 }", ["0.95 for 95%"]),
        ("[network]\ngateways = []", ["network.gateways", "at least 1"]),
        ('[network]\ngateways = "center"', ["network.gateways", "'centre'"]),
        ('[nodes]\ndetector = "infrared"', ["nodes.detector", "'passive-infrared'"]),
        ("[figures.radio]\nspreading_factor = 9.5", ["spreading_factor is 9.5", "7 to 12"]),
        ("[figures.panel]\nlight_share = 70", ["panel.light_share is 70", "0 to 1"]),
        ("[city]\nsites = 100000\ndays = 3000", ["limit"]),
        ("[city", ["not valid TOML"]),
    ],
)
def test_a_mistake_in_a_scenario_gets_its_name_and_the_nearest_valid_one(leafcast, text, words):
    Path("plan.toml").write_text(text)
    leafcast("simulate plan.toml -o out", code=2).refused("plan.toml", *words)
    assert not Path("out").exists()


def test_levels_are_simulated_in_their_own_unit():
    counts = samples.hourly()
    swing = np.sin(counts["time"].dt.hour / 24 * 2 * np.pi)
    counts = counts.assign(
        value=(6 * swing + np.random.default_rng(0).normal(size=len(counts))).round(1)
    )
    keys = {
        "strategies": ["stream", "surprise"],
        "city": {"days": 3},
        "reporting": {"tolerance": 2},
    }
    stream, surprise = simulate(keys, counts).itertuples()
    assert (stream.centre_unknown, stream.centre_max_error, surprise.centre_unknown) == (0, 0, 0)
    assert 1 < surprise.centre_max_error < 2
    assert surprise.readings_sent < 0.2 * stream.readings_sent
    assert np.isnan([surprise.centre_max_geh, surprise.tolerance_geh]).all()
