"""What an analyst gets from a file of journeys, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, some
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.transit.journeys import FIRST_DATE, NAMED_WEEK, WEEKDAYS, day_label
from coordinator.tables.transit.lines import read_capacities
from coordinator.transit.flows import QUARTER, QUARTERS, STATION_COUNTS, Flows, follow
from coordinator.transit.incidents import find_incidents
from coordinator.transit.journeys import usable
from coordinator.transit.model import Transit
from coordinator.transit.network import Network

MAX_STATION_DAYS = 100_000
_PER_DAY = 1440 // QUARTER


@dataclass(frozen=True)
class Closure:
    """Figures are for the mean day."""

    links: pd.DataFrame  # line, from, to, before, after, change
    diverted: float
    stranded: float
    extra_minutes: float

    def sentence(self) -> str:
        return (
            f"The closure diverts {self.diverted:,.0f} journeys a day, "
            f"which take {self.extra_minutes:,.0f} "
            f"more passenger minutes, and leaves {self.stranded:,.0f} with no path."
        )


@dataclass(frozen=True)
class Loads:
    days: list[str]  # that the mean day is the mean of
    links: pd.DataFrame  # line, from, to, start_minute, load
    stations: pd.DataFrame  # a counts table
    busiest: pd.DataFrame  # links, ranked within the hours asked for
    slow: pd.DataFrame
    closure: Closure | None


def find_loads(
    model: Transit,
    source: Source,
    layout: Layout,
    days: Sequence[str] = (),
    scale: float = 1,
    capacity: Source | None = None,
    close: Sequence[str] = (),
    between: str | None = None,
) -> Loads:
    network = model.network
    if not 0 < scale < np.inf:
        raise InputError(f"--scale is {scale}; give a number above 0, such as 20 for a 5% sample")
    closed = np.any([np.zeros(len(network.line), bool), *map(network.stretch, close)], axis=0)
    window = _window(between)
    hourly = (
        None
        if capacity is None
        else read_capacities(capacity, network.links, layout).to_numpy(float)
    )
    _, journeys, paths = usable(model.records(source, layout, True), network, True)
    present = np.unique(journeys.day)
    if len(present) * len(network.names) > MAX_STATION_DAYS:
        raise InputError(
            f"stations times days is over {MAX_STATION_DAYS:,}, the limit; "
            "split the journeys by month"
        )
    chosen = _chosen_days(present, days)
    flows, disruption = follow(model.law, journeys, paths, chosen, closed)
    per_day, names = scale / len(chosen), network.links[["line", "from", "to"]]
    loads = flows.links * per_day

    link, quarter = np.nonzero(flows.links + (disruption.loads_before if disruption else 0) > 1e-9)
    links = names.iloc[link].assign(
        start_minute=quarter * QUARTER, load=loads[link, quarter].round(4)
    )
    within = loads * window
    busiest = names.assign(load=within.sum(1).round(1), peak_load=within.max(1).round(1))
    busiest["peak_at"] = [
        f"{each * QUARTER // 60:02}:{each * QUARTER % 60:02}" for each in within.argmax(1)
    ]
    if hourly is not None:
        links["occupancy"] = (loads[link, quarter] * 60 / QUARTER / hourly[link]).round(4)
        busiest["occupancy"] = (within.max(1) * 60 / QUARTER / hourly).round(4)
        links = links.sort_values("occupancy", ascending=False, kind="stable")
    ranking = ["load"] if hourly is None else ["occupancy", "load"]
    closure = None
    if disruption:
        before, after = disruption.loads_before.sum(1) * per_day, loads.sum(1)
        changed = names.assign(before=before, after=after, change=after - before).round(2)
        changed = changed.sort_values(
            "change", key=abs, ascending=False, kind="stable", ignore_index=True
        )
        totals = (disruption.diverted, disruption.stranded, disruption.extra_minutes)
        closure = Closure(changed, *(each * per_day for each in totals))
    return Loads(
        [day_label(day) for day in chosen.tolist()],
        links.reset_index(drop=True),
        _station_counts(network, flows, scale),
        busiest.sort_values(ranking, ascending=False, kind="stable", ignore_index=True),
        find_incidents(journeys, paths, model.law.on(paths)),
        closure,
    )


def _window(between: str | None) -> Floats:
    """Which quarter hours lie in a span such as 07:00-10:00."""
    start, end = (
        clock_seconds(each) / 60 for each in (between or "0:00-24:00").partition("-")[::2]
    )
    if not start < end:
        raise InputError(f"--between takes a span such as 07:00-10:00, not '{between}'")
    minute = np.arange(QUARTERS) * QUARTER
    return (minute % 1440 - start) % 1440 < end - start


def _chosen_days(present: Ints, wanted: Sequence[str]) -> Ints:
    """By default the weekdays, if there are any."""
    if not wanted:
        return present[present % 7 < 5] if (present % 7 < 5).any() else present
    chosen = np.zeros(len(present), bool)
    for name in (each.strip() for each in wanted):
        matches = [
            name[:3].title() == WEEKDAYS[day % 7] or name == day_label(day)
            for day in present.tolist()
        ]
        if not any(matches):
            raise InputError(
                f"no journey is on '{name}'; "
                f"--days can name {some(map(day_label, present.tolist()), 7)}"
            )
        chosen |= matches
    return present[chosen]


def _station_counts(network: Network, flows: Flows, scale: float) -> pd.DataFrame:
    """Every quarter hour of every day. `value` is entries plus arrivals by train."""
    named = flows.days.max() < 7
    slot = flows.days[:, None] * _PER_DAY + np.arange(QUARTERS)
    if named:
        slot %= 7 * _PER_DAY  # Sunday's last trains run on the week's Monday morning
    used = (np.arange(QUARTERS) < _PER_DAY) | flows.stations.any((0, 2))
    slots, place = np.unique(slot[used], return_inverse=True)
    counts = np.zeros((len(slots), len(STATION_COUNTS), len(network.names)))
    np.add.at(counts, place, flows.stations.transpose(1, 3, 0, 2)[used] * scale)
    columns = dict(
        zip(STATION_COUNTS, counts.transpose(1, 2, 0).reshape(len(STATION_COUNTS), -1), strict=True)
    )
    table = network.stations.rename(columns={"name": "sensor_id"}).iloc[
        np.arange(len(network.names)).repeat(len(slots))
    ]
    times = (NAMED_WEEK if named else FIRST_DATE) + pd.to_timedelta(slots * QUARTER, "min")
    table = table.assign(
        time=np.tile(times, len(network.names)),
        value=columns["entries"] + columns["arrivals"],
        **columns,
    )
    return table.round(dict.fromkeys(["value", *STATION_COUNTS], 2)).reset_index(drop=True)
