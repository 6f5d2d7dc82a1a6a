"""How often trains run between two stations, and on which lines.

Rides through the same stations make a *corridor*, whatever their line: a rider takes the first
train. The links of one line along it are a *variant*. Corridors with the same ends that are
hardly slower are *rivals*, which shorten the wait too.
"""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from coordinator.arrays import Bools, Floats, Ints, spread_out
from coordinator.transit.keys import range_sums
from coordinator.transit.service.runs import Runs

_RIVAL_MINUTES, _MOST_RIVALS = 3, 12
_BATCH = 100_000  # look-ups at once


class Service:
    """Tells how often trains run along each corridor, from a timetable or from headways.

    Links with the same `track` are one to a rider. The last corridor is one with no trains.
    """

    def __init__(self, runs: Runs, start: Ints, end: Ints, minutes: Floats, track: Ints) -> None:
        self.runs, self._start, self._end = runs, start, end
        track_codes, link_codes = np.random.default_rng(0).integers(1, 2**50, (2, len(track)))
        self.codes: Ints = track_codes[track]  # their sum names a corridor
        self._keys, corridor = np.unique(self._along(self.codes), return_inverse=True)
        own = self._along(link_codes)
        order = np.lexsort((own, corridor))
        is_new = np.diff(own[order], prepend=0) != 0
        self._example = example = order[is_new]
        self.first, self.size = runs.first[example], runs.size[example]  # of each variant
        self._of_variants = corridor[example]
        self._variants = np.searchsorted(self._of_variants, np.arange(len(self._keys) + 2))
        self._trains = _ones(is_new.cumsum() - 1, runs.source[order], len(example), len(runs.usual))

        example = example[self._variants[:-2]]
        ends = pd.DataFrame(
            {
                "from": start[runs.link[runs.first[example]]],
                "to": end[runs.link[runs.first[example] + runs.size[example] - 1]],
                "minutes": self._along(minutes)[example],
            }
        ).reset_index()
        quickest = (
            ends.sort_values("minutes", kind="stable").groupby(["from", "to"]).head(_MOST_RIVALS)
        )
        both = ends.merge(quickest, on=["from", "to"])
        both = both[
            (both["index_x"] != both["index_y"])
            & (both["minutes_y"] <= both["minutes_x"] + _RIVAL_MINUTES)
        ]
        self._rivalry = _ones(
            both["index_x"], both["index_y"], len(self._keys) + 1, len(self._keys) + 1
        )
        self._add_up()

    def without(self, links: Bools, stations: Bools) -> Self:
        """Return a copy where no ride uses these links, or starts or ends at these stations."""
        link, closed = self.runs.link, copy(self)
        lost = self._along(links.astype(int))[self._example] > 0
        lost |= stations[self._start[link[self.first]]]
        lost |= stations[self._end[link[self.first + self.size - 1]]]
        closed._trains = sparse.diags_array(1.0 * ~lost) @ self._trains
        closed._add_up()
        return closed

    def corridors(self, keys: Ints) -> Ints:
        """Return the corridor that each sum of `codes` names, or else the one with no trains."""
        at = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[at] == keys, at, len(self._keys))

    def exists(self, corridor: Ints) -> Bools:
        """Tell whether any one train ever runs the whole of each corridor."""
        return np.diff(self._own.indptr)[corridor] > 0

    def usual(self, corridor: Ints) -> tuple[Floats, Floats]:
        """Return each corridor's trains a minute in a usual week: its own, and with rivals'."""
        own, rivals = ((each @ self.runs.usual)[corridor] for each in (self._own, self._rivals))
        return own, own + rivals

    def own(self, corridor: Ints, day: Ints, minute: Floats) -> Floats:
        """Return each corridor's trains a minute, at that day and minute."""
        return self._summed(self._own, corridor, day, minute)

    def rivals(self, corridor: Ints, day: Ints, minute: Floats) -> Floats:
        """Return the trains a minute of each corridor's rivals, at that day and minute."""
        return self._summed(self._rivals, corridor, day, minute)

    def next_train(self, corridor: Ints, day: Ints, minute: Floats) -> Floats:
        """Return the minutes until each corridor's next listed train; NaN if none is soon."""
        return self._soonest(self._own, corridor, day, minute)

    def lines(
        self, corridor: Ints, beyond: Ints, day: Ints, minute: Floats, later: Floats
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """Share each corridor's riders among the variants that run at that time.

        Returns those variants, whose each is, its share of that corridor's trains, and its share of
        the next listed ones for riders who come these minutes `later`. Trains that go on along the
        corridor `beyond` do not count, as nobody would leave them.
        """
        variant, which, trains = self._running(corridor, day, minute)
        longer, whose, onward = self._running(beyond, day, minute)
        first_link = self.runs.link[self.first]
        going_on = pd.Series(onward).groupby(whose * len(self.codes) + first_link[longer]).sum()
        onward = going_on.reindex(which * len(self.codes) + first_link[variant], fill_value=0)
        left = np.maximum(1 - onward.to_numpy() / trains, 1e-9)
        share = trains * left / np.bincount(which, trains * left)[which]
        several, firsts = np.flatnonzero((share < 1) & (left > 0.5)), []
        for delay in later:
            wait, least = np.full(len(variant), np.nan), np.full(len(corridor), np.nan)
            wait[several] = self._soonest(
                self._trains, variant[several], day[which[several]], minute[which[several]] + delay
            )
            np.fmin.at(least, which, wait)
            is_first = np.where(np.isnan(least)[which], share, wait == least[which])
            firsts.append(is_first / np.bincount(which, is_first)[which])
        return variant, which, share, np.mean(firsts, 0)

    def headways(self) -> Floats:
        """Return each link's minutes between trains in a usual week; 0 if none is boarded."""
        single = np.flatnonzero(self.size == 1)
        trains = np.bincount(
            self.runs.link[self.first[single]],
            (self._trains @ self.runs.usual)[single],
            len(self.codes),
        )
        return 1 / np.where(trains > 0, trains, np.inf)

    def like_days(self, day: Ints, minute: Floats) -> tuple[Ints, Ints]:
        """Return each time as a day with the same trains as its own, and a minute of that day."""
        later, minute = np.divmod(minute.astype(int), 1440)
        which, days = pd.factorize(day + later)
        return np.array([self.runs.like_day(int(each)) for each in days], int)[which], minute

    def _running(self, corridor: Ints, day: Ints, minute: Floats) -> tuple[Ints, Ints, Floats]:
        variant, which = spread_out(self._variants[corridor], np.diff(self._variants)[corridor])
        trains = self._summed(self._trains, variant, day[which], minute[which])
        return variant[trains > 0], which[trains > 0], trains[trains > 0]

    def _add_up(self) -> None:
        every = np.arange(len(self._of_variants))
        self._own = _ones(self._of_variants, every, len(self._keys) + 1, len(every)) @ self._trains
        self._own.eliminate_zeros()
        self._rivals = self._rivalry @ self._own

    def _along(self, of_links: Floats) -> Floats:
        """The sum over each ride."""
        runs = self.runs
        return range_sums(of_links[runs.link], runs.first, runs.first + runs.size)

    def _summed(self, sources: sparse.csr_array, rows: Ints, day: Ints, minute: Floats) -> Floats:
        total = np.zeros(len(rows))
        for batch, starts, asked in self._batches(sources, rows, day, minute):
            total[batch] = np.add.reduceat(self.runs.frequency(*asked), starts)
        return total

    def _soonest(self, sources: sparse.csr_array, rows: Ints, day: Ints, minute: Floats) -> Floats:
        least = np.full(len(rows), np.nan)
        for batch, starts, asked in self._batches(sources, rows, day, minute):
            least[batch] = np.fmin.reduceat(self.runs.next_train(*asked), starts)
        return least

    def _batches(
        self, sources: sparse.csr_array, rows: Ints, day: Ints, minute: Floats
    ) -> Iterator[tuple[Ints, Ints, tuple[Ints, int, Ints]]]:
        """Some rows, where each one's sources start, and those with their day and minutes."""
        count = np.diff(sources.indptr)[rows]
        day, minute = self.like_days(day, minute)
        for each in np.unique(day[count > 0]).tolist():
            chosen = np.flatnonzero((day == each) & (count > 0))
            for batch in np.array_split(chosen, len(chosen) // _BATCH + 1):
                cell, which = spread_out(sources.indptr[rows[batch]], count[batch])
                yield (
                    batch,
                    np.cumsum(count[batch]) - count[batch],
                    (sources.indices[cell], each, minute[batch][which]),
                )


def _ones(rows: Ints, columns: Ints, height: int, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (height, width))
