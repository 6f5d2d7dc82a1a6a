"""Gives flashed folders an emulated modem each, and their network a server and a coordinator.

A rehearsal's clock outruns any other process, so the coordinator runs here, in step with the nodes.
It still hears them only through the broker.
"""

import json
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from coordinator.errors import InputError
from coordinator.fleet import radios
from coordinator.fleet.flashing import cable, image
from coordinator.fleet.folder import SETTINGS, Fleet, open_fleet
from coordinator.fleet.lorawan import notes, transport
from coordinator.fleet.lorawan.devices import device_of
from coordinator.fleet.lorawan.listener import Listener
from coordinator.fleet.lorawan.servers import Uplink, uplink_topics
from coordinator.fleet.readings import gaps
from coordinator.fleet.store.boards import Board, release_number
from coordinator.fleet.transports.mqtt import Stream
from coordinator.tables.outputs.atomic import replacing
from coordinator.tables.outputs.inputs import reading_own_output
from sim.lorawan.device import ClearAir, Device, Session, Surroundings
from sim.lorawan.events import interface_of
from sim.lorawan.modems import MODEMS

_MODEM, _MODEM_VERSION = "modem.json", 1
_CLOCK, _ENCORE = "data/rehearsal", "data/encore"  # see firmware/boards/unix.py
_GATEWAY = "0200000000000001"
_BROKER_SECONDS = 5


class StandIn:
    """Plays one network's server in a rehearsal, and publishes on a real broker as it would."""

    def __init__(self, fleet: Fleet, name: str, url: str | None, stack: ExitStack) -> None:
        self._store, self._network = fleet.store, fleet.settings.all_networks[name]
        self._interface, self._access = (
            interface_of(self._network),
            radios.rehearsal_access(fleet, name, url),
        )
        self._stream = stack.enter_context(Stream(self._access, self._interface.downlinks))
        uplinks = stack.enter_context(Stream(self._access, uplink_topics(self._network)))
        self._listener, self._stack = Listener(fleet, name, uplinks), stack
        self._devices: dict[str, Device] = {}
        self._ends: dict[Path, int] = {}  # of each rehearsal's readings

    def modem(self, folder: Path, config: dict[str, Any], board: Board) -> Callable[[bytes], bytes]:
        """Returns a folder's emulated modem, as a call that answers the bytes sent to it.

        It keeps its session from one run to the next, as a real one does while it has power.
        """
        network, own = self._network, config["lorawan"]
        if board.rehearsal:
            self._ends[folder] = image.readings_end((folder / image.READINGS).read_bytes())
        around = Surroundings(
            lambda: _rehearsed_time(folder) if board.rehearsal else int(time.time()),
            lambda uplink: self._publish(uplink, board, folder),
            ClearAir(_GATEWAY),
        )
        known = device_of(self._store, self._store.member(board.node))
        admitted = (
            known.eui,
            known.key,
            network.region,
            network.sub_band * network.band.has_sub_bands,
        )
        device = self._devices[own["dev_eui"]] = Device(own["dev_eui"], network.band, around)
        modem = MODEMS[own["modem"]](device, lambda *offered: offered == admitted)
        with suppress(OSError, ValueError, KeyError, TypeError):
            with reading_own_output():
                saved = json.loads((folder / _MODEM).read_bytes())
            if (saved["version"], saved["board"]) == (_MODEM_VERSION, board.number):
                modem.settings, device.session = saved["settings"], Session(**saved["session"])

        @self._stack.callback
        def save() -> None:
            state = {"settings": modem.settings, "session": asdict(device.session)}
            with replacing(folder / _MODEM) as staged:
                staged.touch(0o600)
                staged.write_text(
                    json.dumps({"version": _MODEM_VERSION, "board": board.number} | state), "utf-8"
                )

        return modem.answer

    def keep_alive(self) -> None:
        """Takes whatever waits on both connections, so that the broker keeps them open."""
        self._listener.step(0)
        self._take_downlinks(0)

    def _publish(self, uplink: Uplink, board: Board, folder: Path) -> None:
        topic, event = self._interface.uplink(uplink, board.node)
        self._stream.send(topic, json.dumps(event).encode())
        deadline = time.monotonic() + _BROKER_SECONDS
        while topic not in self._listener.step(_BROKER_SECONDS):
            if time.monotonic() > deadline:
                raise InputError(
                    f"the broker at {self._access.url} does not pass on {topic}; "
                    "check its access rules"
                )
        board = self._store.boards.get(board.id)
        if self._is_behind(board, self._ends.get(folder, 0)):
            (folder / _ENCORE).touch()
        else:
            (folder / _ENCORE).unlink(missing_ok=True)
        is_answered = transport.Session.of(board).queued
        is_awaited = is_answered and not self._devices[uplink.eui].session.queue
        self._take_downlinks(_BROKER_SECONDS if is_awaited else 0)

    def _is_behind(self, board: Board, end: int) -> bool:
        target = self._store.target(board.node, published=True)
        is_outdated = target and release_number(board.release) < target.manifest.number
        has_gaps = gaps.wanted(self._store.ledger, board, board.heard_at)
        has_untold = 60 * gaps.extent(self._store.ledger, board, board.heard_at)[1] < end
        return bool(is_outdated or has_gaps or has_untold) and not board.revoked_at

    def _take_downlinks(self, seconds: float) -> None:
        for topic, payload in self._stream.take(seconds):
            with suppress(ValueError, KeyError, TypeError):  # a server ignores such a message too
                for eui, port, frame in self._interface.queued(topic, payload):
                    self._devices[eui].queue(port, frame)


@contextmanager
def stand_ins(
    folders: Sequence[Path], fleet_folder: Path, url: str | None
) -> Iterator[tuple[dict[Path, Callable[[bytes], bytes]], Callable[[], None]]]:
    """Yields a modem for each folder that needs one, and a call to make every few seconds."""
    configs = {folder: cable.read_config(cable.Folder(folder)) for folder in folders}
    servers: dict[str, StandIn] = {}
    modems = {}
    with ExitStack() as stack:
        if configs := {folder: each for folder, each in configs.items() if "lorawan" in each}:
            fleet = stack.enter_context(open_fleet(fleet_folder))
            notes.tell_of_misfits(fleet)
        for folder, config in configs.items():
            board, name = cable.identified(fleet.store, config), config["network"]
            if name not in fleet.settings.all_networks:
                raise InputError(
                    f"{fleet_folder / SETTINGS} lacks the network of {folder}; flash it again"
                )
            if name not in servers:
                servers[name] = StandIn(fleet, name, url, stack)
            modems[folder] = servers[name].modem(folder, config, board)

        def keep_alive() -> None:
            for server in servers.values():
                server.keep_alive()

        yield modems, keep_alive


def _rehearsed_time(folder: Path) -> int:
    return int(struct.unpack_from("<q", (folder / _CLOCK).read_bytes())[0])
