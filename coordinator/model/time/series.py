"""A counts table in order of site and time, and the interval that this shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import (
    Floats,
    Ints,
    blocks,
    looked_up,
    search_within,
    spread_out,
    whole_blocks,
)
from coordinator.errors import InputError
from coordinator.model.area import to_e6
from coordinator.model.time.readings import Readings
from coordinator.progress import log
from coordinator.tables.codes import coded_together, spelt_out
from coordinator.tables.counts.intervals import GAPS_OF_A_DAY, shortest_sum
from coordinator.tables.counts.parts import seconds_of, site_keys
from edge.expert.week import position_name
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES

_SERIES_SHARE = 0.4  # of the rows, that must follow another of their site within a day
_TELLING_GAPS = 6


def local_minutes(times: "pd.Series") -> Ints:
    """Local times as minutes since 0:00 on the Monday before 1970."""
    return seconds_of(times) // 60 + EPOCH_MINUTE_OF_WEEK


def site_names(table: pd.DataFrame, by_position: bool) -> "pd.Series":
    """The name of each row's site: its `sensor_id`, or one made from its position."""
    if not by_position:
        return spelt_out(table["sensor_id"])
    places = pd.MultiIndex.from_arrays([to_e6(table["lat"]), to_e6(table["lon"])])
    codes, distinct = places.factorize()
    names = np.array([position_name(*place) for place in distinct], object)
    return pd.Series(names[codes], table.index)


def interval_of(counts: pd.DataFrame) -> int | None:
    """The usual minutes between a site's readings; None if the counts are no time series."""
    return TimeSeries.of(counts).interval() if "time" in counts else None


@dataclass(frozen=True)
class TimeSeries:
    """The rows of a counts table as arrays, sorted by site and time.

    Rows of one site and time go by their value, so that a file's order changes nothing.
    """

    counts: pd.DataFrame
    names: pd.Index  # of the sites, in order
    order: Ints  # the row of `counts` for each item of the arrays below
    site: Ints
    minute: Ints
    value: Floats

    @classmethod
    def of(cls, counts: pd.DataFrame) -> "TimeSeries":
        """Sorts a table that has a `time` column. The table itself is not changed."""
        codes, first = coded_together(counts[site_keys(counts)])
        named = site_names(counts.iloc[first], "sensor_id" not in counts)
        numbers, names = pd.factorize(named, sort=True)
        site, order, minute, value = _by_site(
            counts, looked_up(numbers.astype(np.min_scalar_type(len(names))), codes)
        )
        follows = site[1:] == site[:-1]
        if (follows & (minute[1:] < minute[:-1])).any():
            for rows in whole_blocks(site):
                by_time = rows.start + np.argsort(site[rows].astype(int) * 2**40 + minute[rows])
                order[rows], minute[rows], value[rows] = (
                    order[by_time],
                    minute[by_time],
                    value[by_time],
                )
        ties = np.flatnonzero(follows & (minute[1:] == minute[:-1]))
        ties = np.union1d(ties, ties + 1)
        by_value = ties[np.lexsort((order[ties], value[ties], minute[ties], site[ties]))]
        order[ties], value[ties] = order[by_value], value[by_value]
        return cls(counts, pd.Index(names), order, site, minute, value)

    def readings(self, interval_minutes: int) -> Readings:
        """The same arrays, not copied, as readings that each cover so many minutes."""
        return Readings(self.site, self.minute, self.value, len(self.names), interval_minutes)

    def latest_rows(self) -> pd.DataFrame:
        """Each site's last row of the table, indexed by the site's name."""
        rows = self.counts.iloc[self.order[self._bounds()[1:] - 1]]
        if "sensor_id" in rows:
            rows = rows.assign(sensor_id=spelt_out(rows["sensor_id"]))
        return rows.set_axis(pd.Index(self.names.astype("str").str.strip()))

    def find(self, site: Ints, minute: Ints) -> Ints:
        """Each site's first item from that minute on, or else the one after its last."""
        bounds = self._bounds()
        return search_within(self.minute, bounds[site], bounds[site + 1], minute)

    def interval(self) -> int | None:
        """The usual minutes between a site's readings; None if the counts are no time series."""
        uses = np.zeros(DAY_MINUTES + 2, int)
        for rows in blocks(len(self.minute) - 1):
            uses += np.bincount(np.minimum(self._gaps(rows), DAY_MINUTES + 1), minlength=len(uses))
        if uses[1:-1].sum() < max(1, _SERIES_SHARE * len(self.minute)):
            log.warning(
                "time is left out but for its year: too few sites are counted daily or more"
            )
            return None
        usual = int(uses[1:-1].argmax()) + 1
        self._refuse_other_intervals(usual)
        if DAY_MINUTES % usual:
            # Readings that seem 7 minutes apart may be 7.5, and add up to 15.
            seconds = np.diff(seconds_of(self.counts["time"])[self.order])
            exact = float(np.median(seconds[self._gaps(slice(0, len(seconds))) == usual]))
            raise InputError(
                f"readings are mostly {exact / 60:g} minutes apart, but a model's are whole "
                f"minutes that divide a day; {_remedy(exact)}"
            )
        return usual

    def _bounds(self) -> Ints:
        return np.searchsorted(self.site, np.arange(len(self.names) + 1, dtype=self.site.dtype))

    def _gaps(self, rows: slice | Ints) -> Ints:
        """The minutes from each of these items to the next; 0 after a site's last."""
        gaps: Ints = self.minute[1:][rows] - self.minute[:-1][rows]
        gaps[self.site[1:][rows] != self.site[:-1][rows]] = 0
        return gaps

    def _refuse_other_intervals(self, usual: int) -> None:
        """Missing rows make longer gaps too, but they do not make all of a site's gaps longer."""
        gaps = ((rows.start, self._gaps(rows)) for rows in blocks(len(self.minute) - 1))
        odd = np.concatenate([at + np.flatnonzero((own != usual) & (own > 0)) for at, own in gaps])
        other = self._even_spans(odd + 1, usual, WEEK_MINUTES, _TELLING_GAPS)
        if other.empty and usual < 60:  # only a finer interval hides hours within its week
            other = self._even_spans(odd + 1, usual, DAY_MINUTES, GAPS_OF_A_DAY)
        if other.empty:
            return
        in_file = np.minimum.reduceat(self.order, self._bounds()[:-1])
        at = in_file[other.index.get_level_values("site")].argmin()
        finer, coarser = sorted([usual, int(other.iloc[at])])
        raise InputError(
            f"some readings are {finer} minutes apart and others {coarser}, as at site "
            f"{self.names[other.index[at][0]]}; {_remedy(60 * usual, *(60 * other.unique()))}"
        )

    def _even_spans(self, odd: Ints, usual: int, span: int, telling: int) -> "pd.Series":
        """By site and span, the shortest gap where it is the median too, but not the usual one.

        Half of the items of such a span are `odd`, which follow an unusual gap.
        """
        ends = pd.DataFrame({"site": self.site[odd], "span": self.minute[odd] // span})
        uses = ends.value_counts(sort=False)
        site, number = uses[2 * uses >= telling].index.to_frame().to_numpy(int).T
        first = np.maximum(self.find(site, number * span), 1)
        rows = spread_out(first, self.find(site, (number + 1) * span) - first)[0]
        gaps = pd.DataFrame(
            {
                "site": self.site[rows],
                "span": self.minute[rows] // span,
                "gap": self._gaps(rows - 1),
            }
        )
        own = gaps[gaps["gap"] > 0].groupby(["site", "span"])["gap"].agg(["min", "median", "size"])
        is_even = (own["size"] >= telling) & (own["min"] != usual) & (own["min"] == own["median"])
        return own["min"][is_even]


def _by_site(counts: pd.DataFrame, site: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """Site, row, minute and value, by a stable counting sort that needs no memory beside them."""
    seconds, values = seconds_of(counts["time"]), counts["value"].to_numpy(float)
    sizes = np.zeros(int(site.max(initial=0)) + 1, int)
    for rows in blocks(len(site)):
        sizes += np.bincount(site[rows], minlength=len(sizes))
    is_narrow = max(seconds.max(initial=0), -seconds.min(initial=0)) < 60 * 2**29
    order, value = np.empty(len(site), np.int32), np.empty(len(site))
    minute, free = np.empty(len(site), np.int32 if is_narrow else int), np.cumsum(sizes) - sizes
    for rows in blocks(len(site)):
        own = np.bincount(site[rows], minlength=len(sizes))
        source = rows.start + np.argsort(site[rows], kind="stable")
        target = np.arange(len(source)) + np.repeat(free - np.cumsum(own) + own, own)
        order[target], value[target] = source, values.take(source)
        minute[target] = seconds.take(source) // 60 + EPOCH_MINUTE_OF_WEEK
        free += own
    return np.arange(len(sizes), dtype=np.int32).repeat(sizes), order, minute, value


def _remedy(*seconds: float) -> str:
    if minutes := shortest_sum(*seconds):
        return f"sum them with --per {minutes}"
    return "resample them all to one interval, such as 60 minutes"
