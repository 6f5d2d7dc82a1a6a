"""Linux and macOS."""

import os
import resource
import signal
import sys
from collections.abc import Sequence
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
_OPEN_FILES = 1024  # Linux's default


def expand_wildcards(words: Sequence[str]) -> list[str]:
    """A command line with each pattern replaced by its files. Here the shell has done that."""
    return list(words)


def allow_many_open_files() -> None:
    """macOS starts a process with 256, too few for a large rehearsal or its broker."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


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
