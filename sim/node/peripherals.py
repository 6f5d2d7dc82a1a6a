"""The clock, storage and sensor of a simulated node."""

import math

from coordinator.arrays import Floats
from sim.replay import Replay
from sim.timeline import Timeline

_ON_TIME_SHARE, _ON_TIME_SECONDS = 0.005, 4  # near enough to give an interval's very count


class BoardClock:
    """A board's clock, which runs fast by the share `drift`, or slow if that is negative."""

    def __init__(self, timeline: Timeline, drift: float, most_drift: float) -> None:
        self._timeline = timeline
        self.rate, self.drift_ppm = 1 + drift, round(1e6 * most_drift)
        self.set(int(timeline.time))

    def now(self) -> int:
        """Returns the UTC second that the clock shows, with its drift since it was set."""
        return int(self._offset + self.rate * self._timeline.time)

    def set(self, utc: int) -> None:
        """Makes the clock show this UTC second now. It goes on drifting."""
        self._offset = utc - self.rate * int(self._timeline.time)


class MemoryStorage:
    """A node's `Storage` in a dict, which is never full. Only `scratch` is lost with power."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.scratch: bytes | None = None

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None:
        """Returns `size` bytes of a file from `start`, or all the rest; None if it is missing."""
        data = self.files.get(name)
        return data and data[start : start + size if size else None]

    def size(self, name: str) -> int:
        """Returns a file's length in bytes, or 0 if it is missing."""
        return len(self.files.get(name, b""))

    def append(self, name: str, data: bytes) -> None:
        """Adds bytes to the end of a file, and makes the file if it is missing."""
        self.files[name] = self.files.get(name, b"") + data

    def last_appended(self) -> str:
        """Returns no name, since listing the files costs nothing here."""
        return ""  # its names are free to list

    def write(self, name: str, data: bytes) -> None:
        """Replaces all of a file's contents, or makes the file."""
        self.files[name] = data

    def remove(self, name: str) -> None:
        """Deletes a file, if there is one."""
        self.files.pop(name, None)

    def names(self) -> list[str]:
        """Returns the names of all files, in the order in which they were made."""
        return list(self.files)

    def remember(self, data: bytes) -> None:
        """Keeps bytes in `scratch`, which stands for the memory that outlasts sleep."""
        self.scratch = data

    def recall(self) -> bytes | None:
        """Returns what was last remembered, or None after a loss of power."""
        return self.scratch


class ReplaySensor:
    """A sensor that gives a site's recorded readings, by the true time at which it is read.

    Traffic is even within an interval, so one that is read late holds a part of the next.
    """

    def __init__(self, timeline: Timeline, replay: Replay, readings: Floats) -> None:
        self._timeline, self._readings = timeline, memoryview(readings)  # type: ignore[arg-type]
        self._start, self._seconds = replay.start_utc, 60 * replay.interval_minutes
        self._on_time = max(_ON_TIME_SHARE, _ON_TIME_SECONDS / self._seconds)
        self._counts, self._read_at = replay.holds_counts, -math.inf  # in intervals

    def read(self) -> float | None:
        """Returns the count or mean level since the last call; None if mostly unrecorded."""
        now, readings = (self._timeline.time - self._start) / self._seconds, self._readings
        edge = round(now)
        began, self._read_at = self._read_at, edge if abs(now - edge) < self._on_time else now
        if began == edge - 1 and self._read_at == edge:
            reading = readings[edge - 1] if 0 < edge <= len(readings) else math.nan
        else:
            reading = self._between(began, self._read_at)
        return None if math.isnan(reading) else reading

    def _between(self, began: float, now: float) -> float:
        """The known intervals stand for the others, if they are the greater part."""
        readings, total, known = self._readings, 0.0, 0.0
        for i in range(math.floor(max(began, 0)), min(math.ceil(now), len(readings))):
            if not math.isnan(readings[i]):
                share = min(i + 1, now) - max(i, began)
                total, known = total + share * readings[i], known + share
        if 2 * known <= now - began:
            return math.nan
        return total / known * (now - began if self._counts else 1)
