"""The parts that a node is handed. Boards never import this file; type checkers do."""

from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    drift_ppm: int  # the most that it may run fast or slow

    def now(self) -> int:
        """Seconds since 1970, UTC. A clock that was never set counts up from near 0."""

    def set(self, utc: int) -> None: ...


class Storage(Protocol):
    """Writes are whole or not at all, and raise OSError(28) when there is no room."""

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None: ...

    def size(self, name: str) -> int: ...

    def write(self, name: str, data: bytes) -> None: ...

    def append(self, name: str, data: bytes) -> None: ...

    def last_appended(self) -> str:
        """The name that was last appended to, as far as that is remembered; or empty."""

    def remove(self, name: str) -> None: ...

    def names(self) -> list[str]: ...

    def remember(self, data: bytes) -> None:
        """Keep up to 2 KB through sleep, without wearing the flash. A power cut may lose it."""

    def recall(self) -> bytes | None: ...


class Link(Protocol):
    """Sends a frame, and maybe gets one back. A step that fails raises OSError.

    It may lose, repeat and reorder frames either way, but vouches for the sender of those it
    delivers to the coordinator.
    """

    frame_bytes: int  # the longest that it can send, at least 11; known once it is open
    is_metered: bool  # whether each frame counts against an allowance

    def open(self, memory: bytes, now: Callable[[], int], meanwhile: Callable[[], object]) -> None:
        """`memory` is what the link last gave to keep, or empty. `now` is the node's time.

        While it waits for its turn on the air, it calls `meanwhile` every few seconds.
        """

    def time(self, spare_seconds: int) -> int | None:
        """UTC seconds from the network. It need not ask if it has done so within the spare time."""

    def spent(self) -> int:
        """The percentage of its allowance that the last day has used."""

    def exchange(self, frame: bytes) -> bytes | None: ...

    def flush(self) -> None:
        """Send what was held back."""

    def memory(self) -> bytes:
        """Up to 1 KB for the node to keep until the next contact."""

    def close(self) -> None:
        """Switch the radio off."""


class Modem(Protocol):
    """A LoRaWAN device, which sleeps when idle and keeps its session. A failure raises OSError."""

    def wake(self) -> None: ...

    def join(self, rate: int, port: int) -> None:
        """Set it up afresh, and try once."""

    def rate(self) -> int:
        """The data rate of the next uplink."""

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        """An outcome of edge/protocol/lorawan.py, and the downlinks that came, with their ports."""

    def time(self) -> int | None:
        """UTC seconds, if the last frame asked for them and was answered."""

    def pause(self, seconds: int) -> None:
        """Let time pass, at little cost."""


class Sensor(Protocol):
    def read(self) -> float | None:
        """The count since the last call, or the level now; None if that is not known.

        After an OSError it may not have started afresh, so the next count is not trusted either.
        """


# (start of the coming interval in UTC seconds, the reading just taken, mean, lower, upper)
Hook = Callable[[int, float | None, float, float, float], None]
# A logged interval: (its start in UTC minutes, shift, length, form, value). See edge/log.py.
Reading = tuple[int, int, int, int, int]
