"""For timing and checking code on an RP2040: an emulated Pico that this process steps."""

import json
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

from rp2040py.boards import BOARDS
from rp2040py.device.base_device import BaseDevice
from rp2040py.execute_batch import execute_batch
from rp2040py.memory_map import FLASH_START_ADDRESS, RAM_START_ADDRESS

from tests.interpreters import PICO_IMAGE

_PATIENCE_SECONDS = 120  # of the emulator's clock
_ADC_CLOCK, _CLOCK_ENABLED = 0x60, 1 << 11  # light sleep stops it first, and starts it last


class SteppedPico:
    """It is left in the raw REPL."""

    def __init__(self):
        self._device = device = BaseDevice(board=replace(BOARDS["pico"], image=PICO_IMAGE))
        self.chip, self.heard = device.mcu, bytearray()
        device.cdc.on_serial_data = self.heard.extend
        self.sleeps, self.wakes, connected = [], [], []  # when each light sleep began and ended
        self._overslept = 0
        self._watch_clocks()
        device.cdc.on_device_connected = lambda: connected.append(True)
        self.chip.core.pc, device.simulator.stopped = FLASH_START_ADDRESS, False
        self.run_until(lambda: connected)
        self.interrupt()
        self.mpy = self.lines("import sys; print(sys.implementation._mpy)")[0]

    @property
    def seconds(self):
        return self._device.simulator.clock.nanos / 1e9

    def run_until(self, is_done, seconds=_PATIENCE_SECONDS):
        deadline = self.seconds + seconds
        while not is_done():
            assert self.seconds < deadline, self.heard.decode(errors="replace")
            execute_batch(self._device.simulator, 1)

    def send(self, data):
        cdc = self._device.cdc
        for byte in data:
            self.run_until(lambda: not cdc.tx_fifo.full)
            cdc.send_serial_byte(byte)

    def interrupt(self):
        """Stop whatever runs, and enter the raw REPL."""
        self._ask(b"\x03\r", b">>> ")
        self._ask(b"\x01", b"exit\r\n>")

    def clear_heap(self):
        self._ask(b"\x04", b"exit\r\n>")

    def leave_raw_repl(self):
        self._ask(b"\x02", b">>> ")

    def lines(self, code):
        """Run it, and return its lines of JSON."""
        said, error, _ = self._ask(code.encode() + b"\x04", b"\x04>")[2:].decode().split("\x04")
        assert not error, said + error
        return list(map(json.loads, said.splitlines()))

    def install(self, files):
        """Through the board's RAM, which is far quicker than its serial line."""
        folders = sorted({str(up) for name in files for up in PurePosixPath(name).parents} - {"."})
        [address] = self.lines(
            f"import os, uctypes\nfor name in {folders}: os.mkdir(name)\n"
            f"held = bytearray({max(map(len, files.values()))}); print(uctypes.addressof(held))"
        )
        for name, data in files.items():
            start = address - RAM_START_ADDRESS
            self.chip.sram[start : start + len(data)] = data
            self.lines(f"with open({name!r}, 'wb') as f: f.write(memoryview(held)[:{len(data)}])")
        self.clear_heap()

    @contextmanager
    def unpolled(self):
        """The host's polling of USB would end each light sleep at once."""
        usb, waiting = self.chip.usb_ctrl, []
        answer, usb.on_endpoint_read = usb.on_endpoint_read, lambda *read: waiting.append(read)
        yield
        usb.on_endpoint_read = answer
        for read in waiting:
            answer(*read)

    def oversleep(self, seconds):
        """By its timer, the present or next light sleep lasts so much longer."""
        self._overslept = seconds
        self.run_until(lambda: not self._overslept)

    def _watch_clocks(self):
        clocks, write = self.chip.clocks, self.chip.clocks.write_uint32

        def watched(offset, value):
            is_asleep = len(self.sleeps) > len(self.wakes)
            if offset == _ADC_CLOCK and is_asleep == bool(value & _CLOCK_ENABLED):
                (self.wakes if is_asleep else self.sleeps).append(self.seconds)
                if is_asleep:
                    self.chip.timer._epoch_nanos -= 1e9 * self._overslept
                    self._overslept = 0
            write(offset, value)

        clocks.write_uint32 = watched

    def _ask(self, data, ending):
        self.heard.clear()
        self.send(data)
        self.run_until(lambda: self.heard.endswith(ending))
        return bytes(self.heard)
