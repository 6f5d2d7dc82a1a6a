"""Positions that stand in a second file, joined by site."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coordinator.advice import with_options
from coordinator.arrays import Ints
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.codes import coded
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout

_SAME_PLACE = 0.002  # degrees, about 200 m
_SHARED_OPTIONS = ("position", "crs", "thousands", "decimal", "missing")


class Locations:
    """The file of `--locations`, which gives the position of each site by its name."""

    def __init__(self, path: Path, layout: Layout) -> None:
        encoding = layout.location_encoding or layout.encoding
        own = replace(layout, sheet=layout.location_sheet, encoding=encoding)
        with with_options(*_SHARED_OPTIONS, sheet="location-sheet", encoding="location-encoding"):
            self.sheet = Opener(own).sheet(path)
            self._positions = read_positions(self.sheet, layout)
        self._layout = layout
        self._told: set[str] = set()

    @property
    def likely_keys(self) -> list[str]:
        """The columns that name the sites, as far as options and usual names tell."""
        layout, sheet = self._layout, self.sheet
        if layout.location_site:
            return [sheet.need(layout.location_site, "--location-site")]
        usual = [layout.site] if layout.site else names.SITE
        return [name for each in usual if (name := sheet.find([each]))]

    @property
    def possible_keys(self) -> list[str]:
        """Every column that could name the sites, the likely ones first."""
        if self._layout.location_site:
            return self.likely_keys
        others = (name for name in self.sheet.columns if name not in self._positions.columns)
        return list(dict.fromkeys([*self.likely_keys, *others]))

    def keyed_by(self, column: str) -> "Locations":
        """A copy that takes the sites' names from this column."""
        keyed = copy.copy(self)
        keyed._layout = replace(self._layout, location_site=column)
        return keyed

    def join(self, sites: "pd.Series") -> pd.DataFrame:
        """For each site: lat, lon and the file's other columns; empty where it is not listed."""
        codes, first = coded(sites)
        distinct = sites.iloc[first].astype("str").reset_index(drop=True)
        column = self._key_column(distinct)
        rows = self._rows(column, distinct)
        others = [
            name for name in self.sheet.columns if name not in (column, *self._positions.columns)
        ]
        table = self.sheet.frame[others].assign(lat=self._positions.lat, lon=self._positions.lon)
        return table.reset_index(drop=True).reindex(rows[codes]).set_axis(sites.index)

    def _key_column(self, sites: "pd.Series") -> str:
        sheet, wanted = self.sheet, set(loose(sites))
        for column in self.likely_keys:
            if self._layout.location_site or wanted & set(loose(sheet.text(column))):
                return column
        # A column of another name must be the only one that lists these sites.
        likely = [
            name
            for name in sheet.columns
            if len(wanted & set(loose(sheet.text(name)))) > len(wanted) / 2
        ]
        if len(likely) != 1:
            raise InputError(
                f"{sheet.source}: no one column lists the sites ({some(sites, 3)}); "
                "name it with --location-site"
            )
        return likely[0]

    def _rows(self, column: str, sites: "pd.Series") -> Ints:
        lat, lon = self._positions.lat, self._positions.lon
        listed = pd.DataFrame({"name": self.sheet.text(column).array, "lat": lat, "lon": lon})
        listed = listed[(listed["name"] != "") & ~np.isnan(lat + lon)].drop_duplicates()
        rows = np.full(len(sites), -1)
        # Exact names win.
        for theirs, ours in ((listed["name"], sites), (loose(listed["name"]), loose(sites))):
            twice = theirs.duplicated() & theirs.isin(ours[rows < 0])
            if twice.any():
                self._check_close(column, listed.groupby(theirs), twice)
            found = ours.map(pd.Series(theirs.index, theirs)[~theirs.duplicated().to_numpy()])
            rows = np.where(rows < 0, found.fillna(-1).to_numpy(int), rows)
        return rows

    def _check_close(self, column: str, by_name: Any, twice: "pd.Series") -> None:
        """Registers list a counter again when it is remounted. Further apart, they are two."""
        places = by_name[["lat", "lon"]]
        apart = (places.transform("max") - places.transform("min")).max(axis=1) > _SAME_PLACE
        if (twice & apart).any():
            at = np.arange(len(self.sheet)) == (twice & apart).idxmax()
            raise self.sheet.error(at, column, "is listed twice, at different places; keep one")
        if news := set(self.sheet.text(column).iloc[twice.index[twice]]) - self._told:
            log.warning(
                f"{self.sheet.source} lists {some(sorted(news))} twice; the first position is used"
            )
            self._told |= news


def loose(sites: "pd.Series") -> "pd.Series":
    """The sites' names without the spacing and leading zeros that may differ between files."""
    text = sites.astype("str").str.replace(r"\s+", " ", regex=True).str.strip()
    return text.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)
