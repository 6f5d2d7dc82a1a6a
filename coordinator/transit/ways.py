"""The ways between two stations, in words, with their shares."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.transit.course import Course
from coordinator.transit.doubt import bounds
from coordinator.transit.draws import line_tastes, tastes_for
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.law import Law
from coordinator.transit.network import Network
from coordinator.transit.periods import Span
from coordinator.transit.routing import route

DAYTIME = Span(7 * 60, 12 * 60)
_EVERY_MINUTES = 7  # out of step with most timetables
_WIDE = 0.4
_LEAST_SHARE = 5e-4  # of a choice of lines that is listed


def find_ways(
    law: Law, network: Network, origin: int, destination: int, days: Ints, span: Span
) -> pd.DataFrame:
    """For riders who set out evenly over these days and hours."""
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
    course = Course(
        on_paths, paths, choices.path, replace(choices.journeys[choices.journey], minutes=took)
    )
    ways = pd.DataFrame(_by_line(course), columns=["row", "path", "share", "taste"])
    row = ways["row"].to_numpy()
    ways["share"] *= chance[row] / runs.sum()
    ways = ways.assign(
        minutes=ways["share"] * took[row], changes=paths.changes[choices.path[row]].astype(int)
    )
    which, table = (
        ways.groupby("path", sort=False).ngroup(),
        ways.groupby("path", sort=False, as_index=False).agg(
            {"share": "sum", "minutes": "sum", "changes": "first"}
        ),
    )
    draws = np.zeros((len(table), drawn.shape[1]))
    np.add.at(draws, which, np.stack(ways["taste"]) * drawn[row] / runs.sum())
    lower, upper = bounds(draws)
    table["minutes"] /= table["share"]
    table = table[["share", "minutes", "changes", "path"]].assign(
        lower=np.minimum(lower, table["share"]), upper=np.clip(upper, table["share"], 1)
    )
    if network.service:
        table = table[table["share"] >= _LEAST_SHARE]
    return table.sort_values("share", ascending=False, ignore_index=True, kind="stable")


def caveat(ways: pd.DataFrame) -> str:
    is_open = float((ways["upper"] - ways["lower"]).max()) > _WIDE
    return "lower and upper are each share's 90% interval" + is_open * (
        "; the journeys say little about which way people went, so these shares are mostly assumed"
    )


def _by_line(course: Course) -> list[tuple[int, str, float, Floats]]:
    """For each row and each choice of lines: the words, its share of the row, and draws of that."""
    network, found = course.paths.network, []
    tastes = course.ride_share[:, None] * line_tastes(network)[course.hop_link[course.first_hop]]
    for row in range(len(course.path)):
        ways = [("", 1.0, np.ones(tastes.shape[1]))]
        for leg in np.flatnonzero(course.leg_row == row):
            rides = np.flatnonzero(course.ride_leg == leg)
            words = [
                _in_words(
                    network, course.hop_link[course.first_hop[ride] : course.last_hop[ride] + 1]
                )
                for ride in rides
            ]
            ways = [
                (
                    f"{before}, then {own}" if before else own,
                    share * course.ride_share[ride],
                    drawn * tastes[ride] / tastes[rides].sum(0),
                )
                for before, share, drawn in ways
                for ride, own in zip(rides, words, strict=True)
            ]
        found += [(row, *each) for each in ways]
    return found


def _in_words(network: Network, ride: Ints) -> str:
    lines = " through ".join(network.lines[pd.unique(network.line[ride])])
    via = f" via {network.names[network.start[ride[len(ride) // 2]]]}" if len(ride) > 2 else ""
    return f"{lines}{via} to {network.names[network.end[ride[-1]]]}"
