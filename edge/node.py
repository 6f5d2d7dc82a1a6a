"""One wake of a node: read, predict, use the radio if there is cause, and say how long to sleep."""

from edge import reports, topics
from edge.release import CURRENT, PREVIOUS, Release
from edge.signing import Signer
from edge.state import State
from edge.strategies import Reporter, close_period
from edge.trackers import own_tracker
from edge.units import DAY_SECONDS
from edge.wire import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from edge.manifest import Settings
    from edge.parts import Clock, Hook, Link, Sensor, Storage

CLOCK_SET_AFTER = 365 * 86400
_STATE = "state"
_COUNTERS_SKIPPED = 256
_FIRST_RETRY_SECONDS = 60
_LONGEST_RETRY_SECONDS = 4 * 3600
_BOOT_SECONDS = 5
_WHOLE_TO_ONE_PART = 50  # an interval that is off by more than a fiftieth is not measured


class Node:
    """RAM is only a cache: a node built anew before every wake behaves the same.

    `link` is None on a board with no radio. `first_counter` keeps the reports of a reflashed
    board apart from earlier ones.
    """

    def __init__(
        self,
        key: bytes,
        clock: "Clock",
        storage: "Storage",
        link: "Link | None",
        sensor: "Sensor",
        hook: "Hook | None" = None,
        battery_mv: "Callable[[], int] | None" = None,
        first_counter: int = 0,
    ) -> None:
        self._signer = Signer(key)
        self._clock = clock
        self._storage = storage
        self._link = link
        self._sensor = sensor
        self._hook = hook
        self._battery_mv = battery_mv
        state = State.parse(storage.recall())
        if state is None:  # the power was off, so counts were missed and a release may be waiting
            state = State.parse(storage.read(_STATE)) or State()
            state.next_check = state.retry_at = state.slot = state.on_time = 0
            # If a full disk kept the last counters from being saved, they must not come again.
            state.counter += _COUNTERS_SKIPPED * (state.counter > 0)
        state.counter = max(state.counter, first_counter)
        self._state = state
        self._saved_counter = state.counter
        self.release: Release | None = None
        self._reporter: Reporter | None = None
        self._check_seconds = _LONGEST_RETRY_SECONDS
        self._load(None)

    def wake(self) -> int:
        """Do one wake and return the seconds to sleep."""
        clock = self._clock
        now = clock.now()
        next_reading = self._measure(now)
        next_contact = self._radio_due(now)
        if self._link and next_contact <= now:
            self._contact(self._link, now)
            now = clock.now()  # the link may have set it
            next_reading = self._measure(now)
            next_contact = self._radio_due(now)
        self._save()
        due = next_reading if next_reading < next_contact else next_contact
        return due - now if due > now else 1

    def answer(
        self,
        lat_e6: int,
        lon_e6: int,
        covariates: "Sequence[str | float | None]" = (),
        site: str | None = None,
    ) -> tuple[float, float, float] | None:
        """The mean and 90% interval for a place, now; None outside the node's cells."""
        now, release = self._clock.now(), self.release
        if release is None or (release.site.expert.week and now < CLOCK_SET_AFTER):
            return None
        return release.answer(lat_e6, lon_e6, now, covariates, site)

    def _load(self, before: "Settings | None") -> None:
        """Run the stored release, or else the last good one."""
        state, storage, signer = self._state, self._storage, self._signer
        release = Release.load(storage, signer, CURRENT) or Release.load(storage, signer, PREVIOUS)
        if release is None:
            return
        if state.release != release.number:
            close_period(state)
            state.release, state.own, state.shared = release.number, [0, 0], [0, 0]
            if not before or before.start_of(1) != release.settings.start_of(1):
                state.slot = state.on_time = 0
        self.release = release
        self._check_seconds = release.settings.check_seconds
        self._reporter = Reporter(release, state)
        self._correction = own_tracker(release.settings.interval_minutes)

    def _measure(self, now: int) -> int:
        """Read the sensor if an interval has ended, and predict the coming one. Returns its end."""
        state, release = self._state, self.release
        if release is None or self._reporter is None:
            return now + DAY_SECONDS
        settings, site = release.settings, release.site
        seconds = settings.interval_seconds
        slot, late = divmod(now + settings.phase_seconds, seconds)
        # Setting the clock may step it back over a boundary that was already read at.
        if state.slot and state.slot - 1 <= slot <= state.slot:
            return settings.start_of(state.slot + 1)
        # Reading clears the sensor, so a reset from here on must not pass for a whole interval.
        began_on_time, state.on_time = state.on_time, 0
        self._storage.remember(state.pack())
        on_time = _WHOLE_TO_ONE_PART * (late - _BOOT_SECONDS) <= seconds
        try:
            reading = self._sensor.read()
        except OSError:
            reading, on_time = None, False
        whole = on_time and began_on_time and slot == state.slot + 1
        if not whole or (reading is not None and not 0 <= reading < reports.MAX_READING):
            reading = None
        state.slot, state.on_time = slot, 1 if on_time else 0
        if now >= CLOCK_SET_AFTER:
            self._reporter.take(slot - 1, reading)
        if self._hook and (now >= CLOCK_SET_AFTER or not site.expert.week):
            count = None
            if site.expert.counts:
                self._correction.advance(state.own, site.usual(slot - 1), reading)
                count = self._correction.expect(state.own, site.usual(slot))
            self._hook(now - late, reading, *site.prediction(now - late, count))
        return now - late + seconds

    def _radio_due(self, now: int) -> int:
        state = self._state
        if not self._link:
            return now + DAY_SECONDS
        due = (
            state.retry_at
            if state.urgent or state.retry_at > state.next_check
            else state.next_check
        )
        # A clock that was set back must not put the check off.
        return now if due > now + self._check_seconds else due

    def _contact(self, link: "Link", now: int) -> None:
        state = self._state
        # With the radio on anyway, a check that is nearly due costs little.
        period = self._check_seconds
        checking = not period // 4 < state.next_check - now <= period
        if checking:
            close_period(state)
        # Count a failure first, so that a crash with the radio on backs off too.
        wait = min(_FIRST_RETRY_SECONDS << 2 * state.failures, _LONGEST_RETRY_SECONDS, period)
        state.retry_at, state.failures = now + wait, min(state.failures + 1, 8)
        self._save()
        try:
            link.open()
            state.retry_at = self._clock.now() + wait
            self._flush(link)
            # The link works, so a check that fails must not hold back the next reading.
            if checking:
                state.next_check = state.retry_at
            state.retry_at = 0
            if not checking or self._check(link):
                state.failures = 0
        except OSError:
            if state.urgent:
                state.retry_at = self._clock.now() + wait
        finally:
            link.close()
        # Setting the clock has stretched or shortened the interval that is being counted.
        step = abs(self._clock.stepped())
        if self.release and step * _WHOLE_TO_ONE_PART > self.release.settings.interval_seconds:
            state.on_time = 0

    def _check(self, link: "Link") -> bool:
        """Take the release on offer and report how things stand. False calls for a retry."""
        from edge import update  # most wakes do without it, and loading costs charge

        state = self._state
        offered = update.offered(link)
        number = self.release.number if self.release else 0
        if not (offered == state.offered and state.refusal in update.FINAL_REFUSALS):
            state.offered, state.refusal = offered, reports.NONE
            if offered > number or (
                self.release and offered == number and not self.release.is_whole()
            ):
                # The running release makes room: the heap may not hold both.
                before = self.release.settings if self.release else None
                self.release = self._reporter = None
                try:
                    transfer = update.Update(self._storage, link, self._signer)
                    transfer.switch(transfer.fetch(offered), number)
                except update.Refused as refused:
                    state.refusal = refused.reason
                finally:
                    self._load(before)
        now = self._clock.now()
        if now < CLOCK_SET_AFTER and not state.refusal:
            state.refusal = reports.NO_CLOCK
        number = self.release.number if self.release else 0
        battery_mv = self._battery_mv() if self._battery_mv else 0
        status = reports.Status(number, offered, state.refusal, now, battery_mv)
        state.queue(status.pack(state.counter))
        state.urgent = 1
        self._save()
        self._flush(link)
        if not self.release or (state.refusal and state.refusal not in update.FINAL_REFUSALS):
            return False
        settings = self.release.settings
        state.next_check = now + settings.check_seconds
        if settings.check_seconds >= settings.interval_seconds:  # then it needs no wake of its own
            state.next_check = settings.start_of(settings.slot_at(state.next_check))
        return True

    def _flush(self, link: "Link") -> None:
        state = self._state
        while state.outbox:
            body = state.outbox[0]
            counter = Reader(body, 1).integer()
            link.send(topics.report(counter), self._signer.sign(body, reports.TAG_BYTES))
            state.outbox.pop(0)
        state.urgent = 0

    def _save(self) -> None:
        """Flash is written only when a report was made, so that no counter is used twice."""
        state = self._state
        data = state.pack()
        self._storage.remember(data)
        if state.counter != self._saved_counter:
            try:
                self._storage.write(_STATE, data)
                self._saved_counter = state.counter
            except OSError:
                pass  # a full disk must not silence the node
