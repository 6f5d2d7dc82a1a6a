"""What a timetable, or a table of headways, must tell."""

from typing import Protocol

from coordinator.arrays import Floats, Ints

MAX_RIDES = 10_000_000


class Runs(Protocol):
    """Lists every ride that one train offers, and tells when its trains leave.

    Ride r is `size[r]` items of `link`, from `first[r]` on. Rides that are boarded at the same
    times have the same `source`.
    """

    has_times: bool
    link: Ints
    first: Ints
    size: Ints
    source: Ints
    usual: Floats  # each source's trains a minute, over the waking hours of a usual week

    def like_day(self, day: int) -> int:
        """Return one day that stands for all with the same trains as this."""

    def frequency(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return each source's trains a minute, for someone who comes to the platform then."""

    def next_train(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return the minutes until each source's next listed train; NaN if none is soon."""

    def note(self, days: Ints) -> str:
        """Say what a user should know about journeys on these days; empty if nothing."""
