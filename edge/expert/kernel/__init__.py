"""The kernel sum, in as many ways as the firmware allows. docs/formats.md defines it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class KernelSum(Protocol):
        """What each backend's class `Sum` does for one field."""

        nearest: int  # after `total`: grid steps to the nearest point that took part

        def total(self, x: int, y: int, tag: int) -> int:
            """Sum weight * kernel at a grid position, over the points of this tag or of tag 0."""


BACKENDS = ("viper", "ulab", "plain")  # fastest first
_available: list[str] = []


def load(backend: str) -> "Callable[[bytes, bytes, bytes], KernelSum]":
    """Return a backend's class `Sum`, which takes a field's shapes, groups and points."""
    return __import__("edge.expert.kernel." + backend, None, None, ("Sum",)).Sum


def fastest() -> str:
    """Return the name of the fastest backend that loads on this firmware."""
    for backend in () if _available else BACKENDS:
        try:
            load(backend)
        # No such module; no native emitter; a .mpy file compiled for another processor.
        except (ImportError, AttributeError, SyntaxError, ValueError):
            continue
        _available.append(backend)
        break
    return _available[0]
