"""Sends a reading only if it misses a value that the coordinator can work out too."""

from edge.strategies import Strategy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.protocol.manifest import Settings
    from edge.site import Site


class Tolerant(Strategy):
    """A strategy that leaves a reading unsent if it is within the tolerance of an expected value.

    A subclass gives `expect` and `advance`. They see only the readings that were sent, so that the
    coordinator can repeat them. `Delta` is a short example.
    """

    has_tolerance = True
    usual_share = 0.5

    def __init__(self, site: "Site", settings: "Settings") -> None:
        self._settings = settings
        self._bounds: dict[int, tuple[int, int]] = {}

    def expect(self, state: bytes, minute: int) -> int:
        """Return the expected reading, in steps, of the interval that starts at this UTC minute."""
        raise NotImplementedError

    def advance(self, state: bytes, minute: int, sent: int | None) -> bytes:
        """Return the state after this interval. `sent` is its reading, or None if it is unsent."""
        raise NotImplementedError

    def judge(self, state: bytes, minute: int, value: int) -> tuple[bool, bytes]:
        """Call a reading urgent if it misses the expected value by the tolerance or more."""
        misses = differs(value, self.expect(state, minute), self._settings)
        return misses, self.advance(state, minute, value if misses else None)

    def replay(
        self, state: bytes, minutes: range, sent: dict[int, int]
    ) -> list[tuple[int, int, int, int]]:
        """Repeat the node's expectations, and bound each unsent reading by the tolerance."""
        found = []
        for minute in minutes:
            if minute not in sent:
                expected = self.expect(state, minute)
                if expected not in self._bounds:
                    self._bounds[expected] = bounds(expected, self._settings)
                found.append((minute, expected) + self._bounds[expected])
            state = self.advance(state, minute, sent.get(minute))
        return found


def differs(value: int, expected: int, settings: "Settings") -> bool:
    """Return whether the miss reaches the tolerance, which for counts is a GEH of hourly flows."""
    miss, tolerance = value - expected, settings.tolerance
    if settings.is_level:
        return abs(miss) >= tolerance
    allowed = tolerance * tolerance * (value + expected) * settings.interval_minutes
    return miss != 0 and (value < 0 or expected < 0 or 12000 * miss * miss >= allowed)


def bounds(expected: int, settings: "Settings") -> tuple[int, int]:
    """Return the least and the greatest value that are within the tolerance of this one."""
    if settings.is_level:
        return expected - settings.tolerance + 1, expected + settings.tolerance - 1
    if expected < 0:
        return expected, expected
    # GEH < t means (a - b)**2 < k * (a + b). The roots may round either way, so each is tried.
    k = settings.tolerance**2 * settings.interval_minutes / 12000
    reach = (k * k / 4 + 2 * k * expected) ** 0.5
    low, high = max(int(expected + k / 2 - reach), 0), int(expected + k / 2 + reach) + 1
    while differs(low, expected, settings):
        low += 1
    while differs(high, expected, settings):
        high -= 1
    return low, high
