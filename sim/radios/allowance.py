"""A duty cycle or a fair-use rule: so much in any window of time."""

from collections import deque


class Allowance:
    """A limit of `most`, such as seconds on the air, within any `window_seconds`."""

    def __init__(self, most: float, window_seconds: float) -> None:
        self._most, self._window = most, window_seconds
        self._uses: deque[tuple[float, float]] = deque()
        self._used = 0.0

    def claim(self, now: float, amount: float) -> float:
        """Counts `amount` and returns 0 if it fits, or else the seconds until some is freed."""
        uses = self._uses
        # A rehearsal's clock may also be set far back.
        while uses and abs(now - uses[0][0]) >= self._window:
            self._used -= uses.popleft()[1]
        if self._used + amount > self._most:
            return uses[0][0] + self._window - now if uses else self._window
        uses.append((now, amount))
        self._used += amount
        return 0
