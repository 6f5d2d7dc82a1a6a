"""What a release says of the node's own site, interval by interval."""

from edge.expert import Expert
from edge.manifest import Manifest

_WEEK_MINUTES = 10080
_EPOCH_MINUTE_OF_WEEK = 3 * 1440  # 1970 began on a Thursday
_CACHED_INTERVALS = 200


def own_place(manifest: Manifest, blob: bytes) -> list[int]:
    """The kernel sum at the node's position, by the plain path: exact on every board."""
    lat_e6, lon_e6 = manifest.position
    return Expert(blob, "plain", True).place(lat_e6, lon_e6, manifest.levels, manifest.site or None)


class Site:
    def __init__(self, manifest: Manifest, expert: Expert, place: list[int]) -> None:
        self.expert = expert
        self._settings = manifest.settings
        self._offsets = manifest.offsets
        self._place = place
        self._offset = self._offset_from = self._offset_until = 0
        self._usual: dict[int, int] = {}

    def minute_of_week(self, utc: int) -> int:
        """In local time."""
        minute = utc // 60
        if not self._offset_from <= minute < self._offset_until:
            self._find_offset(minute)
        return (minute + self._offset + _EPOCH_MINUTE_OF_WEEK) % _WEEK_MINUTES

    def usual(self, slot: int) -> int:
        """The expert's count for an interval."""
        start = self.minute_of_week(self._settings.start_of(slot))
        count = self._usual.get(start)
        if count is None:
            if len(self._usual) >= _CACHED_INTERVALS:
                self._usual = {}
            count = self._usual[start] = self._count(start)
        return count

    def bounds(self, slot: int) -> tuple[float, float]:
        """How far below and above its mean the expert's 90% interval reaches."""
        settings = self._settings
        middle = self.minute_of_week(settings.start_of(slot) + settings.interval_seconds // 2)
        mean, lower, upper = self.expert.predict_at(self._place, middle)
        share = settings.interval_minutes / settings.value_minutes
        return (mean - lower) * share, (upper - mean) * share

    def _count(self, start: int) -> int:
        minutes, per_value = self._settings.interval_minutes, self._settings.value_minutes
        total, minute = 0, start
        while minute < start + minutes:
            part = min(per_value - minute % per_value, start + minutes - minute)
            total += part * max(0, self.expert.units_at(self._place, minute % _WEEK_MINUTES))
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
        self._offset, self._offset_from, self._offset_until = offset, start, until
