"""All that happens while the radio is on: the time, the reports, and the daily check."""

from binascii import crc32

from edge.clock import LONGEST_RETRY_SECONDS, back_off
from edge.protocol import FIRMWARE, replies, reports
from edge.reporter import Reporter
from edge.units import DAY_SECONDS, HOUR_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.node import Node
    from edge.parts import Link

_LONGEST_HOLD_SECONDS = 30 * 86400  # for readings that wait for the time; the log keeps 90 days
# Asking again would change nothing for these.
_FINAL_REFUSALS = (reports.UNKNOWN_FORMAT, reports.SELF_CHECK)
_SETTLED = _FINAL_REFUSALS + (reports.NONE,)


def status_fields(node: "Node") -> list[tuple[int, int]]:
    """The first three are news, which a small frame does not leave to wait for their turn."""
    lasting, release, keeper = node.state.lasting, node.release, node.keeper
    now = keeper.now()
    interval = release.settings.interval_seconds if release else DAY_SECONDS
    return [
        (reports.RELEASE, reports.release_field(release.number, release.name) if release else 0),
        (reports.REFUSAL, lasting.refusal),
        (reports.ANSWERED, lasting.answered),
        (reports.TOLD, lasting.told),
        (reports.BATTERY_MV, node.battery_mv() if node.battery_mv else 0),
        (reports.BORN, lasting.born),
        (reports.FIRMWARE, FIRMWARE),
        (reports.OLDEST, node.log.oldest()),
        (reports.RATE_PPM, lasting.rate_ppm),
        (reports.CLOCK, now if now < keeper.sure_until(interval) else 0),
    ]


class Contact:
    def __init__(self, node: "Node", link: "Link") -> None:
        self._node = node
        self._link = link
        self._passing = node.state.passing
        self._lasting = node.state.lasting
        self._reporter = Reporter(node.log, self._lasting, link.frame_bytes, self._exchange)
        self._offer: tuple[int, bytes, int] | None = None

    def run(self) -> None:
        node, link, passing = self._node, self._link, self._passing
        now = node.keeper.now()
        period = node.release.settings.check_seconds if node.release else LONGEST_RETRY_SECONDS
        # With the radio on anyway, a check that is nearly due costs little.
        retrying = self._lasting.refusal not in _SETTLED
        checking = passing.check_due - now <= (0 if retrying else period // 4)
        # Count a failure first, so that a crash with the radio on backs off too.
        wait = min(back_off(passing.failures), period)
        passing.retry_at, passing.failures = now + wait, min(passing.failures + 1, 8)
        node.log.flush()
        node.state.remember()
        try:
            link.open(self._lasting.link, node.keeper.now)
            utc = link.time()
            timed = utc is not None and node.take_time(utc)
            checking = checking or abs(node.keeper.now() - now) > period // 4
            now = node.keeper.now()
            passing.retry_at = now + wait
            if checking:
                passing.check_due = passing.retry_at
            self._tell(checking, timed)
            # The link works, so a check that fails must not hold back the next reading.
            passing.report_due = passing.retry_at = 0
            if self._check(timed) if checking else not retrying:
                passing.failures = 0
        except OSError:
            if passing.retry_at:
                passing.retry_at = node.keeper.now() + wait
        finally:
            self._lasting.link = link.memory()
            link.close()
        self._lasting.restarts = 0
        node.state.save()

    def _tell(self, closing: bool, timed: bool) -> None:
        node, passing, release = self._node, self._passing, self._node.release
        if release and self._lasting.born:
            settings, now = release.settings, node.keeper.now()
            # A reading whose time is in doubt waits, for the next correction may still date it.
            sure = node.keeper.sure_until(settings.interval_seconds) - settings.interval_seconds
            until = passing.logged
            if closing and timed:  # a dead sensor is news too
                until = max(
                    until,
                    min(settings.start_before(now), passing.read_due - settings.interval_seconds)
                    // 60,
                )
            held_from = settings.start_before(max(sure, now - _LONGEST_HOLD_SECONDS)) // 60
            self._reporter.tell(release, until if timed else min(until, held_from), closing)
            if self._lasting.told >= passing.logged:
                passing.judged = self._lasting.told_state
        self._link.flush()
        self._lasting.link = self._link.memory()  # a new release saves the state as it is now

    def _check(self, timed: bool) -> bool:
        """Take the release on offer, send the status, and fill gaps. False calls for a retry."""
        node, lasting = self._node, self._lasting
        self._exchange(bytes((reports.WANT_OFFER,)))
        self._exchange(bytes((reports.WANT_ASK,)))
        if self._offer:
            self._update(*self._offer)
        elif lasting.refusal not in _SETTLED:
            lasting.refusal = reports.NONE
        self._send_status()
        if lasting.ask != lasting.answered and not lasting.suspect_count:  # its times may move
            self._reporter.answer()
            self._exchange(reports.status([(reports.ANSWERED, lasting.answered)]))
        self._link.flush()
        release = node.release
        if not release or lasting.refusal not in _SETTLED:
            return False
        settings, now = release.settings, node.keeper.now()
        # A clock whose rate is not known yet is set again before it can slip by an interval.
        sure = max(node.keeper.sure_until(settings.interval_seconds) - now, 0) * 3 // 4
        if not timed and (lasting.suspect_count or sure < HOUR_SECONDS):
            return False
        wait = min(settings.check_seconds, max(sure, HOUR_SECONDS + settings.interval_seconds))
        due = now + wait
        if wait >= settings.interval_seconds:  # just after a reading, so that it goes along
            due = settings.start_before(due) + settings.delay_seconds
        self._passing.check_due = due
        return True

    def _update(self, number: int, name: bytes, size: int) -> None:
        node, lasting = self._node, self._lasting
        if name == lasting.refused and lasting.refusal in _FINAL_REFUSALS:
            return
        lasting.refused, lasting.refusal = name, reports.NONE
        running = node.release.number if node.release else 0
        if number > running or (
            node.release and name == node.release.name and not node.release.is_whole()
        ):
            from edge.update import Refused, Update

            node.release = node.meter = None  # the heap may not hold both releases
            try:
                update = Update(node.storage, node.signer, self._exchange)
                update.switch(update.fetch(name, size), running)
            except Refused as refused:
                lasting.refusal = refused.reason
            finally:
                node.load_release()

    def _send_status(self) -> None:
        lasting, limit = self._lasting, self._link.frame_bytes
        fields = status_fields(self._node)
        frames = reports.status_frames(fields, limit)
        if len(frames) > 1:
            news = crc32(reports.status(fields[:3]))
            lasting.turn = (lasting.turn + 1) % len(frames)
            frames = [frames[lasting.turn]]
            if news != lasting.news:
                frames = reports.status_frames(fields[:3], limit) + frames
            lasting.news = news
        for frame in frames:
            self._exchange(frame)

    def _exchange(self, frame: bytes) -> bytes | None:
        """A link may bring any reply after any frame."""
        reply = self._link.exchange(frame)
        if reply and reply[0] == replies.OFFER:
            self._offer = replies.read_offer(reply) or self._offer
        elif reply and reply[0] == replies.ASK:
            ask = replies.read_ask(self._node.signer, reply)
            if ask and ask[0] not in (self._lasting.ask, self._lasting.answered):
                self._lasting.ask, self._lasting.asked = ask
        return reply
