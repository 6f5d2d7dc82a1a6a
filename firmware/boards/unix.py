"""The Unix port, to try a fleet on a laptop.

micropython main.py              runs in real time
micropython main.py --once       one wake, with a check
micropython main.py --rehearse   replays readings.txt, jumping over every sleep
micropython main.py --offline    as a board with no radio

A LoRaWAN node needs `leafcast run`, which hands it the line to an emulated modem.
"""

import os
import select
import struct
import sys
import time
from binascii import hexlify, unhexlify

from firmware.boards import Board
from firmware.sensors import NoSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE_BYTES = 25
_PLACE = "data/rehearsal"
_MODEM = "LEAFCAST_MODEM"  # names a file descriptor
_MEMORY = "LEAFCAST_MEMORY"  # outlasts a restart for an update, as a board's own does
_WIFI = "LEAFCAST_WIFI"  # SSID:PASSWORD of a pretended access point; unset, any will do
_PATIENCE = 30  # one process plays all the modems, and the server
_ENCORE = "encore"  # the stand-in for a network server has more to send, which may take days
_LONGEST_ENCORE_SECONDS = 60 * 86400


class _Line:
    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "r+b", 0)  # noqa: SIM115
        self._poll = select.poll()
        self._poll.register(self._file, select.POLLIN)
        self.write = self._file.write

    def read(self, wait_ms: int) -> bytes:
        return self._file.read(1) if self._poll.poll(_PATIENCE * wait_ms) else b""


class Laptop(Board):
    """A computer in a board's place. Its clock is right, and it has no sensor."""

    login = ""  # for the Wi-Fi

    def __init__(self) -> None:
        self.has_radio = "--offline" not in sys.argv
        self._scratch = unhexlify(os.getenv(_MEMORY) or "") or None
        os.putenv(_MEMORY, "")
        self.was_reset = not (self._scratch or "--once" in sys.argv or "--rehearse" in sys.argv)
        self.own_sensor = NoSensor()
        self._calls_for_check = True
        self._line: _Line | None = None

    def now(self) -> int:
        """Return the computer's time."""
        return int(time.time())

    def network_time(self) -> int | None:
        """Return the board's own time, with no server asked."""
        return self.now()

    def radio_on(self) -> None:
        """Pretend to join the Wi-Fi, which fails if LEAFCAST_WIFI names another login."""
        if (os.getenv(_WIFI) or self.login) != self.login:
            raise OSError("cannot join the Wi-Fi")

    def hand_over(self) -> None:
        """Leave what was remembered in the environment, which outlasts a restart."""
        os.putenv(_MEMORY, hexlify(self._scratch or b"").decode())

    def make_private(self, path: str) -> None:
        """Give the file the mode 600."""
        os.system("chmod 600 " + path)

    def calls_for_check(self) -> bool:
        """Return True once after each start, so that a run begins with a check."""
        calls, self._calls_for_check = self._calls_for_check, False
        return calls

    def sleep(self, seconds: int) -> None:
        """Wait in real time, or end the program if it was to wake only once."""
        if "--once" in sys.argv:
            sys.exit()
        time.sleep(seconds)

    def nap(self, seconds: int) -> None:
        """Wait in real time, even in a run of one wake."""
        time.sleep(seconds)

    def serial(self, settings: "dict[str, Any]", baud: int) -> "Any":
        """Return the line to the emulated modem of `leafcast run`, or raise OSError."""
        if not os.getenv(_MODEM):
            print("link: this node needs a modem; `leafcast run` gives it an emulated one")
            raise OSError("no modem")
        self._line = self._line or _Line(int(os.getenv(_MODEM) or 0))
        return self._line

    def reset_modem(self, settings: "dict[str, Any]") -> None:
        """Do nothing, as an emulated modem has no reset pin."""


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
        self._utc, self._over_at = self._start, 0
        try:
            with open(_PLACE, "rb") as place:
                self._utc, self._scratch = struct.unpack("<q", place.read(8))[0], place.read()
        except OSError:
            pass

    def now(self) -> int:
        """Return the replay's time, which moves only in sleep."""
        return self._utc

    def read(self) -> float | None:
        """Act as the sensor: return the file's reading for the last whole interval, or None."""
        line = (self._utc - self._start) // self._seconds
        if not 0 < line <= self._count:
            return None
        with open("readings.txt") as file:
            file.seek(line * _LINE_BYTES)
            text = file.readline().strip()
        return float(text) if text else None

    def remember(self, data: bytes) -> None:
        """Keep the data and the replay's time in a file, for the next run."""
        self._scratch = data
        with open(_PLACE + "-next", "wb") as place:
            place.write(struct.pack("<q", self._utc) + data)
        os.rename(_PLACE + "-next", _PLACE)

    def nap(self, seconds: int) -> None:
        """Move the replay's clock on, with no wait."""
        self._utc += seconds
        self.remember(self._scratch or b"")  # the emulated modem reads the time there

    def sleep(self, seconds: int) -> None:
        """Move the replay's clock on. At full speed, skip the wait, and exit after the readings."""
        if "--rehearse" not in sys.argv or "--once" in sys.argv:
            super().sleep(seconds)
        elif self._over_at:
            if (
                _ENCORE not in os.listdir("data")
                or self._utc > self._over_at + _LONGEST_ENCORE_SECONDS
            ):
                sys.exit()
        elif self._utc >= self._start + self._count * self._seconds:
            self._over_at, self._calls_for_check = (
                self._utc,
                True,
            )  # which confirms the last readings
            return
        self._utc += seconds


def Port(config: "dict[str, Any]") -> Board:
    """Return a `Rehearsal` if the folder was flashed with readings, and else a `Laptop`."""
    if "--rehearse" in sys.argv and not config["rehearsal"]:
        print("there is no readings.txt to rehearse with; flash with --readings COUNTS")
        sys.exit(2)
    board = Rehearsal() if config["rehearsal"] else Laptop()
    board.login = "%s:%s" % (config["wifi"]["ssid"], config["wifi"].get("password"))
    return board
