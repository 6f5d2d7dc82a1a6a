"""The commands that work on a fleet."""

import typer

from leafcast.commands.fleet import boards, brokers, releases, serving, watching

app = typer.Typer()
for commands in (brokers, boards, releases, watching, serving):
    app.add_typer(commands.app)
