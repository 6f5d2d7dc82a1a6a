"""fleet.toml's [lorawan]: a network server, the modems, and what a node may send."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from coordinator.fleet.address import Address
from coordinator.fleet.lorawan.regions import REGIONS, Rate, Region
from coordinator.tables.settings.toml import Section

if TYPE_CHECKING:
    RegionName = str
else:
    RegionName = Literal[tuple(REGIONS)]
MOST_DOWNLINKS = 100_000
Pin = Annotated[int, Field(ge=0, le=48)]


def _is_one_level(name: str) -> str:
    if len(name) > 100 or not name.isprintable() or set(name) & set("/+# "):
        raise ValueError("must be the server's id for it, with no space, '/', '+' or '#'")
    return name


def _is_address_or_empty(url: str) -> str:
    if url:
        Address(url)
    return url


Level = Annotated[str, AfterValidator(_is_one_level)]


class Network(Section):
    server: Literal["things-stack", "chirpstack"] = Field(
        "things-stack", description="things-stack or chirpstack"
    )
    application: Level = Field(
        "leafcast", min_length=1, description="its id on the server; ChirpStack's is a UUID"
    )
    region: RegionName = Field(description=f"where the nodes stand: {', '.join(REGIONS)}")
    modem: Literal["rak3172", "wio-e5"] = Field("rak3172", description="rak3172 or wio-e5")
    data_rate: int | None = Field(None, description="fixed; left out, the network adapts it")
    url: Annotated[str, AfterValidator(_is_address_or_empty)] = Field(
        "", description="the server's MQTT interface; empty: the fleet's broker"
    )
    username: str = Field("", description="empty: for The Things Stack, application@tenant")
    password: str = Field("", repr=False, description="for The Things Stack, an API key")
    ca_file: str = Field("", description="empty: the system's authorities")
    tenant: Level = Field("ttn", description="The Things Stack's; empty on a server of your own")
    frequency_plan: str = Field("", description="The Things Stack's; empty: the region's usual")
    device_profile: str = Field("", description="the id of ChirpStack's")
    sub_band: int = Field(
        2, ge=1, le=8, description="the gateways' eight channels, in US915 and AU915"
    )
    tx_pin: Pin | None = Field(None, description="to the modem's RX; default: ESP32 17, Pico 0")
    rx_pin: Pin | None = Field(None, description="from its TX; default: ESP32 16, Pico 1")
    reset_pin: Pin | None = Field(None, description="to its reset, for a modem that hangs")
    uplink_seconds_per_day: float = Field(30, gt=0, le=86_400, description="for each node")
    downlinks_per_day: int = Field(10, ge=0, le=MOST_DOWNLINKS, description="for each node")
    gateway_duty_cycle: float | None = Field(
        None, ge=0.001, le=1, description="of each hour, such as 0.01; default: the region's"
    )

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        usable = range(self.band.slowest, len(self.band.rates))
        if self.data_rate is not None and self.data_rate not in usable:
            raise ValueError(f"data_rate must be {usable[0]} to {usable[-1]} in {self.region}")
        if (self.tx_pin is None) != (self.rx_pin is None):
            raise ValueError("set both tx_pin and rx_pin, or neither")
        pins = [each for each in (self.tx_pin, self.rx_pin, self.reset_pin) if each is not None]
        if len(set(pins)) < len(pins):
            raise ValueError("tx_pin, rx_pin and reset_pin must differ")
        if self.frequency_plan and self.frequency_plan[:3] != self.band.plan[:3]:
            raise ValueError(
                f"frequency_plan must be one for {self.region}, such as {self.band.plan}"
            )
        return self

    @property
    def band(self) -> Region:
        return REGIONS[self.region]

    @property
    def planned_rate(self) -> int:
        return self.band.usual if self.data_rate is None else self.data_rate

    def rate(self, number: int | None = None) -> Rate:
        rates = self.band.rates
        return rates[self.planned_rate if number is None else min(number, len(rates) - 1)]

    @property
    def account(self) -> str:
        """The application as The Things Stack names it in topics and logins."""
        has_tenant = "@" in self.application or not self.tenant
        return self.application if has_tenant else f"{self.application}@{self.tenant}"

    def flashed(self) -> list[object]:
        """The settings that only a flash brings to a board."""
        radio = [self.region, self.sub_band * self.band.has_sub_bands, self.data_rate, self.modem]
        return [*radio, self.tx_pin, self.rx_pin, self.reset_pin, self.uplink_seconds_per_day]

    def for_link(self) -> tuple[list[tuple[int, int, int]], list[int], int]:
        """The rates, the rates of joins and the daily milliseconds of edge.protocol.lorawan."""
        band, first = self.band, self.planned_rate
        slower = range(first, band.slowest - 1, -1) if self.data_rate is None else ()
        rates = [(rate.factor, rate.khz, rate.up_bytes) for rate in band.rates]
        return rates, [first, *slower], round(1000 * self.uplink_seconds_per_day)
