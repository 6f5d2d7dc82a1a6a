"""Turns the log into reports. They are only a view of it, so whatever is lost can be told again."""

from edge.log import WITHHELD, Log, interval_of, make_form
from edge.protocol import reports
from edge.strategies import FAILED
from edge.wire import Reader, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from edge.release import Release
    from edge.state import Lasting

_MOST_STRETCH, _MOST_SHIFT = 25, 100  # thousandths: a reading further off is never left implied


def exact_frames(
    log: Log, start: int, until: int, limit: int, released_until: int = 0
) -> "Iterator[tuple[bytes, int]]":
    """Yield frames that account for these UTC minutes, each with the minute that it reaches.

    No frame is over `limit` bytes. Withheld readings stay so, except those before `released_until`.
    """
    frame, form_sent, reached = b"", 0, max(start, log.oldest())
    withheld_from = 0
    for reading in log.between(reached, until):
        minute, form = reading[0], reading[3] & ~WITHHELD
        withhold = reading[3] & WITHHELD and minute >= released_until
        part = b"" if withhold else reports.value(reading)
        follows = minute == reached
        if frame and not (follows and part and form == form_sent and len(frame + part) <= limit):
            yield frame, reached
            frame = b""
        if withheld_from and not (follows and withhold):
            yield reports.gap(withheld_from, reached, reports.WITHHELD), reached
            withheld_from = 0
        if not follows:
            yield reports.gap(reached, minute, reports.UNMEASURED), minute
        if withhold:
            withheld_from = withheld_from or minute
        else:
            frame, form_sent = (frame or reports.readings_head(minute, form)) + part, form
        reached = minute + interval_of(form)
    if frame:
        yield frame, reached
    if withheld_from:
        yield reports.gap(withheld_from, reached, reports.WITHHELD), reached
    if reached < until:
        yield reports.gap(reached, until, reports.UNMEASURED), until


class Reporter:
    """Hands the log to `send`, in frames of up to `limit` bytes.

    `lasting.told`, the minute up to which all is reported, moves on only once a frame is taken.
    """

    def __init__(
        self, log: Log, lasting: "Lasting", limit: int, send: "Callable[[bytes], object]"
    ) -> None:
        self._log = log
        self._state = lasting
        self._limit = limit
        self._send = send

    def tell(self, release: "Release", until: int, closing: bool, is_frugal: bool) -> None:
        """Report up to this minute, by the strategy. `closing` confirms what that implied.

        A frugal node sends all the readings of a backlog, where that takes fewer frames.
        """
        state, settings, strategy = self._state, release.settings, release.strategy
        if strategy.has_tolerance and not (is_frugal and self._is_cheaper_whole(release, until)):
            usual = make_form(settings.interval_minutes, settings.decimals, settings.is_level)
            for reading in self._log.between(state.told, until):
                minute, shift, length, form, value = reading
                if form != usual or abs(length - 1000) > _MOST_STRETCH or abs(shift) > _MOST_SHIFT:
                    continue
                self._exactly(minute)
                if state.period_slots == reports.PERIOD_SLOTS:
                    self._close_period()
                surprising, after = strategy.judge(state.told_state, minute, value)
                if surprising == FAILED:  # it goes exactly, between two periods
                    continue
                if surprising:
                    head = reports.readings_head(minute, form, reports.SURPRISE)
                    self._send(head + reports.value(reading))
                if not state.period_slots:
                    state.period_start, state.period_state = minute, state.told_state
                    state.period_sent, state.period_check = 0, reports.first_check(release.name)
                if surprising:
                    state.period_sent += 1
                    state.period_check = reports.next_check(state.period_check, minute, value)
                state.period_slots += 1
                state.told, state.told_state = minute + settings.interval_minutes, after
        self._exactly(until)
        if closing:
            self._close_period()

    def answer(self) -> None:
        """Send what the coordinator has asked for. A broken answer goes on where it stopped."""
        state = self._state
        while state.ask != state.answered:
            ask, reader, edges = state.ask, Reader(state.asked), []
            released_until = reader.integer()
            while reader.more():
                edges.append(reader.integer())
            if not edges:
                state.answered, state.asked = ask, b""
                break
            until = min(edges[1], state.told)
            for frame, edges[0] in exact_frames(  # noqa: B020
                self._log, edges[0], until, self._limit, released_until
            ):
                self._send(frame)
                if state.ask != ask:  # a newer one came back
                    break
                state.asked = pack_ints([released_until] + edges)
            else:
                state.asked = pack_ints([released_until] + edges[2:])

    def _is_cheaper_whole(self, release: "Release", until: int) -> bool:
        judged, surprises, size = self._state.told_state, 0, 0
        for reading in self._log.between(self._state.told, until):
            surprising, judged = release.strategy.judge(judged, reading[0], reading[4])
            surprises, size = surprises + surprising, size + len(reports.value(reading))
        return surprises > 2 + size // (self._limit - reports.HEAD_BYTES)

    def _exactly(self, until: int) -> None:
        state = self._state
        if state.told < until:
            self._close_period()
            for frame, reached in exact_frames(self._log, state.told, until, self._limit):
                self._send(frame)
                state.told = reached
            state.told = max(state.told, until)

    def _close_period(self) -> None:
        state = self._state
        if state.period_slots:
            counts = state.period_slots, state.period_sent, state.period_check
            self._send(reports.period(state.period_start, counts, state.period_state, self._limit))
            state.period_slots = 0
