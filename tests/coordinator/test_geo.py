"""The flat Earth of a city, against PROJ's ellipsoid."""

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator import geo

ORIGINS = st.tuples(st.floats(-65, 65), st.sampled_from([-180, 179.99]) | st.floats(-180, 180))
STEPS = st.floats(-10_000, 10_000)


@given(ORIGINS, st.floats(0, 360), st.floats(10, 10_000))
def test_distances_are_the_ellipsoids(origin, bearing, metres):
    lon, lat, _ = pyproj.Geod(ellps="WGS84").fwd(origin[1], origin[0], bearing, metres)
    ends = geo.on_globe([origin[0], lat], [origin[1], lon])
    assert geo.metres_from(lat, lon, origin) == pytest.approx(metres, rel=0.007)
    assert np.linalg.norm(ends[1] - ends[0]) == pytest.approx(metres, rel=0.007)
    turn = np.degrees(np.arctan2(*geo.to_metres(lat, lon, origin)[::-1])) - bearing
    assert abs(geo.degrees_east(turn)) < 0.3


@given(ORIGINS, STEPS, STEPS)
def test_metres_come_back_from_degrees(origin, north, east):
    lat, lon = geo.from_metres(north, east, origin)
    assert abs(lon) <= 180
    assert geo.to_metres(lat, lon, origin) == pytest.approx((north, east), abs=1e-6)
