"""What a node's radio has, whichever kind it is."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from sim.hardware.installation import Installation
from sim.power.battery import Battery
from sim.scenario import Scenario
from sim.timeline import Timeline
from sim.trace import Trace


@dataclass(frozen=True)
class Conditions:
    """The scenario, the start of the replay and the trace, which all nodes of a run share."""

    scenario: Scenario
    start_utc: int
    trace: Trace | None

    def is_out(self, utc: float) -> bool:
        """Returns whether one of the scenario's outages holds at this UTC second."""
        outages, elapsed = self.scenario.faults.outages, utc - self.start_utc
        return bool(outages) and any(each.holds(elapsed) for each in outages)


class Radio:
    """The base of a simulated radio, whose every step takes the node's time and charge.

    `load`, `hear_query` and `give_answer` serve only the strategy `dgp`.
    """

    def __init__(
        self, node: Installation, conditions: Conditions, timeline: Timeline, battery: Battery
    ) -> None:
        self.timeline, self._battery, self._conditions = timeline, battery, conditions
        self._name, self._hardware = node.post.name, node.hardware
        self._loss = conditions.scenario.faults.message_loss
        self._random = random.Random(node.seed)
        self.wakes = self.bytes_up = self.bytes_down = 0
        self.note: Callable[..., None] = self._note if conditions.trace else lambda *cells: None

    def usage(self) -> dict[str, float]:
        """Returns its columns of nodes.csv: how often it was switched on, and its bytes."""
        return {"radio_wakes": self.wakes, "bytes_up": self.bytes_up, "bytes_down": self.bytes_down}

    def settle(self) -> None:
        """Forgets any statistics from before the replay, which begins now."""

    def load(self, size: int) -> None:
        """Pays for receiving a model of `size` bytes, once. By default that is free."""

    def hear_query(self, size: int) -> bool:
        """Receives a query of `size` bytes while listening, and returns whether it came."""
        raise NotImplementedError

    def give_answer(self, size: int) -> bool:
        """Sends an answer of `size` bytes to a query, and returns whether it arrived."""
        raise NotImplementedError

    def _loses(self) -> bool:
        """Whether an outage or `message_loss` takes the next message."""
        return self._conditions.is_out(self.timeline.time) or (
            self._loss > 0 and self._random.random() < self._loss
        )

    def _note(self, *cells: object) -> None:
        assert self._conditions.trace
        self._conditions.trace.add(self.timeline.time, self._name, *cells)
