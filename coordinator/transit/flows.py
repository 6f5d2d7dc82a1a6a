"""Lays journeys along their paths, and counts who is where in each quarter hour."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.progress import track
from coordinator.transit.journeys import Choices, Journeys, in_chunks
from coordinator.transit.law import Law, PathLaw
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths, find_paths

QUARTER = 15
QUARTERS = (2 * 1440 + 300) // QUARTER + 1  # a day's journeys may run far past midnight
STATION_COUNTS = ("entries", "arrivals", "changes", "exits")
_NEGLIGIBLE = 1e-3
_CHUNK = 20_000


@dataclass(frozen=True)
class Disruption:
    """Passengers, over the chosen days."""

    diverted: float
    stranded: float
    extra_minutes: float
    loads_before: Floats  # (links, quarters)


class Flows:
    """`links` sums the chosen days; `stations` is (STATION_COUNTS, days, stations, quarters)."""

    def __init__(self, network: Network, days: Ints, chosen: Ints) -> None:
        self._network, self.days, self._chosen = network, days, chosen
        self.links = np.zeros((len(network.line), QUARTERS))
        self.stations = np.zeros((len(STATION_COUNTS), len(days), len(network.names), QUARTERS))

    def add(self, law: PathLaw, paths: Paths, path: Ints, trips: Journeys, people: Floats) -> None:
        """A trip's usual schedule is stretched to the minutes that it really took."""
        network = self._network
        steps, trip = paths.steps_of(path)
        link, day = paths.link[steps], np.searchsorted(self.days, trips.day)
        leaves, arrives = (
            _quarter(trips.entry[trip] + share * trips.minutes[trip])
            for share in law.schedule(path, trips.entry)
        )
        counted = people * np.isin(trips.day, self._chosen)
        np.add.at(self.links, (link, leaves), counted[trip])
        entries, arrivals, changes, exits = self.stations
        origin, destination = np.divmod(trips.pair, len(network.names))
        np.add.at(entries, (day, origin, _quarter(trips.entry)), people)
        np.add.at(exits, (day, destination, _quarter(trips.entry + trips.minutes)), people)
        np.add.at(arrivals, (day[trip], network.end[link], arrives), people[trip])
        at = network.is_change[paths.move[steps]]
        np.add.at(changes, (day[trip[at]], network.start[link[at]], leaves[at]), people[trip[at]])


def follow(
    law: Law, journeys: Journeys, paths: Paths, chosen: Ints, closed: Bools
) -> tuple[Flows, Disruption | None]:
    """Riders whose path is closed choose again among those that are left; the others stay."""
    network, usual, days = paths.network, law.on(paths), np.unique(journeys.day)
    flows, displaced = Flows(network, days, chosen), Flows(network, days, chosen)
    cut = paths.total(closed[paths.link]) > 0
    if closed.any():
        detours = find_paths(network, paths.pair[cut], closed)
        instead = law.on(detours) if len(detours) else None
    before = np.zeros_like(flows.links)
    diverted = stranded = extra = 0.0
    for _, choices in track(
        in_chunks(journeys, paths, _CHUNK), "Following journeys", -(-len(journeys) // _CHUNK)
    ):
        rows, people = _likely(choices, usual.posterior(choices))
        path, trips = choices.path[rows], choices.journeys[choices.journey[rows]]
        moved = cut[path]
        flows.add(usual, paths, path[~moved], trips[~moved], people[~moved])
        if not moved.any():
            continue
        path, trips, people = path[moved], trips[moved], people[moved]
        displaced.add(usual, paths, path, trips, people)
        counted, has_way = people * np.isin(trips.day, chosen), detours.of_pairs(trips.pair)[1] > 0
        stranded, diverted = stranded + counted[~has_way].sum(), diverted + counted[has_way].sum()
        if instead and has_way.any():
            again = Choices(trips[has_way], detours)
            rows, share = _likely(again, instead.shares[again.path])
            who, way = np.flatnonzero(has_way)[again.journey[rows]], again.path[rows]
            longer = instead.minutes[way] - usual.minutes[path[who]]
            extra += float(counted[who] * share @ longer)
            later = Journeys(
                trips.pair[who],
                trips.day[who],
                trips.entry[who],
                np.maximum(trips.minutes[who] + longer, 1),
                trips.count[who],
            )
            before += flows.links
            flows.add(instead, detours, way, later, people[who] * share)
            before -= flows.links
    disruption = Disruption(diverted, stranded, extra, flows.links + before + displaced.links)
    return flows, disruption if closed.any() else None


def _likely(choices: Choices, chance: Floats) -> tuple[Ints, Floats]:
    """The rows that matter, with chances that again add up to one passenger."""
    rows = np.flatnonzero(chance > _NEGLIGIBLE)
    journey = choices.journey[rows]
    return rows, chance[rows] / np.bincount(journey, chance[rows])[journey]


def _quarter(minute: Floats) -> Ints:
    return np.minimum(minute // QUARTER, QUARTERS - 1).astype(int)
