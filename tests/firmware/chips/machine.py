"""MicroPython's `machine` on the original ESP32 and the RP2040: sleep, resets and clocks."""

from calendar import timegm

from tests.firmware.chips import pins
from tests.firmware.chips.pins import whole

_PICO_CAUSES = {"PWRON_RESET": 1, "WDT_RESET": 3}
_ESP32_CAUSES = _PICO_CAUSES | {"HARD_RESET": 2, "DEEPSLEEP_RESET": 4, "SOFT_RESET": 5}
_PICO_WATCHDOG_MS, _PICO_SLEEP_MS = 8388, 2**32 // 1000
_RTC_MEMORY_BYTES, _ESP32_TIMERS = 2048, 4
_CLEARS_WATCHDOG_CTRL, _WATCHDOG_ENABLE = 0x4005B000, 1 << 30


class Module:
    def __init__(self, chip, names):
        self._chip, self._names = chip, names

    def __getattr__(self, name):
        self._chip.check_running()
        if name not in self._names:
            raise AttributeError(f"'module' object has no attribute '{name}'")
        return self._names[name]


def module(chip):
    causes = _ESP32_CAUSES if chip.is_esp32 else _PICO_CAUSES
    hard_reset = "HARD_RESET" if chip.is_esp32 else "WDT_RESET"  # a Pico resets by its watchdog

    def sleep(ms):
        if whole(ms) >= _PICO_SLEEP_MS and not chip.is_esp32:
            raise ValueError("sleep too long")
        chip.naps.append(ms)

    def lightsleep(ms, /):
        sleep(ms)
        is_interrupted = len(chip.naps) % 2 and not chip.is_esp32  # any interrupt wakes a Pico
        chip.wait(ms * 2 // 3 + 1 if is_interrupted else ms, True)

    def deepsleep(ms, /):
        sleep(ms)
        chip.timers.clear()
        chip.wait(ms, True)
        chip.reset("DEEPSLEEP_RESET" if chip.is_esp32 else hard_reset)

    parts = [WDT, Timer, RTC, pins.Pin, pins.ADC, pins.UART, pins.SoftI2C]
    for_esp32 = {RTC: Esp32RTC, pins.Pin: pins.Esp32Pin, pins.ADC: pins.Esp32ADC}
    classes = {
        part.__name__: type(
            part.__name__, (for_esp32.get(part, part) if chip.is_esp32 else part,), {"_chip": chip}
        )
        for part in parts
    }
    calls = {
        "lightsleep": lightsleep,
        "deepsleep": deepsleep,
        "reset": lambda: chip.reset(hard_reset),
        "soft_reset": lambda: chip.reset("SOFT_RESET"),
        "reset_cause": lambda: causes[chip.cause if chip.is_esp32 else chip.hard_cause],
        "mem32": Registers(chip),
    }
    return Module(chip, causes | classes | calls)


class WDT:
    """Once started it cannot be stopped."""

    def __init__(self, id=0, timeout=5000):
        if id != 0:
            raise ValueError(f"WDT({id}) doesn't exist")
        if whole(timeout) <= 0 and self._chip.is_esp32:
            raise ValueError("WDT timeout too short")
        if not (0 <= timeout <= _PICO_WATCHDOG_MS or self._chip.is_esp32):
            raise ValueError(f"timeout exceeds {_PICO_WATCHDOG_MS}")
        self._chip.watchdog_ms, self._chip.unfed_ms = timeout, 0

    def feed(self):
        self._chip.unfed_ms = 0


class Registers:
    """A real chip takes any write, to its harm. This takes only that which stops a watchdog."""

    def __init__(self, chip):
        self._chip = chip

    def __setitem__(self, address, bits):
        written = self._chip.port, address, bits
        assert written == ("rp2", _CLEARS_WATCHDOG_CTRL, _WATCHDOG_ENABLE), "a stray write"
        self._chip.watchdog_ms = None


class Timer:
    """A Pico has only virtual timers, and an ESP32 of MicroPython 1.25 only numbered ones."""

    ONE_SHOT, PERIODIC = 0, 1

    def __init__(self, id=-1, /, **settings):
        if id not in (range(_ESP32_TIMERS) if self._chip.is_esp32 else [-1]):
            raise ValueError("Timer doesn't exist")
        if settings:
            self.init(**settings)

    def init(self, *, mode=PERIODIC, period, callback):
        self.deinit()
        self._mode, self._period, self._callback = mode, max(whole(period), 1), callback
        self.due_ms = self._chip.ms + self._period
        self._chip.timers.append(self)

    def deinit(self):
        if self in self._chip.timers:
            self._chip.timers.remove(self)

    def fire(self):
        self.due_ms += self._period
        if self._mode == self.ONE_SHOT:
            self.deinit()
        self._callback(self)


class RTC:
    def datetime(self, fields, /):
        year, month, day, _weekday, hour, minute, second, _fraction = map(whole, fields)
        self._chip.rtc_ms = 1000 * timegm((year, month, day, hour, minute, second))


class Esp32RTC(RTC):
    def memory(self, data=None, /):
        if data is None:
            return self._chip.rtc_memory
        if len(data) > _RTC_MEMORY_BYTES:
            raise ValueError("buffer too long")
        self._chip.rtc_memory = bytes(data)
        return None
