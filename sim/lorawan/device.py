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
    """Between a device and its server. Sizes are those of payloads."""

    def uplink(self, rate: Rate, size: int) -> list[Reception]:
        """Empty if it reaches no server."""

    def answer(self, size: int, is_join: bool) -> bool:
        """Whether a gateway will send this downlink after the last uplink."""

    def listen(self) -> bool:
        """Wait out the receive windows. True if the answer came."""

    def best_rate(self, present: int) -> int:
        """The data rate that the network wants of the device."""


@dataclass
class ClearAir:
    """One gateway hears every frame, at once."""

    gateway: str = "stand-in"
    _is_answered: bool = False

    def uplink(self, rate: Rate, size: int) -> list[Reception]:
        self._is_answered = False
        return [Reception(gateway=self.gateway, snr=5.5, rssi=-90)]

    def answer(self, size: int, is_join: bool) -> bool:
        self._is_answered = True
        return True

    def listen(self) -> bool:
        return self._is_answered

    def best_rate(self, present: int) -> int:
        return present


@dataclass
class Surroundings:
    now: Callable[[], int]
    report: Callable[[Uplink], None]  # to the application, too late for this frame's answer
    air: Air = field(default_factory=ClearAir)
    pause: Callable[[int], None] = lambda seconds: None


@dataclass
class Session:
    address: str = ""  # empty until it has joined
    joins: int = 0
    count: int = 0
    rate: int = 0
    queue: list[tuple[int, str]] = field(default_factory=list)  # ports, and frames in hex


class Device:
    """An edge.parts.Modem."""

    def __init__(self, eui: str, band: Region, around: Surroundings, duty_cycle: float = 1) -> None:
        self.eui, self.band, self.around = eui, band, around
        self.session = Session()
        self._hourly_ms = Allowance(1000 * HOUR_SECONDS * duty_cycle, HOUR_SECONDS)
        self._utc: int | None = None

    def wake(self) -> None:
        pass

    def pause(self, seconds: int) -> None:
        self.around.pause(seconds)

    def rate(self) -> int:
        return self.session.rate

    def time(self) -> int | None:
        return self._utc

    def queue(self, port: int, frame: bytes) -> None:
        self.session.queue.append((port, frame.hex()))

    def join(self, rate: int, port: int = 0) -> None:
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
    """As other simulators have them: joined, on time and at its best rate with no downlink."""

    def join(self, rate: int, port: int = 0) -> None:
        self.session.rate = self.around.air.best_rate(rate)
        self._begin_session()

    def time(self) -> int | None:
        return self.around.now()

    def queue(self, port: int, frame: bytes) -> None:
        pass
