"""Corrects an expert's value by past errors. Integers only, so that both ends agree exactly.

A tracker keeps no state: its memory is two integers, which the caller holds. `usual` is the
expert's value and, for counts, its root.
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.protocol.manifest import Settings

_ROOT_BITS = 4
# An error carries over to other hours in proportion to their root plus this, that of 1,600.
_PIVOT = 640
_FULL = 3840
_PARTS_OF_TOLERANCE = 64  # the unit of a level's errors
_MOST = 32767


def root(count: int) -> int:
    """Return the square root in sixteenths, rounded down, whatever the width of floats."""
    square = max(count, 0) << 2 * _ROOT_BITS
    guess = int(square**0.5)
    while guess * guess > square:
        guess -= 1
    while guess * (guess + 2) < square:
        guess += 1
    return guess


def unpack_memory(state: bytes) -> list[int]:
    """Return the fading and the lasting correction in a state; both are 0 in an empty one."""
    return list(struct.unpack("<hh", state)) if state else [0, 0]


def pack_memory(memory: list[int]) -> bytes:
    """Return the two corrections as a state of four bytes, each clamped to 16 bits."""
    fading, lasting = memory
    if not (-_MOST <= fading <= _MOST and -_MOST <= lasting <= _MOST):
        fading, lasting = max(-_MOST, min(fading, _MOST)), max(-_MOST, min(lasting, _MOST))
    return struct.pack("<hh", fading, lasting)


class Correction:
    """Adds a fading and a lasting part of past errors to the expert's value.

    For counts it works on square roots, where their noise has about one size. Shares are in 256ths.
    """

    def __init__(
        self, fading_share: int, hourly_fade: int, lasting_share: int, settings: "Settings"
    ) -> None:
        minutes = settings.interval_minutes
        self._level_tolerance = settings.tolerance if settings.is_level else 0
        self._fading_share = fading_share
        self._lasting_share = lasting_share * min(minutes, 60) // 60 + 1
        # Linear below an hour and a power above it: no floats.
        self._fade = 256 - (256 - hourly_fade) * min(minutes, 60) // 60
        for _ in range(1, minutes // 60):
            self._fade = self._fade * hourly_fade >> 8

    def expect(self, memory: list[int], usual: tuple[int, int]) -> int:
        """Return the expert's value, in steps, as the memory corrects it."""
        shift = memory[0] + memory[1]
        if not shift:
            return usual[0]
        if self._level_tolerance:
            parts = shift * self._level_tolerance + _PARTS_OF_TOLERANCE // 2
            return usual[0] + parts // _PARTS_OF_TOLERANCE
        base = usual[1]
        corrected = base + shift * (base + _PIVOT) // _FULL
        return corrected * corrected + 128 >> 2 * _ROOT_BITS if corrected > 0 else 0

    def advance(self, memory: list[int], usual: tuple[int, int], reading: int | None) -> None:
        """Move the memory on by one interval, in place, and learn from the reading if any."""
        fading, lasting = memory
        if reading is not None:
            if self._level_tolerance:
                error = (reading - usual[0]) * _PARTS_OF_TOLERANCE // self._level_tolerance
            else:
                error = (root(reading) - usual[1]) * _FULL // (usual[1] + _PIVOT)
            error -= fading + lasting
            fading += error * self._fading_share + 128 >> 8
            memory[1] = lasting + (error * self._lasting_share + 128 >> 8)
        # Toward zero, so that what fades ends at 0.
        memory[0] = fading * self._fade >> 8 if fading >= 0 else -(-fading * self._fade >> 8)


def shared_tracker(settings: "Settings") -> Correction:
    """Return the tracker that node and coordinator both run, fed by the sent readings alone."""
    return Correction(200, 205, 13, settings)


def own_tracker(settings: "Settings") -> Correction:
    """Return the tracker behind a node's own predictions, fed by every reading."""
    return Correction(140, 160, 50, settings)
