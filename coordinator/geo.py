"""Every step between degrees and metres.

Within a city the Earth is taken for flat, which is right to a few parts in a thousand. A file's
own coordinate system, and the lengths that are reported, go through PROJ.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coordinator.arrays import Floats

METRES_PER_DEGREE = 111_195  # of latitude
METRES_PER_E6 = METRES_PER_DEGREE / 1e6

Place = tuple[float, float]  # latitude and longitude
ToDegrees = Callable[[Floats, Floats], tuple[Floats, Floats]]  # x and y to longitude and latitude


class UnknownSystem(ValueError):
    """PROJ does not know this coordinate system, or cannot turn it into degrees."""


def east_scale(lat: ArrayLike) -> Any:
    """The length of a degree of longitude at each latitude, in degrees of latitude."""
    return np.maximum(np.cos(np.radians(lat)), 0.01)  # never 0, so that a pole can be divided by


def metres_per_e6(lat_e6: float) -> Floats:
    """The metres north and east in a millionth of a degree, at a latitude in millionths."""
    return np.array([1, east_scale(lat_e6 / 1e6)]) * METRES_PER_E6


def degrees_east(lon: ArrayLike, of: ArrayLike = 0) -> Any:
    """How far east of another each longitude lies, the short way round: -180 to 180."""
    return (np.subtract(lon, of) + 180) % 360 - 180


def to_metres(lat: ArrayLike, lon: ArrayLike, origin: Place) -> tuple[Any, Any]:
    """Metres north and east of an origin nearby."""
    north = np.subtract(lat, origin[0]) * METRES_PER_DEGREE
    return north, degrees_east(lon, origin[1]) * east_scale(origin[0]) * METRES_PER_DEGREE


def from_metres(north: ArrayLike, east: ArrayLike, origin: Place) -> tuple[Any, Any]:
    """The latitudes and longitudes that `to_metres` would give these for."""
    lat = origin[0] + np.divide(north, METRES_PER_DEGREE)
    lon = origin[1] + np.divide(east, METRES_PER_DEGREE) / east_scale(origin[0])
    return np.clip(lat, -90, 90), lon - 360 * np.round(lon / 360)


def metres_from(lat: ArrayLike, lon: ArrayLike, origin: Place) -> Any:
    """The distance of each place from an origin nearby."""
    return np.hypot(*to_metres(lat, lon, origin))


def on_globe(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """(n, 3) points in metres from the Earth's centre, to search for neighbours anywhere on it."""
    lat, lon = np.radians(lat), np.radians(lon)
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return unit * np.degrees(METRES_PER_DEGREE)


def step_metres(lat: Floats, lon: Floats) -> Floats:
    """The distance from each point to the next, on the WGS84 ellipsoid."""
    import pyproj

    return np.array(pyproj.Geod(ellps="WGS84").line_lengths(lon, lat) if len(lat) else [])


def coordinate_system(crs: str) -> Any:
    """The `pyproj.CRS` of a code such as EPSG:25833, or None for plain WGS84 degrees."""
    import pyproj

    try:
        system = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise UnknownSystem(crs) from None
    return None if system.equals("EPSG:4326", ignore_axis_order=True) else system


def to_wgs84(system: Any) -> ToDegrees:
    """The conversion from a `coordinate_system`, with the shift of its datum."""
    import pyproj

    try:
        return pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True).transform
    except pyproj.exceptions.ProjError:
        raise UnknownSystem(system.name) from None


def unprojecting(definition: str) -> ToDegrees:
    """The inverse of a projection in PROJ's words, on its own datum."""
    import pyproj

    try:
        projection = pyproj.Proj(definition)
    except pyproj.exceptions.ProjError:
        raise UnknownSystem(definition) from None
    return lambda x, y: projection(x, y, inverse=True)


def plane_around(origin: Place) -> ToDegrees:
    """The conversion from true metres east and north of a place, however far they reach."""
    return unprojecting(f"+proj=aeqd +lat_0={origin[0]} +lon_0={origin[1]} +ellps=WGS84")
