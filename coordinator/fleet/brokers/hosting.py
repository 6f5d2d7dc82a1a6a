"""Gives a fleet a broker: runs one, or writes what a user's own needs."""

import tempfile
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import folder as on_disk
from coordinator.fleet.address import LOCAL_BROKER, Address, is_loopback
from coordinator.fleet.brokers.authority import Authority
from coordinator.fleet.brokers.logins import fleet_logins, password_file, rights_file
from coordinator.fleet.brokers.mosquitto import LOOPBACK, Certificate, Mosquitto
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.tables.outputs.atomic import check_empty, filling
from coordinator.tables.outputs.writing import write_table

_POLL_SECONDS = 0.5
_RENEWAL_SECONDS = 30 * 86400
_CERTIFICATE, _KEY = "broker.pem", "broker.key"


def serve(
    folder: Path, host: str, port: int | None, tls: Certificate | None, secure: bool
) -> Generator[str, None, None]:
    """Yields the broker's URL once it listens, then runs until it is interrupted."""
    secure = secure or not is_loopback(host)
    if not secure and not on_disk.exists(folder):
        with Mosquitto(port or Address(LOCAL_BROKER).port, host, tls=tls) as mosquitto:
            yield mosquitto.url
            for _ in _while_running(mosquitto):
                pass
    with open_fleet(folder) as fleet, tempfile.TemporaryDirectory(prefix="leafcast-tls-") as name:
        broker, settings = fleet.settings.broker, folder / on_disk.SETTINGS
        address, own = fleet.address(), None
        if secure and broker.username:
            raise InputError(f"{settings} has the login of another broker; remove broker.username")
        if not tls and address.tls:
            if broker.ca_file:
                raise InputError(
                    f"{settings} sets broker.ca_file; give --cert and --key, or remove it"
                )
            own = Path(name)
            tls = _issue(fleet, own, host)
        if not (tls or is_loopback(host) or broker.cleartext):
            raise InputError(
                f"a broker on {host} needs TLS; in {settings}, set broker.url to "
                "mqtts:// and this computer's address, or set broker.cleartext = true"
            )
        logins, renewed = fleet_logins(fleet.store, fleet.settings) if secure else None, time.time()
        with Mosquitto(port or address.port, host, logins, tls, keep_in=folder) as mosquitto:
            yield mosquitto.url
            for _ in _while_running(mosquitto):
                if secure and logins != (
                    logins := fleet_logins(fleet.store, fleet.settings)
                ):  # new or revoked
                    mosquitto.reload(logins)
                if own and time.time() > renewed + _RENEWAL_SECONDS:
                    _issue(fleet, own, host)
                    mosquitto.reload(logins)
                    renewed = time.time()


def write_credentials(fleet: Fleet, folder: Path) -> int:
    """Returns the number of logins."""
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
        (staged / "passwords").write_text(password_file(logins))
        (staged / "acl").write_text(rights_file(logins))
        (staged / "authority.pem").write_text(Authority(fleet.store).certificate())
        _issue(fleet, staged)
        for file in staged.iterdir():
            file.chmod(0o600)
    return len(logins)


def _issue(fleet: Fleet, folder: Path, host: str = LOOPBACK) -> Certificate:
    hosts = [fleet.address().host, host, LOOPBACK, "localhost"]
    files = Certificate(folder / _CERTIFICATE, folder / _KEY)
    for path, text in zip(
        (files.certificate, files.key), Authority(fleet.store).issue(hosts), strict=True
    ):
        path.touch(0o600)
        path.write_text(text)
    return files


def _while_running(mosquitto: Mosquitto) -> Iterator[None]:
    while mosquitto.process.poll() is None:
        time.sleep(_POLL_SECONDS)
        yield
    raise InputError("Mosquitto has stopped; start `leafcast broker` again")
