"""The serial line to a modem, in the same way on ESP32 and Pico."""

import time

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BUFFER_BYTES = 1024  # the longest downlink, in hex, and the lines around it
_BOOT_SECONDS = 2


class Line:
    """The UART of this number, on the pins `tx` and `rx`."""

    def __init__(self, number: int, baud: int, tx: int, rx: int) -> None:
        pins = {"tx": machine.Pin(tx), "rx": machine.Pin(rx)}
        self._uart = machine.UART(number, baudrate=baud, rxbuf=_BUFFER_BYTES, **pins)

    def write(self, data: bytes) -> None:
        """Send all the data, and return once it has left."""
        for at in range(0, len(data), 128):  # a write takes only what the buffer has room for
            self._uart.write(data[at : at + 128])
            self._uart.flush()

    def read(self, wait_ms: int) -> bytes:
        """Return the next byte, or b"" if none comes within `wait_ms`."""
        while wait_ms > 0 and not self._uart.any():
            time.sleep(0.005)
            wait_ms -= 5
        byte: bytes = self._uart.read(1) if self._uart.any() else b""
        return byte


def reset_modem(settings: "dict[str, Any]") -> None:
    """Pull the modem's reset pin low, if the settings name one, and wait for it to start."""
    if settings["reset_pin"] is not None:
        pin = machine.Pin(settings["reset_pin"], machine.Pin.OUT, value=0)
        time.sleep(0.05)
        pin.init(machine.Pin.IN)  # the modem pulls it up
        time.sleep(_BOOT_SECONDS)
