"""The paths that journeys need at their hours, and which records can be used."""

from dataclasses import replace

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.progress import log, track
from coordinator.tables.transit.journeys import MAX_MINUTES, Records
from coordinator.transit.journeys import Journeys, in_chunks
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths
from coordinator.transit.search import felt_minutes, find_paths, in_order, quickest
from coordinator.transit.spreading import spread

_WORSE_MINUTES = 5  # than usual, before another path is looked for
_SLOT = 30  # minutes that share a search
_SEARCHED_AT = (15, 45, 75)  # minutes into a slot, as a journey meets the trains of later ones
_RUNNING = 1 / 200  # trains a minute


def route(network: Network, journeys: Journeys) -> tuple[Paths, Bools]:
    """Their paths, and whether each has one that runs. At odd hours the usual ones may not."""
    paths = find_paths(network, journeys.pair)
    if not network.service:
        return paths, paths.of_pairs(journeys.pair)[1] > 0
    cost = _least_minutes(journeys, paths)
    usual = np.append(felt_minutes(paths) + paths.legs.usual[0], 0)[
        paths.of_pairs(journeys.pair)[0]
    ]
    worse = np.flatnonzero(cost > usual + _WORSE_MINUTES)
    paths = in_order(Paths.joined([paths, *_at_their_hours(network, journeys[worse], paths.key)]))
    cost[worse] = _least_minutes(journeys[worse], paths)
    return paths, np.isfinite(cost)


def usable(records: Records, network: Network, timed: bool) -> tuple[Bools, Journeys, Paths]:
    """Which rows can be used, their journeys, and those paths. The others are counted by cause.

    `timed` is for fitting and loads, where an hour's riders become several journeys.
    """
    origin, destination, minutes = records.origin, records.destination, records.minutes
    causes = {
        "an unfinished journey": (np.minimum(origin, destination) == -1)
        | np.isnan(records.entry)
        | (np.isnan(minutes) & records.has_exits),
        "an unknown station": np.minimum(origin, destination) < 0,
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


def _least_minutes(journeys: Journeys, paths: Paths) -> Floats:
    least, felt = np.full(len(journeys), np.inf), felt_minutes(paths)
    for rows, choices in in_chunks(journeys, paths):
        assert choices.waits
        np.minimum.at(least[rows], choices.journey, felt[choices.path] + choices.waits.minutes)
    return least


def _at_their_hours(network: Network, journeys: Journeys, known: Ints) -> list[Paths]:
    """The quickest paths then, but for those whose keys are known."""
    service = network.service
    assert service
    links = service.corridors(service.codes)
    day, minute = service.like_days(
        journeys.day.repeat(len(_SEARCHED_AT)),
        np.add.outer(journeys.entry // _SLOT * _SLOT, _SEARCHED_AT).ravel(),
    )
    moments, which = np.unique(day * 1440 + minute, return_inverse=True)
    asked = np.unique(which * len(network.names) ** 2 + journeys.pair.repeat(len(_SEARCHED_AT)))
    which, pair = np.divmod(asked, len(network.names) ** 2)
    groups = np.split(pair, np.flatnonzero(np.diff(which)) + 1)[: len(moments)]
    found, seen = [], set(known.tolist())
    for moment, pairs in track(
        zip(moments.tolist(), groups, strict=True), "Finding paths at odd hours", len(moments)
    ):

        def trains(corridors: Ints, moment: int = moment) -> Floats:
            return service.own(
                corridors, *(np.full(len(corridors), each) for each in divmod(moment, 1440))
            )

        often = np.where(service.exists(links), trains(links), 2 * _RUNNING)
        waits = np.where(
            network.is_walk, 0, np.where(often > _RUNNING, 0.5 / (often + 1e-12), np.inf)
        )
        best = quickest(network, pairs, waits, lambda corridors: trains(corridors) > _RUNNING)
        keys = best.key.tolist()
        found.append(best[np.flatnonzero([key not in seen for key in keys])])
        seen.update(keys)
    return found
