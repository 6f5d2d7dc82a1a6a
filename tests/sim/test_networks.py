"""Whole runs on LoRa, with real faults, of mixed fleets and with a user's own strategy."""

import re
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.readings.intake import Intake
from coordinator.fleet.roster import read_posts
from coordinator.fleet.settings import FleetSettings
from leafcast import InputError, Scenario, simulate
from sim import run as running
from sim.city import GeneratedCity
from tests import aloha, samples
from tests.street import most_within

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_strategy.py"
ON_LORA = {"strategies": ["stream"], "nodes": {"radio": "lora", "held_out": 0}}


def town(sites=40, radius_km=2):
    """With no time, so that training takes little."""
    return GeneratedCity(sites, 0, radius_km).sites


def run(counts, source=ON_LORA, **keys):
    return Scenario(source, **{"city": {"days": 2}} | keys).run(counts, workers=1)


@pytest.mark.parametrize("seconds", [1, 60, 600])
def test_nodes_that_call_together_collide_in_one_world_as_in_ns3(seconds):
    keys = {"network": {"channels": 3, "spreading_factor": 9, "downlinks": False}}
    keys |= {"faults": {"clock_drift": 0}, "city": {"days": 1}}
    [row] = run(town(200), reporting={"spread_seconds": seconds}, **keys).summary.itertuples()
    assert row.delivered == pytest.approx(aloha.NS3_DELIVERED[seconds], abs=0.05)
    assert row.readings_sent / row.readings == pytest.approx(row.delivered, abs=0.01)
    assert row.bytes_down == 0


def test_with_downlinks_the_coordinator_asks_for_what_collided():
    found = run(town(), reporting={"spread_seconds": 10}, network={"channels": 1})
    [row] = found.summary.itertuples()
    assert row.delivered < 0.9
    assert "raise reporting.spread_seconds" in found.answer
    assert not found.gateways["proposed"].any()
    assert row.centre_unknown / row.readings < (1 - row.delivered) / 3


@pytest.fixture(scope="module")
def wide():
    return run(town(60, 12))


def test_the_spreading_factor_follows_the_link_and_far_nodes_are_out_of_reach(wide):
    nodes, far = wide.nodes, wide.nodes["margin_db"] < 0
    near = nodes[~far]
    assert near["spreading_factor"].corr(near["margin_db"], "spearman") < -0.7
    assert {7, 9} < set(near["spreading_factor"])
    assert 15 < far.sum() == wide.summary["nodes_out_of_reach"][0]
    assert f"{far.sum()} of 60 nodes are out of reach" in wide.answer
    hopeless = nodes[nodes["margin_db"] < -15]
    assert (hopeless[["readings_sent", "delivered"]] == 0).all(axis=None)
    assert (hopeless["reports"] >= 46).all()


def test_every_frame_keeps_to_the_duty_cycles_and_fair_use(wide):
    events = wide.events.dropna(subset="seconds")
    events = events.assign(at=events["time"].map(pd.Timestamp.timestamp))
    for _, own in events[events["event"] == "uplink"].groupby("node_id"):
        assert most_within(own[["at", "seconds"]].to_numpy(), 86400) <= 30
    down = events[events["event"] == "downlink"]
    assert (down["at"].diff().dropna().to_numpy() >= down["seconds"][:-1] - 1e-5).all()


def test_without_fair_use_the_modem_still_keeps_to_its_hour():
    found = run(
        town(4),
        city={"days": 1, "interval_minutes": 1},
        nodes={"radio": "lora-sf12"},
        figures={"radio": {"uplink_seconds_per_day": 86400}},
    )
    sent = found.events.query("event == 'uplink'")
    sent = sent.assign(at=sent["time"].map(pd.Timestamp.timestamp))
    for _, own in sent.groupby("node_id"):
        assert 33 < most_within(own[["at", "seconds"]].to_numpy(), 3599) <= 36


@pytest.mark.parametrize("strategy", ["batch", "surprise"])
def test_nodes_that_are_never_heard_count_against_delivered(strategy):
    found = run(town(30, 14), strategies=[strategy], city={"days": 4})
    [row] = found.summary.itertuples()
    assert row.delivered == pytest.approx(1 - row.centre_unknown / row.readings, abs=0.15)
    assert row.delivered < 0.5


def test_readings_that_wait_out_an_outage_are_not_delivered_at_the_first_try():
    faults = {"outages": [{"day": 0.5, "hours": 24}], "failed_joins": 0}
    [row] = run(town(10), nodes={"radio": "wifi"}, faults=faults).summary.itertuples()
    assert (0.4 < row.delivered <= 0.5, row.centre_unknown) == (True, 0)


def test_readings_that_never_arrive_miss_a_budget_for_delay():
    keys = {"nodes": {"radio": "wifi"}, "budget": {"delay_minutes": {"at_most": 60}}}
    found = run(town(10), faults={"outages": [{"day": 1, "hours": 500}]}, **keys)
    assert found.summary["delay_minutes"][0] > 2 * 1440
    assert found.answer.startswith("No setting keeps the budget")
    assert "52% of the readings never reach the coordinator" in found.answer
    assert "10 of 10 nodes stop" in run(town(10), faults={"failing_nodes": 1}, **keys).answer


def test_the_answer_names_a_spent_allowance_and_a_gateway_in_the_wrong_place():
    assert "30 s of air time" in run(town(4), nodes={"radio": "lora-sf12"}).answer
    swapped = run(town(4), network={"gateways": [{"lat": 10, "lon": 50}]})
    assert re.search(r"4 of 4 nodes are out of reach; the nearest is 6,\d{3} km", swapped.answer)


def test_what_is_probably_not_meant_gets_a_note(mixed, caplog):
    Path("in/nodes.csv").write_text(MIXED.replace("battery", "batery"))
    simulate(mixed, faults={"outages": [{"day": 9, "hours": 1}]})
    city = {"sites": 4, "days": 1, "centre": {"lat": -33.9, "lon": 151.2}}
    assert "34° S" in Scenario(ON_LORA, city=city, nodes={"solar_watts": 1}).run().answer
    run(town(4), nodes={"radio": "wifi"}, network={"channels": 3})
    for words in ("meant to be 'battery'", "on day 9", "Australia/Sydney", "channels is for LoRa"):
        assert words in caplog.text


def test_a_node_list_in_another_encoding_gets_advice_that_can_be_followed(mixed, leafcast):
    Path("in/nodes.csv").write_text(MIXED.replace("\na,", "\nBrücke,"), "cp1252")
    leafcast("simulate in/plan.toml -o out", code=2).refused("nodes.csv", "save it as CSV UTF-8")


def test_one_nodes_panel_does_not_make_the_smallest_cell_the_best(mixed):
    found = Scenario(mixed, sweep={"battery": ["lipo-1300", "2x18650", "18650"]}).run(workers=1)
    assert "It is a mix of different nodes (batch, 2x18650)." in found.answer


def test_the_proposed_gateways_help_and_the_map_shows_them(wide, leafcast, browse):
    town(60, 12).to_csv("counts.csv", index=False)
    keys = 'strategies = ["stream"]\n[city]\ncounts = "counts.csv"\ndays = 2\n'
    keys += '[nodes]\nradio = "lora"\nheld_out = 0\n[budget]\ndelivered = { at_least = 0.9 }\n'
    Path("plan.toml").write_text(keys)
    ran = leafcast("simulate plan.toml -o out --events", code=1)
    assert "is out of reach" in ran.out
    page = browse("out/report.html")
    assert "Which nodes the gateways hear" in page.inner_text("body")
    assert f"{pd.read_csv('out/gateways.csv')['lat'][1]:.5f}" in page.inner_text("#reach")
    times = pd.to_datetime(pd.read_csv("out/events.csv")["time"])
    assert (times - wide.events["time"]).abs().max() < pd.Timedelta(milliseconds=1)

    Path("plan.toml").write_text(keys + '[network]\ngateways = "out/gateways.csv"\n')
    leafcast("simulate plan.toml -o out", code=2).refused("gateways.csv is an input too")
    leafcast("simulate plan.toml -o more")
    margins = pd.read_csv("more/nodes.csv")["margin_db"]
    assert (margins >= wide.nodes["margin_db"] - 1e-6).all()
    assert (margins < 0).sum() < wide.summary["nodes_out_of_reach"][0] / 5


def test_a_gateway_with_no_position_is_named(tmp_path):
    (path := tmp_path / "gateways.csv").write_text("name;lat;lon\nroof;50,1;10,1\ntower;;10,2\n")
    with pytest.raises(InputError, match="row 3: name 'tower' has no position"):
        run(town(4), network={"gateways": path})


def test_another_region_has_its_own_rates():
    found = run(town(10), network={"region": "US915", "spreading_factor": 10})
    assert found.events.query("event == 'uplink'")["bytes"].max() == 11
    assert found.summary["centre_unknown"][0] == 0
    with pytest.raises(InputError, match="US915 allows no spreading factor above 10"):
        run(town(10), network={"region": "US915"}, nodes={"radio": "lora-sf12"})


def test_by_default_joins_fail_and_clocks_drift_and_no_reading_is_lost():
    keys, counts = {"strategies": ["stream"], "nodes": {"held_out": 0}}, town(30)
    real = run(counts, keys)
    kind = run(counts, keys, faults={"clock_drift": 0, "failed_joins": 0})
    joins = real.events.query("event == 'join'")
    failed = (joins["result"] == "failed").mean()
    assert failed == pytest.approx(0.03, abs=0.015)
    assert real.summary["delivered"][0] == pytest.approx(1 - failed, abs=0.01)
    assert (kind.summary["delivered"][0], real.summary["centre_unknown"][0]) == (1, 0)
    assert real.summary["battery_days"][0] < 0.95 * kind.summary["battery_days"][0]


@pytest.mark.parametrize(
    ("board", "faults", "most"),
    [("esp32-firebeetle", {}, 0.03), ("pico-w", {}, 1e-4), ("pico-w", {"clock_drift": 0.01}, 0.01)],
)
def test_each_clock_drifts_by_a_rate_of_its_own_which_the_node_learns(
    monkeypatch, board, faults, most
):
    rates, note = {}, Intake._note

    def noting(intake, known, *status):
        note(intake, known, *status)
        rates[known.node] = known.rate_ppm / 1e6

    monkeypatch.setattr(Intake, "_note", noting)
    run(town(30), {"strategies": ["batch"]}, nodes={"board": board}, faults=faults)
    assert (min(rates.values()), max(rates.values())) == pytest.approx((-most, most), rel=0.25)


MIXED = """node_id,lat,lon,Board,battery,radio,strategy,solar_watts
a,50.000,10.000,,,,,
b,50.001,10.001,Pico-W,2x18650,,Stream,"2,5"
c,50.002,10.002,,ls26500,LoRaWAN,own_strategy.py,
d,50.003,10.003,,,lora-sf12,silent,
"""


@pytest.fixture
def mixed(leafcast):
    Path("in").mkdir()
    shutil.copy(EXAMPLE, "in")
    samples.hourly().to_csv("in/counts.csv", index=False)
    Path("in/nodes.csv").write_text(MIXED)
    keys = 'strategies = ["batch"]\n[city]\ncounts = "counts.csv"\ndays = 2\n'
    Path("in/plan.toml").write_text(keys + '[nodes]\nat = "nodes.csv"\n')
    return Path("in/plan.toml")


def test_the_node_list_gives_each_node_its_parts_and_strategy(mixed, leafcast):
    assert "a mix of different nodes" in leafcast("simulate in/plan.toml -o out").out
    nodes = pd.read_csv("out/nodes.csv", index_col="node_id", dtype={"battery": str})
    assert nodes[["board", "battery", "radio", "strategy", "solar_watts"]].to_numpy().tolist() == [
        ["esp32-firebeetle", "18650", "wifi", "batch", 0],
        ["pico-w", "2x18650", "wifi", "stream", 2.5],
        ["esp32-firebeetle", "ls26500", "lora", "own_strategy.py", 0],
        ["esp32-firebeetle", "18650", "lora-sf12", "silent", 0],
    ]
    assert nodes["readings_sent"].tolist() == [48, 48, 48, 0]
    assert nodes["delay_minutes"]["b"] < 30 < nodes["delay_minutes"]["a"]
    assert nodes["spreading_factor"].fillna(0).tolist() == [0, 0, 7, 12]
    assert nodes["mah_per_day_sleep"]["b"] > 100 * nodes["mah_per_day_sleep"]["a"]
    settings = FleetSettings(**tomllib.loads(Path("out/fleet.toml").read_text()))
    networks = [settings.network_of(post) for post in read_posts(Path("in/nodes.csv"))]
    assert [name and settings.all_networks[name].data_rate for name in networks] == [
        "",
        "",
        None,
        0,
    ]
    leafcast("init --nodes in/nodes.csv --settings out/fleet.toml")
    assert leafcast("init --nodes in/nodes.csv").err == ""
    assert 'radio = "wifi"' in Path("fleet/fleet.toml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Pico-W", "picow", ["node b", "'pico-w'"]),
        ("LoRaWAN", "wifi", ["node c", "gives 150 mA"]),
        ('"2,5"', "much", ["node b", "solar_watts"]),
        ("own_strategy", "lost", ["lost.py", "no such file"]),
    ],
)
def test_a_mistake_in_the_node_list_is_named(mixed, leafcast, old, new, words):
    Path("in/nodes.csv").write_text(MIXED.replace(old, new))
    leafcast("simulate in/plan.toml -o out", code=2).refused(*words)


def test_a_seed_gives_the_same_on_any_number_of_cores(mixed, monkeypatch):
    monkeypatch.setattr(running, "_PARALLEL_READINGS", 0)
    monkeypatch.setattr(running, "PARTITION_NODES", 1)
    for strategies in (["surprise"], ["surprise", "delta"]):
        scenario = Scenario(mixed, strategies=strategies, faults={"message_loss": 0.1})
        one, two = (scenario.run(workers=workers) for workers in (1, 2))
        for table in ("summary", "nodes", "events"):
            pd.testing.assert_frame_equal(getattr(one, table), getattr(two, table))


def test_a_users_strategy_runs_in_a_sweep_and_goes_into_the_fleets_settings(leafcast):
    counts = samples.hourly(sites=6)
    is_jam = counts["time"] == counts["time"].max().normalize() + pd.Timedelta(hours=8)
    counts.assign(value=20 * counts["value"].mask(is_jam, 0)).to_csv("counts.csv", index=False)
    shutil.copy(EXAMPLE, "jams.py")
    Path("plan.toml").write_text(
        '[city]\ncounts = "counts.csv"\ndays = 2\n[sweep]\nstrategy = ["jams.py", "stream"]\n'
    )
    assert "reports (strategy jams.py" in leafcast("simulate plan.toml -o out --events").out
    jam = pd.Timestamp(counts["time"][is_jam].iloc[0], tz="Europe/Berlin") + pd.Timedelta(hours=1)
    events = pd.read_csv("out/events.csv", parse_dates=["time"]).query("row == 0")
    called = events[events["time"].between(jam, jam + pd.Timedelta(minutes=6))]
    assert called["node_id"].nunique() == 5
    assert pd.read_csv("out/summary.csv")["centre_unknown"].tolist() == [0, 0]
    leafcast("init --settings out/fleet.toml")
    assert Path("fleet/jams.py").read_text() == EXAMPLE.read_text()


def test_a_users_strategy_that_fails_in_a_run_is_named_with_its_line(leafcast):
    Path("late.py").write_text(
        "from edge.strategies import Strategy\n\nclass Late(Strategy):\n"
        "    def judge(self, state, minute, value):\n"
        "        return 1 // (minute < 29_000_000), state\n"
    )
    with pytest.raises(InputError, match=r"late\.py, line 5: ZeroDivisionError"):
        simulate(counts=town(10), strategies=["late.py", "batch"], city={"days": 1})


def test_keywords_replace_a_files_keys_one_by_one_and_mistakes_are_named(mixed):
    [row] = simulate(mixed, city={"days": 1}, strategies=("stream",)).itertuples()
    assert (row.strategy, row.nodes, row.readings) == ("stream", 4, 4 * 24)
    with pytest.raises(InputError, match=r"no key 'node'; the nearest is 'nodes'"):
        Scenario(mixed, node={"radio": "lora"})
