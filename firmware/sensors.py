"""The supplied sensors. A sensor's `read` gives the count since the last call, or a level."""

import sys
import time

from firmware import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.parts import Sensor
    from firmware.boards import Board

_CONTROL, _STOPPED, _MODE, _EVENT_COUNTER = 0x00, 0x80, 0x30, 0x20


class CounterChip:
    """A PCF8593 or PCF8583 in event-counter mode: six decimal digits, counted while we sleep."""

    def __init__(self, bus: "Any", address: int) -> None:
        self._bus = bus
        self._address = address

    def read(self) -> int | None:
        """Return the count and clear it; None if the chip has lost power or its digits are bad."""
        bus, address = self._bus, self._address
        control, *pairs = bus.readfrom_mem(address, _CONTROL, 4)
        bus.writeto_mem(address, _CONTROL, bytes((_STOPPED | _EVENT_COUNTER, 0, 0, 0)))
        bus.writeto_mem(address, _CONTROL, bytes((_EVENT_COUNTER,)))
        if control & (_STOPPED | _MODE) != _EVENT_COUNTER:  # it lost power and became a clock
            return None
        count = 0
        for pair in reversed(pairs):
            if pair >> 4 > 9 or pair & 15 > 9:
                return None
            count = 100 * count + 10 * (pair >> 4) + (pair & 15)
        return count


class PinCounter:
    """Counts falling edges in an interrupt, so the board must stay awake: for mains power."""

    needs_cpu = True

    def __init__(self, pin: "Any", debounce_ms: int) -> None:
        self._debounce_ms = debounce_ms
        self._total = self._last_ms = 0
        self._read_at: int | None = None
        pin.irq(self._count, pin.IRQ_FALLING)

    def _count(self, pin: object) -> None:
        now = time.ticks_ms()  # type: ignore[attr-defined]
        if not 0 <= time.ticks_diff(now, self._last_ms) < self._debounce_ms:  # type: ignore[attr-defined]
            self._total += 1
            self._last_ms = now

    def read(self) -> int | None:
        """Return the edges since the last call, or None at the first."""
        # Only the interrupt writes the total, so no edge is lost between reading and clearing.
        before, self._read_at = self._read_at, self._total
        return None if before is None else self._read_at - before


class NoSensor:
    """Stands in for the sensor of a node that only predicts."""

    def read(self) -> int | None:
        """Return None, so that nothing is logged."""
        return None


class Guarded:
    """Turns any fault of a sensor into an OSError, which costs readings but not the node."""

    def __init__(self, sensor: "Sensor") -> None:
        self._sensor = sensor
        self.needs_cpu: bool = getattr(sensor, "needs_cpu", False)

    def read(self) -> float | None:
        """Return the sensor's reading, or None for NaN or an absurd size. Raises only OSError."""
        try:
            reading = self._sensor.read()
            return reading if reading is not None and abs(reading) < 1e20 else None  # nor NaN
        except Exception as error:
            print("sensor:", repr(error))
            faults.note("sensor", error)
            raise OSError("sensor")


def make_sensor(settings: "dict[str, Any]", board: "Board") -> "Sensor":
    """Return the sensor that the settings name, or a `NoSensor` if it fails to start."""
    kind = settings["kind"]
    try:
        if kind.endswith(".py"):
            own: Sensor = __import__("user_sensor").Sensor()
            return own
        if board.own_sensor or kind == "none":
            return board.own_sensor or NoSensor()
        from machine import Pin, SoftI2C

        if kind == "pin-counter":
            return PinCounter(Pin(settings["pin"], Pin.IN, Pin.PULL_UP), settings["debounce_ms"])
        bus = SoftI2C(scl=Pin(settings["scl"]), sda=Pin(settings["sda"]), freq=100_000)
        return CounterChip(bus, settings["address"])
    except Exception as error:  # the node still predicts, and still takes releases
        sys.print_exception(error)  # type: ignore[attr-defined]
        faults.note("sensor", error)
        return NoSensor()
