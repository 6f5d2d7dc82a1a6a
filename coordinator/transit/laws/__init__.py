"""A law is a model of travel times and of the choice of paths: the default, or the paper's."""

from typing import Protocol

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.paths import Paths


class Law(Protocol):
    """A law holds what a fit has learnt, apart from any set of paths."""

    def on(self, paths: Paths) -> "PathLaw":
        """Work out the shares and minutes of these paths."""

    def arrays(self) -> Arrays:
        """Return the arrays that a model file needs to rebuild the law, by name."""


class PathLaw(Protocol):
    """A path law is a law applied to one set of paths. Its arrays have an item for each."""

    shares: Floats  # of each path within its pair
    minutes: Floats  # that each path usually takes, without a service's waits
    variance: Floats  # of those minutes, from one journey to the next
    riders: Floats  # the fitted journeys that each path explains
    punctuality: float  # from 0 to 1: how far the listed times of trains tell riders' waits
    rule: Floats  # the shares that one would expect without those journeys

    def prior(self, choices: Choices) -> Floats:
        """Return each row's chance, given when its journey began."""

    def durations(self, choices: Choices) -> Floats:
        """Return the minutes that each row usually takes, with its waits."""

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        """Predict each journey's minutes. `usual` leaves out what was particular to its day."""

    def posterior(self, choices: Choices) -> Floats:
        """Return each row's chance, given how long its journey took."""

    def schedule(self, path: Ints, entry: Floats) -> tuple[Floats, Floats]:
        """Return the share of its path's time that is gone at each step's start and end."""
