"""Opens a file of journeys or taps, and finds which column is which."""

import re

from coordinator.errors import InputError, some
from coordinator.tables import names
from coordinator.tables.columns.selection import select
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit.cards import Discreet, card_columns


def _ends(sides: str, tail: str) -> tuple[str, ...]:
    kinds = ("_station", "_stop", "_station_complex", "")
    return tuple(f"{side}{kind}{tail}" for side in sides.split() for kind in kinds if kind or tail)


_FIRST, _LAST = "origin from start entry ent boarding", "destination to end exit ext alighting dest"
_STOPS = ("station", "stop", "station_complex", "location")
HOURS = (*names.HOUR, "entry_hour", "start_hour", "hour_beginning", "hour_ending", "hr")
_TIMES = (*names.TIME, "transit_timestamp", "time_of_day")
_PERIODS = (
    *("time_period", "period", "interval", "time_band", "time_slot", "half_hour"),
    *("quarter_hour", "period_start", "interval_start", "start_minute"),
)
USUAL = {
    "origin": (
        *("origin", "from", "start_station", "entry_station", "StartStn"),
        *_ends(_FIRST, ""),
        *_ends(_FIRST, "_name"),
    ),
    "destination": (
        *("destination", "to", "end_station", "exit_station", "EndStn", "dest"),
        *_ends(_LAST, ""),
        *_ends(_LAST, "_name"),
    ),
    "entry": (
        *("entry_minute", "entry_time", "entry", "tap_in", "start_time", "EntTime"),
        *("entry_timestamp", "entry_datetime", "tap_in_time", "time_in", "check_in"),
        *("departure_time", "departure", *_TIMES, *HOURS, *_PERIODS, "minute"),
    ),
    "exit": (
        *("exit_minute", "exit_time", "exit", "tap_out", "end_time", "ExTime"),
        *("exit_timestamp", "exit_datetime", "tap_out_time", "time_out", "check_out"),
    ),
    "day": (
        *("date", "entry_date", "service_date", "travel_date"),
        *("trip_date", "tap_date", "transaction_date", "business_date", "start_date"),
        *(*names.DATE, "day", "weekday", "daytype", "day_of_week", "dow"),
    ),
    "station": (*_STOPS, *(f"{each}_name" for each in _STOPS)),
    "time": (
        *(*_TIMES, "tap_time", "tap_timestamp", "tap_datetime", "transaction_time"),
        *("transaction_datetime", "event_time", *HOURS, "minute"),
    ),
    "tap": (
        *("tap", "tap_type", "in_out", "entry_exit", "direction", "event", "event_type"),
        *("transaction_type", "action", "type", "io"),
    ),
}
IDS = {
    "origin": (*_ends(_FIRST, "_id"), *_ends(_FIRST, "_code")),
    "destination": (*_ends(_LAST, "_id"), *_ends(_LAST, "_code")),
    "station": tuple(f"{each}_{tail}" for each in _STOPS for tail in ("id", "code")),
}
_WANTED = [name for usual in (*USUAL.values(), *IDS.values(), ["card", "count"]) for name in usual]
_A_TIME = re.compile(r"[\d/.T -]+:\d\d.*")
_LIKE_DATA = re.compile(r"[\d.,]+|.*\d[:/.-]\d.*")


def open_journeys(source: Source, layout: Layout) -> Sheet:
    """Open a file of journeys or taps, and keep the rows that the user selects."""
    if (layout.station or layout.tap or layout.tap_values) and not layout.taps:
        raise InputError("--station, --tap and --tap-values describe single taps; add --taps")
    given = [each for role in (*USUAL, "card", "count") if (each := getattr(layout, role))]
    header = layout.header.split(",") if layout.header else None
    sheet = Opener(layout, [*_WANTED, *given], header).sheet(source)
    _need_header(sheet, {names.plain(name) for name in (*_WANTED, *given)}, layout)
    cards = card_columns(sheet, layout)
    if any(sheet.find([each.partition("=")[0]]) in cards for each in layout.where):
        raise InputError("no single card is followed; give --where another column")
    if layout.taps or (cards and header):
        sheet = Discreet(sheet.source, sheet.frame, sheet.separator)
    sheet = select(sheet, layout.where)
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each journey")
    return sheet


def _need_header(sheet: Sheet, known: set[str], layout: Layout) -> None:
    """Before any message lists the columns, for a first row of data may hold a card id."""
    hits = sum(names.without_units(name) in known for name in sheet.columns)
    # Data may hold a usual name or two, such as `entry`.
    has_time = any(map(_A_TIME.fullmatch, sheet.columns))
    if hits > 1 + has_time or not any(map(_LIKE_DATA.fullmatch, sheet.columns)):
        return
    if layout.header or not sheet.separator:
        raise InputError(f"{sheet.source} starts with data; add a row that names the columns")
    example = "card,station,time,tap" if layout.taps else "date,hour,origin,destination,count"
    raise InputError(
        f"{sheet.source} has no header; name its {len(sheet.columns)} columns in their order, "
        f"such as --header {example}"
    )


def find(sheet: Sheet, layout: Layout, role: str) -> str | None:
    """Return the column that the role's option names, or else one with a usual name, or None."""
    if given := getattr(layout, role):
        return None if is_declined(sheet, given) else sheet.need(given, f"--{role}")
    return sheet.find((*USUAL[role], *IDS.get(role, ())))


def is_declined(sheet: Sheet, given: str | None) -> bool:
    """Tell whether an option says `none`, and no column has that name."""
    return (given or "").lower() == "none" and not sheet.find(["none"])


def need(sheet: Sheet, layout: Layout, role: str) -> str:
    """Return the role's column as `find` does, or refuse with the likeliest remedy."""
    if found := find(sheet, layout, role):
        return found
    has_taps = sheet.find(USUAL["tap"]) or card_columns(sheet, layout)
    if role == "origin" and has_taps and find(sheet, layout, "station"):
        raise InputError(f"{sheet.source} seems to have a row for each tap; give --taps")
    if role == "station" and all(find(sheet, layout, end) for end in ("origin", "destination")):
        raise InputError(f"{sheet.source} has whole journeys; leave out --taps")
    raise lacking(sheet, role)


def lacking(sheet: Sheet, role: str) -> InputError:
    """Make the error for a file that has no column for this role."""
    or_taps = ", or --taps if each row is one tap" if role == "origin" else ""
    return InputError(
        f"{sheet.source}: the header has no '{role}' column (it has {some(sheet.columns, 8)}); "
        f"name it with --{role}, or give --header A,B,... if the file has none{or_taps}"
    )
