"""The files of a feed, and the kinds of cell in them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.tables.columns.numbers import read_numbers, to_floats
from coordinator.tables.formats import archives
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit.days import FIRST_DATE

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_TRIP_HOURS = 240
_NEEDED = {
    "stops": ("stop_id", "stop_name", "stop_lat", "stop_lon"),
    "routes": ("route_id",),
    "trips": ("route_id", "trip_id"),
    "stop_times": ("trip_id", "stop_sequence"),
}
_OPTIONAL = {
    "calendar": ("service_id", *DAY_NAMES, "start_date", "end_date"),
    "calendar_dates": ("service_id", "date", "exception_type"),
    "frequencies": ("trip_id", "start_time", "end_time", "headway_secs"),
    "transfers": (),
}
_KNOWN = ("from_stop_id", "to_stop_id", "from_trip_id", "to_trip_id", "transfer_type")


class File:
    """Reads the columns of one file of a feed.

    A file that the feed lacks has no rows, and a column that it lacks is empty.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def __len__(self) -> int:
        return len(self.sheet)

    def rows(self, chosen: ArrayLike) -> "File":
        """Return the file with only the rows that are marked."""
        return File(self.sheet.with_frame(self.sheet.frame[np.asarray(chosen)]))

    def text(self, name: str) -> "pd.Series":
        """Return a column as text, indexed from 0."""
        column = self.sheet.find([name])
        cells = self.sheet.text(column) if column else pd.Series("", self.sheet.frame.index, "str")
        return cells.reset_index(drop=True)

    def numbers(self, name: str) -> Floats:
        """Read a column as numbers; NaN where a cell is empty."""
        column = self.sheet.find([name])
        if not column:
            return np.full(len(self), np.nan)
        return read_numbers(self.sheet, column, Layout(thousands=","))

    def minutes(self, name: str) -> Floats:
        """Read a column of times as minutes from midnight; NaN where a cell is empty.

        Times run past 24:00, and past 48:00, for as long as a trip lasts.
        """
        if not (column := self.sheet.find([name])):
            return np.full(len(self), np.nan)
        codes, text = self.sheet.distinct(column)
        parts = text.str.normalize("NFKC").str.extract(r"^(\d{1,3}):([0-5]\d)(?::([0-5]\d))?$")
        hours, minutes, seconds = (to_floats(parts[i].fillna("")) for i in range(3))
        wrong = ~(hours < MAX_TRIP_HOURS) & (text != "").to_numpy(bool)
        self.refuse(wrong[codes], name, f"is no time under {MAX_TRIP_HOURS} hours, like 25:10:00")
        return (60 * hours + minutes + np.nan_to_num(seconds) / 60)[codes]

    def days(self, name: str) -> Ints:
        """Read a column of dates such as 20240305, as days since FIRST_DATE."""
        if not len(self):
            return np.zeros(0, int)
        text = self.text(name).str.normalize("NFKC").str.replace(r"\.0$|-", "", regex=True)
        text = text.where(~text.str.fullmatch(r"[3-9]\d{7}"), "22000101")  # for ever
        dates = pd.to_datetime(text.where(text.str.len() == 8), format="%Y%m%d", errors="coerce")
        self.refuse(dates.isna(), name, "is no date; write it as 20240305")
        return (dates - FIRST_DATE).dt.days.to_numpy(int)

    def rows_in(self, name: str, other: "File", file: str) -> Ints:
        """Return the row of the other file that each id refers to, and refuse an unknown one."""
        ids = other.text(name)
        found = ids.index.to_series(index=ids)[~ids.duplicated().to_numpy()].reindex(
            self.text(name)
        )
        self.refuse(found.isna(), name, f"is not in {file}.txt; mend the feed")
        return found.to_numpy(int)

    def refuse(self, rows: ArrayLike, name: str, problem: str) -> None:
        """Raise an error about the first marked row's cell in this column, if any is marked."""
        if np.any(rows):
            raise self.sheet.error(np.asarray(rows), self.sheet.need(name, "GTFS"), problem)


def open_feed(feed: Path, layout: Layout) -> dict[str, File]:
    """Read a feed's files, by their names without .txt, and check for the needed columns."""
    if not feed.exists():
        raise InputError(f"{feed} does not exist; check the name")
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            files = (
                feed.iterdir()
                if feed.is_dir()
                else archives.unzip(str(feed), feed, Path(folder)).values()
            )
        except archives.DAMAGE:
            raise InputError(
                f"{feed} is damaged or is no zip file; download the feed again"
            ) from None
        by_name = {file.name: file for file in files}
        for name, columns in (_NEEDED | _OPTIONAL).items():
            sheet = Sheet(f"{feed}/{name}.txt", pd.DataFrame())
            if (file := by_name.get(f"{name}.txt")) and (size := file.stat().st_size):
                archives.check_size(str(file), size, size)
                opener = Opener(Layout(encoding=layout.encoding), columns or _KNOWN)
                sheet = opener.read(sheet.source, file)
            if name in _NEEDED and not len(sheet):
                raise InputError(f"{feed} has no rows in {name}.txt, so it is no GTFS feed")
            for column in columns if len(sheet) else ():
                sheet.need(column, "GTFS")
            found[name] = File(sheet)
    return found
