"""The Unix port, to try a fleet on a laptop.

micropython main.py              runs in real time
micropython main.py --once       one wake, with a check
micropython main.py --rehearse   replays readings.txt, jumping over every sleep
micropython main.py --offline    as a board with no radio
"""

import os
import struct
import sys
import time

from firmware.boards import Board
from firmware.sensors import NoSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE_BYTES = 25
_PLACE = "data/rehearsal"


class Laptop(Board):
    """Its clock is the computer's, which is right."""

    def __init__(self) -> None:
        self.has_radio = "--offline" not in sys.argv
        self.own_sensor = NoSensor()
        self._calls_for_check = True

    def now(self) -> int:
        return int(time.time())

    def network_time(self) -> int | None:
        return self.now()

    def calls_for_check(self) -> bool:
        calls, self._calls_for_check = self._calls_for_check, False
        return calls

    def sleep(self, seconds: int, stay_awake: bool) -> None:
        if "--once" in sys.argv:
            sys.exit()
        time.sleep(seconds)


class Rehearsal(Laptop):
    """Replays readings.txt on a clock of its own, which goes on where the last run stopped.

    The file's lines have one length: the UTC start and the interval in seconds, then the readings.
    """

    def __init__(self) -> None:
        super().__init__()
        self.own_sensor = self
        with open("readings.txt") as file:
            self._start, self._seconds = map(int, file.readline().split())
        self._count = os.stat("readings.txt")[6] // _LINE_BYTES - 1
        self._utc, self._is_over = self._start, False
        try:
            with open(_PLACE, "rb") as place:
                self._utc, self._scratch = struct.unpack("<q", place.read(8))[0], place.read()
        except OSError:
            pass

    def now(self) -> int:
        return self._utc

    def read(self) -> float | None:
        line = (self._utc - self._start) // self._seconds
        if not 0 < line <= self._count:
            return None
        with open("readings.txt") as file:
            file.seek(line * _LINE_BYTES)
            text = file.readline().strip()
        return float(text) if text else None

    def remember(self, data: bytes) -> None:
        self._scratch = data
        with open(_PLACE + "-next", "wb") as place:
            place.write(struct.pack("<q", self._utc) + data)
        os.rename(_PLACE + "-next", _PLACE)

    def sleep(self, seconds: int, stay_awake: bool) -> None:
        if "--rehearse" not in sys.argv or "--once" in sys.argv:
            super().sleep(seconds, stay_awake)
        elif self._is_over:
            sys.exit()
        elif self._utc >= self._start + self._count * self._seconds:
            self._is_over = self._calls_for_check = True  # which confirms the last readings
            return
        self._utc += seconds


def Port(config: "dict[str, Any]") -> Board:
    if "--rehearse" in sys.argv and not config["rehearsal"]:
        print("there is no readings.txt to rehearse with; flash with --readings COUNTS")
        sys.exit(2)
    return Rehearsal() if config["rehearsal"] else Laptop()
