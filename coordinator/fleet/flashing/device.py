"""A board at the end of a cable, reached through mpremote."""

import ast
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from coordinator.errors import InputError
from coordinator.fleet.flashing.image import BOOT_FORMS, CONFIG, FOLDERS, LEFT_BY_UPDATES, MAIN
from coordinator.progress import log, track

_TRIES = 8
INSTALL_HELP = (
    "install MicroPython from micropython.org/download (Pico: hold BOOTSEL while plugging it in, "
    "and copy the .uf2 file to its drive; ESP32: `esptool erase-flash`, then `esptool write-flash "
    "OFFSET FILE.bin`, with 0x1000 for the original and the S2, 0x2000 for the C5 and P4, and 0 "
    "for all others, such as the S3, C3 and C6), or press reset on a sleeping ESP32"
)
_COMMAND_SECONDS = 90
_CLEAR = """
import os
def clear(path):
    try:
        if os.stat(path)[0] & 0x4000:
            for name in os.listdir(path):
                clear(path + "/" + name)
            os.rmdir(path)
        else:
            os.remove(path)
    except OSError:
        pass
"""
_PREDICT = """
sys.modules.clear()  # reading the old log has loaded the old code
from edge import Expert
def answer(path, *query):
    with open(path, "rb") as file:
        expert = Expert(file.read())
    return expert.backend, expert.predict(*query)
"""


class _PatientTransport(SerialTransport):
    def follow(self, timeout: float | None, data_consumer: object = None) -> Any:
        """mpremote waits 10 s for a command's end, too short for a slow or emulated board."""
        return super().follow(_COMMAND_SECONDS, data_consumer)


class Device:
    """An ESP32 or a Pico whose program is interrupted, so that it takes commands by cable."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport
        transport.exec("import sys, os")
        self.platform, self.name, self.mpy = self._value(
            "(sys.platform, sys.implementation._machine, getattr(sys.implementation, '_mpy', 0))"
        )
        if self.platform not in ("esp32", "rp2"):
            raise InputError(
                f"this board runs MicroPython for {self.platform}; use an ESP32 or a Pico"
            )

    def read(self, name: str) -> bytes | None:
        """Returns the content of a top-level file, or None if there is no such file."""
        return (
            bytes(self._transport.fs_readfile(name))
            if name in self._value("os.listdir()")
            else None
        )

    def names(self, folder: str) -> list[str]:
        """Returns the names in a top-level folder, or none if there is no such folder."""
        return list(self._value(f"os.listdir({folder!r}) if {folder!r} in os.listdir() else []"))

    def run(self, code: str) -> str:
        """Runs code on the board, and returns what it prints or why it failed."""
        return b"".join(self._transport.exec_raw(code)).decode(errors="replace")

    def keep(self, name: str) -> str:
        """Renames a file or folder so that flashing leaves it, and returns its new name."""
        spare = f"{name}.{int(time.time())}.bak"
        self._transport.exec(f"os.rename({name!r}, {spare!r})")
        return spare

    def install(self, files: dict[str, bytes]) -> None:
        """Replaces Leafcast's files on the board with these, and readies it for `predict`.

        On a board that was never flashed, files and folders in the way are kept under new names.
        """
        transport, present = self._transport, self._value("os.listdir()")
        ours = (*BOOT_FORMS, *LEFT_BY_UPDATES, *FOLDERS)
        if CONFIG not in present:
            for name in (each for each in ours if each in present):
                log.warning(f"the board's own {name} is kept as {self.keep(name)}")
            transport.fs_writefile(CONFIG, b"{}")  # marks what follows as ours, should this be cut
        transport.exec(_CLEAR + "".join(f"clear({name!r})\n" for name in ours))
        for folder in sorted(
            {str(up) for name in files for up in PurePosixPath(name).parents} - {"."}
        ):
            transport.fs_mkdir(folder)
        for name, data in track(files.items(), "Writing files", len(files)):
            transport.fs_writefile(name, data, 2048)
        transport.exec(_PREDICT)

    def predict(self, path: str, query: tuple[object, ...]) -> tuple[str, tuple[float, ...]]:
        """Predicts with the expert at `path` on the board, and returns its backend and answer."""
        backend, answer = self._value(f"answer({path!r}, *{query!r})")
        return backend, answer

    def start(self, main: bytes) -> None:
        """Writes main.py, sets the board's clock, and starts the node."""
        self._transport.fs_writefile(MAIN, main)
        now = datetime.now(UTC)
        fields = (now.year, now.month, now.day, now.weekday(), now.hour, now.minute, now.second, 0)
        self._transport.exec(f"import machine; machine.RTC().datetime({fields})")
        if self.platform == "esp32":
            self._transport.exec("machine.RTC().memory(b'')")
        self.restart()

    def restart(self) -> None:
        """Restarts the board softly, which runs its main.py and keeps its clock."""
        self._transport.exit_raw_repl()
        self._transport.serial.write(b"\x04")

    def _value(self, expression: str) -> Any:
        return ast.literal_eval(self._transport.exec(f"print(repr({expression}))").decode().strip())


@contextmanager
def open_device(port: str, wait_seconds: float = 0) -> Iterator[Device]:
    """Interrupts the board at a serial port, and yields it. Any failure raises InputError.

    It waits up to `wait_seconds` for a sleeping board to wake.
    """
    # mpremote prints what it read when a board does not answer, and that may hold a key.
    with redirect_stdout(io.StringIO()):
        try:
            transport = _PatientTransport(port, baudrate=115200)
        except (TransportError, OSError, ValueError):
            raise InputError(
                f"no board at {port}; check the cable and `mpremote devs`, or {INSTALL_HELP}"
            ) from None
        try:
            _interrupt(transport, port, wait_seconds)
            yield Device(transport)
        except (TransportError, OSError) as error:
            cause = (
                getattr(error, "strerror", None)
                or str(error.args[-1]).strip().splitlines()[-1][:100]
            )
            raise InputError(
                f"the board at {port} failed ({cause}); check its cable and free space, "
                "and try again"
            ) from None
        finally:
            with suppress(OSError):
                transport.close()


def _interrupt(transport: SerialTransport, port: str, wait_seconds: float) -> None:
    # A sleeping ESP32 hears nothing, and is awake for less than a second.
    deadline, heard = time.monotonic() + wait_seconds, b""
    while b">>>" not in heard and time.monotonic() < deadline:
        transport.serial.write(b"\x03")
        time.sleep(0.02)
        heard = heard[-3:] + transport.serial.read(transport.serial.inWaiting())
    for _ in range(_TRIES):
        with suppress(TransportError):
            transport.enter_raw_repl(soft_reset=False, timeout_overall=1.5)
            transport.enter_raw_repl(soft_reset=True)
            return
    raise InputError(f"no MicroPython answers at {port}; {INSTALL_HELP}")
