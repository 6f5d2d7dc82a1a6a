"""The links of simulated nodes: the firmware's own, on a simulated radio."""

from collections.abc import Callable

from coordinator.fleet.settings import BrokerSettings
from coordinator.fleet.store import Member
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports.letters import Broker
from edge.protocol.lorawan import Lorawan
from edge.protocol.mailbox import Mailbox
from sim.hardware import Hardware
from sim.lorawan.device import Device
from sim.lorawan.radio import LoraRadio
from sim.radios.delivery import Fate
from sim.radios.wifi import WifiRadio


class WifiLink(Mailbox):
    """The firmware's mailbox on a simulated radio. `fate` says how its last contact went."""

    def __init__(
        self,
        radio: WifiRadio,
        broker: Broker,
        member: Member,
        board: Board,
        after_contact: Callable[[Member, int], None],
    ) -> None:
        super().__init__(
            board.key, (board.number, member.generation, False), BrokerSettings().letters
        )
        self._radio, self._broker, self._member = radio, broker, member
        self._after_contact = after_contact
        self.fate, self._has_frames = Fate.NONE, False

    def open(self, memory: bytes, now: Callable[[], int], meanwhile: Callable[[], object]) -> None:
        """Joins the network and connects to the broker, or raises OSError."""
        super().open(memory, now, meanwhile)
        self.fate, self._has_frames = Fate.LOST, False
        self._radio.join()

    def time(self, spare_seconds: int) -> int | None:
        """Returns the true UTC second. Joining has already paid for asking the time server."""
        return int(self._radio.timeline.time)

    def exchange(self, frame: bytes) -> bytes | None:
        """Passes a frame to the mailbox, and notes that this contact had something to send."""
        self._has_frames = True
        return super().exchange(frame)

    def flush(self) -> None:
        """Sends the letter. The first flush that succeeds makes the contact count as heard."""
        super().flush()
        if self.fate is Fate.LOST:
            self.fate = Fate.HEARD if self._has_frames else Fate.NONE

    def retained(self, topic: str, limit: int) -> bytes | None:
        """Returns the payload at one of the node's topics, and pays for fetching it."""
        topic = self._member.prefix + topic
        payload = self._broker.fetch([topic]).get(topic)
        self._radio.fetch(topic, len(payload or b""))
        return payload

    def publish(self, topic: str, payload: bytes) -> None:
        """Leaves a payload at one of the node's topics, or raises OSError if unanswered."""
        topic = self._member.prefix + topic
        self._radio.publish(topic, len(payload), lambda: self._broker.retain({topic: payload}))

    def lose_power(self) -> None:
        """Does nothing, as Wi-Fi keeps no session between contacts."""

    def close(self) -> None:
        """Ends the contact, and lets the coordinator collect from this node at once."""
        self._after_contact(self._member, int(self._radio.timeline.time))


class LoraLink(Lorawan):
    """The firmware's LoRaWAN link on a simulated radio. `fate` says how its last contact went."""

    def __init__(self, radio: LoraRadio, device: Device, board: Board, hardware: Hardware) -> None:
        super().__init__(device, (board.number, False), *hardware.network.for_link())
        self._radio, self._device, self.fate = radio, device, Fate.NONE
        self._so_far: Fate | None = None  # until the first flush

    def open(self, memory: bytes, now: Callable[[], int], meanwhile: Callable[[], object]) -> None:
        """Begins a contact, which counts as a wake of the radio, and as lost until flushed."""
        self._radio.wakes += 1
        self.fate, self._so_far = Fate.LOST, Fate.NONE
        super().open(memory, now, meanwhile)

    def exchange(self, frame: bytes) -> bytes | None:
        """Sends a frame. If it is lost before the first flush, the contact counts as lost."""
        lost = self._radio.lost
        reply = super().exchange(frame)
        if self._so_far in (Fate.NONE, Fate.HEARD):
            self._so_far = Fate.HEARD if self._radio.lost == lost else Fate.LOST
        return reply

    def flush(self) -> None:
        """Settles the contact's fate by the frames before the first flush. It sends nothing."""
        self.fate, self._so_far = self._so_far or self.fate, None

    def lose_power(self) -> None:
        """Ends the modem's session, so that the node must join again."""
        self._device.session.address = ""
