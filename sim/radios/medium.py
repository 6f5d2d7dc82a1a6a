"""The air that LoRa nodes share: which frames a gateway hears, and when it may answer.

docs/radios.md says what this leaves out.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from heapq import heappop, heappush

from coordinator.fleet.lorawan.regions import Rate
from edge.protocol.lorawan import FRAMING_BYTES, air_us
from edge.units import HOUR_SECONDS
from sim.lorawan.bands import Band, Window, gateway_sensitivity
from sim.radios.allowance import Allowance

HEARD, TOO_WEAK, COLLIDED = "heard", "too weak", "collided"
DEAF, BUSY = "gateway sending", "gateway full"
DEMODULATORS = 8  # of an SX1301
# By how many dB a frame must outweigh those of each spreading factor, 7 to 12 both ways.
# Goursaud and Gorce, 2015.
_ISOLATION_DB = (
    (6, -16, -18, -19, -19, -20),
    (-24, 6, -20, -22, -22, -22),
    (-27, -27, 6, -23, -25, -25),
    (-30, -30, -30, 6, -26, -28),
    (-33, -33, -33, -33, 6, -29),
    (-36, -36, -36, -36, -36, 6),
)
_REMEMBERED_SECONDS = 5  # longer than any frame


@dataclass(slots=True, eq=False)
class Frame:
    """One uplink on the air, from `start` to `end` in UTC seconds."""

    start: float
    end: float
    channel: int
    factor: int
    dbm: dict[int, float]  # at each gateway that it may disturb
    locked: list[int]  # the gateways that gave it a demodulator
    fate: str = TOO_WEAK  # at the gateway that came nearest to hearing it


class Gateway:
    """When one gateway's demodulators and its transmitter are in use."""

    def __init__(self, band: Band, duty_cycle: float) -> None:
        self.busy_until: list[float] = []  # a heap, with an entry for each demodulator in use
        self._sending: deque[tuple[float, float]] = deque()
        self._first = Allowance(HOUR_SECONDS * duty_cycle, HOUR_SECONDS)
        own = band.second_duty_cycle
        self._second = Allowance(HOUR_SECONDS * own, HOUR_SECONDS) if own else self._first

    def sends_within(self, start: float, end: float) -> bool:
        """Returns whether the gateway sends, and so is deaf, at any time in this span."""
        return any(first < end and start < last for first, last in self._sending)

    def book(self, now: float, start: float, seconds: float, is_second: bool) -> bool:
        """Reserves the transmitter for `seconds` from `start`, or returns False.

        A gateway has one transmitter, and a duty cycle in each sub-band. `is_second` means the
        second receive window.
        """
        sending, allowance = self._sending, self._second if is_second else self._first
        while sending and sending[0][1] < now - _REMEMBERED_SECONDS:
            sending.popleft()
        if self.sends_within(start, start + seconds) or allowance.claim(start, seconds):
            return False
        sending.append((start, start + seconds))
        return True


class Medium:
    """The channels and gateways of one LoRa network.

    Frames must begin and end in order of time. Without `capture`, frames of one channel and
    spreading factor that overlap are all lost.
    """

    def __init__(self, band: Band, channels: int, duty_cycle: float, capture: bool = True) -> None:
        self.band, self.channels, self._capture = band, channels, capture
        self._gateways = defaultdict[int, Gateway](lambda: Gateway(band, duty_cycle))
        self._on_air: list[deque[Frame]] = [deque() for _ in range(channels)]

    def begin(
        self, now: float, rate: Rate, size: int, channel: int, dbm: dict[int, float]
    ) -> Frame:
        """Puts an uplink on the air, and returns it for `end`.

        `dbm` is its power at each gateway. It takes a free demodulator wherever it is loud enough.
        """
        frame = Frame(now, now + rate.up_ms(size) / 1000, channel, rate.factor, dbm, [])
        recent, least = self._on_air[channel], gateway_sensitivity(rate.factor, rate.khz)
        while recent and recent[0].end < now - _REMEMBERED_SECONDS:
            recent.popleft()
        recent.append(frame)
        for number, power in dbm.items():
            if power < least:
                continue
            gateway = self._gateways[number]
            busy = gateway.busy_until
            while busy and busy[0] <= now:
                heappop(busy)
            if len(busy) < DEMODULATORS:
                heappush(busy, frame.end)
                frame.locked.append(number)
            else:
                frame.fate = BUSY
        return frame

    def end(self, frame: Frame) -> list[int]:
        """Settles a frame's fate, and returns the gateways that heard it, the loudest first."""
        start, end, heard = frame.start, frame.end, []
        rivals = [
            other
            for other in self._on_air[frame.channel]
            if other.end > start and other.start < end and other is not frame
        ]
        for number in frame.locked:
            if self._gateways[number].sends_within(start, end):
                frame.fate = DEAF
            elif rivals and not self._survives(frame, number, rivals):
                frame.fate = COLLIDED
            else:
                heard.append(number)
        if heard:
            frame.fate = HEARD
        return sorted(heard, key=frame.dbm.__getitem__, reverse=True)

    def answer(
        self, now: float, gateways: list[int], rate: Rate | None, size: int, delay: float
    ) -> tuple[int, Window, float, float] | None:
        """Books a downlink, and returns its gateway, window, start and seconds, or None.

        `rate` is the uplink's. A node that always listens has none, and only the second window.
        """
        windows = [(self.band.first(rate), now + delay)] if rate else []
        for window, start in [*windows, (self.band.second, now + delay + bool(rate))]:
            seconds = air_us(FRAMING_BYTES + size, window.factor, window.khz) / 1e6
            for number in gateways if size <= window.most_bytes else ():
                if self._gateways[number].book(now, start, seconds, window is self.band.second):
                    return number, window, start, seconds
        return None

    def _survives(self, frame: Frame, gateway: int, rivals: list[Frame]) -> bool:
        """Its energy against that of each spreading factor's frames, as far as they overlap it."""
        if not self._capture:
            return not any(each.factor == frame.factor and gateway in each.dbm for each in rivals)
        energies: dict[int, float] = {}
        for other in rivals:
            if (dbm := other.dbm.get(gateway)) is not None:
                overlap = min(other.end, frame.end) - max(other.start, frame.start)
                energies[other.factor] = energies.get(other.factor, 0) + overlap * 10 ** (dbm / 10)
        own = frame.dbm[gateway] + 10 * math.log10(frame.end - frame.start)
        isolation = _ISOLATION_DB[frame.factor - 7]
        return all(
            own - 10 * math.log10(energy) >= isolation[factor - 7]
            for factor, energy in energies.items()
        )
