"""Makes a board, or a folder, into one node of a fleet."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import radios
from coordinator.fleet.address import is_loopback
from coordinator.fleet.flashing import cable, image
from coordinator.fleet.flashing.build import Build
from coordinator.fleet.flashing.bytecode import ANY_BOARD
from coordinator.fleet.flashing.device import Device, open_device
from coordinator.fleet.flashing.inventory import Inventory
from coordinator.fleet.folder import SETTINGS, Fleet
from coordinator.fleet.settings import WIFI
from coordinator.fleet.store import Member
from coordinator.model.area import to_e6
from coordinator.model.format.encoding import STANDARD_BITS
from coordinator.model.model import Model
from coordinator.tables.outputs.inputs import reading_own_output
from edge import Expert
from edge.installed import INSTALLED, LISTING
from edge.protocol.manifest import Manifest
from edge.protocol.signing import digest
from edge.protocol.updates import pack_installed
from edge.release import expert_file

AGREEMENT = 0.001  # of the data's standard deviation
_MONDAY_AT_EIGHT = pd.Timestamp("2024-01-01 08:00")


@dataclass(frozen=True)
class Flashed:
    """What flashing a board gave: its MicroPython name, its release, and a trial prediction.

    `answer` is the board's mean, lower and upper bound, and `backend` the code that computed it.
    """

    board: str
    manifest: Manifest
    backend: str
    answer: tuple[float, ...]
    gap: float  # between board and host, in standard deviations, over all the node's experts


def flash_folders(
    fleet: Fleet, model: Model, node: str | None, folder: Path, readings: pd.DataFrame | None = None
) -> list[Manifest]:
    """Writes nodes as folders for the Unix port, and returns their manifests.

    Every node, or only `node`, gets a folder of its own within `folder`. A single `node` goes into
    `folder` itself, unless that holds nodes' folders already. `readings` are counts to rehearse.
    """
    radios.enrol(fleet, model)
    names = [member.post.name for member in fleet.store.chosen([node] if node else None)]
    folder_of = _folder_names(fleet.store.members(retired_too=True))
    folders = [folder / folder_of[name] for name in names]
    if node and not any(folder.glob(f"node-*/{image.CONFIG}")):
        folders = [folder]
    for each in folders:
        image.check_folder(each)
    flashing, store = _Flashing(fleet, ANY_BOARD), fleet.store
    with store.transaction():  # a refusal records nothing
        releases, images = _first_release(fleet, model, names), []
        for member, manifest in releases:
            files = flashing.new_board(member, manifest, readings is not None)
            if readings is not None:
                name, zone = member.post.name, store.timezone()
                files[image.READINGS] = image.readings_file(readings, manifest, name, zone)
            images.append(files)
    for files, each in zip(images, folders, strict=True):
        with reading_own_output():
            cable.rescue(store, cable.Folder(each))
        image.write_folder(files, each)
    return [manifest for _, manifest in releases]


def flash_board(fleet: Fleet, model: Model, node: str, port: str) -> Flashed:
    """Flashes the board at a serial port as this node, and compares its answers with the host's.

    The board is started only if they differ by no more than `AGREEMENT`.
    """
    if radios.radio_of(fleet, node) == WIFI and is_loopback(fleet.address().host):
        raise InputError(
            f"{fleet.folder / SETTINGS}: a board cannot reach a broker on loopback; "
            "set broker.url to this computer's address"
        )
    with open_device(port) as device:
        flashing = _Flashing(fleet, device.mpy, bool(radios.radio_of(fleet, node)))
        cable.rescue(fleet.store, device)
        with fleet.store.transaction():
            [(member, manifest)] = _first_release(fleet, model, [node])
            files = flashing.new_board(member, manifest)
        main = files.pop(image.MAIN)
        device.install(files)
        checks = [_compare(device, model, name) for name, _ in manifest.experts]
        flashed = Flashed(device.name, manifest, *checks[0][:2], max(gap for *_, gap in checks))
        if flashed.gap <= AGREEMENT:
            device.start(main)
    return flashed


def _folder_names(nodes: Iterable[str]) -> dict[str, str]:
    """Returns a folder name for each node, such that no two clash on any disk.

    macOS and Windows ignore case, and Windows drops a final dot.
    """
    names, taken = {}, Counter[str]()
    for node in nodes:
        name = f"node-{quote(node, safe='')}"  # the prefix keeps ".." and "CON" from being paths
        taken[name.lower()] += 1
        nth = taken[name.lower()]
        names[node] = f"{name}+{nth}" if nth > 1 or name.endswith(".") else name
    return names


def _first_release(fleet: Fleet, model: Model, names: list[str]) -> list[tuple[Member, Manifest]]:
    store = fleet.store
    radios.issue_to_fleet(fleet, model, int(time.time()), names)
    targets = [(member, store.target(member.post.name)) for member in store.chosen(names)]
    return [(member, target.manifest) for member, target in targets if target]


class _Flashing:
    """Records boards of one kind, and gives each its files."""

    def __init__(self, fleet: Fleet, bytecode: int, has_radio: bool = True) -> None:
        self._fleet, self._bytecode, self._has_radio = fleet, bytecode, has_radio
        self._build = Build(fleet, bytecode)
        self._inventory = cache(partial(Inventory, fleet))

    def new_board(
        self, member: Member, manifest: Manifest, rehearsal: bool = False
    ) -> dict[str, bytes]:
        fleet, build, post = self._fleet, self._build, member.post
        network = fleet.settings.network_of(post)
        inventory = self._inventory(network)
        board = fleet.store.new_board(member, int(time.time()), rehearsal, network)
        board.flashed_release = manifest.number
        board.flashed_with = fleet.settings.all_networks[network].flashed() if network else []
        board.flashed_strategies, board.flashed_boot = build.strategies, inventory.boot
        board.files, board.bytecode = inventory.stamp(post), self._bytecode
        board.is_offline = not self._has_radio
        fleet.store.boards.save(board)
        build.record(inventory, board.files)
        record = pack_installed(0, board.files, inventory.settings_mark(post))
        files = build.boot | build.files | {f"{image.DATA}/{INSTALLED}": record}
        files[f"{image.DATA}/{LISTING}"] = build.listing
        return files | image.node_files(fleet, member, board, manifest)


def _compare(device: Device, model: Model, name: bytes) -> tuple[str, tuple[float, ...], float]:
    leaf = [digest(blob) for blob in model.experts].index(name)
    covariates = {coding.name: (coding.knots or coding.classes)[0] for coding in model.codings}
    row = model.references().iloc[[leaf]].assign(time=_MONDAY_AT_EIGHT, **covariates)
    expected = model.predict(row)[["mean", "lower", "upper"]].to_numpy()[0]
    query = (*to_e6(row[["lat", "lon"]]).ravel().tolist(), 480, tuple(covariates.values()))
    backend, answer = device.predict(f"{image.DATA}/{expert_file(name)}", query)
    # The board prints seven digits.
    gap = np.maximum(np.abs(answer - expected) - 1e-6 * np.abs(expected), 0).max()
    return backend, answer, float(gap / (Expert(model.experts[leaf]).unit * 2**STANDARD_BITS))
