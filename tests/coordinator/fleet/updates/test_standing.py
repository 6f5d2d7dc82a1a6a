"""What the coordinator makes of files and offers, with no node running."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.store import Post
from coordinator.fleet.transports.mailbox import MailboxTransport
from coordinator.fleet.transports.mqtt import MqttBroker
from coordinator.fleet.updates.offers import offer_updates
from coordinator.fleet.updates.standing import file_standings
from sim.radios.broker import MemoryBroker
from tests import nodes, updates
from tests.conftest import ROOT
from tests.updates import FOLDER, HOOK, hook


@pytest.fixture
def flashed(leafcast, fleet):
    HOOK.write_text(hook("old"))
    nodes.configure(hook=HOOK.name)
    leafcast("flash one --to boards")


def test_an_open_fleet_notices_edits_and_says_what_is_missing_or_broken(flashed, monkeypatch):
    monkeypatch.setattr("mpy_cross.run", None)
    with open_fleet(FOLDER) as fleet:
        for edit, state, words in (
            (lambda: HOOK.write_text(hook("new")), "differ", "hook.py differs"),
            (lambda: HOOK.write_text("def ("), "differ", "hook.py, line 1: SyntaxError"),
            (lambda: HOOK.write_bytes(b"\0\xff"), "differ", "hook.py"),
            (HOOK.unlink, "differ", "hook.py cannot be read"),
            (lambda: HOOK.write_text(hook("old").replace("\n", "\r\n")), "current", ""),
            (lambda: nodes.configure(tolerance_geh=3), "current", ""),
            (lambda: nodes.configure(ntp_host="time"), "differ", "fleet.toml differs"),
            (lambda: nodes.configure(kind="radr"), "differ", "no sensor 'radr'"),
        ):
            edit()
            with open_fleet(FOLDER) as anew:  # as the service does when fleet.toml changes
                found = file_standings(replace(fleet, settings=anew.settings))["n0"]
            assert (found.state, found.finished) == (state, True)
            assert words in found.detail
            assert bool(words) == bool(found.detail) == bool(found.advice)


def test_a_login_of_its_own_differs_for_that_node_alone(leafcast, flashed):
    listed = pd.read_csv("nodes.csv").assign(username=["mine", ""], password=["secret", ""])
    listed.to_csv("nodes.csv", index=False)
    leafcast("init --nodes nodes.csv")
    assert [each.detail for each in updates.standings().values()] == [
        "its login differs from the fleet's",
        "",
    ]
    assert "(node.json), for 1 node: n0" in leafcast("deploy --firmware").out


def test_lorawan_nodes_are_named_as_needing_a_cable(leafcast, saved, broker):
    nodes.write_nodes(2)
    pd.read_csv("nodes.csv").assign(radio=["wifi", "lorawan"]).to_csv("nodes.csv", index=False)
    Path("mine.toml").write_text('[lorawan]\nregion = "EU868"\n')
    leafcast("init --nodes nodes.csv --settings mine.toml --broker", broker.url)
    leafcast("flash", saved("hourly"), "--to", "boards")
    nodes.configure(ntp_host="time")
    assert updates.file_states() == {"n0": "differ", "n1": "current"}
    nodes.configure(sda=21)
    assert "1 node needs a cable and `leafcast flash`: n1" in leafcast("deploy --firmware").out
    found = updates.standings()
    assert [(each.state, each.finished) for each in found.values()] == [
        ("offered", False),
        ("needs cable", True),
    ]
    assert "fleet.toml differs" in found["n1"].detail


def test_boards_of_firmware_1_need_a_cable(tmp_path):
    for name in ("fleet.db", "fleet.toml"):
        shutil.copy(ROOT / "tests/vectors/v1" / name, tmp_path)
    with open_fleet(tmp_path) as fleet:
        old = [each.node for each in fleet.store.boards.all() if not each.revoked_at]
        found, offered = file_standings(fleet), offer_updates(fleet, None, 1)
    assert {(found[name].state, found[name].finished) for name in old} == {("needs cable", True)}
    assert (offered.nodes, set(offered.need_cable)) == ([], set(old))


def test_the_files_that_go_back_are_never_sent(leafcast, flashed, monkeypatch):
    updates.upgrade_leafcast(monkeypatch, lambda sources: sources.update({"main.py": b"broken"}))
    assert "2 nodes need a cable" in leafcast("deploy --firmware").out
    assert not updates.of_updates()
    assert "main.py" in updates.standing().detail


def test_flashing_ends_an_update_and_clears_what_it_left(leafcast, flashed):
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    Path("boards/node-n0/swap.trial").write_text("2\nuser_hook.py update/new -\n")
    leafcast("flash one --node n0 --to boards")
    assert updates.run("boards/node-n0") == "new None\n"
    assert updates.file_states() == {"n0": "current", "n1": "offered"}
    updates.restore_offers()
    assert {topic.split("/")[0] for topic in updates.of_updates()} == {"@files", "n1"}


def test_nodes_share_the_files_and_a_broker_that_lost_them_gets_them_again(flashed, monkeypatch):
    updates.upgrade_leafcast(monkeypatch, updates.touch_every_file)
    with open_fleet(FOLDER) as fleet:
        store, broker = fleet.store, MemoryBroker()
        coordinator = Coordinator(store, MailboxTransport(store, broker))
        with store.transaction():
            store.enrol([Post(f"more-{i}", 0, 0) for i in range(198)])
            for member in list(store.members().values())[2:]:
                new, like = store.new_board(member, 1), store.boards.of("n0")[0]
                store.boards.save(replace(new, files=like.files, bytecode=like.bytecode))
        offered = offer_updates(fleet, None, 1)
        coordinator.restore_offers()
        held = dict(broker.messages)
        own = [data for topic, data in held.items() if "@files" not in topic]
        assert (len(offered.nodes), len(own)) == (200, 200)
        assert sum(map(len, held.values())) < 1.1 * sum(offered.files.values()) + 200 * 128
        broker.messages.clear()
        coordinator.restore_offers()
        assert broker.messages == held


def test_parts_that_the_broker_drops_are_named_and_nothing_is_offered(
    leafcast, flashed, monkeypatch
):
    retain = MqttBroker.retain
    monkeypatch.setattr(
        MqttBroker,
        "retain",
        lambda broker, all: retain(broker, {t: all[t] for t in all if "@files" not in t}),
    )
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware", code=2).refused("did not keep", "@files")
    assert not updates.of_updates()


def test_bad_deployments_get_one_line_and_record_nothing(leafcast, flashed):
    leafcast("deploy", code=2).refused("--firmware")
    leafcast("deploy --firmware --fleet nowhere", code=2).refused("leafcast init")
    leafcast("deploy --firmware --only n9", code=2).refused("n9", "closest")
    HOOK.write_text("#" * 100_001)
    leafcast("deploy --firmware", code=2).refused("hook.py", "100 kB")
    HOOK.unlink()
    nodes.configure(strategy="batch")
    leafcast("deploy one --firmware", code=2).refused("hook.py")
    with open_fleet(FOLDER) as fleet:
        assert (fleet.store.latest_release()[0], fleet.store.updates.all()) == (1, {})
