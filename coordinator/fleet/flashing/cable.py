"""Reads a board's log over USB, or a flashed folder's."""

import json
import time
from pathlib import Path
from typing import Any, Protocol

from coordinator.errors import InputError
from coordinator.fleet.flashing.image import CONFIG, CONFIG_VERSION, DATA
from coordinator.fleet.flashing.unix_port import run_code
from coordinator.fleet.readings.intake import Intake
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Envelope
from coordinator.progress import log
from edge.log import PAGE

_DUMP = "from firmware.cable import Cable\nCable().dump({utc})"


class Plugged(Protocol):
    """A node whose files can be reached directly: a board on a cable, or a flashed folder."""

    def read(self, name: str) -> bytes | None:
        """Returns the content of a top-level file, or None if there is no such file."""

    def names(self, folder: str) -> list[str]:
        """Returns the names in a top-level folder, or none if there is no such folder."""

    def run(self, code: str) -> str:
        """Runs MicroPython code on the node, and returns what it prints or why it failed."""

    def keep(self, name: str) -> str:
        """Renames a file or folder so that flashing leaves it, and returns its new name."""


class Folder:
    """A flashed folder, as if it were a board on a cable."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, name: str) -> bytes | None:
        """Returns the content of a file, or None if there is no such file."""
        return (self._path / name).read_bytes() if (self._path / name).is_file() else None

    def names(self, folder: str) -> list[str]:
        """Returns the names in a subfolder, or none if there is no such folder."""
        return [each.name for each in (self._path / folder).glob("*")]

    def run(self, code: str) -> str:
        """Runs code here on the Unix port, and returns what it prints or why it failed."""
        return run_code(self._path, code)

    def keep(self, name: str) -> str:
        """Renames a file or folder so that flashing leaves it, and returns its new path."""
        path = self._path / name
        return str(path.rename(f"{path}.{time.time_ns()}.bak"))


def read_log(store: Store, plugged: Plugged) -> None:
    """Reads a node's status and whole log into the store.

    Raises InputError if the log cannot be read, or if parts of it were ignored.
    """
    board, now = identified(store, read_config(plugged)), int(time.time())
    lines = [line.split() for line in plugged.run(_DUMP.format(utc=now)).splitlines() if line]
    try:
        if lines[-1] != ["end"]:
            raise ValueError
        utc = next(int(line[1]) for line in lines if line[0] == "utc")
        frames = [(utc, bytes.fromhex(line[1])) for line in lines if line[0] == "frame"]
    except (ValueError, IndexError, StopIteration):
        said = " ".join(lines[-1])[:100] if lines else "no answer"
        raise InputError(f"the log of {board.node} cannot be read ({said}); try again") from None
    intake = Intake(store)
    with store.transaction():
        intake.take(Envelope(board.id, frames, by_radio=False), now)
    for cause, count in (+intake.ignored).items():
        raise InputError(f"{count:,} parts of the log of {board.node} {cause}")


def rescue(store: Store, plugged: Plugged) -> None:
    """Stores a node's log before flashing clears it, or keeps its files if it cannot be read.

    A rehearsal's files are not kept.
    """
    config = read_config(plugged)
    if config.get("version") != CONFIG_VERSION:
        return
    if not any(name.startswith(PAGE) for name in plugged.names(DATA)):
        return
    try:
        read_log(store, plugged)
    except InputError as error:
        if not config["rehearsal"]:
            log.warning(f"{str(error).partition(';')[0]}, so it is kept in {plugged.keep(DATA)}")


def read_config(plugged: Plugged) -> dict[str, Any]:
    """Returns the content of the node's node.json, or {} if that is missing or malformed."""
    try:
        return dict(json.loads(plugged.read(CONFIG) or b"{}"))
    except (ValueError, TypeError):
        return {}


def identified(store: Store, config: dict[str, Any]) -> Board:
    """Returns the board that a node.json describes, and records it first if it is new.

    Raises InputError unless it has the present format and a key of this fleet.
    """
    if config.get("version") != CONFIG_VERSION:
        raise InputError("this board holds no log; it needs a `leafcast flash` first")
    name, number = config["node"], config["board"]
    if name in store.members(retired_too=True):
        keys = {store.node_key(name, config["generation"]), store.member(name).key}
        for key in keys | {board.key for board in store.boards.of(name)}:
            if key.hex() == config["key"]:
                return store.boards.add(
                    name, number, config["rehearsal"], key, config.get("network", "")
                )
    raise InputError(f"the log of '{name}' belongs to another fleet; name that with --fleet")
