"""A link through a LoRaWAN modem, in class A: a reply can come only just after an uplink.

The coordinator pushes, so there is no offer or ask to fetch. One uplink opens a check, and those
after it bring whatever the coordinator has queued in answer.
"""

import struct

from edge.clock import back_off
from edge.protocol import reports
from edge.units import HOUR_SECONDS
from edge.wire import Reader, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from edge.parts import Modem

PORTS = 223
FRAMING_BYTES, JOIN_BYTES = 13, 23
CARD_LAYOUT = "<BIB"  # kind, board, flags
IS_REHEARSAL, HAS_JOINED = 1, 2
# What became of a frame. A number above 0 is the seconds for which the modem is busy.
SENT, NOT_JOINED, TOO_LONG = 0, -1, -2

_HOURS = 26  # any 24 hours lie within so many whole ones, even by a clock that is 4% fast
_LONGEST_WAIT_SECONDS, _NAP_SECONDS = 600, 5
_MISSES_TO_REJOIN = 4
_QUICK_JOINS = 5
_SECONDS_TO_A_JOINING_MS = 12  # LoRaWAN allows 8.7 s of joins a day, once the first have failed


def port_of(board: int) -> int:
    """Return a board's LoRaWAN port, which tells a node's boards apart at no cost in bytes."""
    return 1 + board % PORTS


def air_us(size: int, factor: int, khz: int = 125, coding: int = 5) -> int:
    """Return the microseconds on the air of `size` bytes, at a spreading factor and bandwidth.

    It follows Semtech AN1200.13, with 8 preamble symbols, a header, a CRC and the rate 4/`coding`.
    """
    per_block = 4 * (factor - 2 * (factor >= 11 and khz == 125))
    blocks = max(-(-(8 * size - 4 * factor + 44) // per_block), 0)
    return ((81 + 4 * blocks * coding) * 250 << factor) // khz


class Lorawan:
    """A link that keeps within `daily_ms` of air time a day.

    `board` is its number and whether it is a rehearsal. `rates` has (spreading factor, kHz, bytes)
    for each data rate, and joins try those of `join_rates` in turn.
    """

    is_metered = True

    def __init__(
        self,
        modem: "Modem",
        board: tuple[int, bool],
        rates: "Sequence[Sequence[int]]",
        join_rates: "Sequence[int]",
        daily_ms: int,
    ) -> None:
        self._modem = modem
        self._board, self._is_rehearsal = board
        self._rates, self._join_rates, self._daily_ms = rates, join_rates, daily_ms
        self.frame_bytes = 11
        self._must_join, self._has_joined = True, False  # the latter until the card has said so
        self._failed_joins = self._tried_at = self._timed_at = self._misses = self._doubts = (
            self._hour
        ) = 0
        self._air_ms = [0] * _HOURS

    def open(
        self, memory: bytes, now: "Callable[[], int]", meanwhile: "Callable[[], object]"
    ) -> None:
        """Wake the modem, join if there is no session, and learn how long a frame may be."""
        self._now, self._meanwhile = now, meanwhile
        self._is_opened = False
        self._replies: list[bytes] = []
        if memory:
            self._recall(memory)
        self._modem.wake()
        if self._must_join:
            self._join()
        self._learn_rate()

    def time(self, spare_seconds: int) -> int | None:
        """Ask the network for UTC seconds, but only if the clock needs it: it costs a downlink."""
        now = self._now()
        least = max(spare_seconds, back_off(min(max(self._misses, self._doubts), 8)))
        if not self._has_joined and abs(now - self._timed_at) < least:
            return None
        self._doubts = min(self._doubts + 1, 8) * (spare_seconds <= 0)  # an answer may be refused
        self._send(None)
        utc = self._modem.time()
        self._timed_at, self._has_joined, self._is_opened = utc or now, False, True
        self._misses = 0 if utc else self._misses + 1
        # The network may have forgotten the session, which nothing else would show.
        self._must_join = self._misses % _MISSES_TO_REJOIN == 0 and not utc
        return utc

    def exchange(self, frame: bytes) -> bytes | None:
        """Send the frame, unless it is a needless request; return the oldest unread downlink."""
        if frame[0] != reports.WANT_ASK and not (
            frame[0] == reports.WANT_OFFER and self._is_opened
        ):
            self._send(frame)
        return self._replies.pop(0) if self._replies else None

    def spent(self) -> int:
        """Return the percentage of the daily air time that the last 26 hours have used."""
        return 100 * sum(self._ledger()) // self._daily_ms

    def flush(self) -> None:
        """Do nothing, as every frame leaves at once."""

    def memory(self) -> bytes:
        """Return the state of joining and of asking the time, and the air time by the hour."""
        joining = [self._must_join, self._has_joined, self._failed_joins, self._tried_at]
        return pack_ints(
            joining + [self._timed_at, self._misses, self._doubts, self._hour] + self._air_ms
        )

    def close(self) -> None:
        """Do nothing, as the modem goes to sleep by itself."""

    def _recall(self, memory: bytes) -> None:
        numbers = Reader(memory).integers(8 + _HOURS)
        self._must_join, self._has_joined = bool(numbers[0]), bool(numbers[1])
        self._failed_joins, self._tried_at, self._timed_at, self._misses = numbers[2:6]
        self._doubts, self._hour, self._air_ms = numbers[6], numbers[7], numbers[8:]

    def _send(self, frame: bytes | None) -> None:
        """Send a frame, or for None the card with a request for the time."""
        modem, port, waited, refusals = self._modem, port_of(self._board), 0, 0
        while waited < _LONGEST_WAIT_SECONDS and refusals < 3:
            data = frame or self._card()
            if len(data) > self.frame_bytes:
                raise OSError("the data rate has fallen")
            cost = self._spend(FRAMING_BYTES + len(data) + (not frame), self._rate)
            outcome, heard = modem.send(port, data, not frame)
            self._replies += [reply for to, reply in heard if to == port]
            if self._replies:  # so the session is alive
                self._is_opened, self._misses = True, 0
            if outcome > SENT or outcome == NOT_JOINED:  # a frame too long leaves as an empty one
                self._air_ms[-1] -= cost
            if outcome > SENT:
                waited += outcome
                self._wait(outcome * (waited < _LONGEST_WAIT_SECONDS))
                continue
            if outcome == NOT_JOINED:
                self._join()
            self._learn_rate()
            if outcome == SENT:
                return
            refusals += 1
        raise OSError("the modem takes no frame")

    def _card(self) -> bytes:
        flags = IS_REHEARSAL * self._is_rehearsal | HAS_JOINED * self._has_joined
        return struct.pack(CARD_LAYOUT, reports.WANT_TIME, self._board, flags)

    def _join(self) -> None:
        """Try once to join. The node's back-off spaces the next try."""
        self._must_join, now = True, self._now()
        rate = self._join_rates[self._failed_joins % len(self._join_rates)]
        pause = air_us(JOIN_BYTES, *self._rates[rate][:2]) // 1000 * _SECONDS_TO_A_JOINING_MS
        if self._failed_joins >= _QUICK_JOINS and abs(now - self._tried_at) < pause:
            raise OSError("too soon to join again")
        self._spend(JOIN_BYTES, rate)
        self._failed_joins, self._tried_at = self._failed_joins + 1, now
        self._modem.join(rate, port_of(self._board))
        self._must_join, self._has_joined, self._failed_joins = False, True, 0

    def _learn_rate(self) -> None:
        self._rate = min(self._modem.rate(), len(self._rates) - 1)
        self.frame_bytes = self._rates[self._rate][2]

    def _wait(self, seconds: int) -> None:
        for done in range(0, seconds, _NAP_SECONDS):
            self._modem.pause(min(seconds - done, _NAP_SECONDS))
            self._meanwhile()
        self._modem.wake()

    def _spend(self, size: int, rate: int) -> int:
        cost, ledger = air_us(size, *self._rates[rate][:2]) // 1000 + 1, self._ledger()
        if sum(ledger) + cost > self._daily_ms:
            raise OSError("the day's air time is spent")
        ledger[-1] += cost
        return cost

    def _ledger(self) -> list[int]:
        """Return the milliseconds on the air, by the hour up to this one."""
        hour = self._now() // HOUR_SECONDS
        if passed := max(min(hour - self._hour, _HOURS), 0):
            self._air_ms = self._air_ms[passed:] + [0] * passed
        self._hour = hour
        return self._air_ms
