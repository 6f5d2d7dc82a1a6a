"""A fitted transit model: its file, travel times, and the paths between two stations."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from coordinator.errors import InputError
from coordinator.tables.columns.times.zones import zone_at
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.bundle import read_bundle, write_bundle
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.gtfs import read_gtfs
from coordinator.tables.transit.journeys import Records, read_records
from coordinator.tables.transit.lines import read_aliases, read_network
from coordinator.tables.transit.plan import Plan
from coordinator.transit.delays import Delays
from coordinator.transit.fitting import fit_delays
from coordinator.transit.inference import fit_poisson
from coordinator.transit.journeys import usable
from coordinator.transit.law import Law
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths, find_paths
from coordinator.transit.poisson import Poisson

KIND, VERSION = "leafcast transit model", 1


def load_network(
    links: Source | None, stations: Source | None, gtfs: Path | None, layout: Layout
) -> Network:
    if gtfs and links is None and stations is None:
        return Network(read_gtfs(gtfs, layout))
    if gtfs or links is None or stations is None:
        raise InputError("give the network as --links FILE --stations FILE, or as --gtfs FEED")
    return Network(read_network(links, stations, layout))


@dataclass(frozen=True)
class Transit:
    network: Network
    law: Law
    aliases: dict[str, str]
    journeys: int  # that it was fitted to

    @classmethod
    def fit(
        cls, source: Source, network: Network, layout: Layout, paper: bool, method: str | None
    ) -> "Transit":
        if method and not paper:
            raise InputError(
                "--method belongs to the published algorithm; add --paper, or leave it out"
            )
        aliases = read_aliases(layout.aliases, layout) if layout.aliases else {}
        _, journeys, paths = usable(_records(source, network, aliases, layout, True), network, True)
        with threadpool_limits(1):
            law = (
                fit_poisson(journeys, paths, method or "ml")
                if paper
                else fit_delays(journeys, paths)
            )
        return cls(network, law, aliases, len(journeys))

    def records(self, source: Source, layout: Layout, timed: bool) -> Records:
        aliases = self.aliases | (read_aliases(layout.aliases, layout) if layout.aliases else {})
        return _records(source, self.network, aliases, layout, timed)

    def predict(self, source: Source, layout: Layout) -> pd.DataFrame:
        """The file's rows with `minutes`, which is empty where a row cannot be used."""
        records = self.records(source, layout, False)
        good, journeys, paths = usable(records, self.network, False)
        minutes = np.full(len(good), np.nan)
        if good.any():
            minutes[good] = self.law.on(paths).expected(journeys)
        rows = records.sheet.frame[records.sheet.columns].rename(
            columns={"minutes": "minutes_input"}
        )
        return rows.assign(minutes=minutes.round(2)).reset_index(drop=True)

    def paths(self, origin: str, destination: str) -> pd.DataFrame:
        first, last = (
            self.network.station(self.aliases.get(name, name)) for name in (origin, destination)
        )
        paths = find_paths(self.network, np.array([first * len(self.network.names) + last]))
        if not len(paths):
            raise InputError(
                f"no path leads from {origin} to {destination}; name two stations that lines join"
            )
        law = self.law.on(paths)
        columns = {
            "share": law.shares,
            "minutes": law.minutes,
            "changes": paths.changes.astype(int),
        }
        table = pd.DataFrame(columns).assign(
            path=[_in_words(paths, path) for path in range(len(paths))]
        )
        return table.sort_values("share", ascending=False, ignore_index=True)

    def save(self, path: Path) -> None:
        network = self.network
        tables = {"stations": network.stations, "links": network.links, "through": network.through}
        header = {
            name: None if table is None else table.to_dict("list") for name, table in tables.items()
        }
        rest = {
            "paper": isinstance(self.law, Poisson),
            "aliases": self.aliases,
            "journeys": self.journeys,
        }
        write_bundle(path, KIND, VERSION, header | rest, self.law.arrays())

    @classmethod
    def load(cls, path: Path) -> "Transit":
        with read_bundle(path, KIND, VERSION, "leafcast transit fit") as (header, arrays):
            through = pd.DataFrame(header["through"]) if header["through"] else None
            network = Network(
                Plan(pd.DataFrame(header["stations"]), pd.DataFrame(header["links"]), through)
            )
            law = Poisson(**arrays) if header["paper"] else Delays.from_arrays(arrays)
            return cls(network, law, dict(header["aliases"]), header["journeys"])


def _records(
    source: Source, network: Network, aliases: dict[str, str], layout: Layout, timed: bool
) -> Records:
    zone = zone_at(network.stations["lat"], network.stations["lon"], layout.timezone)
    directory = Directory(network.plan, aliases)
    return read_records(source, replace(layout, timezone=zone), directory, timed)


def _in_words(paths: Paths, path: int) -> str:
    network, steps = paths.network, slice(*paths.starts[path : path + 2])
    links = paths.link[steps]
    new_ride = paths.is_change[steps][1:] | (np.diff(network.line[links]) != 0)
    rides = []
    for ride in np.split(links, np.flatnonzero(new_ride) + 1):
        via = f" via {network.names[network.start[ride[len(ride) // 2]]]}" if len(ride) > 2 else ""
        rides.append(
            f"{network.lines[network.line[ride[0]]]}{via} to {network.names[network.end[ride[-1]]]}"
        )
    return ", then ".join(rides)
