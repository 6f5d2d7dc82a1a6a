"""Counts one node's charge, in millicoulombs, and says when it runs out."""

import math

from edge.units import DAY_SECONDS
from sim.hardware import Hardware
from sim.power.supply import MC_PER_MAH, Supply

CAUSES = (
    "sleep",
    "self_discharge",
    "sensor",
    "detector",
    "listening",
    "boot",
    "computing",
    "joining",
    "messages",
    "retries",
)
# Against logged runs, a charge model like this is right to between 10% and a factor of 2.
LIFE_RANGE = (0.5, 1.1)
_RESTART_SHARE = 0.02  # of the cell, so that a dark node does not flicker


class Battery:
    """The charge in one node's cell, and what it goes to. Idle currents start at `start_utc`."""

    def __init__(
        self, hardware: Hardware, supply: Supply, start_utc: int, listening_ma: float = 0
    ) -> None:
        awake = hardware["sensor.awake_share"]
        sleep_ma, awake_ma = hardware["board.sleep_ma"], hardware["board.awake_ma"]
        counting_ma = awake * (awake_ma - sleep_ma)
        charger_ma = supply.has_panel * hardware["panel.charger_ma"]
        self._steady_ma = {
            "sleep": sleep_ma + hardware["radio.sleep_ma"] + charger_ma,
            "self_discharge": supply.self_discharge_ma,
            "sensor": hardware["sensor.idle_ma"] + counting_ma,
            "detector": hardware["detector.idle_ma"],
            "listening": max(0, listening_ma - sleep_ma - counting_ma),
        }
        self._per_wake_mc = {
            "boot": hardware["board.boot_mc"] * (1 - awake),
            "computing": hardware["board.work_seconds"] * awake_ma * (1 - awake),
        }
        self._supply, self._idle_ma = supply, sum(self._steady_ma.values())
        self._most_ma = self._idle_ma + hardware.peak_ma
        self.wakes = 0
        self._radio_mc = {"joining": 0.0, "messages": 0.0, "retries": 0.0}
        self._once_mc = self._counted_mc = 0.0
        self._charge_mc, self._charge_at = supply.usable_mc, float(start_utc)
        self.safe_until = float(start_utc)  # it cannot be empty before, whatever the node does

    def spend(self, cause: str, mc: float) -> None:
        """Takes millicoulombs for the radio. `cause` is `joining`, `messages` or `retries`."""
        self._radio_mc[cause] += mc

    def count_as_once(self) -> None:
        """Books all wakes and radio use so far as a cost that will not recur.

        The first release is such a cost. It lowers the charge, but is not projected over the life.
        """
        self._once_mc += self._events_mc()
        self.wakes, self._radio_mc = 0, dict.fromkeys(self._radio_mc, 0.0)

    def empty_at(self, until: float) -> float | None:
        """Runs the charge on to `until`, and returns the UTC second of its end if that comes."""
        spent = self._once_mc + self._events_mc()
        charge, time = self._charge_mc - (spent - self._counted_mc), self._charge_at
        self._counted_mc, until = spent, max(until, time)
        for seconds, ma in self._supply.flows(time, until, self._idle_ma):
            if charge <= 0 or charge + ma * seconds <= 0:
                self._charge_mc = self.safe_until = 0
                self._charge_at = time + (charge / -ma if charge > 0 else 0)
                return self._charge_at
            charge, time = min(charge + ma * seconds, self._supply.usable_mc), time + seconds
        self._charge_mc, self._charge_at = charge, until
        self.safe_until = until + charge / self._most_ma
        return None

    def recovered_at(self, until: float) -> float:
        """Returns the UTC second at which the panel restarts a dark node; inf if not by then."""
        for seconds, ma in self._supply.flows(self._charge_at, until, 0):
            self._charge_mc += ma * seconds
            self._charge_at += seconds
            if self._charge_mc > _RESTART_SHARE * self._supply.usable_mc:
                return self._charge_at
        return math.inf

    def usage(self, seconds: float) -> dict[str, float]:
        """Returns its columns of nodes.csv, if use went on as it did in these `seconds`."""
        ma = self._steady_ma | {cause: mc / seconds for cause, mc in self._by_cause().items()}
        life, dark_days = self._supply.outlook(sum(ma.values()), self._once_mc)
        daily = {f"mah_per_day_{cause}": ma[cause] * DAY_SECONDS / MC_PER_MAH for cause in CAUSES}
        return {"wakes": self.wakes, "battery_days": life, "dark_days": dark_days} | daily

    def _by_cause(self) -> dict[str, float]:
        return {cause: mc * self.wakes for cause, mc in self._per_wake_mc.items()} | self._radio_mc

    def _events_mc(self) -> float:
        return sum(self._by_cause().values())
