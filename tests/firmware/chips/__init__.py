"""Stand-ins for an ESP32 and a Pico W, which refuse what MicroPython on those boards would.

Names, signatures and limits follow `ports/esp32`, `ports/rp2` and `extmod` of MicroPython's source.
Only what the firmware uses is here, so any other name is refused too. There are no sockets.
"""

import builtins
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace

from tests.firmware.chips import machine, network
from tests.firmware.chips.pins import whole

ROOT = Path(__file__).parents[3]
YEAR_2000, YEAR_2021 = 946_684_800, 1_609_459_200
TICKS = 2**30
_OF_THE_HOST = {"binascii", "hashlib", "io", "json", "os", "struct", "edge"}


class Reset(BaseException):
    """The program has ended. `Chip.cause` says why, and `Chip.start` begins the next."""


class Chip:
    """The hardware, as a test sees it. `load` gives the firmware's modules as they run on it."""

    def __init__(self, port):
        self.port, self.is_esp32 = port, port == "esp32"
        self.epoch = YEAR_2000 if self.is_esp32 else 0
        self.ms = 0  # true time, which passes only in sleeps
        # What a test has wired up or put nearby.
        self.volts, self.i2c, self.serial, self.access_points = {}, {}, {}, {}
        self.naps, self.errors = [], []
        self.cut_power()

    def cut_power(self):
        self.rtc_ms = 1000 * (YEAR_2000 if self.is_esp32 else YEAR_2021)
        self.rtc_memory, self.pins, self.cause = b"", {}, "PWRON_RESET"
        self.start()

    def start(self):
        """With an empty heap. A soft reset leaves the watchdog and the ticks running."""
        if self.cause != "SOFT_RESET":
            self.booted_ms, self.watchdog_ms, self.unfed_ms = self.ms, None, 0
            self.hard_cause, self.radio = self.cause, network.Radio()
            self.pins = {number: pin for number, pin in self.pins.items() if pin.is_held}
            if not self.is_esp32:
                self.rtc_ms = 1000 * YEAR_2021
        self.timers, self.is_running = [], True
        self.modules = {}
        self._built_in = {
            "machine": machine.module(self),
            "network": network.module(self),
            "time": self._time(),
            "gc": SimpleNamespace(collect=lambda: None, threshold=whole),
            "select": SimpleNamespace(),  # imported, but of no use without a socket
            "sys": self._sys(),
        }
        if self.is_esp32:
            self._built_in["esp32"] = SimpleNamespace(gpio_deep_sleep_hold=lambda enable, /: None)

    def reset(self, cause):
        self.cause, self.is_running = cause, False
        raise Reset(cause)

    def check_running(self):
        """A real reset runs no `finally`, so neither may reach the hardware here."""
        if not self.is_running:
            raise Reset(self.cause)

    def wait(self, ms, is_asleep=False):
        """With timers and the watchdog. Sleep stops an ESP32's watchdog, and a Pico's RTC."""
        end = self.ms + ms
        is_watched = not (is_asleep and self.is_esp32)
        while self.ms < end:
            step = min([end, *(timer.due_ms for timer in self.timers)]) - self.ms
            if is_watched and self.watchdog_ms:
                step = min(step, self.watchdog_ms - self.unfed_ms)
                self.unfed_ms += step
            self.ms += step
            self.rtc_ms += step * (self.is_esp32 or not is_asleep)
            if self.watchdog_ms and self.unfed_ms >= self.watchdog_ms:
                self.reset("WDT_RESET")
            for timer in [each for each in self.timers if each.due_ms <= self.ms]:
                timer.fire()

    def load(self, name, source=None):
        """A module of the repository, or one with this source."""
        if name in self._built_in:
            return self._built_in[name]
        if name not in self.modules:
            base = ROOT / name.replace(".", "/")
            path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
            if source is None and not path.exists():
                raise ImportError(f"no module named '{name}'")
            self.modules[name] = module = ModuleType(name)
            module.__file__ = str(path)
            module.__builtins__ = vars(builtins) | {"__import__": self._import}
            exec(compile(source or path.read_text(), path, "exec"), vars(module))
        return self.modules[name]

    def _import(self, name, _globals=None, _locals=None, wanted=(), _level=0):
        if name.split(".")[0] in _OF_THE_HOST:
            return builtins.__import__(name, fromlist=wanted)
        module = self.load(name)
        for each in filter(None, wanted or ()):
            if not hasattr(module, each):
                setattr(module, each, self.load(f"{name}.{each}"))
        return module

    def _time(self):
        def ticks_diff(later, earlier, /):
            return (whole(later) - whole(earlier) + TICKS // 2) % TICKS - TICKS // 2

        def ticks_add(ticks, more, /):
            if not -TICKS // 2 < whole(more) < TICKS // 2:
                raise OverflowError("ticks interval overflow")
            return (whole(ticks) + more) % TICKS

        return SimpleNamespace(
            time=lambda: self.rtc_ms // 1000 - self.epoch,
            gmtime=lambda seconds, /: time.gmtime(whole(seconds, 32) + self.epoch)[:8],
            sleep=lambda seconds, /: self.wait(round(1000 * seconds)),
            sleep_ms=lambda ms, /: self.wait(whole(ms)),
            ticks_ms=lambda: (self.ms - self.booted_ms) % TICKS,
            ticks_add=ticks_add,
            ticks_diff=ticks_diff,
        )

    def _sys(self):
        def print_exception(error, file=None, /):
            self.errors.append(error)
            traceback.print_exception(error, file=file or sys.stdout)

        board = "Generic ESP32 module with ESP32" if self.is_esp32 else "Pico W with RP2040"
        return SimpleNamespace(
            platform=self.port,
            implementation=SimpleNamespace(name="micropython", _machine=board),
            modules=self.modules,
            print_exception=print_exception,
        )
