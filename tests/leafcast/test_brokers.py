"""The fleet commands against brokers that deny, forget, are full, or are not Mosquitto."""

from pathlib import Path

import pytest

from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.transports.mqtt import MqttBroker
from coordinator.model.format import storage
from tests import brokers, nodes, samples

OPEN = "allow_anonymous true"


@pytest.fixture
def port(leafcast):
    """Of a streaming fleet with a rehearsal in n0, and no broker yet."""
    port = free_port()
    storage.save(samples.model("hourly"), Path("one"))
    nodes.write_nodes(2, ["st. a/1", "n1"])
    leafcast("init --nodes nodes.csv --broker", f"mqtt://127.0.0.1:{port}")
    nodes.configure(strategy="stream")
    nodes.write_readings()
    leafcast("flash one --to n0 --readings readings.csv --node", "st. a/1")
    return port


def the_whole_path_works(leafcast):
    nodes.second_model()
    leafcast("deploy two --only", "st. a/1")
    nodes.wake("n0", "--rehearse")
    assert "1 of 1" in leafcast("status").out
    leafcast("collect -o out.csv")
    table = nodes.matched(nodes.write_readings())
    assert (len(table), (table["value"] == table["true"]).all()) == (72, True)


def test_rabbitmq(leafcast, port):
    with brokers.rabbitmq(port):
        the_whole_path_works(leafcast)


def test_a_broker_with_a_password_file_that_also_admits_anyone(leafcast, port):
    Path("passwords").write_text("someone:$7$101$YWJjZGVmZ2hpamts$" + "A" * 86 + "==\n")
    with brokers.mosquitto(port, OPEN, "password_file passwords"):
        the_whole_path_works(leafcast)


def test_a_broker_that_queues_few_packets(leafcast, port):
    with brokers.mosquitto(port, OPEN, "max_queued_messages 100"):
        the_whole_path_works(leafcast)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("topic read #", "no retained message"),
        ("pattern readwrite #\npattern deny leafcast/+/+/down/#", "did not keep"),
        ("pattern readwrite #\npattern deny leafcast/+/n1/down/release", "did not keep 1 of 2"),
    ],
)
def test_a_denied_deploy_is_no_success(leafcast, port, rules, words):
    Path("acl").write_text(rules + "\n")
    with brokers.mosquitto(port, OPEN, "acl_file acl"):
        leafcast("deploy one", code=2).refused(words)


@pytest.mark.parametrize("command", ["deploy one", "status", "collect -o out.csv"])
def test_a_broker_that_retains_nothing_is_refused(leafcast, port, command):
    with brokers.mosquitto(port, OPEN, "retain_available false"):
        leafcast(command, code=2).refused("retained")


def test_a_broker_at_its_limit_is_named(leafcast, port, monkeypatch):
    """As EMQX does, it acknowledges a message on a new topic and drops it."""
    retain, held, limit = MqttBroker.retain, set(), 12

    def capped(broker, messages):
        for topic, payload in messages.items():
            if not payload or topic in held or len(held) < limit:
                (held.add if payload else held.discard)(topic)
                retain(broker, {topic: payload})

    monkeypatch.setattr(MqttBroker, "retain", capped)
    with brokers.mosquitto(port, OPEN):
        leafcast("deploy one", code=2).refused("did not keep", "limit")
        assert "limit" in leafcast("collect -o out.csv").err


def test_a_killed_broker_leaves_neither_mosquitto_nor_its_damaged_file_in_the_way(leafcast, port):
    with brokers.leafcast_broker() as process:
        leafcast("deploy one --only", "st. a/1")
        process.kill()
    brokers.wait_until(
        lambda: not brokers.is_listening(port) and Path("fleet/mosquitto.db").exists()
    )
    Path("fleet/mosquitto.db").write_bytes(b"half a file")
    with brokers.leafcast_broker():
        the_whole_path_works(leafcast)
