"""Linux and macOS."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

assert sys.platform != "win32"

NAME = "macOS" if sys.platform == "darwin" else "Linux"
HAS_UNIX_PORT = True
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
OWN_CONSOLE = 0  # as Popen's `creationflags`, which only Windows has
STAGING_MODE = 0o700
# Where Homebrew, MacPorts and Debian put servers. These are often not on a user's PATH.
PROGRAM_FOLDERS: tuple[str, ...] = (
    "/opt/homebrew/sbin",
    "/usr/local/sbin",
    "/opt/local/sbin",
    "/usr/sbin",
)


def is_root() -> bool:
    """Whether this is the user whose rights a server gives up when it starts."""
    return os.geteuid() == 0


def restrict_to_owner(folder: Path) -> None:
    """Keep other users from all that the folder holds."""
    folder.chmod(0o700)


def tell_mosquitto(pid: int, order: Literal["reload", "shutdown"]) -> None:
    """Have it read its files again, or save its messages and end. It may have ended already."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGHUP if order == "reload" else signal.SIGTERM)
