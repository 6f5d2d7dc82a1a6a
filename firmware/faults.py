"""Errors that a node lives with, but that an update on trial must not have."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

watchers: "list[Callable[[str, BaseException], None]]" = []


def note(part: str, error: BaseException) -> None:
    """Tell every watcher of an error that was caught.

    `part` is "hook", "sensor", "link", "wake", or the module of a user's strategy.
    """
    for watcher in watchers:
        watcher(part, error)
