"""fleet.toml: the broker, the radios, the sensor and the strategy of a fleet."""

import math
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from coordinator.errors import InputError
from coordinator.fleet.address import LOCAL_BROKER, Address
from coordinator.fleet.lorawan.settings import Network, Pin
from coordinator.fleet.store import Post
from coordinator.fleet.strategies import is_choice, nearest_choice
from coordinator.tables.settings.toml import Section
from edge.units import FEWEST_DECIMALS, MOST_DECIMALS

WIFI, LORAWAN = "wifi", "lorawan"


def _divides_a_day(minutes: int) -> int:
    if 1440 % minutes:
        raise ValueError("must divide a day, such as 15 or 60")
    return minutes


def _is_power_of_ten(step: float) -> float:
    if not math.isclose(step, 10.0 ** round(math.log10(step))):
        raise ValueError("must be a power of ten, such as 0.1")
    return step


Resolution = Annotated[
    float,
    Field(ge=10.0**-MOST_DECIMALS, le=10.0**-FEWEST_DECIMALS),
    AfterValidator(_is_power_of_ten),
]
Minutes = Annotated[int, Field(ge=1, le=1440), AfterValidator(_divides_a_day)]
Geh = Annotated[float, Field(ge=0.1, le=100)]
SpreadSeconds = Annotated[int, Field(ge=0, le=3600)]


def _is_address(url: str) -> str:
    Address(url)
    return url


def _is_strategy(choice: str) -> str:
    if not is_choice(choice):
        raise ValueError(f"it cannot be '{choice[:60]}'; {nearest_choice(choice)}")
    return choice


def _is_webhook(url: str) -> str:
    if url and not (url.startswith(("https://", "http://")) and urlsplit(url).hostname):
        raise ValueError("write it as https://HOST/PATH")
    return url


def _is_token(token: str) -> str:
    if token and not re.fullmatch(r"[\w.~+/=-]{16,512}", token, re.ASCII):
        raise ValueError("use 16 or more letters and digits, as from `openssl rand -hex 16`")
    return token


def _is_free(name: str) -> str:
    if name in (WIFI, "wi-fi", LORAWAN, "lora"):
        raise ValueError("that is the name of a radio; choose another")
    return name


NetworkName = Annotated[str, Field(pattern="^[a-z0-9-]{1,32}$"), AfterValidator(_is_free)]


class BrokerSettings(Section):
    """The MQTT broker where the commands and the Wi-Fi nodes leave messages for each other."""

    url: Annotated[str, AfterValidator(_is_address)] = Field(
        LOCAL_BROKER, description="as the boards reach it; mqtts:// for TLS"
    )
    """The broker's address as the boards reach it: `mqtt://HOST:PORT`, or `mqtts://HOST:PORT` for
    TLS."""
    ca_file: str = Field(
        "", description="the PEM certificate that signed the broker's; empty: the fleet's own"
    )
    """A PEM file in the fleet's folder, with the authority that signed the broker's certificate. If
    empty, the fleet is its own authority. With `username` and TLS, boards need this file."""
    cleartext: bool = Field(False, description="true allows mqtt:// beyond this computer")
    """Allows `mqtt://` to another computer, which sends passwords and readings unencrypted."""
    letters: int = Field(
        32, ge=1, le=255, description="messages of reports that wait for each node"
    )
    """How many full messages of reports the broker keeps for each node, at about 350 readings each.
    Lower it if the broker limits retained messages."""
    username: str = Field("", description="only for a broker that Leafcast does not start")
    """The login for a broker of your own. If empty, Leafcast makes a login for each node."""
    password: str = Field("", repr=False)
    """The password that goes with `username`."""


class WifiSettings(Section):
    """The Wi-Fi network that the boards join."""

    ssid: str = Field("", description="empty: the boards use no radio")
    """The network's name. If empty, the boards use no Wi-Fi."""
    password: str = Field("", repr=False)
    """The network's password."""
    ntp_host: str = "pool.ntp.org"
    """The time server that a board asks at each contact."""


class SensorSettings(Section):
    """What a board measures with, and what it does with each prediction."""

    kind: str = Field("i2c-counter", description="or pin-counter, none, or a .py file of your own")
    """`i2c-counter` (a PCF8593 or PCF8583), `pin-counter`, `none`, or a `.py` file in the fleet's
    folder that defines a class `Sensor`."""
    sda: Pin = Field(4, description="the i2c-counter's pins and address")
    """The GPIO number of the `i2c-counter`'s data line."""
    scl: Pin = 5
    """The GPIO number of the `i2c-counter`'s clock line."""
    address: int = Field(0x51, ge=8, le=0x77)
    """The I2C address of the `i2c-counter`. 81 is 0x51."""
    pin: Pin = Field(14, description="the pin-counter's input")
    """The GPIO number on which the `pin-counter` counts falling edges."""
    debounce_ms: int = Field(50, ge=0, le=10_000)
    """The `pin-counter` ignores edges for so many milliseconds after each one that it counts."""
    battery_pin: Pin | None = Field(None, description="an ADC pin behind a divider")
    """The GPIO number of an analogue input that is wired to the battery through a voltage divider.
    If left out, the node reports no voltage."""
    battery_divider: float = Field(2, gt=0, le=100)
    """The battery's voltage divided by the voltage at `battery_pin`."""
    hook: str = Field("", description="a .py file with on_prediction; empty: print on serial")
    """A `.py` file in the fleet's folder whose `on_prediction` is called with each prediction. If
    empty, the node prints each prediction on its serial line."""


class Reporting(Section):
    """Which readings the nodes send, and when.

    These keys travel with each release, so `deploy` applies them. A board's other settings are part
    of its firmware.
    """

    strategy: Annotated[str, AfterValidator(_is_strategy)] = Field(
        "silent", description="or surprise, stream, batch, delta, or a .py file of your own"
    )
    """The rule for sending readings: `silent`, `surprise`, `delta`, `stream`, `batch`, or a `.py`
    file in the fleet's folder."""
    tolerance_geh: Geh = Field(5, description="for surprise and delta, on counts")
    """Under `surprise` and `delta`, a count is sent if it misses the expected value by this GEH or
    more."""
    tolerance: float | None = Field(
        None, gt=0, description="the same for levels, in their unit; default: twice their noise"
    )
    """The tolerance for levels, such as temperatures, in their own unit. If left out, it is twice
    the noise in the training data."""
    quantity: Literal["count", "level"] | None = Field(
        None, description="count or level; default: as the model found"
    )
    """Whether readings are counts, which add up over an interval, or levels, which do not. If left
    out, they are what `train` found."""
    resolution: Resolution | None = Field(
        None, description="of levels, such as 0.1; default: the model's"
    )
    """The step to which levels are rounded, a power of ten such as 0.1. If left out, it is the step
    of the training data."""
    interval_minutes: Minutes | None = Field(None, description="default: the model's, or 60")
    """The minutes between two readings, which must divide a day. If left out, it is the model's
    interval, or 60 for a model without time."""
    value_minutes: Minutes | None = Field(
        None, description="what a model without time counts, such as 1440; default: the interval"
    )
    """For a model without time: the minutes that one of its values counts, such as 1440 for
    vehicles a day. If left out, a value counts one interval."""
    check_minutes: float = Field(
        1440, ge=1 / 60, le=10_080, description="minutes between checks for a release"
    )
    """The minutes between two checks, at which a node reports its status and looks for a new
    release."""
    spread_seconds: SpreadSeconds = Field(
        300, description="each node calls up to so long after its reading"
    )
    """Each node waits a fixed time of up to so many seconds between a reading and its report, so
    that the nodes do not all call at once. It never waits over a third of an interval."""


class HealthSettings(Section):
    """When a node's battery raises an alert."""

    empty_volts: float = Field(
        3.3, ge=0.5, le=60, description="of the battery: 3.3 for Li-ion, 2.9 for LiFePO4"
    )
    """The voltage at which the battery is empty: 3.3 for a Li-ion cell, 2.9 for LiFePO4. The
    problem `battery_low` starts 6% above it."""
    warning_days: float = Field(30, ge=0, le=365, description="days of warning before it is empty")
    """The problem `battery_falling` starts so many days before the battery is expected to be
    empty."""


class ServeSettings(Section):
    """Where `leafcast serve` sends alerts, and who may read its page and API."""

    webhook: Annotated[str, AfterValidator(_is_webhook)] = Field(
        "", repr=False, description="an https:// address that is told of each alert"
    )
    """The URL to which each alert is posted as JSON. If empty, no alert is sent."""
    token: Annotated[str, AfterValidator(_is_token)] = Field(
        "", repr=False, description="needed to listen beyond this computer"
    )
    """A secret of 16 or more characters that every request must give. It is required for listening
    on any address but loopback."""


class Retraining(Section):
    """How `leafcast serve` retrains the model on the collected readings."""

    every_days: float | None = Field(
        None, ge=1, description="such as 7; default: `serve` does not retrain"
    )
    """The days between two retrainings. If left out, the service does not retrain."""
    counts: list[str] = Field(
        [], max_length=100, description="files beside this one that the model was trained on"
    )
    """The count files that the model was trained on, in the fleet's folder. Retraining adds the
    collected readings to them."""


class FleetSettings(Section):
    """The settings of one fleet, in the file `fleet.toml` that `leafcast init` writes."""

    version: Literal[1] = 1
    """The version of this file's format."""
    radio: Literal["wifi"] | None = None
    """Set it to `wifi` to keep nodes on Wi-Fi unless the node list gives them a radio. If left out,
    such nodes use `[lorawan]` where that section exists."""
    broker: BrokerSettings = BrokerSettings()
    """The MQTT broker."""
    wifi: WifiSettings = WifiSettings()
    """The boards' Wi-Fi network."""
    sensor: SensorSettings = SensorSettings()
    """The boards' sensor, battery pin and hook."""
    reporting: Reporting = Reporting()
    """Which readings the nodes send, and when."""
    health: HealthSettings = HealthSettings()
    """The limits for battery alerts."""
    serve: ServeSettings = ServeSettings()
    """The service's webhook and token."""
    retraining: Retraining = Retraining()
    """The schedule and the counts for retraining."""
    lorawan: Network | None = None
    """The fleet's LoRaWAN network. If left out, the nodes use Wi-Fi or one of `networks`."""
    networks: dict[NetworkName, Network] = Field({})
    """Further LoRaWAN networks, each in a section `[networks.NAME]` with the keys of `[lorawan]`.
    The node list's column `radio` puts a node on one by its name."""

    @property
    def all_networks(self) -> dict[str, Network]:
        """Every LoRaWAN network by name, where that of `[lorawan]` is called `lorawan`."""
        return self.networks | ({LORAWAN: self.lorawan} if self.lorawan else {})

    def network_of(self, post: Post) -> str:
        """The name of a node's LoRaWAN network; empty on Wi-Fi."""
        names: dict[str, str] = {each.server: name for name, each in self.all_networks.items()}
        names |= {name: name for name in self.all_networks} | {WIFI: "", "wi-fi": ""}
        names |= dict.fromkeys(["", "lora"], LORAWAN) if self.lorawan else {"": ""}
        names |= {"": ""} if self.radio else {}
        if (radio := post.radio.casefold()) in names:
            return names[radio]
        section = f"networks.{radio}" if self.lorawan and radio.isascii() else LORAWAN
        raise InputError(
            f"node '{post.name}' has the radio '{post.radio}', and fleet.toml has only "
            f"{', '.join([WIFI, *self.all_networks])}; name one of those, or add a section "
            f"[{section}] and run `init` again"
        )
