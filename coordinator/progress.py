"""How long work tells whoever is watching what it is doing."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("leafcast")
# Called with (label, done, total). The command line draws a bar; a library user sees nothing.
watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
_is_quiet = ContextVar("is_quiet", default=False)
log.addFilter(lambda record: record.levelno >= logging.ERROR or not _is_quiet.get())


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yields the items, and tells the `watcher`, if any, how many of `total` are done."""
    show = watcher.get()
    if show:
        show(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        if show:
            show(label, done, total)


@contextmanager
def quietly() -> Iterator[None]:
    """Hides the notes and progress of a `with` block, in this thread alone.

    It is for work that repeats what the user has already been told about.
    """
    unseen, quiet = watcher.set(None), _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(quiet)
        watcher.reset(unseen)
