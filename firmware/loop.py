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

    from edge.parts import Hook
    from firmware.boards import Board

_AFTER_CRASH_SECONDS = 60


def run() -> None:
    with open("node.json") as file:
        config = json.load(file)
    board = this_board(config)
    sensor = Guarded(make_sensor(config["sensor"], board))
    node = None
    try:
        board.start_watchdog()
        while True:
            try:
                node = node or build(config, board, sensor)
                seconds = node.wake()
            except Exception as error:  # a node on a lamp post has no one to restart it
                sys.print_exception(error)  # type: ignore[attr-defined]
                node, seconds = None, _AFTER_CRASH_SECONDS
            gc.collect()
            board.sleep(seconds, sensor.needs_cpu)
    finally:
        board.stop_watchdog()  # after Ctrl-C the board must stay up, to be flashed


def build(config: "dict[str, Any]", board: "Board", sensor: Guarded) -> Node:
    link = None
    if board.has_radio:
        from firmware.link import MqttLink

        link = MqttLink(config, board)
    key, storage = unhexlify(config["key"]), Files("data", board)
    hook, counter = _hook(config), config["first_counter"]
    return Node(key, board, storage, link, sensor, hook, board.battery_mv, counter)


def _hook(config: "dict[str, Any]") -> "Hook":
    name = "user_hook" if config["sensor"]["hook"] else "firmware.serial_hook"
    on_prediction = __import__(name, None, None, ("on_prediction",)).on_prediction

    def guarded(utc: int, reading: int | None, mean: float, lower: float, upper: float) -> None:
        try:
            on_prediction(utc, reading, mean, lower, upper)
        except Exception as error:  # a faulty hook must not stop the release that mends it
            sys.print_exception(error)  # type: ignore[attr-defined]

    return guarded
