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


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    show = watcher.get()
    if show:
        show(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        if show:
            show(label, done, total)


@contextmanager
def quietly() -> Iterator[None]:
    """For work that repeats what the user has already been told about."""
    level, token = log.level, watcher.set(None)
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
        watcher.reset(token)
