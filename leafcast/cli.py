"""The command line: its commands, and how they end."""

import io
import signal
import sys
from typing import Annotated, Any, NoReturn

import typer

from coordinator.advice import fitted
from coordinator.errors import InputError
from coordinator.platforms import host
from leafcast import terminal
from leafcast.commands import counters, fleet, models, planning, transit
from leafcast.commands.guard import guard_commands

BAD_INPUT, INTERRUPTED = 2, 130

app = typer.Typer(
    help="Predict traffic where nobody counts it.",
    epilog="Example: leafcast demo",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for group in (planning.app, models.app, counters.app, fleet.app):
    app.add_typer(group)
app.add_typer(transit.app, name="transit")
guard_commands(app)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as version_of

        print(f"leafcast {version_of('leafcast')}")
    elif context.invoked_subcommand is None:
        print(context.get_help())


def main() -> NoReturn:
    """The `leafcast` program: sets its process up, and runs its command line."""
    # Unwinding, as for Ctrl-C, removes staged files and stops the broker.
    for number in host.STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(number, signal.default_int_handler)
    # On Windows, a pipe or a file gets a code page, which lacks most letters of the world.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    host.allow_many_open_files()
    sys.exit(run(host.expand_wildcards(sys.argv[1:])))


def commands(group: Any = None, prefix: str = "") -> dict[str, Any]:
    """Returns each command as Typer builds it, by a name such as `train` or `transit fit`."""
    group = group or typer.main.get_command(app)
    found: dict[str, Any] = {}
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        found |= commands(command, f"{prefix}{name} ") if is_group else {prefix + name: command}
    return found


def _options_of(arguments: list[str]) -> dict[str, str]:
    command: Any = typer.main.get_command(app)
    for word in arguments:
        command = getattr(command, "commands", {}).get(word, command)
    flags = [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
    return {flag[2:]: flag[2:] for flag in flags}


def run(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit code. Bad input prints one line and gives 2."""
    try:
        with terminal.showing_progress():
            return int(app(arguments, prog_name="leafcast", standalone_mode=False) or 0)
    except InputError as error:
        problem = fitted(str(error), _options_of(arguments))
    except typer.Abort:
        return INTERRUPTED
    except typer.TyperException as error:
        problem = f"{error.format_message().rstrip('.')}; see --help"
    except OSError as error:
        problem = (
            f"{error.filename}: {error.strerror}"
            if error.filename
            else str(error.strerror or error)
        )
    except MemoryError:
        problem = "the computer is out of memory; use a smaller input"
    terminal.note(f"leafcast: {problem}")
    return BAD_INPUT
