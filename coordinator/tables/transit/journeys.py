"""Fare records: who tapped in where and when, and out. Card ids are never taken from the file."""

from dataclasses import replace

import numpy as np

from coordinator.errors import some
from coordinator.progress import log
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings, timing
from coordinator.tables.transit.cards import card_columns
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.records import Records
from coordinator.tables.transit.riders import count_column, mention_counts, read_riders
from coordinator.tables.transit.stations import read_stations, station_column
from coordinator.tables.transit.taps import read_taps


def read_records(source: Source, layout: Layout, directory: Directory, timed: bool) -> Records:
    """Read a file of journeys, of taps, or of riders by the hour.

    `timed` asks for exit times and counts, if the file has them. Else every row is kept.
    """
    when = layout.entry or layout.time
    layout = replace(layout, entry=when, time=when)
    sheet = headings.open_journeys(source, layout)
    records = (read_taps if layout.taps else _read_rows)(sheet, layout, directory, timed)
    return records.without(np.isnan(records.count), "no count")


def _read_rows(sheet: Sheet, layout: Layout, directory: Directory, timed: bool) -> Records:
    ends = [station_column(sheet, layout, role, directory) for role in ("origin", "destination")]
    cards = card_columns(sheet, layout)
    exits = timing.exit_cells(sheet, layout)
    starts = timing.read_starts(sheet, layout, "entry", exits)
    used = {*cards, *ends, *starts.columns, exits.column if exits else ""}
    unused = [column for column in sheet.columns if column not in used]
    counted = count_column(sheet, layout, unused)
    minutes = (
        timing.read_durations(starts, exits, bool(counted), layout) if timed and exits else None
    )
    span = starts.moments.span
    # Someone who asks for the minutes of a journey at 08:00 means just that time.
    if not span and minutes is None and (timed or (counted and not exits)):
        span = timing.grid(starts.entry, bool(counted) or "hour" in starts.cells.words)
    if timed:
        if not exits and not layout.exit:
            timing.ask_about_exits(starts, [c for c in unused if c != counted], layout)
        mention_counts(sheet, unused, counted, span > 0, layout)
    elif cards:
        log.warning(f"{sheet.source}: left out the column {some(cards)}, as it identifies riders")
    count = read_riders(sheet, counted if timed else None, layout)
    origin, destination = read_stations(sheet, ends, directory)
    return Records(
        sheet.with_frame(sheet.frame.drop(columns=cards)),
        origin,
        destination,
        starts.day,
        starts.entry,
        np.full(len(sheet), np.nan) if minutes is None else minutes,
        count,
        span,
        minutes is not None,
    )
