"""One quantity over a cell: a GP's support points, with the effects of covariates around them."""

import struct

from edge.expert import kernel
from edge.expert.covariates import FRACTION, FRACTION_BITS, Covariate, look_up
from edge.expert.kernel.table import GROUP_BYTES, POINT_BYTES, QUERY_REACH, SHAPE_BYTES
from edge.wire import Reader

GAIN_BITS = 12
CHECK_X, CHECK_Y, CHECK_TAG = 37, -91, 1
_CHECK_SLACK = 8  # of 16,384 to a standard deviation; only ulab's float32 needs any


class Field:
    """A field in integers: its value is centre + gain * (base + offsets + terms + kernel sum)."""

    def __init__(self, reader: Reader, covariates: list[Covariate], backend: str) -> None:
        self.lat_step, self.lon_step, self.centre, self.gain = reader.integers(4)
        # The classes of covariate `tagged` have support points of their own; -1 for none.
        self.base, self.shift, self.tagged = reader.integers(3)
        self.offsets = [reader.integers(each.count + 1) for each in covariates]
        self.gains = [reader.integers(each.count + 1) for each in covariates]
        self.shapes = reader.take(SHAPE_BYTES * reader.integer())
        self.groups = reader.take(GROUP_BYTES * reader.integer())
        count = 0
        for at in range(0, len(self.groups), GROUP_BYTES):
            # Viper checks no bounds.
            if self.groups[at] * SHAPE_BYTES >= len(self.shapes) or not self.groups[at + 2]:
                raise ValueError("damaged")
            count += self.groups[at + 2]
        self.points = reader.take(POINT_BYTES * count)
        if min(self.lat_step, self.lon_step) < 1 or not 0 <= self.shift < 32:
            raise ValueError("damaged")
        if not -1 <= self.tagged < len(covariates):
            raise ValueError("damaged")
        self._sum = kernel.load(backend)(self.shapes, self.groups, self.points)
        self._check: int = struct.unpack("<i", reader.take(4))[0]
        self.nearest = 0

    def passes_check(self) -> bool:
        """Return whether this machine gets the stored kernel sum at a fixed point."""
        total = self._sum.total(CHECK_X, CHECK_Y, CHECK_TAG)
        return abs(total - self._check) >> self.shift <= _CHECK_SLACK

    def value(self, north: int, east: int, levels: list[int], terms: int = 0) -> int:
        """Return the value at millionths of a degree from the reference point; set `nearest`."""
        # Each call costs an RP2040 some 50 microseconds, so this path makes few.
        x, y = east // self.lon_step, north // self.lat_step
        if not (-QUERY_REACH <= x <= QUERY_REACH and -QUERY_REACH <= y <= QUERY_REACH):
            x, y = (max(-QUERY_REACH, min(QUERY_REACH, each)) for each in (x, y))
        summer, tagged = self._sum, self.tagged
        total = summer.total(x, y, (levels[tagged] >> FRACTION_BITS) + 1 if tagged >= 0 else 0)
        self.nearest = summer.nearest
        standard = self.base + terms + (total >> self.shift)
        gain = self.gain
        for i in range(len(self.offsets)):
            level = levels[i]
            if level & FRACTION:
                standard += look_up(self.offsets[i], level)
                gain = gain * look_up(self.gains[i], level) >> GAIN_BITS
            else:
                standard += self.offsets[i][level >> FRACTION_BITS]
                gain = gain * self.gains[i][level >> FRACTION_BITS] >> GAIN_BITS
        return self.centre + (standard * gain >> GAIN_BITS)
