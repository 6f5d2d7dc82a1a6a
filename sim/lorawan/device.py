"""A class A device, with the session and the queue that a network server keeps for it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zlib import crc32

from coordinator.fleet.lorawan.regions import Region
from coordinator.fleet.lorawan.servers import Reception, Uplink
from edge.protocol.lorawan import FRAMING_BYTES, JOIN_BYTES, NOT_JOINED, SENT, TOO_LONG
from edge.units import HOUR_SECONDS

_JOIN_ACCEPT_BYTES, _TIME_BYTES = 33, 6


@dataclass
class Surroundings:
    now: Callable[[], int]
    report: Callable[[Uplink], None]  # to the application, once the receive windows have passed
    loses: Callable[[], bool] = lambda: False  # asked for each frame, either way
    # The payloads of an uplink and of the downlink that the gateway sent after it, if any.
    on_air: Callable[[int, int | None], None] = lambda up, down: None
    pause: Callable[[int], None] = lambda seconds: None
    gateway: str = "stand-in"


@dataclass
class Session:
    address: str = ""  # empty until it has joined
    joins: int = 0
    count: int = 0
    rate: int = 0
    queue: list[tuple[int, str]] = field(default_factory=list)  # ports, and frames in hex


class Device:
    """An edge.parts.Modem. The network keeps the data rate that it joined with."""

    def __init__(self, eui: str, band: Region, around: Surroundings, duty_cycle: float = 1) -> None:
        self.eui, self.band, self.around = eui, band, around
        self.session = Session()
        self._hourly_ms = 1000 * HOUR_SECONDS * duty_cycle
        self._sent: deque[tuple[int, float]] = deque()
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
        session, around = self.session, self.around
        session.address, session.rate = "", rate
        is_heard = not around.loses()
        answer = _JOIN_ACCEPT_BYTES - FRAMING_BYTES if is_heard else None
        around.on_air(JOIN_BYTES - FRAMING_BYTES, answer)
        if not is_heard or around.loses():
            raise OSError("no join")
        session.joins, session.count = session.joins + 1, 0
        session.address = f"{crc32(f'{self.eui} {session.joins}'.encode()) >> 7:08x}"

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        session, around, now = self.session, self.around, self.around.now()
        rate, self._utc = self.band.rates[session.rate], None
        size = len(frame) + wants_time
        if not session.address:
            return NOT_JOINED, []
        if size > rate.up_bytes:
            return TOO_LONG, []
        if wait := self._wait(now, rate.up_ms(size)):
            return wait, []
        session.count += 1
        if around.loses():
            around.on_air(size, None)
            return SENT, []
        heard = self._next_downlink(rate.down_bytes)
        down = sum(len(data) for _, data in heard) + _TIME_BYTES * wants_time
        around.on_air(size, down or None)
        around.report(
            Uplink.model_construct(
                eui=self.eui,
                address=session.address,
                received=datetime.fromtimestamp(now, UTC),
                count=session.count - 1,
                port=port,
                frame=frame,
                factor=rate.factor,
                hertz=1000 * rate.khz,
                receptions=[Reception(gateway=around.gateway, snr=5.5, rssi=-90)],
                topic="",
            )
        )
        if not down or around.loses():
            return SENT, []
        self._utc = now if wants_time else None
        return SENT, heard

    def _next_downlink(self, limit: int) -> list[tuple[int, bytes]]:
        """Both servers drop a frame that is too long for the data rate."""
        while self.session.queue:
            port, in_hex = self.session.queue.pop(0)
            if len(frame := bytes.fromhex(in_hex)) <= limit:
                return [(port, frame)]
        return []

    def _wait(self, now: int, millis: float) -> int:
        """Seconds until the duty cycle allows this frame. If there are none, it is counted."""
        sent = self._sent
        while sent and not now - HOUR_SECONDS < sent[0][0] <= now:
            sent.popleft()
        if sent and millis + sum(each for _, each in sent) > self._hourly_ms:
            return sent[0][0] + HOUR_SECONDS - now
        sent.append((now, millis))
        return 0
