"""The strategy `surprise`, which reports only what the expert did not foresee."""

from edge.strategies.tolerant import Tolerant
from edge.strategies.trackers import pack_memory, shared_tracker, unpack_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.protocol.manifest import Settings
    from edge.site import Site


class Surprise(Tolerant):
    """Expects the expert's value, corrected by the surprises so far."""

    uses_expert = True
    usual_share = 0.15

    def __init__(self, site: "Site", settings: "Settings") -> None:
        super().__init__(site, settings)
        self._usual = site.usual
        self._tracker = shared_tracker(settings)

    def expect(self, state: bytes, minute: int) -> int:
        """Return the expert's value for this interval, plus the correction in the state."""
        if not state:
            return self._usual(minute)[0]
        return self._tracker.expect(unpack_memory(state), self._usual(minute))

    def advance(self, state: bytes, minute: int, sent: int | None) -> bytes:
        """Move the correction toward a sent reading, and let it fade by one interval."""
        if sent is None and state[:2] in (b"", b"\0\0"):  # nothing is left to fade
            return state
        memory = unpack_memory(state)
        self._tracker.advance(memory, self._usual(minute), sent)
        return pack_memory(memory)
