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
from coordinator.fleet.image import CONFIG, FOLDERS, MAIN
from coordinator.progress import log, track

_TRIES = 8
INSTALL_HELP = (
    "install MicroPython from micropython.org/download (Pico: hold BOOTSEL while plugging it in, "
    "and copy the .uf2 file to its drive; ESP32: `esptool erase-flash`, then `esptool write-flash "
    "0x1000 FILE.bin`), or press reset on a sleeping ESP32"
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


class Board:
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

    def install(self, files: dict[str, bytes]) -> None:
        transport, present = self._transport, self._value("os.listdir()")
        if CONFIG not in present:
            for name in (each for each in (MAIN, *FOLDERS) if each in present):
                spare = f"{name}.{int(time.time())}.bak"
                transport.exec(f"os.rename({name!r}, {spare!r})")
                log.warning(f"the board's own {name} is kept as {spare}")
            transport.fs_writefile(CONFIG, b"{}")  # marks what follows as ours, should this be cut
        transport.exec(_CLEAR + "".join(f"clear({name!r})\n" for name in (MAIN, *FOLDERS)))
        for folder in sorted(
            {str(up) for name in files for up in PurePosixPath(name).parents} - {"."}
        ):
            transport.fs_mkdir(folder)
        for name, data in track(files.items(), "Writing files", len(files)):
            transport.fs_writefile(name, data, 2048)
        transport.exec(_PREDICT)

    def predict(self, path: str, query: tuple[object, ...]) -> tuple[str, tuple[float, ...]]:
        """The backend that the board chose, and its answer."""
        backend, answer = self._value(f"answer({path!r}, *{query!r})")
        return backend, answer

    def start(self, main: bytes) -> None:
        """Set the clock, and restart softly, which keeps it."""
        self._transport.fs_writefile(MAIN, main)
        now = datetime.now(UTC)
        fields = (now.year, now.month, now.day, now.weekday(), now.hour, now.minute, now.second, 0)
        self._transport.exec(f"import machine; machine.RTC().datetime({fields})")
        if self.platform == "esp32":
            self._transport.exec("machine.RTC().memory(b'')")
        self._transport.exit_raw_repl()
        self._transport.serial.write(b"\x04")

    def _value(self, expression: str) -> Any:
        return ast.literal_eval(self._transport.exec(f"print(repr({expression}))").decode().strip())


@contextmanager
def open_board(port: str) -> Iterator[Board]:
    # mpremote prints what it read when a board does not answer, and that may hold a key.
    with redirect_stdout(io.StringIO()):
        try:
            transport = _PatientTransport(port, baudrate=115200)
        except (TransportError, OSError, ValueError):
            raise InputError(
                f"no board at {port}; check the cable and `mpremote devs`, or {INSTALL_HELP}"
            ) from None
        try:
            _interrupt(transport, port)
            yield Board(transport)
        except (TransportError, OSError) as error:
            cause = (
                getattr(error, "strerror", None)
                or str(error.args[-1]).strip().splitlines()[-1][:100]
            )
            raise InputError(
                f"the board at {port} failed ({cause}); check its cable and free space, "
                "and flash again"
            ) from None
        finally:
            with suppress(OSError):
                transport.close()


def _interrupt(transport: SerialTransport, port: str) -> None:
    for _ in range(_TRIES):
        with suppress(TransportError):
            transport.enter_raw_repl(soft_reset=False, timeout_overall=1.5)
            transport.enter_raw_repl(soft_reset=True)
            return
    raise InputError(f"no MicroPython answers at {port}; {INSTALL_HELP}")
