"""init, flash, run and revoke."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from coordinator.errors import InputError
from coordinator.plurals import number_of
from coordinator.tables.layout import Layout
from leafcast.commands.fleet.options import FOLDER, UNFINISHED, Folder, Url
from leafcast.commands.options import ModelFile, argument, option, with_layout
from leafcast.terminal import note, printable

app = typer.Typer()


@app.command(epilog="Example: leafcast init --nodes nodes.csv --broker mqtts://192.0.2.10:8883")
@with_layout(("position", "crs", "site", "encoding", "sheet"))
def init(
    layout: Layout,
    nodes: Annotated[
        Path | None,
        option(
            "node_id, lat, lon; optionally sensor_id, radio, strategy, street and covariates. "
            "Default: a node for each leaf.",
            metavar="NODES.csv",
        ),
    ] = None,
    url: Annotated[
        str | None, option("As the boards reach it. Default: loopback.", "--broker", metavar="URL")
    ] = None,
    settings: Annotated[
        Path | None, option("Start from these, such as the fleet.toml of a sweep.", metavar="FILE")
    ] = None,
    folder: Folder = FOLDER,
) -> None:
    """Make a fleet, with a key for each node; or add nodes to one."""
    from coordinator.fleet.folder import SETTINGS
    from coordinator.fleet.operations import initialise
    from coordinator.fleet.roster import read_posts

    posts = read_posts(nodes, layout) if nodes else []
    count, devices = initialise(folder, posts, url, settings)
    members = (
        f"{number_of(len(posts) or count, 'node')} enrolled"
        if count
        else "the first model gives it the nodes leaf-0, leaf-1 and so on"
    )
    print(f"{folder}: {members}. Set the radio, sensor and strategy in {folder / SETTINGS}.")
    for path in devices:
        print(f"{path}: the devices and their keys, for the network server to import")


@app.command(epilog="Example: leafcast flash city.leafcast --node post-01 --port /dev/ttyUSB0")
def flash(
    model_file: ModelFile,
    node: Annotated[
        str | None,
        option("The node that this board becomes. With --to, all by default.", metavar="ID"),
    ] = None,
    port: Annotated[
        str | None,
        option("The board's serial port, as /dev/ttyUSB0 or COM3.", "--port", metavar="PORT"),
    ] = None,
    target: Annotated[
        Path | None, option("Write a folder for the Unix port instead.", "--to", metavar="DIR")
    ] = None,
    readings: Annotated[
        Path | None,
        option("With --to: counts for `main.py --rehearse` to replay.", metavar="COUNTS"),
    ] = None,
    folder: Folder = FOLDER,
) -> int:
    """Put firmware, settings and experts on a board, and check its answers against the host's."""
    from coordinator.fleet import flashing, radios
    from coordinator.fleet.folder import exists, initialise, open_fleet
    from coordinator.model.format import storage
    from coordinator.tables.counts.reading import read_counts

    if bool(port) == bool(target) or (port and (readings or not node)):
        raise InputError(
            "give either --node ID --port PORT, or --to DIR (which may have --readings)"
        )
    model = storage.load(model_file)
    if not exists(folder):
        initialise(folder)
        note(f"note: made a fleet in {folder}, with a node for each leaf")
    with open_fleet(folder) as fleet:
        if target:
            counts = read_counts([readings]) if readings else None
            manifests = flashing.flash_folders(fleet, model, node, target, counts)
            print(
                f"Flashed {len(manifests):,} of the fleet's nodes to {target}; "
                f"start with `leafcast run {target}`"
            )
            return 0
        flashed = flashing.flash_board(fleet, model, str(node), str(port))
        if not radios.radio_of(fleet, str(node)):
            note(
                "note: fleet.toml has no wifi.ssid and no [lorawan], so this node uses no radio; "
                "once it is in place, set its clock with `collect --port`"
            )
    mean, lower, upper = flashed.answer
    print(printable(f"{flashed.board}: node {node} on release {flashed.manifest.number}"))
    print(
        f"The board predicts {mean:,.6g} ({lower:,.6g} to {upper:,.6g}) by its "
        f"{flashed.backend} path"
    )
    agrees = flashed.gap <= flashing.AGREEMENT
    verdict = "the node is running" if agrees else "that is too much, so the node was not started"
    print(f"It differs from the host by {flashed.gap:.3%} of a standard deviation; {verdict}")
    return 0 if agrees else UNFINISHED


@app.command(epilog="Example: leafcast run nodes --once")
def run(
    target: Annotated[Path, argument("DIR", "From `flash --to`: one node, or several.")],
    once: Annotated[bool, option("One wake, which checks for a release.", "--once")] = False,
    rehearse: Annotated[bool, option("Replay the --readings at full speed.", "--rehearse")] = False,
    offline: Annotated[bool, option("As a board with no radio.", "--offline")] = False,
    url: Url = None,
    fleet: Folder = FOLDER,
) -> int:
    """Run flashed folders on MicroPython's Unix port, which is installed if it is not on PATH.

    LoRaWAN nodes get an emulated modem, and a stand-in for their server on the fleet's broker.
    On Windows, run it under WSL.
    """
    from coordinator.fleet.flashing.unix_port import (
        TROUBLE,
        check_platform,
        node_folders,
        run_nodes,
    )
    from sim.lorawan.rehearsal import stand_ins

    check_platform()
    options = ["--once"] * once + ["--rehearse"] * rehearse + ["--offline"] * offline
    folders, predictions = node_folders(target), 0
    troubled: dict[Path, bool] = {}  # whether it was the link
    with (
        stand_ins([] if offline else folders, fleet, url) as modems,
        closing(run_nodes(folders, options, *modems)) as lines,
    ):
        for folder, line in lines:
            if line.startswith(TROUBLE):
                troubled[folder] = troubled.get(folder, False) or line.startswith(TROUBLE[0])
            if not (rehearse and line.startswith("{")):
                print(printable(f"{folder.name} {line}"), flush=True)
            elif (predictions := predictions + 1) % (100 * len(folders)) == 0:
                note(f"Rehearsing: {predictions // len(folders):,} intervals")
    if troubled:
        hint = "; a line with `link:` means that the broker or the network was not reached"
        note(
            f"{len(troubled):,} of {number_of(len(folders), 'node')} "
            f"failed{hint * any(troubled.values())}"
        )
    return UNFINISHED if troubled else 0


@app.command(epilog="Example: leafcast revoke post-07")
def revoke(
    node: Annotated[str, argument("ID", "The node whose board is dead or stolen.")],
    retire: Annotated[bool, option("Also remove the node from the fleet.", "--retire")] = False,
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Void a board's key. The node keeps its name, its place and its readings."""
    from coordinator.fleet import operations

    operations.revoke(folder, url, node, retire)
    then = "the node has left the fleet" if retire else "flash a board as this node to replace it"
    print(printable(f"The key of {node} is void; {then}"))
