"""One wake of a node: read, predict, use the radio if there is cause, and say how long to sleep."""

from edge.clock import NEVER, Timekeeper, back_off
from edge.log import Log
from edge.meter import Meter
from edge.protocol.signing import Signer
from edge.release import CURRENT, PREVIOUS, Release
from edge.state import State
from edge.units import DAY_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from edge.parts import Clock, Hook, Link, Sensor, Storage


class Node:
    """The program at one post: it measures, predicts, reports and takes new releases.

    `key` is the secret that it shares with the coordinator. edge/parts.py describes the clock,
    storage, link, sensor and hook; `link` is None on a board with no radio. `battery_mv` returns
    millivolts, and `flashed` is a UTC second that has surely passed.

    RAM is only a cache: a node built anew before every wake behaves the same.

        node = Node(key, clock, storage, link, sensor)
        while True:
            time.sleep(node.wake())
    """

    # Is given the offer of an update, and says whether the node will restart for it.
    updater: "Callable[[Node, Link, bytes], bool] | None" = None
    before_contact: "Callable[[], None] | None" = None
    is_on_trial = False

    def __init__(
        self,
        key: bytes,
        clock: "Clock",
        storage: "Storage",
        link: "Link | None",
        sensor: "Sensor",
        hook: "Hook | None" = None,
        battery_mv: "Callable[[], int] | None" = None,
        flashed: int = 0,
    ) -> None:
        self.signer = Signer(key)
        self.storage = storage
        self.battery_mv = battery_mv
        self.state = state = State(storage)
        self.log = Log(storage, state)
        self.keeper = Timekeeper(clock, state.lasting)
        self.release: Release | None = None
        self.meter: Meter | None = None
        self._link = link
        self._sensor = sensor
        self._hook = hook
        if state.lasting.fix:
            from edge.sync import finish_fix

            finish_fix(state, self.log)
        restarting = state.was_off or not self.keeper.has_run_on()
        if restarting:
            passing = state.passing
            passing.logged = self.log.end()
            passing.judged = state.lasting.told_state
            passing.read_at = passing.read_due = passing.retry_at = passing.check_due = 0
            self.keeper.start(max(60 * max(passing.logged, state.lasting.told), flashed))
        self.load_release()
        if restarting:
            # When a street's power comes back, its nodes do not all call at once. And if it is the
            # radio that makes a weak battery fail, the node must still get to measure.
            if self.release and not self.keeper.is_set():
                restarts = state.lasting.restarts = min(state.lasting.restarts + 1, 8)
                wait = self.release.settings.delay_seconds + back_off(restarts - 2) * (restarts > 1)
                state.passing.retry_at = self.keeper.now() + wait
            state.save()

    def wake(self) -> int:
        """Do one wake and return the seconds to sleep, by the board's clock."""
        keeper, passing = self.keeper, self.state.passing
        now = self.measure()
        if self._link and now >= self._contact_due():
            if self.before_contact:
                self.before_contact()
            from edge.contact import Contact  # most wakes do without it, and loading costs charge

            Contact(self, self._link).run()
            now = self.measure()
        self.state.remember()
        due = min(passing.read_due if self.meter else now + DAY_SECONDS, self._contact_due())
        return keeper.board_seconds(due - now) if due > now else 1

    def measure(self) -> int:
        """Take a reading if one is due, and return the time in UTC seconds."""
        now = self.keeper.now()
        if self.meter and now >= self.state.passing.read_due:
            self.meter.measure(now)
        return now

    def check_now(self) -> None:
        """Make the next wake contact the coordinator."""
        self.state.passing.check_due = self.state.passing.retry_at = 0

    def count_reset(self) -> None:
        """Count an unplanned start for the status. Only the board knows if a start was meant."""
        self.state.lasting.resets += 1
        self.state.save()

    def take_time(self, utc: int) -> bool:
        """Correct the clock, and the readings since it was set. False if `utc` cannot be right."""
        from edge.sync import take_time

        meter, release, was_set = self.meter, self.release, self.keeper.is_set()
        interval = release.settings.interval_seconds if release else DAY_SECONDS
        error = utc - self.keeper.now()
        if not take_time(utc, self.keeper, self.state, self.log, interval):
            return False
        if meter and release and error:
            meter.reschedule()
            if not was_set:
                meter.predict(release.settings.start_before(utc))
        return True

    def answer(
        self,
        lat_e6: int,
        lon_e6: int,
        covariates: "Sequence[str | float | None]" = (),
        site: str | None = None,
        street: str | None = None,
    ) -> tuple[float, float, float] | None:
        """Return the mean and 90% interval for a place now, from whichever expert covers it.

        The arguments are those of `Expert.predict`. Return None outside the node's cells, with no
        release, or if the model has time and the clock is not set.
        """
        release = self.release
        if release is None or (release.site.expert.week and not self.keeper.is_set()):
            return None
        return release.answer(lat_e6, lon_e6, self.keeper.now(), covariates, site, street)

    def load_release(self) -> None:
        """Run the stored release, or else the last good one."""
        state, storage, signer = self.state, self.storage, self.signer
        release = Release.load(storage, signer, CURRENT) or Release.load(storage, signer, PREVIOUS)
        self.release = release
        if release is None:
            return
        self.meter = Meter(release, state, self.log, self.keeper, self._sensor, self._hook)
        if state.lasting.release != release.name:
            # An open period was judged by another release. Its readings become a gap to ask for.
            state.lasting.release, state.lasting.period_slots = release.name, 0
            state.lasting.told_state = state.passing.judged = state.passing.own = b""
            self.meter.reschedule()
            state.save()

    def _contact_due(self) -> int:
        passing = self.state.passing
        if not self._link:
            return NEVER
        return max(min(passing.check_due, passing.report_due or NEVER), passing.retry_at)
