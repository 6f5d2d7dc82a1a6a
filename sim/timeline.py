"""Lets code that blocks, as a board's does, run on a simpy clock.

Each node keeps its own time. It runs ahead of the others until it touches something that they
share, or passes the horizon, so most wakes cost no event at all.
"""

import math
from collections.abc import Callable, Generator, Iterable

import simpy
from greenlet import greenlet

Appointment = tuple[float, Callable[[], object]]


class Scheduler:
    """The clock that all nodes of a partition share, and the appointments that are kept on it."""

    def __init__(self, start: float) -> None:
        self.env = simpy.Environment(start)
        self.horizon = start  # no node wakes past it before the next appointment is kept

    def now(self) -> int:
        """Returns the shared time in whole UTC seconds. A node's own may be ahead of it."""
        return int(self.env.now)

    def run(self, appointments: Iterable[Appointment]) -> None:
        """Runs until every task has ended, and calls each appointment at its time.

        The appointments must be in order. Each sees all nodes as they are at its time.
        """
        self.env.process(self._keep(appointments))
        self.env.run()

    def _keep(self, appointments: Iterable[Appointment]) -> Generator[simpy.Event, None, None]:
        for self.horizon, action in appointments:
            yield self.env.timeout(max(self.horizon - self.env.now, 0))
            action()
        self.horizon = math.inf


class Timeline:
    """One node's true time, in UTC seconds. To let time pass, add to it."""

    def __init__(self, scheduler: Scheduler, time: float) -> None:
        self.time = time
        self._scheduler = scheduler

    def start(self, task: Callable[[], object]) -> None:
        """Schedules the node's program to begin at its time, in a greenlet of its own."""
        self._task = greenlet(task)
        self._schedule()

    def sleep_until(self, time: float) -> None:
        """Moves the node's time on, and waits for the others if that passes the horizon."""
        self.time = time
        if time >= self._scheduler.horizon:
            self.synchronise()

    def synchronise(self) -> None:
        """Lets the other nodes run, until all that is earlier than this time has happened."""
        self._schedule()
        self._task.parent.switch()

    def _schedule(self) -> None:
        env = self._scheduler.env
        env.timeout(max(self.time - env.now, 0)).callbacks.append(self._resume)

    def _resume(self, event: simpy.Event) -> None:
        self._task.switch()
