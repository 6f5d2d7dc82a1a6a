"""A small set of feasible paths for each pair of stations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from coordinator.arrays import Bools, Floats, Ints
from coordinator.progress import track
from coordinator.transit.network import Network

MOST_PATHS = 6
CHANGE_MINUTES = 5  # what a change is felt to cost
_DETOUR_SHARE, _DETOUR_MINUTES = 0.3, 6  # how much longer than the best a path may be
_LINE_TRIALS, _RANDOM_TRIALS = 12, 12


@dataclass(frozen=True)
class Paths:
    """Sorted by pair, the best first. Path p has the steps `starts[p]` to `starts[p + 1]`."""

    network: Network
    pair: Ints  # origin * stations + destination
    key: Ints  # names the path, whatever else was found
    twins: Ints  # paths of the pair through the same stations, this one included
    starts: Ints
    link: Ints  # of each step

    def __len__(self) -> int:
        return len(self.pair)

    @cached_property
    def owner(self) -> Ints:
        """The path of each step."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def move(self) -> Ints:
        """The entry or turn that comes before each step."""
        before = np.r_[-1, self.link[:-1]][: len(self.link)]
        before[self.starts[:-1]] = -1
        return self.network.moves(before, self.link)

    @cached_property
    def last_link(self) -> Ints:
        return self.link[self.starts[1:] - 1]

    @cached_property
    def is_change(self) -> Bools:
        """Whether each step boards a train after another."""
        return self.network.is_change[self.move]

    @cached_property
    def changes(self) -> Floats:
        return self.total(self.is_change)

    def total(self, of_steps: Floats | Bools) -> Floats:
        return np.bincount(self.owner, of_steps, len(self))

    def running(self, of_steps: Floats) -> Floats:
        """For each step, the sum over its path up to and with it."""
        sums = np.cumsum(of_steps)
        return sums - np.r_[0, sums][self.starts[:-1]][self.owner]

    def of_pairs(self, pairs: Ints) -> tuple[Ints, Ints]:
        """Each pair's first path, and how many it has."""
        first = np.searchsorted(self.pair, pairs)
        return first, np.searchsorted(self.pair, pairs, "right") - first

    def steps_of(self, paths: Ints) -> tuple[Ints, Ints]:
        """The steps of these paths, and for each its place in `paths`."""
        return spread_out(self.starts[paths], np.diff(self.starts)[paths])

    def shares(self, utility: Floats) -> Floats:
        return softmax_by(np.flatnonzero(np.diff(self.pair, prepend=-1)), utility)[0]


def spread_out(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """The ranges from each `first` of length `count`, joined, and which each item belongs to."""
    which = np.repeat(np.arange(len(first)), count)
    return np.arange(len(which)) + (first - np.cumsum(count) + count)[which], which


def softmax_by(starts: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Shares within each run of scores, and each run's log of the sum of exponentials."""
    if not len(scores):
        return scores, scores
    sizes = np.diff(starts, append=len(scores))
    top = np.maximum.reduceat(scores, starts)
    weights = np.exp(scores - top.repeat(sizes))
    sums = np.add.reduceat(weights, starts)
    return weights / sums.repeat(sizes), top + np.log(sums)


def find_paths(network: Network, pairs: Ints, closed: Bools | None = None) -> Paths:
    """The best path, and the best ones when lines or changes are made dearer or cheaper.

    A pair's paths depend on the network alone, so they are found again instead of stored.
    """
    size = len(network.names)
    pairs = np.unique(pairs)
    pairs = pairs[pairs // size != pairs % size]
    rng = np.random.default_rng(0)
    link_codes, station_codes = (
        rng.integers(0, 2**40, count) for count in (len(network.line), size)
    )
    trials = list(_trials(network))
    seen, found = np.zeros(0, int), []
    for link_cost, change_cost in track(trials, "Finding paths", len(trials)):
        link_cost = link_cost if closed is None else np.where(closed, np.inf, link_cost)
        links = _shortest(network, pairs, link_cost, change_cost)
        key = np.append(link_codes, 0)[links].sum(1)
        new = (links[:, 0] >= 0) & ~np.isin(key, seen)
        seen = np.r_[seen, key[new]]
        found.append((pairs[new], key[new], links[new]))
    pair, key = (np.concatenate([each[i] for each in found]) for i in (0, 1))
    counts = np.concatenate([(links >= 0).sum(1) for *_, links in found])
    # They were traced from the destination backwards.
    steps = np.concatenate([links[:, ::-1][links[:, ::-1] >= 0] for *_, links in found])
    every = Paths(network, pair, key, counts, np.r_[0, np.cumsum(counts)], steps)
    kept, twins = _feasible(every, station_codes)
    rows = every.steps_of(kept)[0]
    return Paths(
        network, pair[kept], key[kept], twins, np.r_[0, np.cumsum(counts[kept])], steps[rows]
    )


def _trials(network: Network) -> Iterator[tuple[Floats, Floats]]:
    """Costs of the links, and of a change at each station."""
    rng, minutes = np.random.default_rng(0), network.minutes
    change = np.full(len(network.names), float(CHANGE_MINUTES))
    yield from ((minutes, change * factor) for factor in (1, 0.3, 3))
    groups = rng.permutation(len(network.lines)) % _LINE_TRIALS
    for group in np.unique(groups):
        for factor in (2.5, 0.6):
            yield minutes * np.where(groups[network.line] == group, factor, 1), change
    for _ in range(_RANDOM_TRIALS):
        by_station = rng.lognormal(0, 0.5, len(change))
        yield (
            minutes * by_station[network.start] * by_station[network.end],
            change * rng.lognormal(0, 0.7, len(change)),
        )


def _shortest(network: Network, pairs: Ints, link_cost: Floats, change_cost: Floats) -> Ints:
    """(pairs, longest) of links from the destination back, padded with -1."""
    size, count = len(network.names), len(link_cost)
    before, after = network.before, network.after
    # The graph's nodes are the links, then each station as an origin, then as a destination.
    tail = np.where(before < 0, count + network.start[after], before)
    head = np.where(after < 0, count + size + network.end[before], after)
    cost = np.where(
        after < 0, 1e-6, link_cost[after] + network.is_change * change_cost[network.start[after]]
    )
    usable = np.isfinite(cost)
    graph = sparse.csr_array((cost[usable], (tail[usable], head[usable])), (count + 2 * size,) * 2)
    origins, row = np.unique(pairs // size, return_inverse=True)
    previous = dijkstra(graph, indices=count + origins, return_predecessors=True)[1]
    here = count + size + pairs % size
    columns: list[Ints] = []
    while not columns or (here >= 0).any():
        here = np.where(here >= 0, previous[row, here], -1)
        here[(here < 0) | (here >= count)] = -1
        columns.append(here.astype(np.int16))
    return np.column_stack(columns)


def _feasible(paths: Paths, station_codes: Ints) -> tuple[Ints, Ints]:
    """The paths to keep, in order, and their twins."""
    network = paths.network
    station, boards = network.end[paths.link], network.is_change[paths.move]
    boards[paths.starts[:-1]] = True
    table = pd.DataFrame({"pair": paths.pair, "changes": paths.changes})
    table["cost"] = paths.total(network.minutes[paths.link]) + CHANGE_MINUTES * paths.changes
    table["stations"] = paths.total(station_codes[station])
    table["lines"] = paths.total(boards * (network.line[paths.link] + 1.0) ** 3)
    visits = np.sort(
        np.r_[paths.owner, np.arange(len(paths))] * len(network.names)
        + np.r_[station, paths.pair // len(network.names)]
    )
    looping = np.isin(table.index, visits[1:][np.diff(visits) == 0] // len(network.names))
    best = table.groupby("pair")["cost"].transform("min")
    near = table["cost"] <= best * (1 + _DETOUR_SHARE) + _DETOUR_MINUTES
    table = table[near & (~looping | (table["cost"] == best))].sort_values(
        ["pair", "cost"], kind="stable"
    )
    # Where lines share track, no one changes without need, and where they change hardly matters.
    fewest = table.groupby(["pair", "stations"])["changes"].transform("min")
    table = table[table["changes"] == fewest].drop_duplicates(["pair", "stations", "lines"])
    variant = table.groupby(["pair", "stations"]).cumcount()
    # Other ways come before other lines along the same way.
    rank = (
        table.assign(variant=variant > 0)
        .sort_values(["pair", "variant"], kind="stable")
        .groupby("pair")
        .cumcount()
    )
    table = table[rank.reindex(table.index) < MOST_PATHS + 2 * (variant > 0)]
    return table.index.to_numpy(), table.groupby(["pair", "stations"])["cost"].transform(
        "size"
    ).to_numpy()
