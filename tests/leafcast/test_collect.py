"""Every reading can be had: `collect` with Mosquitto and real MicroPython nodes."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from coordinator.fleet.flashing.unix_port import run_nodes
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.transports import BrokerAway
from coordinator.model.format import storage
from coordinator.model.training import train
from tests import brokers, interpreters, nodes, samples
from tests.leafcast.advice.following import follows, refusal
from tests.nodes import catch_up, flash, matched


@pytest.fixture
def flashed(leafcast, fleet):
    def make(strategy, days=3):
        nodes.configure(strategy=strategy)
        truth = nodes.write_readings(days)
        flash(leafcast, "--readings", "readings.csv")
        return truth

    return make


def rehearse():
    for name in ("n0", "n1"):
        nodes.wake(name, "--rehearse")


def assert_exact(truth, rows=144):
    table = matched(truth)
    assert (len(table), (table["value"] == table["true"]).sum()) == (rows, rows)


def restart(broker):
    broker.stop()
    broker.__enter__()


def test_readings_from_a_time_with_no_broker_arrive(leafcast, flashed, broker):
    truth = flashed("stream")
    broker.stop()
    rehearse()
    broker.__enter__()
    catch_up(leafcast)
    assert_exact(truth)


@pytest.mark.parametrize("strategy", ["stream", "surprise"])
def test_what_a_broker_lost_is_fetched_from_the_logs(leafcast, flashed, broker, strategy):
    truth = flashed(strategy, 20)
    rehearse()
    restart(broker)
    nodes.wake("n0")
    assert "readings are asked for from the logs of n0" in leafcast("collect -o out.csv").err
    assert "asked for" not in catch_up(leafcast).err
    table = matched(truth)
    assert len(table) == 2 * 20 * 24
    assert (
        (table["value"] == table["true"])
        | table["true"].between(table["at_least"], table["at_most"])
    ).all()


def test_collect_offers_a_release_again_that_the_broker_lost(leafcast, fleet, broker):
    flash(leafcast)
    nodes.second_model()
    leafcast("deploy two")
    restart(broker)
    catch_up(leafcast)
    assert nodes.releases() == [2, 2]


@follows("which are silent; `collect --backfill`", "this fleet is silent")
def test_a_silent_node_sends_its_readings_only_when_asked(leafcast, flashed):
    truth = flashed("silent")
    rehearse()
    assert "144 hours of readings wait in the logs of n0, n1" in catch_up(leafcast).err
    assert pd.read_csv("out.csv").empty
    catch_up(leafcast, "--backfill")
    assert_exact(truth)


@follows("belongs to another fleet; name that")
def test_a_cable_needs_no_broker_and_no_other_fleet_can_use_it(leafcast, flashed, broker):
    truth = flashed("silent")
    broker.stop()
    rehearse()
    for name in ("n0", "n1"):
        leafcast("collect -o out.csv --port", name)
    assert_exact(truth)
    leafcast("init --nodes nodes.csv --fleet other")
    told = refusal(leafcast, "collect -o other.csv --fleet other --port n0")
    assert "144 readings" in told.retry("--fleet fleet").out


def test_more_reports_than_the_broker_holds_for_a_node(leafcast, fleet):
    nodes.configure(strategy="stream", letters=2)
    truth = nodes.write_readings(56)
    leafcast("flash one --node n0 --to n0 --readings readings.csv")
    nodes.wake("n0", "--rehearse")
    assert "asked for" in leafcast("collect -o out.csv").err
    catch_up(leafcast, boards=["n0"])
    assert_exact(truth, 8 * 168)


def test_signed_fractions_come_through_as_they_are(leafcast, fleet):
    counts, rng = samples.history(), np.random.default_rng(0)
    levels = train(counts.assign(value=rng.normal(0, 9, len(counts)).round(2)))
    storage.save(levels, Path("one"))
    nodes.configure(strategy="stream")
    truth = nodes.write_readings(1)
    truth["value"] = np.resize([21.7, -3.4, 0.04, -12, 1], len(truth))
    truth.to_csv("readings.csv", index=False)
    flash(leafcast, "--readings", "readings.csv")
    rehearse()
    leafcast("collect -o out.csv")
    assert_exact(truth, 48)


@pytest.mark.parametrize("command", ["status", "collect -o copy.csv"])
def test_a_copy_of_the_fleet_takes_nothing_away(leafcast, flashed, command):
    truth = flashed("stream")
    shutil.copytree("fleet", "copy")
    rehearse()
    leafcast(command, "--fleet", "copy")
    leafcast("collect -o out.csv")
    assert_exact(truth)


@pytest.mark.parametrize("is_away", [False, True])
def test_revoke_discards_no_waiting_reading(leafcast, flashed, is_away):
    truth = flashed("batch")
    rehearse()
    away = ["--broker", f"mqtt://127.0.0.1:{brokers.free_port()}"] * is_away
    leafcast("revoke n0", *away)
    leafcast("revoke n1 --retire", *away)
    leafcast("collect -o out.csv")
    assert_exact(truth)


def test_a_broker_that_goes_away_within_revoke_costs_one_key(leafcast, flashed, monkeypatch):
    def go_away(*_):
        raise BrokerAway("gone")

    flashed("batch")
    monkeypatch.setattr("coordinator.fleet.operations.drain", go_away)
    assert "broker is away" in leafcast("revoke n0").err
    with open_fleet(Path("fleet")) as fleet:
        assert fleet.store.member("n0").generation == fleet.store.member("n1").generation + 1


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.geojson"])
def test_collect_replaces_its_own_file_as_implied_values_become_exact(leafcast, flashed, name):
    flashed("surprise")
    rehearse()
    assert "implied" in leafcast("collect --backfill -o", name).out
    nodes.wake("n0"), nodes.wake("n1")
    for _ in range(2):
        assert leafcast("collect -o", name).out.endswith("144 readings, 144 reported\n")


@follows("has other columns than `collect` writes", "that `collect` cannot write again")
def test_collect_shortens_no_file_that_holds_what_it_cannot_write_again(leafcast, flashed):
    flashed("stream")
    rehearse()
    leafcast("collect -o out.csv")
    table = pd.read_csv("out.csv")
    samples.history().to_csv("history.csv", index=False)
    leafcast("import history.csv out.csv -o all.csv")
    table.assign(remark="checked").to_csv("noted.csv", index=False)
    table.assign(value=table["value"] + (table.index == 3)).to_csv("mended.csv", index=False)
    pd.concat([table, table[:5].assign(time="2020-01-01")]).to_csv("longer.csv", index=False)
    for name in ("readings.csv", "all.csv", "noted.csv", "mended.csv", "longer.csv"):
        before = Path(name).read_bytes()
        assert "144 readings" in refusal(leafcast, "collect -o", name).retry("-o new.csv").out
        assert Path(name).read_bytes() == before


def test_a_later_rehearsal_takes_the_place_of_an_earlier(leafcast, flashed):
    truth = flashed("stream")
    rehearse()
    leafcast("collect -o out.csv")
    truth = truth[truth["time"] < truth["time"].min() + pd.Timedelta(days=1)].assign(value=7)
    truth.to_csv("readings.csv", index=False)
    flash(leafcast, "--readings", "readings.csv")
    rehearse()
    leafcast("collect -o out.csv", code=2).refused("would be lost")
    Path("out.csv").unlink()
    leafcast("collect -o out.csv")
    assert_exact(truth, 48)


def measure_for_real(folder, hours):
    """Runs a real node's folder on a clock that started that long ago, and jumps over sleeps."""
    start = int(time.time()) // 3600 - hours
    shutil.copy(interpreters.SCRIPTS / "live_quickly.py", Path(folder, "live.py"))
    command = [interpreters.micropython(), "live.py", str(3600 * start), str(hours)]
    interpreters.finished(command, folder)


@pytest.fixture
def earlier(monkeypatch):
    """Flashes as of 12 hours ago."""
    flashing = "coordinator.fleet.flashing.time"
    monkeypatch.setattr(flashing, SimpleNamespace(time=lambda: time.time() - 12 * 3600))


@follows("`collect --rehearsal` writes those instead")
def test_rehearsed_readings_never_mix_with_real_ones(leafcast, flashed, earlier):
    truth = flashed("stream")
    rehearse()
    leafcast("flash one --node n0 --to real")
    measure_for_real("real", 10)
    assert "--rehearsal" in leafcast("collect -o real.csv").err
    real = pd.read_csv("real.csv")
    assert (real["value"].tolist(), "rehearsal" in real) == (list(range(1, 11)), False)
    leafcast("collect -o out.csv --rehearsal")
    assert_exact(truth)
    assert pd.read_csv("out.csv")["rehearsal"].all()


def test_flashing_again_first_takes_the_log_or_keeps_another_fleets(leafcast, fleet, earlier):
    flash(leafcast)
    measure_for_real("n0", 10), measure_for_real("n1", 10)
    leafcast("flash one --node n0 --to n0")
    leafcast("collect -o out.csv")
    assert pd.read_csv("out.csv")["value"].tolist() == list(range(1, 11))
    leafcast("init --nodes nodes.csv --fleet other")
    assert "is kept in" in leafcast("flash one --node n1 --to n1 --fleet other").err
    assert any(Path("n1").glob("data.*.bak/log*"))


def test_follow_keeps_the_file_up_to_date_across_a_restart_of_the_broker(leafcast, flashed, broker):
    truth = flashed("stream")
    command = [sys.executable, "-m", "leafcast", "collect", "-o", "out.csv", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "0 readings" in process.stdout.readline()
            nodes.wake("n0", "--rehearse")
            assert any(" 72 readings" in line for line in process.stdout)
            restart(broker)
            nodes.wake("n1", "--rehearse")
            assert any(" 144 readings" in line for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert_exact(truth)


@pytest.mark.parametrize("first", ["2025-03-25", "2025-07-01", "2025-10-21"])
def test_daily_readings_keep_their_dates_through_daylight_saving(leafcast, fleet, first):
    nodes.configure(strategy="stream", interval_minutes=1440)
    site = samples.hourly().iloc[0][["sensor_id", "lat", "lon"]].to_dict()
    truth = pd.DataFrame(
        {"time": pd.date_range(first, periods=10), "value": range(100, 110)} | site
    )
    truth.to_csv("readings.csv", index=False)
    leafcast("flash one --node n0 --to n0 --readings readings.csv")
    nodes.wake("n0", "--rehearse")
    assert not leafcast("collect -o out.csv").err
    assert_exact(truth, 10)


def test_flashing_over_a_silent_rehearsal_keeps_its_readings(leafcast, fleet):
    truth = nodes.write_readings()
    leafcast("flash one --to boards --readings readings.csv")
    leafcast("run boards --rehearse")
    assert "never sent" in leafcast("revoke n0").err
    for name in ("n0", "n1"):
        leafcast("flash one --to boards --node", name)
    assert not leafcast("collect -o out.csv").err
    assert_exact(truth)


def test_stopping_run_lets_a_node_write_its_log(leafcast, fleet):
    Path("fleet/stall.py").write_text(
        "import time\ndef on_prediction(utc, reading, *_):\n"
        "    if reading is not None:\n        print('measured', reading)\n        time.sleep(60)\n"
    )
    nodes.configure(hook="stall.py", interval_minutes=15)
    times = pd.date_range("2025-05-26", periods=9, freq="15min")
    samples.hourly()[:1].drop(columns="time").merge(times.to_frame(name="time"), "cross").to_csv(
        "readings.csv"
    )
    leafcast("flash one --node n0 --to n0 --readings readings.csv")
    with closing(run_nodes([Path("n0")], ["--rehearse"])) as lines:
        assert next(lines)[1].startswith("measured")
    assert ": 1 reading," in leafcast("collect -o out.csv --port n0").out
