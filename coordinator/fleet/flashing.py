"""Makes a board, or a folder, into one node of a fleet."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import image
from coordinator.fleet.board import Board, open_board
from coordinator.fleet.bytecode import compiled
from coordinator.fleet.folder import SETTINGS, Fleet
from coordinator.fleet.mosquitto import is_loopback
from coordinator.fleet.releases import issue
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


def flash_folder(
    fleet: Fleet, model: Model, node: str, folder: Path, readings: pd.DataFrame | None = None
) -> Manifest:
    image.check_folder(folder)
    member, manifest = _first_release(fleet, model, node)
    files = compiled(image.node_files(fleet, member, manifest))
    if readings is not None:
        files["readings.txt"] = image.readings_file(
            readings, manifest, node, fleet.store.timezone()
        )
    image.write_folder(files, folder)
    return manifest


def flash_board(fleet: Fleet, model: Model, node: str, port: str) -> Flashed:
    """A board that disagrees with the host is not started."""
    if fleet.settings.wifi.ssid and is_loopback(Address(fleet.settings.broker.url).host):
        raise InputError(
            f"{fleet.folder / SETTINGS}: a board cannot reach a broker on loopback; "
            "set broker.url to this computer's address"
        )
    with open_board(port) as board:
        member, manifest = _first_release(fleet, model, node)
        files = compiled(image.node_files(fleet, member, manifest), board.mpy)
        main = files.pop(image.MAIN)
        board.install(files)
        checks = [_compare(board, model, name) for name, _ in manifest.experts]
        flashed = Flashed(board.name, manifest, *checks[0][:2], max(gap for *_, gap in checks))
        if flashed.gap <= AGREEMENT:
            board.start(main)
    return flashed


def _first_release(fleet: Fleet, model: Model, node: str) -> tuple[Member, Manifest]:
    issue(fleet.store, model, fleet.settings.reporting, int(time.time()), [node])
    target = fleet.store.target(node)
    assert target
    return fleet.store.members()[node], target.manifest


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
