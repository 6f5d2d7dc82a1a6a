"""The paths that journeys need at their hours, and which records can be used."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.progress import log, track
from coordinator.tables.transit.directory import MISSING, UNSERVED
from coordinator.tables.transit.moments import MAX_MINUTES
from coordinator.tables.transit.records import Records
from coordinator.transit.journeys import Journeys, in_chunks
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths
from coordinator.transit.paths.search import find_paths, quickest
from coordinator.transit.spreading import spread

# Journeys within so many minutes share their searches. Each search sees the trains that run at
# any of some later minutes. The second round is for those that still have no path.
_ROUNDS = ((30, ((15,), (45,), (75,))), (5, ((1,), (1, 20), (1, 20, 40, 60, 80))))
_RUNNING = 1 / 200  # trains a minute


def route(network: Network, journeys: Journeys) -> tuple[Paths, Bools]:
    """Find the journeys' paths, and whether each journey has one that runs at its time.

    At odd hours the usual paths may not run, so spare ones are looked for.
    """
    paths = find_paths(network, journeys.pair)
    runs, in_need = _served(journeys, paths)
    for slot, searches in _ROUNDS if network.service else ():
        if not in_need.any():
            break
        spare = _at_their_hours(network, journeys[in_need], paths.key, slot, searches)
        paths = Paths.joined([paths, *spare])
        paths = paths[np.argsort(paths.pair, kind="stable")]
        runs[in_need] = _served(journeys[in_need], paths)[0]
        in_need = ~runs
    return paths, runs


def usable(records: Records, network: Network, timed: bool) -> tuple[Bools, Journeys, Paths]:
    """Return which records can be used, their journeys, and the paths of those.

    Notes count the other rows by cause. `timed` is for fitting and loads, where an hour's riders
    become several journeys.
    """
    origin, destination, minutes = records.origin, records.destination, records.minutes
    lowest = np.minimum(origin, destination)
    causes = {
        "an unfinished journey": (lowest == MISSING)
        | np.isnan(records.entry)
        | (np.isnan(minutes) & records.has_exits),
        "a stop that none of the chosen modes serves": lowest == UNSERVED,
        "an unknown station": lowest < 0,
        "the same station at both ends": origin == destination,
        f"an impossible time, under 1 or over {MAX_MINUTES} minutes": (minutes < 1)
        | (minutes > MAX_MINUTES),
    }
    pair = origin * len(network.names) + destination
    has_riders = (records.count > 0) | (not timed)
    row = np.flatnonzero(~np.any(list(causes.values()), axis=0) & has_riders)
    journeys = Journeys(pair, records.day, records.entry, minutes, records.count)[row]
    weight = np.ones(len(row))
    if records.span and timed:
        which, journeys, weight = spread(journeys, records.span)
        row = row[which]
    else:
        journeys = replace(journeys, entry=journeys.entry + records.span / 2)
    paths, runs = route(network, journeys)
    ways = np.bincount(row[runs], weight[runs], len(pair))
    causes["no path in the network"] = has_riders & (paths.of_pairs(pair)[1] == 0)
    causes["no train at that time"] = has_riders & (ways == 0)
    good = records.sheet.sift(causes) & has_riders
    if network.service and (note := network.service.runs.note(np.unique(journeys.day))):
        log.warning(note)
    if timed and not good.any():
        raise InputError(f"{records.sheet.source} has no usable journey; see the notes above")
    journeys = journeys[runs]
    return good, replace(journeys, count=journeys.count * weight[runs] / ways[row[runs]]), paths


def _served(journeys: Journeys, paths: Paths) -> tuple[Bools, Bools]:
    """Whether each has a path that runs, and whether it needs a better one."""
    runs, in_need = np.zeros((2, len(journeys)), bool)
    for rows, choices in in_chunks(journeys, paths):
        runs[rows][choices.journey], in_need[rows] = True, choices.are_ill_served
    return runs, in_need


def _at_their_hours(
    network: Network, journeys: Journeys, known: Ints, slot: int, searches: Sequence[Sequence[int]]
) -> Iterator[Paths]:
    """The quickest paths then, but for those whose keys are known."""
    assert network.service
    day, minute = network.service.like_days(journeys.day, journeys.entry // slot * slot)
    groups = pd.Series(journeys.pair).groupby([day, minute]).unique()
    seen = set(known.tolist())
    for (day, minute), pairs in track(groups.items(), "Finding paths at odd hours", len(groups)):
        for later in searches:
            best = _quickest_at(network, pairs, day, minute + np.array(later))
            keys = best.key.tolist()
            new = best[np.flatnonzero([key not in seen for key in keys])]
            yield replace(new, is_spare=np.ones(len(new), bool))
            seen.update(keys)


def _quickest_at(network: Network, pairs: Ints, day: Ints, minutes: Ints) -> Paths:
    service = network.service
    assert service

    def trains(corridors: Ints) -> Floats:
        every = corridors.repeat(len(minutes))
        found = service.own(every, np.full(len(every), day), np.resize(minutes, len(every)))
        return found.reshape(-1, len(minutes)).max(1)

    links = service.corridors(service.codes)
    # A link that is no ride by itself may still be part of one.
    often = np.where(service.exists(links), trains(links), 2 * _RUNNING)
    waits = np.where(network.is_walk, 0, np.where(often > _RUNNING, 0.5 / (often + 1e-12), np.inf))
    return quickest(network, pairs, waits, lambda corridors: trains(corridors) > _RUNNING)
