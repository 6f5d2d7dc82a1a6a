"""ESP32: real deep sleep, with the state in the 2 KB of RTC memory that outlast it."""

import time

import machine

from firmware.boards import Board, rtc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WATCHDOG_MS = 60_000
_MODEM_PINS = (17, 16)  # TX and RX
_DAY_MS = 86_400_000
_TIME_TO_INTERRUPT_SECONDS = 3


class Port(Board):
    """An ESP32, which starts its program anew after each deep sleep."""

    drift_ppm = 30_000  # it sleeps by an RC oscillator

    def __init__(self, config: "dict[str, Any]") -> None:
        self._wifi = config["wifi"]
        self.has_radio = bool(self._wifi["ssid"]) or "lorawan" in config
        cause = machine.reset_cause()
        self.was_reset = cause not in (machine.DEEPSLEEP_RESET, machine.SOFT_RESET)
        if cause != machine.DEEPSLEEP_RESET:
            time.sleep(_TIME_TO_INTERRUPT_SECONDS)  # a sleeping board cannot be flashed
        # Read before the radio is on: Wi-Fi takes over one of the two converters.
        sensor, self._battery_mv = config["sensor"], 0
        try:
            if sensor["battery_pin"] is not None:
                adc = machine.ADC(machine.Pin(sensor["battery_pin"]), atten=machine.ADC.ATTN_11DB)
                self._battery_mv = int(adc.read_uv() / 1000 * sensor["battery_divider"])
        except (OSError, ValueError):
            pass

    def now(self) -> int:
        """Read the real-time clock, which runs on in deep sleep."""
        return rtc.read(rtc.YEAR_2000)

    def set(self, utc: int) -> None:
        """Set the real-time clock."""
        rtc.write(utc, rtc.YEAR_2000)

    def sleep(self, seconds: int) -> None:
        """Sleep deeply, which ends in a reset, unless the sensor needs the processor."""
        if not self.stays_awake:
            machine.deepsleep(seconds * 1000)
        self.nap(seconds)

    def nap(self, seconds: int) -> None:
        """Wait a second at a time, in light sleep if the sensor allows, and feed the watchdog."""
        until = self.now() + seconds
        while self.now() < until:
            self.feed_watchdog()
            if self.stays_awake:
                time.sleep(1)
            else:
                machine.lightsleep(1000)

    def serial(self, settings: "dict[str, Any]", baud: int) -> "Any":
        """Open UART 1, on the pins in the settings or else 17 and 16."""
        from firmware.boards.uart import Line

        return Line(1, baud, *(settings["pins"] or _MODEM_PINS))

    def remember(self, data: bytes) -> None:
        """Keep the data in the RTC memory."""
        machine.RTC().memory(data)

    def recall(self) -> bytes | None:
        """Return the RTC memory's content, or None after a power cut."""
        return machine.RTC().memory() or None

    def battery_mv(self) -> int:
        """Return the millivolts that were read at the start, before the radio was on."""
        return self._battery_mv

    def radio_on(self) -> None:
        """Join the Wi-Fi, feeding the watchdog meanwhile."""
        from firmware.boards import wifi

        wifi.join(self._wifi, self.feed_watchdog)

    def network_time(self) -> int | None:
        """Ask the time server that the Wi-Fi's settings name."""
        from firmware.boards import wifi

        return wifi.network_time(self._wifi)

    def radio_off(self) -> None:
        """Deactivate the Wi-Fi interface."""
        from firmware.boards import wifi

        wifi.interface().active(False)

    def start_watchdog(self) -> None:
        """Start the watchdog, with a minute's patience."""
        self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)

    def feed_watchdog(self) -> None:
        """Put the reset off for another minute."""
        self._watchdog.feed()

    def stop_watchdog(self) -> None:
        """Put the reset off for a day."""
        machine.WDT(timeout=_DAY_MS)  # it cannot be stopped, only given longer
