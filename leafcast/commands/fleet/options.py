"""What the fleet's commands share."""

from pathlib import Path
from typing import Annotated

import typer

from leafcast.commands.options import option

UNFINISHED = 1
FOLDER = Path("fleet")
Folder = Annotated[Path, option("The fleet's folder. Default: fleet.", "--fleet", metavar="DIR")]
Url = Annotated[
    str | None,
    option(
        "The URL of the MQTT broker. Default: broker.url in fleet.toml.",
        "--broker",
        metavar="mqtt://HOST:PORT",
    ),
]
Only = Annotated[
    list[str] | None, option("Change only these nodes. Default: all nodes.", metavar="ID,...")
]
Wait = Annotated[
    float,
    typer.Option(
        min=0,
        metavar="SECONDS",
        help="Wait up to this many seconds for the nodes to confirm. Default: 0.",
        show_default=False,
    ),
]
