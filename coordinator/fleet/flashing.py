"""Makes a board, or a folder, into one node of a fleet."""

import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import image
from coordinator.fleet.board import Board, open_board
from coordinator.fleet.bytecode import compiled
from coordinator.fleet.folder import SETTINGS, Fleet
from coordinator.fleet.mosquitto import is_loopback
from coordinator.fleet.releases import enrol_at_leaves, issue
from coordinator.fleet.settings import Address
from coordinator.fleet.store import Member
from coordinator.model.area import to_e6
from coordinator.model.encoding import STANDARD_BITS
from coordinator.model.model import Model
from edge import Expert
from edge.manifest import Manifest
from edge.release import expert_file
from edge.signing import digest

AGREEMENT = 0.001  # of the data's standard deviation
_MONDAY_AT_EIGHT = pd.Timestamp("2024-01-01 08:00")


@dataclass(frozen=True)
class Flashed:
    board: str
    manifest: Manifest
    backend: str
    answer: tuple[float, ...]
    gap: float  # between board and host, in standard deviations, over all the node's experts


def flash_folders(
    fleet: Fleet, model: Model, node: str | None, folder: Path, readings: pd.DataFrame | None = None
) -> list[Manifest]:
    """One node into `folder`; or every node, each into a folder of its own within it."""
    enrol_at_leaves(fleet.store, model)
    names = [node] if node else list(fleet.store.members())
    # The prefix keeps a name such as ".." from being a path.
    folders = [folder] if node else [folder / f"node-{quote(name, safe='')}" for name in names]
    for each in folders:
        image.check_folder(each)
    code, manifests = compiled(image.sources()), []
    for (member, manifest), each in zip(_first_release(fleet, model, names), folders, strict=True):
        files = code | image.node_files(fleet, member, manifest)
        if readings is not None:
            zone = fleet.store.timezone()
            files["readings.txt"] = image.readings_file(readings, manifest, member.post.name, zone)
        image.write_folder(files, each)
        manifests.append(manifest)
    return manifests


def flash_board(fleet: Fleet, model: Model, node: str, port: str) -> Flashed:
    """A board that disagrees with the host is not started."""
    if fleet.settings.wifi.ssid and is_loopback(Address(fleet.settings.broker.url).host):
        raise InputError(
            f"{fleet.folder / SETTINGS}: a board cannot reach a broker on loopback; "
            "set broker.url to this computer's address"
        )
    with open_board(port) as board:
        [(member, manifest)] = _first_release(fleet, model, [node])
        files = compiled(image.sources(), board.mpy) | image.node_files(fleet, member, manifest)
        main = files.pop(image.MAIN)
        board.install(files)
        checks = [_compare(board, model, name) for name, _ in manifest.experts]
        flashed = Flashed(board.name, manifest, *checks[0][:2], max(gap for *_, gap in checks))
        if flashed.gap <= AGREEMENT:
            board.start(main)
    return flashed


def _first_release(fleet: Fleet, model: Model, names: list[str]) -> list[tuple[Member, Manifest]]:
    store = fleet.store
    issue(store, model, fleet.settings.reporting, int(time.time()), names)
    targets = [(member, store.target(member.post.name)) for member in store.chosen(names)]
    return [(member, target.manifest) for member, target in targets if target]


def _compare(board: Board, model: Model, name: bytes) -> tuple[str, tuple[float, ...], float]:
    leaf = [digest(blob) for blob in model.experts].index(name)
    covariates = {coding.name: (coding.knots or coding.classes)[0] for coding in model.codings}
    row = model.references().iloc[[leaf]].assign(time=_MONDAY_AT_EIGHT, **covariates)
    expected = model.predict(row)[["mean", "lower", "upper"]].to_numpy()[0]
    query = (*to_e6(row[["lat", "lon"]]).ravel().tolist(), 480, tuple(covariates.values()))
    backend, answer = board.predict(f"{image.DATA}/{expert_file(name)}", query)
    # The board prints seven digits.
    gap = np.maximum(np.abs(answer - expected) - 1e-6 * np.abs(expected), 0).max()
    return backend, answer, float(gap / (Expert(model.experts[leaf]).unit * 2**STANDARD_BITS))
