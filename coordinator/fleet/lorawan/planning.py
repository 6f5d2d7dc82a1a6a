"""Says beforehand whether a setting fits a node's allowance, and how long a release takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from coordinator.fleet.lorawan.allowances import FOR_PIECES, NETWORKS_OWN, gateway_ms
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.lorawan.transport import LEAST_BYTES
from edge.contact import FOR_REPORTS
from edge.protocol.reports import HEAD_BYTES
from edge.strategies import strategy_class
from edge.units import DAY_MINUTES

_VALUE_BYTES, _CARD_BYTES, _PERIOD_BYTES, _STATUS_BYTES, _PIECE_HEAD_BYTES = 2, 7, 13, 42, 9
_INTERVALS_TO_A_TIME = 125  # an ESP32's clock must be set so often
_BETWEEN_BURSTS = 28 / 24  # days: a node that waits for more calls every four to five hours
_REPAIRS = 1.1  # of frames that are lost


@dataclass(frozen=True)
class Plan:
    """The settings that decide a node's time on the air, named as in fleet.toml."""

    strategy: str
    interval_minutes: int
    check_minutes: float
    data_rate: int

    def seconds(self, network: Network) -> float:
        """Returns an estimate of the seconds for which the node sends in a day."""
        rate, strategy = network.rate(self.data_rate), strategy_class(self.strategy)
        readings = DAY_MINUTES / self.interval_minutes
        checks = max(DAY_MINUTES / self.check_minutes, self._times())
        closing = [_PERIOD_BYTES] * (strategy.has_tolerance or strategy.withholds)
        sizes = (_CARD_BYTES, _STATUS_BYTES, *closing)
        millis = checks * sum(rate.up_ms(min(size, rate.up_bytes)) for size in sizes)
        millis += readings * strategy.usual_share * rate.up_ms(HEAD_BYTES + _VALUE_BYTES)
        if strategy.usual_share < 1 and not closing:  # the rest goes with the checks
            size = _VALUE_BYTES * readings * (1 - strategy.usual_share)
            room = rate.up_bytes - HEAD_BYTES
            frames = max(math.ceil(size / room), checks)
            millis += frames * rate.up_ms(HEAD_BYTES + math.ceil(size / frames))
        return millis / 1000 * _REPAIRS

    def fault(self, network: Network) -> str | None:
        """Returns why the plan does not fit this network's limits, or None if it does."""
        allowed = network.uplink_seconds_per_day
        if found := obstacle(network, self.data_rate):
            return found
        if (seconds := self.seconds(network)) > (room := allowed * FOR_REPORTS / 100):
            return (
                f"needs about {seconds:,.0f} s on the air a day, where reports have {room:g} of "
                f"the {allowed:g} s allowed, so readings would come late"
            )
        if (needed := math.ceil(self._times()) + 2) > network.downlinks_per_day:
            return (
                f"needs {needed} downlinks a day, to keep an ESP32's clock and take a release, "
                f"where downlinks_per_day is {network.downlinks_per_day}"
            )
        return None

    def _times(self) -> float:
        return DAY_MINUTES / (_INTERVALS_TO_A_TIME * self.interval_minutes)


def obstacle(network: Network, number: int | None) -> str | None:
    """Returns why no release can reach a node at the data rate `number`, or None if one can."""
    rate = network.rate(number)
    if rate.down_bytes < LEAST_BYTES:
        return f"can take no release, as a downlink has only {rate.down_bytes} bytes"
    if rate.down_ms(rate.down_bytes) > FOR_PIECES * gateway_ms(network):
        return "can take no release, as one frame is too long for gateway_duty_cycle"
    if network.downlinks_per_day <= NETWORKS_OWN:
        return f"can take no release unless downlinks_per_day is {NETWORKS_OWN + 1} or more"
    return None


def advice(network: Network, plan: Plan) -> str | None:
    """Returns what is wrong with a plan and the fewest changes that mend it; None if it fits."""
    if not (fault := plan.fault(network)):
        return None
    faster = range(plan.data_rate, len(network.band.rates))
    choices = product(
        (plan.strategy, "batch"),
        (
            plan.interval_minutes,
            *(each for each in (5, 15, 30, 60, 120) if each > plan.interval_minutes),
        ),
        (plan.check_minutes, max(plan.check_minutes, DAY_MINUTES)),
        faster,
    )
    changes = [
        {key: value for key, value in vars(other).items() if value != vars(plan)[key]}
        for other in (Plan(*each) for each in choices)
        if not other.fault(network)
    ]
    fewest = min(map(len, changes), default=0)
    remedies: dict[tuple[str, ...], str] = {}
    for change in (each for each in changes if len(each) == fewest):
        words = (f"{key} = {value!r}".replace("'", '"') for key, value in change.items())
        flashing = " (then flash again)" * ("data_rate" in change)
        remedies.setdefault(tuple(change), " with ".join(words) + flashing)
    return (
        f"`{plan.strategy}` every {plan.interval_minutes} minutes at data rate {plan.data_rate} "
        f"(SF{network.rate(plan.data_rate).factor}) {fault}; what fits is "
        + (", or ".join(sorted(remedies.values(), reverse=True)) or "a higher allowance")
    )


def transfer_days(
    network: Network, sizes: Sequence[tuple[int, int | None, str]]
) -> tuple[int, int]:
    """Returns the most downlinks that a node needs, and the days for all, if nothing is lost.

    `sizes` has each node's bytes, data rate and gateway.
    """
    most, loads = 0, dict.fromkeys((gateway for *_, gateway in sizes), 0.0)
    for size, number, gateway in sizes:
        rate = network.rate(number)
        room = max(rate.down_bytes, LEAST_BYTES) - _PIECE_HEAD_BYTES
        most = max(most, frames := math.ceil(size / room))
        loads[gateway] += frames * rate.down_ms(_PIECE_HEAD_BYTES + min(size, room))
    by_gateway = max(loads.values(), default=0) / (24 * FOR_PIECES * gateway_ms(network))
    days = max(most / max(network.downlinks_per_day - NETWORKS_OWN, 1), by_gateway)
    return most, math.ceil(days * _BETWEEN_BURSTS if days > 1 else days)
