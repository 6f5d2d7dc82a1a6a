"""Classes, and their colours as the colour-blind see them."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from leafcast.pages.webmap.scales import MOST_CLASSES, Scale

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
EYES = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
GROUND, BREAKS = "#f6f8f9", list(range(MOST_CLASSES - 1))


def seen(colours, eye):
    """In CIELAB, where 2.3 is just noticeable."""
    rgb = np.array([to_rgb(each) for each in colours])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.clip(linear @ np.transpose(EYES[eye]), 0, 1) @ TO_XYZ.T / TO_XYZ.sum(1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("eye", EYES)
def test_every_two_colours_of_a_legend_differ_and_stand_out_from_the_ground(eye):
    scales = [Scale.at(BREAKS), Scale.at(BREAKS, "doubt"), Scale.signed([-5, 9])]
    for scale in scales:
        pairs = combinations(seen([GROUND, *scale.colours], eye), 2)
        assert min(np.linalg.norm(one - other) for one, other in pairs) > 10
    for scale in scales[:2]:
        assert np.all(np.diff(seen(scale.colours, eye)[:, 0]) < -2.3)


@pytest.mark.parametrize(
    "values",
    [[0, 0], [7], [np.nan], [np.inf, 3], [-3.2, -3.1], [0] * 99 + [1e9], np.geomspace(1, 1e5)],
)
def test_any_values_get_rising_breaks(values):
    for scale in (Scale.of(values, decimals=2), Scale.signed(values)):
        assert np.isfinite(scale.breaks).all() and np.all(np.diff(scale.breaks) > 0)
        assert len(scale.colours) == len(scale.breaks) + 1 > 1
