"""status and collect."""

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
    health: Annotated[bool, option("Exit 1 while any node has a problem.", "--health")] = False,
    as_json: Annotated[bool, option("Print a list of the nodes, as JSON.", "--json")] = False,
) -> int:
    """Show each node's release and problems. Exits 1 while a deployment is unfinished."""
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
    target: Annotated[
        Path, output("COUNTS.csv", f"Every reading so far, reported or implied. Or {FORMATS}.")
    ],
    follow: Annotated[
        bool, option("Go on until Ctrl-C, and keep the file up to date.", "--follow")
    ] = False,
    backfill: Annotated[
        bool, option("Ask the nodes' logs for every exact reading so far.", "--backfill")
    ] = False,
    port: Annotated[
        str | None,
        option("Read a board's log over USB, or a flashed folder's.", "--port", metavar="PORT"),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="With --port: wait for a board to wake.",
            show_default=False,
        ),
    ] = 0,
    rehearsal: Annotated[
        bool, option("Write the rehearsed readings, though there are real ones.", "--rehearsal")
    ] = False,
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Fetch the nodes' reports, and write all that is known as a counts table."""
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
