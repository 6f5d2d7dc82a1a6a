"""The commands that hear from the nodes: status and collect."""

import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coordinator.errors import InputError, some
from coordinator.plurals import agreeing, number_of
from leafcast.commands.fleet.options import FOLDER, UNFINISHED, Folder, Url, Wait
from leafcast.commands.options import FORMATS, option, output
from leafcast.terminal import note, print_table, printable

if TYPE_CHECKING:
    from coordinator.fleet.health.problems import Problem
    from coordinator.fleet.overview import NodeRow

app = typer.Typer()


@app.command(epilog="Example: leafcast status --wait 60")
def status(
    url: Url = None,
    wait: Wait = 0,
    folder: Folder = FOLDER,
    health: Annotated[
        bool, option("Exit with 1 if any node has a problem, and otherwise with 0.", "--health")
    ] = False,
    as_json: Annotated[bool, option("Print a list of the nodes, as JSON.", "--json")] = False,
) -> int:
    """Show each node's release and problems.

    It says what to do about each problem. Without --health, it exits with 1 while a deployment is
    unfinished.
    """
    from coordinator.fleet import operations

    rows = operations.status(folder, url, wait)
    if as_json:
        print(json.dumps([row.as_json() for row in rows], indent=1))
    else:
        _print_nodes(rows)
    is_well = all(not row.problems if health else row.finished for row in rows)
    return 0 if is_well else UNFINISHED


def _print_nodes(rows: "list[NodeRow]") -> None:
    from coordinator.fleet.overview import as_table

    print_table(as_table(rows).drop(columns="finished"))
    aimed = [row.finished for row in rows if row.target is not None]
    print(
        f"\n{sum(aimed):,} of {number_of(len(aimed), 'node')} "
        f"{agreeing(sum(aimed), 'has', 'have')} confirmed what was deployed"
    )
    nodes: dict[Problem, list[str]] = {}
    for row in rows:
        for problem in row.problems:
            nodes.setdefault(problem, []).append(row.node_id)
    for problem, names in nodes.items():
        print(printable(f"{some(names)}: {problem.detail}. To do: {problem.advice}"))


@app.command(epilog="Example: leafcast collect -o readings.csv --follow")
def collect(
    target: Annotated[Path, output("COUNTS.csv", f"The table to write: .csv, {FORMATS}.")],
    follow: Annotated[
        bool, option("Go on until Ctrl-C, and keep the file up to date.", "--follow")
    ] = False,
    backfill: Annotated[
        bool,
        option(
            "Ask the nodes for the exact readings that they have logged but not sent. A later "
            "`collect` gets their answers.",
            "--backfill",
        ),
    ] = False,
    port: Annotated[
        str | None,
        option(
            "Read the whole log of the board at this serial port, or of this flashed folder.",
            "--port",
            metavar="PORT",
        ),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="With --port, wait up to this many seconds for the board to wake. Default: 0.",
            show_default=False,
        ),
    ] = 0,
    rehearsal: Annotated[
        bool, option("Write the rehearsed readings, even if there are real ones.", "--rehearsal")
    ] = False,
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Fetch the nodes' readings, and write them as a counts table.

    The table holds every reading so far: those that were reported, and those implied because a node
    found them close to the expected value.
    """
    from itertools import chain

    from coordinator.fleet.flashing.unix_port import check_platform
    from coordinator.fleet.folder import open_fleet
    from coordinator.fleet.readings.collector import Collector
    from coordinator.tables.counts.collected import SOURCE
    from coordinator.tables.outputs.atomic import InUse
    from coordinator.tables.outputs.writing import check_writable, write_table

    if (port and follow) or (wait and not port):
        raise InputError("--wait goes with --port, and --follow without it")
    if port and os.path.isdir(port):
        check_platform()
    check_writable(target)
    with open_fleet(folder) as fleet, suppress(*[KeyboardInterrupt] * follow), ExitStack() as stack:
        collector = Collector(fleet, url, rehearsal)
        if follow:
            stack.enter_context(collector.listening())
        collector.fetch(backfill, port, wait)
        first = collector.table()
        collector.collection.check_target(target, first)
        try:
            for table in chain([first], collector.follow() if follow else ()):
                if table.empty and target.exists():
                    print(f"There are no readings, so {target} is left as it is", flush=True)
                    continue
                try:
                    write_table(table, target)
                except InUse:
                    if not follow:
                        raise
                    note(f"note: {target} is open in another program; the next readings try again")
                    continue
                counts = table[SOURCE].value_counts().items()
                kinds = "".join(f", {count:,} {name}" for name, count in counts)
                print(f"{target}: {number_of(len(table), 'reading')}{kinds}", flush=True)
        except KeyboardInterrupt:
            stack.close()
            if follow and len(table := collector.collection.table()):  # with the last seconds' too
                write_table(table, target)
            raise
