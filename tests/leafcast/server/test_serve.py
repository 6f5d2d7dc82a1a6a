"""The real `leafcast serve`, with Mosquitto and rehearsed MicroPython nodes."""

import base64
import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.flashing.unix_port import run_code
from coordinator.fleet.folder import open_fleet
from tests import nodes
from tests.leafcast.server.fleets import TOKEN, client

ASK_THE_NODE = """
import json
from firmware import loop
config = loop.read_config()
board = loop.this_board(config)
site = loop.build(config, board, board.own_sensor).release.site
print(json.dumps([site.prediction(utc, site.usual(utc // 60)[0]) for utc in %r]))
"""


@contextmanager
def serving(stop):
    """Yields its address. It must end cleanly on that signal."""
    port = free_port()
    command = [sys.executable, "-m", "leafcast", "serve", "--port", str(port)]
    with (
        Path("serve.log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            said = process.stdout.readline().split()
            assert said[:3] == ["Listening", "on", f"http://127.0.0.1:{port}"]
            yield said[2]
            process.send_signal(stop)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert "Traceback" not in Path("serve.log").read_text()


def eventually(find, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert found
    return found


def secrets():
    """In the forms in which they might slip out."""
    with open_fleet(Path("fleet")) as fleet:
        store = fleet.store
        keys = [
            store.db.one("SELECT secret FROM fleet"),
            *(m.key for m in store.members().values()),
        ]
        texts = [store.password, TOKEN, "hooks-secret-path"]
    config = json.loads(Path("n0/node.json").read_text())
    texts += [config["key"], config["broker"]["password"]]
    forms = (bytes.hex, lambda key: base64.b64encode(key).decode()[:20])
    return [*texts, *(form(key) for key in keys for form in forms)]


def test_a_rehearsal_is_served_as_the_commands_and_the_node_have_it(fleet, leafcast, visit):
    webhook = f"https://127.0.0.1:{free_port()}/hooks-secret-path"
    nodes.configure(strategy="surprise", token=TOKEN, webhook=webhook)
    nodes.write_readings(3)
    nodes.flash(leafcast, "--readings", "readings.csv")
    login = {"Authorization": f"Bearer {TOKEN}"}
    with serving(signal.SIGTERM) as url, client(url, headers=login) as web:
        assert [row["release"] for row in web.get("/api/nodes").json()] == [None, None]
        page = visit(f"{url}/#n0", http_credentials={"username": "", "password": TOKEN})
        for name in ("n0", "n1"):
            nodes.wake(name, "--rehearse")
        status = json.loads(leafcast("status --json").out)
        assert [row["release"] for row in status] == [1, 1]
        eventually(lambda: web.get("/api/nodes").json() == status)
        expect(page.locator("#readings-legend")).to_contain_text("Implied", timeout=40_000)

        found = web.get("/api/readings?node_id=n0&days=5").json()
        leafcast("collect -o out.csv")
        collected = pd.read_csv("out.csv").query("node_id == 'n0'").reset_index(drop=True)
        served = pd.DataFrame(found["readings"])
        served["time"] = served["time"].str[:19]
        collected["time"] = pd.to_datetime(collected["time"]).dt.strftime("%Y-%m-%dT%H:%M:%S")
        pd.testing.assert_frame_equal(served, collected[served.columns], check_dtype=False)
        assert {"implied", "reported"} <= set(served["source"])

        band = found["expected"] + web.get("/api/predictions?node_id=n0").json()["predictions"]
        times = [int(datetime.fromisoformat(each["time"]).timestamp()) for each in band]
        own = json.loads(run_code(Path("n0"), ASK_THE_NODE % times))
        np.testing.assert_allclose(pd.DataFrame(band)[["mean", "lower", "upper"]], own, rtol=1e-5)

        routes = ["/", "/metrics", "/api/nodes", "/api/service", "/api/readings", "/nowhere"]
        routes += [f"/api/{each}?node_id=n0" for each in ("node", "readings", "predictions")]
        said = "".join(f"{each.headers}{each.text}" for each in map(web.get, routes))
        said += page.content() + Path("serve.log").read_text()
        assert not [secret for secret in secrets() if secret in said]


def test_it_serves_without_its_broker_and_ends_on_ctrl_c(leafcast):
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --broker", f"mqtt://127.0.0.1:{free_port()}")
    with serving(signal.SIGINT) as url, client(url) as web:
        state = web.get("/api/service").json()
        assert (state["connected"], state["nodes"]) == (False, 1)
