"""MicroPython's `network`: the ESP32's own Wi-Fi, and the Pico W's radio chip."""

import errno
from dataclasses import dataclass

from tests.firmware.chips.machine import Module

JOIN_MS = 12_000  # a slow access point, which outlasts a Pico's watchdog


@dataclass
class Radio:
    is_powered: bool = False
    is_active: bool = False
    is_joining: bool = False
    joined_ms: float = float("inf")


def module(chip):
    wlan = type("WLAN", (WLAN if chip.is_esp32 else PicoWLAN,), {"_chip": chip})
    return Module(chip, {"STA_IF": 0, "WLAN": wlan})


class WLAN:
    """`chip.access_points` has each network's password."""

    def __init__(self, interface=0, /):
        if interface != 0:
            raise ValueError("invalid WLAN interface identifier")
        self._radio = self._chip.radio

    def active(self, is_on, /):
        radio = self._radio
        radio.is_active = bool(is_on)
        radio.is_powered = radio.is_active or (radio.is_powered and not self._chip.is_esp32)
        if not is_on:
            radio.is_joining, radio.joined_ms = False, float("inf")

    def connect(self, ssid, key=None, /):
        chip, radio = self._chip, self._radio
        if not radio.is_active:
            raise OSError("Wifi Not Started" if chip.is_esp32 else errno.EPERM)
        if chip.is_esp32 and radio.is_joining and not self.isconnected():
            raise OSError("Wifi Internal Error")
        radio.is_joining = True
        if chip.access_points.get(ssid) == (key or ""):
            radio.joined_ms = chip.ms + JOIN_MS

    def isconnected(self):
        return self._chip.ms >= self._radio.joined_ms


class PicoWLAN(WLAN):
    def deinit(self):
        self.active(False)
        self._radio.is_powered = False
