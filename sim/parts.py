"""The clock, storage and sensor of a simulated node."""

import math

import simpy

from coordinator.arrays import Floats


class SimClock:
    drift_ppm = 0

    def __init__(self, env: simpy.Environment) -> None:
        self.env = env

    def now(self) -> int:
        return self.env.now  # type: ignore[return-value]  # every delay is a whole number

    def set(self, utc: int) -> None:
        pass


class MemoryStorage:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.scratch: bytes | None = None

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None:
        data = self.files.get(name)
        return data and data[start : start + size if size else None]

    def size(self, name: str) -> int:
        return len(self.files.get(name, b""))

    def append(self, name: str, data: bytes) -> None:
        self.files[name] = self.files.get(name, b"") + data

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

    def __init__(self, clock: SimClock, readings: Floats, start_utc: int, seconds: int) -> None:
        self._clock, self._readings = clock, memoryview(readings)  # type: ignore[arg-type]
        self._start, self._seconds = start_utc, seconds

    def read(self) -> float | None:
        slot = (int(self._clock.env.now) - self._start) // self._seconds - 1
        if not 0 <= slot < len(self._readings):
            return None
        reading = self._readings[slot]
        return None if math.isnan(reading) else reading
