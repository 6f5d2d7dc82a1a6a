"""The four parts that a node is handed. Boards never import this file; type checkers do."""

from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    def now(self) -> int:
        """Seconds since 1970, UTC. A clock that was never set counts up from near 0."""

    def stepped(self) -> int:
        """The seconds by which it was set since the last call."""


class Storage(Protocol):
    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None:
        """Whole or not at all. Raises OSError when there is no room."""

    def remove(self, name: str) -> None: ...

    def names(self) -> list[str]: ...

    def remember(self, data: bytes) -> None:
        """Keep up to 2 KB through sleep, without wearing the flash. A power cut may lose it."""

    def recall(self) -> bytes | None: ...


class Link(Protocol):
    """Retained messages under the node's own topics. All but `close` raise OSError on failure."""

    def open(self) -> None: ...

    def fetch(self, name: str, limit: int) -> bytes | None:
        """The retained message, or None if there is none or it is longer than `limit`."""

    def send(self, name: str, payload: bytes) -> None:
        """Returns once the broker has the message."""

    def close(self) -> None:
        """Switches the radio off."""


class Sensor(Protocol):
    def read(self) -> int | None:
        """The count since the last call, or None if that is not known.

        After an OSError it may not have started afresh, so the next count is not trusted either.
        """


# (start of the coming interval in UTC seconds, the reading just taken, mean, lower, upper)
Hook = Callable[[int, int | None, float, float, float], None]
