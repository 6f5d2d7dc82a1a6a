"""The commands for traffic counters that need no model: annual, check and compare."""

from pathlib import Path
from typing import Annotated

import typer

from coordinator.plurals import number_of
from coordinator.tables.layout import Layout
from leafcast.commands.layout_options import READS_COUNTS, with_layout
from leafcast.commands.options import FORMATS, CountsFiles, Holidays, option, output
from leafcast.terminal import print_table

app = typer.Typer()
_SHOWN = 20


@app.command(epilog="Example: leafcast annual counts.csv --year 2024 -o annual.csv")
@with_layout(READS_COUNTS)
def annual(
    layout: Layout,
    files: CountsFiles,
    target: Annotated[Path, output("OUT.csv", f"The table to write: .csv, {FORMATS}.")],
    year: Annotated[
        int | None,
        typer.Option(
            min=1900,
            max=2200,
            metavar="N",
            help="The calendar year to average. Default: the twelve months up to the last count.",
        ),
    ] = None,
) -> None:
    """Give each site its annual average daily traffic.

    The counts need times. Short counts are scaled to the year by the permanent counters, and each
    figure has a 90% interval. The output is a counts table, which `train` can read.
    """
    from coordinator.counters import annual as averaging
    from coordinator.tables.counts.reading import read_counts
    from coordinator.tables.outputs.writing import check_writable, write_table

    check_writable(target)
    table = averaging.annual(read_counts(files, layout), year)
    write_table(table, target)
    methods = ", ".join(
        f"{count:,} {name}" for name, count in table["method"].value_counts().items()
    )
    print(
        f"{target}: the average day of {table.attrs['period']} at "
        f"{number_of(len(table), 'site')} ({methods})"
    )


@app.command(epilog="Example: leafcast check counts.csv -o faults")
@with_layout(READS_COUNTS)
def check(
    layout: Layout,
    files: CountsFiles,
    target: Annotated[
        Path, output("DIR", "The folder for faults.csv and report.html. Default: check.")
    ] = Path("check"),
    holidays: Holidays = None,
) -> None:
    """Find broken counters: outages, stuck values and steps.

    The counts need times. A step is a sudden change of level that the nearest sites do not share.
    The report plots each faulty site beside the others.
    """
    from coordinator.counters import checking
    from coordinator.model.time.region import Calendar
    from coordinator.tables.counts.reading import read_counts
    from leafcast.pages.faults import check_target, summary, write_faults

    check_target(target)
    checked = checking.check(read_counts(files, layout), Calendar.chosen(holidays, layout))
    write_faults(checked, target)
    print(summary(checked))
    if len(checked.faults):
        print(f"\nThe longest {min(len(checked.faults), _SHOWN)}:")
        print_table(checked.faults.nlargest(_SHOWN, "days"))
    print(f"\nReport: {target / 'report.html'}")


@app.command(
    epilog="Example: leafcast compare counts.csv --before 2024-03-01:2024-03-28 "
    "--after 2024-06-01:2024-06-28 --sites A,B"
)
@with_layout(READS_COUNTS)
def compare(
    layout: Layout,
    files: CountsFiles,
    before: Annotated[
        str, option("The first and last date of the earlier period.", metavar="DATE:DATE")
    ],
    after: Annotated[
        str, option("The first and last date of the later period.", metavar="DATE:DATE")
    ],
    sites: Annotated[
        str | None,
        option(
            "The sites where something was changed. "
            "Default: compare each site with all the others.",
            metavar="ID,...",
        ),
    ] = None,
    target: Annotated[
        Path | None, output("OUT.csv", f"Also write the table, as .csv, {FORMATS}.")
    ] = None,
    holidays: Holidays = None,
) -> None:
    """Measure how traffic changed between two periods.

    The other sites serve as controls, which removes what the season and the weather did everywhere.
    Each change has a 90% interval, and for counts 0.1 means 10% more.
    """
    from coordinator.counters import comparison
    from coordinator.model.time.region import Calendar
    from coordinator.tables.counts.reading import read_counts
    from coordinator.tables.outputs.writing import check_writable, write_table

    if target:
        check_writable(target)
    periods = comparison.read_period(before, "--before"), comparison.read_period(after, "--after")
    names = [name.strip() for name in sites.split(",")] if sites else None
    table = comparison.compare(
        read_counts(files, layout), *periods, names, Calendar.chosen(holidays, layout)
    )
    if target:
        write_table(table, target, figure="change")
    print_table(table.drop(columns=["lat", "lon"]).head(_SHOWN if target else len(table)))
    unit = "0.1 is 10% more" if table.attrs["is_share"] else "both are in the values' unit"
    others = number_of(table.attrs["controls"], "other site")
    sure = ((table["lower"] > 0) | (table["upper"] < 0)).sum()
    print(
        f"\n`change` is what is left of `raw_change` after allowing for {others}; {unit}.\n"
        f"A change is clear if its 90% interval leaves out 0. That holds at {sure:,} of "
        f"{number_of(table['change'].count(), 'site')}; by chance alone it does at one in ten."
    )
