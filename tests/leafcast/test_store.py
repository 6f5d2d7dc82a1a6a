"""The fleet's folder: restored, emptied, full, locked, and made by a command that was killed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from coordinator.fleet.store.database import Database
from tests import brokers, nodes
from tests.nodes import catch_up, flash, matched


def restore():
    shutil.rmtree("fleet")
    shutil.copytree("backup", "fleet")


@pytest.mark.parametrize("broker_forgets", [False, True])
def test_a_restored_backup_reuses_no_number_and_writes_nothing_wrong(
    leafcast, fleet, broker, broker_forgets
):
    nodes.configure(strategy="surprise")
    truth = nodes.write_readings()
    flash(leafcast, "--readings", "readings.csv")
    nodes.second_model(), nodes.second_model("three", 0.3)
    shutil.copytree("fleet", "backup")
    leafcast("deploy two")
    nodes.wake("n0", "--rehearse"), nodes.wake("n1", "--rehearse")
    restore()
    if broker_forgets:
        broker.stop()
        broker.__enter__()
        assert "Release 2" in leafcast("deploy three").out
        catch_up(leafcast)
    assert "does not know; deploy again" in leafcast("status", code=1).out
    assert "Release 3" in leafcast("deploy three").out
    catch_up(leafcast)
    table = matched(truth)
    assert (len(table), (table["value"] == table["true"]).all()) == (144, True)
    assert "2 of 2" in leafcast("status").out


def test_a_restored_backup_finds_a_board_that_replaced_a_revoked_one(leafcast, saved):
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", f"mqtt://127.0.0.1:{brokers.free_port()}")
    model = saved("hourly")
    leafcast("flash", model, "--node", "n0", "--to", "stolen")
    shutil.copytree("fleet", "backup")
    leafcast("revoke n0")
    leafcast("flash", model, "--node", "n0", "--to", "n0")
    restore()
    with brokers.leafcast_broker("--secure"):
        nodes.wake("n0")
        assert nodes.releases() == [1, 0]
        brokers.wait_until(lambda: "refuses the login" in nodes.wake("stolen"))


@pytest.mark.parametrize(
    "command", ["deploy one", "flash one --to boards", "init", "collect -o o.csv"]
)
@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.write_bytes(b""), "missing or empty"),
        (lambda path: path.unlink(), "missing or empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
        (lambda path: path.write_bytes(bytes(9000)), "is damaged"),
    ],
)
def test_an_emptied_or_damaged_store_is_no_new_fleet(leafcast, fleet, command, harm, words):
    harm(Path("fleet/fleet.db"))
    leafcast(command, code=2).refused(words, "backup")


def test_a_full_disk_is_named_and_loses_nothing(leafcast, fleet, monkeypatch):
    opening = Database.__init__

    def with_no_room(database, path):
        opening(database, path)
        database.run("PRAGMA max_page_count = 1")

    with monkeypatch.context() as full:
        full.setattr(Database, "__init__", with_no_room)
        ran = leafcast("deploy one", code=2)
    ran.refused("disk is full")
    assert "backup" not in ran.err
    assert "Release 1" in leafcast("deploy one").out


def test_a_locked_store_is_named(leafcast, fleet, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.store.database._LOCK_SECONDS", 0)
    with closing(sqlite3.connect("fleet/fleet.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        leafcast("status", code=2).refused("locked by another program")


@pytest.mark.parametrize("files_made", range(3))
def test_a_killed_init_leaves_nothing_in_the_way(leafcast, files_made):
    nodes.write_nodes(2)
    Path("mine.toml").write_text('[reporting]\nstrategy = "batch"\n')
    leafcast("init --fleet whole")
    Path("fleet/.leafcast-1234").mkdir(parents=True)
    Path("fleet/.leafcast-1234/fleet.db").touch()
    for name in (".gitignore", "fleet.db")[:files_made]:
        shutil.copy(f"whole/{name}", "fleet")
    assert "2 nodes" in leafcast("init --nodes nodes.csv --settings mine.toml").out
    assert 'strategy = "batch"' in Path("fleet/fleet.toml").read_text()
