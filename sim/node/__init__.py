"""One simulated node: `edge.Node` on a simulated board."""

import math
from array import array

import numpy as np

from coordinator.arrays import Floats
from edge import Node
from edge.units import DAY_SECONDS
from sim.node.board import Board
from sim.node.links import LoraLink, WifiLink
from sim.node.peripherals import BoardClock, MemoryStorage, ReplaySensor
from sim.radios.delivery import Delivery
from sim.replay import Replay


class SimulatedNode:
    """Runs the firmware's `edge.Node` on replayed readings, and keeps what is to be measured."""

    def __init__(
        self,
        board: Board,
        link: LoraLink | WifiLink,
        key: bytes,
        replay: Replay,
        readings: Floats,
        delivery: Delivery,
    ) -> None:
        self.board, self._link, self._key = board, link, key
        own, timeline = board.installation, board.timeline
        self._start, self._step = replay.start_utc, 60 * replay.interval_minutes
        self._delivery, self.storage = delivery, MemoryStorage()
        self._clock = BoardClock(timeline, own.drift, own.most_drift)
        self._sensor = ReplaySensor(timeline, replay, readings)
        # For each interval: what the node predicted at its start.
        self.predicted = array("f", [math.nan]) * (len(readings) * own.is_recorded)
        self.switches: list[tuple[int, float]] = []  # each release that it has run, and since when
        self._first_use: tuple[int, int, int] | None = None  # of the radio, up to the first release
        self._node: Node | None = None

    def live(self, end: float) -> None:
        """Wakes and sleeps the node until the UTC second `end`, rebooting after a power loss."""
        board, hardware = self.board, self.board.installation.hardware
        timeline, battery, radio = board.timeline, board.battery, board.radio
        waking = hardware["board.boot_seconds"] + hardware["board.work_seconds"]
        waking *= 1 - hardware["sensor.awake_share"]
        node, running, rate = self._boot(), None, self._clock.rate
        while timeline.time < end:
            timeline.time += waking
            contacts, is_retry = radio.wakes, node.state.passing.failures > 0
            sleep = node.wake()
            battery.wakes += 1
            if radio.wakes != contacts:
                self._delivery.add_contact(
                    timeline.time, self._take_urgent(), self._link.fate, is_retry
                )
            if node.release is not running and (running := node.release):
                self._note_switch(running.number)
            if not board.sleep_until(timeline.time + sleep / rate, end) and timeline.time < end:
                self.storage.scratch = None
                self._clock.set(0)
                self._link.lose_power()
                node = self._boot()

    def settle(self) -> None:
        """Starts the measuring. Of all use of the radio so far, only the first release counts."""
        radio = self.board.radio
        if self._first_use:
            radio.wakes, radio.bytes_up, radio.bytes_down = self._first_use
        radio.settle()
        self.board.battery.count_as_once()

    def answer(self, utc: int, *query: object) -> tuple[float, float, float] | None:
        """Returns the node's mean and 90% interval for a query at `utc`, at no cost in charge.

        It is None if the node has stopped or cannot answer. `query` is as for `edge.Node.answer`.
        """
        timeline = self.board.timeline
        if not (self._node and self.board.is_running(utc)):
            return None
        wakes_at, timeline.time = timeline.time, utc
        found = self._node.answer(*query)  # type: ignore[arg-type]
        timeline.time = wakes_at
        return found

    def reports(self) -> dict[str, float]:
        """Returns its columns of nodes.csv on reports, and on the wait for its first release.

        A reading that never got its try counts as not delivered.
        """
        own = self.board.installation
        deployed = self.switches[0][1] - own.installed_at if self.switches else math.nan
        return {
            "reports": (self._delivery.scheduled + self._take_urgent())
            * own.strategy.sends_readings,
            "reports_delivered": self._delivery.heard * own.strategy.sends_readings,
            "deploy_days": 0 if own.paths else deployed / DAY_SECONDS,
        }

    def uncorrected(self) -> Floats:
        """Returns for each interval what the node's latest expert says without any readings."""
        release = self._node.release if self._node else None
        if release is None:
            return np.full(len(self.predicted), np.nan)
        minutes = (self._start + self._step * np.arange(len(self.predicted))) // 60
        steps = (release.site.usual(minute)[0] for minute in minutes.tolist())
        return np.array(list(map(release.settings.units, steps)), float)

    def _boot(self) -> Node:
        self._delivery.scheduled += self._take_urgent()
        hook = self._record if self.predicted else None
        self._node = Node(self._key, self._clock, self.storage, self._link, self._sensor, hook)
        return self._node

    def _take_urgent(self) -> int:
        if not self._node:
            return 0
        state = self._node.state
        count, state.urgent_readings = state.urgent_readings, 0
        return count

    def _note_switch(self, number: int) -> None:
        radio = self.board.radio
        if not self.switches or self.switches[-1][0] != number:
            self.switches.append((number, self.board.timeline.time))
            radio.note("release", str(number))
        self._first_use = self._first_use or (radio.wakes, radio.bytes_up, radio.bytes_down)

    def _record(
        self, utc: int, reading: float | None, mean: float, lower: float, upper: float
    ) -> None:
        slot = (utc - self._start) // self._step
        if 0 <= slot < len(self.predicted):
            self.predicted[slot] = mean
