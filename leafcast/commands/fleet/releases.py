"""deploy and rollback."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from coordinator.errors import some
from leafcast.commands.fleet.options import FOLDER, Folder, Only, Url, Wait
from leafcast.commands.fleet.watching import status
from leafcast.commands.options import ModelFile
from leafcast.terminal import printable

if TYPE_CHECKING:
    from coordinator.fleet.releases import Issued

app = typer.Typer()


@app.command(epilog="Example: leafcast deploy city.leafcast --only post-01,post-02")
def deploy(
    model_file: ModelFile,
    url: Url = None,
    only: Only = None,
    wait: Wait = 0,
    folder: Folder = FOLDER,
) -> int:
    """Publish a release. Nodes take it at their next daily check."""
    from coordinator.fleet import operations
    from coordinator.model import storage

    return _published(
        operations.deploy(folder, storage.load(model_file), url, _names(only)), url, wait, folder
    )


@app.command(epilog="Example: leafcast rollback")
def rollback(url: Url = None, only: Only = None, wait: Wait = 0, folder: Folder = FOLDER) -> int:
    """Undo the latest release, by issuing the one before under a new number."""
    from coordinator.fleet import operations

    return _published(operations.rollback(folder, url, _names(only)), url, wait, folder)


def _names(only: str | None) -> list[str] | None:
    return None if only is None else [name.strip() for name in only.split(",")]


def _published(issued: "Issued", url: str | None, wait: float, folder: Path) -> int:
    if issued.changed:
        what = (
            f"undoes release {issued.undone}"
            if issued.undone
            else f"has {issued.new_bytes:,} bytes of new experts"
        )
        print(
            printable(
                f"Release {issued.number} {what}, for {len(issued.changed):,} nodes: "
                f"{some(issued.changed)}"
            )
        )
    else:
        print(
            "No node's release changes, as each was given these experts and settings before; "
            "they are now published"
        )
    if wait:
        return status(url, wait, folder)
    if issued.changed:
        print("Nodes take it at their next check; follow that with `leafcast status`")
    return 0
