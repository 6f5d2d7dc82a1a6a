"""What the fleet's commands share."""

from pathlib import Path
from typing import Annotated

import typer

from leafcast.commands.options import option

UNFINISHED = 1
FOLDER = Path("fleet")
Folder = Annotated[Path, option("The fleet's folder. Default: fleet.", "--fleet", metavar="DIR")]
Url = Annotated[
    str | None, option("Default: the one in fleet.toml.", "--broker", metavar="mqtt://HOST:PORT")
]
Only = Annotated[list[str] | None, option("These nodes alone.", metavar="ID,...")]
Wait = Annotated[
    float,
    typer.Option(
        min=0, metavar="SECONDS", help="Wait for the nodes to confirm.", show_default=False
    ),
]
