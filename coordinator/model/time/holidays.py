"""What each holiday and the days around it do: take the rest day's shape, and shift the level."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.time.days import EPOCH_DAY, SHIFTS
from coordinator.model.time.readings import distinct_days
from coordinator.model.time.region import Calendar
from edge.expert.time import holidays as decoder
from edge.expert.time.holidays import BRIDGE, FIRST_LISTED, HOLIDAY, ORDINARY
from edge.wire import Reader, pack_bytes, pack_ints

RESTS = np.linspace(0, 1, 11)  # the shares of the rest day that are tried
YEARS_AHEAD = 12
_EPOCH = date(1970, 1, 1) - timedelta(EPOCH_DAY)
# Where Christmas is kept: (month, day, days that it lasts, the likely share of the rest day).
_YEAR_END = ((12, 20, 4, 0.0), (12, 24, 1, 0.6), (12, 27, 4, 0.5), (12, 31, 1, 0.6), (1, 2, 4, 0.2))
_MOST_KINDS = 60
_SHIFT_SPREAD, _REST_SPREAD = 0.12, 0.3  # of the priors
_UNSEEN_DOUBT = 0.2
_YEAR_END_SHIFT = -0.2
# For one day and each of RESTS: the misfit, the shift that goes with it, and the sites' scatter.
Evidence = Callable[[int], Floats | None]


@dataclass(frozen=True)
class Holidays:
    """The special days of a calendar, and what each kind of day does to traffic.

    For each kind, `rests` is the share of the rest day's shape that it takes, `shifts` moves its
    level on the days' scale, and `doubts` is the standard deviation of that shift.
    """

    rest_day: int
    listed: list[tuple[int, int]]  # days and their kinds
    flags: Ints  # by kind, as the others
    rests: Floats
    shifts: Floats
    doubts: Floats

    @classmethod
    def of(cls, calendar: Calendar, first_day: int, last_day: int) -> "Holidays":
        """The calendar's holidays from a year before these days to `YEARS_AHEAD` after.

        Their effects are those that are expected before any is seen.
        """
        years = (
            (_EPOCH + timedelta(int(first_day))).year - 1,
            (_EPOCH + timedelta(int(last_day))).year + YEARS_AHEAD,
        )
        dates = calendar.between(*years)
        flags, rests = [0] * FIRST_LISTED, [0.0] * FIRST_LISTED
        rests[BRIDGE], listed = 0.2, []
        if not calendar.dates and any((each.month, each.day) == (12, 25) for each in dates):
            for month, day, length, rest in _YEAR_END:
                listed += [
                    (date(year, month, day), len(flags)) for year in range(years[0], years[1] + 1)
                ]
                flags.append(length)
                rests.append(rest)
        kinds: dict[str, int] = {}
        for when, name in sorted(dates.items()):
            name = name.partition(" (")[0] * (
                len(flags) + len(kinds) < _MOST_KINDS or name in kinds
            )
            listed.append((when, kinds.setdefault(name, len(flags) + len(kinds))))
        flags += [HOLIDAY] * len(kinds)
        # Christmas and New Year are kept more fully than any other.
        at_year_end = {
            kind for when, kind in listed if (when + timedelta(8)).timetuple().tm_yday < 13
        }
        rests += [1 if kind in at_year_end else 0.9 for kind in kinds.values()]
        doubts = _UNSEEN_DOUBT * np.sqrt(rests)
        days = sorted(((when - _EPOCH).days, kind) for when, kind in listed)
        return cls(
            calendar.rest_day, days, np.array(flags), np.array(rests), np.zeros(len(flags)), doubts
        )

    def kinds(self, days: Ints) -> Ints:
        """The kind of each day, as the board's own decoder finds it."""
        distinct, which = distinct_days(days)
        found, reader, until = self._kinds, None, 0
        for day in sorted({*distinct.tolist()} - found.keys()):
            if reader is None or day >= until:
                until = day + 100
                reader = decoder.Holidays(Reader(self.pack(day - 7, until + 7)), 0)
                used = self._used(day - 7, until + 7)
            found[day] = used[reader.kind_of(day - EPOCH_DAY)]
        return np.array([found[day] for day in distinct.tolist()], int)[which]

    @cached_property
    def _kinds(self) -> dict[int, int]:
        """Of the days that have been asked for."""
        return {}

    def learnt(self, days: Ints, evidence: Evidence, noise: float) -> "Holidays":
        """A copy with each kind's effects estimated from the `evidence` of these days.

        `noise` is that of the city's level on any day. A holiday is drawn toward the others.
        """
        kinds = self.kinds(days)
        seen: dict[int, list[Floats]] = {}
        for day, kind in zip(days.tolist(), kinds.tolist(), strict=True):
            if kind != ORDINARY and (found := evidence(day)) is not None:
                seen.setdefault(kind, []).append(found)
        is_holiday = self.flags == HOLIDAY
        found_kinds = []
        for kind, rest in enumerate(self.rests.tolist()):
            shift, doubt = 0.0, self.doubts[kind]
            if is_holiday[kind]:
                alike = is_holiday & (self.rests == rest)
                pooled = [each for other, found in seen.items() if alike[other] for each in found]
                # Holidays differ, so one says less of the next than of itself.
                spread, shift = np.hypot(noise, _SHIFT_SPREAD), _YEAR_END_SHIFT * (rest == 1)
                rest, shift, doubt = _estimate(pooled, rest, shift, spread, _UNSEEN_DOUBT, 0.3)
            found_kinds.append(_estimate(seen.get(kind, []), rest, shift, noise, doubt, 1))
        rests, shifts, doubts = np.array(found_kinds).T
        return replace(self, rests=rests, shifts=shifts, doubts=doubts)

    def reach(self, first_day: int, last_day: int, room: int) -> tuple[int, int] | None:
        """The first and the end day of the longest span whose holidays fit `room` bytes.

        Coming days matter more than counted ones. It is None if there are no holidays, or no span
        fits.
        """
        for back, years in (
            (370, YEARS_AHEAD),
            (370, 8),
            (90, 6),
            (30, 4),
            (30, 2),
            (7, 1),
            (7, 0.25),
        ):
            span = max(first_day, last_day - back) - 7, last_day + int(365.25 * years)
            if self.listed and len(self.pack(*span)) <= room:
                return span
        return None

    def pack(self, first: int, until: int) -> bytes:
        """The expert's section of holidays, for the days from `first` to before `until`."""
        within = [(day, kind) for day, kind in self.listed if first <= day < until]
        used = self._used(first, until)
        columns = (
            self.flags,
            255 * self.rests,
            SHIFTS * self.shifts / 4 + 128,
            SHIFTS * self.doubts / 2,
        )
        table = np.clip(np.rint(np.column_stack(columns)), 0, 255).astype(np.uint8)[used]
        listed, at = bytearray(), first
        for day, kind in within:
            fillers, rest = divmod(day - at, 255)
            listed += bytes([255, ORDINARY]) * fillers + bytes([rest, used.index(kind)])
            at = day
        head = pack_ints([first - EPOCH_DAY, self.rest_day])
        return head + pack_bytes(table.tobytes()) + pack_bytes(bytes(listed))

    def _used(self, first: int, until: int) -> list[int]:
        listed = (kind for day, kind in self.listed if first <= day < until)
        return sorted({*range(FIRST_LISTED), *listed})


def _estimate(
    seen: list[Floats], rest: float, shift: float, noise: float, doubt: float, weight: float
) -> tuple[float, float, float]:
    """The share of the rest day, the shift and its doubt, from a prior and the days seen."""
    if not seen:
        return rest, shift, doubt
    misfits, shifts, scatters = np.array(seen).transpose(1, 0, 2)
    # One day's weather has long tails, and tells more on a day off.
    variance = (2 * noise) ** 2 / len(seen) + 1e-6
    expected = shift * np.minimum(RESTS / max(rest, 0.1), 1)
    surprise = np.median(shifts, 0) - expected
    spread = _SHIFT_SPREAD * (0.5 + RESTS)
    cost = weight * misfits.sum(0) + ((RESTS - rest) / _REST_SPREAD) ** 2 / 2
    best = int((cost + np.log1p(surprise**2 / (variance + spread**2) / 2)).argmin())
    prior = max(spread[best] ** 2, surprise[best] ** 2 - 8 * variance)  # else it may be rain
    trust = prior / (prior + variance)
    unsure = trust * variance / 2 + np.mean(scatters[:, best] ** 2) + (0.1 * RESTS[best]) ** 2
    return (
        float(RESTS[best]),
        float(expected[best] + trust * surprise[best]),
        float(np.sqrt(unsure)),
    )
