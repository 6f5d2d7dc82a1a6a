"""`leafcast serve` as a process, with Mosquitto, MicroPython nodes and a webhook."""

import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest

from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.readings.collection import Collection
from coordinator.fleet.rollout.record import latest
from coordinator.model.format import storage
from leafcast import Fleet
from tests import nodes, samples
from tests.conftest import ROOT
from tests.leafcast.test_collect import restart


@pytest.fixture
def webhook():
    """Records what it takes. It answers with `statuses` first."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.taken += [body] * (status == 200)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.taken = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/secret-path"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def serving(kill=False):
    command = [sys.executable, "-m", "leafcast", "serve", "--port", str(free_port())]
    with (
        open("serve.log", "a") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert "Listening" in process.stdout.readline(), said()
            yield
            process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
            assert process.wait(60) == -signal.SIGKILL * kill
        finally:
            process.kill()
    assert "Traceback" not in said()


def said():
    return Path("serve.log").read_text()


def eventually(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline, said()
        time.sleep(0.1)


def stored():
    """With no word to the broker, so that only the service can have brought them."""
    with open_fleet(Path("fleet")) as fleet:
        return Collection(fleet.store).table()


def stage():
    with open_fleet(Path("fleet")) as fleet:
        return (record := latest(fleet.store)) and record.stage


def rehearse(leafcast, days):
    """Up to that day: the folders' readings are cut there, and their clocks go on next time."""
    for file in Path("boards").glob("*/readings.txt"):
        whole = file.with_suffix(".all")
        if not whole.exists():
            file.rename(whole)
        file.write_text("".join(whole.read_text().splitlines(True)[: 1 + 24 * days]))
    leafcast("run boards --rehearse")


def test_an_alert_goes_once_at_its_start_and_once_at_its_end(leafcast, broker, webhook):
    name = "<!channel> @here [x](y)"
    storage.save(samples.model("hourly"), Path("one"))
    nodes.write_nodes(2, [name, "n1"])
    leafcast("init --nodes nodes.csv --broker", broker.url)
    table = nodes.write_readings(5)
    is_stuck = (table["sensor_id"] == "S0000") & table["time"].dt.day_of_week.isin([1, 2])
    table.assign(value=table["value"].mask(is_stuck, 9)).to_csv("readings.csv", index=False)
    leafcast("flash one --to boards --readings readings.csv")
    nodes.configure(webhook=webhook.url)
    webhook.statuses = [500, 302]
    with serving(kill=True):
        rehearse(leafcast, 3)
        eventually(lambda: webhook.taken)
        listed = json.loads(leafcast("status --json").out)
        assert [(each["node_id"], each["problems"]) for each in listed] == [
            (name, ["stuck"]),
            ("n1", []),
        ]
        assert "To do: check the detector" in leafcast("status --health", code=1).out
        assert Fleet().status()["problems"].tolist() == ["stuck", ""]
        leafcast("serve --port", free_port(), code=2).refused("another `leafcast serve`")
    rehearse(leafcast, 4)
    with serving():
        eventually(lambda: len(webhook.taken) > 1)
        rehearse(leafcast, 5)
        leafcast("status --health")
    start, end = webhook.taken
    assert [(each["state"], each["node_id"], each["kind"]) for each in (start, end)] == [
        ("started", name, "stuck"),
        ("ended", name, "stuck"),
    ]
    assert start["id"] == end["id"]
    assert not any(markup in start["text"] for markup in ("<!", "@here", "]("))
    assert ("status 302" in said(), "secret-path" in said()) == (True, False)


def test_killed_at_any_point_and_with_a_broker_that_forgets_it_loses_nothing(
    leafcast, fleet, broker
):
    nodes.configure(strategy="stream")
    truth, chance = nodes.write_readings(8), random.Random(0)
    leafcast("flash one --to boards --readings readings.csv")
    for day in (2, 4, 6):
        with serving(kill=True):
            rehearse(leafcast, day)
            time.sleep(2 * chance.random())
    with serving():
        restart(broker)
        rehearse(leafcast, 7)
        leafcast("collect -o out.csv")
        rehearse(leafcast, 8)
        eventually(lambda: len(stored()) == 2 * 8 * 24)
    both = stored().merge(truth, on=["sensor_id", "time"])
    assert both["value_x"].tolist() == both["value_y"].tolist()


@pytest.mark.parametrize("unit", ["leafcast.service", "leafcast-broker.service"])
def test_systemd_accepts_the_unit_and_leafcast_its_command(leafcast, unit):
    text = (ROOT / "examples" / unit).read_text()
    program, *arguments = re.findall("^ExecStart=(.*)", text, re.MULTILINE)[0].split()
    assert "Usage" in leafcast(*arguments, "--help").out
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    Path(unit).write_text(text.replace(program, sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, unit in done.stderr) == (0, False), done.stderr


def test_it_retrains_when_set_to_and_goes_on_after_a_kill(leafcast, broker, webhook):
    storage.save(samples.model("hourly"), Path("one"))
    nodes.write_nodes(4)
    leafcast("init --nodes nodes.csv --broker", broker.url)
    nodes.configure(strategy="batch", webhook=webhook.url)
    table = nodes.write_readings(14)
    table.assign(value=2 * table["value"]).to_csv("readings.csv", index=False)
    leafcast("flash one --to boards --readings readings.csv")
    leafcast("deploy one")
    rehearse(leafcast, 7)
    Path("fleet/counts.csv").write_text("not,counts\n")
    with serving(kill=True):
        nodes.configure(every_days="weekly")
        eventually(lambda: "settings that it had" in said())
        nodes.configure(every_days=7, counts=["counts.csv"])
        eventually(lambda: webhook.taken)
        samples.history().to_csv("fleet/counts.csv", index=False)
        assert "last retraining failed" in leafcast("status").err
        nodes.configure(warning_days=31)  # any edit makes it try again
        eventually(lambda: stage() == "first" and len(webhook.taken) > 1)
    assert [(each["kind"], each["state"]) for each in webhook.taken[:2]] == [
        ("retraining_failed", "started"),
        ("retraining_failed", "ended"),
    ]
    assert "counts.csv" in webhook.taken[0]["detail"]
    restart(broker)
    with serving():
        rehearse(leafcast, 10)
        assert sorted(nodes.releases()) == [1, 1, 2, 2]
        eventually(lambda: stage() == "all")
    leafcast("collect -o out.csv")
    rehearse(leafcast, 13)
    assert "release 2 stays" in leafcast("retrain").out
    assert nodes.releases() == [2] * 4
    leafcast("model -o now")
    leafcast("deploy now")
    assert nodes.releases() == [2] * 4


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"webhook": "hooks.example/secret"}, ["serve.webhook", "https://"]),
        ({"token": "short"}, ["serve.token", "16"]),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(leafcast, fleet, settings, words):
    nodes.configure(**settings)
    ran = leafcast("serve --port", free_port(), code=2)
    ran.refused(*words)
    assert "secret" not in ran.err


def test_retraining_that_cannot_work_is_an_alert_at_once_and_stops_nothing_else(fleet, webhook):
    nodes.configure(every_days=7, counts=["gone.csv"], webhook=webhook.url)
    with serving():
        eventually(lambda: webhook.taken)
    [alert] = webhook.taken
    assert (alert["kind"], "gone.csv" in alert["detail"]) == ("retraining_failed", True)


def test_a_node_list_may_give_each_battery_its_empty_voltage(leafcast, fleet):
    listed = pd.read_csv("nodes.csv")
    listed.assign(**{"Empty volts": ["2,9", ""]}).to_csv("nodes.csv", index=False, sep=";")
    leafcast("init --nodes nodes.csv")
    with open_fleet(Path("fleet")) as opened:
        assert [each.post.empty_volts for each in opened.store.members().values()] == [2.9, 0]
    listed.assign(empty_volts=[3300, 3.3]).to_csv("nodes.csv", index=False)
    leafcast("init --nodes nodes.csv", code=2).refused("no voltage")
