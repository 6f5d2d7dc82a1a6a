"""Runs flashed folders on MicroPython's Unix port."""

import selectors
import signal
import subprocess
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from coordinator.errors import InputError
from coordinator.fleet.flashing.image import CONFIG, MAIN
from coordinator.fleet.programs import program

MICROPYTHON = "micropython 1.29.*"
MAX_NODES = 200
_STOP_SECONDS = 5
TROUBLE = ("link:", "Traceback", "exit status")  # how a line starts that tells of a failure


def node_folders(folder: Path) -> list[Path]:
    """The folder itself if it is a node, or else the nodes in it."""
    found = (
        [folder]
        if (folder / CONFIG).is_file()
        else sorted(each.parent for each in folder.glob(f"*/{CONFIG}"))
    )
    if not found:
        raise InputError(f"{folder} holds no node; make one with `leafcast flash --to {folder}`")
    if len(found) > MAX_NODES:
        raise InputError(
            f"{folder} holds over {MAX_NODES} nodes, the limit; use `leafcast simulate`"
        )
    return found


def run_code(folder: Path, code: str) -> str:
    """What it prints, or why it failed."""
    command = [str(program("micropython", MICROPYTHON)), "-c", code]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return (done.stdout + done.stderr).decode(errors="replace")


def run_nodes(
    folders: Sequence[Path], options: Sequence[str]
) -> Generator[tuple[Path, str], None, None]:
    """Every line that a node prints, as it comes."""
    command = [str(program("micropython", MICROPYTHON)), MAIN, *options]
    with ExitStack() as running, selectors.DefaultSelector() as waiting:
        processes: list[subprocess.Popen[bytes]] = []
        running.callback(_stop, processes)
        for folder in folders:
            process = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
            )
            processes.append(process)
            waiting.register(process.stdout or 0, selectors.EVENT_READ, (folder, process))
        while waiting.get_map():
            for key, _ in waiting.select():
                folder, process = key.data
                assert process.stdout
                if line := process.stdout.readline():
                    yield folder, line.decode(errors="replace").rstrip()
                    continue
                waiting.unregister(key.fileobj)
                if process.wait():
                    yield folder, f"exit status {process.returncode}"


def _stop(processes: "Sequence[subprocess.Popen[bytes]]") -> None:
    """An interrupted node writes its log first. Ctrl-C may have reached it already."""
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
