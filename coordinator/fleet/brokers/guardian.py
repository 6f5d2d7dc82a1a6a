"""A process that stops Mosquitto and removes its passwords if Leafcast is killed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coordinator.platforms import host

_PACKAGES = Path(__file__).parents[3]
# The guardian waits on its standard input, which closes however this process ends.
_PROGRAM = """
import os, shutil, sys, time
packages, pid, folder = sys.argv[1:]
sys.path.append(packages)
from coordinator.platforms import host
sys.stdin.read()
host.tell_mosquitto(int(pid), "shutdown")
for _ in range(150):  # Windows keeps the log until Mosquitto has ended
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.exists(folder):
        break
    time.sleep(0.1)
"""


@contextmanager
def guarding(pid: int, folder: Path) -> Iterator[None]:
    """Stops the Mosquitto of `pid` and removes `folder` if this process dies within the block."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _PROGRAM, _PACKAGES, str(pid), folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=host.OWN_CONSOLE,
    ) as guardian:
        try:
            yield
        finally:
            guardian.kill()
