"""Joins Wi-Fi and sets the clock, in the same way on ESP32 and Pico W."""

import time

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

JOIN_SECONDS = 20
_SET_SINCE_YEAR = 2024  # clocks start in 2000 or 2021
_SECONDS_1970_TO_2000 = 946684800


def rtc_utc() -> int | None:
    """None if the real-time clock was never set."""
    if time.gmtime()[0] < _SET_SINCE_YEAR:
        return None
    return int(time.time()) + (_SECONDS_1970_TO_2000 if time.gmtime(0)[0] == 2000 else 0)


def station() -> "Any":
    import network

    return network.WLAN(network.STA_IF)


def join(settings: "dict[str, Any]", still_alive: "Callable[[], None]") -> None:
    wlan = station()
    wlan.active(True)
    wlan.connect(settings["ssid"], settings["password"])
    for _ in range(JOIN_SECONDS * 20):
        if wlan.isconnected():
            break
        still_alive()
        time.sleep(0.05)
    else:
        raise OSError("cannot join the Wi-Fi")


def set_rtc(settings: "dict[str, Any]") -> bool:
    """Without a time server the node goes on by its own clock."""
    import ntptime

    ntptime.host = settings["ntp_host"]
    try:
        ntptime.settime()
    except (OSError, ValueError, OverflowError):
        return False
    return True


def battery_adc(settings: "dict[str, Any]", **options: int) -> "Any":
    pin = settings["battery_pin"]
    return None if pin is None else machine.ADC(machine.Pin(pin), **options)
