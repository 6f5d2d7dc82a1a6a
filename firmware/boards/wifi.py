"""Joins Wi-Fi and asks for the time, in the same way on ESP32 and Pico W."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

JOIN_SECONDS = 20


def interface() -> "Any":
    """Return the board's Wi-Fi interface, as a client of an access point."""
    import network

    return network.WLAN(network.STA_IF)


def join(settings: "dict[str, Any]", still_alive: "Callable[[], None]") -> None:
    """Join the Wi-Fi, calling `still_alive` while waiting. Raises OSError after 20 seconds."""
    wlan = interface()
    wlan.active(True)
    wlan.connect(settings["ssid"], settings["password"])
    for _ in range(JOIN_SECONDS * 20):
        if wlan.isconnected():
            break
        still_alive()
        time.sleep(0.05)
    else:
        raise OSError("cannot join the Wi-Fi")


def network_time(settings: "dict[str, Any]") -> int | None:
    """Return UTC seconds from the settings' time server, or None without a sound reply."""
    from firmware.links import sntp

    return sntp.ask(settings["ntp_host"])
