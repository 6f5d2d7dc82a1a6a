"""All that happens while the radio is on: the time, the reports, and the daily check."""

from binascii import crc32

from edge.clock import LONGEST_RETRY_SECONDS, back_off
from edge.protocol import FIRMWARE, replies, reports
from edge.reporter import Reporter
from edge.units import DAY_SECONDS, HOUR_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from edge.node import Node
    from edge.parts import Link
    from edge.pieces import Pieces

_LONGEST_HOLD_SECONDS = 30 * 86400  # for readings that wait for the time; the log holds that long
_TIME_SPARED_SECONDS = 20 * 3600  # by a check, at most
_TURNS = 8
# Percentages of a metered link's allowance. Reports leave room for the check, and all that can wait
# leaves room for reports.
FOR_REPORTS, _FOR_RELEASES, _FOR_THE_REST = 80, 60, 50
_LEAST_ANSWERS = 3  # frames in a contact, so that a busy node's gaps still close


class _Spent(Exception):
    pass


def status_fields(node: "Node") -> list[tuple[int, int]]:
    """Return the pairs of a field and its value that make up the node's status.

    The first three are news, which a small frame does not leave to wait for their turn.
    """
    lasting, release, keeper = node.state.lasting, node.release, node.keeper
    now = keeper.now()
    interval = release.settings.interval_seconds if release else DAY_SECONDS
    return [
        (reports.RELEASE, reports.release_field(release.number, release.name) if release else 0),
        (reports.REFUSAL, lasting.refusal),
        (reports.ANSWERED, lasting.answered),
        (reports.TOLD, lasting.told),
        (reports.BATTERY_MV, node.battery_mv() if node.battery_mv else 0),
        (reports.REPEATS, node.log.repeats(reports.MOST_REPEATS)),
        (reports.RESETS, lasting.resets),
        (reports.BORN, lasting.born),
        (reports.FIRMWARE, FIRMWARE),
        (reports.OLDEST, node.log.oldest()),
        (reports.RATE_PPM, lasting.rate_ppm),
        (reports.CLOCK, now if now < keeper.sure_until(interval) else 0),
    ]


class Contact:
    """One use of the radio, from switching it on to planning the next."""

    def __init__(self, node: "Node", link: "Link") -> None:
        self._node = node
        self._link = link
        self._passing = node.state.passing
        self._lasting = node.state.lasting
        self._offer: tuple[int, bytes, int] | None = None
        self._pieces: Pieces | None = None
        self._has_piece = self._has_ask = False  # that has not been acted on
        self._answers = 0
        self._file_fields: list[tuple[int, int]] = []

    def run(self) -> None:
        """Take the time, report, and do the check if it is due. A failed link plans a retry."""
        node, link, passing = self._node, self._link, self._passing
        now = node.keeper.now()
        period = node.release.settings.check_seconds if node.release else LONGEST_RETRY_SECONDS
        # With Wi-Fi on anyway, a check that is nearly due costs little.
        retrying = self._lasting.refusal not in reports.SETTLED
        checking = passing.check_due - now <= (0 if retrying or link.is_metered else period // 4)
        # Count a failure first, so that a crash with the radio on backs off too.
        wait = min(back_off(passing.failures), period)
        if link.is_metered:  # two nodes that have collided must not do so again
            wait += self._own_number(b"%d" % now) % (wait // 4 + 1)
        passing.retry_at, passing.failures = now + wait, min(passing.failures + 1, 8)
        node.log.flush()
        node.state.remember()
        try:
            link.open(self._lasting.link, node.keeper.now, node.measure)
            utc = link.time(self._spare_seconds(checking))
            timed = utc is not None and node.take_time(utc)
            checking = checking or abs(node.keeper.now() - now) > period // 4
            now = node.keeper.now()
            passing.retry_at = now + wait
            if checking:
                passing.check_due = passing.retry_at
            is_told = self._tell(checking, timed)
            if not checking and (self._has_piece or self._has_ask):
                checking, passing.check_due = True, now + wait
                is_told = self._tell(True, timed)
            if (self._check(timed) if checking else not retrying) and is_told:
                passing.failures = 0
        except OSError:
            if passing.retry_at:
                passing.retry_at = node.keeper.now() + wait
        finally:
            self._lasting.link = link.memory()
            link.close()
        self._lasting.restarts = 0
        node.state.save()

    def _spare_seconds(self, checking: bool) -> int:
        """Return for how long the clock can do without the network's time."""
        node = self._node
        interval = node.release.settings.interval_seconds if node.release else DAY_SECONDS
        spare = 0 if self._lasting.suspect_count else node.keeper.sure_until(interval)
        spare -= node.keeper.now()
        return min(spare, _TIME_SPARED_SECONDS) if checking else spare

    def _tell(self, closing: bool, timed: bool) -> bool:
        """Report the readings that are untold. False if the allowance has not let it finish."""
        node, passing, release = self._node, self._passing, self._node.release
        logged, is_told = passing.logged, True
        if release and self._lasting.born:
            settings, now = release.settings, node.keeper.now()
            # A reading whose time is in doubt waits, for the next correction may still date it.
            sure = node.keeper.sure_until(settings.interval_seconds) - settings.interval_seconds
            until = logged
            if closing and timed:  # a dead sensor is news too
                until = max(
                    until,
                    min(settings.start_before(now), passing.read_due - settings.interval_seconds)
                    // 60,
                )
            held_from = settings.start_before(max(sure, now - _LONGEST_HOLD_SECONDS)) // 60
            until = until if timed else min(until, held_from)
            try:
                self._reporter(self._report).tell(release, until, closing, self._link.is_metered)
            except _Spent:
                is_told = False
            # Only with a tolerance are the readings judged again as they are told.
            if release.strategy.has_tolerance and self._lasting.told >= passing.logged:
                passing.judged = self._lasting.told_state
        self._link.flush()
        self._lasting.link = self._link.memory()  # a new release saves the state as it is now
        if is_told:  # the link works, so a check that fails must not hold back the next reading
            passing.retry_at = 0
            passing.report_due *= passing.logged != logged  # one may have been taken meanwhile
        return is_told

    def _check(self, timed: bool) -> bool:
        """Take the release on offer, send the status, and fill gaps. False calls for a retry."""
        self._exchange(bytes((reports.WANT_OFFER,)))
        self._exchange(bytes((reports.WANT_ASK,)))
        if not self._link.is_metered:
            self._look_for_update()
        # While a release trickles in, the checks are many and one status a day is enough.
        is_trickling = self._link.is_metered and self._lasting.refusal == reports.INCOMPLETE
        if is_trickling:  # and readings come first
            self._answer()
        for turn in range(_TURNS):  # a link may bring any reply after any frame
            if not turn or self._has_piece:
                self._update()
                self._send_status(only_news=turn > 0 or (is_trickling and not timed))
            self._answer()
            if not (self._has_piece or self._has_ask):
                break
        self._link.flush()
        return self._plan_check(timed)

    def _plan_check(self, timed: bool) -> bool:
        node, lasting, release = self._node, self._lasting, self._node.release
        if not release or (
            lasting.refusal not in reports.SETTLED and self._link.spent() < _FOR_THE_REST
        ):
            return False
        settings, now = release.settings, node.keeper.now()
        # A clock whose rate is not known yet is set again before it can slip by an interval.
        sure = max(node.keeper.sure_until(settings.interval_seconds) - now, 0) * 3 // 4
        if not timed and (lasting.suspect_count or sure < HOUR_SECONDS):
            return False
        period = wait = settings.check_seconds
        if self._link.is_metered:  # each node has an hour of its own, which spares the gateway
            wait -= (now - self._own_number(b"check")) % period
            wait += period * (16 * wait < period)
        wait = min(wait, max(sure, HOUR_SECONDS + settings.interval_seconds))
        due = now + wait
        if wait >= settings.interval_seconds and not self._link.is_metered:
            due = settings.start_before(due) + settings.delay_seconds  # so a reading goes along
        self._passing.check_due = due
        return True

    def _look_for_update(self) -> None:
        from edge.installed import look_for_update

        fields = look_for_update(self._node, self._link)
        if fields is None:  # a release must not come to need files that may yet go back
            self._offer = None
        self._file_fields = fields or []

    def _update(self) -> None:
        """Take the release that is on offer, or whose pieces have begun to come."""
        lasting, link = self._lasting, self._link
        if self._offer:
            self._fetch(*self._offer)
        elif self._has_piece or (link.is_metered and lasting.refusal == reports.INCOMPLETE):
            is_coming = self._gathered().gather(
                self._exchange, lambda: link.spent() < _FOR_RELEASES
            )
            lasting.refusal *= is_coming or self._has_piece
        elif lasting.refusal not in reports.SETTLED:
            lasting.refusal = reports.NONE
        self._has_piece = False

    def _fetch(self, number: int, name: bytes, size: int) -> None:
        node, lasting = self._node, self._lasting
        if name == lasting.refused and lasting.refusal in reports.FINAL:
            return
        lasting.refused, lasting.refusal = name, reports.NONE
        if number > (node.release.number if node.release else 0) or (
            node.release and name == node.release.name and not node.release.is_whole()
        ):
            from edge.update import switch_to

            switch_to(node, self._exchange, lambda update, _: update.manifest(name, size))

    def _send_status(self, only_news: bool) -> None:
        lasting, limit = self._lasting, self._link.frame_bytes
        fields = status_fields(self._node) + self._file_fields
        frames, news = reports.status_frames(fields, limit), crc32(reports.status(fields[:3]))
        if only_news:
            frames = reports.status_frames(fields[:3], limit) * (news != lasting.news)
        elif len(frames) > 1:
            lasting.turn = (lasting.turn + 1) % len(frames)
            frames = [frames[lasting.turn]]
            if news != lasting.news:
                frames = reports.status_frames(fields[:3], limit) + frames
        lasting.news = news
        for frame in frames:
            self._exchange(frame)

    def _answer(self) -> None:
        lasting = self._lasting
        try:
            if lasting.ask != lasting.answered and not lasting.suspect_count:  # its times may move
                self._reporter(self._report_late).answer()
                self._has_ask = False
                self._exchange(reports.status([(reports.ANSWERED, lasting.answered)]))
                return
        except _Spent:
            pass
        self._has_ask = False

    def _reporter(self, send: "Callable[[bytes], None]") -> Reporter:
        return Reporter(self._node.log, self._lasting, self._link.frame_bytes, send)

    def _report(self, frame: bytes) -> None:
        if self._link.spent() >= FOR_REPORTS:
            raise _Spent
        self._exchange(frame)

    def _report_late(self, frame: bytes) -> None:
        self._answers += 1
        if self._answers > _LEAST_ANSWERS and self._link.spent() >= _FOR_THE_REST:
            raise _Spent
        self._exchange(frame)

    def _exchange(self, frame: bytes) -> bytes | None:
        reply, lasting = self._link.exchange(frame), self._lasting
        if reply and reply[0] == replies.OFFER:
            self._offer = replies.read_offer(reply) or self._offer
        elif reply and reply[0] == replies.PIECE:
            self._has_piece = True
            self._gathered().take(reply)
        elif reply and reply[0] == replies.ASK:
            ask = replies.read_ask(self._node.signer, reply)
            if ask and ask[0] not in (lasting.ask, lasting.answered):
                (lasting.ask, lasting.asked), self._has_ask = ask, True
        return reply

    def _gathered(self) -> "Pieces":
        from edge.pieces import Pieces

        self._pieces = self._pieces or Pieces(self._node)
        return self._pieces

    def _own_number(self, purpose: bytes) -> int:
        return int.from_bytes(self._node.signer.tag(purpose, 3), "little")
