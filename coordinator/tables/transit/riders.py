"""How many riders each row stands for."""

from dataclasses import replace

import numpy as np

from coordinator.arrays import Floats
from coordinator.errors import InputError, quoted
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_numeric, read_numbers
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings

_PEOPLE = ("riders", "passengers", "ridership", "trips", "journeys", "pax", "exits")
_USUAL = (
    *("count", "counts", *_PEOPLE, "estimated_average_ridership", "weight", "expansion_factor"),
    *(f"{head}_{each}" for each in _PEOPLE for head in ("number_of", "num", "total", "average")),
    *(f"{each}_count" for each in ("rider", "passenger", "trip", "journey")),
    *("demand", "volume", "flow", "anzahl", "fahrgaste", "viajes", "pasajeros", "voyageurs"),
)
_LIKE_A_COUNT = {*_PEOPLE, "count", "counts", "cnt", "n", "total", "sum", "weight", "factor"}
_LIKE_A_COUNT |= {"people", "persons", "qty", "quantity", "value", "entries", "boardings", "taps"}
_LIKE_A_COUNT |= {"demand", "volume", "flow", "freq", "frequency", "customers", "travellers"}
_LIKE_A_COUNT |= {"passenger", "rider", "party", "group", "wt", "travelers", "users", "rides"}
_NO_COUNT = {"id", "code", "year", "month", "week", "day", "hour", "minute", "minutes", "time"}
_NO_COUNT |= {"lat", "latitude", "lon", "longitude", "zone", "fare", "price", "km", "distance"}
_NO_COUNT |= {"line", "route", "duration", "index", "unnamed", "date"}
_SAMPLE_ROWS = 5000


def count_column(sheet: Sheet, layout: Layout, unused: list[str]) -> str | None:
    """Find the column that counts riders: the one named, or an unused one with a usual name."""
    if layout.count:
        is_declined = headings.is_declined(sheet, layout.count)
        return None if is_declined else sheet.need(layout.count, "--count")
    found = filter(None, (sheet.find([name]) for name in _USUAL))
    return next((each for each in found if each in unused and not _has_words(sheet, each)), None)


def _has_words(sheet: Sheet, column: str) -> bool:
    """A `flow` may be inbound or outbound."""
    first = sheet.frame[column].head(_SAMPLE_ROWS).astype("str")
    return bool(first.str.match(r"\s*[A-Za-z]").all())


def read_riders(sheet: Sheet, column: str | None, layout: Layout) -> Floats:
    """Return each row's riders: 1 if there is no such column, and NaN for an empty cell."""
    if not column:
        return np.ones(len(sheet))
    # Only where semicolons part the cells is the comma of 1,041 likely to be a decimal sign.
    pointed = sheet if sheet.separator == ";" else replace(sheet, separator=",")
    count = read_numbers(pointed, column, layout, ".")
    if (count < 0).any():
        raise sheet.error(count < 0, column, "is below 0; write the number of riders")
    if not np.nansum(count):
        raise InputError(
            f"{sheet.source}: {column} counts no rider; give --count none if each row is one"
        )
    return count


def mention_counts(
    sheet: Sheet, unused: list[str], chosen: str | None, is_table: bool, layout: Layout
) -> None:
    """Warn of an unused column that may count riders.

    For a table by the hour with no count chosen, it refuses instead.
    """
    if layout.count:
        return
    sample = sheet.with_frame(sheet.frame.head(_SAMPLE_ROWS))
    words = {column: set(names.words(column)) for column in unused if column != chosen}
    numeric = [
        column
        for column in words
        if not words[column] & _NO_COUNT and is_numeric(sample, column, layout)
    ]
    likely = [column for column in numeric if words[column] & _LIKE_A_COUNT]
    if not chosen:
        likely += [column for column in numeric if _is_mostly_one(sample, column)]
    if is_table and not chosen and numeric:
        column = (likely or numeric)[-1]
        raise InputError(
            f"{sheet.source}: {column} may count riders; give --count {quoted(column)}, "
            "or --count none if each row is one rider"
        )
    if likely:
        taken = f"{chosen} is taken as the riders" if chosen else "each row is taken as one rider"
        log.warning(
            f"{sheet.source}: {taken}; if {likely[0]} counts them, give --count {quoted(likely[0])}"
        )


def _is_mostly_one(sheet: Sheet, column: str) -> bool:
    """As the sizes of parties are, whatever their name: ones, fewer twos, and still fewer more."""
    rows = sheet.text(column).value_counts()
    return len(rows) > 2 and rows.index[:2].tolist() == ["1", "2"] and rows.iloc[0] > rows.iloc[1]
