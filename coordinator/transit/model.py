"""A fitted transit model: travel times, and the ways between two stations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables.columns.times.zones import zone_at
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.gtfs import read_gtfs
from coordinator.tables.transit.journeys import read_records
from coordinator.tables.transit.lines import read_aliases, read_network
from coordinator.tables.transit.records import Records
from coordinator.transit.laws import Law
from coordinator.transit.laws.fitting import fit_delays
from coordinator.transit.laws.inference import fit_poisson
from coordinator.transit.network import Network
from coordinator.transit.paths.routing import usable
from coordinator.transit.periods import Span, named_days
from coordinator.transit.ways import DAYTIME, find_ways


def load_network(
    links: Source | None,
    stations: Source | None,
    gtfs: Path | None,
    layout: Layout,
    modes: Sequence[str] = (),
) -> Network:
    """Read a network from a GTFS feed, or from tables of links and stations."""
    if gtfs and links is None and stations is None:
        return Network(read_gtfs(gtfs, layout, modes))
    if gtfs or links is None or stations is None:
        raise InputError("give the network as --links FILE --stations FILE, or as --gtfs FEED")
    if modes:
        raise InputError("only a feed has modes; leave out --modes")
    network = Network(read_network(links, stations, layout))
    if guessed := network.guessed_junctions():
        log.warning(
            f"which trains run through was guessed from the map for {some(guessed)}; "
            "a column `branch` in the links settles it"
        )
    return network


@dataclass(frozen=True)
class Transit:
    """Holds a network, and the law that was fitted to journeys on it."""

    network: Network
    law: Law
    aliases: dict[str, str]
    journeys: int  # that it was fitted to

    @classmethod
    def fit(
        cls, source: Source, network: Network, layout: Layout, paper: bool, method: str | None
    ) -> "Transit":
        """Fit the default law to a file of journeys, or the paper's by `method` ml or vi."""
        if method and not paper:
            raise InputError(
                "--method belongs to the published algorithm; add --paper, or leave it out"
            )
        aliases = _aliases(layout)
        records = _records(source, network, Directory(network.plan, aliases), layout, True)
        if not records.has_exits:
            if paper:
                raise InputError("the published algorithm needs exit times; leave out --paper")
            log.warning(
                f"{records.sheet.source} has no exit times, "
                f"so minutes and paths rest on {basis(network)}"
            )
        _, journeys, paths = usable(records, network, True)
        with threadpool_limits(1):
            law = (
                fit_poisson(journeys, paths, method or "ml")
                if paper
                else fit_delays(journeys, paths)
            )
        return cls(network, law, aliases, round(journeys.count.sum()))

    def with_aliases(self, layout: Layout) -> "Transit":
        """Return a copy that also knows the aliases in the file that `layout` names, if any."""
        return replace(self, aliases=self.aliases | _aliases(layout))

    @cached_property
    def directory(self) -> Directory:
        """Return what finds a station by its name, its id or one of the model's aliases."""
        return Directory(self.network.plan, self.aliases)

    def records(self, source: Source, layout: Layout, timed: bool) -> Records:
        """Read journeys in the network's time zone. `timed` asks for exit times and counts."""
        return _records(source, self.network, self.directory, layout, timed)

    def predict(self, source: Source, layout: Layout) -> pd.DataFrame:
        """Return the file's rows with their expected `minutes`, empty for an unusable row."""
        records = self.with_aliases(layout).records(source, layout, False)
        good, journeys, paths = usable(records, self.network, False)
        minutes = np.full(len(good), np.nan)
        if good.any():
            minutes[good] = self.law.on(paths).expected(journeys)
        rows = records.sheet.frame[records.sheet.columns].rename(
            columns={"minutes": "minutes_input"}
        )
        return rows.assign(minutes=minutes.round(2)).reset_index(drop=True)

    def paths(
        self, origin: str, destination: str, days: Sequence[str] = (), between: str | None = None
    ) -> pd.DataFrame:
        """List the ways between two stations, by default on weekdays from 07:00 to 19:00."""
        first, last = map(self.directory.number, (origin, destination))
        span = Span.of(between, "--between") if between else DAYTIME
        return find_ways(self.law, self.network, first, last, named_days(days), span)


def basis(network: Network) -> str:
    """Say what the minutes rest on where no journey has an exit time."""
    return "the timetable" if network.plan.timetable else "the run times of the links"


def _aliases(layout: Layout) -> dict[str, str]:
    return read_aliases(layout.aliases, layout) if layout.aliases else {}


def _records(
    source: Source, network: Network, directory: Directory, layout: Layout, timed: bool
) -> Records:
    zone = zone_at(network.stations["lat"], network.stations["lon"], layout.timezone)
    return read_records(source, replace(layout, timezone=zone), directory, timed)
