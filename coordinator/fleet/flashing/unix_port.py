"""Runs flashed folders on MicroPython's Unix port."""

import os
import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import MappingProxyType

from coordinator.errors import InputError
from coordinator.fleet.flashing.image import CONFIG, MAIN
from coordinator.fleet.programs import Unavailable, program
from coordinator.platforms import host

MICROPYTHON = "micropython 1.29.*"
MAX_NODES = 200
_STOP_SECONDS = _IDLE_SECONDS = 5
TROUBLE = ("link:", "Traceback", "exit status")  # how a line starts that tells of a failure


def check_platform() -> None:
    """Raises Unavailable on a system that has no Unix port."""
    if not host.HAS_UNIX_PORT:
        raise Unavailable(
            f"a flashed folder needs MicroPython's Unix port, which {host.NAME} lacks; "
            "run this command under WSL"
        )


def node_folders(folder: Path) -> list[Path]:
    """Returns the folder itself if it is a node, or else the nodes' folders in it."""
    found = (
        [folder]
        if (folder / CONFIG).is_file()
        else sorted(each.parent for each in folder.glob(f"*/{CONFIG}"))
    )
    if not found:
        raise InputError(
            f"{folder} holds no node; name a folder from `leafcast flash MODEL --to DIR`"
        )
    if len(found) > MAX_NODES:
        raise InputError(
            f"{folder} holds over {MAX_NODES} nodes, the limit; use `leafcast simulate`"
        )
    return found


def run_code(folder: Path, code: str) -> str:
    """Runs MicroPython code in a folder, and returns what it prints or why it failed."""
    command = [_interpreter(), "-c", code]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return (done.stdout + done.stderr).decode(errors="replace")


def run_nodes(
    folders: Sequence[Path],
    options: Sequence[str],
    modems: Mapping[Path, Callable[[bytes], bytes]] = MappingProxyType({}),
    meanwhile: Callable[[], None] = lambda: None,
) -> Generator[tuple[Path, str], None, None]:
    """Runs each folder's node as a process, and yields each line printed, with its folder.

    `modems` holds, for each LoRaWAN node, a function that answers what the node writes to its
    modem. `meanwhile` is called whenever a node is heard, and every few seconds otherwise.
    """
    command = [_interpreter(), MAIN, *options]
    with ExitStack() as running, selectors.DefaultSelector() as waiting:
        processes: dict[Path, subprocess.Popen[bytes]] = {}
        running.callback(lambda: _stop(list(processes.values())))
        for folder in folders:
            ours, theirs = socket.socketpair()
            running.enter_context(ours)
            with theirs:
                processes[folder] = subprocess.Popen(
                    command,
                    cwd=folder,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    bufsize=0,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | {"LEAFCAST_MODEM": str(theirs.fileno())},
                )
            waiting.register(processes[folder].stdout or 0, selectors.EVENT_READ, (folder, None))
            if folder in modems:
                waiting.register(ours, selectors.EVENT_READ, (folder, ours))
        while waiting.get_map():
            ready = waiting.select(_IDLE_SECONDS)
            meanwhile()
            for key, _ in ready:
                folder, line = key.data
                process = processes[folder]
                assert process.stdout
                if line:
                    if not _serve(line, modems[folder]):
                        waiting.unregister(line)
                elif printed := process.stdout.readline():
                    yield folder, printed.decode(errors="replace").rstrip()
                else:
                    waiting.unregister(key.fileobj)
                    if process.wait():
                        yield folder, f"exit status {process.returncode}"


def _interpreter() -> str:
    check_platform()
    return str(program("micropython", MICROPYTHON))


def _serve(line: socket.socket, modem: Callable[[bytes], bytes]) -> bool:
    """Passes what a node wrote to its modem, and the answer back. Returns False once it ends."""
    with suppress(ConnectionError):
        if written := line.recv(4096):
            line.sendall(modem(written))
            return True
    return False


def _stop(processes: "Sequence[subprocess.Popen[bytes]]") -> None:
    """Interrupts the nodes, which write their logs first, and kills any that do not end.

    Ctrl-C may have reached them already, so they get a moment to end by themselves.
    """
    if any(process.poll() is None for process in processes):
        time.sleep(0.5)
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        with process, suppress(subprocess.TimeoutExpired):
            try:
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()
