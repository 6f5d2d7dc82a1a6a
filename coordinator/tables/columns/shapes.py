"""Measures of a column of shapely geometries."""

from typing import Any

import numpy as np
import shapely

from coordinator import geo
from coordinator.arrays import Floats


def middles(shapes: Any) -> tuple[Floats, Floats]:
    """x and y of each point, halfway along each line, and at the centre of anything else."""
    is_line = np.isin(shapely.get_type_id(shapes), (1, 5)) & ~shapely.is_empty(shapes)
    points = shapely.centroid(shapes)
    points[shapely.is_empty(points)] = None
    x, y = shapely.get_x(points), shapely.get_y(points)
    if is_line.any():
        # Lengths are taken on the ground, where a degree of longitude is the shorter one.
        latitude = np.median(y[is_line])
        squeeze = np.array([geo.east_scale(latitude) if abs(latitude) < 89 else 1, 1])
        lines = shapely.transform(shapes[is_line], lambda xy: xy * squeeze)
        halfway = shapely.line_interpolate_point(lines, 0.5, normalized=True)
        x[is_line], y[is_line] = shapely.get_x(halfway) / squeeze[0], shapely.get_y(halfway)
    return x, y


def lengths_km(shapes: Any) -> Floats:
    """The kilometres along each line given in degrees, without the gaps between its parts."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    steps = geo.step_metres(xy[:, 1], xy[:, 0])
    return np.bincount(owner[part[1:]], steps * (np.diff(part) == 0), len(shapes)) / 1000
