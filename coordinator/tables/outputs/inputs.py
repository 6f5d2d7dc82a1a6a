"""No command replaces or removes a file that it was given, or that it reads.

Python reports every file that is opened, so no reader has to. Outputs are reserved, by the atomic
writers at the latest. A file that turns out to be both is refused, whichever is known first.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from coordinator.errors import InputError

_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")  # GDAL opens these unseen


class _Files:
    """Existing files, which are known under any name or link."""

    def __init__(self) -> None:
        self._names: dict[tuple[int, int], Path] = {}
        self._room = 1000

    def add(self, path: Path) -> None:
        if identity := _identity(path):
            self._names[identity] = path
        if len(self._names) > self._room:  # a command that runs for months outlives its files
            self._names = {key: name for key, name in self._names.items() if _identity(name) == key}
            self._room = 2 * len(self._names) + 1000

    def name_of(self, path: Path) -> Path | None:
        identity = _identity(path)
        name = self._names.get(identity) if identity else None
        # A new file may have been given the number of one that is gone.
        return name if name and _identity(name) == identity else None


@dataclass(frozen=True)
class _Run:
    inputs: _Files = field(default_factory=_Files)
    outputs: _Files = field(default_factory=_Files)


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def sparing_inputs() -> Iterator[None]:
    """Protects the files read in a `with` block, such as a command's run, from its writers.

    Outside it, as in a user's own program, any file may be replaced.
    """
    _watch_opens()
    with _within(_Run()):
        yield


@contextmanager
def reading_own_output() -> Iterator[None]:
    """Files that are read in this `with` block do not become inputs.

    It is for a look at what an earlier run wrote, and this one means to write again.
    """
    with _within(None):
        yield


def remember(paths: Iterable[Path]) -> None:
    """Marks files as inputs before they are opened, and refuses one that is an output."""
    if not (run := _run.get()):
        return
    for path in paths:
        for part in _parts(path):
            run.inputs.add(part)  # first, as the reader may catch the refusal and go on
            if output := run.outputs.name_of(part):
                raise _would_be_lost(output)


def reserve(paths: Iterable[Path]) -> None:
    """Marks files, or all in a folder, as outputs, and refuses one that is an input."""
    if not (run := _run.get()):
        return
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            if run.inputs.name_of(file):
                raise _would_be_lost(file)
            run.outputs.add(file)


def is_input(path: Path) -> bool:
    """Whether this run has read the file or was given it, under any name or link."""
    run = _run.get()
    return bool(run and run.inputs.name_of(path))


@contextmanager
def _within(run: _Run | None) -> Iterator[None]:
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


@cache  # a hook cannot be taken off again
def _watch_opens() -> None:
    def heard(event: str, details: tuple[Any, ...]) -> None:
        is_read = event == "open" and not details[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_read or event == "sqlite3.connect") and _run.get():
            name = details[0]
            if isinstance(name, str | bytes | os.PathLike):  # else a descriptor
                remember([Path(os.fsdecode(name))])

    sys.addaudithook(heard)


def _parts(path: Path) -> list[Path]:
    suffixes = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    return [path, *(path.with_suffix(form) for each in suffixes for form in (each, each.upper()))]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        # `new/../counts.csv` is no file yet, but writers make the folders on their way.
        found = os.stat(os.path.realpath(path) if os.pardir in path.parts else path)
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _would_be_lost(path: Path) -> InputError:
    return InputError(f"{path} is an input too, and would be lost; give the output another name")
