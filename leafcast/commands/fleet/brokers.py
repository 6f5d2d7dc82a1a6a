"""broker and credentials."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from coordinator.errors import InputError
from coordinator.plurals import number_of
from leafcast.commands.fleet.options import FOLDER, Folder
from leafcast.commands.options import option, output

app = typer.Typer()


@app.command(epilog="Example: leafcast broker --port 1883")
def broker(
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="N", help="Default: the fleet's, or 1883."),
    ] = None,
    listen: Annotated[
        str,
        option("Default: 127.0.0.1. Beyond loopback, --secure and TLS apply.", metavar="ADDRESS"),
    ] = "127.0.0.1",
    secure: Annotated[
        bool, option("Give each node a password, and its own topics only.", "--secure")
    ] = False,
    certificate: Annotated[
        Path | None,
        option(
            "A PEM certificate. Default: from the fleet's own authority.", "--cert", metavar="FILE"
        ),
    ] = None,
    key: Annotated[Path | None, option("Its private key.", metavar="FILE")] = None,
    folder: Folder = FOLDER,
) -> None:
    """Run Mosquitto until Ctrl-C. If there is none, it is installed, or you are told how."""
    from coordinator.fleet.brokers.certificates import Certificate
    from coordinator.fleet.brokers.hosting import serve

    if bool(certificate) != bool(key):
        raise InputError("TLS needs both --cert and --key")
    tls = Certificate(certificate, key) if certificate and key else None
    with suppress(KeyboardInterrupt), closing(serve(folder, listen, port, tls, secure)) as running:
        for url in running:
            print(f"Listening on {url}; Ctrl-C stops it", flush=True)


@app.command(epilog="Example: leafcast credentials -o secrets")
def credentials(
    target: Annotated[Path, output("DIR", "For the logins, access rules and certificates.")],
    folder: Folder = FOLDER,
) -> None:
    """Write what a broker of your own needs to admit each node by its own login, over TLS."""
    from coordinator.fleet.brokers.hosting import write_credentials
    from coordinator.fleet.folder import open_fleet

    with open_fleet(folder) as fleet:
        count = write_credentials(fleet, target)
    print(f"{target}: {number_of(count, 'login')}, and a certificate for a year. Keep them secret.")
