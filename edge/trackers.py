"""What a node's next reading is taken to be. Integers only, so that both ends agree exactly.

A tracker keeps no state: its memory is two integers, which the caller holds. `usual` is the
expert's count and its root.
"""

_ROOT_BITS = 4
# An error carries over to other hours in proportion to their root plus this, that of 1,600.
_PIVOT = 640
_FULL = 3840


def root(count: int) -> int:
    """The square root in sixteenths, rounded down, whatever the width of floats."""
    square = count << 2 * _ROOT_BITS
    guess = int(square**0.5)
    while guess * guess > square:
        guess -= 1
    while guess * (guess + 2) < square:
        guess += 1
    return guess


def differs(a: int, b: int, tolerance_tenths: int, interval_minutes: int) -> bool:
    """Whether the GEH of two counts, as hourly flows, reaches the tolerance."""
    return a != b and 12000 * (a - b) ** 2 >= tolerance_tenths**2 * (a + b) * interval_minutes


class Correction:
    """Adds a fading and a lasting part of past errors to the expert's value.

    It works on square roots, where the noise of counts has about one size. Shares are in 256ths.
    """

    def __init__(self, fading_share: int, hourly_fade: int, lasting_share: int, minutes: int):
        self._fading_share = fading_share
        self._lasting_share = lasting_share * min(minutes, 60) // 60 + 1
        # Linear below an hour and a power above it: no floats.
        self._fade = 256 - (256 - hourly_fade) * min(minutes, 60) // 60
        for _ in range(1, minutes // 60):
            self._fade = self._fade * hourly_fade >> 8

    def expect(self, memory: list[int], usual: tuple[int, int]) -> int:
        shift = memory[0] + memory[1]
        if not shift:
            return usual[0]
        base = usual[1]
        corrected = base + shift * (base + _PIVOT) // _FULL
        return corrected * corrected + 128 >> 2 * _ROOT_BITS if corrected > 0 else 0

    def advance(self, memory: list[int], usual: tuple[int, int], reading: int | None) -> None:
        fading, lasting = memory
        if reading is not None:
            base = usual[1]
            error = (root(reading) - base) * _FULL // (base + _PIVOT) - fading - lasting
            fading += error * self._fading_share + 128 >> 8
            memory[1] = lasting + (error * self._lasting_share + 128 >> 8)
        # Toward zero, so that what fades ends at 0.
        memory[0] = fading * self._fade >> 8 if fading >= 0 else -(-fading * self._fade >> 8)


class LastSent:
    """Expects the last reading that was sent."""

    def expect(self, memory: list[int], usual: tuple[int, int]) -> int:
        return memory[0]

    def advance(self, memory: list[int], usual: tuple[int, int], reading: int | None) -> None:
        if reading is not None:
            memory[0] = reading


def shared_tracker(strategy: str, minutes: int) -> "Correction | LastSent | None":
    """The tracker that node and coordinator both run, fed by the sent readings alone."""
    if strategy == "surprise":
        return Correction(200, 205, 13, minutes)
    return LastSent() if strategy == "delta" else None


def own_tracker(minutes: int) -> Correction:
    """The tracker behind a node's own predictions, fed by every reading."""
    return Correction(140, 160, 50, minutes)
