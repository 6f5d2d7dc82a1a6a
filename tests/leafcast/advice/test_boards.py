"""Advice about flashing boards, running them, and getting their readings."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from coordinator.fleet import flashing
from tests import interpreters, nodes, updates
from tests.leafcast.advice.following import follows, note, refusal
from tests.leafcast.test_collect import assert_exact

FLASH = "flash one --node n0 --to n0"
REHEARSAL = f"{FLASH} --readings readings.csv"


@pytest.fixture(autouse=True)
def truth(fleet):
    return nodes.write_readings(1)


@pytest.fixture
def cable(monkeypatch):
    """A folder stands in for the board at a port."""

    def flash_board(fleet, model, node, port):
        [manifest] = flashing.flash_folders(fleet, model, node, Path(port))
        return SimpleNamespace(board=port, manifest=manifest, answer=(1, 0, 2), backend="", gap=0)

    monkeypatch.setattr(flashing, "flash_board", flash_board)


def assert_rehearses(leafcast, truth):
    nodes.wake("n0", "--rehearse")
    leafcast("collect -o out.csv --port n0")
    assert_exact(truth, 24)


def lose_the_time(sources):
    """As if a power cut six hours ago had put the clock back to 1970, with no time server."""
    sources["firmware/boards/unix.py"] += f"""
Laptop.behind = {int(time.time()) - 6 * 3600}
Laptop.now = lambda self: int(time.time()) - self.behind
Laptop.set = lambda self, utc: setattr(self, "behind", int(time.time()) - utc)
Laptop.network_time = lambda self: None
""".encode()


@follows("give either --node ID --port PORT")
def test_flash_gets_a_port_or_a_folder(leafcast, cable):
    told = refusal(leafcast, "flash one")
    assert "n0 on release 1" in told.retry("--node n0 --port n0").out
    assert "Flashed 2" in told.retry("--to boards").out
    assert "Flashed 2" in told.retry("--to boards --readings readings.csv").out


@follows("holds no node; name a folder", "there is no readings.txt to rehearse with", of="flash")
def test_a_folder_is_flashed_for_a_rehearsal(leafcast):
    told = refusal(leafcast, "run . --rehearse")
    told.run(instead={"MODEL": "one", "DIR": "boards"})
    told = note(leafcast, "no readings.txt", "run boards --rehearse", code=1)
    leafcast("flash one --to boards", told.given("--readings")[0], "readings.csv")
    told.retry()
    assert "48 readings" in leafcast("collect -o out.csv --port boards").out


@follows("--readings needs rows with time", "--readings needs a count for every")
def test_readings_are_of_the_site_and_interval_that_are_named(leafcast, truth):
    rows = truth[truth["sensor_id"] == "S0000"]
    rows.assign(sensor_id="mine").to_csv("readings.csv", index=False)
    told = refusal(leafcast, REHEARSAL)
    rows = rows.assign(sensor_id=told.find("sensor_id '(.*)'"))
    rows[::2].to_csv("readings.csv", index=False)
    told = refusal(leafcast, REHEARSAL)
    rows[:: int(told.find(r"every (\d+)")) // 60].to_csv("readings.csv", index=False)
    told.retry()
    assert_rehearses(leafcast, truth)


def test_uneven_readings_are_summed_by_import(leafcast, truth):
    times = pd.date_range(truth["time"].min(), periods=192, freq="450s")
    rows = truth[:1].drop(columns="time").merge(times.to_frame(name="time"), "cross")
    rows.assign(value=1).to_csv("fine.csv", index=False)
    refusal(leafcast, FLASH, "--readings", "fine.csv").run("fine.csv", "-o readings.csv")
    leafcast(REHEARSAL)
    assert_rehearses(leafcast, truth.assign(value=8))


@follows("leave out --backfill", "--wait goes with --port")
def test_options_of_collect_are_put_with_the_right_ones(leafcast, truth, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.readings.collector.Collector.follow", lambda _: ())
    leafcast(REHEARSAL)
    nodes.wake("n0", "--rehearse")
    for ran in (
        refusal(leafcast, "collect -o a.csv --port n0 --backfill").retry(without="--backfill"),
        refusal(leafcast, "collect -o b.csv --wait 5").retry("--port n0"),
        refusal(leafcast, "collect -o c.csv --port n0 --follow").retry(without="--port"),
    ):
        assert "24 readings" in ran.out


@follows("this fleet is silent")
def test_a_silent_fleet_is_given_a_strategy(leafcast, truth):
    leafcast(REHEARSAL)
    told = note(leafcast, "is silent", "collect -o out.csv")
    nodes.configure(**{told.find(r"set reporting\.(\w+)"): "batch"})
    leafcast("deploy one")
    nodes.wake("n0", "--rehearse")
    told.retry()
    assert_exact(truth, 24)


@follows("its log holds readings that were never sent", "of readings are gone for good")
def test_a_cable_reads_a_revoked_board(leafcast, truth):
    leafcast(REHEARSAL)
    nodes.wake("n0", "--rehearse")
    unsent = note(leafcast, "never sent", "revoke n0")
    gone = note(leafcast, "gone for good", "collect -o out.csv")
    assert unsent.command() == gone.command()
    gone.run("n0", "-o out.csv")
    assert not gone.retry().err
    assert_exact(truth, 24)


@follows("so this node uses no radio", "as they are unsure of the time")
def test_a_cable_gives_a_board_the_time(leafcast, cable, monkeypatch):
    updates.upgrade_leafcast(monkeypatch, lose_the_time)
    monkeypatch.setattr(flashing, "time", SimpleNamespace(time=lambda: time.time() - 12 * 3600))
    no_radio = note(leafcast, "no radio", "flash one --node n0 --port n0")
    shutil.copy(interpreters.SCRIPTS / "live_quickly.py", "n0/live.py")
    interpreters.finished([interpreters.micropython(), "live.py", "1", "5"], "n0")
    unsure = note(leafcast, "unsure of the time", "collect -o out.csv")
    assert no_radio.command() == unsure.command()
    assert "unsure" not in unsure.run("n0", "-o out.csv").err
    assert len(pd.read_csv("out.csv")) == 5
