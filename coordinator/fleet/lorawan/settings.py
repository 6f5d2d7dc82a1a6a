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
    """A LoRaWAN network: its server, the nodes' modems, and how much each node may send."""

    server: Literal["things-stack", "chirpstack"] = Field(
        "things-stack", description="things-stack or chirpstack"
    )
    """The network server: The Things Stack, which runs The Things Network, or ChirpStack."""
    application: Level = Field(
        "leafcast", min_length=1, description="its id on the server; ChirpStack's is a UUID"
    )
    """The id of your application on the server. ChirpStack's ids are UUIDs."""
    region: RegionName = Field(description=f"where the nodes stand: {', '.join(REGIONS)}")
    """The LoRaWAN region in which the nodes stand."""
    modem: Literal["rak3172", "wio-e5"] = Field("rak3172", description="rak3172 or wio-e5")
    """The modem that is wired to each board."""
    data_rate: int | None = Field(None, description="fixed; left out, the network adapts it")
    """A fixed data rate, by its number in the region. If left out, a node joins at SF9, or slower
    if that fails, and the network adapts the rate."""
    url: Annotated[str, AfterValidator(_is_address_or_empty)] = Field(
        "", description="the server's MQTT interface; empty: the fleet's broker"
    )
    """The address of the server's MQTT interface, as `mqtts://HOST:PORT`. If empty, the fleet's
    broker is used."""
    username: str = Field("", description="empty: for The Things Stack, application@tenant")
    """The login at `url`. If empty, The Things Stack's is `application@tenant`."""
    password: str = Field("", repr=False, description="for The Things Stack, an API key")
    """The password at `url`. For The Things Stack it is an API key."""
    ca_file: str = Field("", description="empty: the system's authorities")
    """A PEM file in the fleet's folder, with the authority that signed the certificate at `url`. If
    empty, this computer's authorities are trusted."""
    tenant: Level = Field("ttn", description="for The Things Stack; empty on your own server")
    """The tenant on The Things Stack: `ttn` on The Things Network, and empty on a server of your
    own."""
    frequency_plan: str = Field("", description="for The Things Stack; empty: the usual one")
    """The Things Stack's id of the frequency plan, for `devices.json`. If empty, it is the region's
    usual plan."""
    device_profile: str = Field("", description="for ChirpStack: the profile's UUID")
    """The UUID of the device profile on ChirpStack, for `devices.json`."""
    sub_band: int = Field(
        2, ge=1, le=8, description="the gateways' eight channels, in US915 and AU915"
    )
    """In US915 and AU915, the group of eight channels on which the gateways listen."""
    tx_pin: Pin | None = Field(None, description="to the modem's RX; default: ESP32 17, Pico 0")
    """The GPIO number that is wired to the modem's RX. If left out, it is 17 on an ESP32 and 0 on a
    Pico."""
    rx_pin: Pin | None = Field(None, description="from the modem's TX; default: ESP32 16, Pico 1")
    """The GPIO number that is wired to the modem's TX. If left out, it is 16 on an ESP32 and 1 on a
    Pico."""
    reset_pin: Pin | None = Field(None, description="to the modem's reset, in case it hangs")
    """The GPIO number that is wired to the modem's reset. If left out, the node cannot reset a
    modem that hangs."""
    uplink_seconds_per_day: float = Field(30, gt=0, le=86_400, description="for each node")
    """The seconds for which each node may send in a day. The default is The Things Network's
    limit."""
    downlinks_per_day: int = Field(10, ge=0, le=MOST_DOWNLINKS, description="for each node")
    """The downlinks that each node may be sent in a day. The default is The Things Network's
    limit."""
    gateway_duty_cycle: float | None = Field(
        None, ge=0.001, le=1, description="of each hour, such as 0.01; default: the region's"
    )
    """The share of each hour for which a gateway may send. If left out, it is 0.01 in EU868 and
    AS923, and 0.1 elsewhere."""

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
        """The data rates and limits of this network's region."""
        return REGIONS[self.region]

    @property
    def planned_rate(self) -> int:
        """The number of the data rate that a node starts at: the fixed one, or that of SF9."""
        return self.band.usual if self.data_rate is None else self.data_rate

    def rate(self, number: int | None = None) -> Rate:
        """Returns the data rate of this number, or without one the planned rate."""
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
        """Returns what the link in edge/protocol/lorawan.py must know of this network.

        Those are the data rates, the numbers of the rates at which to try joining, and the
        milliseconds for which a node may send in a day.
        """
        band, first = self.band, self.planned_rate
        slower = range(first, band.slowest - 1, -1) if self.data_rate is None else ()
        rates = [(rate.factor, rate.khz, rate.up_bytes) for rate in band.rates]
        return rates, [first, *slower], round(1000 * self.uplink_seconds_per_day)
