"""Runs a user's strategy, whose faults must not stop the node or the release that mends it."""

import sys

from edge.strategies import FAILED, STATE_BYTES, Strategy
from firmware import faults

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.protocol.manifest import Settings
    from edge.site import Site


class Guarded(Strategy):
    """Wraps a user's strategy. The host writes a subclass of this for each file.

    If that file does not load, every reading is urgent.
    """

    home: tuple[str, str]  # the user's module and class

    def __init__(self, site: "Site", settings: "Settings") -> None:
        self._own: Strategy | None = None
        try:
            module = __import__(self.home[0], None, None, ("",))
            self._own = own = getattr(module, self.home[1])(site, settings)
            self.withholds, self.has_tolerance = bool(own.withholds), own.has_tolerance
        except (Exception, SystemExit) as error:
            sys.print_exception(error)  # type: ignore[attr-defined]
            faults.note(self.home[0], error)

    def judge(self, state: bytes, minute: int, value: int) -> tuple[int, bytes]:
        """Return the verdict of the user's strategy, or FAILED if it raises or has a bad state."""
        try:
            if self._own:
                urgent, after = self._own.judge(state, minute, value)
                if not isinstance(after, bytes) or len(after) > STATE_BYTES:
                    raise ValueError("a strategy's state is up to four bytes")
                return bool(urgent), after
        except (Exception, SystemExit) as error:
            sys.print_exception(error)  # type: ignore[attr-defined]
            faults.note(self.home[0], error)
        return FAILED, state
