"""Runs flashed folders on MicroPython's Unix port."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from coordinator.errors import InputError
from coordinator.fleet.image import CONFIG, MAIN
from coordinator.fleet.programs import program

MICROPYTHON = "micropython 1.29.*"
MAX_NODES = 200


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


def run_nodes(folders: Sequence[Path], options: Sequence[str], quiet: bool) -> int:
    """Returns how many ended in an error."""
    command = [str(program("micropython", MICROPYTHON)), MAIN, *options]
    processes = []
    try:
        for folder in folders:
            processes.append(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL if quiet else None)
            )
        return sum(process.wait() != 0 for process in processes)
    finally:
        for process in processes:
            process.kill()
            process.wait()
