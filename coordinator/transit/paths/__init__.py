"""Ways through the network, as flat arrays of their steps and legs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coordinator.arrays import Bools, Floats, Ints, spread_out
from coordinator.transit.keys import range_sums
from coordinator.transit.network import Network

LONGEST_WAIT = 30
PLAIN_SHARE = 0.7  # a pair has one plain way if the rule gives that this much
_CHANGE_MINUTES = 5  # what a change is felt to cost
_CHANGE_WITHOUT_WAIT = 3  # the same, where the wait is known and counted apart
_LONGEST_USUAL_WAIT = 15  # a line that runs at some hours only is not so rare in them


@dataclass(frozen=True)
class Paths:
    """Holds the paths of many pairs of stations, sorted by pair, best first and spare last.

    Path p has the steps `starts[p]` to `starts[p + 1]`, each along one link. A leg is a ride on one
    train, or a walk. On a network with a service, a leg's links stand for every line of their
    corridor.
    """

    network: Network
    pair: Ints  # origin * stations + destination
    twins: Ints  # paths of the pair through the same stations, this one included
    is_spare: Bools  # found for odd hours, and offered only where the others serve badly
    starts: Ints
    link: Ints  # of each step
    is_split: Bools  # of each step: the line runs on, but no one train does

    def __len__(self) -> int:
        return len(self.pair)

    def __getitem__(self, paths: Ints) -> "Paths":
        steps = self.steps_of(paths)[0]
        starts = np.r_[0, np.cumsum(np.diff(self.starts)[paths])]
        chosen = Paths(
            self.network,
            self.pair[paths],
            self.twins[paths],
            self.is_spare[paths],
            starts,
            self.link[steps],
            self.is_split[steps],
        )
        if "move" in vars(self):  # it is dear to find again
            vars(chosen)["move"] = self.move[steps]
        return chosen

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        """Put sets of paths on one network end to end, without sorting them."""
        pair, twins, is_spare, link, is_split = (
            np.concatenate([getattr(each, name) for each in parts])
            for name in ("pair", "twins", "is_spare", "link", "is_split")
        )
        sizes = np.concatenate([[0], *(np.diff(each.starts) for each in parts)])
        return cls(parts[0].network, pair, twins, is_spare, np.cumsum(sizes), link, is_split)

    @cached_property
    def key(self) -> Ints:
        """Return a number that names each path, whatever else was found. Models store it."""
        network = self.network
        link_codes, station_codes = codes_of(network)
        if not network.service:
            return self.sums(link_codes[self.link])
        changes = station_codes[network.start[self.link]] * self.is_change
        return self.sums(network.service.codes[self.link] + changes)

    @cached_property
    def owner(self) -> Ints:
        """Return the path of each step."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def move(self) -> Ints:
        """Return the entry or turn that comes before each step."""
        before = np.r_[-1, self.link[:-1]][: len(self.link)]
        before[self.starts[:-1]] = -1
        return self.network.moves(before, self.link)

    @cached_property
    def last_link(self) -> Ints:
        """Return the link on which each path ends."""
        return self.link[self.starts[1:] - 1]

    @cached_property
    def is_change(self) -> Bools:
        """Tell whether each step boards a train after another, or after a walk."""
        return self.network.is_change[self.move] | self.is_split

    @cached_property
    def changes(self) -> Floats:
        """Count each path's changes of train."""
        return self.total(self.is_change)

    @cached_property
    def felt(self) -> Floats:
        """Return each path's minutes in the plan, with the bother of changes but no waits."""
        network = self.network
        riding = self.total(network.minutes[self.link] + network.stay[self.move])
        return riding + change_minutes(network) * self.changes

    @cached_property
    def cost(self) -> Floats:
        """Return each path's felt minutes plus its usual waits, by which paths are ranked."""
        return self.felt + self.usual[0]

    @cached_property
    def usual(self) -> tuple[Floats, Floats]:
        """Return each path's minutes of waiting, and the log of its share of the trains.

        Both are over a usual week, and 0 without a service.
        """
        if not (service := self.network.service):
            return np.zeros(len(self)), np.zeros(len(self))
        legs = self.legs
        path = legs.path[legs.is_ride]
        own, every = (each + 1e-4 for each in service.usual(legs.corridor[legs.is_ride]))
        waits = np.minimum(0.5 / every, _LONGEST_USUAL_WAIT)
        return np.bincount(path, waits, len(self)), np.bincount(
            path, np.log(own / every), len(self)
        )

    @cached_property
    def legs(self) -> "Legs":
        """Return the paths cut into rides and walks."""
        return Legs(self)

    def total(self, of_steps: Floats | Bools) -> Floats:
        """Sum a figure of the steps over each path."""
        return np.bincount(self.owner, of_steps, len(self))

    def sums(self, of_steps: Ints) -> Ints:
        """Sum integers of the steps over each path, exactly."""
        return range_sums(of_steps, self.starts[:-1], self.starts[1:])

    def running(self, of_steps: Floats) -> Floats:
        """Return for each step the sum over its path up to and with it."""
        sums = np.cumsum(of_steps)
        return sums - np.r_[0, sums][self.starts[:-1]][self.owner]

    def corridors(self, first: Ints, end: Ints) -> Ints:
        """Return the corridor of each run of steps, from `first` to just before `end`."""
        service = self.network.service
        assert service
        return service.corridors(range_sums(service.codes[self.link], first, end))

    def of_pairs(self, pairs: Ints) -> tuple[Ints, Ints]:
        """Return each pair's first path, and how many it has."""
        first = np.searchsorted(self.pair, pairs)
        return first, np.searchsorted(self.pair, pairs, "right") - first

    def steps_of(self, paths: Ints) -> tuple[Ints, Ints]:
        """Return the steps of these paths, and for each its place in `paths`."""
        return spread_out(self.starts[paths], self.starts[paths + 1] - self.starts[paths])

    def shares(self, utility: Floats) -> Floats:
        """Share each pair's riders among its paths, in proportion to exp(utility)."""
        return softmax_by(np.flatnonzero(np.diff(self.pair, prepend=-1)), utility)[0]


class Legs:
    """Cuts paths into legs, each a ride on one train or a walk.

    Leg k has `size[k]` steps from `step[k]` on, and path p the legs from `starts[p]` on.
    """

    def __init__(self, paths: Paths) -> None:
        self._paths, network = paths, paths.network
        begins = paths.is_change | network.is_walk[paths.link]
        begins[paths.starts[:-1]] = True
        self.step = np.flatnonzero(begins)
        self.size = np.diff(self.step, append=len(begins))
        self.starts = np.searchsorted(self.step, paths.starts)
        self.path, self.is_ride = paths.owner[self.step], ~network.is_walk[paths.link[self.step]]

    @cached_property
    def corridor(self) -> Ints:
        """Return the service's corridor that each leg runs along."""
        return self._paths.corridors(self.step, self.step + self.size)

    @cached_property
    def beyond(self) -> Ints:
        """Return the corridor of each leg with its next, whose trains would spare the change."""
        has_next = np.diff(self.path, append=-1) == 0
        end = np.where(has_next, np.roll(self.step + self.size, -1), self.step)
        return self._paths.corridors(self.step, end)

    @cached_property
    def reached(self) -> Floats:
        """Return the minutes spent on trains and on foot before each leg."""
        paths, network = self._paths, self._paths.network
        minutes = network.minutes[paths.link] + network.stay[paths.move]
        return (paths.running(minutes) - minutes)[self.step]

    def of(self, paths: Ints) -> tuple[Ints, Ints]:
        """Return the legs of these paths, and for each its place in `paths`."""
        return spread_out(self.starts[paths], self.starts[paths + 1] - self.starts[paths])


def change_minutes(network: Network) -> float:
    """Return the minutes that a change is felt to cost, apart from any wait that is known."""
    return _CHANGE_WITHOUT_WAIT if network.service else _CHANGE_MINUTES


def codes_of(network: Network) -> tuple[Ints, Ints]:
    """Return a fixed random number for each link and station. Their sums tell sets apart."""
    rng = np.random.default_rng(0)
    return rng.integers(0, 2**40, len(network.line)), rng.integers(0, 2**40, len(network.names))


def softmax_by(starts: Ints, scores: Floats) -> tuple[Floats, Floats]:
    """Return shares within each run of scores, and each run's log of summed exponentials."""
    if not len(scores):
        return scores, scores
    sizes = np.diff(starts, append=len(scores))
    top = np.maximum.reduceat(scores, starts)
    weights = np.exp(scores - top.repeat(sizes))
    sums = np.add.reduceat(weights, starts)
    return weights / sums.repeat(sizes), top + np.log(sums)
