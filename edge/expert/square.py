"""For an expert whose field is the square root of the count: the way back."""

from edge.wire import Reader

FACTOR_BITS = 32


class Square:
    """`lift` is there because the mean of a square is more than the square of the mean."""

    def __init__(self, reader: Reader) -> None:
        self.floor, self.factor, self.lift = reader.integers(3)

    def of(self, root: int) -> int:
        root = max(root, self.floor)
        return (root * root * self.factor >> FACTOR_BITS) + self.lift
