"""Which columns hold the time: by the user's word, by their names, or by their cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.errors import InputError, quoted
from coordinator.progress import quietly
from coordinator.tables import names
from coordinator.tables.columns.times.kinds import Kinds
from coordinator.tables.columns.times.stamps import MOST_PARTS, is_utc, read_times
from coordinator.tables.columns.times.totals import totals_in
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

_SAMPLE_SITES, _SAMPLE_ROWS = 200, 50_000
_SURELY_FINER, _PERHAPS_FINER = 3, 1.5  # times as many distinct times at a site
_ORDERS = (Layout(day_first=True), Layout(day_first=False), Layout(year_first=True))
_OF_THE_RECORD = re.compile(
    r"creat|updat|edit|modif|install|upload|receiv|import|export|publi|liefer|peak|spitze|pointe"
)

Choice = list[str]  # the columns that make one time


def time_columns(
    sheet: Sheet, layout: Layout, sites: Sequence[str] | None = None, taken: Sequence[str] = ()
) -> Choice:
    """The columns that hold the time of counts, as `read_times` takes them; or none.

    With the columns that name the `sites`, an unusual name counts only for a time that runs on at
    each site: a day of installation or of a survey does not make a series. Columns that are `taken`
    have another role.
    """
    if layout.time:
        return _given(sheet, layout.time)
    kinds = _kinds(sheet, {*taken, *(sites or ())})
    search = _Search(sheet, sites, kinds)
    found = search.without_idle_parts(_by_name(sheet, kinds))
    if not (len(found) == 1 and found[0] in kinds.clocked):
        found = search.best(found)
        search.refuse_suspects(found)
    if not found and sites is not None:
        # A feed's only time may well be called `updated`.
        records = Kinds(sheet, list(filter(_is_of_the_record, sheet.columns)))
        _Search(sheet, sites, records).refuse([[name] for name in records.stamps], found)
    return search.with_halves(found)


def asked_time_columns(sheet: Sheet, layout: Layout) -> Choice:
    """The columns that hold the time of queries, or none.

    Queries make no series, so only names tell, or a single column with a date and a clock.
    """
    if layout.time:
        return _given(sheet, layout.time)
    kinds = _kinds(sheet, set())
    return _by_name(sheet, kinds) or kinds.clocked * (len(kinds.clocked) == 1)


def _given(sheet: Sheet, time: str) -> Choice:
    return [] if time == "none" else sheet.need_several(time, "--time", MOST_PARTS)


def _kinds(sheet: Sheet, taken: set[str]) -> Kinds:
    others = (name for name in sheet.columns if name not in taken)
    return Kinds(sheet, [name for name in others if not _is_of_the_record(name)])


def _is_of_the_record(name: str) -> bool:
    return bool(_OF_THE_RECORD.search(names.plain(name)))


def marks_ends(columns: Choice) -> bool:
    """Whether the names say that a time ends its interval, as `End_Time` does."""
    return _side(columns) > 0


def _side(columns: Choice) -> int:
    words = {word for name in columns for word in names.words(name)}
    return bool(words & names.END) - bool(words & names.START)


def _by_name(sheet: Sheet, kinds: Kinds) -> Choice:
    time, date, hour = (sheet.find(usual) for usual in (names.TIME, names.DATE, names.HOUR))
    if time and (time in kinds.clocked or not (date or kinds.is_time_of_day(time))):
        return [time]
    clock = time or hour
    if clock in kinds.stamps:
        return [str(clock)]
    dates = [name for name in sheet.columns if names.plain(name).endswith("date")]
    dates = [name for name in dates if clock and name in kinds.dates]
    day = [date] if date else dates if len(dates) == 1 else kinds.named_day
    if not day:
        return [time] if time else []
    if not clock and day[0] in kinds.stamps:
        return day
    clock = clock or next(iter(kinds.named_hours), None)
    return [*day, *kinds.with_minutes(clock, day)] if clock else day


class _Search:
    """Weighs choices of columns on the rows of a few sites."""

    def __init__(self, sheet: Sheet, sites: Sequence[str] | None, kinds: Kinds) -> None:
        self._sheet, self._sites, self._kinds = sheet, sites, kinds

    def without_idle_parts(self, named: Choice) -> Choice:
        """`h` and `min` may as well be a duration or a minimum. Parts of a time tell rows apart."""
        doubtful = {*names.HOUR_PART, *names.MINUTE, *names.SECOND} - {*names.HOUR}
        while (
            len(named) > 1 and names.plain(named[-1]) in doubtful and named != self._kinds.named_day
        ):
            if self._count(named) >= _PERHAPS_FINER * self._count(named[:-1]):
                break
            named = named[:-1]
        return named

    def with_halves(self, found: Choice) -> Choice:
        """With a column of am and pm, if the hours need one and it is no trait of the sites."""
        half = self._kinds.halves
        if not (found and half and (readings := self._readings(found))):
            return found
        varies = self._count(half) > self._count([]) or names.plain(half[0]) == "ampm"
        return found + half * bool(varies and readings[0].dt.hour.between(1, 12).all())

    def best(self, named: Choice) -> Choice:
        kinds = self._kinds
        if len(named) == 1 and kinds.is_time_of_day(named[0]):  # its date has no usual name
            dated = [[date, *named] for date in kinds.dates]
            return self._finest([each for each in dated if self._is_time(each)]) or named
        days = [[name] for name in kinds.dates] + [kinds.named_day]
        choices = [[name] for name in kinds.stamps]
        for day in filter(None, days):
            finer = [[*day, *kinds.with_minutes(each, day)] for each in kinds.hours]
            finer = [each for each in map(self.without_idle_parts, finer) if each != day]
            needed = _SURELY_FINER * self._count(day) if finer and self._sites is not None else 0
            choices += [day, *(each for each in finer if self._count(each) >= needed)]
        choices = [each for each in choices if each != named]
        if named and choices:
            needed = _SURELY_FINER * self._count(named)
            choices = [each for each in choices if self._count(each) >= needed]
        return self._finest([each for each in choices if self._is_time(each)]) or named

    def refuse_suspects(self, found: Choice) -> None:
        """Whole numbers may be hours or lanes, and only the user knows."""
        kinds = self._kinds
        if not found:
            suspects = [kinds.unnamed_day] if kinds.unnamed_day else []
        elif {*found} & {*kinds.stamps, *kinds.hours, *kinds.perhaps_hours}:
            suspects = []
        else:
            suspects = [[*found, name] for name in (*kinds.hours, *kinds.perhaps_hours)]
        self.refuse(suspects, found)

    def refuse(self, suspects: list[Choice], found: Choice) -> None:
        for choice in suspects:
            if self._count(choice) >= _PERHAPS_FINER * self._count(found) and self._is_time(choice):
                raise InputError(
                    f"{self._sheet.source}: the time may be in {', '.join(choice)}; "
                    f"give --time {quoted(','.join(choice))}, "
                    f"or --time {quoted(','.join(found) or 'none')} if it is not"
                )

    def _finest(self, choices: list[Choice]) -> Choice:
        if len(choices) < 2:
            return choices[0] if choices else []
        most = max(map(self._count, choices))
        # An end, or the same time in UTC, has about as many.
        choices = [each for each in choices if self._count(each) > 0.95 * most]
        side = min(map(_side, choices))
        first, *rivals = [each for each in choices if _side(each) == side]
        for rival in rivals:
            if self._differ(first, rival):
                raise InputError(
                    f"{self._sheet.source}: two columns hold a time; "
                    f"give --time {quoted(','.join(first))}, or --time {quoted(','.join(rival))}"
                )
        return first

    def _differ(self, one: Choice, other: Choice) -> bool:
        if is_utc([*one, *other]):
            return False
        return not any(
            first.equals(second) or first.equals(second.dt.normalize())
            for first in self._readings(one)
            for second in self._readings(other)
        )

    def _is_time(self, choice: Choice) -> bool:
        readings = self._readings(choice)
        if self._sites is None:
            return bool(readings)
        if not readings:  # reading it in earnest will name the cell at fault
            return self._count(choice) >= _SURELY_FINER * self._count([])
        # Numbers that run on, such as ids, look like days that do.
        are_digits = self._sample[0].text(choice[0]).str.fullmatch(r"\d{6,8}").all()
        return max(map(self._daily_share, readings)) > (0.8 if are_digits else 0.6)

    def _daily_share(self, times: "pd.Series") -> float:
        """Of the times, those that follow another at their site within a day."""
        rows = pd.DataFrame({"site": self._sample[1], "time": times.array}).drop_duplicates()
        gaps = rows.sort_values("time").groupby("site")["time"].diff()
        return float((gaps <= pd.Timedelta(days=1)).mean())

    def _readings(self, choice: Choice) -> list["pd.Series"]:
        """Under each order of day and month that works."""
        found = []
        for order in _ORDERS:
            try:
                with quietly():
                    layout = replace(order, time_marks="start")
                    found.append(read_times(self._sample[0], choice, layout, lambda: "UTC"))
            except InputError:
                continue
        return found

    def _count(self, choice: Choice) -> int:
        sample, site = self._sample
        return len(sample.frame[choice].assign(**{"\0site": site}).drop_duplicates())

    @cached_property
    def _sample(self) -> tuple[Sheet, "np.ndarray"]:
        frame = self._sheet.frame
        site = np.zeros(len(frame), int)
        if self._sites:
            site = frame.groupby(list(self._sites), sort=False, dropna=False).ngroup().to_numpy()
        chosen = np.flatnonzero(site % (site.max() // _SAMPLE_SITES + 1) == 0)
        rows = chosen[np.argsort(site[chosen], kind="stable")][:_SAMPLE_ROWS]
        sample = self._sheet.with_frame(frame.iloc[rows])
        is_data = ~totals_in(sample, [*self._kinds.dates, *self._kinds.stamps, *self._kinds.hours])
        return sample.with_frame(sample.frame[is_data]), site[rows][is_data]
