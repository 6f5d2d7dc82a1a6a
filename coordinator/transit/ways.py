"""The ways between two stations, in words, with their shares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from heapq import nlargest

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.errors import InputError
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws import Law
from coordinator.transit.network import Network
from coordinator.transit.paths.routing import route
from coordinator.transit.periods import Span
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.doubt import DRAWS, bounds
from coordinator.transit.riders.draws import line_tastes, tastes_for

DAYTIME = Span(7 * 60, 12 * 60)
_EVERY_MINUTES = 7  # out of step with most timetables
_MOST_CHOICES = 64  # of lines, for one path
_WIDE = 0.4
_LEAST_SHARE = 5e-4  # of a choice of lines that is listed


def find_ways(
    law: Law, network: Network, origin: int, destination: int, days: Ints, span: Span
) -> pd.DataFrame:
    """List the ways between two stations, for riders who set out evenly over these times.

    The columns are share, minutes, changes, path in words, and the share's lower and upper bounds.
    """
    minutes = (
        span.start + np.arange(0, span.length, _EVERY_MINUTES)
        if network.service
        else np.array([720.0])
    )
    day, entry = (each.ravel() for each in np.meshgrid(days, minutes))
    pair = np.full(len(day), origin * len(network.names) + destination)
    journeys = Journeys(pair, day, entry, np.full(len(day), np.nan), np.ones(len(day)))
    paths, runs = route(network, journeys)
    ends = f"from {network.names[origin]} to {network.names[destination]}"
    if not len(paths):
        raise InputError(f"no path leads {ends}; name two stations that lines join")
    if not runs.any():
        raise InputError(
            f"no train runs {ends} in {span} on these days; try other --between or --days"
        )
    on_paths, choices = law.on(paths), Choices(journeys[runs], paths)
    chance, took = on_paths.prior(choices), on_paths.durations(choices)
    drawn = chance[:, None] * tastes_for(on_paths, paths)[choices.path]
    drawn /= np.add.reduceat(drawn, choices.starts)[choices.journey]
    trips = replace(choices.journeys[choices.journey], minutes=took)
    course = Course(on_paths, paths, choices.path, trips, choices.waits)
    ways = pd.DataFrame(_by_line(course), columns=["row", "words", "links", "share"])
    row = ways["row"].to_numpy()
    ways = ways.assign(path=choices.path[row], share=ways["share"] * chance[row] / runs.sum())
    ways["minutes"] = ways["share"] * took[row]
    ways = ways.groupby(["path", "words"], as_index=False).agg(
        {"share": "sum", "minutes": "sum", "links": "first"}
    )
    # Each path's draws are shared among its choices of lines.
    path, of_lines, of_paths = (
        ways["path"].to_numpy(),
        line_tastes(network),
        np.zeros((len(paths), DRAWS)),
    )
    np.add.at(of_paths, choices.path, drawn / runs.sum())
    liked = (
        ways[["share"]].to_numpy() * [of_lines[list(each)].prod(0) for each in ways["links"]]
        + 1e-300
    )
    draws = of_paths[path] * liked / pd.DataFrame(liked).groupby(path).transform("sum")
    ways["changes"] = paths.changes[path].astype(int)
    table = ways.groupby("words").agg({"share": "sum", "minutes": "sum", "changes": "first"})
    lower, upper = bounds(draws.groupby(ways["words"]).sum().to_numpy())
    table = table.assign(
        minutes=table["minutes"] / table["share"],
        path=table.index,
        lower=np.minimum(lower, table["share"]),
        upper=np.clip(upper, table["share"], 1),
    )
    if network.service:
        table = table[table["share"] >= min(_LEAST_SHARE, table["share"].max())]
    return table.sort_values("share", ascending=False, ignore_index=True, kind="stable")


def caveat(ways: pd.DataFrame) -> str:
    """Explain the intervals of `find_ways`, and warn if they are wide."""
    is_open = float((ways["upper"] - ways["lower"]).max()) > _WIDE
    return "lower and upper are each share's 90% interval" + is_open * (
        "; the journeys say little about which way people went, so these shares are mostly assumed"
    )


def _by_line(course: Course) -> Iterator[tuple[int, str, tuple[int, ...], float]]:
    """For each row, its likeliest choices of lines: their words, first links and shares of it."""
    network, legs = course.paths.network, defaultdict[int, dict[int, list[int]]](dict)
    for ride, (row, leg) in enumerate(
        zip(course.ride_row.tolist(), course.ride_leg.tolist(), strict=True)
    ):
        legs[row].setdefault(leg, []).append(ride)
    words = cache(lambda links: _in_words(network, np.array(links)))
    for row, own in legs.items():
        ways: list[tuple[float, tuple[str, ...], tuple[int, ...]]] = [(1.0, (), ())]
        for rides in own.values():
            links = [
                tuple(course.hop_link[course.first_hop[ride] : course.last_hop[ride] + 1])
                for ride in rides
            ]
            longer = (
                (share * course.ride_share[ride], (*said, words(each)), (*firsts, each[0]))
                for share, said, firsts in ways
                for ride, each in zip(rides, links, strict=True)
            )
            ways = nlargest(_MOST_CHOICES, longer)
        yield from ((row, ", then ".join(said), firsts, share) for share, said, firsts in ways)


def _in_words(network: Network, ride: Ints) -> str:
    lines = " through ".join(network.lines[pd.unique(network.line[ride])])
    via = f" via {network.names[network.start[ride[len(ride) // 2]]]}" if len(ride) > 2 else ""
    return f"{lines}{via} to {network.names[network.end[ride[-1]]]}"
