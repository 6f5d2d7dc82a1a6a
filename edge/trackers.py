"""What a node's next reading is taken to be. Integers only, so that both ends agree exactly.

A tracker keeps no state: its memory is two integers, which the caller holds.
"""

_ROOT_BITS = 4


def root(count: int) -> int:
    """The square root in sixteenths, rounded down, whatever the width of floats."""
    square = count << 2 * _ROOT_BITS
    guess = int(square**0.5)
    while guess * guess > square:
        guess -= 1
    while (guess + 1) * (guess + 1) <= square:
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

    def expect(self, memory: list[int], usual: int) -> int:
        shift = memory[0] + memory[1]
        if not shift:
            return usual
        base = root(usual)
        corrected = max(0, base + shift * _reach(base) // 256)
        return corrected * corrected + 128 >> 2 * _ROOT_BITS

    def advance(self, memory: list[int], usual: int, reading: int | None) -> None:
        fading = memory[0]
        if reading is not None:
            error = (root(reading) - root(self.expect(memory, usual))) * 256 // _reach(root(usual))
            fading += _scaled(error, self._fading_share)
            memory[1] += _scaled(error, self._lasting_share)
        memory[0] = _scaled(fading, self._fade)


class LastSent:
    """Expects the last reading that was sent."""

    def expect(self, memory: list[int], usual: int) -> int:
        return memory[0]

    def advance(self, memory: list[int], usual: int, reading: int | None) -> None:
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


def _reach(base: int) -> int:
    """An error carries over partly in proportion to the traffic. 64 at a count of 400."""
    return (base + 640) // 15


def _scaled(value: int, share: int) -> int:
    """Rounds toward zero, so that what fades ends at 0."""
    return value * share >> 8 if value >= 0 else -(-value * share >> 8)
