"""The commands that give a fleet an MQTT broker: broker and credentials."""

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
        typer.Option(
            min=1,
            max=65535,
            metavar="N",
            help="The port to listen on. Default: that of broker.url in fleet.toml, or 1883.",
        ),
    ] = None,
    listen: Annotated[
        str,
        option(
            "The address to listen on. One beyond loopback implies --secure, and needs TLS unless "
            "broker.cleartext is set. Default: 127.0.0.1.",
            metavar="ADDRESS",
        ),
    ] = "127.0.0.1",
    secure: Annotated[
        bool, option("Require each node's password, and keep it to its own topics.", "--secure")
    ] = False,
    certificate: Annotated[
        Path | None,
        option(
            "The broker's TLS certificate, as a PEM file. Default: one from the fleet's own "
            "authority, if broker.url starts with mqtts://.",
            "--cert",
            metavar="FILE",
        ),
    ] = None,
    key: Annotated[
        Path | None, option("The private key of --cert, as a PEM file.", metavar="FILE")
    ] = None,
    folder: Folder = FOLDER,
) -> None:
    """Run an MQTT broker for the fleet, until Ctrl-C.

    Wi-Fi nodes and the fleet's commands leave their messages there. The broker is Mosquitto: if you
    have none, it is installed, or you are told how to install it.
    """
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
    target: Annotated[
        Path, output("DIR", "The folder for the logins, access rules and certificates.")
    ],
    folder: Folder = FOLDER,
) -> None:
    """Write the logins and certificates for a broker of your own.

    With these files, a broker that you run yourself admits each node by its own login, over TLS.
    Keep them secret.
    """
    from coordinator.fleet.brokers.hosting import write_credentials
    from coordinator.fleet.folder import open_fleet

    with open_fleet(folder) as fleet:
        count = write_credentials(fleet, target)
    print(f"{target}: {number_of(count, 'login')}, and a certificate for a year. Keep them secret.")
