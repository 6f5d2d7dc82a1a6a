"""The journeys of some days, followed through the network, with intervals for what is counted."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.transit.closures import Closed
from coordinator.transit.journeys import Journeys
from coordinator.transit.laws import Law, PathLaw
from coordinator.transit.paths import Paths
from coordinator.transit.periods import QUARTER, Days, Span
from coordinator.transit.riders.diversion import Diversion
from coordinator.transit.riders.doubt import bounds
from coordinator.transit.riders.flows import Flows
from coordinator.transit.riders.following import follow

MAX_STATION_DAYS = 100_000
MAX_SCALE = 1e6
_MANY = 1e9  # riders, beyond which a Poisson count is as good as its mean
# The variance, for each rider, of a quarter hour's load from not knowing just when people rode:
# with both taps, with the entry alone, and with its hour alone.
_WITH_EXITS, _WITH_ENTRIES, _WITH_HOURS = 0.15, 0.25, 0.75
# Riders come by the trainload. This is the variance of the number of trains in a quarter hour: at
# most, and times their headway where exits tell when they ran.
_ANY_TRAIN, _TIMED_TRAIN_MINUTES = 1 / 6, 0.5
_UNEVEN_HOUR = 0.06  # of a quarter's load


@dataclass(frozen=True)
class Sample:
    """Holds a file's journeys with their paths. Each stands for `scale` passengers."""

    law: Law
    journeys: Journeys
    paths: Paths
    on_paths: PathLaw  # the law on those paths, which is dear to work out
    days: Days
    scale: float
    is_by_the_hour: bool
    has_whole_counts: bool
    unused_share: float  # of the file's riders


def check_scale(scale: float) -> None:
    """Refuse a number of passengers for each journey that is not above 0, or is absurd."""
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"--scale is {scale}; give a number above 0, such as 20 for a 5% sample")


class Tally:
    """Follows a sample's journeys through the network, and gives intervals for their loads.

    With a closure, `flows` are those of the closed network, and `before` those of the open.
    """

    def __init__(
        self, sample: Sample, chosen: Ints, span: Span, closed: Closed | None = None, seed: int = 0
    ) -> None:
        journeys, paths, network = sample.journeys, sample.paths, sample.paths.network
        days = sample.days
        if len(days.all) * len(network.names) > MAX_STATION_DAYS:
            raise InputError(
                f"stations times days is over {MAX_STATION_DAYS:,}, the limit; "
                "split the journeys by month"
            )
        self._sample, self.per_day = sample, sample.scale / len(chosen)
        self.flows = self.before = Flows(network, days, chosen, span, seed)
        self.diversion, self.is_of_sample = None, sample.scale > 1
        with threadpool_limits(1):
            if closed:
                self.before = Flows(network, days, chosen, span)
                self.diversion = Diversion(
                    sample.law, sample.on_paths, journeys, paths, closed, self.flows
                )
            for course, people, drawn in follow(sample.on_paths, journeys, paths, self.flows):
                if self.diversion:
                    self.before.add(course, people)
                (self.diversion or self.flows).add(course, people, drawn)

    def of_quarters(self, link: Ints, quarter: Ints) -> Floats:
        """Return the mean day's 90% interval for each link and quarter given, as (2, cells)."""
        load = self.flows.links[link, quarter]
        variance = load * (_WITH_EXITS if self._sample.journeys.are_timed else _WITH_ENTRIES)
        if self._sample.is_by_the_hour:
            around = np.pad(self.flows.links, ((0, 0), (1, 1)))
            bend = np.abs(around[link, quarter + 2] - around[link, quarter]) / 2
            variance = load * _WITH_HOURS + (load * _UNEVEN_HOUR) ** 2 + bend**2 / 6
        if service := self._sample.paths.network.service:
            headway = np.clip(service.headways()[link], 1e-3, QUARTER)
            unplaced = np.minimum(
                _ANY_TRAIN, _TIMED_TRAIN_MINUTES / headway if self._sample.journeys.are_timed else 1
            )
            variance = variance + unplaced * (load * headway / QUARTER) ** 2
        luck = np.sqrt(variance)[:, None] * self.flows.draws.normals.new(len(load))
        whole_day = self.flows.draws.links.sum(1)[link]
        drawn = np.minimum(self.flows.draws.links[link, quarter] + luck, whole_day)
        # A closure leaves no room for riders who were not seen.
        return self._interval(load, drawn, (load > 1e-9) | (self.diversion is None))

    def of_span(self) -> Floats:
        """Return each link's 90% interval over all the hours asked for, as (2, links)."""
        load = self.flows.daily.sum(0)
        return self._interval(load, self.drawn_in_span(), load > 1e-9)

    def drawn_in_span(self) -> Floats:
        """Sum the drawn riders over the chosen days and hours, as (links, DRAWS)."""
        used = self.flows.span.quarters & self.flows.links.any(0)
        return sum(
            (self.flows.draws.links[:, quarter] for quarter in np.flatnonzero(used)),
            np.zeros(self.flows.draws.links.shape[::2]),
        )

    def _interval(self, load: Floats, drawn: Floats, is_open: Bools) -> Floats:
        scale, rng = self._sample.scale, self.flows.draws.normals.rng
        drawn = np.maximum(drawn, 0)
        if scale > 1:  # those outside the sample, given a rate with Jeffreys's prior
            unseen = (scale - 1) * rng.gamma(drawn + 0.5 * is_open[:, None])
            counted = np.minimum(unseen, _MANY)
            drawn = drawn + rng.poisson(counted) + unseen - counted
        ends = bounds(drawn)
        ends = (
            (np.rint(ends) if self._sample.has_whole_counts else ends)
            * min(scale, 1)
            / len(self.flows.chosen)
        )
        estimate = load * self.per_day
        return np.array([np.minimum(ends[0], estimate), np.maximum(ends[1], estimate)])
