"""The columns that counts and queries share: site, position, time and covariates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from coordinator.tables import names, reshaping
from coordinator.tables.layout import Layout
from coordinator.tables.locations import Locations
from coordinator.tables.numbers import is_missing, is_numeric, read_numbers
from coordinator.tables.positions import read_positions
from coordinator.tables.sheet import Sheet
from coordinator.tables.times import read_times, time_columns, zone_at


class Places:
    """A sheet's rows under Leafcast's names. Cells that a row lacks stay empty."""

    def __init__(
        self, sheet: Sheet, layout: Layout, locations: Locations | None, timed: bool = True
    ):
        self.table = pd.DataFrame(index=sheet.frame.index)
        self.used: list[str] = []
        self.shapes, self.decimal = None, ""
        if site := _site_column(sheet, layout, required=locations is not None):
            sites = sheet.text(site)
            self.table["sensor_id"] = sites.where(~sites.isin(["-", "nan", "NULL"]), "").array
            self.used.append(site)
        if locations:
            joined = locations.join(self.table["sensor_id"])
            lat, lon = joined.pop("lat").to_numpy(), joined.pop("lon").to_numpy()
            new = {name: joined[name].array for name in joined if not sheet.find([name])}
            own_time = time_columns(sheet, layout) if timed else []
            sheet = sheet.with_frame(sheet.frame.assign(**new))
        else:
            found = read_positions(sheet, layout)
            lat, lon, self.shapes, self.decimal = found.lat, found.lon, found.shapes, found.decimal
            own_time = time_columns(sheet, layout) if timed else []
            self.used += found.columns
        self.table["lat"], self.table["lon"] = lat, lon
        if own_time:
            times = read_times(sheet, own_time, layout, lambda: zone_at(lat, lon, layout.timezone))
            if reshaping.SECONDS in sheet.frame:
                times = times.dt.normalize() + sheet.frame[reshaping.SECONDS].to_numpy().astype(
                    "m8[s]"
                )
            self.table["time"] = times.array
            self.used += own_time
        self.sheet, self._layout = sheet, layout

    def add_covariates(self, numeric: Mapping[str, bool | None]) -> None:
        """`numeric` says of each name whether it holds numbers; None leaves that to the cells."""
        sheet, layout = self.sheet, self._layout
        for name, is_number in numeric.items():
            if name in self.table or name == "value":
                continue
            column = sheet.need(name, "--covariate" if is_number is None else "the model")
            if is_numeric(sheet, column, layout) if is_number is None else is_number:
                self.table[name] = read_numbers(sheet, column, layout, self.decimal)
            else:
                text = sheet.text(column)
                self.table[name] = text.where(
                    ~is_missing(text, Layout()) | (text.str.lower() == "none"), ""
                ).array
            self.used.append(column)

    @property
    def nowhere(self) -> "np.ndarray":
        return np.asarray((self.table["lat"] == 0) & (self.table["lon"] == 0))


def _site_column(sheet: Sheet, layout: Layout, required: bool) -> str | None:
    if reshaping.SITE in sheet.frame:
        return reshaping.SITE
    if layout.site:
        return sheet.need(layout.site, "--site")
    if required:
        return sheet.need_usual(
            names.SITE, "name the column that --locations is joined by with --site"
        )
    # An `id` that repeats names sites; one that does not may only number the rows.
    repeating = (column := sheet.find(["id"])) and sheet.frame[column].duplicated().mean() > 0.4
    return sheet.find(names.SITE) or (column if repeating else None)
