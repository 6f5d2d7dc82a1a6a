"""UTC from a board's clock, which drifts, and forgets the time when its power is cut."""

from edge.units import CLOCK_SET_AFTER, DAY_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Clock
    from edge.state import Lasting

MILLION = 1_000_000
NEVER = 2**40
LONGEST_RETRY_SECONDS = 4 * 3600


def back_off(failures: int) -> int:
    """Return the seconds to wait after so many failures: from a minute up to four hours."""
    return min(60 << 2 * max(failures, 0), LONGEST_RETRY_SECONDS)


class Timekeeper:
    """Tells UTC from the board's clock, corrected by the drift that it has learnt.

    now = anchor_utc + the board's seconds since anchor_raw, at the rate that it has learnt.

    After a power cut it goes on from `restarted`, the last time that it knew, as if none had
    passed. So its times always rise, and `edge.sync` can correct them once it hears the true one.
    """

    def __init__(self, board: "Clock", lasting: "Lasting") -> None:
        self.board = board
        self._state = lasting

    def now(self) -> int:
        """Return the corrected time, in UTC seconds since 1970."""
        state = self._state
        passed = self.board.now() - state.anchor_raw
        return state.anchor_utc + passed + passed * state.rate_ppm // MILLION

    def board_seconds(self, seconds: int) -> int:
        """Return how long the board must sleep by its own clock for these true seconds to pass."""
        return -(-seconds * MILLION // (MILLION + self._state.rate_ppm))

    def is_set(self) -> bool:
        """Return whether the node has been told the time since its clock last lost it."""
        return not self._state.restarted

    def doubt_ppm(self) -> int:
        """Return how far off the corrected rate may still be, in parts per million."""
        return min(self._state.doubt_ppm or MILLION, self.board.drift_ppm)

    def sure_until(self, interval_seconds: int) -> int:
        """Return the UTC second until which the time is right to a third of an interval."""
        state, doubt = self._state, self.doubt_ppm()
        if state.restarted:
            return state.restarted
        return state.synced + interval_seconds * MILLION // (3 * doubt) if doubt else NEVER

    def has_run_on(self) -> bool:
        """Return whether the board's clock has run without a reset since the anchor was taken."""
        raw, anchor = self.board.now(), self._state.anchor_raw
        return anchor <= raw and (anchor < CLOCK_SET_AFTER) == (raw < CLOCK_SET_AFTER)

    def start(self, last_known: int) -> None:
        """Anchor the clock after a reset. If it lost the time, go on from UTC `last_known`."""
        state, raw = self._state, self.board.now()
        if raw < CLOCK_SET_AFTER:
            state.anchor_utc = state.restarted = max(last_known, state.anchor_utc, DAY_SECONDS)
        elif self.has_run_on():
            return
        else:  # `flash` has set it
            state.anchor_utc = state.synced = state.trusted_since = raw
            state.restarted = 0
        state.anchor_raw, state.learn_utc, state.suspect_count = raw, 0, 0
