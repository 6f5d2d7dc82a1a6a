"""The commands that set up a fleet and its boards: init, flash, run and revoke."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from coordinator.errors import InputError
from coordinator.plurals import number_of
from coordinator.tables.layout import Layout
from leafcast.commands.fleet.options import FOLDER, UNFINISHED, Folder, Url
from leafcast.commands.layout_options import with_layout
from leafcast.commands.options import ModelFile, argument, option
from leafcast.terminal import note, printable

app = typer.Typer()


@app.command(epilog="Example: leafcast init --nodes nodes.csv --broker mqtts://192.0.2.10:8883")
@with_layout(("position", "crs", "site", "encoding", "sheet"))
def init(
    layout: Layout,
    nodes: Annotated[
        Path | None,
        option(
            "The list of nodes, with the columns node_id, lat and lon, and optionally sensor_id, "
            "radio, strategy, street and covariates. Default: a node for each leaf of the first "
            "model.",
            metavar="NODES.csv",
        ),
    ] = None,
    url: Annotated[
        str | None,
        option(
            "The URL at which the boards reach the MQTT broker. Default: port 1883 on loopback.",
            "--broker",
            metavar="URL",
        ),
    ] = None,
    settings: Annotated[
        Path | None,
        option(
            "Copy a new fleet's settings from this file, such as the fleet.toml that `simulate` "
            "writes.",
            metavar="FILE",
        ),
    ] = None,
    folder: Folder = FOLDER,
) -> None:
    """Make a fleet, or add nodes to one.

    A fleet is a folder with your settings, in fleet.toml, and a store with a key for each node.
    Keys and settings that exist are kept.
    """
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
    print(f"{folder}: {members}. Set the network, sensor and strategy in {folder / SETTINGS}.")
    for path in devices:
        print(f"{path}: the devices and their keys, for the network server to import")


@app.command(epilog="Example: leafcast flash city.leafcast --node post-01 --port /dev/ttyUSB0")
def flash(
    model_file: ModelFile,
    node: Annotated[
        str | None,
        option("The node that this board becomes. Default with --to: every node.", metavar="ID"),
    ] = None,
    port: Annotated[
        str | None,
        option("The board's serial port, such as /dev/ttyUSB0 or COM3.", "--port", metavar="PORT"),
    ] = None,
    target: Annotated[
        Path | None,
        option(
            "Write the nodes to this folder, for `leafcast run`, and not to a board.",
            "--to",
            metavar="DIR",
        ),
    ] = None,
    readings: Annotated[
        Path | None,
        option(
            "With --to, the counts that `leafcast run --rehearse` will replay.", metavar="COUNTS"
        ),
    ] = None,
    folder: Folder = FOLDER,
) -> int:
    """Put a node's firmware, settings and experts on a board.

    The node starts only if the board's predictions agree with this computer's; otherwise the exit
    code is 1. To try a fleet with no boards, write folders with --to.
    """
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
    target: Annotated[
        Path,
        argument("DIR", "The folder that `leafcast flash --to` wrote, with one node or several."),
    ],
    once: Annotated[
        bool, option("Wake each node once, let it check for a release, and stop.", "--once")
    ] = False,
    rehearse: Annotated[
        bool, option("Replay the counts given to `flash --readings`, at full speed.", "--rehearse")
    ] = False,
    offline: Annotated[
        bool, option("Run each node as a board with no radio.", "--offline")
    ] = False,
    url: Url = None,
    fleet: Folder = FOLDER,
) -> int:
    """Run flashed folders as nodes on this computer.

    They run on MicroPython's Unix port, which is installed if it is not on PATH. On Windows, use
    WSL. LoRaWAN nodes get an emulated modem, and a stand-in for their server on the fleet's broker.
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
    """Void the key of a dead or stolen board.

    The node keeps its name, its place and its readings, so you can flash another board as that
    node.
    """
    from coordinator.fleet import operations

    operations.revoke(folder, url, node, retire)
    then = "the node has left the fleet" if retire else "flash a board as this node to replace it"
    print(printable(f"The key of {node} is void; {then}"))
