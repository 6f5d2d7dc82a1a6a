"""Opens any file that Leafcast reads, as sheets."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.formats import archives
from coordinator.tables.formats.delimited import read_delimited
from coordinator.tables.formats.frames import from_frame, read_parquet
from coordinator.tables.formats.geodata import GDAL_SUFFIXES, read_gdal, read_geojson
from coordinator.tables.formats.text import read_utf8
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import GEOMETRY, Sheet
from coordinator.tables.sumo.elements import is_xml
from coordinator.tables.sumo.network import read_net

Source: TypeAlias = Path | pd.DataFrame
Table: TypeAlias = str | Source  # as Python users give one
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".txt", ".geojson", ".json", ".parquet", *_WORKBOOKS, *GDAL_SUFFIXES)


def as_source(table: Table) -> Source:
    """A Python user's table as a path or a data frame. Any other type is refused."""
    if not isinstance(table, str | Path | pd.DataFrame):
        raise InputError(f"a table is a path or a data frame, not a {type(table).__name__}")
    return Path(table) if isinstance(table, str) else table


class Opener:
    """Turns a file of any format, or a data frame, into sheets.

    `wanted` names the columns that mark a header; `header` stands in for a missing one. If `coded`,
    text that repeats may come as categories, which a long table needs.
    """

    def __init__(
        self,
        layout: Layout,
        wanted: Sequence[str] = names.KNOWN,
        header: Sequence[str] | None = None,
        coded: bool = False,
    ) -> None:
        self._layout, self._header, self._coded = layout, header, coded
        self._wanted = [*wanted, *layout.named_columns()]

    def sheets(self, source: Source) -> list[Sheet]:
        """One sheet, or each table of a zip file."""
        if isinstance(source, pd.DataFrame):
            if isinstance(source.index, pd.DatetimeIndex) and "time" not in source:
                source = source.reset_index(names="time")
            return [from_frame("the table", source)]
        if is_xml(source):
            return [read_net(source, self._layout).roads()]
        archives.check_file(source)
        # Windows deletes no file that an error's traceback still has mapped.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                return self._unpacked(str(source), source, Path(folder))
            except archives.DAMAGE:
                raise InputError(
                    f"{source} is a damaged or locked archive; download it again"
                ) from None

    def sheet(self, source: Source) -> Sheet:
        """The one table of a source. It refuses a zip file that holds several."""
        sheets = self.sheets(source)
        if len(sheets) > 1:
            raise InputError(
                f"{source} holds several tables ({some(each.source for each in sheets)}); "
                "unzip the one to use"
            )
        return sheets[0]

    def _unpacked(self, source: str, path: Path, folder: Path) -> list[Sheet]:
        if path.suffix.lower() == ".gz":
            return [self.read(source, archives.gunzip(source, path, folder))]
        if path.suffix.lower() != ".zip":
            return [self.read(source, path)]
        members = archives.unzip(source, path, folder)
        tables = {name: file for name, file in members.items() if file.suffix.lower() in _TABLES}
        # A .txt file beside other tables is a licence or a read-me.
        tables = {
            name: file for name, file in tables.items() if file.suffix.lower() != ".txt"
        } or tables
        if not tables:
            raise InputError(f"{source} holds no table; it needs a file such as {some(_TABLES, 7)}")
        sheets = [self.read(f"{source}/{name}", file) for name, file in tables.items()]
        likely = [
            each for each in sheets if GEOMETRY in each.frame or self._has_wanted(each)
        ] or sheets
        if skipped := [
            each.source for each in sheets if not any(each is other for other in likely)
        ]:
            log.warning(f"left out {some(skipped)}, with none of the columns")
        return likely

    def _has_wanted(self, sheet: Sheet) -> bool:
        return bool(
            {names.plain(each) for each in sheet.columns} & set(map(names.plain, self._wanted))
        )

    def read(self, source: str, path: Path) -> Sheet:
        """Reads an unpacked file by its suffix. `source` is what messages call it."""
        suffix, layout = path.suffix.lower(), self._layout
        if suffix in _WORKBOOKS:
            from coordinator.tables.formats.workbooks import read_workbook

            return read_workbook(source, path, self._wanted, layout)
        if suffix in GDAL_SUFFIXES:
            return read_gdal(source, path, layout.sheet, layout.encoding)
        if suffix in (".parquet", ".pq"):
            return read_parquet(source, path)
        text = read_utf8(source, path, layout.encoding)
        if suffix in (".geojson", ".json"):
            return read_geojson(source, text[:].decode("utf-8-sig"))
        return read_delimited(source, text, self._wanted, self._header, self._coded)
