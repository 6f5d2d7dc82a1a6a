"""Advice about ports, addresses and certificates."""

import errno
import os
import socket
from contextlib import closing
from pathlib import Path

import pytest
from paho.mqtt.client import Client

from coordinator.fleet.address import is_loopback
from coordinator.fleet.brokers.mosquitto import free_port
from tests import brokers, nodes
from tests.leafcast.advice.following import follows, refusal
from tests.leafcast.test_security import BEYOND, certificate  # noqa: F401


@pytest.fixture(autouse=True)
def _stops_once_it_listens(monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("coordinator.fleet.brokers.hosting._while_running", press_ctrl_c)
    monkeypatch.setattr("coordinator.fleet.service.Service.check", press_ctrl_c)


@pytest.fixture(autouse=True)
def _calls_no_other_computer(monkeypatch):
    connect = Client.connect

    def connect_here(client, host, port):
        if not is_loopback(host):
            raise ConnectionRefusedError
        return connect(client, host, port)

    monkeypatch.setattr(Client, "connect", connect_here)


@pytest.fixture
def deny(monkeypatch):
    """Makes one host or port fail, whatever this computer has and whoever runs the test."""
    denied, create = {}, socket.create_server

    def create_server(place, **options):
        if number := denied.get(place[0]) or denied.get(place[1]):
            raise OSError(number, os.strerror(number))
        return create(place, **options)

    monkeypatch.setattr(socket, "create_server", create_server)
    return denied.__setitem__


def assert_moves(leafcast, command, deny):
    port = free_port()
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        in_use = refusal(leafcast, command, "--port", taken.getsockname()[1])
    deny(80, errno.EACCES)
    deny("127.0.0.2", errno.EADDRNOTAVAIL)
    for told, option in (
        (in_use, f"--port {port}"),
        (refusal(leafcast, command, "--port", 80), f"--port {port}"),
        (refusal(leafcast, command, "--port", port, "--listen", "127.0.0.2"), "--listen 127.0.0.1"),
    ):
        assert f"://127.0.0.1:{port}" in told.retry(option).out


@follows("choose another --port", "give --listen an address of this computer")
def test_a_broker_moves_to_where_it_can_listen(leafcast, deny):
    assert_moves(leafcast, "broker", deny)


@follows("another program has that port", "that port needs privileges", "has no such address")
def test_the_page_moves_to_where_it_can_listen(leafcast, fleet, deny):
    assert_moves(leafcast, "serve", deny)


@follows("is no IP address")
def test_the_page_listens_on_the_address_that_is_shown(leafcast, fleet):
    told = refusal(leafcast, "serve --listen office --port", free_port())
    assert "http://127.0.0.1:" in told.retry("--listen", told.find(r"such as (\S+)")).out


@follows("sets broker.ca_file", "TLS needs both")
def test_a_broker_gets_a_certificate_or_makes_its_own(leafcast, certificate):  # noqa: F811
    url, ours = f"mqtts://127.0.0.1:{free_port()}", certificate("ours")
    leafcast("init --broker", url)
    nodes.configure(ca_file=str(ours.certificate))
    told = refusal(leafcast, "broker")
    assert url in told.retry("--cert", ours.certificate, "--key", ours.key).out
    assert url in refusal(leafcast, "broker --cert", ours.certificate).retry("--key", ours.key).out
    settings = Path("fleet/fleet.toml")
    settings.write_text(settings.read_text().replace("\nca_file", "\n# ca_file"))
    assert url in told.retry().out


@follows("start one with `leafcast broker")
def test_a_broker_is_started_or_another_named(leafcast, saved, broker):
    told = refusal(
        leafcast, "deploy", saved("positions"), f"--broker=mqtt://127.0.0.1:{free_port()}"
    )
    assert "Release 1" in told.retry("--broker", broker.url).out
    with brokers.leafcast_broker(*told.command()[1:]):
        assert "published" in told.retry().out


@follows("start it there, or name another")
def test_a_broker_elsewhere_is_not_started_here(leafcast, saved, broker):
    leafcast("init --broker", f"mqtts://{BEYOND}")
    told = refusal(leafcast, "deploy", saved("positions"))
    assert "Release 1" in told.retry("--broker", broker.url).out


@follows("holds no fleet; run `{} --broker {}`", "folder.py:  --fleet {}")
def test_a_fleet_for_a_broker_elsewhere_is_made_by_init(leafcast, saved):
    command = "deploy", saved("positions"), "--fleet", "my city", "--broker", f"mqtt://{BEYOND}"
    refusal(leafcast, *command).run()
    assert f'url = "mqtts://{BEYOND}' in Path("my city/fleet.toml").read_text()
