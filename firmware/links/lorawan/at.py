"""What AT modems share: lines that may come late, mangled, or among others."""

from binascii import unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from firmware.boards import Board

REPLY_MS = 2000
AIR_MS = 25_000  # for an uplink, the repeats that a network may order, and both receive windows
BUSY_SECONDS = 8
_SLICE_MS = 100
_LONGEST_LINE = 600
_TRIES = 4
_FIRST_YEAR, _LAST_YEAR = 2021, 2099  # a modem that was never told the time counts from before


class AtModem:
    """The base of a modem that takes AT commands on a serial line.

    A subclass gives `join`, `rate`, `send` and `_notice`, which sees every line.
    """

    baud = 0
    prefix = b""  # of each command
    greeting = ("", "")  # a command that changes nothing, and a part of its reply
    busy = ""

    def __init__(self, settings: "dict[str, Any]", board: "Board") -> None:
        self.settings = settings
        self._board = board
        self._partial = bytearray()
        self.heard: list[tuple[int, bytes]] = []
        self.utc: int | None = None

    def wake(self) -> None:
        """Greet the modem until it answers, as a sleeping one may lose its first command."""
        self._line = self._board.serial(self.settings, self.baud)
        for attempt in range(_TRIES):
            if attempt == _TRIES - 1:
                self._board.reset_modem(self.settings)
            if attempt:  # ends what noise has left in its buffer
                self._line.write(b"\r\n")
            if self.ask(self.greeting[0], self.greeting[1:]):
                return
        raise failure("the modem does not answer; check its power, its wires and lorawan.modem")

    def time(self) -> int | None:
        """Return the UTC seconds that the last uplink brought, or None."""
        return self.utc

    def pause(self, seconds: int) -> None:
        """Let the board nap for so many seconds."""
        self._board.nap(seconds)

    def ask(self, command: str, marks: "tuple[str, ...]", wait_ms: int = REPLY_MS) -> str:
        """Send a command, and return the first line that has one of the marks, or ""."""
        self.wait_for((), 0)
        self._line.write(self.prefix + command.encode() + b"\r\n")
        return self.wait_for(marks, wait_ms)

    def insist(self, command: str, mark: str, refusal: str = "ERROR") -> str:
        """Repeat a command until a line has the mark, and return that line. Raises OSError."""
        for _ in range(_TRIES):
            line = self.ask(command, (mark, refusal))
            if line and refusal not in line:
                return line
            if self.busy in line:
                self.pause(BUSY_SECONDS)
        raise failure("the modem does not take " + command.split("=")[0])  # the rest may be a key

    def wait_for(self, marks: "tuple[str, ...]", wait_ms: int) -> str:
        """Read until a line has one of the marks, and return it; "" once `wait_ms` have passed.

        Each byte counts as a millisecond, so that endless noise cannot hold the node.
        """
        spare_bytes = 4 * _LONGEST_LINE
        while wait_ms + spare_bytes > 0:
            self._board.feed_watchdog()
            byte = self._line.read(_SLICE_MS if wait_ms > 0 else 0)
            if not byte:
                if wait_ms <= 0:
                    break
                wait_ms -= _SLICE_MS
                continue
            spare_bytes -= 1
            if byte not in b"\r\n":
                if 32 <= byte[0] < 127:
                    if len(self._partial) == _LONGEST_LINE:
                        self._partial = self._partial[_LONGEST_LINE // 2 :]
                    self._partial += byte
            elif self._partial:
                line, self._partial = bytes(self._partial).decode(), bytearray()
                try:
                    self._notice(line)
                except (ValueError, IndexError):
                    pass
                for mark in marks:
                    if mark in line:
                        return line
        return ""

    def hear(self, port: str, in_hex: str) -> None:
        """Keep a downlink that the modem has printed, until `outcome` hands it on."""
        if data := unhexlify(in_hex):
            self.heard.append((int(port), data))

    def outcome(self, outcome: int) -> tuple[int, list[tuple[int, bytes]]]:
        """Return the result of `send`: this outcome, and the downlinks since the last result."""
        heard, self.heard = self.heard, []
        return outcome, heard

    def _notice(self, line: str) -> None:
        raise NotImplementedError


def failure(cause: str) -> OSError:
    """Print why the link failed, and return the error to raise."""
    print("link:", cause)
    return OSError(cause)


def numbers_in(line: str) -> list[int]:
    """Return each run of digits in the line as a number."""
    return [int(each) for each in "".join([c if c.isdigit() else " " for c in line]).split()]


def utc_of(*fields: int) -> int | None:
    """Return the UTC seconds of a year, month, day, hour, minute and second; None if never set.

    Ports differ in their epoch, so this does without mktime.
    """
    if len(fields) != 6 or not _FIRST_YEAR <= fields[0] <= _LAST_YEAR:
        return None
    year, month, day, hour, minute, second = fields
    year, month = year - (month < 3), (month + 9) % 12  # from March
    days = 365 * year + year // 4 + (153 * month + 2) // 5 + day - 719_484
    return ((days * 24 + hour) * 60 + minute) * 60 + second
