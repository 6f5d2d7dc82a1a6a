"""LoRaWAN fleets by their commands: real MicroPython, an emulated modem, and Mosquitto."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.brokers.hosting import serve
from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.lorawan.devices import device_of
from coordinator.fleet.lorawan.listener import is_listening
from coordinator.fleet.lorawan.servers import read_uplink
from coordinator.fleet.transports.mqtt import Access, Stream
from coordinator.model.format import storage
from edge.protocol import replies, reports
from leafcast import Fleet
from sim.lorawan.device import Device, Surroundings
from sim.lorawan.events import interface_of
from tests import nodes, samples
from tests.leafcast.advice.following import follows, refusal
from tests.leafcast.test_collect import restart

CHIRPSTACK = {"server": "chirpstack", "region": "US915", "modem": "rak3172", "data_rate": 0}
THINGS_STACK = {"server": "things-stack", "region": "EU868", "modem": "wio-e5"}


def write_settings(lorawan, more="", **reporting):
    lines = ["[lorawan]", *(f"{key} = {json.dumps(value)}" for key, value in lorawan.items())]
    lines += ["[reporting]", *(f"{key} = {json.dumps(value)}" for key, value in reporting.items())]
    Path("settings.toml").write_text("\n".join([*lines, more]))


@pytest.fixture
def make(leafcast, broker):
    def made(lorawan=CHIRPSTACK, strategy="surprise", radios=None, more="", url=broker.url):
        storage.save(samples.model("hourly"), Path("one"))
        nodes.write_nodes(len(radios or "ab"))
        if radios:
            pd.read_csv("nodes.csv").assign(radio=radios).to_csv("nodes.csv", index=False)
        write_settings({"application": "counters"} | lorawan, more, strategy=strategy)
        leafcast("init --nodes nodes.csv --settings settings.toml --broker", url)
        truth = nodes.write_readings(4)
        leafcast("flash one --to boards --readings readings.csv")
        return truth

    return made


def overheard(stream):
    messages = []
    while more := stream.take(0.3):
        messages += more
    return messages


@pytest.mark.parametrize(
    ("lorawan", "start", "endings", "most_bytes"),
    [
        (CHIRPSTACK, "application/counters/device/", {"event/up", "command/down"}, 11),
        (THINGS_STACK, "v3/counters@ttn/devices/eui-", {"up", "down/push"}, 115),
    ],
)
def test_a_rehearsal_from_flash_to_rollback(
    leafcast, make, broker, lorawan, start, endings, most_bytes
):
    truth = make(lorawan)
    with Stream(Access(broker.url), "#") as stream:
        leafcast("status", code=1)
        leafcast("run boards --rehearse")
        assert "2 of 2" in leafcast("status").out
        assert not leafcast("collect -o out.csv").err
        table = nodes.matched(truth)
        implied = table[table["source"] == "implied"]
        assert (len(table), 100 < len(implied) < 192) == (192, True)
        assert implied["true"].between(implied["at_least"], implied["at_most"]).all()

        nodes.second_model(factor=1.7)  # so unlike the first that it goes in two steps
        assert "downlinks each" in leafcast("deploy two --only n0").err
        assert "asked for" in leafcast("collect -o out.csv --backfill").err
        leafcast("run boards --rehearse")
        assert nodes.releases() == [3, 1]
        leafcast("collect -o out.csv")
        table = nodes.matched(truth)
        assert (len(table), (table["value"] == table["true"]).all()) == (192, True)
        leafcast("rollback")
        leafcast("run boards --rehearse")
        assert nodes.releases() == [4, 1]
        messages = overheard(stream)
    assert all(topic.startswith(start) for topic, _ in messages)
    assert {topic.split("/", 4)[4] for topic, _ in messages} == endings
    frames = [read_uplink(*each).frame for each in messages if each[0].endswith("up")]
    assert max(map(len, frames)) <= most_bytes


def test_a_node_takes_a_whole_expert_in_a_heap_of_170_kb(leafcast, make, monkeypatch):
    make()
    popen = subprocess.Popen

    def capped(command, **options):
        if "main.py" in command:
            command = [command[0], "-X", "heapsize=170k", *command[1:]]
        return popen(command, **options)

    monkeypatch.setattr(subprocess, "Popen", capped)
    nodes.second_model()
    leafcast("deploy two")
    leafcast("run boards --rehearse")
    assert nodes.releases() == [2, 2]


def test_each_node_has_its_own_radio(leafcast, make):
    more = '[networks.harbour]\nregion = "EU868"\nmodem = "wio-e5"'
    make(radios=["", "Wi-Fi", "things-stack", "LoRaWAN"], more=more, strategy="batch")
    nodes.configure(tolerance_geh=4)
    leafcast("deploy one")
    leafcast("run boards --rehearse")
    leafcast("collect -o out.csv")
    assert pd.read_csv("out.csv")["node_id"].value_counts().tolist() == [96] * 4
    assert nodes.releases() == [2] * 4
    configs = [json.loads(Path(f"boards/node-n{i}/node.json").read_text()) for i in range(4)]
    assert [each.get("network") for each in configs] == ["lorawan", None, "harbour", "lorawan"]
    assert ["broker" in each for each in configs] == [False, True, False, False]
    assert [len(each.read_text().splitlines()) for each in sorted(Path("fleet").glob("dev*"))] == [
        1,
        2,
    ]


def test_the_devices_are_private_and_never_printed_and_a_revoked_one_is_replaced(leafcast, make):
    truth, path = make(strategy="stream"), Path("fleet/devices.json")
    old, kept = map(json.loads, path.read_text().splitlines())
    leafcast("run boards --once")
    ran = leafcast("revoke n0")
    assert f"delete the device {old['device']['devEui']}" in ran.err
    new, same = map(json.loads, path.read_text().splitlines())
    assert (same, path.stat().st_mode & 0o777) == (kept, 0o600)
    assert not set(new["deviceKeys"].values()) & set(old["deviceKeys"].values())
    assert new["deviceKeys"]["nwkKey"] not in ran.out + ran.err + leafcast("init").out
    leafcast("run boards --rehearse")
    leafcast("collect -o out.csv")
    assert set(pd.read_csv("out.csv")["node_id"]) == {"n1"}
    leafcast("flash one --to boards --node n0 --readings readings.csv")
    leafcast("run boards --rehearse")
    leafcast("collect -o out.csv")
    assert len(nodes.matched(truth)) == 192


@follows("LoRaWAN nodes are heard and answered only while")
@pytest.mark.parametrize(
    ("words", "greeting"), [("collect -o out.csv --follow", "0 readings"), ("serve", "Listening")]
)
def test_a_real_board_is_heard_and_answered_across_a_restart_of_the_server(
    leafcast, make, broker, words, greeting
):
    make(THINGS_STACK)
    leafcast("flash one --to real --node n0")
    assert "collect --follow" in leafcast("status", code=1).err
    with open_fleet(Path("fleet")) as fleet:
        network, board = fleet.settings.lorawan, fleet.store.boards.of("n0")[-1]
        eui, running = (
            device_of(fleet.store, fleet.store.member("n0")).eui,
            fleet.store.target("n0"),
        )
    nodes.configure(tolerance_geh=4)
    leafcast("deploy one")
    interface, uplinks = interface_of(network), []
    device = Device(eui, network.band, Surroundings(lambda: int(time.time()), uplinks.append))
    device.join(3)
    status = reports.status([(reports.RELEASE, reports.release_field(1, running.manifest.name()))])

    def answer_to(frame):
        with Stream(Access(broker.url), interface.downlinks) as server:
            for _ in range(60):
                device.send(1 + board.number % 223, frame, False)
                topic, event = interface.uplink(uplinks[-1], "n0")
                server.send(topic, b"not JSON")
                server.send(topic, json.dumps(event).encode())
                if messages := server.take(0.5):
                    return interface.queued(*messages[0])[0][2]
        return None

    command = [sys.executable, "-m", "leafcast", *words.split()]
    command += [f"--port={free_port()}"] * (words == "serve")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert greeting in process.stdout.readline()
            assert answer_to(status)[0] == replies.PIECE
            assert "--follow" not in leafcast("status", code=1).err
            restart(broker)
            assert answer_to(bytes([reports.WANT_OFFER]))[0] == replies.PIECE
        finally:
            process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, is_listening(Path("fleet"))) == (0, False)
    assert "is away" in said
    assert "had damage" in said
    assert Fleet().status()["board"].tolist() == ["real", "rehearsal"]


def test_a_rehearsal_beside_a_listener_loses_nothing(leafcast, make):
    truth = make(strategy="stream")
    nodes.second_model()
    leafcast("deploy two")
    command = [sys.executable, "-m", "leafcast", "collect", "-o", "live.csv", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            leafcast("run boards --rehearse")
        finally:
            process.send_signal(signal.SIGINT)
        process.communicate()
    table = nodes.matched(truth, "live.csv")
    assert len(table) == 192
    assert ((table["value"] == table["true"]).all(), nodes.releases()) == (True, [2, 2])


def test_a_secure_broker_of_the_fleets_own_carries_a_rehearsal(leafcast, make):
    port = free_port()
    make(url=f"mqtt://127.0.0.1:{port}")
    running = serve(Path("fleet"), "127.0.0.1", port, None, True)
    try:
        next(running)
        leafcast("run boards --once")
    finally:
        running.close()
    leafcast("status")


@follows("may be a real network server's")
def test_a_rehearsal_stays_off_a_real_server(leafcast, make, broker, monkeypatch):
    make(THINGS_STACK | {"url": "mqtts://server.invalid", "password": "API-KEY"})
    hosts, connect = [], Stream._connect
    monkeypatch.setattr(
        Stream,
        "_connect",
        lambda stream, access, name: (
            hosts.append(access) or (access.url == broker.url and connect(stream, access, name))
        ),
    )
    leafcast("run boards --once")
    leafcast("status")
    assert {(each.url, each.password == "API-KEY") for each in hosts} == {(broker.url, False)}
    assert "API-KEY" not in Path("boards/node-n0/node.json").read_text()
    nodes.configure(username="someone")
    told = refusal(leafcast, "run boards --once --broker mqtts://server.invalid")
    local = [word.replace("PORT", str(broker.port)) for word in told.given("--broker")]
    assert "link:" not in told.retry(local).out


def test_init_and_deploy_name_a_setting_that_fits_and_then_say_no_more(leafcast, make):
    make(CHIRPSTACK | {"region": "EU868"}, "batch")
    nodes.configure(strategy="stream")
    for command in ("init", "deploy one"):
        said = leafcast(command).err
        assert "SF12" in said
        assert 'strategy = "batch", or interval_minutes = 120, or data_rate = 1' in said
    nodes.configure(data_rate=1)
    said = leafcast("init").err
    assert ("fits" in said, "n0, n1 only by another `flash`" in said) == (False, True)
    leafcast("flash one --to boards")
    assert not leafcast("init").err


def test_no_date_is_promised_for_a_release_that_cannot_come(leafcast, make):
    make(CHIRPSTACK | {"region": "AS923", "data_rate": 2})
    nodes.second_model()
    said = leafcast("deploy two").err
    assert ("can take no release" in said, "downlinks each" in said) == (True, False)
    assert "can take no release" in leafcast("status", code=1).err


def test_a_rehearsal_goes_on_until_the_allowance_has_let_every_reading_through(leafcast, make):
    truth = make(CHIRPSTACK | {"region": "EU868", "uplink_seconds_per_day": 15}, "stream")
    Fleet().flash_to("one", "boards", readings="readings.csv")
    leafcast("run boards --rehearse")
    leafcast("collect -o out.csv")
    assert len(nodes.matched(truth)) == 192


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"region": "EU686"}, "the nearest is 'EU868'"),
        ({"region": "AU915", "data_rate": 0}, "2 to 6 in AU915"),
        ({"application": "a/#"}, "lorawan.application"),
        ({"modem": "rak"}, "rak3172"),
        ({"tx_pin": 4}, "both tx_pin and rx_pin"),
        ({"tx_pin": 4, "rx_pin": 4}, "must differ"),
        ({"frequency_plan": "EU_863_870"}, "such as US_902"),
        ({"url": "eu1.example"}, "mqtts://"),
        ({"regoin": "EU868"}, "the nearest is 'region'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(leafcast, keys, words):
    write_settings(CHIRPSTACK | keys)
    leafcast("init --settings settings.toml", code=2).refused(words)


def test_a_radio_that_the_settings_lack_is_refused(leafcast):
    Path("nodes.csv").write_text("node_id,lat,lon,radio\na,50,10,lorawan\n")
    leafcast("init --nodes nodes.csv", code=2).refused("node 'a'", "[lorawan]")


def test_a_lora_plan_makes_a_lorawan_fleet(leafcast):
    Path("plan.toml").write_text('[city]\nsites = 10\ndays = 2\n[nodes]\nradio = "lora-sf7"\n')
    leafcast("simulate plan.toml -o plan")
    leafcast("init --settings plan/fleet.toml")
    with open_fleet(Path("fleet")) as fleet:
        assert fleet.settings.lorawan.rate().factor == 7
    storage.save(samples.model("hourly"), Path("one"))
    assert "devices.json" in leafcast("flash one --to boards").err
    assert "lorawan" in json.loads(Path("boards/node-leaf-0/node.json").read_text())
