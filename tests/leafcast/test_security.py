"""Passwords, TLS and the fleet's own authority, with Mosquitto and real MicroPython nodes."""

import json
import shutil
import socket
import ssl
import time
from base64 import b64decode
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from cryptography import x509

from coordinator.fleet.brokers.certificates import Certificate
from coordinator.fleet.brokers.logins import fleet_logins, node_login
from coordinator.fleet.brokers.mosquitto import Mosquitto, free_port
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.programs import installed
from coordinator.fleet.transports.mqtt import Access, Connection, MqttBroker
from leafcast import InputError
from tests import brokers, interpreters, nodes
from tests.nodes import releases

FOLDER = Path("fleet")
BEYOND = "192.0.2.10"  # set aside for documents; nothing here connects to it


@pytest.fixture
def certificate(tmp_path):
    def make(name):
        files = Certificate(tmp_path / f"{name}.pem", tmp_path / f"{name}.key")
        command = [
            shutil.which("openssl") or installed("openssl", "openssl"),
            "req",
            "-x509",
            "-newkey",
            "ec",
        ]
        command += [
            "-pkeyopt",
            "ec_paramgen_curve:prime256v1",
            "-nodes",
            "-subj",
            "/CN=localhost",
            "-days",
            "2",
        ]
        command += [
            "-addext",
            "subjectAltName=DNS:localhost",
            "-out",
            files.certificate,
            "-keyout",
            files.key,
        ]
        interpreters.finished(command, tmp_path)
        return files

    return make


def test_passwords_and_verified_tls_work_on_both_ends(leafcast, certificate, saved):
    port, ours, other = free_port(), certificate("ours"), certificate("other")
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", f"mqtts://localhost:{port}")
    nodes.configure(ca_file=str(ours.certificate))
    leafcast("flash", saved("positions"), "--node", "n0", "--to", "n0")
    with open_fleet(FOLDER) as fleet:
        logins = fleet_logins(fleet.store, fleet.settings)
    with Mosquitto(port, logins=logins, tls=other):
        leafcast("deploy", saved("hourly"), code=2).refused("not trusted")
        assert "certificate" in nodes.wake("n0", heap="230k")
    with Mosquitto(port, logins=logins, tls=ours):
        leafcast("deploy", saved("hourly"))
        nodes.wake("n0", heap="230k")
        assert releases() == [2, 0]


def test_a_secure_broker_keeps_each_node_to_its_topics_and_follows_revocation(leafcast, saved):
    url = f"mqtt://127.0.0.1:{free_port()}"
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", url)
    with open_fleet(FOLDER) as fleet:
        own, other = fleet.store.members().values()
    login = node_login(own, own.key, 0)
    access = Access(url, login.username, login.password)
    with brokers.leafcast_broker("--secure") as process:
        leafcast("deploy", saved("hourly"))
        with pytest.raises(InputError, match="refuses"):
            Connection(Access(url))
        with MqttBroker(access, own.prefix + "mail/") as node:
            offers = [each.prefix + "down/release" for each in (own, other)]
            before = node.fetch(offers)
            node.retain({offers[0]: b"forged"})
            assert list(before) == offers[:1]
            assert node.fetch(offers) == before
        leafcast("revoke n0")
        with pytest.raises(InputError, match="refuses"):
            for _ in range(100):
                with Connection(access):
                    time.sleep(0.1)
    assert process.returncode == 0
    with pytest.raises(InputError, match="no broker"):
        Connection(Access(url))


def test_no_broker_opens_beyond_loopback_without_passwords():
    with pytest.raises(InputError, match="passwords"):
        Mosquitto(1883, BEYOND)


def served_certificate(port):
    return ssl.get_server_certificate(("127.0.0.1", port))


def test_a_board_trusts_each_new_certificate_of_the_fleets_own_authority(leafcast, saved):
    port, seen = free_port(), set()
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", f"mqtts://127.0.0.1:{port}")
    leafcast("flash", saved("positions"), "--node", "n0", "--to", "n0")
    for number, kind in enumerate(("hourly", "class"), 2):
        with brokers.leafcast_broker("--secure"):
            leafcast("deploy", saved(kind))
            nodes.wake("n0", heap="230k")
            assert releases() == [number, 0]
            seen.add(served_certificate(port))
    assert len(seen) == 2
    [flashed] = json.loads(Path("n0/node.json").read_text())["broker"]["authorities"]
    authority = x509.load_der_x509_certificate(b64decode(flashed))
    assert (authority.not_valid_after_utc - datetime.now(UTC)).days >= 30 * 365


def test_another_fleets_broker_is_not_trusted(leafcast, saved):
    url = f"mqtts://127.0.0.1:{free_port()}"
    for name in ("fleet", "other"):
        leafcast("init --broker", url, "--fleet", name)
    leafcast("flash", saved("positions"), "--node", "leaf-0", "--to", "n0")
    with brokers.leafcast_broker("--fleet", "other"):
        leafcast("status", code=2).refused("not trusted")
        assert "certificate" in nodes.wake("n0", heap="230k")


def test_beyond_loopback_nothing_is_in_the_clear_unless_that_is_set(leafcast, saved, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: pytest.fail("connected"))
    flash = "flash", saved("positions"), "--node", "leaf-0", "--to", "n0"
    assert "with TLS" in leafcast("init --broker", f"mqtt://{BEYOND}:1883").err
    leafcast(*flash)
    assert json.loads(Path("n0/node.json").read_text())["broker"]["authorities"]
    leafcast("status --broker", f"mqtt://{BEYOND}", code=2).refused("in the clear")
    nodes.configure(url="mqtt://127.0.0.1")
    leafcast("broker --listen", BEYOND, code=2).refused("needs TLS")
    nodes.configure(url=f"mqtt://{BEYOND}")
    for command in (flash, ["collect -o out.csv"], ["broker"]):
        leafcast(*command, code=2).refused("in the clear", "broker.cleartext")
    nodes.configure(cleartext=True)
    leafcast(*flash)
    assert not json.loads(Path("n0/node.json").read_text())["broker"]["authorities"]


def test_credentials_set_up_a_users_own_broker_with_a_login_for_each_node(leafcast, saved):
    port = free_port()
    nodes.write_nodes(2)
    leafcast("init --nodes nodes.csv --broker", f"mqtts://localhost:{port}")
    leafcast("credentials -o secrets")
    leafcast("flash", saved("positions"), "--node", "n0", "--to", "n0")
    files = {
        "password_file": "passwords",
        "acl_file": "acl",
        "certfile": "broker.pem",
        "keyfile": "broker.key",
    }
    with brokers.mosquitto(port, *(f"{key} secrets/{name}" for key, name in files.items())):
        leafcast("deploy", saved("hourly"))
        nodes.wake("n0", heap="230k")
        assert releases() == [2, 0]
    assert all(not file.stat().st_mode & 0o077 for file in Path("secrets").glob("[!.]*"))


def test_a_login_in_the_node_list_reaches_its_board_and_no_output(leafcast, broker, saved):
    nodes.write_nodes(2)
    listed = pd.read_csv("nodes.csv").assign(Username=["ann", "bo"], Password=["007", "s3cret"])
    listed.to_csv("nodes.csv", index=False)
    leafcast("init --nodes nodes.csv --broker", broker.url)
    nodes.configure(strategy="batch")
    nodes.write_readings()
    leafcast("flash", saved("hourly"), "--to", "boards", "--readings", "readings.csv")
    login = json.loads(Path("boards/node-n0/node.json").read_text())["broker"]
    assert (login["username"], login["password"], login["or_anonymous"]) == ("ann", "007", False)
    leafcast("run boards --rehearse")
    assert "144 readings" in leafcast("collect -o out.csv").out
    assert "s3cret" not in Path("out.csv").read_text()
