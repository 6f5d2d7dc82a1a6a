"""What a release says of the node's own site, interval by interval."""

import sys

from edge.protocol.manifest import Manifest
from edge.strategies.trackers import root
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.expert.forecast import Forecast

# A board has no heap to spare, and no haste.
_IS_BOARD = sys.implementation.name == "micropython"
_CACHED_INTERVALS = 2 if _IS_BOARD else 200


def own_place(manifest: Manifest, blob: bytes) -> list[int]:
    """Return `Expert.place` for the node's position, by the plain path: exact on every board."""
    from edge.expert.decoder import Expert

    lat_e6, lon_e6 = manifest.position
    return Expert(blob, "plain", True).place(lat_e6, lon_e6, manifest.levels, manifest.site or None)


class Site:
    """The expert's values at the node's own position, fitted to its intervals and local time."""

    def __init__(self, manifest: Manifest, expert: "Forecast", place: list[int]) -> None:
        self.expert = expert
        self._settings = manifest.settings
        self._offsets = manifest.offsets
        self._place = place
        self._offset = self._offset_from = self._offset_until = 0
        self._usual: dict[int, tuple[int, int]] = {}
        self._week: dict[int, int] | None = None if _IS_BOARD else {}
        self._scale: tuple[int, int] | None = None

    def local_time(self, utc: int) -> tuple[int, int]:
        """Return the local minute of the week and the local day since 1970, for a UTC second."""
        minute = self._local(utc // 60)
        return (minute + EPOCH_MINUTE_OF_WEEK) % WEEK_MINUTES, minute // DAY_MINUTES

    def usual(self, minute: int) -> tuple[int, int]:
        """Return the expert's value for the interval that starts at this UTC minute.

        It is a pair: the value in steps of the sensor's resolution, and its square root in 16ths.
        """
        usual = self._usual.get(minute)
        if usual is None:
            if len(self._usual) >= _CACHED_INTERVALS:
                self._usual = {}
            steps = self._steps(self._local(minute))
            usual = self._usual[minute] = steps, root(steps)
        return usual

    def prediction(self, utc: int, steps: int) -> tuple[float, float, float]:
        """Return `steps` as a mean with its 90% bounds, for the interval from this UTC second."""
        settings = self._settings
        mean = settings.units(steps)
        share = 1 if settings.is_level else settings.interval_minutes / settings.value_minutes
        _, lower, upper = self.expert.around(mean / share, self._place, *self.local_time(utc))
        return mean, lower * share, upper * share

    def _steps(self, start: int) -> int:
        """Return the value of the interval from this local minute: counts add, levels average."""
        settings, expert = self._settings, self.expert
        per_value, end = settings.value_minutes, start + settings.interval_minutes
        total, minute = 0, start
        while minute < end:
            until = minute + per_value - minute % per_value
            until = until if until < end else end
            of_week = (minute + EPOCH_MINUTE_OF_WEEK) % WEEK_MINUTES
            units = expert.units_at(self._place, of_week, minute // DAY_MINUTES, self._week)
            if units > 0 or not expert.non_negative:
                total += (until - minute) * units
            minute = until
        factor, divisor = self._scale or self._find_scale()
        return (total * factor + divisor // 2) // divisor

    def _find_scale(self) -> tuple[int, int]:
        """Return the fraction that turns the expert's units and minutes into the sensor's steps."""
        settings, exponent = self._settings, self.expert.exponent
        minutes = settings.interval_minutes if settings.is_level else settings.value_minutes
        self._scale = (
            10 ** max(0, settings.decimals) << max(0, exponent),
            minutes * 10 ** max(0, -settings.decimals) << max(0, -exponent),
        )
        return self._scale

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
