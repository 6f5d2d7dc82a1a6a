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
        super().open(memory, now, meanwhile)
        self.fate, self._has_frames = Fate.LOST, False
        self._radio.join()

    def time(self, spare_seconds: int) -> int | None:
        return int(self._radio.timeline.time)

    def exchange(self, frame: bytes) -> bytes | None:
        self._has_frames = True
        return super().exchange(frame)

    def flush(self) -> None:
        super().flush()
        if self.fate is Fate.LOST:
            self.fate = Fate.HEARD if self._has_frames else Fate.NONE

    def retained(self, topic: str, limit: int) -> bytes | None:
        topic = self._member.prefix + topic
        payload = self._broker.fetch([topic]).get(topic)
        self._radio.fetch(topic, len(payload or b""))
        return payload

    def publish(self, topic: str, payload: bytes) -> None:
        topic = self._member.prefix + topic
        self._radio.publish(topic, len(payload), lambda: self._broker.retain({topic: payload}))

    def lose_power(self) -> None:
        pass

    def close(self) -> None:
        self._after_contact(self._member, int(self._radio.timeline.time))


class LoraLink(Lorawan):
    def __init__(self, radio: LoraRadio, device: Device, board: Board, hardware: Hardware) -> None:
        super().__init__(device, (board.number, False), *hardware.network.for_link())
        self._radio, self._device, self.fate = radio, device, Fate.NONE
        self._so_far: Fate | None = None  # until the first flush

    def open(self, memory: bytes, now: Callable[[], int], meanwhile: Callable[[], object]) -> None:
        self._radio.wakes += 1
        self.fate, self._so_far = Fate.LOST, Fate.NONE
        super().open(memory, now, meanwhile)

    def exchange(self, frame: bytes) -> bytes | None:
        lost = self._radio.lost
        reply = super().exchange(frame)
        if self._so_far in (Fate.NONE, Fate.HEARD):
            self._so_far = Fate.HEARD if self._radio.lost == lost else Fate.LOST
        return reply

    def flush(self) -> None:
        self.fate, self._so_far = self._so_far or self.fate, None

    def lose_power(self) -> None:
        self._device.session.address = ""
