"""The real-time clock of an ESP32 or a Pico, in seconds since 1970, or since power-up if unset."""

import time

import machine

_SET_SINCE = 1_735_689_600  # 2025; these clocks start in 2000 or 2021
YEAR_2000, YEAR_2021 = 946_684_800, 1_609_459_200


def _epoch() -> int:
    return YEAR_2000 if time.gmtime(0)[0] == 2000 else 0


def read(at_power_up: int) -> int:
    """Return UTC seconds, or if the clock is unset those since it showed `at_power_up`."""
    utc = int(time.time()) + _epoch()
    return utc if utc >= _SET_SINCE else max(utc - at_power_up, 0)


def write(seconds: int, at_power_up: int) -> None:
    """Set the clock, so that `read` with the same `at_power_up` goes on from these seconds."""
    utc = seconds if seconds >= at_power_up else seconds + at_power_up
    year, month, day, hour, minute, second, weekday = time.gmtime(utc - _epoch())[:7]
    machine.RTC().datetime((year, month, day, weekday, hour, minute, second, 0))
