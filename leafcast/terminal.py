"""Results go to standard output; notes and progress to standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from coordinator.progress import log, watcher

if TYPE_CHECKING:
    import pandas as pd
    from rich.progress import Progress

_QUIET_SECONDS = 2  # without a terminal, shorter steps pass in silence


def printable(text: str) -> str:
    """Returns the text as one line, with a space for each character that is not printable.

    So a user's text cannot steer the terminal.
    """
    return "".join(each if each.isprintable() else " " for each in text)


def note(text: str) -> None:
    """Prints one line to standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame") -> None:
    """Prints a table to standard output in aligned columns, with numbers to the right."""
    from rich.cells import cell_len

    from leafcast.formatting import as_cells

    header, rows, numeric = as_cells(table)
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(line[i]) for line in lines) for i in range(len(header))]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"note: {record.getMessage()}")


class _Steps:
    """A bar on a terminal; otherwise a line now and then."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            if time.monotonic() - self._last_line > _QUIET_SECONDS and 0 < done < total:
                note(f"{label}: {done:,} of {total:,}")
                self._last_line = time.monotonic() + 3
            return
        if not done or self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self.stop()
            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.start()
            self._task = self._bar.add_task(label, total=total)
        self._bar.update(self._task, completed=done)
        if done == total:
            self.stop()

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows the library's progress and warnings on standard error, within a `with` block."""
    steps, notes = _Steps(), _Notes()
    token = watcher.set(steps)
    log.addHandler(notes)
    try:
        yield
    finally:
        steps.stop()
        log.removeHandler(notes)
        watcher.reset(token)
