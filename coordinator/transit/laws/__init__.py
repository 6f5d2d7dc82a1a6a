"""What a model of travel times must tell. The paper's and the default both do."""

from typing import Protocol

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.paths import Paths


class Law(Protocol):
    def on(self, paths: Paths) -> "PathLaw": ...

    def arrays(self) -> Arrays:
        """All that its constructor needs, besides the network."""


class PathLaw(Protocol):
    """A law, applied to one set of paths."""

    shares: Floats  # of each path within its pair
    minutes: Floats  # that each path usually takes, without a service's waits
    variance: Floats  # of those minutes, from one journey to the next
    riders: Floats  # the fitted journeys that each path explains
    punctuality: float  # from 0 to 1: how far the listed times of trains tell riders' waits
    rule: Floats  # the shares that one would expect without those journeys

    def prior(self, choices: Choices) -> Floats:
        """Each row's chance, given when its journey began."""

    def durations(self, choices: Choices) -> Floats:
        """The minutes that each row usually takes, with its waits."""

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        """Minutes. `usual` leaves out what was particular to the journey's day."""

    def posterior(self, choices: Choices) -> Floats:
        """Each row's chance, given how long its journey took."""

    def schedule(self, path: Ints, entry: Floats) -> tuple[Floats, Floats]:
        """For every step of these paths, the share of the time gone at its start and its end."""
