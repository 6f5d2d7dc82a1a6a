"""Journeys from a file with a row for each tap. The cards pair them, and go no further."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings
from coordinator.tables.transit.cards import card_columns
from coordinator.tables.transit.cells import Cells
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.moments import MAX_MINUTES
from coordinator.tables.transit.pairing import Pairs, Taps, pair
from coordinator.tables.transit.records import Records
from coordinator.tables.transit.riders import count_column, mention_counts, read_riders
from coordinator.tables.transit.stations import read_stations, station_column
from coordinator.tables.transit.timing import Starts, read_starts

_PREFIXES = ("", "tap", "check", "touch", "tag", "swipe", "gate")
_INS = {head + tail for head in _PREFIXES for tail in ("in", "on", "entry")}
_INS |= {"i", "ent", "enter", "entrance", "board", "boarding", "ci", "start", "ein", "einstieg"}
_INS |= {"entree", "entrada", "入", "入場", "进站"}
_OUTS = {head + tail for head in _PREFIXES for tail in ("out", "off", "exit")}
_OUTS |= {"o", "ext", "ex", "leave", "alight", "alighting", "co", "end", "aus", "ausstieg", "uit"}
_OUTS |= {"checkuit", "sortie", "salida", "出", "出場", "出站"}


def read_taps(sheet: Sheet, layout: Layout, directory: Directory, timed: bool) -> Records:
    """Pair a file's taps into journeys.

    They come in the order of their entries, which shows nothing of who made them.
    """
    place = station_column(sheet, layout, "station", directory)
    if not (cards := card_columns(sheet, layout)):
        raise headings.lacking(sheet, "card")
    starts = read_starts(sheet, layout, "time")
    if starts.moments.span:
        raise starts.cells.error(starts.cells.known, "is an interval; taps need their minute")
    kind, is_in, is_out = _directions(sheet, layout)
    card = _card_numbers(Cells.of(sheet, cards[0], layout))
    (station,) = read_stations(sheet, [place], directory)
    good = sheet.sift(
        {
            "neither a tap-in nor a tap-out": ~is_in & ~is_out,
            "no card": card < 0,
            "no time": np.isnan(starts.entry),
        }
    )
    taps = Taps(card, station, starts.day * 1440 + starts.entry, is_in)
    ins, outs, minutes = _journeys(sheet, taps, np.flatnonzero(good), starts)
    used = {*cards, place, kind, *starts.columns}
    unused = [column for column in sheet.columns if column not in used]
    counted = count_column(sheet, layout, unused)
    if timed:
        mention_counts(sheet, unused, counted, False, layout)
    shown = {name: (name, ins) for name in starts.columns[1:]}
    shown |= {"origin": (place, ins), "destination": (place, outs)}
    shown |= {"entry": (starts.cells.column, ins), "exit": (starts.cells.column, outs)}
    shown |= {counted: (counted, ins)} if counted else {}
    frame = starts.cells.sheet.frame
    cells = {name: frame[column].array.take(rows) for name, (column, rows) in shown.items()}
    paired = Sheet(sheet.source, pd.DataFrame(cells, sheet.frame.index[ins]), sheet.separator)
    is_placed = np.minimum(station[ins], station[outs]) >= 0
    if not is_placed.any():
        raise InputError(f"{sheet.source} has no journey between known stations; check {place}")
    has_exits = timed and not headings.is_declined(sheet, layout.exit)
    return Records(
        paired,
        station[ins],
        station[outs],
        starts.day[ins],
        starts.entry[ins],
        minutes if has_exits else np.full(len(ins), np.nan),
        read_riders(paired, counted if timed else None, layout),
        has_exits=has_exits,
    )


def _directions(sheet: Sheet, layout: Layout) -> tuple[str, Bools, Bools]:
    """The column that tells tap-ins from tap-outs, and the rows of each."""
    ins, outs = _INS, _OUTS
    if layout.tap_values:
        values = [names.plain(each) or each for each in layout.tap_values.split(",")]
        if len(values) != 2 or values[0] == values[1]:
            raise InputError("--tap-values takes the mark of a tap-in, then of a tap-out: 1,2")
        ins, outs = {values[0]}, {values[1]}
    first = headings.need(sheet, layout, "tap")
    # A `direction` may be the train's, beside a `type` that is the tap's.
    others = [] if layout.tap else [sheet.find([name]) for name in headings.USUAL["tap"]]
    for column in dict.fromkeys(filter(None, [first, *others])):
        codes, text = sheet.distinct(column)
        marks = text.map(lambda each: names.plain(each) or each)
        is_in, is_out = (marks.isin(each).to_numpy(bool)[codes] for each in (ins, outs))
        if is_in.any() and is_out.any():
            return column, is_in, is_out
    raise InputError(
        f"{sheet.source}: {first} does not hold both in and out; give --tap-values IN,OUT with "
        "the marks that it has for them"
    )


def _card_numbers(cells: Cells) -> Ints:
    """-1 where a row has none."""
    if (rounded := cells.text.str.fullmatch(r"\d[.,]\d{1,9}[eE]\+\d+").to_numpy(bool)).any():
        raise cells.error(rounded, "has been rounded by a spreadsheet; export the cards as text")
    return pd.factorize(cells.text.where(cells.known))[0][cells.codes]


def _journeys(sheet: Sheet, taps: Taps, rows: Ints, starts: Starts) -> tuple[Ints, Ints, Floats]:
    """The rows of each tap-in and its tap-out, and the minutes between. Notes count the rest."""
    pairs = pair(taps, rows)
    ins, outs = pairs.ins, pairs.outs
    minutes = taps.minute[outs] - taps.minute[ins]
    if not starts.moments.is_dated:
        late_ins, late_outs, late_minutes = _past_midnight(taps, rows, pairs, starts)
        ins, outs = np.r_[ins, late_ins], np.r_[outs, late_outs]
        minutes = np.r_[minutes, late_minutes]

    def among(chosen: Ints) -> Bools:
        return np.bincount(chosen, minlength=len(sheet)) > 0

    left = among(rows) & ~among(ins) & ~among(outs)
    sheet.sift(
        {
            "a double tap": among(pairs.doubles),
            f"over {MAX_MINUTES} minutes between tap-in and tap-out": left & among(pairs.too_long),
            "a tap-in but no tap-out": left & taps.is_in,
            "a tap-out but no tap-in": left,
        }
    )
    if not len(ins):
        raise InputError(
            f"{sheet.source}: no card taps in and then out; check its cards, times and days"
        )
    order = np.lexsort((minutes, taps.station[outs], taps.station[ins], taps.minute[ins]))
    return ins[order], outs[order], minutes[order].round(6)


def _past_midnight(
    taps: Taps, rows: Ints, pairs: Pairs, starts: Starts
) -> tuple[Ints, Ints, Floats]:
    """Journeys whose clock starts again though their day does not, or whose week does."""
    rows = rows[~np.isin(rows, np.r_[pairs.ins, pairs.outs, pairs.doubles], kind="table")]
    is_early = ~taps.is_in & (starts.entry < MAX_MINUTES)
    days_turn = (starts.day[pairs.ins] != starts.day[pairs.outs]).any()
    found = []
    for days in (7,) if days_turn else (1, 7):
        shifted = replace(taps, minute=taps.minute + 1440 * days * is_early)
        more = pair(shifted, rows[is_early[rows] | taps.is_in[rows]])
        is_kept = (days == 1) | (starts.day[more.outs] == 0)
        ins, outs = more.ins[is_kept], more.outs[is_kept]
        found.append((ins, outs, shifted.minute[outs] - taps.minute[ins]))
        rows = np.setdiff1d(rows, np.r_[ins, outs])
    ins, outs, minutes = map(np.concatenate, zip(*found, strict=True))
    return ins, outs, minutes
