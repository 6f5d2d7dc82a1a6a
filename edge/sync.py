"""Takes the network's time: checks it, learns the drift, and corrects the readings since."""

from edge.clock import MILLION, Timekeeper
from edge.log import UNDATED, Log, interval_of
from edge.units import DAY_SECONDS, HOUR_SECONDS
from edge.wire import Reader, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Reading
    from edge.state import Lasting, State

_MOST_DRIFT = 20  # no clock is off by more than a twentieth
_SLACK_SECONDS = 60
_LONGEST_OFF_SECONDS = 5 * 365 * 86400
_REPLIES_TO_OVERRULE = 3
_RATE_MEMORY_SECONDS, _DOUBT_MEMORY_SECONDS = 6 * 3600, 3 * 86400
_LEAST_DOUBT_PPM = 2000  # however steady an RC oscillator has been, the weather may change


class Fix:
    """A correction of past times: the clock showed `until` when it was `error` seconds later.

    If it ran on from `since`, the error grew evenly. If it started anew at `restarted`, all after
    that has the whole error, and what came before only makes room.
    """

    def __init__(self, numbers: list[int]) -> None:
        self.numbers = numbers
        self.since, self.restarted, self.until, self.error, self.doubt_ppm = numbers[:5]
        self.first, self.floor = numbers[
            5:
        ]  # minutes: readings from `first` move, not below `floor`

    def true_time(self, utc: int) -> int:
        """Return the true UTC second at which the node's clock showed this one."""
        if self.restarted and utc >= self.restarted:
            return utc + self.error
        if utc <= self.since:
            return utc
        error, end = self.error, self.until
        if self.restarted:
            error, end = min(error, 0), self.restarted
        return utc + error * (utc - self.since) // max(end - self.since, 1)

    def moved(self, reading: "Reading") -> "Reading":
        """Return the reading with its interval, shift and length as they truly were."""
        minute, shift, length, form, value = reading
        minutes = interval_of(form)
        seconds = 60 * minutes
        start = 60 * minute + (shift * seconds + 500) // 1000
        span = (length * seconds + 500) // 1000
        middle = start + span // 2
        if middle <= self.since:
            return reading
        if not self.restarted or (
            middle >= self.restarted
            and 3 * (self.until - middle) * self.doubt_ppm <= seconds * MILLION
        ):
            form &= ~UNDATED
        if not self.restarted:
            length += length * self.error // max(self.until - self.since, 1)
        middle = self.true_time(middle)
        slots = max((middle - 60 * minute) // seconds, -((minute - self.floor) // minutes))
        minute += slots * minutes
        shift = 1000 * (middle - 60 * minute) // seconds - length // 2
        return minute, max(shift, -1000), length, form | UNDATED * (shift < -1000), value


def take_time(utc: int, keeper: Timekeeper, state: "State", log: Log, interval: int) -> bool:
    """Set the clock to `utc` and redate the log, or return False if that time cannot be right.

    `interval` is the seconds between readings.
    """
    lasting, board = state.lasting, keeper.board
    now = keeper.now()
    error, passed = utc - now, now - lasting.synced
    jumped = not lasting.restarted and abs(error) > 5 + passed // _MOST_DRIFT
    is_large = abs(error) > interval + 2 * _SLACK_SECONDS
    if not _is_possible(error, now, keeper, lasting) and not _is_insisted_on(error, now, lasting):
        return False
    since, restarted, first = lasting.synced, lasting.restarted, lasting.told
    if jumped and not is_large:
        restarted = since
    elif jumped:
        # Only a time that was taken on trust can have been wrong. What was dated too late is
        # told again; what was dated too early may be stored already, and stays.
        since = restarted = lasting.trusted_since if error < 0 else max(since, 60 * first)
        if error < 0:
            first = (since - interval) // 60
            lasting.told = min(lasting.told, (since + error) // interval * interval // 60)
            lasting.born, lasting.period_slots = min(lasting.born, lasting.told), 0
    doubt = 0 if jumped else keeper.doubt_ppm()
    fix = Fix([since, restarted, now, error, doubt, first, lasting.told])
    # Less than this is within what counts as on time, and not worth a write.
    matters = abs(error) > 2 and (40 * abs(error) > interval or 250 * abs(error) > passed)
    if matters or now >= keeper.sure_until(interval):
        log.flush()
        lasting.fixes, lasting.fix = (lasting.fixes + 1) % 256, pack_ints(fix.numbers)
    if state.passing.read_at:
        state.passing.read_at = fix.true_time(state.passing.read_at)
    if is_large or lasting.restarted:
        lasting.trusted_since = restarted + error if restarted else utc
    if restarted:
        lasting.learn_utc = 0
    raw = board.now()
    _learn(raw, utc, lasting)
    if abs(raw - utc) > HOUR_SECONDS:  # TLS reads the board's clock
        board.set(utc)
        lasting.learn_raw, raw = lasting.learn_raw + utc - raw, utc
    lasting.anchor_raw, lasting.anchor_utc, lasting.synced = raw, utc, utc
    lasting.restarted = lasting.suspect_count = 0
    if lasting.fix or raw == utc != now:
        state.save()
        finish_fix(state, log)
    return True


def finish_fix(state: "State", log: Log) -> None:
    """Apply the saved correction to the log. As it is saved first, a power cut only delays it."""
    lasting = state.lasting
    if lasting.fix:
        fix = Fix(Reader(lasting.fix).integers(7))
        log.redate(fix.first, fix.moved)
        lasting.fix = b""
        state.save()


def _is_possible(error: int, now: int, keeper: Timekeeper, lasting: "Lasting") -> bool:
    ppm = min(3 * keeper.doubt_ppm(), MILLION // _MOST_DRIFT)
    slack = _SLACK_SECONDS + (now - (lasting.synced or lasting.restarted)) * ppm // MILLION
    if not lasting.learn_utc and not lasting.doubt_ppm:
        slack += DAY_SECONDS  # the time may be that of a laptop
    return -slack <= error <= (_LONGEST_OFF_SECONDS if lasting.restarted else slack)


def _is_insisted_on(error: int, now: int, lasting: "Lasting") -> bool:
    """Return whether the network has said the same for an hour, so that the node is wrong."""
    waited = now - lasting.suspect_since
    if not lasting.suspect_count or (
        abs(error - lasting.suspect_error) > _SLACK_SECONDS + waited // _MOST_DRIFT
    ):
        lasting.suspect_error, lasting.suspect_since, lasting.suspect_count = error, now, 1
        return False
    lasting.suspect_count += 1
    return lasting.suspect_count >= _REPLIES_TO_OVERRULE and waited >= HOUR_SECONDS


def _learn(raw: int, utc: int, lasting: "Lasting") -> None:
    span = raw - lasting.learn_raw
    if lasting.learn_utc:
        if span < HOUR_SECONDS:  # whole seconds tell no rate yet
            return
        miss = (utc - lasting.learn_utc - span) * MILLION // span - lasting.rate_ppm
        noise = 2 * MILLION // span
        if lasting.doubt_ppm:
            lasting.rate_ppm += miss * span // (span + _RATE_MEMORY_SECONDS)
            faded = lasting.doubt_ppm * _DOUBT_MEMORY_SECONDS // (span + _DOUBT_MEMORY_SECONDS)
            lasting.doubt_ppm = max(2 * (abs(miss) - noise), faded, _LEAST_DOUBT_PPM)
        else:
            lasting.rate_ppm, lasting.doubt_ppm = miss, noise + _LEAST_DOUBT_PPM
    lasting.learn_raw, lasting.learn_utc = raw, utc
