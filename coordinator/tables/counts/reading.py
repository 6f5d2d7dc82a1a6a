"""Any published file, or several, as one counts table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.locations import Locations
from coordinator.tables.columns.numbers import missing_marks, read_numbers
from coordinator.tables.columns.places import Places
from coordinator.tables.columns.times import time_columns, zone_at
from coordinator.tables.counts import reshaping
from coordinator.tables.counts.collected import IMPLIED, SOURCE
from coordinator.tables.counts.repeats import settle_repeats, sum_per
from coordinator.tables.formats.delimited import Undecodable
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.roads.attributes import DETAILS, ROAD_CLASS
from coordinator.tables.roads.joining import LINE_BEARING, join, site_labels
from coordinator.tables.roads.network import read_roads
from coordinator.tables.sheet import Sheet
from coordinator.tables.sumo.counts import read_run
from coordinator.tables.sumo.elements import is_xml

OWN_COLUMNS = ("sensor_id", "lat", "lon", "time", "value")
_FAR_KM = 50
_FAR_RATIO = 5  # times the reach of the other sites


def read_counts(
    sources: Sequence[Source], layout: Layout | None = None, covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """lat, lon and value; sensor_id and time if the files have them; then all other columns.

    Covariates get the names given and become numbers where they are; the rest stay as they were.
    """
    return read_matched(sources, layout or Layout(), covariates)[0]


def read_matched(
    sources: Sequence[Source], layout: Layout, covariates: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The counts, and those whose road is in doubt."""
    if (layout.matches or layout.roads_crs) and not layout.roads:
        raise InputError("--matches and --roads-crs belong to --roads; give that too")
    if layout.wide and not layout.locations:
        raise InputError("--wide needs --locations FILE, which says where each column's site is")
    locations = Locations(layout.locations, layout) if layout.locations else None
    wanted = [name for name in covariates if not (layout.roads and name == ROAD_CLASS)]
    run = [source for source in sources if isinstance(source, Path) and is_xml(source)]
    tables = [source for source in sources if not (isinstance(source, Path) and source in run)]
    sheets = [sheet for source in tables for sheet in _sheets(source, layout)]
    sheets += [read_run(run, layout)] if run else []
    parts = [_read_sheet(sheet, layout, locations, wanted) for sheet in sheets]
    source = some((sheet.source for sheet in sheets), 2)
    for name in ("sensor_id", "time"):
        if len({name in part for part in parts}) > 1:
            lacking = next(
                sheet.source for sheet, part in zip(sheets, parts, strict=True) if name not in part
            )
            raise InputError(f"{lacking} has no {name}, but other files do; import them apart")
    counts = pd.concat(parts, ignore_index=True)
    if (layout.sum or layout.mean or layout.per) and IMPLIED in set(counts.get(SOURCE, ())):
        raise InputError(
            f"{source} has implied values, which cannot be summed; train on it as it is"
        )
    if len(counts):
        zone = zone_at(counts["lat"], counts["lon"], layout.timezone) if "time" in counts else "UTC"
        counts = settle_repeats(counts, layout, wanted, source, zone)
    if (partial := counts["value"].isna()).any():
        log.warning(f"{source}: left out {partial.sum():,} sums with a part missing")
        counts = counts[~partial]
    if layout.per and len(counts):
        counts = sum_per(counts, layout.per, source)
    if counts.empty:
        raise InputError(f"{source} has no usable rows; each needs a position and a value")
    doubtful = pd.DataFrame()
    if layout.roads:
        joined = join(counts, read_roads(layout.roads, layout), layout, set(wanted) & set(DETAILS))
        counts, on_a_road, doubtful = joined.table, joined.on_a_road, joined.doubtful
        counts, is_summed = _both_directions(counts, joined.opposites, layout, source)
        if layout.on_roads and not on_a_road.all():
            log.warning(f"{source}: left out {(~on_a_road).sum():,} rows that lie on no road")
        counts = counts[~is_summed & (on_a_road | (not layout.on_roads))]
    _point_out_far_sites(counts, source)
    return counts.reset_index(drop=True), doubtful


def describe(counts: pd.DataFrame) -> str:
    """Enough to see at a glance whether a file was read as meant."""
    sites = (
        counts["sensor_id"].nunique()
        if "sensor_id" in counts
        else len(counts[["lat", "lon"]].drop_duplicates())
    )
    lat, lon, value = counts["lat"], counts["lon"], counts["value"]
    north_km = (lat.max() - lat.min()) * 111.2
    east_km = (lon.max() - lon.min()) * 111.2 * np.cos(np.radians(lat.mean()))
    period = (
        f"{counts['time'].min():%Y-%m-%d %H:%M} to {counts['time'].max():%Y-%m-%d %H:%M}"
        if "time" in counts
        else "none"
    )
    return (
        f"rows    {len(counts):,}\n"
        f"sites   {sites:,}\n"
        f"period  {period}\n"
        f"extent  latitude {lat.min():.5f} to {lat.max():.5f}, longitude {lon.min():.5f} to "
        f"{lon.max():.5f} ({north_km:,.1f} by {east_km:,.1f} km)\n"
        f"values  {value.min():,.10g} to {value.max():,.10g}, median {value.median():,.6g}, "
        f"sum {value.sum():,.2f}"
    )


def _both_directions(
    counts: pd.DataFrame, opposites: Ints, layout: Layout, source: str
) -> tuple[pd.DataFrame, Bools]:
    """A two-way road carries the sum. Also the rows that have gone into another."""
    first, second = opposites.T
    values, is_summed = counts["value"].to_numpy(copy=True), np.zeros(len(counts), bool)
    if not len(first) or layout.mean:
        return counts, is_summed
    told = f"{source}: {len(first):,} pairs of sites count the two directions of a road"
    names = site_labels(counts.iloc[first])
    if counts.duplicated(counts.columns.intersection(["sensor_id", "lat", "lon"])).any():
        log.warning(f"{told} ({names}); give each pair one name and --sum, or figures are for one")
        return counts, is_summed
    log.warning(f"{told}, and are added up ({names}); --mean keeps them apart")
    values[first], is_summed[second] = values[first] + values[second], True
    return counts.assign(value=values), is_summed


def _sheets(source: Source, layout: Layout) -> list[Sheet]:
    try:
        return Opener(layout).sheets(source)
    except Undecodable as error:
        # The right encoding would only lead to the next message, so both come at once.
        if not (layout.locations or layout.position or error.may_have_positions):
            raise InputError(
                f"{error}. It has no coordinates either; --locations supplies them"
            ) from None
        raise


def _read_sheet(
    sheet: Sheet, layout: Layout, locations: Locations | None, covariates: Sequence[str]
) -> pd.DataFrame:
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each count")
    sheet = _lengthened(reshaping.select(sheet, list(layout.where)), layout, locations)
    places = Places(sheet, layout, locations)
    if reshaping.VALUE in sheet.frame:
        column = reshaping.VALUE
    elif layout.value:
        column = sheet.need(layout.value, "--value")
    else:
        column = sheet.need_usual(names.VALUE, "name the column of counts with --value")
        likely = [name for usual in names.VALUE if (name := sheet.find([usual]))]
        if len(likely) > 1 and names.plain(column) != "value":
            raise InputError(
                f"{sheet.source}: the counts may be {' or '.join(likely)}; choose with --value"
            )
    if guessed := [
        name
        for name in (*places.used, column)
        if name not in (*OWN_COLUMNS, *layout.named_columns())
        and name in sheet.columns
        and name not in (reshaping.SITE, reshaping.VALUE)
    ]:
        log.warning(f"{sheet.source}: reading the columns {some(guessed, 8)}, by their names")
    values = read_numbers(sheet, column, layout, places.decimal)
    marked = missing_marks(sheet, column, values, layout)
    places.add_covariates(dict.fromkeys(covariates))
    # A missing part stays until the sums are made, so that its sum is missing too.
    table = places.table.assign(value=np.where(marked, np.nan, values))
    table = table[
        [
            *(name for name in OWN_COLUMNS if name in table),
            *(name for name in table if name not in OWN_COLUMNS),
        ]
    ]
    for name in places.sheet.columns:
        if name not in (*places.used, column, reshaping.SECONDS):
            table[f"{name}_input" if name in table or name in OWN_COLUMNS else name] = (
                places.sheet.frame[name].array
            )

    if layout.roads and places.shapes is not None:
        table[LINE_BEARING] = places.line_bearings()
    no_site = (
        (table["sensor_id"] == "").to_numpy(bool)
        if "sensor_id" in table
        else np.zeros(len(table), bool)
    )
    if no_site.any() and not locations:  # a position is name enough
        table["sensor_id"] = np.where(
            no_site,
            table["lat"].astype("str") + " " + table["lon"].astype("str"),
            table["sensor_id"],
        )
    causes = {
        "no site": no_site & bool(locations),
        "a site that --locations does not list" if locations else "no position": np.isnan(
            table["lat"] + table["lon"]
        ),
        "the position 0,0": places.nowhere,
        "no time": table["time"].isna() if "time" in table else np.zeros(len(table), bool),
        "an empty value": np.isnan(values) & (not layout.sum),
        f"the missing mark {some(f'{each:g}' for each in np.unique(values[marked]))}": marked
        & (not layout.sum),
    }
    return table[sheet.sift(causes)]


def _lengthened(sheet: Sheet, layout: Layout, locations: Locations | None) -> Sheet:
    if not (layout.wide or layout.intervals):
        return sheet
    if not (times := time_columns(sheet, layout)):
        raise InputError(f"{sheet.source}: name the column of dates with --time")
    if layout.intervals:
        return reshaping.stack_intervals(sheet, layout.intervals)
    assert locations is not None
    sites = pd.Series([name for name in sheet.columns if name not in times], dtype="str")
    located = locations.join(sites)["lat"].notna()
    if not located.all():
        log.warning(
            f"{sheet.source}: left out {(~located).sum():,} of {len(sites):,} columns with no "
            f"location ({some(sites[~located], 3)})"
        )
    if not located.any():
        raise InputError(
            f"{sheet.source}: no column is a site of {locations.sheet.source}; check --site"
        )
    return reshaping.stack_sites(sheet, sites[located].tolist(), times)


def _point_out_far_sites(counts: pd.DataFrame, source: str) -> None:
    places = counts.drop_duplicates(["lat", "lon"])
    if len(places) < 4:
        return
    lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
    east = ((lon - np.median(lon) + 180) % 360 - 180) * np.cos(np.radians(np.median(lat)))
    km = 111.2 * np.hypot(lat - np.median(lat), east)
    far = km > max(_FAR_KM, _FAR_RATIO * np.quantile(km, 0.9, method="lower"))
    if far.any():
        log.warning(
            f"{source}: kept {far.sum():,} of {len(places):,} sites that lie far from the others, "
            f"up to {km.max():,.0f} km; check {site_labels(places[far])}"
        )
