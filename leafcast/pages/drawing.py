"""Maps as SVG, whose lines can be pointed at and zoomed into."""

from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex
from numpy.typing import ArrayLike

from coordinator.arrays import Floats

SIZE = 10_000


class Canvas:
    """Takes degrees to whole-number coordinates, with north up."""

    def __init__(self, shapes: Any) -> None:
        self._west, south, east, self._north = shapely.total_bounds(shapes)
        squeeze = np.cos(np.radians((south + self._north) / 2))
        longer = max((east - self._west) * squeeze, self._north - south, 1e-4)
        self._scale = np.array([squeeze, -1]) * SIZE / longer
        width, height = self.xy(np.array([[east, south]]))[0]
        self.view_box = f"-200 -200 {width + 400:.0f} {height + 400:.0f}"

    def xy(self, lon_lat: Floats) -> Floats:
        placed: Floats = np.rint((lon_lat - np.array([self._west, self._north])) * self._scale)
        return placed

    def paths(self, shapes: Any) -> list[str]:
        """SVG path data for each shape. A point is a line of no length, which round caps show."""
        shapes = np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
        parts, owner = shapely.get_parts(
            shapely.simplify(shapely.transform(shapes, self.xy), 1.5), return_index=True
        )
        paths = [""] * len(shapes)
        for part, row in zip(parts, owner.tolist(), strict=True):
            xy = shapely.get_coordinates(part).astype(int)
            paths[row] += "M" + " ".join(map(str, xy.ravel().tolist())) + "h0"
        return paths


def colours(values: ArrayLike, scale: Normalize, palette: str) -> list[str]:
    shades = colormaps[palette].with_extremes(bad="#c8ced4")(scale(np.ma.masked_invalid(values)))
    return [to_hex(shade) for shade in shades]


def legend(scale: Normalize, palette: str) -> list[tuple[str, str]]:
    """Six colours with the values that they stand for."""
    values = np.asarray(scale.inverse(np.linspace(0, 1, 6)))
    labels = [
        f"{float(f'{value:.2g}'):,.12g}" if values[-1] > 2 * values[0] else f"{value:,.4g}"
        for value in values
    ]
    return list(zip(colours(values, scale, palette), labels, strict=True))
