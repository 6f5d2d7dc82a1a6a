"""Starting, reloading and stopping a real Mosquitto. It runs on Linux, macOS and Windows."""

import shutil
import ssl
import subprocess
import sys

import pytest

from coordinator.errors import InputError
from coordinator.fleet import programs
from coordinator.fleet.brokers.authority import Authority
from coordinator.fleet.brokers.certificates import Certificate, OwnCertificate
from coordinator.fleet.brokers.logins import Login
from coordinator.fleet.brokers.mosquitto import LOOPBACK, Mosquitto, free_port
from coordinator.fleet.folder import initialise, open_fleet
from coordinator.fleet.transports.mqtt import Access, Connection, MqttBroker
from tests import brokers


def login(name):
    return Login(name, f"password of {name}", (), ("t/#",))


def access(mosquitto, name, authorities=""):
    return Access(mosquitto.url, name, login(name).password, authorities)


def is_admitted(mosquitto, name, authorities=""):
    try:
        with Connection(access(mosquitto, name, authorities)):
            return True
    except InputError:
        return False


def test_a_broker_takes_new_logins_and_certificates_and_loses_no_message(tmp_path):
    initialise(folder := tmp_path / "Jörg's 100% #1 fleet")
    with open_fleet(folder) as fleet:
        authority = Authority(fleet.store)
    port, trusted = free_port(), authority.certificate()
    own = OwnCertificate(authority, [LOOPBACK])
    with Mosquitto(port, logins=[login("old")], tls=own, keep_in=folder) as mosquitto:
        with MqttBroker(access(mosquitto, "old", trusted), "t/") as client:
            client.retain({"t/release": b"7"})
        served = ssl.get_server_certificate((LOOPBACK, port))
        mosquitto.reload([login("new")])
        brokers.wait_until(lambda: is_admitted(mosquitto, "new", trusted))
        assert not is_admitted(mosquitto, "old", trusted)
        assert ssl.get_server_certificate((LOOPBACK, port)) != served
    with (
        Mosquitto(logins=[login("new")], keep_in=folder) as mosquitto,
        MqttBroker(access(mosquitto, "new"), "t/") as client,
    ):
        assert client.fetch(["t/release"]) == {"t/release": b"7"}
    assert not list(folder.glob(".leafcast-*"))


def test_a_broker_outlives_the_files_of_its_certificate(tmp_path):
    initialise(tmp_path / "fleet")
    with open_fleet(tmp_path / "fleet") as fleet:
        authority = Authority(fleet.store)
    (folder := tmp_path / "Zertifikate für uns").mkdir()
    files = Certificate(folder / "broker.pem", folder / "broker.key")
    for path, text in zip((files.certificate, files.key), authority.issue([LOOPBACK]), strict=True):
        path.write_text(text)
    with Mosquitto(logins=[login("old")], tls=files) as mosquitto:
        shutil.rmtree(folder)
        mosquitto.reload([login("new")])
        brokers.wait_until(lambda: is_admitted(mosquitto, "new", authority.certificate()))


def test_a_killed_broker_saves_its_messages_and_leaves_no_passwords(tmp_path):
    port, folder = free_port(), tmp_path / "fleet"
    initialise(folder, broker=f"mqtt://{LOOPBACK}:{port}")
    programs.program("mosquitto", "mosquitto")
    (folder / f".leafcast-broker-{port}-before_a_power_cut").mkdir()
    command = [sys.executable, "-m", "leafcast", "broker", "--secure", "--fleet", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        said = process.stdout.readline()
        passwords = list(folder.glob(".leafcast-*/passwords"))
        process.kill()
    assert b"Listening" in said
    assert len(passwords) == 1
    brokers.wait_until(lambda: not list(folder.glob(".leafcast-*")))
    brokers.wait_until(lambda: not brokers.is_listening(port))
    brokers.wait_until((folder / "mosquitto.db").exists)


def test_a_port_in_use_is_refused_in_the_systems_words(broker):
    with (
        pytest.raises(InputError, match=r"\([^()]+\); choose another") as refused,
        Mosquitto(broker.port),
    ):
        pass
    assert "Unknown error" not in str(refused.value)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_a_start_that_fails_is_not_taken_for_success_nor_for_damage(tmp_path, monkeypatch):
    """Mosquitto 2.1 speaks of running and of its database, whatever goes wrong."""
    (stand_in := tmp_path / "mosquitto").write_text(
        "#!/bin/sh\n"
        "echo '1: Info: running mosquitto as user: me.'\n"
        "echo '1: Error: Unable to load server certificate.'\n"
        "echo '1: Saving in-memory database to mosquitto.db.'\n"
        "exit 1\n"
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "mosquitto.db").write_bytes(b"sound")
    with pytest.raises(InputError, match="server certificate"), Mosquitto(keep_in=tmp_path):
        pass
    assert (tmp_path / "mosquitto.db").read_bytes() == b"sound"
