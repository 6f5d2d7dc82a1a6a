"""Finds a small set of feasible paths for each pair of stations."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from coordinator.arrays import Bools, Floats, Ints, spread_out
from coordinator.progress import track
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths, change_minutes, codes_of
from coordinator.transit.paths.pruning import pruned

_LINE_TRIALS, _RANDOM_TRIALS = 12, 12
_SHUNNED_MINUTES = 12
_MOST_SPLITS = 3
_USUAL_STEPS = 64
_PAIRS_AT_ONCE = 8000  # bounds the memory


def find_paths(network: Network, pairs: Ints) -> Paths:
    """Find each pair's best path, and its best when lines or changes cost more or less.

    A pair's paths depend on the network alone, so they are found again instead of stored.
    """
    size = len(network.names)
    pairs = np.unique(pairs)
    pairs = pairs[pairs // size != pairs % size]
    trials, blocks = list(_trials(network)), np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1)
    return Paths.joined(
        [_of_trials(network, each, trials) for each in track(blocks, "Finding paths", len(blocks))]
    )


def _of_trials(network: Network, pairs: Ints, trials: list[tuple[Floats, Floats, Floats]]) -> Paths:
    link_codes, seen, found = np.append(codes_of(network)[0], 0), np.zeros(0, int), []
    for costs in trials:
        links = _shortest(network, pairs, *costs)
        key = link_codes[links].sum(1)
        new = ~pd.Index(key).isin(seen)
        seen = np.r_[seen, key[new]]
        found.append(_traced(network, pairs[new], links[new]))
    every = Paths.joined(found)
    if network.service:
        every = _ridable(every, network.service.exists)
    return pruned(every)


def quickest(network: Network, pairs: Ints, waits: Floats, runs: Callable[[Ints], Bools]) -> Paths:
    """Find one path for each pair, given each link's wait and which corridors have trains."""
    link_cost = np.where(np.isfinite(waits), network.minutes, np.inf)
    change = np.full(len(network.names), change_minutes(network))
    links = _shortest(network, pairs, link_cost, change, np.nan_to_num(waits, posinf=0))
    return _ridable(_traced(network, pairs, links), runs)


def _trials(network: Network) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Costs of the links, of a change at each station, and of boarding each link."""
    rng, minutes = np.random.default_rng(0), network.minutes
    change = np.full(len(network.names), float(change_minutes(network)))
    waits = np.zeros(len(minutes))
    if network.service:
        yield minutes, change, waits
        every = np.arange(len(minutes))
        single = Paths(
            network, every, every, every < 0, np.arange(len(every) + 1), every, every < 0
        )
        waits = single.usual[0]
    yield from ((minutes, change * factor, waits) for factor in (1, 0.3, 3))
    if network.has_bars.any():  # the search sees no bar that spans a walk
        yield np.where(network.is_walk, np.inf, minutes), change, waits
    groups = rng.permutation(len(network.lines)) % _LINE_TRIALS
    for group in np.unique(groups):
        for factor in (2.5, 0.6):
            yield minutes * np.where(groups[network.line] == group, factor, 1), change, waits
    for _ in range(_RANDOM_TRIALS):
        by_station = rng.lognormal(0, 0.5, len(change))
        yield (
            minutes * by_station[network.start] * by_station[network.end],
            change * rng.lognormal(0, 0.7, len(change)),
            waits,
        )
    # Each stretch of track is shunned once, which finds the way round it.
    stretch = network.stretch
    groups = rng.permutation(stretch.max() + 1)[stretch] % max(network.reach.avoiding_trials, 1)
    for group in np.unique(groups)[: network.reach.avoiding_trials]:
        yield minutes + _SHUNNED_MINUTES * (groups == group), change, waits


def _shortest(
    network: Network, pairs: Ints, link_cost: Floats, change_cost: Floats, waits: Floats
) -> Ints:
    """(pairs, longest) of links from the destination back, padded with -1."""
    size, count = len(network.names), len(link_cost)
    before, after = network.before, network.after
    # The graph's nodes are the links, then each station as an origin, then as a destination.
    tail = np.where(before < 0, count + network.start[after], before)
    head = np.where(after < 0, count + size + network.end[before], after)
    cost = link_cost[after] + network.is_change * change_cost[network.start[after]]
    cost = np.where(
        after < 0, 1e-6, cost + np.where(network.is_through, network.stay, waits[after])
    )
    usable = np.isfinite(cost) & network.is_open
    graph = sparse.csr_array((cost[usable], (tail[usable], head[usable])), (count + 2 * size,) * 2)
    origins, row = np.unique(pairs // size, return_inverse=True)
    previous = dijkstra(graph, indices=count + origins, return_predecessors=True)[1]
    links = np.full((_USUAL_STEPS, len(pairs)), -1, np.int16)
    going, here, step = np.arange(len(pairs)), count + size + pairs % size, 0
    row *= previous.shape[1]
    while len(going):
        here = previous.take(row + here)
        goes_on = (here >= 0) & (here < count)
        going, row, here = going[goes_on], row[goes_on], here[goes_on]
        if step == len(links):
            links = np.r_[links, np.full_like(links, -1)]
        links[step, going], step = here, step + 1
    return links[: max(step, 1)].T


def _traced(network: Network, pairs: Ints, links: Ints) -> Paths:
    found = links[:, 0] >= 0
    links = links[found, ::-1]
    steps, starts = links[links >= 0].astype(int), np.r_[0, np.cumsum((links >= 0).sum(1))]
    ones = np.ones(found.sum(), int)
    return Paths(network, pairs[found], ones, ones < 0, starts, steps, steps < 0)


def _ridable(paths: Paths, runs: Callable[[Ints], Bools]) -> Paths:
    """Where no one train makes a ride, riders go as far as one does, and change there."""
    for turn in range(_MOST_SPLITS + 1):
        legs = paths.legs
        broken = np.flatnonzero(legs.is_ride & ~runs(legs.corridor))
        if turn == _MOST_SPLITS or not len(broken):
            break
        steps, which = spread_out(legs.step[broken], legs.size[broken])
        reached = runs(paths.corridors(legs.step[broken][which], steps + 1))
        farthest = pd.Series(steps[reached]).groupby(which[reached]).max().to_numpy(int)
        is_split = paths.is_split.copy()
        is_split[farthest + 1] = True
        paths = replace(paths, is_split=is_split)
    rides = np.flatnonzero(legs.is_ride)
    first, last = paths.link[legs.step[rides]], paths.link[legs.step[rides] + legs.size[rides] - 1]
    barred = paths.network.is_barred(last[:-1], first[1:]) & (np.diff(legs.path[rides]) == 0)
    lost = np.r_[legs.path[broken], legs.path[rides[1:][barred]]]
    return paths[np.setdiff1d(np.arange(len(paths)), lost)]
