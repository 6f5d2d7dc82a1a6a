"""The coordinator's end of each kind of link."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from coordinator.errors import InputError
from coordinator.fleet.store import Member


class BrokerAway(InputError):
    """The broker cannot be reached, or the connection was lost. A later try may work."""


class NotKept(InputError):
    """The far end acknowledged a message, but does not hold it."""


@dataclass(frozen=True)
class Envelope:
    """Frames that surely came from one board."""

    board: int  # its id
    frames: list[tuple[int, bytes]]  # each with the UTC second of its sending
    cursor: list[int] | None = None  # stored with the frames, to say where to go on
    damaged: int = 0  # messages that came instead of frames
    by_radio: bool = True
    is_late: bool = False  # later frames have come already, so its status is outdated


class Transport(Protocol):
    """How the coordinator reaches the nodes on one kind of link.

    A lost connection raises BrokerAway.
    """

    def receive(self, members: Sequence[Member], now: int) -> Iterable[Envelope]:
        """Returns what these nodes have sent. It may repeat what has been stored."""

    def offers(self, members: Sequence[Member]) -> dict[str, bytes]:
        """Returns by node the frame of the offer that waits for it, if one does."""

    def send(self, members: Sequence[Member], now: int) -> None:
        """Sends these nodes what they need now that their reports are stored, such as an ask."""

    def publish(self, members: Sequence[Member]) -> None:
        """Lets each node find its target. Raises NotKept if that fails."""

    def restore_updates(self) -> None:
        """Lets each node find its open update of firmware, and withdraws the other updates."""
