"""Keeps every command from destroying its inputs."""

import functools
from pathlib import Path
from typing import Any

import typer

from coordinator.tables.outputs.inputs import remember, reserve, sparing_inputs
from leafcast.commands.options import Command

OUTPUT = "target"  # the parameter of a command's output; any other path is an input


def guard_commands(app: typer.Typer) -> None:
    """Wraps each of the app's commands, so that it cannot replace a file that it reads."""
    for command in app.registered_commands:
        assert command.callback
        command.callback = _guarded(command.callback)
    for group in app.registered_groups:
        assert group.typer_instance
        guard_commands(group.typer_instance)


def _guarded(command: Command) -> Command:
    @functools.wraps(command)
    def run(**given: Any) -> int | None:
        with sparing_inputs():
            for name, value in given.items():
                values = value if isinstance(value, list) else [value]
                # Of a folder, only the command knows which files it reads or writes.
                files = [each for each in values if isinstance(each, Path) and not each.is_dir()]
                (reserve if name == OUTPUT else remember)(files)
            return command(**given)

    return run
