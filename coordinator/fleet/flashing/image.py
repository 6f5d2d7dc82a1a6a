"""The files of one node: firmware, settings, and its first release."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from coordinator.advice import PER_BY_IMPORT, reworded
from coordinator.errors import InputError, closest
from coordinator.fleet.brokers.logins import node_login
from coordinator.fleet.folder import SETTINGS, Fleet, make_private
from coordinator.fleet.lorawan.devices import device_of, for_board
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.strategies import OwnStrategy
from coordinator.model.time.series import interval_of
from coordinator.tables.columns.times.zones import utc_seconds
from coordinator.tables.outputs.atomic import check_empty, filling
from coordinator.tables.outputs.inputs import reserve
from edge.protocol.manifest import Manifest
from edge.protocol.signing import Signer
from edge.release import CURRENT, expert_file, make_record
from edge.strategies import strategy_class
from edge.units import DAY_MINUTES

CONFIG, DATA, MAIN, READINGS = "node.json", "data", "main.py", "readings.txt"
SENSOR, HOOK = "user_sensor.py", "user_hook.py"
BOOT = (MAIN, "recovery.py")  # they go back from a failed update, and so are never updated
BOOT_FORMS = (*BOOT, "recovery.mpy")
CONFIG_VERSION = 2
FOLDERS = ("edge", "firmware", DATA)
LEFT_BY_UPDATES = ("swap.ready", "swap.trial", "swap.loaded", "swap.passed", "update")
_CLEARED = (*LEFT_BY_UPDATES, *FOLDERS, READINGS)
SENSORS = ("i2c-counter", "pin-counter", "none")
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


def sources() -> dict[str, bytes]:
    """Returns the source files of `edge` and `firmware` that a board needs, by their path there."""
    files = {}
    for package in FOLDERS[:2]:
        spec = find_spec(package)
        assert spec and spec.origin
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            files[path.relative_to(root.parent).as_posix()] = path.read_bytes()
    del files["edge/parts.py"]
    for name in BOOT:
        files[name] = files.pop(f"firmware/{name}")
    return files


def guard_of(strategy: OwnStrategy) -> tuple[str, bytes]:
    """Returns the module name for a user's strategy on a board, and the source of its guard.

    The guard is the module that the board finds under the strategy's name, and wraps the user's
    code.
    """
    home = f"edge.strategies.{strategy.name}_code", strategy_class(strategy.name).__name__
    guard = (
        "from firmware.own_strategy import Guarded\n"
        f"class {strategy.name.capitalize()}(Guarded):\n    home = {home!r}\n"
    )
    return home[0], guard.encode()


def own_files(fleet: Fleet) -> dict[str, str]:
    """Returns the file names of the user's sensor and hook, by their names on a board."""
    sensor = fleet.settings.sensor
    named = {SENSOR: sensor.kind if sensor.kind.endswith(".py") else "", HOOK: sensor.hook}
    return {path: name for path, name in named.items() if name}


def check_sensor(fleet: Fleet) -> None:
    """Raises InputError if `sensor.kind` is neither a supplied sensor nor a Python file."""
    kind = fleet.settings.sensor.kind
    if not kind.endswith(".py") and kind not in SENSORS:
        raise InputError(
            f"{fleet.folder / SETTINGS}: no sensor '{kind}'; "
            f"the nearest is '{closest(kind, SENSORS)[0]}'"
        )


def node_files(fleet: Fleet, member: Member, board: Board, manifest: Manifest) -> dict[str, bytes]:
    """Returns the files that are one node's own, by path: its first release and node.json."""
    release = release_files(fleet.store, member, manifest)
    settings = config(fleet, member, board, [] if board.network else authorities(fleet))
    files = {f"{DATA}/{name}": data for name, data in release.items()}
    return files | {CONFIG: json.dumps(settings, indent=1).encode()}


def release_files(store: Store, member: Member, manifest: Manifest) -> dict[str, bytes]:
    """Returns a release's experts and signed record, by their names in the node's storage."""
    files = {expert_file(name): store.expert(name) for name, _ in manifest.experts}
    own = store.expert(manifest.experts[0][0])
    return files | {CURRENT: make_record(Signer(member.key), manifest, own)}


def readings_file(counts: pd.DataFrame, manifest: Manifest, name: str, zone: str) -> bytes:
    """Returns readings.txt for a rehearsal: the counts of a node's site, at the node's interval.

    The first line has the start in UTC seconds and the interval in seconds. Each further line is
    one interval, and is blank where there is no count.
    """
    settings, site = manifest.settings, manifest.site or name
    rows = (
        counts[counts["sensor_id"] == site] if {"sensor_id", "time"} <= set(counts) else counts[:0]
    )
    if rows.empty:
        raise InputError(f"--readings needs rows with time and the sensor_id '{site}'")
    with reworded(PER_BY_IMPORT):
        own_minutes = interval_of(rows) or DAY_MINUTES
    if own_minutes > settings.interval_minutes:
        raise InputError(
            f"--readings needs a count for every {settings.interval_minutes} minutes, "
            "the nodes' interval"
        )
    # By each row's middle, as a node's long intervals keep to standard time.
    slots = (
        utc_seconds(rows["time"], ~rows["time"].duplicated(), zone)
        + 30 * own_minutes
        + settings.phase_seconds
    ) // settings.interval_seconds
    by_slot = pd.Series(rows["value"].to_numpy(float), slots).groupby(level=0)
    values = by_slot.mean() if settings.is_level else by_slot.sum()
    values = values.reindex(range(slots.min(), slots.max() + 1))
    start = int(slots.min()) * settings.interval_seconds - settings.phase_seconds
    lines = [f"{start} {settings.interval_seconds}"]
    lines += ["" if pd.isna(value) else f"{value:.15g}" for value in values]
    return "".join(f"{line:<24}\n" for line in lines).encode()  # the node seeks its line


def readings_end(data: bytes) -> int:
    """Returns the UTC second at which the last interval of a readings.txt ends."""
    head, *lines = data.splitlines()
    start, seconds = map(int, head.split())
    return start + seconds * len(lines)


def check_folder(folder: Path) -> None:
    """Refuses a folder that is neither empty nor a node, or where flashing would clear an input."""
    if not (folder / CONFIG).is_file():
        check_empty(folder)
    reserve(folder / name for name in (*_CLEARED, *BOOT_FORMS, CONFIG, SENSOR, HOOK))


def write_folder(files: dict[str, bytes], folder: Path) -> None:
    """Writes a node's files into a private folder, and clears any earlier code and log there."""
    make_private(folder)
    with filling(folder) as staged:
        for name, data in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(data)
        (staged / CONFIG).chmod(0o600)
        for name in _CLEARED:
            if (folder / name).is_dir():  # rmtree would open a file, and so make it an input
                shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).unlink(missing_ok=True)


def authorities(fleet: Fleet) -> list[str]:
    """Returns the certificates that a Wi-Fi board trusts, in base 64, or none without TLS."""
    if not fleet.address().tls:
        return []
    found = ["".join(each.split()) for each in _PEM.findall(fleet.authorities())]
    if not 1 <= len(found) <= 4:
        raise InputError(
            "a board knows no authorities; set broker.ca_file to a PEM file of 1 to 4 certificates"
        )
    return found


def config(fleet: Fleet, member: Member, board: Board, trusted: list[str]) -> dict[str, object]:
    """Returns the content of node.json, which holds the secrets of the board's own radio alone."""
    radio = (
        _for_lorawan(fleet, member, board)
        if board.network
        else _for_wifi(fleet, member, board, trusted)
    )
    return {
        "version": CONFIG_VERSION,
        "node": member.post.name,
        "key": member.key.hex(),
        "generation": member.generation,
        "board": board.number,
        "rehearsal": board.rehearsal,
        **radio,
        "sensor": fleet.settings.sensor.model_dump(),
    }


def _for_lorawan(fleet: Fleet, member: Member, board: Board) -> dict[str, object]:
    own = for_board(fleet.settings.all_networks[board.network], device_of(fleet.store, member))
    return {"network": board.network, "lorawan": own, "wifi": {"ssid": ""}}


def _for_wifi(fleet: Fleet, member: Member, board: Board, trusted: list[str]) -> dict[str, object]:
    settings, post = fleet.settings, member.post
    broker, address = settings.broker, fleet.address()
    login = node_login(member, member.key, member.generation)
    given = [(each.username, each.password) for each in (post, broker) if each.username]
    username, password = given[0] if given else (login.username, login.password)
    return {
        "broker": {
            "host": address.host,
            "port": address.port,
            "authorities": trusted,
            "prefix": member.prefix,
            # No other board can guess it, and so push this one off the broker.
            "client_id": Signer(member.key).tag(b"client id %d" % board.number, 11).hex(),
            "username": username,
            "password": password,
            "or_anonymous": not given,
            "letters": broker.letters,
        },
        "wifi": settings.wifi.model_dump(),
    }
