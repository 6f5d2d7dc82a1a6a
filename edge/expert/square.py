"""For an expert whose field is the square root of the count: the way back."""

from edge.wire import Reader

FACTOR_BITS = 32


class Square:
    """Squares a field's value, and adds `lift`: a square's mean is more than the mean's square."""

    def __init__(self, reader: Reader) -> None:
        self.floor, self.factor, self.lift = reader.integers(3)

    def of(self, root: int) -> int:
        """Return the mean count for a value of the field, both in the expert's units."""
        root = max(root, self.floor)
        return (root * root * self.factor >> FACTOR_BITS) + self.lift
