"""Pairs each tap-in with the same card's next tap, if that is a tap-out."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.tables.transit.moments import MAX_MINUTES

_DOUBLE_MINUTES = 5  # within which a second tap at one station repeats the first
_BOUNCE_MINUTES = 0.5  # within which it does so even with another tap between


@dataclass(frozen=True)
class Taps:
    """Holds single taps, as arrays of one length."""

    card: Ints
    station: Ints
    minute: Floats  # on one scale for all days
    is_in: Bools

    def in_order(self, rows: Ints) -> Ints:
        """Sort these rows by card and time. The order of the file never decides."""
        keys = (self.station, self.is_in, self.minute, self.card)
        return rows[np.lexsort([key[rows] for key in keys])]

    def gaps(self, rows: Ints, back: int = 1) -> Floats:
        """Return the minutes since the tap `back` rows before; infinite if another card's."""
        card, minute, gaps = self.card[rows], self.minute[rows], np.full(len(rows), np.inf)
        gaps[back:] = np.where(card[back:] == card[:-back], minute[back:] - minute[:-back], np.inf)
        return gaps


@dataclass(frozen=True)
class Pairs:
    """Says what became of the taps, as their rows. `ins[k]` and `outs[k]` make a journey."""

    ins: Ints
    outs: Ints
    doubles: Ints
    too_long: Ints  # tap-ins and tap-outs that follow each other, but too late


def pair(taps: Taps, rows: Ints) -> Pairs:
    """Match tap-ins to tap-outs among these rows, after setting double taps aside."""
    rows = taps.in_order(rows)
    is_double = np.any([_repeats(taps, rows, _BOUNCE_MINUTES, back) for back in (1, 2, 3)], axis=0)
    doubles, rows = rows[is_double], _with_ties_settled(taps, rows[~is_double])
    is_double = _repeats(taps, rows, _DOUBLE_MINUTES)
    doubles, rows = np.r_[doubles, rows[is_double]], rows[~is_double]
    is_in, gaps = taps.is_in[rows], taps.gaps(rows)[1:]
    closes = is_in[:-1] & ~is_in[1:] & np.isfinite(gaps)
    first, late = (np.flatnonzero(closes & (is_late == (gaps > MAX_MINUTES))) for is_late in (0, 1))
    return Pairs(rows[first], rows[first + 1], doubles, rows[np.r_[late, late + 1]])


def _repeats(taps: Taps, rows: Ints, minutes: float, back: int = 1) -> Bools:
    kind = 2 * taps.station[rows] + taps.is_in[rows]
    return (kind == np.roll(kind, back)) & (taps.gaps(rows, back) <= minutes)


def _with_ties_settled(taps: Taps, rows: Ints) -> Ints:
    """Of a tap-out and a tap-in at one time, the out comes first only if a journey is open."""
    is_in, gaps = taps.is_in[rows], taps.gaps(rows)
    outs = np.flatnonzero(~is_in[:-1] & is_in[1:] & (gaps[1:] == 0))
    is_closed = ~is_in[outs - 1] | (gaps[outs] > MAX_MINUTES)
    # A tie that is turned round ends with its tap-out, so one right after it is turned too.
    chain = np.cumsum(np.diff(outs, prepend=-3) != 2)
    turned = outs[np.maximum.accumulate(np.where(is_closed, chain, 0)) == chain]
    rows = rows.copy()
    rows[turned], rows[turned + 1] = rows[turned + 1], rows[turned]
    return rows
