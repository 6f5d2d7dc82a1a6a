"""A simulated board without its program: its time, its battery and its radio."""

import math

from edge.units import DAY_SECONDS
from sim.hardware.installation import Installation
from sim.lorawan.bands import BANDS
from sim.lorawan.radio import LoraRadio
from sim.power.battery import Battery
from sim.radios.medium import Medium
from sim.radios.radio import Conditions, Radio
from sim.radios.wifi import WifiRadio
from sim.timeline import Scheduler, Timeline


def medium_for(nodes: list[Installation], conditions: Conditions) -> Medium:
    """Returns the air that these nodes share, with the scenario's region and channels."""
    network = conditions.scenario.network
    duty_cycle = next((each.hardware.duty_cycle for each in nodes if each.paths), 1)
    return Medium(BANDS[network.region], network.channels, duty_cycle, network.capture)


class Board:
    """One node's timeline, battery and radio, and the times at which it stops."""

    def __init__(
        self,
        installation: Installation,
        conditions: Conditions,
        scheduler: Scheduler,
        medium: Medium,
        listening_ma: float = 0,
    ) -> None:
        self.installation, self._start = installation, conditions.start_utc
        self.timeline = Timeline(scheduler, installation.installed_at)
        self.battery = Battery(
            installation.hardware, installation.supply, self._start, listening_ma
        )
        parts = installation, conditions, self.timeline, self.battery
        self.radio: Radio = LoraRadio(*parts, medium) if installation.paths else WifiRadio(*parts)
        self._stops: list[tuple[float, float]] = []  # from and until

    def is_running(self, utc: float) -> bool:
        """Returns whether this UTC second is outside the board's latest stop."""
        return not any(start <= utc < end for start, end in self._stops[-1:])

    def sleep_until(self, utc: float, end: float) -> bool:
        """Sleeps until `utc`, and returns False if the board fails or goes dark on the way.

        Its time is then that of its restart, or infinite if none comes before `end`.
        """
        battery, timeline, fails_at = self.battery, self.timeline, self.installation.fails_at
        empty_at = battery.empty_at(min(utc, fails_at)) if utc >= battery.safe_until else None
        if empty_at is None and utc < fails_at:
            timeline.sleep_until(utc)
            return True
        stop = max(fails_at if empty_at is None else empty_at, timeline.time)
        restart = math.inf if empty_at is None else battery.recovered_at(min(end, fails_at))
        timeline.sleep_until(stop)
        self.radio.note("stop", "failed" if empty_at is None else "dark")
        self._stops.append((stop, restart))
        if restart < end:
            timeline.sleep_until(max(restart, stop))
            self.radio.note("restart")
        else:
            timeline.time = math.inf
        return False

    def usage(self, end: float) -> dict[str, float]:
        """Returns its columns of nodes.csv on radio and charge, for a replay up to `end`."""
        stops = [(start, min(until, end)) for start, until in self._stops if start < end]
        running = end - self._start - sum(until - max(start, self._start) for start, until in stops)
        stopped = {"stopped_on_day": (stops[0][0] - self._start) / DAY_SECONDS} if stops else {}
        return self.radio.usage() | self.battery.usage(max(running, 1)) | stopped
