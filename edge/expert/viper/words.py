"""An expert's numbers in one array, which viper reads 40 times as fast as attributes.

Each module adds a run of words, and reads it again from its start. The first 8 words are results:
the mean in units, its width, the site's row + 1 or 0, the year's widening, the day's variance as a
mixed fraction, and the distance to the nearest point. The query's levels follow.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

BIAS = 1 << 29  # a 64-bit machine reads words as unsigned


class Words:
    """Builds the array. A number beyond its `bits` is an OverflowError: plain Python takes over."""

    def __init__(self, reserved: int) -> None:
        self.all = [0] * reserved

    def add(self, values: "Sequence[int]", bits: int = 29) -> int:
        """Append numbers that are not negative, and return where they start."""
        start = len(self.all)
        if values and (min(values) < 0 or max(values) >> bits):
            raise OverflowError
        self.all += values
        return start

    def add_signed(self, values: "Sequence[int]", bits: int = 29) -> int:
        """Append numbers of either sign, each plus BIAS, and return where they start."""
        start = len(self.all)
        check(values, bits)
        self.all += [value + BIAS for value in values]
        return start


def check(values: "Sequence[int]", bits: int) -> None:
    """Raise OverflowError unless the size of every value fits so many bits."""
    if values and (bits < 0 or max(max(values), -min(values)) >> bits):
        raise OverflowError
