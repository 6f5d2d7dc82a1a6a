"""The commands that keep a fleet and its model going: serve, retrain and model."""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from coordinator.extras import require
from leafcast.commands.fleet.options import FOLDER, Folder, Url
from leafcast.commands.options import option, output
from leafcast.terminal import printable

app = typer.Typer()


@app.command(epilog="Example: leafcast serve --port 8080")
def serve(
    port: Annotated[
        int,
        typer.Option(
            min=1, max=65535, metavar="N", help="The port of the page, the API and the metrics."
        ),
    ] = 8080,
    listen: Annotated[
        str,
        option(
            "The IP address to listen on. One beyond loopback needs serve.token in fleet.toml. "
            "Default: 127.0.0.1.",
            metavar="ADDRESS",
        ),
    ] = "127.0.0.1",
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Keep a fleet going, and show it on a web page.

    Until Ctrl-C, it collects readings, raises alerts and retrains as fleet.toml says. It also
    serves a read-only JSON API, and metrics for Prometheus.
    """
    require("serve")
    step = [sys.executable, "-P", "-m", "leafcast", "retrain", "--if-due", f"--fleet={folder}"]
    with suppress(KeyboardInterrupt):
        from coordinator.fleet.service import Service
        from leafcast.server.listener import Listener

        service = Service(folder, url, step + [f"--broker={url}"] * bool(url))
        with closing(Listener(listen, port, bool(service.settings.serve.token))) as listener:
            from leafcast.server.app import make_app

            routes = make_app(service, folder, listener.is_loopback)
            with service.running(), listener.answering(routes) as check_web:
                print(f"Listening on {listener.url} until Ctrl-C", flush=True)
                while True:
                    service.check()
                    check_web()
                    time.sleep(0.5)


@app.command(epilog="Example: leafcast retrain")
def retrain(
    if_due: Annotated[
        bool,
        option(
            "Do nothing unless a trial is under way, or retraining.every_days in fleet.toml says "
            "that retraining is due.",
            "--if-due",
        ),
    ] = False,
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Take one step of retraining on the fleet's readings.

    A step either trains a new model and tries it at a few nodes, or judges that trial. `serve`
    takes the same steps by itself.
    """
    from coordinator.fleet.rollout import on_disk

    if record := on_disk.step(folder, url, if_due):
        print(printable(f"Retraining: {record.note}"), flush=True)


@app.command(epilog="Example: leafcast model -o now.leafcast")
def model(
    target: Annotated[Path, output("MODEL", "The model file to write.")],
    folder: Folder = FOLDER,
) -> None:
    """Write the model that most of the fleet's nodes run.

    Retraining may have renewed it since you deployed. Use the file with `predict`, `flash` or any
    other command that takes a model.
    """
    from coordinator.fleet.rollout import on_disk

    on_disk.save_model(folder, target)
    print(f"{target}: the model that most nodes run")
