"""fleet.toml: the broker, the radios, the sensor and the strategy of a fleet."""

import json
import math
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from coordinator.errors import InputError
from coordinator.fleet.address import LOCAL_BROKER, Address
from coordinator.fleet.lorawan.settings import Network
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
    url: Annotated[str, AfterValidator(_is_address)] = Field(
        LOCAL_BROKER, description="as the boards reach it; mqtts:// for TLS"
    )
    ca_file: str = Field(
        "", description="the PEM certificate that signed the broker's; empty: the fleet's own"
    )
    cleartext: bool = Field(False, description="true allows mqtt:// beyond this computer")
    letters: int = Field(
        32, ge=1, le=255, description="messages of reports that wait for each node"
    )
    username: str = Field("", description="only for a broker that Leafcast does not start")
    password: str = Field("", repr=False)


class WifiSettings(Section):
    ssid: str = Field("", description="empty: the boards use no radio")
    password: str = Field("", repr=False)
    ntp_host: str = "pool.ntp.org"


class SensorSettings(Section):
    kind: str = Field("i2c-counter", description="or pin-counter, none, or a .py file of your own")
    sda: int = Field(4, ge=0, le=48, description="the i2c-counter's pins and address")
    scl: int = Field(5, ge=0, le=48)
    address: int = Field(0x51, ge=8, le=0x77)
    pin: int = Field(14, ge=0, le=48, description="the pin-counter's")
    debounce_ms: int = Field(50, ge=0, le=10_000)
    battery_pin: int | None = Field(None, ge=0, le=48, description="an ADC pin behind a divider")
    battery_divider: float = Field(2, gt=0, le=100)
    hook: str = Field("", description="a .py file with on_prediction; empty: print on serial")


class Reporting(Section):
    """These travel with each release. A board's other settings are part of its firmware."""

    strategy: Annotated[str, AfterValidator(_is_strategy)] = Field(
        "silent", description="or surprise, stream, batch, delta, or a .py file of your own"
    )
    tolerance_geh: float = Field(5, ge=0.1, le=100, description="for surprise and delta, on counts")
    tolerance: float | None = Field(
        None, gt=0, description="the same for levels, in their unit; default: twice their noise"
    )
    quantity: Literal["count", "level"] | None = Field(
        None, description="count or level; default: as the model found"
    )
    resolution: Resolution | None = Field(
        None, description="of levels, such as 0.1; default: the model's"
    )
    interval_minutes: Minutes | None = Field(None, description="default: the model's, or 60")
    value_minutes: Minutes | None = Field(
        None, description="what a model without time counts, such as 1440; default: the interval"
    )
    check_minutes: float = Field(
        1440, ge=1 / 60, le=10_080, description="between checks for a release"
    )
    spread_seconds: int = Field(
        300, ge=0, le=3600, description="each node calls up to so long after its reading"
    )


class HealthSettings(Section):
    empty_volts: float = Field(
        3.3, ge=0.5, le=60, description="of the battery: 3.3 for Li-ion, 2.9 for LiFePO4"
    )
    warning_days: float = Field(30, ge=0, le=365, description="warn so long before it is empty")


class ServeSettings(Section):
    webhook: Annotated[str, AfterValidator(_is_webhook)] = Field(
        "", repr=False, description="an https:// address that is told of each alert"
    )
    token: Annotated[str, AfterValidator(_is_token)] = Field(
        "", repr=False, description="needed to listen beyond this computer"
    )


class Retraining(Section):
    every_days: float | None = Field(
        None, ge=1, description="such as 7; default: `serve` does not retrain"
    )
    counts: list[str] = Field(
        [], max_length=100, description="files beside this one that the model was trained on"
    )


class FleetSettings(Section):
    version: Literal[1] = 1
    radio: Literal["wifi"] | None = None  # for nodes whose list names none, in spite of [lorawan]
    broker: BrokerSettings = BrokerSettings()
    wifi: WifiSettings = WifiSettings()
    sensor: SensorSettings = SensorSettings()
    reporting: Reporting = Reporting()
    health: HealthSettings = HealthSettings()
    serve: ServeSettings = ServeSettings()
    retraining: Retraining = Retraining()
    lorawan: Network | None = None
    networks: dict[NetworkName, Network] = Field({})

    @property
    def all_networks(self) -> dict[str, Network]:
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


def as_toml(settings: FleetSettings) -> str:
    """Every key with its description. Those that are not set are commented out."""
    sections: dict[str, Section | None]
    sections = {name: each for name, each in settings if isinstance(each, Section)}
    sections |= {LORAWAN: settings.lorawan}
    sections |= {f"networks.{name}": each for name, each in settings.networks.items()}
    lines = [f"version = {settings.version}", *[f'radio = "{WIFI}"'] * bool(settings.radio)]
    for name, section in sections.items():
        lines += ["", *(section_lines(name, section) if section else _UNUSED_LORAWAN)]
    return "\n".join([*lines, ""])


def section_lines(name: str, section: Section) -> list[str]:
    lines = [f"[{name}]"]
    for key, field in type(section).model_fields.items():
        value = getattr(section, key)
        line = f"# {key} =" if value is None else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        lines.append(f"{line}  # {field.description}" if field.description else line)
    return lines


_UNUSED_LORAWAN = [
    f"# {line}"
    for line in section_lines(LORAWAN, Network(region="EU868"))
    if not line.startswith("#")
][:5]
