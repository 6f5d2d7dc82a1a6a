"""What a release says of the node's own site, interval by interval."""

import sys

from edge.expert import Expert
from edge.manifest import Manifest
from edge.trackers import root
from edge.units import EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES

# A board has no heap to spare, and no haste.
_CACHED_INTERVALS = 2 if sys.implementation.name == "micropython" else 2016


def own_place(manifest: Manifest, blob: bytes) -> list[int]:
    """The kernel sum at the node's position, by the plain path: exact on every board."""
    lat_e6, lon_e6 = manifest.position
    return Expert(blob, "plain", True).place(lat_e6, lon_e6, manifest.levels, manifest.site or None)


class Site:
    def __init__(self, manifest: Manifest, expert: Expert, place: list[int]) -> None:
        self.expert = expert
        self._minutes = manifest.settings.interval_minutes
        self._value_minutes = manifest.settings.value_minutes
        self._phase_minutes = manifest.settings.phase_seconds // 60
        self._offsets = manifest.offsets
        self._place = place
        self._offset = self._offset_from = self._offset_until = 0
        self._usual: dict[int, tuple[int, int]] = {}

    def minute_of_week(self, utc: int) -> int:
        """In local time."""
        minute = utc // 60
        if not self._offset_from <= minute < self._offset_until:
            self._find_offset(minute)
        return (minute + self._offset) % WEEK_MINUTES

    def usual(self, slot: int) -> tuple[int, int]:
        """The expert's count for an interval, and its root."""
        minute = slot * self._minutes - self._phase_minutes
        if not self._offset_from <= minute < self._offset_until:
            self._find_offset(minute)
        start = (minute + self._offset) % WEEK_MINUTES
        usual = self._usual.get(start)
        if usual is None:
            if len(self._usual) >= _CACHED_INTERVALS:
                self._usual = {}
            count = self._count(start)
            usual = self._usual[start] = count, root(count)
        return usual

    def prediction(self, utc: int, count: int | None) -> tuple[float, float, float]:
        """For the interval starting then: a corrected count or the expert's mean, with bounds."""
        minute = self.minute_of_week(utc)
        if count is None:
            return self.expert.predict_at(self._place, minute)
        share = self._minutes / self._value_minutes
        _, lower, upper = self.expert.around(count / share, self._place, minute)
        return count, lower * share, upper * share

    def _count(self, start: int) -> int:
        minutes, per_value = self._minutes, self._value_minutes
        total, minute = 0, start
        while minute < start + minutes:
            part = min(per_value - minute % per_value, start + minutes - minute)
            total += part * max(0, self.expert.units_at(self._place, minute % WEEK_MINUTES))
            minute += part
        exponent = self.expert.exponent
        divisor = per_value << max(0, -exponent)
        return ((total << max(0, exponent)) + divisor // 2) // divisor

    def _find_offset(self, minute: int) -> None:
        offsets = self._offsets
        start, offset, until = 0, offsets[0], 1 << 29
        for i in range(1, len(offsets), 2):
            if minute < start + offsets[i]:
                until = start + offsets[i]
                break
            start, offset = start + offsets[i], offsets[i + 1]
        self._offset = offset + EPOCH_MINUTE_OF_WEEK
        self._offset_from, self._offset_until = start, until
