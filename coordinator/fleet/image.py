"""The files of one node: firmware, settings, and its first release."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError, closest
from coordinator.fleet.folder import SETTINGS, Fleet, make_private
from coordinator.fleet.logins import node_login
from coordinator.fleet.settings import Address
from coordinator.fleet.store import Member
from coordinator.model.readings import interval_of
from coordinator.tables.atomic import check_empty, filling
from coordinator.tables.times import utc_seconds
from edge.manifest import Manifest
from edge.release import CURRENT, expert_file, make_record
from edge.signing import Signer
from edge.units import DAY_MINUTES

CONFIG, DATA, MAIN = "node.json", "data", "main.py"
FOLDERS = ("edge", "firmware", DATA)
SENSORS = ("i2c-counter", "pin-counter", "none")
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


def sources() -> dict[str, bytes]:
    """edge and firmware, as the wheel carries them."""
    files = {}
    for package in FOLDERS[:2]:
        spec = find_spec(package)
        assert spec and spec.origin
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            files[path.relative_to(root.parent).as_posix()] = path.read_bytes()
    del files["edge/parts.py"]
    files[MAIN] = files.pop("firmware/main.py")
    return files


def node_files(fleet: Fleet, member: Member, manifest: Manifest) -> dict[str, bytes]:
    """All but the code that every node has."""
    sensor, files = fleet.settings.sensor, {}
    if sensor.kind.endswith(".py"):
        files["user_sensor.py"] = fleet.file(sensor.kind, "sensor.kind").read_bytes()
    elif sensor.kind not in SENSORS:
        raise InputError(
            f"{fleet.folder / SETTINGS}: no sensor '{sensor.kind}'; "
            f"the nearest is '{closest(sensor.kind, SENSORS)[0]}'"
        )
    if sensor.hook:
        files["user_hook.py"] = fleet.file(sensor.hook, "sensor.hook").read_bytes()
    experts = [fleet.store.expert(name) for name, _ in manifest.experts]
    for (name, _), blob in zip(manifest.experts, experts, strict=True):
        files[f"{DATA}/{expert_file(name)}"] = blob
    files[f"{DATA}/{CURRENT}"] = make_record(Signer(member.key), manifest, experts[0])
    return files | {CONFIG: json.dumps(_config(fleet, member), indent=1).encode()}


def readings_file(counts: pd.DataFrame, manifest: Manifest, name: str, zone: str) -> bytes:
    """A site's counts, for the Unix port to replay."""
    settings, site = manifest.settings, manifest.site or name
    rows = (
        counts[counts["sensor_id"] == site] if {"sensor_id", "time"} <= set(counts) else counts[:0]
    )
    if rows.empty:
        raise InputError(f"--readings needs rows with time and the sensor_id '{site}'")
    if (interval_of(rows) or DAY_MINUTES) > settings.interval_minutes:
        raise InputError(
            f"--readings needs a count for every {settings.interval_minutes} minutes, "
            "the nodes' interval"
        )
    slots = (
        utc_seconds(rows["time"], ~rows["time"].duplicated(), zone) + settings.phase_seconds
    ) // settings.interval_seconds
    counted = pd.Series(np.rint(rows["value"].to_numpy()), slots).groupby(level=0).sum()
    counted = counted.reindex(range(slots.min(), slots.max() + 1)).astype("Int64")
    lines = [
        f"{settings.start_of(int(slots.min()))} {settings.interval_seconds}",
        *counted.astype("str").fillna(""),
    ]
    return "\n".join([*lines, ""]).encode()


def check_folder(folder: Path) -> None:
    if not (folder / CONFIG).is_file():
        check_empty(folder)


def write_folder(files: dict[str, bytes], folder: Path) -> None:
    make_private(folder)
    with filling(folder) as staged:
        for name, data in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(data)
        (staged / CONFIG).chmod(0o600)
        for name in FOLDERS:
            shutil.rmtree(folder / name, ignore_errors=True)


def _config(fleet: Fleet, member: Member) -> dict[str, object]:
    settings, login = fleet.settings, node_login(member)
    broker, address = settings.broker, Address(settings.broker.url)
    authorities = []
    if address.tls:
        text = (
            fleet.file(broker.ca_file, "broker.ca_file").read_text("latin-1")
            if broker.ca_file
            else ""
        )
        authorities = ["".join(each.split()) for each in _PEM.findall(text)]
        if not 1 <= len(authorities) <= 4:
            raise InputError(
                "a board knows no authorities; "
                "set broker.ca_file to a PEM file of 1 to 4 certificates"
            )
    return {
        "version": 1,
        "node": member.post.name,
        "key": member.key.hex(),
        "first_counter": fleet.store.next_first_counter(member.post.name),
        "broker": {
            "host": address.host,
            "port": address.port,
            "authorities": authorities,
            "prefix": member.prefix,
            # No other board can guess it, and so push this one off the broker.
            "client_id": Signer(member.key).tag(b"client id", 11).hex(),
            "username": broker.username or login.username,
            "password": broker.password if broker.username else login.password,
        },
        "wifi": settings.wifi.model_dump(),
        "sensor": settings.sensor.model_dump(),
    }
