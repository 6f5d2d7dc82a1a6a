"""Gives a fleet a broker: runs one, or writes what a user's own needs."""

import time
from collections.abc import Generator, Iterator
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import folder as on_disk
from coordinator.fleet.address import LOCAL_BROKER, Address, is_loopback
from coordinator.fleet.brokers.authority import Authority
from coordinator.fleet.brokers.certificates import Certificate, OwnCertificate
from coordinator.fleet.brokers.logins import fleet_logins, password_file, rights_file
from coordinator.fleet.brokers.mosquitto import LOOPBACK, Mosquitto
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.tables.outputs.atomic import check_empty, filling
from coordinator.tables.outputs.writing import write_table

_POLL_SECONDS = 0.5
_RENEWAL_SECONDS = 30 * 86400


def serve(
    folder: Path, host: str, port: int | None, tls: Certificate | None, secure: bool
) -> Generator[str, None, None]:
    """Runs Mosquitto, yields its URL once it listens, and goes on until it is interrupted.

    With `secure`, which a `host` beyond loopback implies, only the fleet's logins get in. They are
    kept up to date as nodes are added and revoked.
    """
    secure = secure or not is_loopback(host)
    if not secure and not on_disk.exists(folder):
        with Mosquitto(port or Address(LOCAL_BROKER).port, host, tls=tls) as mosquitto:
            yield mosquitto.url
            for _ in _while_running(mosquitto):
                pass
    with open_fleet(folder) as fleet:
        broker, settings = fleet.settings.broker, folder / on_disk.SETTINGS
        address, own = fleet.address(), None
        if secure and broker.username:
            raise InputError(f"{settings} has the login of another broker; remove broker.username")
        if not tls and address.tls:
            if broker.ca_file:
                raise InputError(
                    f"{settings} sets broker.ca_file; give --cert and --key, or remove it"
                )
            own = _own_certificate(fleet, host)
        if not (tls or own or is_loopback(host) or broker.cleartext):
            raise InputError(
                f"a broker on {host} needs TLS; in {settings}, set broker.url to "
                "mqtts:// and this computer's address, or set broker.cleartext = true"
            )
        logins, renewed = fleet_logins(fleet.store, fleet.settings) if secure else None, time.time()
        with Mosquitto(port or address.port, host, logins, tls or own, keep_in=folder) as mosquitto:
            yield mosquitto.url
            for _ in _while_running(mosquitto):
                latest = fleet_logins(fleet.store, fleet.settings) if secure else None
                if latest != logins or (own and time.time() > renewed + _RENEWAL_SECONDS):
                    mosquitto.reload(latest)
                    logins, renewed = latest, time.time()


def write_credentials(fleet: Fleet, folder: Path) -> int:
    """Writes the logins, access rules and certificates that a user's own broker needs.

    Returns the number of logins.
    """
    if not (folder / "logins.csv").is_file():
        check_empty(folder)
    logins = fleet_logins(fleet.store, fleet.settings)
    table = pd.DataFrame(
        [
            (each.username, each.password, " ".join(each.reads + each.owns), " ".join(each.owns))
            for each in logins
        ],
        columns=["username", "password", "reads", "writes"],
    )
    on_disk.make_private(folder)
    with filling(folder) as staged:
        write_table(table, staged / "logins.csv")
        # As bytes, so that files made on Windows suit a broker on Linux.
        (staged / "passwords").write_bytes(password_file(logins).encode())
        (staged / "acl").write_bytes(rights_file(logins).encode())
        (staged / "authority.pem").write_bytes(Authority(fleet.store).certificate().encode())
        certificate, key = _own_certificate(fleet).pem()
        (staged / "broker.pem").write_bytes(certificate)
        (staged / "broker.key").write_bytes(key)
        for file in staged.iterdir():
            file.chmod(0o600)
    return len(logins)


def _own_certificate(fleet: Fleet, host: str = LOOPBACK) -> OwnCertificate:
    hosts = [fleet.address().host, host, LOOPBACK, "localhost"]
    return OwnCertificate(Authority(fleet.store), hosts)


def _while_running(mosquitto: Mosquitto) -> Iterator[None]:
    while mosquitto.process.poll() is None:
        time.sleep(_POLL_SECONDS)
        yield
    raise InputError("Mosquitto has stopped; start `leafcast broker` again")
