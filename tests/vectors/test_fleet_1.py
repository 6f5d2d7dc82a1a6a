"""A fleet that Leafcast 0.1.0 stored, the reports that it left on a broker, and its tables.

The boards of "st. a/1" and n1 were real to it; n2 was a rehearsal.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.folder import open_fleet
from coordinator.fleet.version1.reports import READINGS, old_prefix
from edge.protocol.signing import Signer
from edge.wire import pack_ints
from tests import brokers, nodes

FROZEN = Path(__file__).parent / "v1"
WAITING = {
    topic: bytes.fromhex(each)
    for topic, each in json.loads((FROZEN / "waiting.json").read_text()).items()
}


@pytest.fixture
def port(leafcast):
    Path("fleet").mkdir()
    for name in ("fleet.db", "fleet.toml"):
        shutil.copy(FROZEN / name, "fleet")
    nodes.configure(url=f"mqtt://127.0.0.1:{(port := brokers.free_port())}")
    return port


@pytest.fixture
def mosquitto(port):
    with brokers.mosquitto(port, "allow_anonymous true", "max_queued_messages 100"):
        yield


def leave(messages):
    with open_fleet(Path("fleet")) as fleet, fleet.connect() as broker:
        broker.retain(messages)


def assert_collects(leafcast, name):
    leafcast("collect -o real.csv")
    leafcast("collect -o rehearsed.csv --rehearsal")
    real, rehearsed, expected = map(pd.read_csv, ("real.csv", "rehearsed.csv", FROZEN / name))
    assert set(rehearsed["node_id"]) == {"n2"}
    found = pd.concat([real, rehearsed], ignore_index=True)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_its_readings_are_all_there_and_those_on_the_broker_join_them(leafcast, mosquitto):
    shutil.copy(FROZEN / "stored.csv", "real.csv")
    assert_collects(leafcast, "stored.csv")
    leave(WAITING)
    leafcast("status", code=1)
    assert_collects(leafcast, "drained.csv")


def test_they_join_them_from_rabbitmq_too(leafcast, port, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.version1.mailbox._SLOTS", 100)  # each is asked for
    with brokers.rabbitmq(port):
        leave(WAITING)
        assert_collects(leafcast, "drained.csv")


def test_a_full_mailbox_drains_though_the_broker_drops_replies(leafcast, mosquitto):
    with open_fleet(Path("fleet")) as fleet:
        signer, prefix = Signer(fleet.store.member("n1").key), old_prefix(fleet.store, "n1")
    bodies = (
        bytes([READINGS]) + pack_ints([2**24 + 5000 + i, 2, 487_000 + i, i]) for i in range(4096)
    )
    leave({f"{prefix}up/1-{i}": signer.sign(body, 8) for i, body in enumerate(bodies)})
    leafcast("collect -o out.csv")
    assert pd.read_csv("out.csv")["value"].tolist()[-4096:] == list(range(4096))


def test_its_boards_are_named_until_they_are_flashed_and_its_releases_roll_back(
    leafcast, mosquitto
):
    model = FROZEN / "hourly.leafcast"
    for ran in (leafcast("status", code=1), leafcast("deploy", model)):
        assert "old firmware" in ran.err
        assert ran.err.endswith("st. a/1, n1, n2\n")
    leafcast("flash", model, "--to", "boards")
    leafcast("rollback")
    leafcast("run boards --once")
    ran = leafcast("status")
    assert ("3 of 3" in ran.out, ran.err) == (True, "")
