"""The fleet commands, with Mosquitto and real MicroPython nodes."""

import json
import socket
import stat
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest

from coordinator.evaluation.metrics import geh
from coordinator.fleet.brokers.mosquitto import Mosquitto, free_port
from coordinator.model.format import storage
from coordinator.model.training import train
from edge import Expert
from leafcast import Fleet
from tests import nodes, samples
from tests.nodes import flash, releases, second_model

FOLDER = Path("fleet")


def test_flash_deploy_to_a_few_then_all_and_roll_back(leafcast, fleet):
    flash(leafcast)
    leafcast("status", code=1)
    before = json.loads(nodes.wake("n0").splitlines()[0])
    nodes.wake("n1")
    assert "2 of 2" in leafcast("status").out
    second_model()
    for command, expected in (
        ("deploy two --only n0", [2, 1]),
        ("deploy two", [2, 2]),
        ("rollback", [3, 3]),
    ):
        leafcast(command)
        leafcast("status", code=1)
        nodes.wake("n0"), nodes.wake("n1")
        assert releases() == expected
    after = json.loads(nodes.wake("n0").splitlines()[0])
    assert after == before or after["utc"] != before["utc"]
    leafcast("rollback", code=2).refused("no earlier release")


def test_deploy_puts_back_what_an_empty_broker_lost(leafcast, fleet, broker):
    flash(leafcast)
    second_model()
    leafcast("deploy two")
    broker.stop()
    with Mosquitto(broker.port):
        assert "No node's release changes" in leafcast("deploy two").out
        nodes.wake("n0")
        assert releases() == [2, 0]


def test_a_revoked_board_can_say_nothing_and_its_replacement_takes_over(leafcast, fleet):
    flash(leafcast)
    nodes.wake("n0")
    leafcast("revoke n0")
    second_model()
    leafcast("deploy two")
    nodes.wake("n0")
    leafcast("status", code=1)
    assert releases() == [0, 0]
    leafcast("flash two --node n0 --to spare")
    nodes.wake("spare")
    leafcast("revoke n1 --retire")
    assert "1 of 1" in leafcast("status").out


def test_a_stolen_board_can_speak_for_no_other(leafcast, fleet):
    flash(leafcast)
    config = Path("n0/node.json")
    config.write_text(config.read_text().replace("/n0/", "/n1/"))
    nodes.wake("n0")
    assert releases() == [0, 0]


def test_keys_are_private_out_of_git_and_never_printed(leafcast, fleet):
    said = [
        leafcast("flash one --node n0 --to n0"),
        leafcast("deploy one"),
        leafcast("status", code=1),
    ]
    config = json.loads(Path("n0/node.json").read_text())
    for secret in (config["key"], config["broker"]["password"]):
        assert all(secret not in ran.out + ran.err for ran in said)
    for path in ("fleet", "fleet/fleet.db", "fleet/fleet.toml", "n0", "n0/node.json"):
        assert not stat.S_IMODE(Path(path).stat().st_mode) & 0o077
    subprocess.run(["git", "init", "-q"], check=True)
    untracked = subprocess.run(
        ["git", "status", "--porcelain"], capture_output=True, text=True
    ).stdout
    assert untracked.split() == ["??", "nodes.csv", "??", "one"]


def test_node_names_stay_text_in_topics(leafcast, broker, saved):
    names = nodes.write_nodes(3, ["a/#", "+", "../ü $x"])
    leafcast("init --nodes nodes.csv --broker", broker.url)
    for i, name in enumerate(names):
        leafcast("flash", saved("hourly"), "--node", name, "--to", i)
        nodes.wake(str(i))
    assert Fleet().status()[["node", "finished"]].to_numpy().tolist() == [
        [name, True] for name in names
    ]


@pytest.mark.parametrize("strategy", ["surprise", "batch"])
def test_collect_knows_every_reading_of_real_nodes_and_keeps_them(
    leafcast, fleet, broker, strategy
):
    nodes.configure(strategy=strategy)
    truth = nodes.write_readings()
    flash(leafcast, "--readings", "readings.csv")
    for name in ("n0", "n1"):
        nodes.wake(name, "--rehearse")
        leafcast("collect -o out.csv")
    broker.stop()
    with Mosquitto(broker.port):
        leafcast("collect -o again.csv")
    assert Path("again.csv").read_text() == Path("out.csv").read_text()
    table = pd.read_csv("out.csv", parse_dates=["time"]).merge(truth, on=["sensor_id", "time"])
    assert len(table) == 2 * 72
    assert set(table["source"]) == (
        {"reported", "implied"} if strategy == "surprise" else {"reported"}
    )
    assert geh(table["value_x"], table["value_y"]).max() < 5
    samples.history().to_csv("history.csv", index=False)
    assert "of 3 experts improved" in leafcast("train history.csv out.csv --from one -o two").out


def test_collect_says_when_a_fleet_is_silent(leafcast, fleet):
    leafcast("deploy one")
    assert "this fleet is silent" in leafcast("collect -o out.csv").err


def test_a_users_sensor_and_hook_are_flashed_and_their_faults_contained(leafcast, fleet):
    Path("fleet/mine.py").write_text(
        "class Sensor:\n    def read(self):\n        raise KeyError('jammed')\n"
    )
    Path("fleet/show.py").write_text(
        "def on_prediction(utc, reading, mean, lower, upper):\n    print('mine', reading)\n"
    )
    nodes.configure(kind="mine.py", hook="show.py")
    flash(leafcast)
    assert nodes.wake("n0").splitlines() == ["sensor: KeyError('jammed',)", "mine None"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("deploy one --only n9", ["n9", "closest"]),
        ("deploy one --broker http://127.0.0.1", ["mqtt://HOST:PORT"]),
        ("deploy one --broker mqtt://me:secret@127.0.0.1", ["fleet.toml"]),
        ("flash one --node n0", ["--port", "--to"]),
        ("flash one --node n0 --to .", ["other files"]),
        ("flash one --node n0 --port no-such-port", ["no board", "micropython.org"]),
        ("init --fleet .", ["other files"]),
        ("status --fleet nowhere", ["leafcast init"]),
    ],
)
def test_bad_fleet_commands_get_one_line(leafcast, fleet, command, words):
    leafcast(command, code=2).refused(*words)


def test_no_broker_at_the_address_changes_nothing(leafcast, saved):
    url = f"mqtt://127.0.0.1:{free_port()}"
    leafcast("deploy", saved("positions"), "--broker", url, code=2).refused(url, "leafcast broker")
    assert not FOLDER.exists()


def test_a_blank_board_gets_help(leafcast, fleet, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.flashing.device._TRIES", 1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = f"socket://127.0.0.1:{mute.getsockname()[1]}"
        leafcast("flash one --node n0 --port", port, code=2).refused(
            "no MicroPython", "micropython.org"
        )


def test_flashing_an_emulated_pico_leaves_it_predicting(leafcast, saved, pico):
    storage.save(train(samples.city_sites(), experts=1), Path("model"))
    ran = leafcast("flash model --node leaf-0 --port", pico)
    assert "by its viper path" in ran.out
    assert "by 0.000% of a standard deviation" in ran.out
    host, port = pico.removeprefix("socket://").split(":")
    with socket.create_connection((host, int(port)), 120) as serial:
        serial.sendall(b"\x03\x04")
        line = next(each for each in serial.makefile() if each.startswith('{"utc"'))
    assert abs(json.loads(line)["utc"] - time.time()) < 7200


def test_run_names_each_node_and_fails_when_the_broker_is_away(leafcast, fleet, broker):
    leafcast("flash one --to boards")
    assert sorted(line[:9] for line in leafcast("run boards --once").out.splitlines()) == [
        "node-n0 {",
        "node-n1 {",
    ]
    broker.stop()
    assert "2 of 2 nodes failed" in leafcast("run boards --once", code=1).err


def test_a_node_with_streets_and_details_runs_in_the_usual_heap(leafcast, fleet):
    counts = samples.history()
    site = counts["sensor_id"].str[1:].astype(int)
    counts = counts.assign(street="Street " + (site % 6).astype(str), lanes=site % 3 + 1)
    counts["value"] *= 1 + site % 6
    model = train(counts, covariates=["road_class", "lanes"])
    assert all(Expert(blob).terms for blob in model.experts)
    storage.save(model, Path("one"))
    nodes.flash(leafcast)
    nodes.wake("n0")
    assert nodes.releases()[0] == 1


def test_only_may_be_repeated_and_may_name_a_node_with_a_comma(leafcast, fleet):
    nodes.write_nodes(4, ["a, north", "b", "c", "d"])
    leafcast("init --nodes nodes.csv")
    said = leafcast("deploy one --only", "a, north", "--only", "b, c").out
    assert "for 3 nodes: a, north, b, c" in said
