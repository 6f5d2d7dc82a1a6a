"""A road network, and the class that it gives each counted site."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Bools
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.layout import Layout
from coordinator.tables.positions import Positions, read_positions
from coordinator.tables.sheet import Sheet
from coordinator.tables.sources import Opener

ROAD_CLASS = "road_class"
REACH_METRES = 25
_DOUBT_METRES = 3  # a road of another class that is nearly as close
_METRES_PER_DEGREE = 111_195
# OpenStreetMap's ways that carry no motor traffic.
_NO_ROADS = {"footway", "path", "cycleway", "steps", "pedestrian", "bridleway", "corridor"}
_NO_ROADS |= {"platform", "elevator", "proposed", "construction", "abandoned", "razed"}


@dataclass(frozen=True)
class Roads:
    sheet: Sheet
    positions: Positions  # the lines and their middles
    classes: "pd.Series | None"

    def classes_at(self, table: pd.DataFrame) -> tuple["pd.Series", Bools]:
        """For each row, the class of the nearest road, and whether one is within reach."""
        if self.classes is None:
            raise InputError(
                f"{self.sheet.source} has no road class among {some(self.sheet.columns, 8)}; "
                "name its column with --road-class"
            )
        which = table.groupby(["lat", "lon"], sort=False, dropna=False).ngroup().to_numpy()
        places = table.iloc[np.unique(which, return_index=True)[1]]
        scale = (
            np.array([np.cos(np.radians(np.median(self.positions.lat))), 1]) * _METRES_PER_DEGREE
        )
        lines = shapely.transform(self.positions.shapes, lambda xy: xy * scale)
        points = shapely.points(places[["lon", "lat"]].fillna(0).to_numpy() * scale)
        place, road = shapely.STRtree(lines).query(points, "dwithin", REACH_METRES)
        near = pd.DataFrame({"place": place, "class": self.classes.to_numpy()[road]})
        near["metres"] = shapely.distance(points[place], lines[road])
        near = near.sort_values(["place", "metres", "class"]).drop_duplicates(["place", "class"])
        behind = near["metres"] - near.groupby("place")["metres"].transform("first")
        doubtful = near["place"][near["place"].duplicated() & (behind < _DOUBT_METRES)].unique()
        best = near.drop_duplicates("place").set_index("place")["class"].reindex(range(len(places)))
        if best.isna().all():
            raise InputError(
                f"no site lies within {REACH_METRES} m of a road in {self.sheet.source}; "
                "check that both files show the same place"
            )
        _tell(
            places,
            np.flatnonzero(best.isna()),
            f"have no road within {REACH_METRES} m, and so no class",
        )
        _tell(places, doubtful, "have a doubtful class, as a road of another is nearly as close")
        found = best.take(which).set_axis(table.index)
        return found.fillna("").astype("str"), found.notna().to_numpy()


def read_roads(path: Path, layout: Layout) -> Roads:
    """The options for the counts' file do not apply, but for those that a road file lacks."""
    sheet = (
        Opener(Layout(), names.KNOWN + names.ROAD_CLASS).sheet(path)
        if path.suffix != ".shp"
        else (Opener(Layout(encoding=layout.encoding)).sheet(path))
    )
    column = (
        sheet.need(layout.road_class, "--road-class")
        if layout.road_class
        else sheet.find(names.ROAD_CLASS)
    )
    if column and names.plain(column) in ("highway", "fclass"):
        kinds = sheet.text(column)
        if not (unused := (kinds.isin(_NO_ROADS) | (kinds == "")).to_numpy(bool)).all():
            sheet = sheet.without(unused, "no road for motor traffic")
    if not len(sheet):
        raise InputError(f"{path} has no roads; check the file")
    own = Layout(crs=layout.crs if not sheet.crs and path.suffix in (".shp", ".zip") else None)
    positions = read_positions(sheet, own)
    is_line = _is_line(positions.shapes, len(sheet))
    if not is_line.any():
        raise InputError(f"{path} has no lines; --roads takes a file of roads")
    if not is_line.all():
        sheet = sheet.without(~is_line, "no line")
        positions = read_positions(sheet, own)
    return Roads(sheet, positions, sheet.text(column) if column else None)


def _is_line(shapes: Any, count: int) -> Bools:
    if shapes is None:
        return np.zeros(count, bool)
    lines: Bools = np.isin(shapely.get_type_id(shapes), (1, 5)) & ~shapely.is_empty(shapes)
    return lines


def _tell(places: pd.DataFrame, which: Any, what: str) -> None:
    if len(which):
        log.warning(
            f"{len(which):,} of {len(places):,} positions {what} "
            f"({site_labels(places.iloc[which])})"
        )


def site_labels(rows: pd.DataFrame) -> str:
    if "sensor_id" in rows:
        return some(rows["sensor_id"], 3)
    return some(
        (f"{lat:.5f} {lon:.5f}" for lat, lon in zip(rows["lat"], rows["lon"], strict=True)), 3
    )
