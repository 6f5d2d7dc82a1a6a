"""Support points as the format holds them, and the kernel sum over them in numpy."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from edge.expert.field import Field
from edge.expert.kernel.table import BIAS, FAR, QUERY_REACH, SIZE, SUM_SHIFT, TABLE

EXACT_POINT = np.dtype([("north", "<i4"), ("east", "<i4"), ("weight", "<f8")])
KERNEL_VALUES = np.array(TABLE, float)
_FEW = 32  # queries
_BLOCK = 65_536  # pairs at once: they stay in the processor's cache


@dataclass(frozen=True)
class Support:
    """The support points of one field, sorted by shape and then by tag.

    A shape is a kernel's length scales and direction, as a matrix on the expert's grid.
    """

    shapes: Ints  # (shapes, 2, 3): two rows of east factor, north factor, right shift
    shape: Ints  # (points,)
    tag: Ints  # (points,): 0 for any class, else the class + 1
    xy: Ints  # (points, 2)
    weight: Ints  # (points,)

    @classmethod
    def of(cls, field: Field) -> "Support":
        """Unpacks the points of a decoded field into arrays."""
        shapes = np.frombuffer(field.shapes, np.uint8).reshape(-1, 2, 3) - np.array([128, 128, 0])
        shape, tag, count = np.frombuffer(field.groups, np.uint8).reshape(-1, 3).T
        points = np.frombuffer(field.points, "<u2").reshape(-1, 3).astype(np.int32) - BIAS
        return cls(shapes, shape.repeat(count), tag.repeat(count), points[:, :2], points[:, 2])

    def total(self, xy: Ints, tag: Ints) -> Ints:
        """The weighted kernel sum at each of (n, 2) places on the grid, given their tags.

        It equals that of `edge.expert.kernel`, bit for bit.
        """
        if len(xy) <= _FEW:
            return self._total_at_once(xy, tag)
        total = np.zeros(len(xy))  # whole numbers, well under 2**53
        for own in np.unique(self.tag):
            rows = np.flatnonzero(tag == own) if own else np.arange(len(xy))
            for shape in np.unique(self.shape[self.tag == own]):
                group = (self.tag == own) & (self.shape == shape)
                points, weight = self.xy[group], self.weight[group].astype(float)
                for block in _blocks(rows, len(points)):
                    steps = kernel_steps(self.shapes[shape], points, xy[block])
                    total[block] += weight @ KERNEL_VALUES.take(steps)
        return total.astype(np.int64) >> SUM_SHIFT

    def _total_at_once(self, xy: Ints, tag: Ints) -> Ints:
        """With no loop over the groups, which would take longer than a few queries do."""
        shapes = self.shapes[self.shape]
        offsets = xy.T - self.xy[..., None]
        u, v = (np.abs(shapes[..., :2] @ offsets) >> shapes[..., 2:]).swapaxes(0, 1)
        takes_part = (self.tag[:, None] == 0) | (self.tag[:, None] == tag)
        total: Floats = self.weight @ (KERNEL_VALUES.take(_steps(u, v)) * takes_part)
        return total.astype(np.int64) >> SUM_SHIFT

    def nearest(self, xy: Ints, tag: Ints, beyond: int = -1) -> Ints:
        """Grid steps to the nearest point that takes part and is further off than `beyond`."""
        nearest = np.full(len(xy), FAR)
        x, y = xy.T.astype(np.int32)
        for own in np.unique(self.tag):
            rows = np.flatnonzero(tag == own) if own else np.arange(len(xy))
            points = self.xy[self.tag == own].astype(np.int32)
            for block in _blocks(rows, len(points)):
                distance = np.abs(points[:, :1] - x[block]) + np.abs(points[:, 1:] - y[block])
                if beyond >= 0:
                    distance[distance <= beyond] = FAR
                nearest[block] = np.minimum(nearest[block], distance.min(0))
        return nearest


def on_grid(offsets: Ints | Floats, lat_step: int, lon_step: int) -> Ints:
    """(n, 2) of north and east in millionths of a degree, as grid x and y."""
    steps = offsets[:, ::-1] // np.array([lon_step, lat_step])
    return np.clip(steps, -QUERY_REACH, QUERY_REACH).astype(np.int32)


def kernel_steps(shape: Ints, points: Ints, queries: Ints) -> Ints:
    """(points, queries): each pair's place in the kernel's table."""
    rows = []
    for east, north, shift in shape.tolist():
        own = (east * points[:, 0] + north * points[:, 1]).astype(np.int32)
        row = (east * queries[:, 0] + north * queries[:, 1]).astype(np.int32) - own[:, None]
        np.abs(row, out=row)
        row >>= shift
        rows.append(row)
    return _steps(*rows)


def _steps(u: Ints, v: Ints) -> Ints:
    """The format's estimate of the length of (u, v). It overwrites both."""
    longer = np.maximum(u, v)
    u += v  # 7 * longer + 4 * shorter = 3 * longer + 4 * (u + v)
    u <<= 2
    u += np.multiply(longer, 3, out=v)
    u >>= 3
    np.maximum(u, longer, out=u)
    steps: Ints = u.clip(np.int32(0), np.int32(SIZE - 1), out=u)
    return steps


def _blocks(rows: Ints, points: int) -> list[Ints]:
    size = max(1, _BLOCK // points)
    return [rows[start : start + size] for start in range(0, len(rows), size)]
