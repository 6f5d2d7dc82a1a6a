"""Positions as integers, and the stretch of the map that a model answers for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coordinator.arrays import Bools, Floats, Ints
from coordinator.geo import METRES_PER_E6, east_scale, metres_per_e6
from edge.expert.cell import FULL_CIRCLE_E6

MIN_MARGIN_METRES = 5000
MARGIN_SHARE = 0.25  # of the longer side of the sites' extent


def to_e6(degrees: ArrayLike) -> Ints:
    """Degrees as whole millionths of a degree, the unit of every position in a model."""
    return np.rint(np.asarray(degrees, float) * 1e6).astype(np.int64)


def metres(positions: Ints | Floats, origin: Ints | Floats) -> Floats:
    """(n, 2) of latitude and longitude in millionths, as metres north and east of an origin."""
    return (positions - origin) * metres_per_e6(origin[0])


def degrees(positions: Ints | Floats) -> tuple[Floats, Floats]:
    """The latitudes and longitudes in degrees, from (n, 2) positions in millionths."""
    lat, lon = positions[:, 0] / 1e6, positions[:, 1] / 1e6
    return lat, np.where(lon > 180, lon - 360, lon)


@dataclass(frozen=True)
class Area:
    """The rectangle that a model answers for, in millionths of a degree.

    Longitudes run east from the seam, a meridian far from every site, and past 180 if need be.
    """

    seam_degrees: int
    south: int
    north: int
    west: int
    east: int

    @classmethod
    def around(cls, lat: ArrayLike, lon: ArrayLike) -> "Area":
        """The extent of these sites, given in degrees, with a margin on every side."""
        lat_e6, lon_e6 = to_e6(lat), to_e6(lon)
        seam = _seam_degrees(lon_e6)
        lon_e6 = _unwrap(lon_e6, seam)
        south, north, west, east = map(
            int, (lat_e6.min(), lat_e6.max(), lon_e6.min(), lon_e6.max())
        )
        longer = max(north - south, (east - west) * east_scale((north + south) / 2e6))
        margin = int(max(MIN_MARGIN_METRES / METRES_PER_E6, MARGIN_SHARE * longer)) + 1
        sideways = int(margin / east_scale(max(abs(south), abs(north)) / 1e6)) + 1
        return cls(
            seam,
            max(south - margin, -90_000_000),
            min(north + margin, 90_000_000),
            max(west - sideways, seam * 1_000_000),
            min(east + sideways, seam * 1_000_000 + FULL_CIRCLE_E6),
        )

    @property
    def centre(self) -> Ints:
        """(2,): the position in the middle, from which the tree's scores are measured."""
        return np.array([(self.south + self.north) // 2, (self.west + self.east) // 2])

    @property
    def corners(self) -> Ints:
        """(4, 2): the positions of the corners, anticlockwise from the south-west."""
        south, north, west, east = self.south, self.north, self.west, self.east
        return np.array([[south, west], [south, east], [north, east], [north, west]])

    def positions(self, lat: ArrayLike, lon: ArrayLike) -> Ints:
        """Degrees as (n, 2) positions: latitude and longitude in millionths."""
        return np.column_stack([to_e6(lat), _unwrap(to_e6(lon), self.seam_degrees)])

    def holds(self, positions: Ints) -> Bools:
        """Whether each of (n, 2) positions lies in the area or on its edge."""
        lat, lon = positions.T
        inside: Bools = (
            (self.south <= lat) & (lat <= self.north) & (self.west <= lon) & (lon <= self.east)
        )
        return inside


def _unwrap(lon_e6: Ints, seam_degrees: int) -> Ints:
    return np.where(lon_e6 < seam_degrees * 1_000_000, lon_e6 + FULL_CIRCLE_E6, lon_e6)


def _seam_degrees(lon_e6: Ints) -> int:
    """The meridian in the middle of the widest stretch that has no site."""
    used = np.unique(lon_e6 // 1_000_000)
    gaps = np.diff(used, append=used[0] + 360)
    widest = int(gaps.argmax())
    return int(used[widest] + (gaps[widest] + 1) // 2 + 180) % 360 - 180
