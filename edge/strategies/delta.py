"""The strategy `delta`, which reports changes and needs no expert."""

import struct

from edge.strategies.tolerant import Tolerant


class Delta(Tolerant):
    """Expects the last reading that was sent."""

    def expect(self, state: bytes, minute: int) -> int:
        """Return the last reading that was sent, or 0 before the first."""
        return struct.unpack("<i", state)[0] if state else 0

    def advance(self, state: bytes, minute: int, sent: int | None) -> bytes:
        """Return the sent reading as the state, or the old state if none was sent."""
        return state if sent is None else struct.pack("<i", sent)
