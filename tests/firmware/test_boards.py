"""Board and sensor code against stand-ins for `machine` and `network`. No real board runs here."""

import importlib
import sys
import time
from calendar import timegm
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from firmware.sensors import CounterChip, PinCounter

CONFIG = {
    "wifi": {"ssid": "net", "password": "secret", "ntp_host": "time"},
    "sensor": {"battery_pin": 26, "battery_divider": 2},
}


@pytest.fixture
def chip(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    chip = SimpleNamespace(ms=0, machine=MagicMock(), network=MagicMock())

    def sleep_ms(ms):
        chip.ms += ms

    for name in ("machine", "network"):
        monkeypatch.setitem(sys.modules, name, getattr(chip, name))
    period = 2**30
    for name, call in {
        "ticks_ms": lambda: chip.ms % period,
        "ticks_add": lambda ticks, more: (ticks + more) % period,
        "ticks_diff": lambda a, b: (a - b + period // 2) % period - period // 2,
        "sleep_ms": sleep_ms,
    }.items():
        monkeypatch.setattr(time, name, call, raising=False)
    chip.machine.lightsleep.side_effect = lambda ms: sleep_ms(ms * 2 // 3 + 1)  # it wakes early

    def port(name):
        for module in ("wifi", "rtc", name):
            loaded = importlib.reload(importlib.import_module(f"firmware.boards.{module}"))
        monkeypatch.setattr(
            "firmware.boards.wifi.time",
            SimpleNamespace(time=time.time, gmtime=time.gmtime, sleep=lambda _: None),
        )
        board = loaded.Port(CONFIG)
        board.start_watchdog()
        return board

    chip.port = port
    return chip


def test_a_pico_keeps_time_through_early_wakes_and_the_wrap_of_its_ticks(chip):
    board = chip.port("rp2")
    start = board.now()
    chip.machine.lightsleep = lambda ms: (naps.append(ms), time.sleep_ms(ms * 2 // 3 + 1))
    chip.machine.WDT.return_value.feed = lambda: None
    naps = []
    board.sleep(13 * 86400)
    assert (board.now() - start, chip.ms // 1000) == (13 * 86400, 13 * 86400)
    assert max(naps) < chip.machine.WDT.call_args.kwargs["timeout"] <= 8388


def test_a_pico_powers_its_radio_down_even_if_it_never_joined(chip):
    board, wlan = chip.port("rp2"), chip.network.WLAN.return_value
    wlan.isconnected.return_value = False
    with pytest.raises(OSError):
        board.radio_on()
    board.radio_off()
    assert [call[0] for call in wlan.method_calls[-2:]] == ["active", "deinit"]
    chip.machine.Timer.return_value.deinit.assert_called_once()


def test_an_esp32_counts_from_1970_sleeps_deeply_and_remembers(chip, monkeypatch):
    chip.machine.reset_cause.return_value = chip.machine.DEEPSLEEP_RESET
    chip.machine.ADC.return_value.read_uv.return_value = 1_850_000
    board = chip.port("esp32")
    since_2000 = SimpleNamespace(
        time=lambda: 10**9, gmtime=lambda at=10**9: time.gmtime(at + 946684800)
    )
    monkeypatch.setattr("firmware.boards.rtc.time", since_2000)
    assert (board.now(), board.battery_mv()) == (10**9 + 946684800, 3700)
    board.remember(b"state")
    chip.machine.RTC().memory.assert_called_with(b"state")
    chip.machine.deepsleep.side_effect = SystemExit
    with pytest.raises(SystemExit):
        board.sleep(3600)
    chip.machine.deepsleep.assert_called_with(3_600_000)


def test_a_pico_keeps_its_time_and_state_through_a_soft_reset_though_its_rtc_stood(
    chip, monkeypatch
):
    rtc = [1_800_000_000]
    stopped = SimpleNamespace(time=lambda: rtc[0], gmtime=time.gmtime)
    chip.machine.RTC().datetime = lambda at: rtc.__setitem__(0, timegm((*at[:3], *at[4:7])))
    chip.machine.WDT.return_value.feed = lambda: None
    chip.port("rp2")
    monkeypatch.setattr("firmware.boards.rtc.time", stopped)
    port = sys.modules["firmware.boards.rp2"].Port
    board = port(CONFIG)
    board.start_watchdog()
    board.remember(b"state")
    board.sleep(600)
    board.hand_over()
    again = port(CONFIG)
    assert (again.now(), again.recall()) == (1_800_000_600, b"state")
    again.hand_over()
    rtc[0] = 1_609_459_200  # as after a power cut
    assert (port(CONFIG).now(), port(CONFIG).recall()) == (0, None)


class Registers:
    def __init__(self):
        self.memory = bytearray(4)

    def readfrom_mem(self, address, start, count):
        return bytes(self.memory[start : start + count])

    def writeto_mem(self, address, start, data):
        self.memory[start : start + len(data)] = data


def test_the_counter_chip_is_set_up_read_in_decimal_and_cleared():
    bus = Registers()
    sensor = CounterChip(bus, 0x51)
    assert (sensor.read(), bytes(bus.memory)) == (None, b"\x20\0\0\0")
    bus.memory[1:] = b"\x56\x34\x12"
    assert (sensor.read(), sensor.read()) == (123456, 0)


def test_the_pin_counter_ignores_bounces(chip):
    pin = MagicMock()
    sensor = PinCounter(pin, 50)
    assert (sensor.needs_cpu, sensor.read()) == (True, None)
    for chip.ms in (1000, 1010, 1049, 1200, 3000):
        pin.irq.call_args.args[0](pin)
    assert (sensor.read(), sensor.read()) == (3, 0)
