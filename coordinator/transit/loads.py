"""What an analyst gets from a file of journeys, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.transit.days import FIRST_DATE, NAMED_WEEK, day_label
from coordinator.tables.transit.lines import read_capacities
from coordinator.tables.transit.plan import LINK
from coordinator.transit.closures import Closed
from coordinator.transit.incidents import find_incidents
from coordinator.transit.model import Transit, basis
from coordinator.transit.network import Network
from coordinator.transit.paths.routing import usable
from coordinator.transit.periods import QUARTER, QUARTERS, Days, Span, clock
from coordinator.transit.riders.diversion import Diversion
from coordinator.transit.riders.flows import PLATFORM_COUNTS, STATION_COUNTS, Flows
from coordinator.transit.riders.tally import Sample, Tally, check_scale

_MANY_UNUSED = 0.01
_PER_DAY = 1440 // QUARTER


@dataclass(frozen=True)
class Closure:
    """Holds what a closure does to riders. Figures are for the mean day, within `between`."""

    links: pd.DataFrame  # line, from, to, before, after, change, closed
    diverted: float
    stranded: float
    extra_minutes: float
    pairs: pd.DataFrame  # origin, destination, diverted, extra_minutes, cut_off
    stations: list[str]  # that are closed
    what: str  # is closed, in words
    hours: Span  # in which it is
    between: Span

    def sentence(self) -> str:
        """Say how many journeys are diverted or cut off, and the minutes that they lose."""
        hours = "" if self.between.is_all_day else f" ({self.between})"
        return (
            f"The closure diverts {self.diverted:,.0f} journeys a day{hours}, "
            f"which take {self.extra_minutes:,.0f} "
            f"more passenger minutes, and leaves {self.stranded:,.0f} with no path."
        )


@dataclass(frozen=True)
class Loads:
    """Holds the tables of `transit loads`: passengers on links and at stations, and incidents."""

    days: list[str]  # that the mean day is the mean of
    links: pd.DataFrame  # line, from, to, start_minute, load, lower, upper
    stations: pd.DataFrame  # a counts table
    busiest: pd.DataFrame  # links, ranked within the hours asked for
    slow: pd.DataFrame
    closure: Closure | None
    boardings: pd.DataFrame  # line, station, boardings, alightings, changes; within those hours
    caveats: list[str]  # sentences on what the figures rest on


def find_loads(
    model: Transit,
    source: Source,
    layout: Layout,
    days: Sequence[str] = (),
    scale: float = 1,
    capacity: Source | None = None,
    close: Sequence[str] = (),
    between: str | None = None,
    close_between: str | None = None,
) -> Loads:
    """Follow a file's journeys through the network, round any closure, and count them.

    The arguments after `layout` are the options of `transit loads`.
    """
    network, span = model.network, Span.of(between, "--between")
    check_scale(scale)
    model = model.with_aliases(layout)
    closed = Closed.of(network, model.directory, close, close_between)
    hourly = (
        None
        if capacity is None
        else read_capacities(capacity, model.directory, layout).to_numpy(float)
    )
    sample = read_sample(model, source, layout, scale)
    chosen = sample.days.chosen(days)
    tally = Tally(sample, chosen, span, closed)
    return Loads(
        [day_label(day) for day in chosen.tolist()],
        _links(network, tally, hourly),
        _station_counts(network, tally.flows, scale),
        _busiest(network, tally, hourly),
        find_incidents(sample.journeys, sample.paths, sample.on_paths),
        _closure(network, tally, tally.diversion, closed) if tally.diversion and closed else None,
        boardings_of(network, tally),
        caveats_of(sample, chosen),
    )


def read_sample(model: Transit, source: Source, layout: Layout, scale: float) -> Sample:
    """Read a file's usable journeys and find their paths. Each stands for `scale` riders."""
    records = model.records(source, layout, True)
    good, journeys, paths = usable(records, model.network, True)
    days, is_whole = (
        Days(journeys.day, journeys.entry, journeys.count),
        not (records.count[good] % 1).any(),
    )
    unused = float(records.count[~good].sum() / records.count.sum())
    return Sample(
        model.law,
        journeys,
        paths,
        model.law.on(paths),
        days,
        scale,
        records.span > QUARTER,
        is_whole,
        unused,
    )


def caveats_of(sample: Sample, chosen: Ints) -> list[str]:
    """Return sentences on what limits the loads of the chosen days."""
    caveats, network = sample.days.caveats(chosen), sample.paths.network
    if sample.unused_share >= _MANY_UNUSED:
        caveats.append(
            f"{sample.unused_share:.0%} of the riders could not be used, and are in no load."
        )
    if not sample.journeys.are_timed:
        is_fitted = sample.on_paths.riders.any()
        rest = "the fitted model" if is_fitted else basis(network)
        caveats.append(
            f"The journeys have no exit times, so the loads rest on {rest}, "
            "and no incident can be found."
        )
    if not network.service:
        caveats.append(
            "The network has no timetable or headways, so every line counts as running "
            "at all hours, and equally often."
        )
    return caveats


def boardings_of(network: Network, tally: Tally) -> pd.DataFrame:
    """Count the mean day's boardings, alightings and changes, by line and station."""
    counts = dict(zip(PLATFORM_COUNTS, tally.flows.platforms * tally.per_day, strict=True))
    links = network.links.assign(**counts)[~network.is_walk]
    on = links.rename(columns={"from": "station"})[["line", "station", "boardings", "changes"]]
    off = links.rename(columns={"to": "station"})[["line", "station", "alightings"]]
    totals = pd.concat([on, off]).groupby(["line", "station"], as_index=False)[
        list(PLATFORM_COUNTS)
    ]
    return totals.sum().round(2)


def _links(network: Network, tally: Tally, hourly: Floats | None) -> pd.DataFrame:
    is_seen = tally.flows.links + tally.before.links > 1e-9
    if tally.is_of_sample:  # a gap between its riders may have had others
        is_seen = (is_seen.cumsum(1) > 0) & (is_seen[:, ::-1].cumsum(1)[:, ::-1] > 0)
    link, quarter = np.nonzero(is_seen)
    load, (lower, upper) = (
        tally.flows.links[link, quarter] * tally.per_day,
        tally.of_quarters(link, quarter),
    )
    table = network.links[LINK].iloc[link].assign(start_minute=quarter * QUARTER, load=load)
    if hourly is not None:
        table["occupancy"] = load * 60 / QUARTER / hourly[link]
    table = table.assign(lower=lower, upper=upper).round(4)
    if hourly is not None:
        table = table.sort_values("occupancy", ascending=False, kind="stable")
    return table.reset_index(drop=True)


def _busiest(network: Network, tally: Tally, hourly: Floats | None) -> pd.DataFrame:
    within = tally.flows.links * tally.per_day * tally.flows.span.quarters
    table = network.links[LINK].assign(
        load=within.sum(1).round(1),
        peak_load=within.max(1).round(1),
        peak_at=[clock(each.argmax() * QUARTER) if each.any() else None for each in within],
    )
    if hourly is not None:
        table["occupancy"] = (within.max(1) * 60 / QUARTER / hourly).round(4)
    table["lower"], table["upper"] = tally.of_span().round(1)
    ranking = ["load"] if hourly is None else ["occupancy", "load"]
    return table.sort_values(ranking, ascending=False, kind="stable", ignore_index=True)


def _closure(network: Network, tally: Tally, diversion: Diversion, closed: Closed) -> Closure:
    before, after = (each.daily.sum(0) * tally.per_day for each in (tally.before, tally.flows))
    links = network.links[LINK].assign(
        before=before, after=after, change=after - before, closed=closed.links
    )
    outcomes, names = diversion.outcomes() * tally.per_day, np.array(network.names, object)
    origin, destination = np.divmod(outcomes.index.to_numpy(), len(names))
    pairs = pd.DataFrame(
        {"origin": names[origin], "destination": names[destination]}, outcomes.index
    )
    pairs = pairs.join(outcomes.round(2))[outcomes[["diverted", "cut_off"]].sum(axis=1) >= 0.005]
    return Closure(
        links.round(2).sort_values(
            "change", key=abs, ascending=False, kind="stable", ignore_index=True
        ),
        float(outcomes["diverted"].sum()),
        float(outcomes["cut_off"].sum()),
        float(outcomes["extra_minutes"].sum()),
        pairs.sort_values(
            ["cut_off", "extra_minutes"], ascending=False, kind="stable", ignore_index=True
        ),
        names[closed.stations].tolist(),
        closed.words,
        closed.span,
        tally.flows.span,
    )


def _station_counts(network: Network, flows: Flows, scale: float) -> pd.DataFrame:
    """Every quarter hour of every day. `value` is entries plus arrivals by train."""
    by_day = flows.stations
    named = flows.days.all.max() < 7
    slot = flows.days.all[:, None] * _PER_DAY + np.arange(QUARTERS)
    if named:
        slot %= 7 * _PER_DAY  # Sunday's last trains run on the week's Monday morning
    used = (np.arange(QUARTERS) < _PER_DAY) | by_day.any((0, 2))
    slots, place = np.unique(slot[used], return_inverse=True)
    counts = np.zeros((len(slots), len(STATION_COUNTS), len(network.names)))
    np.add.at(counts, place, by_day.transpose(1, 3, 0, 2)[used] * scale)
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
