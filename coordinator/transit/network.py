"""Stations, the links of each line, and the moves that take a rider from one link to the next."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from coordinator import geo
from coordinator.arrays import Bools, Floats, Ints
from coordinator.tables.transit.plan import LINK, WALK, Plan, check_size
from coordinator.transit.service import Service
from coordinator.transit.service.headways import Branches, Headways
from coordinator.transit.service.runs import Runs
from coordinator.transit.service.timetable import Timetabled

_SHORTEST_MINUTES = 0.5
_TURNING_BACK = -0.35  # the cosine of a bend that no train takes at a junction


@dataclass(frozen=True)
class Reach:
    """Says how widely paths are looked for.

    A model keeps its own, as its shares are of those paths.
    """

    least_detour_minutes: float = 12
    avoiding_trials: int = 12


class Network:
    """Numbers a plan's stations and links, and finds the moves from one link to the next.

    `links` has a row for each direction. Move k leads from link `before[k]` to link `after[k]`; -1
    is the street. Unless the plan says which links one train runs, a junction's angle does.

    `service` tells when trains run. It is None if the plan has no timetable, headways or branches,
    and then every line counts as running at all hours.
    """

    def __init__(self, plan: Plan, reach: Reach | None = None) -> None:
        stations, links = plan.stations, plan.links.reset_index(drop=True)
        check_size(len(stations), len(links), "keep its rail lines only")
        self.plan, self.stations, self.reach = plan, stations, reach or Reach()
        self.names: list[str] = stations["name"].tolist()
        index = pd.Index(self.names)
        self.start, self.end = index.get_indexer(links["from"]), index.get_indexer(links["to"])
        if min(self.start.min(), self.end.min()) < 0:
            raise ValueError("a link ends at no station")
        self.line, self.lines = pd.factorize(links["line"])
        lat, lon = stations["lat"].to_numpy(float), stations["lon"].to_numpy(float)
        north, east = geo.to_metres(lat, lon, (lat.mean(), lon[0]))
        km = (east + 1j * north) / 1000
        self.heading = km[self.end] - km[self.start]
        self.is_walk: Bools = (links["line"] == WALK).to_numpy()
        guess = np.where(self.is_walk, 1 + 15 * abs(self.heading), 0.8 + 1.2 * abs(self.heading))
        given = links["minutes"].to_numpy(float)
        self.minutes: Floats = np.maximum(
            np.where(np.isnan(given), guess, given), _SHORTEST_MINUTES
        )
        self.links = links[LINK].assign(minutes=self.minutes)
        self._branches = None if plan.services is None else Branches(links, plan.services)

        every = np.arange(len(links))
        turns = pd.DataFrame({"before": every, "at": self.end}).merge(
            pd.DataFrame({"after": every, "at": self.start})
        )
        turns = turns[self.start[turns["before"]] != self.end[turns["after"]]]
        before, after = turns["before"].to_numpy(), turns["after"].to_numpy()
        street, stays = np.full(len(links), -1), self._stays(before, after)
        self.before: Ints = np.r_[street, every, before]  # entries, then exits, then turns
        self.after: Ints = np.r_[every, street, after]
        self.is_through: Bools = np.r_[np.zeros(2 * len(links), bool), ~np.isnan(stays)]
        self.is_change: Bools = (self.before >= 0) & (self.after >= 0) & ~self.is_through
        self.is_change &= ~self.is_walk[self.after]
        self.stay: Floats = np.r_[np.zeros(2 * len(links)), np.nan_to_num(stays)]  # of the train
        self.is_open: Bools = ~(self.is_change & self.is_barred(self.before, self.after))
        self.service = self._service()
        if service := self.service:  # at some stops trains only pick up, or only set down
            boards, alights = (
                np.r_[np.isin(every, service.runs.link[at]) | self.is_walk, True]
                for at in (service.first, service.first + service.size - 1)
            )
            self.is_open &= self.is_through | (boards[self.after] & alights[self.before])

    @cached_property
    def _move_numbers(self) -> sparse.csr_array:
        return sparse.csr_array((np.arange(len(self.before)), (self.before + 1, self.after + 1)))

    @cached_property
    def track(self) -> Ints:
        """Number the links alike where they join the same two stations in the same direction."""
        return pd.factorize((self.start * len(self.names) + self.end) * 2 + self.is_walk)[0]

    @cached_property
    def stretch(self) -> Ints:
        """Number the links alike where they join the same two stations, in either direction."""
        first, last = np.sort([self.start, self.end], 0)
        return pd.factorize(first * len(self.names) + last)[0]

    @cached_property
    def has_bars(self) -> Bools:
        """Tell whether each link has a barred change at one of its ends."""
        barred = self.plan.barred
        return np.isin(np.arange(len(self.line)), [] if barred is None else barred.to_numpy())

    def moves(self, before: Ints, after: Ints) -> Ints:
        """Return the number of the move from each link `before` to each link `after`."""
        return np.asarray(self._move_numbers[before + 1, after + 1]) if len(before) else before

    def is_barred(self, before: Ints, after: Ints) -> Bools:
        """Tell whether nobody may leave a train after the one link for a train on the other."""
        barred, size = self.plan.barred, len(self.line) + 1
        keys = [] if barred is None else barred["before"] * size + barred["after"]
        return np.isin(before * size + after, keys)

    def without(self, links: Bools, stations: Bools) -> Self:
        """Return a copy with these links and stations closed.

        Trains run through a closed station, but nobody gets on or off.
        """
        closed = copy(self)
        at = np.where(self.after < 0, self.end[self.before], self.start[self.after])
        closed.is_open = self.is_open & ~np.append(links, False)[self.after]
        closed.is_open &= self.is_through | ~stations[at]
        closed.service = self.service and self.service.without(links, stations)
        return closed

    def guessed_junctions(self) -> list[str]:
        """Name where a line crosses itself, and only the angles say how its trains go on."""
        if self.plan.through is not None:
            return []
        ways = self.links[~self.is_walk].groupby(["line", "from"]).size()
        services = self.plan.services
        told = set() if services is None else set(services["line"][services["branch"] != ""])
        return [f"{line} at {name}" for line, name in ways.index[ways > 3] if line not in told]

    def _stays(self, before: Ints, after: Ints) -> Floats:
        """How long the train that runs both links stands between them; NaN where none does."""
        if (through := self.plan.through) is not None:
            turns = pd.DataFrame({"before": before, "after": after})
            return turns.merge(through, "left", ["before", "after"])["minutes"].to_numpy(float)
        joined = self.line[before] == self.line[after]
        if self._branches:
            on = np.array([self._branches.on(link) for link in range(len(self.line))], object)
            joined &= (on[before] & on[after]) != 0
        ways_on = np.bincount(before[joined], minlength=len(self.line))[before]
        bend = np.cos(np.angle(self.heading[after]) - np.angle(self.heading[before]))
        straightest = (
            pd.Series(np.where(joined, bend, -2)).groupby(before).transform("max").to_numpy()
        )
        runs = joined & ((ways_on == 1) | (bend > _TURNING_BACK) | (bend == straightest))
        return np.where(runs, 0, np.nan)

    def _service(self) -> Service | None:
        if self.plan.timetable:
            runs: Runs = Timetabled(self.plan.timetable)
        elif self._branches:
            through = self.before[self.is_through], self.after[self.is_through]
            runs = Headways(self._branches, self.start, self.end, through)
        else:
            return None
        # Where a change is barred, it matters which line one came by.
        track = np.where(self.has_bars, -1 - np.arange(len(self.line)), self.track)
        return Service(runs, self.start, self.end, self.minutes, pd.factorize(track)[0])
