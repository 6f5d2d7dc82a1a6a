"""A sensor of your own: copy this beside fleet.toml, and set sensor.kind = "own_sensor.py"."""

from machine import UART, Pin


class Sensor:
    """A radar that answers the letter C with the count since it was last asked."""

    needs_cpu = False  # True keeps the board awake between readings

    def __init__(self) -> None:
        # Name the pins: left out, an ESP32's UART 1 takes 9 and 10, which its flash chip uses.
        self._uart = UART(1, 9600, tx=Pin(4), rx=Pin(5), timeout=500)

    def read(self) -> int | None:
        """Return the vehicles since the last call, or None if the radar does not answer."""
        self._uart.write(b"C")
        line = self._uart.readline()
        return int(line) if line else None
