"""Which readings a node reports."""

from edge.release import Release
from edge.reports import NOT_MEASURED, PERIOD_SLOTS, READINGS_OVERHEAD, Period, Readings
from edge.state import State
from edge.trackers import differs, shared_tracker
from edge.wire import pack_ints

_LONGEST_READING_BYTES = 4


class Reporter:
    """Puts reports in the state's outbox, by the release's strategy."""

    def __init__(self, release: Release, state: State) -> None:
        self._site = release.site
        self._settings = settings = release.settings
        self._state = state
        self._tracker = shared_tracker(settings.strategy, settings.interval_minutes)

    def take(self, slot: int, reading: int | None) -> None:
        strategy, state = self._settings.strategy, self._state
        if 0 < state.slots < PERIOD_SLOTS and slot == state.first + state.slots:
            self._add(slot, reading)
            return
        if strategy == "silent":
            return
        if strategy == "stream":
            if reading is not None:
                self._send(slot, reading)
            return
        if state.slots and not state.first + state.slots <= slot < state.first + PERIOD_SLOTS:
            close_period(state)
        while state.slots and state.first + state.slots < slot:  # intervals that were slept through
            self._add(state.first + state.slots, None)
        if state.slots or reading is not None:
            self._add(slot, reading)

    def _add(self, slot: int, reading: int | None) -> None:
        state, settings, tracker = self._state, self._settings, self._tracker
        if not state.slots:
            state.first, state.shared_at_first = slot, list(state.shared)
        state.slots += 1
        if tracker is None:
            state.held.append(NOT_MEASURED if reading is None else reading)
            room = settings.message_bytes - READINGS_OVERHEAD - _LONGEST_READING_BYTES
            if len(pack_ints(state.held)) > room:
                close_period(state)
            return
        usual = self._site.usual(slot)
        if reading is None:
            state.missing |= 1 << state.slots - 1
        elif differs(
            reading,
            tracker.expect(state.shared, usual),
            settings.tolerance_tenths,
            settings.interval_minutes,
        ):
            self._send(slot, reading)
            state.sent += 1
        else:
            reading = None
        tracker.advance(state.shared, usual, reading)

    def _send(self, slot: int, reading: int) -> None:
        state = self._state
        state.queue(Readings(state.release, slot, [reading]).pack(state.counter))
        state.urgent = 1


def close_period(state: State) -> None:
    """Queue the open period's report. It leaves with the next contact."""
    if state.held:
        state.queue(Readings(state.release, state.first, state.held).pack(state.counter))
    elif state.slots:
        memory = state.shared_at_first
        period = Period(state.release, state.first, state.slots, state.sent, memory, state.missing)
        state.queue(period.pack(state.counter))
    state.slots = state.sent = state.missing = 0
    state.held = []
    if state.outbox_share() > 0.6:
        state.urgent = 1
