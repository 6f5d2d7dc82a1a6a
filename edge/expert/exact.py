"""A leaf of the published tree: an exact GP, with every point and unrounded weights."""

import math
import struct

from edge.expert.kernel.table import FAR
from edge.wire import Reader

KERNELS = ("rbf", "matern12", "matern32", "matern52")
POINT_FORMAT = "<iid"  # north, east, weight
POINT_BYTES = 16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def correlation(kernel: str, r: "Any", exp: "Callable[[Any], Any]" = math.exp) -> "Any":
    """Return the kernel's value at `r` length scales. With numpy's `exp` it takes arrays."""
    if kernel == "rbf":
        return exp(-0.5 * r * r)
    if kernel == "matern12":
        return exp(-r)
    if kernel == "matern32":
        r = r * math.sqrt(3)
        return (1 + r) * exp(-r)
    r = r * math.sqrt(5)
    return (1 + r + r * r / 3) * exp(-r)


class ExactField:
    """A Gaussian process in floats: its value is centre + the sum of weight * kernel."""

    def __init__(self, reader: Reader) -> None:
        kernel, self.step, count = reader.integers(3)
        if not 0 <= kernel < len(KERNELS) or self.step < 1:
            raise ValueError("damaged")
        self.kernel = KERNELS[kernel]
        # The two scales turn millionths of a degree into length scales.
        self.north_scale, self.east_scale, self.centre = struct.unpack("<3d", reader.take(24))
        if (
            not 0
            < min(self.north_scale, self.east_scale)
            <= self.north_scale + self.east_scale
            < 1e3
        ):
            raise ValueError("damaged")
        self.points = reader.take(POINT_BYTES * count)
        self._check, self._slack = reader.floats(2)
        self.nearest = 0

    def passes_check(self) -> bool:
        """Return whether this machine gets the stored value at the cell's reference point."""
        return abs(self.value(0, 0, []) - self._check) <= self._slack

    def value(self, north: int, east: int, levels: list[int], terms: int = 0) -> float:
        """Return the value at millionths of a degree from the reference point; set `nearest`."""
        total, nearest = 0.0, FAR * self.step
        for at in range(0, len(self.points), POINT_BYTES):
            point_north, point_east, weight = struct.unpack_from(POINT_FORMAT, self.points, at)
            dy, dx = north - point_north, east - point_east
            nearest = min(nearest, abs(dx) + abs(dy))
            r = math.sqrt((dy * self.north_scale) ** 2 + (dx * self.east_scale) ** 2)
            total += weight * correlation(self.kernel, r)
        self.nearest = nearest // self.step
        return float(self.centre + total)
