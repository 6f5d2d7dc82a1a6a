"""The columns that counts and queries share: site, position, time and covariates."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from coordinator import geo
from coordinator.arrays import Floats, looked_up
from coordinator.tables import names
from coordinator.tables.columns.locations import Locations
from coordinator.tables.columns.numbers import is_missing, is_numeric, read_numbers
from coordinator.tables.columns.positions import position_columns, read_positions
from coordinator.tables.columns.times.stamps import read_stamps
from coordinator.tables.columns.times.zones import zone_at
from coordinator.tables.layout import Layout
from coordinator.tables.roads import attributes
from coordinator.tables.roads.attributes import DETAILS, NUMBERS, ROAD_CLASS, STREET
from coordinator.tables.sheet import SECONDS, SITE, Sheet

_MOST_SITES_AT_A_PLACE = 16


class Places:
    """Reads a sheet's sites, positions and times into `table`, under Leafcast's names.

    Cells that a row lacks stay empty. In a series, the sites are categories. `used` lists the
    sheet's columns that were read as the site, the position or a covariate.
    """

    def __init__(
        self,
        sheet: Sheet,
        layout: Layout,
        locations: Locations | None = None,
        time: Sequence[str] = (),
        is_series: bool = False,
    ):
        self.table = pd.DataFrame(index=sheet.frame.index)
        self.site: list[str] = []  # the columns that they were read from
        self.position: list[str] = []
        self.shapes, self.decimal = None, ""
        if site := site_column(sheet, layout, required=locations is not None):
            codes, labels = sheet.labels(site)
            labels = labels.where(~labels.isin(["-", "nan", "NULL"]), "")
            sites = pd.Categorical(labels)
            sites = pd.Categorical.from_codes(looked_up(sites.codes, codes), sites.categories)
            self.table["sensor_id"] = sites if is_series else labels.array.take(codes)
            self.site = [site]
        if locations:
            joined = locations.join(self.table["sensor_id"])
            lat, lon = joined.pop("lat").to_numpy(), joined.pop("lon").to_numpy()
            new = {name: joined[name].array for name in joined if not sheet.find([name])}
            sheet = sheet.with_frame(sheet.frame.assign(**new))
        else:
            found = read_positions(sheet, layout)
            lat, lon, self.shapes, self.decimal = found.lat, found.lon, found.shapes, found.decimal
            self.position = found.columns
        self.table["lat"], self.table["lon"] = self.column(lat), self.column(lon)
        self.used = [*self.site, *self.position]
        self.has_starts = False  # beyond doubt
        if time:
            read = read_stamps(
                sheet, list(time), layout, lambda: zone_at(lat, lon, layout.timezone), is_series
            )
            times, self.has_starts = read.times, read.are_starts or SECONDS in sheet.frame
            if SECONDS in sheet.frame:
                times = times.dt.normalize() + sheet.frame[SECONDS].to_numpy().astype("m8[s]")
            self.table["time"] = times
        self.sheet, self._layout = sheet, layout

    def column(self, values: Floats) -> "pd.Series":
        """The values as a column for `table`, copied only if they are a view.

        pandas would copy any array. Only a view needs that, as it may be of a user's table.
        """
        return pd.Series(values, self.table.index, copy=not values.flags.owndata)

    def add_covariates(self, numeric: Mapping[str, bool | None]) -> None:
        """Adds these covariates to `table`, and the street if the sheet has one.

        `numeric` says of each name whether it holds numbers; None leaves that to the cells.
        """
        sheet = self.sheet
        for name, is_number in numeric.items():
            if (
                name in self.table
                or name == "value"
                or (name in DETAILS and not sheet.find([name]))
            ):
                continue
            column = sheet.need(name, "--covariate" if is_number is None else "the model")
            self.table[name] = self.covariate(name, column, is_number)
            self.used.append(column)
        if STREET not in self.table and (street := sheet.find([STREET])):
            self.table[STREET] = attributes.read(STREET, self._text(street)).array
            self.used.append(street)

    def covariate(self, name: str, column: str, is_number: bool | None) -> ArrayLike:
        """The sheet's `column` as the covariate `name`: floats, or text for classes.

        A road's class, lanes and speed limit may be in the forms that maps write them.
        """
        has_numbers = is_numeric(self.sheet, column, self._layout)
        if name in NUMBERS and is_number is not False and not has_numbers:
            return attributes.read(name, self.sheet.text(column)).to_numpy()
        if has_numbers if is_number is None else is_number:
            return read_numbers(self.sheet, column, self._layout, self.decimal)
        if names.plain(name) in names.ROAD_CLASS:
            return attributes.read(ROAD_CLASS, self._text(column)).array
        return self._text(column).array

    def _text(self, column: str) -> "pd.Series":
        text = self.sheet.text(column)
        return text.where(~is_missing(text, Layout()) | (text.str.lower() == "none"), "")

    def line_bearings(self) -> Floats:
        """Degrees from north, from end to end of each row's line."""
        xy, row = shapely.get_coordinates(self.shapes, return_index=True)
        ends = pd.DataFrame(xy).groupby(row)
        east, north = (ends.last() - ends.first()).reindex(range(len(self.table))).to_numpy().T
        degrees = np.degrees(np.arctan2(east * geo.east_scale(self.table["lat"]), north))
        return np.where((east == 0) & (north == 0), np.nan, degrees)

    @property
    def nowhere(self) -> "np.ndarray":
        """Whether each row lies at 0,0, which files write for an unknown position."""
        return np.asarray((self.table["lat"] == 0) & (self.table["lon"] == 0))


def site_column(sheet: Sheet, layout: Layout, required: bool) -> str | None:
    """The column that names the sites, by `--site` or by a usual name.

    Without one it returns None, or refuses the sheet if a site is `required`.
    """
    if SITE in sheet.frame:
        return SITE
    if layout.site:
        return sheet.need(layout.site, "--site")
    if required:
        return sheet.need_usual(
            names.SITE,
            "name the column that --locations is joined by with --site, "
            "or give --wide if each site has a column",
        )
    # An `id` that repeats names sites; one that does not may only number the rows.
    repeating = (column := sheet.find(["id"])) and sheet.frame[column].duplicated().mean() > 0.4
    if repeating and (position := position_columns(sheet, layout)):
        places = len(sheet.frame[position].drop_duplicates())
        repeating = sheet.frame[column].nunique() <= _MOST_SITES_AT_A_PLACE * places
    return sheet.find(names.SITE) or (column if repeating else None)
