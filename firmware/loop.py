"""Builds a node from node.json, and wakes it for ever."""

import gc
import json
import sys
from binascii import unhexlify

from edge import Node
from firmware import faults
from firmware.boards import this_board
from firmware.heap import ROOMY, TIGHT
from firmware.sensors import Guarded, NoSensor, make_sensor
from firmware.storage import Files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from edge.parts import Hook, Link, Sensor
    from firmware.boards import Board

_AFTER_CRASH_SECONDS = 60


def run(trial: "Callable[[Node, Board, Sensor, Any], None] | None" = None) -> None:
    """Wake the node and sleep, until an update is ready. With `trial`, call that once instead."""
    config = read_config()
    board = this_board(config)
    sensor = Guarded(make_sensor(config["sensor"], board))
    board.stays_awake = sensor.needs_cpu
    node, updater = None, _updater(config, board)
    try:
        board.start_watchdog()
        while True:
            try:
                node = node or build(config, board, sensor, _link(config, board), _hook(config))
                if board.was_reset:
                    board.was_reset = False
                    node.count_reset()
                if board.calls_for_check():
                    node.check_now()
                node.updater = updater
                if trial:
                    trial(node, board, sensor, config)
                else:
                    seconds = node.wake()
            except Exception as error:  # a node on a lamp post has no one to restart it
                sys.print_exception(error)  # type: ignore[attr-defined]
                faults.note("wake", error)
                node, seconds = None, _AFTER_CRASH_SECONDS
                if not trial:
                    _call_for_help(config, board, updater)
            if trial or board.must_restart:
                return
            gc.collect()
            gc.threshold(ROOMY)  # type: ignore[attr-defined]
            board.sleep(seconds)
    finally:  # after Ctrl-C the board must stay up, to be read or flashed
        board.stop_watchdog()
        if node:
            node.log.flush()
            node.state.remember()
        board.hand_over()


def _call_for_help(config: "dict[str, Any]", board: "Board", updater: "Any") -> None:
    """A wake that measures nothing, so that a fault there cannot keep away what mends it."""
    try:
        gc.collect()
        node = build(config, board, NoSensor(), _link(config, board))
        node.count_reset()
        node.meter, node.updater = None, updater
        node.wake()
    except Exception as error:
        sys.print_exception(error)  # type: ignore[attr-defined]


def read_config() -> "dict[str, Any]":
    """Return the content of node.json: the node's key, and its radio's and sensor's settings."""
    with open("node.json") as file:
        config: dict[str, Any] = json.load(file)
    return config


def build(
    config: "dict[str, Any]",
    board: "Board",
    sensor: "Sensor",
    link: "Link | None" = None,
    hook: "Hook | None" = None,
) -> Node:
    """Return a node with this board as its clock, and the folder `data` as its storage."""
    key, storage = unhexlify(config["key"]), Files("data", board)
    node = Node(key, board, storage, link, sensor, hook, board.battery_mv, config["board"])
    node.before_contact = _make_room
    return node


def _make_room() -> None:
    gc.collect()
    gc.threshold(TIGHT)  # type: ignore[attr-defined]


class _Later:
    """A link that is loaded when it is first used, as most wakes leave the radio off."""

    def __init__(self, config: "dict[str, Any]", board: "Board") -> None:
        self._parts = config, board
        self._link: Link | None = None

    def __getattr__(self, name: str) -> "Any":
        if not self._link:
            kind = "lorawan" if "lorawan" in self._parts[0] else "mqtt"
            module = __import__("firmware.links." + kind, None, None, ("",))
            self._link = module.make_link(*self._parts)
        return getattr(self._link, name)


def _link(config: "dict[str, Any]", board: "Board") -> "Any":
    return _Later(config, board) if board.has_radio else None


def _updater(config: "dict[str, Any]", board: "Board") -> "Callable[[Node, Link, bytes], bool]":
    def consider(node: Node, link: "Link", offer: bytes) -> bool:
        node.release = node.meter = None  # the heap may not hold both the expert and the updater
        try:
            attempts = __import__("firmware.updates.attempts", None, None, ("",))
            board.must_restart = attempts.consider(node, link, offer, config, board)
        except OSError:
            raise
        except Exception as error:  # an offer must not keep a node from the rest of its check
            sys.print_exception(error)  # type: ignore[attr-defined]
        finally:
            attempts = None  # type: ignore[assignment]
            if "firmware.updates" in sys.modules:
                sys.modules["firmware.updates"].unload()
            node.load_release()
        return board.must_restart

    return consider


def _hook(config: "dict[str, Any]") -> "Hook":
    name = "user_hook" if config["sensor"]["hook"] else "firmware.serial_hook"

    def guarded(utc: int, reading: float | None, mean: float, lower: float, upper: float) -> None:
        try:
            hook = __import__(name, None, None, ("on_prediction",))
            hook.on_prediction(utc, reading, mean, lower, upper)
        except Exception as error:  # a faulty hook must not stop the release that mends it
            sys.print_exception(error)  # type: ignore[attr-defined]
            faults.note("hook", error)

    return guarded
