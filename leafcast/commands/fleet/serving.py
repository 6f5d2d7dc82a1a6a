"""serve, retrain and model."""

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
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="Of the page.")] = 8080,
    listen: Annotated[
        str, option("Default: 127.0.0.1. Beyond loopback, it needs serve.token.", metavar="ADDRESS")
    ] = "127.0.0.1",
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Collect, watch and retrain until Ctrl-C, with a page, an API and metrics."""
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
    if_due: Annotated[bool, option("Only if retraining.every_days says so.", "--if-due")] = False,
    url: Url = None,
    folder: Folder = FOLDER,
) -> None:
    """Take one step as `serve` does: retrain and try it at a few nodes, or judge that trial."""
    from coordinator.fleet.rollout import on_disk

    if record := on_disk.step(folder, url, if_due):
        print(printable(f"Retraining: {record.note}"), flush=True)


@app.command(epilog="Example: leafcast model -o now.leafcast")
def model(
    target: Annotated[Path, output("MODEL", "For `predict`, `flash` and the others.")],
    folder: Folder = FOLDER,
) -> None:
    """Write the model that the fleet runs, which retraining may have renewed."""
    from coordinator.fleet.rollout import on_disk

    on_disk.save_model(folder, target)
    print(f"{target}: the model that most nodes run")
