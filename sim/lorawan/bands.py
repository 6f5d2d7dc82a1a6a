"""What the radios of each region can hear and may send, with The Things Network's windows."""

import math
from dataclasses import dataclass

from coordinator.fleet.lorawan.regions import Rate

# dBm at 125 kHz for spreading factors 7 to 12, from the datasheets of the SX1301 and the SX1272.
_AT_GATEWAYS = (-130, -132.5, -135, -137.5, -140, -142.5)
_AT_NODES = (-124, -127, -130, -133, -135, -137)


def gateway_sensitivity(factor: int, khz: int) -> float:
    """Returns the weakest signal, in dBm, that a gateway hears at this modulation."""
    return _AT_GATEWAYS[factor - 7] + 10 * math.log10(khz / 125)


@dataclass(frozen=True)
class Window:
    """How a gateway sends in a receive window."""

    factor: int
    khz: int
    most_bytes: int
    dbm: float

    @property
    def most_loss_db(self) -> float:
        """The greatest path loss, in dB, at which a node still hears the gateway."""
        return self.dbm - _AT_NODES[self.factor - 7] - 10 * math.log10(self.khz / 125)


@dataclass(frozen=True)
class Band:
    """How the gateways of one region send in a node's two receive windows."""

    hertz: int  # of the first channel
    first_dbm: float
    second: Window
    has_duty_cycle: bool = False
    second_duty_cycle: float = 0  # where the second window has a sub-band of its own

    def first(self, rate: Rate) -> Window:
        """Returns the first receive window after an uplink at this rate."""
        return Window(rate.factor, rate.down_khz, rate.down_bytes, self.first_dbm)


BANDS = {
    "EU868": Band(868_100_000, 14, Window(9, 125, 115, 27), True, 0.1),
    "US915": Band(903_900_000, 27, Window(12, 500, 53, 27)),
    "AU915": Band(916_800_000, 27, Window(12, 500, 53, 27)),
    "AS923": Band(923_200_000, 14, Window(10, 125, 51, 14), True),
    "IN865": Band(865_062_500, 27, Window(10, 125, 51, 27)),
    "KR920": Band(922_100_000, 14, Window(12, 125, 51, 14)),
}
