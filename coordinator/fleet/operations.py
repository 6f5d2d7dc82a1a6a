"""What an operator does to a fleet on disk, each from start to end."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError, some
from coordinator.fleet import folder as on_disk
from coordinator.fleet import gaps
from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.fleet.releases import Issued, issue, roll_back
from coordinator.fleet.settings import LOCAL_BROKER, Address
from coordinator.fleet.standing import Standing, outdated, standings
from coordinator.fleet.transports import BrokerAway
from coordinator.fleet.transports.mailbox import MailboxTransport
from coordinator.fleet.transports.mqtt import Access, Connection, MqttBroker
from coordinator.fleet.version1.mailbox import drain
from coordinator.model.model import Model
from coordinator.progress import log

_POLL_SECONDS = 0.5


def utc_now() -> int:
    return int(time.time())


@contextmanager
def connected(fleet: Fleet, url: str | None) -> Iterator[tuple[Coordinator, MqttBroker]]:
    with fleet.connect(url) as broker:
        coordinator = Coordinator(fleet.store, MailboxTransport(fleet.store, broker))
        try:
            yield coordinator, broker
        finally:
            tell_of_ignored(coordinator.intake.ignored)


def tell_of_ignored(ignored: Counter[str]) -> None:
    for cause, count in (+ignored).items():
        log.warning(f"ignored {count:,} messages that {cause}")
    ignored.clear()


def deploy(folder: Path, model: Model, url: str | None, only: Sequence[str] | None) -> Issued:
    """Makes a fleet if there is none. Nothing is recorded unless the broker answers."""
    if not on_disk.exists(folder):
        if Address(url or LOCAL_BROKER).is_exposed:
            raise InputError(f"{folder} holds no fleet; run `leafcast init --broker {url}`")
        with Connection(Access(url or LOCAL_BROKER)):
            on_disk.initialise(folder, broker=url)
        log.warning(f"made a fleet in {folder}, with a node for each leaf")
    with open_fleet(folder) as fleet, _publishing(fleet, url) as offered:
        return issue(fleet.store, model, fleet.settings.reporting, utc_now(), only, offered)


def rollback(folder: Path, url: str | None, only: Sequence[str] | None) -> Issued:
    with open_fleet(folder) as fleet, _publishing(fleet, url) as offered:
        return roll_back(fleet.store, utc_now(), only, offered)


@contextmanager
def _publishing(fleet: Fleet, url: str | None) -> Iterator[dict[str, int]]:
    """Learns first what the nodes run and are offered, so that no number is used twice."""
    with connected(fleet, url) as (coordinator, broker):
        coordinator.listen(utc_now())
        if not broker.takes_more:
            MailboxTransport(fleet.store, broker).make_room()
        yield coordinator.offered()
        coordinator.publish()
    _tell_of_outdated(fleet)


def revoke(folder: Path, url: str | None, node: str, retire: bool) -> None:
    """What the board has sent until now still counts."""
    with open_fleet(folder) as fleet:
        store = fleet.store
        store.chosen([node])
        try:
            with connected(fleet, url) as (coordinator, broker):
                coordinator.listen(utc_now(), [store.member(node)])
                store.revoke(node, store.member(node).generation + 1, utc_now(), retire)
                tell_of_ignored(drain(store, broker, utc_now(), [node]))
                coordinator.tick(utc_now(), [store.member(node)])
        except BrokerAway:
            store.revoke(node, store.member(node).generation + 1, utc_now(), retire)
            log.warning("the broker is away; the next `collect` takes the readings that wait there")
        if any(
            gaps.gone(store.ledger, each, utc_now(), True) for each in store.boards.of(node)[-1:]
        ):
            log.warning("its log holds readings that were never sent; `collect --port` can read it")


def status(folder: Path, url: str | None, wait_seconds: float = 0) -> pd.DataFrame:
    """A row for each node. It waits that long for an unfinished deployment."""
    deadline = time.monotonic() + wait_seconds
    with open_fleet(folder) as fleet:
        with connected(fleet, url) as (coordinator, _):
            coordinator.listen(utc_now())
            while time.monotonic() < deadline and not all(
                each.finished for each in standings(fleet.store)
            ):
                time.sleep(_POLL_SECONDS)
                coordinator.listen(utc_now())
        _tell_of_outdated(fleet)
        table = pd.DataFrame(
            map(asdict, standings(fleet.store)), columns=[*Standing.__annotations__]
        )
    table["last_contact_utc"] = pd.to_datetime(table["last_contact_utc"].astype(float), unit="s")
    numbers = dict.fromkeys(["target", "release", "firmware"], "Int64")
    return table.astype(numbers | {"battery_volts": "float", "finished": "bool"})


def _tell_of_outdated(fleet: Fleet) -> None:
    if names := outdated(fleet.store):
        log.warning(
            f"{len(names):,} nodes have old firmware, and take no release until "
            f"`leafcast flash` renews it: {some(names, 50)}"
        )
