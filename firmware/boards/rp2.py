"""Pico and Pico W. Their deep sleep is light sleep and a reset, so light sleep it is."""

import os
import struct
import sys
import time

import machine

from firmware.boards import Board, rtc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WATCHDOG_MS = 8300  # the most that the RP2040 allows
_NAP_MS = 7000
_NETWORK_CALL_MS = 60_000
_WATCHDOG_ENABLE = 1 << 30
_MODEM_PINS, _SECOND_UARTS_PINS = (0, 1), (4, 8, 20, 24)  # TX and RX; TX
_HANDED_OVER = "data/handed-over"

clock: "Any" = time  # for ticks_ms and its relatives, which type checkers do not know


class Port(Board):
    """A Pico, whose program runs on from wake to wake with its state in RAM."""

    drift_ppm = 100  # a crystal

    def __init__(self, config: "dict[str, Any]") -> None:
        self._config = config
        try:
            import network

            self.has_radio = bool(config["wifi"]["ssid"]) and hasattr(network, "WLAN")
        except ImportError:
            pass
        self.has_radio |= "lorawan" in config
        self._keeper: Any = None
        self._fed_ms = 0
        self._utc, self._at_ms = rtc.read(rtc.YEAR_2021), clock.ticks_ms()
        try:
            with open(_HANDED_OVER, "rb") as file:
                stopped_at, scratch = struct.unpack("<q", file.read(8))[0], file.read()
            os.remove(_HANDED_OVER)
            if stopped_at <= self._utc:  # a power cut would have set the clock back
                self._scratch = scratch
        except (OSError, ValueError):
            pass
        self.was_reset = self._scratch is None

    def now(self) -> int:
        """Return the time as the millisecond timer has carried it on."""
        # The real-time clock may stand still in light sleep; the timer behind ticks_ms runs on.
        seconds: int = clock.ticks_diff(clock.ticks_ms(), self._at_ms) // 1000
        self._at_ms = clock.ticks_add(self._at_ms, 1000 * seconds)
        self._utc += seconds
        return self._utc

    def set(self, utc: int) -> None:
        """Set both the timer's count of seconds and the real-time clock."""
        self._utc, self._at_ms = utc, clock.ticks_ms()
        self._wind_rtc()

    def hand_over(self) -> None:
        """Wind the real-time clock, and leave what was remembered in a file for the next start."""
        self._wind_rtc()
        try:
            with open(_HANDED_OVER, "wb") as file:
                file.write(struct.pack("<q", self.now()) + (self._scratch or b""))
        except OSError:
            pass

    def sleep(self, seconds: int) -> None:
        """Sleep in short naps, as the watchdog needs feeding and any interrupt ends a nap."""
        until = self.now() + seconds
        while (left := until - self.now()) > 0:
            self.feed_watchdog()
            (clock.sleep_ms if self.stays_awake else machine.lightsleep)(min(1000 * left, _NAP_MS))
        self._wind_rtc()

    def battery_mv(self) -> int:
        """Measure the battery on its pin now, allowing for the divider."""
        sensor = self._config["sensor"]
        pin = sensor["battery_pin"]
        try:
            adc = None if pin is None else machine.ADC(machine.Pin(pin))
        except ValueError:  # no converter on that pin
            return 0
        return int(adc.read_u16() * 3300 / 65535 * sensor["battery_divider"]) if adc else 0

    def radio_on(self) -> None:
        """Join the Wi-Fi, with a timer that feeds the watchdog through slow network calls."""
        from firmware.boards import wifi

        # A name look-up can outlast the watchdog, and a reset would forget the back-off.
        self.feed_watchdog()
        self._keeper = machine.Timer(period=2000, callback=self._keep_alive)
        wifi.join(self._config["wifi"], self.feed_watchdog)

    def network_time(self) -> int | None:
        """Ask the time server that the Wi-Fi's settings name."""
        from firmware.boards import wifi

        return wifi.network_time(self._config["wifi"])

    def radio_off(self) -> None:
        """Stop the timer that `radio_on` started, and cut the radio chip's power."""
        from firmware.boards import wifi

        if self._keeper:
            self._keeper.deinit()
        wlan = wifi.interface()
        wlan.active(False)
        wlan.deinit()  # without this the radio chip stays powered

    def serial(self, settings: "dict[str, Any]", baud: int) -> "Any":
        """Open the UART that has the pins in the settings, or else pins 0 and 1."""
        from firmware.boards.uart import Line

        tx, rx = settings["pins"] or _MODEM_PINS
        return Line(int(tx in _SECOND_UARTS_PINS), baud, tx, rx)

    def start_watchdog(self) -> None:
        """Start the watchdog, with 8.3 seconds' patience."""
        self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)

    def feed_watchdog(self) -> None:
        """Put the reset off, and note when, so that the radio's timer cannot hide a hang."""
        self._fed_ms = clock.ticks_ms()
        self._watchdog.feed()

    def stop_watchdog(self) -> None:
        """Stop the watchdog by its register WATCHDOG_CTRL, as MicroPython has no call for it."""
        control = 0x40058000 if "RP2040" in sys.implementation._machine else 0x400D8000
        machine.mem32[control + 0x3000] = _WATCHDOG_ENABLE  # the alias that clears bits

    def _keep_alive(self, timer: object) -> None:
        if clock.ticks_diff(clock.ticks_ms(), self._fed_ms) < _NETWORK_CALL_MS:
            self._watchdog.feed()

    def _wind_rtc(self) -> None:
        """Set the real-time clock, which TLS, a user's hook and the next soft reset all read."""
        rtc.write(self.now(), rtc.YEAR_2021)
