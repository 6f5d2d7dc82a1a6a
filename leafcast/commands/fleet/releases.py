"""The commands that change what the nodes run: deploy and rollback."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.errors import some
from coordinator.plurals import agreeing, number_of
from leafcast.commands.fleet.options import FOLDER, UNFINISHED, Folder, Only, Url, Wait
from leafcast.commands.fleet.watching import status
from leafcast.commands.options import argument, option
from leafcast.terminal import printable

if TYPE_CHECKING:
    from coordinator.fleet.releases import Issued
    from coordinator.fleet.updates.offers import Offered

app = typer.Typer()
_FOLLOW = "Nodes take it at their next check; follow that with `leafcast status`"


@app.command(epilog="Example: leafcast deploy city.leafcast --only post-01,post-02")
def deploy(
    model_file: Annotated[
        Path | None,
        argument("MODEL", "The model file that `leafcast train` wrote. Optional with --firmware."),
    ] = None,
    firmware: Annotated[
        bool,
        option("Send Wi-Fi nodes the code and settings that have changed.", "--firmware"),
    ] = False,
    url: Url = None,
    only: Only = None,
    wait: Wait = 0,
    folder: Folder = FOLDER,
) -> int:
    """Send the nodes a model, new firmware, or both.

    A model goes out as a numbered release, with the reporting settings of fleet.toml. Nodes take it
    at their next check, which is daily by default.
    """
    from coordinator.fleet import operations
    from coordinator.model.format import storage

    model = storage.load(model_file) if model_file else None
    deployed = operations.deploy(folder, model, url, only or None, firmware)
    if not deployed.firmware:
        return _published(deployed, url, wait, folder)
    if model:
        _tell_of_release(deployed)
    _tell_of_firmware(deployed.firmware)
    if wait:
        return _await_firmware(url, wait, folder, bool(model))
    if deployed.changed or deployed.firmware.nodes:
        print(_FOLLOW)
    return 0


@app.command(epilog="Example: leafcast rollback")
def rollback(url: Url = None, only: Only = None, wait: Wait = 0, folder: Folder = FOLDER) -> int:
    """Undo the latest release.

    The release before it is issued again under a new number, and nodes take that at their next
    check.
    """
    from coordinator.fleet import operations

    return _published(operations.rollback(folder, url, only or None), url, wait, folder)


def _published(issued: "Issued", url: str | None, wait: float, folder: Path) -> int:
    _tell_of_release(issued)
    if wait:
        return status(url, wait, folder)
    if issued.changed:
        print(_FOLLOW)
    return 0


def _tell_of_release(issued: "Issued") -> None:
    if issued.changed:
        what = (
            f"undoes release {issued.undone}"
            if issued.undone
            else f"has {issued.new_bytes:,} bytes of new experts"
        )
        print(
            printable(
                f"Release {issued.number} {what}, for {number_of(len(issued.changed), 'node')}: "
                f"{some(issued.changed)}"
            )
        )
    else:
        print(
            "No node's release changes, as each was given these experts and settings before; "
            "they are now published"
        )


def _tell_of_firmware(offered: "Offered") -> None:
    files, nodes, lines = offered.files, offered.nodes, []
    if nodes:
        named = f" ({some(sorted(files, key=lambda path: '/' in path))})" * bool(files)
        lines.append(
            f"Firmware: {number_of(len(files), 'file')} of {sum(files.values()):,} bytes{named}, "
            f"for {number_of(len(nodes), 'node')}: {some(nodes)}"
        )
    else:
        lines.append("No firmware is sent, as no board that takes it by Wi-Fi has other files")
    if names := offered.need_cable:
        lines.append(
            f"{number_of(len(names), 'node needs', 'nodes need')} a cable and "
            f"`leafcast flash`: {some(names, 50)}"
        )
    if names := sorted(set(offered.lorawan) - set(offered.need_cable)):
        lines.append(
            f"{number_of(len(names), 'LoRaWAN node')} would need a cable, but nothing there "
            f"needs renewing: {some(names, 50)}"
        )
    print(*map(printable, lines), sep="\n", flush=True)


def _await_firmware(url: str | None, wait: float, folder: Path, has_release: bool) -> int:
    """Waits until the nodes confirm or give up their update, and returns the exit code."""
    from coordinator.fleet import operations
    from coordinator.fleet.folder import open_fleet
    from coordinator.fleet.updates.standing import file_standings

    deadline = time.monotonic() + wait
    operations.await_updates(folder, url, wait)
    with open_fleet(folder) as fleet:
        unfinished = {
            name: each for name, each in file_standings(fleet).items() if not each.finished
        }
    left = max(deadline - time.monotonic(), 0) * (has_release and not unfinished)
    code = status(url, left, folder)
    if unfinished:
        print(
            printable(
                f"{number_of(len(unfinished), 'node has', 'nodes have')} not confirmed "
                f"{agreeing(len(unfinished), 'its', 'their')} firmware: {some(unfinished)}"
            )
        )
    return UNFINISHED if unfinished else code * has_release
