"""fleet.toml: the broker, the Wi-Fi, the sensor and the strategy of a fleet."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from coordinator.errors import InputError
from coordinator.tables.toml import Section

LOCAL_BROKER = "mqtt://127.0.0.1:1883"
WIFI_MESSAGE_BYTES = 512
Strategy = Literal["silent", "surprise", "stream", "batch", "delta"]


def _divides_a_day(minutes: int) -> int:
    if 1440 % minutes:
        raise ValueError("must divide a day, such as 15 or 60")
    return minutes


Minutes = Annotated[int, Field(ge=1, le=1440), AfterValidator(_divides_a_day)]


class Address:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            parts, port = urlsplit(""), None
        if parts.username or parts.password:
            raise InputError("put the broker's username and password in fleet.toml, not in its URL")
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname:
            raise InputError("write the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")
        self.tls = parts.scheme == "mqtts"
        self.host = parts.hostname
        self.port = port or (8883 if self.tls else 1883)


def _is_address(url: str) -> str:
    Address(url)
    return url


class BrokerSettings(Section):
    url: Annotated[str, AfterValidator(_is_address)] = LOCAL_BROKER
    # For a broker of your own. Leafcast's broker gives each node a password from its key.
    username: str = ""
    password: str = Field("", repr=False)
    ca_file: str = ""


class WifiSettings(Section):
    ssid: str = ""
    password: str = Field("", repr=False)
    ntp_host: str = "pool.ntp.org"


class SensorSettings(Section):
    kind: str = "i2c-counter"  # or "pin-counter", "none", or a .py file with a class `Sensor`
    sda: int = Field(4, ge=0, le=48)
    scl: int = Field(5, ge=0, le=48)
    address: int = Field(0x51, ge=8, le=0x77)
    pin: int = Field(14, ge=0, le=48)
    debounce_ms: int = Field(50, ge=0, le=10_000)
    battery_pin: int | None = Field(None, ge=0, le=48)
    battery_divider: float = Field(2, gt=0, le=100)
    hook: str = ""  # a .py file with a function `on_prediction`


class Reporting(Section):
    strategy: Strategy = "silent"
    tolerance_geh: float = Field(5, ge=0.1, le=100)
    interval_minutes: Minutes | None = None  # the model's, or 60
    value_minutes: Minutes | None = None  # what a value of a model without time counts
    check_minutes: float = Field(1440, ge=1 / 60, le=10_080)


class FleetSettings(Section):
    version: Literal[1] = 1
    broker: BrokerSettings = BrokerSettings()
    wifi: WifiSettings = WifiSettings()
    sensor: SensorSettings = SensorSettings()
    reporting: Reporting = Reporting()


TEMPLATE = """\
version = 1

[broker]
url = {url}  # as the boards reach it; mqtts:// for TLS
# ca_file = "ca.pem"  # the certificate that the broker's must be signed by
# username = ""  # only for a broker that Leafcast does not start
# password = ""

[wifi]
ssid = ""  # empty: the boards use no radio
password = ""

[sensor]
kind = "i2c-counter"  # or "pin-counter", "none", or your own "sensor.py"
sda = 4
scl = 5
# hook = "hook.py"  # gets each prediction; without it they are printed on serial

[reporting]  # travels with each release
strategy = "silent"  # or "surprise", "stream", "batch", "delta"
tolerance_geh = 5
check_minutes = 1440
"""
