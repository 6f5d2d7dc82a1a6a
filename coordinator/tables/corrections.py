"""The file of doubtful matches between counts and roads, which a user corrects and passes back."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError
from coordinator.progress import log
from coordinator.tables.attributes import ROAD_CLASS, STREET
from coordinator.tables.layout import Layout
from coordinator.tables.numbers import read_numbers
from coordinator.tables.positions import read_positions
from coordinator.tables.roads import Roads
from coordinator.tables.sheet import Sheet
from coordinator.tables.sources import Opener
from coordinator.tables.writing import write_table

_FARTHEST_METRES = 200  # between a count and a road that the user names
_SAME_DEGREES = 2e-5  # a spreadsheet may round a position


def listed(options: pd.DataFrame, places: pd.DataFrame, roads: Roads) -> pd.DataFrame:
    """A row for each place in `options`, the busiest first. Roads go by their row in the file."""
    turn = options.groupby("place").cumcount()
    first = options[turn == 0].set_index("place")
    table = places.loc[first.index].drop(columns=["bearing", "is_directed"])
    table["road"] = roads.sheet.frame.index[first["road"]]
    for prefix, rows in (("guess", first), ("other", options[turn == 1].set_index("place"))):
        table[prefix] = pd.Series(roads.sheet.frame.index[rows["road"]], rows.index, "Int64")
        table[f"{prefix}_street"], table[f"{prefix}_class"] = rows["street"], rows["kind"]
        table[f"{prefix}_metres"] = rows["metres"].round(1)
    table = table.assign(chance=first["chance"].round(2)).round({"value": 1, "lat": 6, "lon": 6})
    return table.sort_values("value", ascending=False, kind="stable")


def write(doubtful: pd.DataFrame, beside: Path, layout: Layout) -> None:
    """Corrections are never overwritten."""
    if not layout.roads or (beside.exists() and not beside.is_file()):
        return
    path = beside.with_name(beside.name.removesuffix(".gz")).with_suffix(".matches.csv")
    if path.is_file() and layout.matches and path.samefile(layout.matches):
        return
    if path.is_file() and not _is_untouched(path):
        log.warning(f"{path} has corrections, which only count with --matches {path}")
    elif len(doubtful):
        write_table(doubtful, path)
        log.warning(f"{path} lists the doubtful matches; correct `road`, and give it as --matches")
    else:
        path.unlink(missing_ok=True)


def read(path: Path, places: pd.DataFrame, roads: Roads) -> pd.DataFrame:
    """By place: its `road` (NaN for none), the lat and lon on it, and whether it `is_changed`."""
    sheet = Opener(Layout(), ["road", "guess", "lat", "lon"]).sheet(path)
    column = sheet.need_usual(["road"], "--matches takes the file that import or train wrote")
    if not len(sheet):
        return pd.DataFrame({"road": [], "lat": [], "lon": [], "is_changed": np.zeros(0, bool)})
    numbers = read_numbers(sheet, column, Layout())
    road = roads.sheet.frame.index.get_indexer(numbers)
    if (unknown := (road < 0) & ~np.isnan(numbers)).any():
        raise sheet.error(unknown, column, f"is no road's row in {roads.sheet.source}; mend it")
    at = read_positions(sheet, Layout())
    road = np.where(road < 0, np.nan, roads.originals[road])
    rows = pd.DataFrame({"road": road, "place": range(len(sheet))})
    near = roads.near(at.lat, at.lon, _FARTHEST_METRES).astype({"road": float})
    rows = rows.merge(near[["place", "road", "lat", "lon"]], how="left")
    if (far := (rows["road"].notna() & rows["lat"].isna()).to_numpy()).any():
        raise sheet.error(
            far, column, f"is over {_FARTHEST_METRES} m from the count; check it, and --roads"
        )
    rows["is_changed"] = True
    if guess := sheet.find(["guess"]):
        rows["is_changed"] = numbers != read_numbers(sheet, guess, Layout())
        _check_same_roads(sheet, ~rows["is_changed"].to_numpy(), road, roads)
    row, place = _pairs(sheet, at.lat, at.lon, places)
    if missing := len(sheet) - len(np.unique(row)):
        log.warning(f"{path}: {missing:,} rows name no site of these counts")
    chosen = rows.drop(columns="place").iloc[row].set_axis(place)
    return chosen[~chosen.index.duplicated(keep="last")]


def _check_same_roads(sheet: Sheet, kept: "np.ndarray", road: "np.ndarray", roads: Roads) -> None:
    """Rows name other roads once the file of roads has changed."""
    for name, title in ((STREET, "guess_street"), (ROAD_CLASS, "guess_class")):
        if column := sheet.find([title]):
            now = roads.text(name)[np.nan_to_num(road).astype(int)]
            differs = kept & (sheet.text(column).to_numpy(object) != now)
            if 2 * differs.sum() > kept.sum():
                raise sheet.error(differs, column, f"is not what {roads.sheet.source} has there")


def _pairs(
    sheet: Sheet, lat: "np.ndarray", lon: "np.ndarray", places: pd.DataFrame
) -> tuple["np.ndarray", "np.ndarray"]:
    """Rows with the places that they mean: at their position, and of their name if several are."""
    sites = shapely.STRtree(shapely.points(places[["lon", "lat"]].fillna(0).to_numpy()))
    row, place = sites.query(shapely.points(lon, lat), "dwithin", _SAME_DEGREES)
    key = "sensor_id" if "sensor_id" in places else "name"
    if column := sheet.find([key]):
        same = sheet.text(column).to_numpy(object)[row] == places[key].to_numpy(object)[place]
        keep = same | ~np.isin(row, row[same])
        row, place = row[keep], place[keep]
    return row, place


def _is_untouched(path: Path) -> bool:
    try:
        sheet = Opener(Layout(), ["road", "guess"]).sheet(path)
        road, guess = (sheet.text(sheet.need(name, "")) for name in ("road", "guess"))
    except InputError:
        return False
    return road.equals(guess)
