"""Reads the sensor at the end of each interval, logs the reading, and predicts the next."""

from edge.clock import Timekeeper
from edge.log import UNDATED, WITHHELD, Log, make_form
from edge.release import Release
from edge.strategies.trackers import own_tracker, pack_memory, unpack_memory
from edge.units import MAX_READING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Hook, Sensor
    from edge.state import State

_JITTER_SECONDS = 2  # whole seconds and the time to boot


class Meter:
    """Takes a node's readings and calls its hook, by the settings of one release."""

    def __init__(
        self,
        release: Release,
        state: "State",
        log: Log,
        keeper: Timekeeper,
        sensor: "Sensor",
        hook: "Hook | None",
    ) -> None:
        self._settings = settings = release.settings
        self._site = release.site
        self._strategy = release.strategy
        self._state = state
        self._log = log
        self._keeper = keeper
        self._sensor = sensor
        self._hook = hook
        self._tracker = own_tracker(settings)
        self._form = make_form(settings.interval_minutes, settings.decimals, settings.is_level)
        self._form |= WITHHELD * release.strategy.withholds

    def measure(self, now: int) -> None:
        """Read the sensor at UTC second `now`, log a usable reading, and plan the next one."""
        state, settings = self._state, self._settings
        passing, seconds = state.passing, settings.interval_seconds
        # Reading clears the sensor, so a reset from here on must not pass for a whole interval.
        began, carried, passing.read_at, passing.carried = passing.read_at, passing.carried, 0, 0
        state.remember()
        try:
            reading = self._sensor.read()
            passing.read_at = now
        except OSError:
            reading = None
        value = None if reading is None else settings.steps(reading) + carried
        start = settings.start_before(now)
        if (
            value is None
            or abs(value) >= MAX_READING
            or not (began and seconds <= 2 * (now - began) <= 4 * seconds)
        ):
            value = None
        else:
            self._take(began, now, value)
        passing.read_due = max(start, self._free_from()) + seconds
        if self._hook:
            self.predict(start, value, abs(now - began - seconds) <= seconds // 10)

    def reschedule(self) -> None:
        """Plan the next reading anew after a change of clock or interval; the sensor counts on."""
        passing, settings = self._state.passing, self._settings
        if passing.read_at:
            nearest = settings.start_before(passing.read_at + settings.interval_seconds // 2)
            passing.read_due = max(nearest, self._free_from()) + settings.interval_seconds
        else:
            passing.read_due = 0

    def predict(self, start: int, value: int | None = None, is_whole: bool = False) -> None:
        """Call the hook with a prediction for the interval that starts at UTC second `start`.

        `value` is the reading before it, in steps. It corrects the prediction only if `is_whole`,
        that is, if it covers a whole interval.
        """
        site, settings, passing = self._site, self._settings, self._state.passing
        if not self._hook or (site.expert.week and not self._keeper.is_set()):
            return
        minute, memory = start // 60, unpack_memory(passing.own)
        before = site.usual(minute - settings.interval_minutes)
        self._tracker.advance(memory, before, value if is_whole else None)
        passing.own = pack_memory(memory)
        expected = self._tracker.expect(memory, site.usual(minute))
        reading = None if value is None else settings.units(value)
        self._hook(start, reading, *site.prediction(start, expected))

    def _take(self, began: int, now: int, value: int) -> None:
        settings, passing, lasting = self._settings, self._state.passing, self._state.lasting
        seconds, form = settings.interval_seconds, self._form
        start = max(settings.start_before((began + now) // 2), self._free_from())
        shift, length, minute = 0, 1000, start // 60
        if abs(began - start) > _JITTER_SECONDS or abs(now - began - seconds) > _JITTER_SECONDS:
            shift = 1000 * (began - start) // seconds
            length = (1000 * (now - began) + seconds // 2) // seconds
        if now > self._keeper.sure_until(seconds) or shift < -1000:
            form |= UNDATED
        if not lasting.born:
            lasting.born = lasting.told = minute
            self._state.save()
        self._log.add((minute, max(shift, -1000), length, form, value))
        urgent, passing.judged = self._strategy.judge(passing.judged, minute, value)
        if urgent:
            self._state.urgent_readings += 1
            passing.report_due = passing.report_due or now + settings.delay_seconds

    def _free_from(self) -> int:
        """Return the start of the first interval that neither the log nor a report speaks of."""
        taken = 60 * max(self._state.passing.logged, self._state.lasting.told)
        return self._settings.start_before(taken + self._settings.interval_seconds - 1)
