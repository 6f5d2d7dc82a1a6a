"""The Unix port, to try a fleet on a laptop.

micropython main.py              runs in real time
micropython main.py --once       one wake
micropython main.py --rehearse   replays readings.txt, jumping over every sleep
    micropython main.py --offline    as a board with no radio
"""

import sys
import time

from firmware.boards import Board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LAST_CHECK_SECONDS = 86400  # a rehearsal runs on until its last readings are confirmed


class Replay:
    """readings.txt: a line with the UTC start and the interval in seconds, then a count a line."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self.start = self.end = self._seconds = 0
        try:
            with open("readings.txt") as file:
                self.start, self._seconds = map(int, file.readline().split())
                self.end = self.start + self._seconds * sum(1 for _ in file)
        except OSError:
            pass

    def read(self) -> int | None:
        now = self._board.now()
        if not self.start + self._seconds <= now < self.end + self._seconds:
            return None
        with open("readings.txt") as file:
            for _ in range((now - self.start) // self._seconds):
                file.readline()
            line = file.readline().strip()
        return int(line) if line else None


class Port(Board):
    def __init__(self, config: "dict[str, Any]") -> None:
        self.own_sensor = self._replay = Replay(self)
        self.has_radio = "--offline" not in sys.argv
        self._rehearsing = "--rehearse" in sys.argv
        if self._rehearsing and not self._replay.end:
            print("there is no readings.txt to rehearse with; flash with --readings COUNTS")
            sys.exit(2)
        self._utc = self._replay.start

    def now(self) -> int:
        return self._utc if self._rehearsing else int(time.time())

    def sleep(self, seconds: int, stay_awake: bool) -> None:
        if "--once" in sys.argv:
            sys.exit()
        if not self._rehearsing:
            time.sleep(seconds)
        elif self._utc < self._replay.end + _LAST_CHECK_SECONDS:
            self._utc += seconds
        else:
            sys.exit()
