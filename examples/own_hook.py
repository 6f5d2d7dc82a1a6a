"""A hook of your own: copy this beside fleet.toml, and set sensor.hook = "own_hook.py"."""

import sys

from machine import Pin

SIGN_PIN = 2
BUSY = 600


def on_prediction(utc: int, reading: float | None, mean: float, lower: float, upper: float) -> None:
    """Lights a sign while the coming interval is expected to be busy."""
    if sys.platform != "esp32":
        Pin(SIGN_PIN, Pin.OUT, value=mean > BUSY)
        return
    import esp32

    # An ESP32 lets go of its pins in deep sleep, unless they are held.
    Pin(SIGN_PIN, Pin.OUT, value=mean > BUSY, hold=True)
    if hasattr(esp32, "gpio_deep_sleep_hold"):  # for pins outside the RTC domain; the C6 needs none
        esp32.gpio_deep_sleep_hold(True)
