"""Pico and Pico W. Their deep sleep is light sleep and a reset, so light sleep it is."""

import sys
import time

import machine

from firmware.boards import Board, wifi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WATCHDOG_MS = 8300  # the most that the RP2040 allows
_NAP_MS = 7000
_NETWORK_CALL_MS = 60_000
_WATCHDOG_ENABLE = 1 << 30

clock: "Any" = time  # for ticks_ms and its relatives, which type checkers do not know


class Port(Board):
    def __init__(self, config: "dict[str, Any]") -> None:
        self._config = config
        try:
            import network

            self.has_radio = bool(config["wifi"]["ssid"]) and hasattr(network, "WLAN")
        except ImportError:
            pass
        self._keeper: Any = None
        self._fed_ms = self._at_ms = self._utc = 0
        self._set_clock()

    def now(self) -> int:
        # The real-time clock may stand still in light sleep; the timer behind ticks_ms runs on.
        seconds: int = clock.ticks_diff(clock.ticks_ms(), self._at_ms) // 1000
        self._at_ms = clock.ticks_add(self._at_ms, 1000 * seconds)
        self._utc += seconds
        return self._utc

    def sleep(self, seconds: int, stay_awake: bool) -> None:
        """In naps, since the watchdog needs feeding and any interrupt ends a light sleep."""
        until = self.now() + seconds
        while (left := until - self.now()) > 0:
            self.feed_watchdog()
            (clock.sleep_ms if stay_awake else machine.lightsleep)(min(1000 * left, _NAP_MS))

    def battery_mv(self) -> int:
        sensor = self._config["sensor"]
        try:
            adc = wifi.battery_adc(sensor)
        except ValueError:  # no converter on that pin
            return 0
        return int(adc.read_u16() * 3300 / 65535 * sensor["battery_divider"]) if adc else 0

    def radio_on(self) -> None:
        # A name look-up can outlast the watchdog, and a reset would forget the back-off.
        self.feed_watchdog()
        self._keeper = machine.Timer(period=2000, callback=self._keep_alive)
        wifi.join(self._config["wifi"], self.feed_watchdog)
        if wifi.set_rtc(self._config["wifi"]):
            before = self.now()
            self._set_clock()
            self._step += self.now() - before

    def radio_off(self) -> None:
        if self._keeper:
            self._keeper.deinit()
        wlan = wifi.station()
        wlan.active(False)
        wlan.deinit()  # without this the radio chip stays powered

    def start_watchdog(self) -> None:
        self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)

    def feed_watchdog(self) -> None:
        self._fed_ms = clock.ticks_ms()
        self._watchdog.feed()

    def stop_watchdog(self) -> None:
        """MicroPython has no call for this; the register is WATCHDOG_CTRL."""
        control = 0x40058000 if "RP2040" in sys.implementation._machine else 0x400D8000
        machine.mem32[control + 0x3000] = _WATCHDOG_ENABLE  # the alias that clears bits

    def _keep_alive(self, timer: object) -> None:
        if clock.ticks_diff(clock.ticks_ms(), self._fed_ms) < _NETWORK_CALL_MS:
            self._watchdog.feed()

    def _set_clock(self) -> None:
        self._utc = wifi.rtc_utc() or 0
        self._at_ms = clock.ticks_ms()
