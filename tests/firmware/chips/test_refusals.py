"""The stand-ins refuse code that a board would, and take the same code where a board would."""

import pytest

from tests.firmware.chips import Chip, Reset

HEAD = """\
import machine, network, time
from machine import ADC, RTC, UART, WDT, Pin, SoftI2C, Timer
wlan = network.WLAN(network.STA_IF)
"""
# A program, and how it ends on a Pico W and on an ESP32.
PROGRAMS = [
    ("WDT(timeout=8389)", ValueError, None),
    ("WDT(8000)", ValueError, ValueError),
    ("WDT(timeout=8000).stop()", AttributeError, AttributeError),
    ("WDT(timeout=8000); time.sleep(8)", Reset, Reset),
    ("WDT(timeout=8000); machine.lightsleep(20_000)", Reset, None),
    ("machine.lightsleep(72 * 60_000)", ValueError, None),
    ("machine.deepsleep(72 * 60_000)", ValueError, Reset),
    ("machine.lightsleep(1.5)", TypeError, TypeError),
    ("machine.DEEPSLEEP_RESET", AttributeError, None),
    ("machine.mem32[0x40058000] = 1 << 30", AssertionError, AssertionError),
    ("RTC().memory(bytes(2048))", AttributeError, None),
    ("RTC().memory(bytes(2049))", AttributeError, ValueError),
    ("RTC().datetime((2026, 1, 1, 0, 0, 0))", ValueError, ValueError),
    ("Timer(0)", ValueError, None),
    ("Pin(24)", None, ValueError),
    ("Pin(34, Pin.OUT)", ValueError, ValueError),
    ("Pin(2, Pin.OUT, hold=True)", TypeError, None),
    ("ADC(Pin(4))", ValueError, None),
    ("ADC(Pin(26)).read_uv()", AttributeError, None),
    ("wlan.active(True); ADC(Pin(26)).read_uv()", AttributeError, OSError),
    ("UART(0, tx=Pin(4), rx=Pin(5))", ValueError, None),
    ("UART(1, tx=Pin(8), rx=Pin(9))", None, AssertionError),
    ("assert UART(1, tx=Pin(4), rx=Pin(5)).write(bytes(500)) == 500", AssertionError, None),
    ("SoftI2C(Pin(5), Pin(4)).readfrom_mem(0x51, 0, 4)", OSError, OSError),
    ("wlan.connect('net', 'secret')", OSError, OSError),
    ("wlan.active(True); wlan.connect('net'); wlan.connect('net')", None, OSError),
    ("wlan.deinit()", None, AttributeError),
    ("import esp32", ImportError, None),
    ("import typing", ImportError, ImportError),
    ("time.monotonic()", AttributeError, AttributeError),
]


def ending(port, program):
    try:
        Chip(port).load("program", HEAD + program)
    except (Exception, Reset) as error:
        return OSError if isinstance(error, OSError) else type(error)
    return None


@pytest.mark.parametrize(("program", "on_pico", "on_esp32"), PROGRAMS)
def test_a_program_ends_as_on_each_board(program, on_pico, on_esp32):
    assert (ending("rp2", program), ending("esp32", program)) == (on_pico, on_esp32)
