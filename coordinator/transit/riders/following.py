"""Shares journeys among their paths, and lays them on the network."""

from collections.abc import Iterator

import numpy as np

from coordinator.arrays import Bools, Floats
from coordinator.progress import track
from coordinator.transit.journeys import Choices, Journeys, in_chunks
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import Paths
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.draws import tastes_for
from coordinator.transit.riders.flows import Flows

_NEGLIGIBLE = 1e-3
_CHUNK = 10_000


def follow(
    law: PathLaw, journeys: Journeys, paths: Paths, flows: Flows
) -> Iterator[tuple[Course, Floats, Floats | None]]:
    """Share journeys among their paths, and yield them some at a time.

    Each item is a course, the people on each of its rows, and on a chosen day the draws of those.
    """
    tastes = tastes_for(law, paths)
    # In one order, so that the draws do not depend on the file's.
    journeys = journeys[np.lexsort((journeys.minutes, journeys.entry, journeys.day, journeys.pair))]
    is_chosen = flows.counts(journeys.day)
    for some, are_chosen in ((journeys[is_chosen], True), (journeys[~is_chosen], False)):
        for _, choices in track(
            in_chunks(some, paths, _CHUNK), "Following journeys", -(-len(some) // _CHUNK)
        ):
            rows, chance = likely(
                choices, law.posterior(choices) if some.are_timed else law.prior(choices)
            )
            path, journey = choices.path[rows], choices.journey[rows]
            trips, count, drawn = choices.journeys[journey], choices.journeys.count, None
            if are_chosen:
                drawn = flows.draws.share_out(
                    count[:, None], journey, chance[:, None], tastes, path
                )
            waits = choices.waits and choices.waits[rows]
            yield Course(law, paths, path, trips, waits), trips.count * chance, drawn


def likely(choices: Choices, chance: Floats) -> tuple[Bools, Floats]:
    """Mark the rows that matter, and return their chances scaled to one rider a journey."""
    rows = chance > _NEGLIGIBLE
    journey = choices.journey[rows]
    return rows, chance[rows] / np.bincount(journey, chance[rows])[journey]
