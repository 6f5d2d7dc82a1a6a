"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from coordinator.errors import InputError
from coordinator.extras import require


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    """Declares an option with this help, which must state any default itself."""
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def argument(metavar: str, text: str) -> Any:
    """Declares a positional argument, shown in the help as `metavar`."""
    return typer.Argument(metavar=metavar, help=text, show_default=False)


def output(metavar: str, text: str) -> Any:
    """Declares the option `-o`. If `metavar` is DIR, a name such as `out.csv` is refused."""
    check = _refuse_table_name if metavar == "DIR" else None
    return typer.Option(
        "-o", "--output", help=text, metavar=metavar, show_default=False, callback=check
    )


def _refuse_table_name(folder: Path) -> Path:
    if folder.suffix.lower() in (".csv", ".xlsx", ".gpkg", ".geojson") and not folder.is_dir():
        raise InputError(f"this command fills a folder; give -o {folder.with_suffix('')}")
    return folder


def _needing_dask(scheduler: str | None) -> str | None:
    if scheduler:
        require("dask")  # before the counts are read
    return scheduler


PLACELESS_FORMATS = ".xlsx, .parquet, .csv.gz"
FORMATS = f".gpkg, .geojson, {PLACELESS_FORMATS}"
ModelFile = Annotated[Path, argument("MODEL", "The model file that `leafcast train` wrote.")]
CountsFiles = Annotated[
    list[Path], argument("COUNTS...", "The files of counts, in any form that `import` reads.")
]
Experts = Annotated[
    int | None,
    option(
        "The largest number of experts, each for one cell of the map. "
        "Default: one for every 50 sites, or for every 8 if the counts have time.",
        metavar="N",
    ),
]
MaxBytes = Annotated[
    int | None,
    option(
        "The largest size of an expert in bytes. Default: 1,024, or 4,096 if the counts have time.",
        metavar="N",
    ),
]
Covariates = Annotated[
    list[str] | None,
    option(
        "Also learn from this column that describes a site, such as its road class. "
        "Repeat it for more columns.",
        "--covariate",
        metavar="COL",
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1024,
        metavar="N",
        help="The number of processes to use. Default: one for each core.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        help="Run on the Dask cluster whose scheduler has this address.",
        metavar="ADDRESS",
        callback=_needing_dask,
    ),
]
Holidays = Annotated[
    str | None,
    option(
        "The public holidays: a country or region such as FR or CA-QC, a file of dates, or "
        "`none`. Default: those of the place where the sites are.",
        metavar="REGION",
    ),
]
At = Annotated[
    str | None,
    option(
        "For a model with time, the local time to predict for, such as '2025-06-02 08:00'.",
        metavar="TIME",
    ),
]
Unit = Annotated[
    str | None,
    option(
        "The unit to label the figures with, such as 'vehicles a day'. It converts nothing.",
        metavar="TEXT",
    ),
]
Command = Callable[..., int | None]
