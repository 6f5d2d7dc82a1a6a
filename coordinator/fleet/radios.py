"""Which of a fleet's nodes use which radio, and how each is reached."""

from collections.abc import Sequence
from pathlib import Path

from coordinator.errors import InputError
from coordinator.fleet.address import Address, is_loopback
from coordinator.fleet.folder import Fleet
from coordinator.fleet.lorawan.devices import device_of, import_file
from coordinator.fleet.releases import Issued, enrol_at_leaves, issue
from coordinator.fleet.settings import LORAWAN, WIFI
from coordinator.fleet.standing import present_board
from coordinator.fleet.store import Member, Post
from coordinator.fleet.transports.mqtt import Access
from coordinator.model.model import Model
from coordinator.progress import log
from coordinator.tables.outputs.atomic import replacing


def members_on(fleet: Fleet, network: str) -> list[Member]:
    """Returns the nodes that the settings and the node list put on this LoRaWAN network."""
    members = fleet.store.members().values()
    return [each for each in members if fleet.settings.network_of(each.post) == network]


def radio_of(fleet: Fleet, node: str) -> str:
    """Returns a node's radio: a LoRaWAN network's name, WIFI, or "" if it has none.

    The node may be one that the first model has yet to enrol.
    """
    member = fleet.store.members().get(node)
    network = fleet.settings.network_of(member.post if member else Post(node, 0, 0))
    return network or (WIFI if fleet.settings.wifi.ssid else "")


def networks_in_use(fleet: Fleet) -> list[str]:
    """Returns the names of the LoRaWAN networks that some node or board is on.

    In a fleet with no nodes yet, that is `[lorawan]` if it has that section.
    """
    store, settings = fleet.store, fleet.settings
    used = {board.network for board in store.boards.all() if not board.revoked_at}
    used |= {settings.network_of(each.post) for each in store.members().values()} or {LORAWAN}
    return [name for name in settings.all_networks if name in used]


def uses_mailbox(fleet: Fleet, member: Member) -> bool:
    """Returns whether a node is listed on Wi-Fi, or has a board that may still call by it.

    A board keeps the radio that it was flashed for, whatever the settings say now.
    """
    if not member.retired and not fleet.settings.network_of(member.post):
        return True
    boards = fleet.store.boards.of(member.post.name)
    present = present_board(boards)
    if present and present.network:
        is_replaced = present.heard_at and not present.rehearsal
        boards = [] if is_replaced else [each for each in boards if not each.rehearsal]
    return any(not (each.network or each.closed) for each in boards)


def needs_broker(fleet: Fleet) -> bool:
    """Returns whether any node of the fleet is reached by Wi-Fi, through the broker."""
    members = fleet.store.members(retired_too=True).values()
    if not (members and fleet.settings.all_networks):
        return not fleet.settings.lorawan
    return any(uses_mailbox(fleet, each) for each in members)


def server_access(fleet: Fleet, name: str, url: str | None = None) -> Access:
    """Returns the address and login of the MQTT interface of this network's server.

    A network that names no server of its own uses the fleet's broker, for which `url` stands in.
    """
    network = fleet.settings.all_networks[name]
    section = name if name == LORAWAN else f"networks.{name}"
    if not (network.url or network.username or network.password):
        return fleet.access(url)
    fleet.address(url := network.url or url or fleet.settings.broker.url)
    has_account = network.server == "things-stack" and network.password
    username, authorities = network.username or (network.account if has_account else ""), ""
    if network.ca_file:
        authorities = fleet.file(network.ca_file, f"{section}.ca_file").read_text("ascii", "ignore")
    return Access(url, username, network.password, authorities, section=section)


def rehearsal_access(fleet: Fleet, name: str, url: str | None = None) -> Access:
    """Returns the broker on which a rehearsal's stand-in for a network server may publish.

    That is the fleet's broker. Raises InputError if it could be a real network server's.
    """
    network, broker = fleet.settings.all_networks[name], fleet.settings.broker
    access = fleet.access(url)
    if not is_loopback(Address(access.url).host) and (broker.username or not network.url):
        raise InputError(
            f"{access.url} may be a real network server's; for a rehearsal, run a broker on "
            "this computer, and name it with --broker mqtt://127.0.0.1:PORT"
        )
    return access


def issue_to_fleet(
    fleet: Fleet,
    model: Model,
    utc: int,
    only: Sequence[str] | None,
    offered: dict[str, int] | None = None,
) -> Issued:
    """Records a release of a model under the fleet's settings, but does not publish it."""
    store, settings = fleet.store, fleet.settings
    with store.transaction():
        enrol(fleet, model)
        scarce = {name for name, each in store.members().items() if settings.network_of(each.post)}
        installed = {file: fleet.strategy_name(file) for file in fleet.strategy_files()}
        return issue(store, model, settings.reporting, utc, only, offered, None, scarce, installed)


def enrol(fleet: Fleet, model: Model) -> None:
    """Gives a fleet without nodes one for each leaf, and renews its files of LoRaWAN devices.

    The settings may have gained a network since `init`. A file that is new gets a warning.
    """
    had = set(fleet.folder.glob("devices*.json"))
    enrol_at_leaves(fleet.store, model)
    for path in set(write_devices(fleet)) - had:
        log.warning(f"import {path} on the network server, and keep it secret")


def write_devices(fleet: Fleet) -> list[Path]:
    """Writes the file that each network's server imports, and returns those with a device."""
    paths = []
    for name, network in fleet.settings.all_networks.items():
        path = fleet.folder / ("devices.json" if name == LORAWAN else f"devices-{name}.json")
        devices = [device_of(fleet.store, each) for each in members_on(fleet, name)]
        if devices or path.exists():
            with replacing(path) as staged:
                staged.touch(0o600)
                staged.write_text(import_file(network, devices), "utf-8")
        paths += [path] * bool(devices)
    return paths
