"""The file of doubtful matches between counts and roads, which a user corrects and passes back."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError
from coordinator.progress import log
from coordinator.tables.columns.numbers import is_missing, to_floats
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.formats.sources import Opener
from coordinator.tables.formats.text import Undecodable
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.inputs import is_input, reading_own_output
from coordinator.tables.outputs.writing import write_table
from coordinator.tables.roads.attributes import ROAD_CLASS, STREET
from coordinator.tables.roads.network import Roads
from coordinator.tables.sheet import Sheet

_FARTHEST_METRES = 200  # between a count and a road that the user names
_OWN_COLUMN = re.compile(
    r"sensor_id|lat|lon|name|edge|value|road|chance|(guess|other)(_street|_class|_metres)?"
)
_SAME_DEGREES = 1e-4  # a spreadsheet may round a position


def listed(
    options: pd.DataFrame, guesses: "pd.Series", places: pd.DataFrame, roads: Roads
) -> pd.DataFrame:
    """The table of doubtful matches: each place with its guessed road and the next best.

    The oddest count comes first. Roads go by their row in the file.
    """
    is_guess = options["road"] == guesses[options["place"]].to_numpy()
    first = options.drop_duplicates("place").set_index("place")
    table = places.loc[first.index].drop(columns=["bearing", "is_directed"]).assign(road=None)
    for prefix, rows in (("guess", options[is_guess]), ("other", options[~is_guess])):
        rows = rows.drop_duplicates("place").set_index("place")
        table[prefix] = pd.Series(roads.sheet.frame.index[rows["road"]], rows.index, "Int64")
        table[f"{prefix}_street"], table[f"{prefix}_class"] = rows["street"], rows["kind"]
        table[f"{prefix}_metres"] = rows["metres"].round(1)
    table = table.assign(road=table["guess"], chance=first["chance"].where(table["guess"].notna()))
    order = first["oddness"].sort_values(ascending=False, kind="stable").index
    return table.loc[order].round({"value": 1, "lat": 6, "lon": 6, "chance": 2})


def write(doubtful: pd.DataFrame, beside: Path, layout: Layout) -> None:
    """Lists the doubtful matches in a .matches.csv file beside an output.

    With none, it removes an earlier list. Corrections are never overwritten, nor is an input of
    that name.
    """
    if not layout.roads or (beside.exists() and not beside.is_file()):
        return
    path = beside.with_name(beside.name.removesuffix(".gz")).with_suffix(".matches.csv")
    if path.is_file() and layout.matches and path.samefile(layout.matches):
        return
    if is_input(path):
        log.warning(f"{path} is an input, so the doubtful matches are not listed there")
    elif path.is_file() and not _is_untouched(path):
        log.warning(f"{path} has your changes, which only count with --matches {path}")
    elif len(doubtful):
        write_table(doubtful, path)
        log.warning(f"{path} lists the doubtful matches; correct `road`, and give it as --matches")
    else:
        path.unlink(missing_ok=True)


def read(path: Path, places: pd.DataFrame, roads: Roads) -> pd.DataFrame:
    """Reads a corrected list of matches, as a table with a row for each place that it names.

    It has the `road` (NaN for none), the `lat` and `lon` on that road, and whether the match
    `is_changed`.
    """
    try:
        sheet = Opener(Layout(), ["road", "guess", "lat", "lon"]).sheet(path)
    except Undecodable:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as .xlsx") from None
    column = sheet.need_usual(["road"], "--matches takes the file that import or train wrote")
    if not len(sheet):
        return pd.DataFrame({"road": [], "lat": [], "lon": [], "is_changed": np.zeros(0, bool)})
    text = sheet.text(column)
    numbers = to_floats(text)
    road = roads.sheet.frame.index.get_indexer(numbers)
    if (unknown := (road < 0) & ~is_missing(text, Layout())).any():
        raise sheet.error(
            unknown, column, f"is no road's row in {roads.sheet.source}; give one, or none"
        )
    at = read_positions(sheet, Layout())
    if (nowhere := np.isnan(at.lat + at.lon)).any():
        raise sheet.error(nowhere, column, "is for a count with no lat and lon; add them")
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
        rows["is_changed"] = numbers != to_floats(sheet.text(guess))
        _check_same_roads(sheet, ~rows["is_changed"].to_numpy(), road, roads)
    row, place = _pairs(sheet, at.lat, at.lon, places)
    if (
        lost := rows["is_changed"].to_numpy() & ~np.isnan(road) & ~np.isin(rows["place"], row)
    ).any():
        raise sheet.error(lost, column, "is for no site of these counts; check its lat and lon")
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
    gap = pd.Series(
        np.hypot(
            places["lat"].to_numpy()[place] - lat[row], places["lon"].to_numpy()[place] - lon[row]
        )
    )
    is_nearest = (gap == gap.groupby(row).transform("min")).to_numpy()
    return row[is_nearest], place[is_nearest]


def _is_untouched(path: Path) -> bool:
    try:
        with reading_own_output():
            sheet = Opener(Layout(), ["road", "guess"]).sheet(path)
        road, guess = (sheet.text(sheet.need(name, "")) for name in ("road", "guess"))
    except InputError:
        return False
    return road.equals(guess) and all(map(_OWN_COLUMN.fullmatch, sheet.columns))
