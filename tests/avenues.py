"""For tests of streets and road maps: a generated town whose every road has a known count."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from pyproj import Transformer

from coordinator.tables.outputs.writing import write_table

SYSTEM = "EPSG:25833"
PIECE_METRES, APART_METRES = 150, 120
_ORIGIN = np.array([390_000, 5_820_000])
_TO_DEGREES = Transformer.from_crs(SYSTEM, "EPSG:4326", always_xy=True)
_USUAL = {"primary": 16_000, "tertiary": 4000, "residential": 600}


def degrees(east, north):
    """lat and lon, of metres from the town's corner."""
    return _TO_DEGREES.transform(_ORIGIN[0] + np.asarray(east), _ORIGIN[1] + np.asarray(north))[
        ::-1
    ]


def avenues(count=24, pieces=16, seed=0):
    """Avenues run north. Each has a level of its own, and one-way streets carry half."""
    rng = np.random.default_rng(seed)
    avenue, piece = np.divmod(np.arange(count * pieces), pieces)
    kind = np.array(["primary", "residential", "tertiary", "residential"])[avenue % 4]
    oneway = (rng.random(count) < 0.4)[avenue]
    lanes = np.where(kind == "residential", 1, rng.integers(2, 5, len(avenue)))
    level = np.vectorize(_USUAL.get)(kind) * rng.lognormal(0, 0.3, count)[avenue]
    value = level * np.where(oneway, 0.5, 1) * lanes**0.5 * rng.lognormal(0, 0.15, len(avenue))
    east, north = avenue * APART_METRES, piece * PIECE_METRES
    lat, lon = degrees(east, north + PIECE_METRES / 2)
    table = {"lat": lat.round(6), "lon": lon.round(6), "value": value.round(), "highway": kind}
    return pd.DataFrame(table).assign(
        name=[f"Avenue {each + 1}" for each in avenue],
        lanes=lanes,
        oneway=np.where(oneway, "yes", "no"),
        east=east,
        north=north,
    )


def lines(town, in_metres=False):
    xy = town[["east", "north"]].to_numpy()[:, None] + np.array([[0, 0], [0, PIECE_METRES]])
    return shapely.linestrings(
        xy + _ORIGIN if in_metres else np.dstack(degrees(*xy.T)[::-1]).swapaxes(0, 1)
    )


def write_roads(town, path="roads.geojson", shapes=None):
    columns = town.drop(columns=["lat", "lon", "value", "east", "north"])
    write_table(columns, Path(path), lambda: lines(town) if shapes is None else shapes)


def write_counts(town, *columns, path="counts.csv"):
    town[["lat", "lon", "value", *columns]].to_csv(path, index=False)
