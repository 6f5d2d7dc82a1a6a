"""The LoRaWAN regions. Where a limit depends on the server's settings, the lower one stands."""

from dataclasses import dataclass

from edge.protocol.lorawan import FRAMING_BYTES, air_us


@dataclass(frozen=True)
class Rate:
    """A data rate: its spreading factor, and its bandwidth and largest payload each way.

    The figures for downlinks are those of the first receive window.
    """

    factor: int
    khz: int
    up_bytes: int
    down_bytes: int
    down_khz: int = 125

    def up_ms(self, size: int) -> float:
        """Returns the milliseconds on the air of an uplink with `size` bytes of payload."""
        return air_us(FRAMING_BYTES + size, self.factor, self.khz) / 1000

    def down_ms(self, size: int) -> float:
        """Returns the milliseconds on the air of a downlink with `size` bytes of payload."""
        return air_us(FRAMING_BYTES + size, self.factor, self.down_khz) / 1000


@dataclass(frozen=True)
class Region:
    """The data rates and limits that LoRaWAN has in one part of the world."""

    rates: tuple[Rate, ...]  # by their number
    duty_cycle: float  # of a gateway. Where the law has none, it still hears nothing as it sends
    plan: str  # The Things Stack's name for its frequencies
    slowest: int = 0  # a limit on a frame's length in time forbids those below
    has_sub_bands: bool = False

    @property
    def usual(self) -> int:
        """The number of the data rate at SF9, which is assumed until the network has chosen."""
        return [rate.factor for rate in self.rates].index(9)

    def number_of(self, factor: int, khz: int) -> int:
        """Returns the number of the data rate with this spreading factor and bandwidth.

        A modulation that the table lacks counts as SF7 at 125 kHz.
        """
        kinds = [(rate.factor, rate.khz) for rate in self.rates]
        return kinds.index((factor, khz)) if (factor, khz) in kinds else kinds.index((7, 125))


def _from_sf12(*sizes: int) -> tuple[Rate, ...]:
    return tuple(Rate(12 - i, 125, size, size) for i, size in enumerate(sizes))


def _answered_wide(factor: int, *sizes: tuple[int, int]) -> tuple[Rate, ...]:
    return tuple(Rate(factor - i, 125, up, down, 500) for i, (up, down) in enumerate(sizes))


_EUROPEAN = _from_sf12(51, 51, 51, 115, 222, 222)
_AMERICAN = _answered_wide(10, (11, 222), (53, 222), (125, 222), (222, 222))
_WIDE = (Rate(8, 500, 222, 222, 500),)
REGIONS = {
    "EU868": Region(_EUROPEAN, 0.01, "EU_863_870_TTN"),
    "US915": Region(_AMERICAN + _WIDE, 0.1, "US_902_928_FSB_2", has_sub_bands=True),
    "AU915": Region(
        _answered_wide(12, (51, 53), (51, 129)) + _AMERICAN + _WIDE,
        0.1,
        "AU_915_928_FSB_2",
        slowest=2,
        has_sub_bands=True,
    ),
    "AS923": Region(_from_sf12(51, 51, 11, 53, 125, 222), 0.01, "AS_920_923", slowest=2),
    "IN865": Region(_EUROPEAN, 0.1, "IN_865_867"),
    "KR920": Region(_EUROPEAN, 0.1, "KR_920_923_TTN"),
}
