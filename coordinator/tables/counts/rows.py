"""One sheet's rows as counts."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from coordinator.errors import InputError, quoted, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.locations import Locations
from coordinator.tables.columns.numbers import missing_marks, read_numbers
from coordinator.tables.columns.places import Places
from coordinator.tables.columns.selection import select
from coordinator.tables.columns.times.finding import marks_ends
from coordinator.tables.columns.times.totals import totals_in
from coordinator.tables.columns.times.zones import zone_at
from coordinator.tables.counts import day_columns, wide
from coordinator.tables.counts.filling import filled_down
from coordinator.tables.counts.intervals import at_starts
from coordinator.tables.counts.parts import OWN_COLUMNS
from coordinator.tables.layout import Layout
from coordinator.tables.roads.joining import LINE_BEARING
from coordinator.tables.sheet import GEOMETRY, SECONDS, SITE, VALUE, Sheet, unique_names


def selected(sheet: Sheet, layout: Layout) -> Sheet:
    """The rows that `--where` keeps, but for conditions on a wide table's parts.

    It refuses a sheet with no rows.
    """
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each count")
    return select(sheet, [each for each in layout.where if not _is_of_parts(each, sheet, layout)])


def _is_of_parts(condition: str, sheet: Sheet, layout: Layout) -> bool:
    """Such a column is there only once a wide table is long."""
    name = names.plain(condition.partition("=")[0])
    return layout.wide and name == wide.PART and not sheet.find([wide.PART])


def read_rows(
    sheet: Sheet,
    time: list[str],
    layout: Layout,
    locations: Locations | None,
    covariates: Sequence[str],
) -> pd.DataFrame:
    """One sheet as a counts table, with its time read from the columns `time`.

    Rows with no position, time or value are left out, with a note. Under `--sum`, a missing value
    stays as NaN.
    """
    later = [each for each in layout.where if _is_of_parts(each, sheet, layout)]
    sheet = filled_down(sheet.without(totals_in(sheet, time), "a total or a note"), time, layout)
    if layout.intervals:
        sheet = day_columns.stack_intervals(sheet, layout)
    elif layout.wide and locations:
        sheet, locations = wide.stack_sites(sheet, time, locations)
        sheet = select(sheet, later)
    places = Places(sheet, layout, locations, time, is_series=True)
    column = _value_column(sheet, layout)
    _tell_roles(sheet, layout, places, time, column)
    values = read_numbers(sheet, column, layout, places.decimal)
    marked = missing_marks(sheet, column, values, layout)
    places.add_covariates(dict.fromkeys(covariates))
    # A missing part stays until the sums are made, so that its sum is missing too.
    table = _with_other_columns(
        places.table.assign(
            value=places.column(np.where(marked, np.nan, values) if marked.any() else values)
        ),
        places.sheet,
        {*places.used, *time, column, SECONDS},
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
        "a site that --locations does not list" if locations else "no position": (
            table["lat"].isna() | table["lon"].isna()
        ),
        "the position 0,0": places.nowhere,
        "no time": table["time"].isna() if time else np.zeros(len(table), bool),
        "an empty value": np.isnan(values) & (not layout.sum),
        f"the missing mark {some(f'{each:g}' for each in np.unique(values[marked]))}": marked
        & (not layout.sum),
    }
    table = table[sheet.sift(causes)]
    if not time or places.has_starts or table.empty:
        return table
    zone = partial(zone_at, table["lat"], table["lon"], layout.timezone)
    return at_starts(table, layout.time_marks, marks_ends(time), sheet.source, zone)


def _tell_roles(sheet: Sheet, layout: Layout, places: Places, time: list[str], value: str) -> None:
    """Where the reader chose a column that has not Leafcast's own name."""
    known = {*OWN_COLUMNS, "site", SITE, VALUE, GEOMETRY, *layout.named_columns()}
    roles = {"site": places.site, "position": places.position, "time": time, "value": [value]}
    if told := [
        f"{', '.join(columns)} as the {role}"
        for role, columns in roles.items()
        if not known.issuperset(columns)
    ]:
        log.warning(f"{sheet.source}: reading {'; '.join(told)}")


def _value_column(sheet: Sheet, layout: Layout) -> str:
    if VALUE in sheet.frame:
        return VALUE
    if layout.value:
        return sheet.need(layout.value, "--value")
    span = None if sheet.find(names.VALUE) else day_columns.likely_span(sheet)
    or_span = f", or give --intervals {quoted(span)}" if span else ""
    column = sheet.need_usual(names.VALUE, f"name the column of counts with --value{or_span}")
    likely = [name for usual in names.VALUE if (name := sheet.find([usual]))]
    if len(likely) > 1 and names.plain(column) != "value":
        raise InputError(
            f"{sheet.source}: the counts may be {' or '.join(likely)}; "
            f"choose, as with --value {quoted(likely[0])}"
        )
    return column


def _with_other_columns(table: pd.DataFrame, sheet: Sheet, used: set[str]) -> pd.DataFrame:
    ours = [
        *(name for name in OWN_COLUMNS if name in table),
        *table.columns.drop(list(OWN_COLUMNS), "ignore"),
    ]
    others = sheet.as_given([name for name in sheet.columns if name not in used])
    taken = {*ours, *OWN_COLUMNS}
    titles = unique_names([*ours, *(f"{name}_input" if name in taken else name for name in others)])
    return pd.concat([table[ours], others], axis=1).set_axis(titles, axis=1)
