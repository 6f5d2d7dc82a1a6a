"""The parts that a `Node` is handed: all its I/O goes through them.

Any object with the right methods will do, so do not subclass these. Boards never import this
file; type checkers do. `firmware` has the real parts, and `sim` the simulated ones.
"""

from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    """A board's own clock. It may drift, and forget the time in a power cut: the node corrects it.

    For example, on a computer whose clock is right:

        class Clock:
            drift_ppm = 0

            def now(self):
                return int(time.time())

            def set(self, utc):
                pass
    """

    drift_ppm: int  # the most that it may run fast or slow

    def now(self) -> int:
        """Return UTC seconds since 1970. A clock that was never set counts up from near 0."""

    def set(self, utc: int) -> None:
        """Set the clock to `utc`, in seconds since 1970."""


class Storage(Protocol):
    """Named files in flash, and a little memory that outlasts sleep.

    Writes are whole or not at all, and raise OSError(28) when there is no room. For example:

        storage.write("notes", b"abc")
        storage.append("notes", b"def")
        storage.read("notes", 2, 3)  # b"cde"
    """

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None:
        """Return up to `size` bytes from byte `start`, or all the rest; None for no such file."""

    def size(self, name: str) -> int:
        """Return the file's length in bytes, or 0 if there is no such file."""

    def write(self, name: str, data: bytes) -> None:
        """Replace the file, or make it. A power cut leaves the old content or the new."""

    def append(self, name: str, data: bytes) -> None:
        """Add to the end of the file, making it if need be."""

    def last_appended(self) -> str:
        """Return the name that was last appended to, or "" if that is not remembered."""

    def remove(self, name: str) -> None:
        """Delete the file. One that is missing is no error."""

    def names(self) -> list[str]:
        """Return the names of all the files, in any order."""

    def remember(self, data: bytes) -> None:
        """Keep up to 2 KB through sleep, without wearing the flash. A power cut may lose it."""

    def recall(self) -> bytes | None:
        """Return what was last remembered, maybe with more bytes after it; None if it is lost."""


class Link(Protocol):
    """A node's way to its coordinator: it sends a frame of bytes, and maybe gets one back.

    A step that fails raises OSError. A link may lose, repeat and reorder frames either way, but
    vouches for the sender of those it delivers to the coordinator. A contact goes like this:

        try:
            link.open(kept, now, meanwhile)
            utc = link.time(0)
            reply = link.exchange(frame)  # as often as needed
            link.flush()
        finally:
            kept = link.memory()
            link.close()
    """

    frame_bytes: int  # the longest that it can send, at least 11; known once it is open
    is_metered: bool  # whether each frame counts against an allowance

    def open(self, memory: bytes, now: Callable[[], int], meanwhile: Callable[[], object]) -> None:
        """Switch the radio on and join the network.

        `memory` is what the link last gave to keep, or empty. `now` returns the node's UTC seconds.
        While the link waits for its turn on the air, it calls `meanwhile` every few seconds.
        """

    def time(self, spare_seconds: int) -> int | None:
        """Return UTC seconds from the network, or None.

        The link need not ask if it has done so within the last `spare_seconds`.
        """

    def spent(self) -> int:
        """Return the percentage of the link's allowance that the last day has used."""

    def exchange(self, frame: bytes) -> bytes | None:
        """Send a frame of up to `frame_bytes`, and return a reply or None.

        The frame may be held back until `flush`, and the reply may answer an earlier one.
        """

    def flush(self) -> None:
        """Send the frames that were held back."""

    def memory(self) -> bytes:
        """Return up to 1 KB for the node to keep, and to hand to the next `open`."""

    def close(self) -> None:
        """Switch the radio off."""


class Modem(Protocol):
    """A LoRaWAN device, which sleeps when idle and keeps its session. A failure raises OSError.

    `edge.protocol.lorawan.Lorawan` makes a link of it, with calls such as these:

        modem.wake()
        modem.join(rate, port)
        outcome, downlinks = modem.send(port, frame, True)
        utc = modem.time()
    """

    def wake(self) -> None:
        """Make the modem ready for commands."""

    def join(self, rate: int, port: int) -> None:
        """Set the modem up afresh for uplinks on `port`, and try once to join at this data rate."""

    def rate(self) -> int:
        """Return the data rate of the next uplink, as the region numbers them."""

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        """Send a frame on a LoRaWAN port, with a request for the time if `wants_time`.

        Return the outcome, and each downlink that came as (port, data). The outcome is SENT,
        NOT_JOINED or TOO_LONG of edge/protocol/lorawan.py, or the seconds for which it is busy.
        """

    def time(self) -> int | None:
        """Return UTC seconds if the last frame asked for them and was answered, and else None."""

    def pause(self, seconds: int) -> None:
        """Let so many seconds pass, drawing little current."""


class Sensor(Protocol):
    """What a node measures with. It is read at the end of each interval.

    For example, a device that prints its count on a serial line:

        class Sensor:
            def read(self):
                line = uart.readline()
                return int(line) if line else None
    """

    def read(self) -> float | None:
        """Return the count since the last call, or the level now; None if that is not known.

        After an OSError it may not have started afresh, so the next count is not trusted either.
        """


# (start of the coming interval in UTC seconds, the reading just taken, mean, lower, upper)
Hook = Callable[[int, float | None, float, float, float], None]
# A logged interval: (its start in UTC minutes, shift, length, form, value). See edge/log.py.
Reading = tuple[int, int, int, int, int]
