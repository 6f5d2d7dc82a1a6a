"""What a timetable, or a table of headways, must tell."""

from typing import Protocol

from coordinator.arrays import Floats, Ints

MAX_RIDES = 10_000_000


class Runs(Protocol):
    """Every ride that one train offers. Ride r is `size[r]` items of `link`, from `first[r]` on.

    Rides that are boarded at the same times have the same `source`.
    """

    has_times: bool
    link: Ints
    first: Ints
    size: Ints
    source: Ints
    usual: Floats  # each source's trains a minute, over the waking hours of a usual week

    def like_day(self, day: int) -> int:
        """A day that stands for all with the same trains."""

    def frequency(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Trains a minute, for someone who comes to the platform then."""

    def next_train(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Minutes until it is listed to leave; NaN if none is soon."""

    def note(self, days: Ints) -> str:
        """What a user should know about journeys on these days, if anything."""
