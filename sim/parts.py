"""The clock, storage, link and sensor of a simulated node."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import simpy

from coordinator.arrays import Ints
from coordinator.fleet.releases import Broker
from sim.radios import Radio


class SimClock:
    def __init__(self, env: simpy.Environment) -> None:
        self.env = env

    def now(self) -> int:
        return self.env.now  # type: ignore[return-value]  # every delay is a whole number

    def stepped(self) -> int:
        return 0


class MemoryStorage:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.scratch: bytes | None = None

    def read(self, name: str) -> bytes | None:
        return self.files.get(name)

    def write(self, name: str, data: bytes) -> None:
        self.files[name] = data

    def remove(self, name: str) -> None:
        self.files.pop(name, None)

    def names(self) -> list[str]:
        return list(self.files)

    def remember(self, data: bytes) -> None:
        self.scratch = data

    def recall(self) -> bytes | None:
        return self.scratch


class ReplaySensor:
    """Gives the reading of the interval that has just ended."""

    def __init__(self, clock: SimClock, readings: Ints, start_utc: int, seconds: int) -> None:
        self._clock, self._readings = clock, memoryview(readings)  # type: ignore[arg-type]
        self._start, self._seconds = start_utc, seconds

    def read(self) -> int | None:
        slot = (int(self._clock.env.now) - self._start) // self._seconds - 1
        if not 0 <= slot < len(self._readings):
            return None
        reading = self._readings[slot]
        return None if reading < 0 else reading


@dataclass
class Air:
    """What lies between all the nodes and the coordinator."""

    broker: Broker
    clock: SimClock
    on_report: Callable[[], None]
    loss: float = 0
    outages: tuple[tuple[float, float], ...] = ()  # from and until, UTC

    def is_out(self) -> bool:
        now = self.clock.now()
        return any(start <= now < end for start, end in self.outages)


class SimLink:
    def __init__(self, air: Air, prefix: str, radio: Radio, seed: str) -> None:
        self._air, self._prefix, self.radio = air, prefix, radio
        self._random = random.Random(seed)

    def open(self) -> None:
        self.radio.join(self._air.clock.now())
        if self.radio.confirms and self._is_lost():
            self._give_up()

    def fetch(self, name: str, limit: int) -> bytes | None:
        topic, lost = self._prefix + name, self._is_lost()
        payload = None if lost else self._air.broker.fetch(topic)
        self.radio.fetch(self._air.clock.now(), topic, len(payload or b""))
        if lost:
            self._give_up()
        return payload if payload and len(payload) <= limit else None

    def send(self, name: str, payload: bytes) -> None:
        topic = self._prefix + name
        self.radio.send(self._air.clock.now(), topic, len(payload))
        lost = self._is_lost()
        # Half the time it is the acknowledgement that is lost, and the report comes twice.
        if not lost or (self.radio.confirms and self._random.random() < 0.5):
            self._air.broker.retain(topic, payload)
            self._air.on_report()
        if lost and self.radio.confirms:
            self._give_up()

    def close(self) -> None:
        pass

    def _is_lost(self) -> bool:
        air = self._air
        return bool(air.outages and air.is_out()) or bool(
            air.loss and self._random.random() < air.loss
        )

    def _give_up(self) -> None:
        self.radio.time_out()
        raise OSError("no answer")
