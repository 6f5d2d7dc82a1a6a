"""Makes imports cheap. An ESP32 repeats them all at every wake.

To find a module, MicroPython asks the flash for a folder, a source and a compiled file, and then
opens that; for a built-in one such as `struct` it asks six times, at every import. Each question
costs littlefs milliseconds. So the built-ins are kept, and our packages' files open at the first.
"""

import gc
import os
import sys

from firmware.heap import ROOMY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOUNT = "/.compiled"
_BUILT_IN = "array binascii hashlib json struct time machine"
_PACKAGES = (
    "/edge/expert",
    "/edge/expert/time",
    "/edge/protocol",
    "/edge/strategies",
    "/firmware/boards",
)
_A_FILE, _A_FOLDER = (0x8000,) + (0,) * 9, (0x4000,) + (0,) * 9
_NO_SUCH_FILE = 2


class _CompiledFirst:
    """A view of the board's files, for the importer alone."""

    def __init__(self) -> None:
        self._stem = ""
        self._file: Any = None

    def mount(self, is_read_only: bool, is_new: bool) -> None:
        pass

    def umount(self) -> None:
        pass

    def ilistdir(self, path: str) -> "Any":
        return iter(())  # so that a walk of the board's files meets each once

    def stat(self, path: str) -> "Any":
        if path in _PACKAGES:
            return _A_FOLDER
        stem = path[1:].split(".")[0]
        if stem != self._stem:
            if self._file:
                self._file.close()
            self._stem, self._file = stem, None
            try:
                self._file = open(stem + ".mpy", "rb")  # noqa: SIM115
            except OSError:
                pass
        if not self._file:
            return os.stat(path[1:])
        if not path.endswith(".mpy"):
            raise OSError(_NO_SUCH_FILE)
        return _A_FILE

    def open(self, path: str, mode: str) -> "Any":
        file = self._file if path[1:] == self._stem + ".mpy" else None
        if file:
            self._stem, self._file = "", None
        return file or open(path[1:], mode)


def hasten(*packages: "Any") -> None:
    """Make imports from these packages quick. They must lie in the board's working folder."""
    port: Any = os
    gc.threshold(ROOMY)  # type: ignore[attr-defined]
    path, sys.modules["os"] = sys.path[:], os
    try:
        os.stat("lib")  # a user's packages there may extend the built-ins
    except OSError:
        sys.path.clear()
    try:
        for name in _BUILT_IN.split():
            sys.modules[name] = __import__(name)
    finally:
        sys.path[:] = path
    try:
        port.umount(_MOUNT)  # an update's trial loads this file anew
    except OSError:
        pass
    port.mount(_CompiledFirst(), _MOUNT)
    for package in packages:
        package.__path__ = _MOUNT + "/" + package.__name__
