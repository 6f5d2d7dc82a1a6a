"""Any published file, or several, as one counts table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, some
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.codes import spelt_out
from coordinator.tables.columns.locations import Locations
from coordinator.tables.columns.times.zones import check_zone
from coordinator.tables.counts import rows
from coordinator.tables.counts.collected import IMPLIED, SOURCE
from coordinator.tables.counts.intervals import sum_per
from coordinator.tables.counts.parts import FILE
from coordinator.tables.counts.repeats import settle_positions, settle_repeats
from coordinator.tables.counts.series import times_of
from coordinator.tables.counts.summary import point_out_far_sites
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.formats.text import Undecodable
from coordinator.tables.layout import Layout
from coordinator.tables.roads.attributes import DETAILS, ROAD_CLASS
from coordinator.tables.roads.joining import join, site_labels
from coordinator.tables.roads.network import read_roads
from coordinator.tables.sheet import Sheet
from coordinator.tables.sumo.counts import read_run
from coordinator.tables.sumo.elements import is_xml


def read_counts(
    sources: Sequence[Source], layout: Layout | None = None, covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """Reads files or data frames into one counts table, as docs/tables.md describes it.

    Its columns are `lat`, `lon` and `value`, with `sensor_id` and `time` if the files have them,
    and then all others. Covariates get the names given and become numbers where they are; the rest
    stay as they were.
    """
    return with_sites_as_text(read_matched(sources, layout or Layout(), covariates)[0])


def with_sites_as_text(counts: pd.DataFrame) -> pd.DataFrame:
    """The counts with `sensor_id` as plain text, where it was categorical."""
    return (
        counts.assign(sensor_id=spelt_out(counts["sensor_id"])) if "sensor_id" in counts else counts
    )


def read_matched(
    sources: Sequence[Source], layout: Layout, covariates: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `read_counts`, with a second table of the sites whose road is in doubt.

    To save memory, `sensor_id` may be categorical, with its categories in order of name.
    """
    if (layout.matches or layout.roads_crs or layout.on_roads) and not layout.roads:
        raise InputError("--on-roads, --matches and --roads-crs belong to --roads; give that too")
    if layout.wide and not layout.locations:
        raise InputError("a wide table does not say where its sites are; give --locations FILE")
    wanted = [name for name in covariates if not (layout.roads and name == ROAD_CLASS)]
    run = [source for source in sources if isinstance(source, Path) and is_xml(source)]
    tables = [source for source in sources if not (isinstance(source, Path) and source in run)]
    sheets = [sheet for source in tables for sheet in _sheets(source, layout)]
    sheets += [read_run(run, layout)] if run else []
    locations = Locations(layout.locations, layout) if layout.locations else None
    sheets = [rows.selected(sheet, layout) for sheet in sheets]
    parts = [
        rows.read_rows(sheet, time, own, locations, wanted)
        for sheet, (time, own) in zip(sheets, times_of(sheets, layout, wanted), strict=True)
    ]
    source = some((sheet.source for sheet in sheets), 2)
    for name in ("sensor_id", "time"):
        if len({name in part for part in parts}) > 1:
            lacking = next(
                sheet.source for sheet, part in zip(sheets, parts, strict=True) if name not in part
            )
            raise InputError(f"{lacking} has no {name}, but other files do; import them apart")
    counts = pd.concat(parts, ignore_index=True)
    numbers = np.arange(len(parts), dtype=np.min_scalar_type(len(parts)))
    counts = counts.assign(**{FILE: numbers.repeat(list(map(len, parts)))})
    del sheets, parts
    if (layout.sum or layout.mean or layout.per) and IMPLIED in set(counts.get(SOURCE, ())):
        raise InputError(
            f"{source} has implied values, which cannot be summed; train on it as it is"
        )
    if len(counts):
        if "time" in counts and layout.timezone:
            check_zone(layout.timezone)
        counts = settle_repeats(counts, layout, wanted, source)
    if "time" in counts or counts.empty:
        counts = _whole(counts, source)
    if layout.per:
        counts = _whole(sum_per(counts, layout.per, source), source)
    doubtful = pd.DataFrame()
    if layout.roads:
        counts = with_sites_as_text(counts)
        joined = join(counts, read_roads(layout.roads, layout), layout, set(wanted) & set(DETAILS))
        counts, on_a_road, doubtful = joined.table, joined.on_a_road, joined.doubtful
        counts, is_summed = _both_directions(counts, joined.opposites, layout, source)
        if layout.on_roads and not on_a_road.all():
            log.warning(
                f"{source}: left out "
                f"{number_of((~on_a_road).sum(), 'row that lies', 'rows that lie')} on no road"
            )
        counts = counts[~is_summed & (on_a_road | (not layout.on_roads))]
    counts = _whole(settle_positions(counts, layout, wanted, source), source)
    point_out_far_sites(counts, source)
    return counts.drop(columns=FILE).reset_index(drop=True), doubtful


def _whole(counts: pd.DataFrame, source: str) -> pd.DataFrame:
    """Without the sums that lack a part."""
    if (partial := counts["value"].isna()).any():
        log.warning(f"{source}: left out {number_of(partial.sum(), 'sum')} with a part missing")
        counts = counts[~partial]
    if counts.empty:
        raise InputError(f"{source} has no usable rows; each needs a position and a value")
    return counts


def _both_directions(
    counts: pd.DataFrame, opposites: Ints, layout: Layout, source: str
) -> tuple[pd.DataFrame, Bools]:
    """A two-way road carries the sum. Also the rows that have gone into another."""
    first, second = opposites.T
    values, is_summed = counts["value"].to_numpy(copy=True), np.zeros(len(counts), bool)
    if not len(first) or layout.mean:
        return counts, is_summed
    told = (
        f"{source}: {number_of(len(first), 'pair of sites counts', 'pairs of sites count')} "
        "the two directions of a road"
    )
    names = site_labels(counts.iloc[first])
    if counts.duplicated(counts.columns.intersection(["sensor_id", "lat", "lon"])).any():
        log.warning(f"{told} ({names}); give each pair one name and --sum, or figures are for one")
        return counts, is_summed
    log.warning(f"{told}, and are added up ({names}); --mean keeps them apart")
    values[first], is_summed[second] = values[first] + values[second], True
    return counts.assign(value=values), is_summed


def _sheets(source: Source, layout: Layout) -> list[Sheet]:
    try:
        return Opener(layout, coded=True).sheets(source)
    except Undecodable as error:
        # The right encoding would only lead to the next message, so both come at once.
        if not (layout.locations or layout.position or error.may_have_positions):
            raise InputError(
                f"{error}. It has no coordinates either; --locations supplies them"
            ) from None
        raise
