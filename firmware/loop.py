"""Builds a node from node.json, and wakes it for ever."""

import gc
import json
import sys
from binascii import unhexlify

from edge import Node
from firmware.boards import this_board
from firmware.sensors import Guarded, make_sensor
from firmware.storage import Files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.parts import Hook, Link, Sensor
    from firmware.boards import Board

_AFTER_CRASH_SECONDS = 60


def run() -> None:
    config = read_config()
    board = this_board(config)
    sensor = Guarded(make_sensor(config["sensor"], board))
    board.stays_awake = sensor.needs_cpu
    node = None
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
                seconds = node.wake()
            except Exception as error:  # a node on a lamp post has no one to restart it
                sys.print_exception(error)  # type: ignore[attr-defined]
                node, seconds, board.was_reset = None, _AFTER_CRASH_SECONDS, True
            gc.collect()
            board.sleep(seconds)
    finally:  # after Ctrl-C the board must stay up, to be read or flashed
        board.stop_watchdog()
        if node:
            node.log.flush()
            node.state.remember()
        board.hand_over()


def read_config() -> "dict[str, Any]":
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
    key, storage = unhexlify(config["key"]), Files("data", board)
    return Node(key, board, storage, link, sensor, hook, board.battery_mv, config["board"])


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


def _hook(config: "dict[str, Any]") -> "Hook":
    name = "user_hook" if config["sensor"]["hook"] else "firmware.serial_hook"

    def guarded(utc: int, reading: float | None, mean: float, lower: float, upper: float) -> None:
        try:
            hook = __import__(name, None, None, ("on_prediction",))
            hook.on_prediction(utc, reading, mean, lower, upper)
        except Exception as error:  # a faulty hook must not stop the release that mends it
            sys.print_exception(error)  # type: ignore[attr-defined]

    return guarded
