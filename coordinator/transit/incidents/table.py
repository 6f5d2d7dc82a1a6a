"""Incidents as the rows of slow.csv."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from coordinator.tables.transit.days import day_label
from coordinator.transit.incidents.scatter import Scatter
from coordinator.transit.incidents.search import LEAST_JOURNEYS, Incident, proof, search
from coordinator.transit.incidents.spots import Spot, Spots
from coordinator.transit.journeys import Journeys
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import Paths
from coordinator.transit.periods import clock

COLUMNS = {
    "station": str, "day": str, "hour": int, "journeys": int, "extra_minutes": float,
    "kind": str, "line": str, "to": str, "start": str, "end": str, "or_at": str,
}  # fmt: skip
_PAUSE_MINUTES = 30  # a shorter one does not end an incident
_ROUND_MINUTES = 5


def find_incidents(journeys: Journeys, paths: Paths, law: PathLaw) -> pd.DataFrame:
    """Return a row of COLUMNS for each incident, the costliest in riders' minutes first."""
    timed = np.isfinite(journeys.minutes) & (journeys.count > 0)
    journeys = journeys if timed.all() else journeys[timed]
    rows = []
    if len(journeys) >= LEAST_JOURNEYS:
        spots = Spots(paths, law, journeys.pair)
        found = search(Scatter(journeys, paths, law), spots)
        needed = proof(found, len(journeys))
        proven = [each for each in found if each.score >= needed]
        rows = [_row(parts, journeys, spots) for parts in _joined(proven, spots)]
    rows.sort(key=lambda row: -row["journeys"] * row["extra_minutes"])
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _joined(found: list[Incident], spots: Spots) -> list[list[Incident]]:
    """Spells that meet in time, at one spot or on adjacent links of a line; the clearest first."""
    days: dict[int, list[list[Incident]]] = defaultdict(list)
    for incident in found:
        joined, apart = [incident], []
        for group in days[incident.day]:
            if any(_meet(incident, other, spots) for other in group):
                joined += group
            else:
                apart.append(group)
        days[incident.day] = [*apart, sorted(joined, key=lambda each: -each.score)]
    return [group for groups in days.values() for group in groups]


def _meet(one: Incident, other: Incident, spots: Spots) -> bool:
    pause = max(one.start, other.start) - min(one.end, other.end)
    if pause > _PAUSE_MINUTES or one.spot.kind != other.spot.kind:
        return False
    if one.spot.kind != "link":
        return one.spot == other.spot
    line = spots.network.line
    mine, theirs = (
        {(line[link], station) for link in each.spot.subjects for station in spots.ends(link)}
        for each in (one, other)
    )
    return not mine.isdisjoint(theirs)


def _row(parts: list[Incident], journeys: Journeys, spots: Spots) -> dict[str, Any]:
    main, network = parts[0], spots.network
    own, which = np.unique(np.concatenate([each.journeys for each in parts]), return_inverse=True)
    passed = np.bincount(which, np.concatenate([each.passed for each in parts]))
    riders = np.minimum(passed, 1) * journeys.count[own]
    lost = sum(each.extra_minutes * each.passed @ journeys.count[each.journeys] for each in parts)
    start = _ROUND_MINUTES * round(min(each.start for each in parts) / _ROUND_MINUTES)
    end = _ROUND_MINUTES * round(max(each.end for each in parts) / _ROUND_MINUTES)
    kind, station, line, to = main.spot.kind, main.spot.subjects[0], "", ""
    if kind == "link":
        links = [link for each in parts for link in each.spot.subjects]
        station, last, both_ways = _stretch(links, spots)
        line = ", ".join(sorted({network.lines[network.line[link]] for link in links}))
        kind, to = "link both ways" if both_ways else kind, network.names[last]
    elif kind == "line":
        line = network.lines[main.spot.subjects[0]]
        station = int(np.bincount(journeys.pair[own] // len(network.names), riders).argmax())
    return {
        "station": network.names[station],
        "day": day_label(main.day),
        "hour": start // 60,
        "journeys": round(riders.sum()),
        "extra_minutes": round(lost / riders.sum(), 1),
        "kind": kind,
        "line": line,
        "to": to,
        "start": clock(start),
        "end": clock(max(end, start + _ROUND_MINUTES)),
        "or_at": "; ".join(_in_words(each, spots) for each in main.rivals),
    }


def _stretch(links: list[int], spots: Spots) -> tuple[int, int, bool]:
    """The ends of the longest run through the first link, and whether any is slow both ways."""
    tracks = list(dict.fromkeys(map(spots.ends, links)))
    both_ways = any((end, start) in tracks for start, end in tracks)
    steps = tracks + [(end, start) for start, end in tracks if both_ways]
    run = list(tracks[0])
    for _ in tracks:
        for start, end in steps:
            if start == run[-1] and end not in run:
                run.append(end)
            elif end == run[0] and start not in run:
                run.insert(0, start)
    return run[0], run[-1], both_ways


def _in_words(spot: Spot, spots: Spots) -> str:
    network = spots.network
    if spot.kind == "line":
        return f"line {network.lines[spot.subjects[0]]}"
    if spot.kind != "link":
        return f"{spot.kind} {network.names[spot.subjects[0]]}"
    start, end, both_ways = _stretch(list(spot.subjects), spots)
    return f"link {network.names[start]} to {network.names[end]}" + " and back" * both_ways
