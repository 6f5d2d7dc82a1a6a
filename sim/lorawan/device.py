"""A class A device, with the session and the queue that a network server keeps for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol
from zlib import crc32

from coordinator.fleet.lorawan.regions import Rate, Region
from coordinator.fleet.lorawan.servers import Reception, Uplink
from edge.protocol.lorawan import FRAMING_BYTES, JOIN_BYTES, NOT_JOINED, SENT, TOO_LONG
from edge.units import HOUR_SECONDS
from sim.radios.allowance import Allowance

_JOIN_ACCEPT_BYTES = 33
_TIME_BYTES, _NEW_RATE_BYTES = 6, 5  # MAC commands


class Air(Protocol):
    """What carries frames between a device and its server. Sizes are bytes of payload."""

    def uplink(self, rate: Rate, size: int) -> list[Reception]:
        """Sends a frame, and returns each gateway's reception; none if it reaches no server."""

    def answer(self, size: int, is_join: bool) -> bool:
        """Returns whether a gateway will send this downlink after the last uplink."""

    def listen(self) -> bool:
        """Waits out the receive windows, and returns whether the answer came."""

    def best_rate(self, present: int) -> int:
        """Returns the number of the data rate that the network wants of the device."""


@dataclass
class ClearAir:
    """An ideal `Air`, in which one gateway hears every frame at once."""

    gateway: str = "stand-in"
    _is_answered: bool = False

    def uplink(self, rate: Rate, size: int) -> list[Reception]:
        """Returns one good reception, whatever the frame."""
        self._is_answered = False
        return [Reception(gateway=self.gateway, snr=5.5, rssi=-90)]

    def answer(self, size: int, is_join: bool) -> bool:
        """Accepts every downlink."""
        self._is_answered = True
        return True

    def listen(self) -> bool:
        """Returns at once whether the last uplink was answered."""
        return self._is_answered

    def best_rate(self, present: int) -> int:
        """Leaves the data rate as it is."""
        return present


@dataclass
class Surroundings:
    """What a device is connected to: a clock in UTC seconds, the application, and the air."""

    now: Callable[[], int]
    report: Callable[[Uplink], None]  # to the application, too late for this frame's answer
    air: Air = field(default_factory=ClearAir)
    pause: Callable[[int], None] = lambda seconds: None


@dataclass
class Session:
    """The state of a device's connection, on both the device and its network server."""

    address: str = ""  # empty until it has joined
    joins: int = 0
    count: int = 0
    rate: int = 0
    queue: list[tuple[int, str]] = field(default_factory=list)  # ports, and frames in hex


class Device:
    """A `Modem` of edge/parts.py, which also plays the network server's part for itself."""

    def __init__(self, eui: str, band: Region, around: Surroundings, duty_cycle: float = 1) -> None:
        self.eui, self.band, self.around = eui, band, around
        self.session = Session()
        self._hourly_ms = Allowance(1000 * HOUR_SECONDS * duty_cycle, HOUR_SECONDS)
        self._utc: int | None = None

    def wake(self) -> None:
        """Does nothing, as this device never sleeps."""

    def pause(self, seconds: int) -> None:
        """Leaves it to the surroundings to let the seconds pass."""
        self.around.pause(seconds)

    def rate(self) -> int:
        """Returns the data rate that the device joined at, or that the network last set."""
        return self.session.rate

    def time(self) -> int | None:
        """Returns the UTC second that came with the last frame's answer, if it asked for one."""
        return self._utc

    def queue(self, port: int, frame: bytes) -> None:
        """Queues a downlink at the server, which sends one after each uplink."""
        self.session.queue.append((port, frame.hex()))

    def join(self, rate: int, port: int = 0) -> None:
        """Tries once to start a session at this data rate, and raises OSError if that fails."""
        air, size, modulation = self.around.air, JOIN_BYTES - FRAMING_BYTES, self.band.rates[rate]
        self.session.address, self.session.rate = "", rate
        if self._hourly_ms.claim(self.around.now(), modulation.up_ms(size)):
            raise OSError("over the duty cycle")
        if air.uplink(modulation, size):
            air.answer(_JOIN_ACCEPT_BYTES - FRAMING_BYTES, True)
        if not air.listen():
            raise OSError("no join")
        self._begin_session()

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        """Sends a frame, and returns the outcome and the downlink that came, with its port.

        The outcome is SENT, NOT_JOINED, TOO_LONG, or the seconds to wait for the duty cycle. A
        frame that no gateway hears is still SENT.
        """
        session, air = self.session, self.around.air
        rate, self._utc = self.band.rates[session.rate], None
        size = len(frame) + wants_time
        if not session.address:
            return NOT_JOINED, []
        if size > rate.up_bytes:
            return TOO_LONG, []
        if wait := self._hourly_ms.claim(self.around.now(), rate.up_ms(size)):
            return math.ceil(wait), []
        session.count += 1
        if not (receptions := air.uplink(rate, size)):
            air.listen()
            return SENT, []
        waiting, best = self._next_downlink(rate.down_bytes), air.best_rate(session.rate)
        down = sum(len(data) for _, data in waiting) + _TIME_BYTES * wants_time
        down += _NEW_RATE_BYTES * (best != session.rate)
        if down and air.answer(down, False):  # else it stays in the queue
            del session.queue[: len(waiting)]
        self.around.report(
            Uplink.model_construct(
                eui=self.eui,
                address=session.address,
                received=datetime.fromtimestamp(self.around.now(), UTC),
                count=session.count - 1,
                port=port,
                frame=frame,
                factor=rate.factor,
                hertz=1000 * rate.khz,
                receptions=receptions,
                topic="",
            )
        )
        if not air.listen():
            return SENT, []
        self._utc, session.rate = self.around.now() if wants_time else None, best
        return SENT, waiting

    def _begin_session(self) -> None:
        session = self.session
        session.joins, session.count = session.joins + 1, 0
        session.address = f"{crc32(f'{self.eui} {session.joins}'.encode()) >> 7:08x}"

    def _next_downlink(self, limit: int) -> list[tuple[int, bytes]]:
        """Both servers drop a frame that is too long for the data rate."""
        queue = self.session.queue
        while queue and len(queue[0][1]) > 2 * limit:
            queue.pop(0)
        return [(port, bytes.fromhex(in_hex)) for port, in_hex in queue[:1]]


class DeafDevice(Device):
    """A device that gets no downlinks, to compare with simulators that model only uplinks.

    It is joined, on time and at its best rate without them.
    """

    def join(self, rate: int, port: int = 0) -> None:
        """Starts a session at the best data rate, without using the air."""
        self.session.rate = self.around.air.best_rate(rate)
        self._begin_session()

    def time(self) -> int | None:
        """Returns the true time, without asking the network."""
        return self.around.now()

    def queue(self, port: int, frame: bytes) -> None:
        """Drops the downlink."""
