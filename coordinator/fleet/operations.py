"""What an operator does to a fleet on disk, each from start to end."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from coordinator.errors import InputError, some
from coordinator.fleet import folder as on_disk
from coordinator.fleet import radios
from coordinator.fleet.address import LOCAL_BROKER, Address
from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.fleet.health.alerts import SERVICE, Alerts
from coordinator.fleet.health.problems import ServiceKind, when
from coordinator.fleet.lorawan import notes
from coordinator.fleet.lorawan.devices import device_of
from coordinator.fleet.lorawan.listener import is_listening, listening
from coordinator.fleet.overview import NodeRow, overview
from coordinator.fleet.readings import gaps
from coordinator.fleet.readings.intake import tell_of_ignored
from coordinator.fleet.releases import Issued, roll_back
from coordinator.fleet.rollout.record import latest
from coordinator.fleet.standing import LACKING, LACKING_ON_LORAWAN, OUTDATED, standings
from coordinator.fleet.store import Post
from coordinator.fleet.transports import BrokerAway
from coordinator.fleet.transports.letters import Letters
from coordinator.fleet.transports.mailbox import MailboxTransport
from coordinator.fleet.transports.mqtt import Access, Connection, MqttBroker
from coordinator.fleet.updates.offers import Offered, offer_updates
from coordinator.fleet.updates.standing import file_standings
from coordinator.fleet.version1.mailbox import drain
from coordinator.model.model import Model
from coordinator.plurals import number_of
from coordinator.progress import log

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Deployed(Issued):
    """What `deploy` did. Without a model, no node's release has changed."""

    firmware: Offered | None = None


def utc_now() -> int:
    """Returns this computer's time in whole UTC seconds."""
    return int(time.time())


@contextmanager
def connected(fleet: Fleet, url: str | None) -> Iterator[tuple[Coordinator, MqttBroker | None]]:
    """Yields a coordinator, and the Wi-Fi nodes' broker or None if no node needs one.

    It does not connect to a LoRaWAN server, which holds nothing to fetch.
    """
    if not radios.needs_broker(fleet):
        yield Coordinator(fleet.store), None
        return
    with at_broker(fleet, url) as both:
        yield both


@contextmanager
def at_broker(fleet: Fleet, url: str | None) -> Iterator[tuple[Coordinator, MqttBroker]]:
    """Yields a coordinator at the fleet's broker or at `url`, and that broker.

    At the end it warns of any messages that were ignored.
    """
    with fleet.connect(url) as broker:
        transport = MailboxTransport(fleet.store, broker, partial(radios.uses_mailbox, fleet))
        coordinator = Coordinator(fleet.store, transport)
        try:
            yield coordinator, broker
        finally:
            tell_of_ignored(coordinator.intake.ignored)


def initialise(
    folder: Path, posts: Sequence[Post], url: str | None, start_from: Path | None = None
) -> tuple[int, list[Path]]:
    """Makes a fleet in a folder, or adds nodes to the one there.

    Returns the number of nodes, and the files that their LoRaWAN servers must import.
    """
    on_disk.initialise(folder, posts, url, start_from)
    with open_fleet(folder) as fleet:
        notes.tell_of_misfits(fleet)
        return len(fleet.store.members()), radios.write_devices(fleet)


def deploy(
    folder: Path,
    model: Model | None,
    url: str | None,
    only: Sequence[str] | None,
    firmware: bool = False,
) -> Deployed:
    """Publishes a model's release, new firmware or both, to all nodes or `only` some.

    A model makes a fleet if there is none. Nothing is recorded unless the broker answers.
    """
    if not (model or firmware):
        raise InputError("there is nothing to deploy; give a model, --firmware, or both")
    if model and not on_disk.exists(folder):
        if Address(url or LOCAL_BROKER).is_exposed:
            raise InputError(
                f"{folder} holds no fleet; run `{on_disk.init_command(folder)} --broker {url}`"
            )
        with Connection(Access(url or LOCAL_BROKER)):
            on_disk.initialise(folder, broker=url)
        log.warning(f"made a fleet in {folder}, with a node for each leaf")
    with (
        open_fleet(folder) as fleet,
        _publishing(fleet, url, releases=bool(model), updates=firmware) as offered,
        fleet.store.transaction(),
    ):
        issued, only = Issued(fleet.store.latest_release()[0], [], 0), fleet.store.listed(only)
        if model:
            issued = radios.issue_to_fleet(fleet, model, utc_now(), only, offered)
        update = offer_updates(fleet, only, time.time_ns() // 10**6) if firmware else None
        return Deployed(**asdict(issued), firmware=update)


def await_updates(folder: Path, url: str | None, seconds: float) -> None:
    """Waits up to `seconds` until every node has confirmed its update or given it up."""
    deadline = time.monotonic() + seconds
    with open_fleet(folder) as fleet, connected(fleet, url) as (coordinator, _):
        store = fleet.store
        while time.monotonic() < deadline and (
            names := [node for node, each in store.updates.all().items() if each.is_open]
        ):
            time.sleep(_POLL_SECONDS)
            coordinator.listen(utc_now(), list(map(store.member, names)))
            coordinator.restore_updates()


def rollback(folder: Path, url: str | None, only: Sequence[str] | None) -> Issued:
    """Undoes the newest release, for all nodes or `only` some, and publishes the result."""
    with open_fleet(folder) as fleet, _publishing(fleet, url) as offered:
        return roll_back(fleet.store, utc_now(), fleet.store.listed(only), offered)


@contextmanager
def _publishing(
    fleet: Fleet, url: str | None, releases: bool = True, updates: bool = False
) -> Iterator[dict[str, int]]:
    """Learns first what the nodes run and are offered, so that no number is used twice."""
    with connected(fleet, url) as (coordinator, broker):
        coordinator.listen(utc_now())
        if broker and not broker.takes_more:
            Letters(fleet.store, broker).make_room()
        yield coordinator.offered()
        if releases:
            coordinator.publish()
        if updates:
            coordinator.restore_updates()
    _tell_whom_to_flash(fleet)
    notes.tell_of_misfits(fleet)
    notes.tell_of_transfers(fleet)
    notes.tell_if_unheard(fleet)


def revoke(folder: Path, url: str | None, node: str, retire: bool) -> None:
    """Voids the key of a node's board, and with `retire` takes the node out of the fleet.

    What the board has sent until now still counts.
    """
    with open_fleet(folder) as fleet:
        store = fleet.store
        [member], is_revoked = store.chosen([node]), False
        try:
            with connected(fleet, url) as (coordinator, broker):
                coordinator.listen(utc_now(), [store.member(node)])
                store.revoke(node, store.member(node).generation + 1, utc_now(), retire)
                is_revoked = True
                if broker:
                    tell_of_ignored(drain(store, broker, utc_now(), [node]))
                coordinator.tick(utc_now(), [store.member(node)])
        except BrokerAway:
            if not is_revoked:
                store.revoke(node, store.member(node).generation + 1, utc_now(), retire)
            log.warning("the broker is away; the next `collect` takes the readings that wait there")
        if fleet.settings.network_of(member.post):
            paths = some(map(str, radios.write_devices(fleet)))
            log.warning(
                f"delete the device {device_of(store, member).eui} on the network server"
                + f", and import this node's new line of {paths}" * (not retire)
            )
        if any(
            gaps.gone(store.ledger, each, utc_now(), True) for each in store.boards.of(node)[-1:]
        ):
            log.warning("its log holds readings that were never sent; `collect --port` can read it")


def status(folder: Path, url: str | None, wait_seconds: float = 0) -> list[NodeRow]:
    """Takes the nodes' reports, and returns a row for each node.

    It waits up to `wait_seconds` for a deployment that is unfinished.
    """
    deadline = time.monotonic() + wait_seconds
    with open_fleet(folder) as fleet:
        with connected(fleet, url) as (coordinator, _), ExitStack() as stack:
            coordinator.listen(utc_now())
            is_needed = wait_seconds and not is_listening(folder)
            check = stack.enter_context(listening(fleet, url)) if is_needed else lambda: None
            while time.monotonic() < deadline and not _is_finished(fleet):
                time.sleep(_POLL_SECONDS)
                check()
                coordinator.listen(utc_now())
        _tell_whom_to_flash(fleet)
        notes.tell_of_misfits(fleet)
        notes.tell_if_unheard(fleet)
        if record := latest(fleet.store):
            log.warning(f"retraining of {when(record.started)}: {record.note}")
        failure = Alerts(fleet.store).standing().get((SERVICE, ServiceKind.RETRAINING_FAILED))
        if failure:
            log.warning(f"the service's last retraining failed: {failure.detail}")
        return overview(fleet, utc_now())


def _is_finished(fleet: Fleet) -> bool:
    has_releases = all(each.finished for each in standings(fleet.store))
    return has_releases and all(each.finished for each in file_standings(fleet).values())


def _tell_whom_to_flash(fleet: Fleet) -> None:
    updating = {node for node, each in fleet.store.updates.all().items() if each.is_open}
    everyone = [each for each in standings(fleet.store) if each.node not in updating]
    lack = "will refuse the release until `leafcast {}` brings the missing strategy"
    for refusal, trouble in (
        (OUTDATED, "will take no release until `leafcast flash` renews the old firmware"),
        (LACKING, lack.format("deploy --firmware")),
        (LACKING_ON_LORAWAN, lack.format("flash")),
    ):
        if names := [each.node for each in everyone if each.refusal == refusal]:
            log.warning(f"{number_of(len(names), 'node')} {trouble}: {some(names, 50)}")
