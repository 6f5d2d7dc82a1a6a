"""What a release says of the node's own site, interval by interval."""

import sys

from edge.expert import Expert
from edge.protocol.manifest import Manifest
from edge.strategies.trackers import root
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES

# A board has no heap to spare, and no haste.
_CACHED_INTERVALS = 2 if sys.implementation.name == "micropython" else 200


def own_place(manifest: Manifest, blob: bytes) -> list[int]:
    """The kernel sum at the node's position, by the plain path: exact on every board."""
    lat_e6, lon_e6 = manifest.position
    return Expert(blob, "plain", True).place(lat_e6, lon_e6, manifest.levels, manifest.site or None)


def _split(local_minute: int) -> tuple[int, int]:
    return (local_minute + EPOCH_MINUTE_OF_WEEK) % WEEK_MINUTES, local_minute // DAY_MINUTES


class Site:
    def __init__(self, manifest: Manifest, expert: Expert, place: list[int]) -> None:
        self.expert = expert
        self._settings = manifest.settings
        self._offsets = manifest.offsets
        self._place = place
        self._offset = self._offset_from = self._offset_until = 0
        self._usual: dict[int, tuple[int, int]] = {}

    def local_time(self, utc: int) -> tuple[int, int]:
        """The minute of the week, and the day since 1970."""
        return _split(self._local(utc // 60))

    def usual(self, minute: int) -> tuple[int, int]:
        """The expert's value for the interval that starts then, in steps, and its root."""
        usual = self._usual.get(minute)
        if usual is None:
            if len(self._usual) >= _CACHED_INTERVALS:
                self._usual = {}
            steps = self._steps(self._local(minute))
            usual = self._usual[minute] = steps, root(steps)
        return usual

    def prediction(self, utc: int, steps: int) -> tuple[float, float, float]:
        """A value for the interval that starts then, with the expert's bounds around it."""
        settings = self._settings
        mean = settings.units(steps)
        share = 1 if settings.is_level else settings.interval_minutes / settings.value_minutes
        _, lower, upper = self.expert.around(mean / share, self._place, *self.local_time(utc))
        return mean, lower * share, upper * share

    def _steps(self, start: int) -> int:
        """Counts add up over the interval, and levels average."""
        settings, expert = self._settings, self.expert
        minutes, per_value = settings.interval_minutes, settings.value_minutes
        total, minute = 0, start
        while minute < start + minutes:
            part = min(per_value - minute % per_value, start + minutes - minute)
            units = expert.units_at(self._place, *_split(minute))
            total += part * (max(0, units) if expert.non_negative else units)
            minute += part
        total = total * 10 ** max(0, settings.decimals) << max(0, expert.exponent)
        divisor = (minutes if settings.is_level else per_value) * 10 ** max(0, -settings.decimals)
        divisor <<= max(0, -expert.exponent)
        return int((total + divisor // 2) // divisor)

    def _local(self, minute: int) -> int:
        if not self._offset_from <= minute < self._offset_until:
            self._find_offset(minute)
        return minute + self._offset

    def _find_offset(self, minute: int) -> None:
        offsets = self._offsets
        start, offset, until = 0, offsets[0], 1 << 29
        for i in range(1, len(offsets), 2):
            if minute < start + offsets[i]:
                until = start + offsets[i]
                break
            start, offset = start + offsets[i], offsets[i + 1]
        self._offset = offset
        self._offset_from, self._offset_until = start, until
