"""What an operator does to a fleet on disk, each from start to end."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import folder as on_disk
from coordinator.fleet.collection import collected
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.fleet.inbox import Inbox, Standing, standings
from coordinator.fleet.logins import fleet_logins
from coordinator.fleet.mosquitto import Certificate, Mosquitto, is_loopback
from coordinator.fleet.mqtt import MqttBroker
from coordinator.fleet.releases import BrokerAway, Issued, issue, publish, roll_back
from coordinator.fleet.settings import LOCAL_BROKER, Address
from coordinator.model.model import Model
from coordinator.progress import log

_POLL_SECONDS = 0.5
_SAVE_SECONDS = 5


def deploy(folder: Path, model: Model, url: str | None, only: Sequence[str] | None) -> Issued:
    """Makes a fleet if there is none. Nothing is recorded unless the broker answers."""
    if not on_disk.exists(folder):
        with MqttBroker(url or LOCAL_BROKER):
            on_disk.initialise(folder, broker=url)
        log.warning(f"made a fleet in {folder}, with a node for each leaf")
    with open_fleet(folder) as fleet, fleet.connect(url) as broker:
        issued = issue(fleet.store, model, fleet.settings.reporting, _now(), only)
        publish(fleet.store, broker)
    return issued


def rollback(folder: Path, url: str | None, only: Sequence[str] | None) -> Issued:
    with open_fleet(folder) as fleet, fleet.connect(url) as broker:
        issued = roll_back(fleet.store, _now(), only)
        publish(fleet.store, broker)
    return issued


def revoke(folder: Path, url: str | None, node: str, retire: bool) -> None:
    with open_fleet(folder) as fleet:
        fleet.store.chosen([node])
        try:
            with fleet.connect(url) as broker:  # what the board sent until now still counts
                Inbox(fleet.store, broker).drain(_now())
        except BrokerAway:
            log.warning(
                "the broker is away, so reports of this board that still wait there will be ignored"
            )
        fleet.store.revoke(node, retire)


def status(folder: Path, url: str | None, wait_seconds: float = 0) -> pd.DataFrame:
    """A row for each node. It waits that long for an unfinished deployment."""
    deadline = time.monotonic() + wait_seconds
    with open_fleet(folder) as fleet, fleet.connect(url) as broker:
        inbox = Inbox(fleet.store, broker)
        _drain_twice(inbox)
        while (
            not all(each.finished for each in standings(fleet.store))
            and time.monotonic() < deadline
        ):
            time.sleep(_POLL_SECONDS)
            inbox.drain(_now())
        _tell_of_rejected(inbox)
        rows = [asdict(each) | {"finished": each.finished} for each in standings(fleet.store)]
    table = pd.DataFrame(rows, columns=[*Standing.__annotations__, "finished"])
    table["last_contact_utc"] = pd.to_datetime(table["last_contact_utc"].astype(float), unit="s")
    return table.astype(
        {"target": "Int64", "release": "Int64", "battery_volts": float, "finished": bool}
    )


def collect(folder: Path, url: str | None) -> pd.DataFrame:
    """Every reading that the fleet has ever made known."""
    with open_fleet(folder) as fleet, fleet.connect(url) as broker:
        inbox = Inbox(fleet.store, broker)
        _drain_twice(inbox)
        _tell_of_rejected(inbox)
        table, unknown = collected(fleet.store)
        targets = [fleet.store.target(name) for name in fleet.store.members()]
    if all(target.manifest.settings.strategy == "silent" for target in targets if target):
        log.warning(
            "this fleet is silent: its nodes send no readings; "
            "set reporting.strategy in fleet.toml and deploy"
        )
    elif table.empty:
        log.warning(
            "no node has reported a reading yet; `leafcast status` shows their last contact"
        )
    if unknown:
        log.warning(
            f"{unknown:,} intervals between the rows are unknown: not measured, "
            "lost or not yet confirmed"
        )
    return table


def follow(folder: Path, url: str | None) -> Iterator[pd.DataFrame]:
    """The table again whenever it has grown, for ever, and across outages of the broker."""
    with open_fleet(folder) as fleet:
        while True:
            try:
                with fleet.connect(url) as broker:
                    inbox = Inbox(fleet.store, broker)
                    while True:
                        inbox.refresh()
                        if inbox.drain(_now()):
                            yield collected(fleet.store)[0]
                        time.sleep(_SAVE_SECONDS)
            except BrokerAway:
                log.warning("the broker is away; trying again")
                time.sleep(_SAVE_SECONDS)


def serve(
    folder: Path, host: str, port: int | None, tls: Certificate | None, secure: bool
) -> Generator[str, None, None]:
    """Yields the broker's URL once it listens, then runs until it is interrupted."""
    secure = secure or not is_loopback(host)
    if not secure and not on_disk.exists(folder):
        yield from _serve(Mosquitto(port or Address(LOCAL_BROKER).port, host, tls=tls), None)
        return
    with open_fleet(folder) as fleet:
        logins = fleet_logins(fleet.store) if secure else None
        if secure and fleet.settings.broker.username:
            raise InputError(
                f"{folder / on_disk.SETTINGS} has the login of another broker; "
                "remove broker.username"
            )
        port = port or Address(fleet.settings.broker.url).port
        yield from _serve(
            Mosquitto(port, host, logins, tls, keep_in=folder), fleet if secure else None
        )


def _serve(mosquitto: Mosquitto, fleet: Fleet | None) -> Iterator[str]:
    logins = fleet_logins(fleet.store) if fleet else []
    with mosquitto:
        yield mosquitto.url
        while mosquitto.process.poll() is None:
            time.sleep(_POLL_SECONDS)
            if fleet and logins != (logins := fleet_logins(fleet.store)):  # new nodes, revoked keys
                mosquitto.admit(logins)
    raise InputError("Mosquitto has stopped; start `leafcast broker` again")


def _drain_twice(inbox: Inbox) -> None:
    """Some brokers send what they retain a moment after they confirm the subscription."""
    inbox.drain(_now())
    time.sleep(0.2)
    inbox.drain(_now())


def _tell_of_rejected(inbox: Inbox) -> None:
    if inbox.rejected:
        log.warning(f"ignored {inbox.rejected:,} messages that were damaged or wrongly signed")


def _now() -> int:
    return int(time.time())
