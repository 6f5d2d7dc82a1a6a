"""The keys of a scenario. docs/simulator.md describes each."""

from functools import partial
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from coordinator.errors import closest
from coordinator.fleet.lorawan.settings import RegionName
from coordinator.fleet.settings import Minutes
from coordinator.fleet.strategies import is_file
from coordinator.model.training import MAX_BYTES, MIN_BYTES
from coordinator.tables.settings.toml import Section
from edge.strategies import NAMES
from sim.hardware import KINDS, Hardware, check_name, check_overrides

MAX_READINGS = 50_000_000
MAX_SETTINGS = 2000
MAX_GATEWAYS = 500
DGP, CENTRE = "dgp", "centre"
# The columns of summary.csv that a budget may name.
MEASURES = (
    "readings_sent",
    "radio_wakes",
    "bytes_up",
    "bytes_down",
    "battery_days",
    "battery_days_min",
    "battery_days_low",
    "dark_days",
    "delivered",
    "nodes_out_of_reach",
    "smse",
    "unanswered",
    "delay_minutes",
    "delay_minutes_mean",
    "confirm_minutes",
    "centre_unknown",
    "centre_max_geh",
    "centre_max_error",
    "deploy_days",
    "update_days",
)


def _is_strategy(choice: str) -> str:
    if choice not in (known := (*NAMES, DGP)) and not is_file(choice):
        raise ValueError(
            f"no strategy '{choice[:60]}'; the nearest is '{closest(choice, known)[0]}' "
            f"(of {', '.join(known)}, or a .py file)"
        )
    return choice


Strategy = Annotated[str, AfterValidator(_is_strategy)]
Board = Annotated[str, AfterValidator(partial(check_name, "board"))]
Sensor = Annotated[str, AfterValidator(partial(check_name, "sensor"))]
Detector = Annotated[str, AfterValidator(partial(check_name, "detector"))]
Watts = Annotated[float, Field(ge=0, le=1000)]
Battery = Annotated[str, BeforeValidator(str), AfterValidator(partial(check_name, "battery"))]
# A node list that `init` takes may name a radio in these ways too.
_RADIOS = {"wi-fi": "wifi", "lorawan": "lora", "chirpstack": "lora", "things-stack": "lora"}
RadioName = Annotated[
    str,
    AfterValidator(lambda name: _RADIOS.get(name, name)),
    AfterValidator(partial(check_name, "radio")),
]
Tolerance = Annotated[float, Field(ge=0.1, le=100)]
ExpertBytes = Annotated[int, Field(ge=MIN_BYTES, le=MAX_BYTES)]


class Position(Section):
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)

    @model_validator(mode="before")
    @classmethod
    def _is_named(cls, given: object) -> object:
        if not isinstance(given, dict | cls):
            raise ValueError("write a position as { lat = 52.5, lon = 13.4 }")
        return given


class City(Section):
    counts: str | None = None  # without it, a city is generated
    covariates: list[str] = Field([])
    days: int = Field(7, ge=1, le=3660)
    sites: int = Field(100, ge=1, le=100_000)
    centre: Position | None = None
    radius_km: float | None = Field(None, ge=0.1, le=500)
    interval_minutes: Minutes = 60
    incidents_per_site_day: float = Field(0.02, ge=0, le=10)


class Nodes(Section):
    at: str = "sites"  # or "leaves", or a node list
    held_out: float | None = Field(None, ge=0, lt=1)  # 0.2; with a node list, 0
    board: Board = "esp32-firebeetle"
    sensor: Sensor = "i2c-counter"
    detector: Detector = "none"
    battery: Battery = "18650"
    solar_watts: Watts = 0
    radio: RadioName = "wifi"


Gateways = Annotated[
    Annotated[str, Tag(" ")]
    | Annotated[list[Position], Field(min_length=1, max_length=MAX_GATEWAYS), Tag("")],
    Discriminator(lambda given: " " * isinstance(given, str)),
]


class Network(Section):
    gateways: Gateways = CENTRE
    region: RegionName = "EU868"
    channels: int = Field(8, ge=1, le=64)
    spreading_factor: int | None = Field(None, ge=7, le=12)
    capture: bool = True
    downlinks: bool = True
    tls: bool = True


class WeatherOptions(Section):
    file: str | None = None  # without it, a cautious sky


class ModelOptions(Section):
    experts: int | None = Field(None, ge=1)
    max_bytes: ExpertBytes | None = None
    retrain_days: int | None = Field(None, ge=1)


class Reporting(Section):
    tolerance_geh: Tolerance = 5
    tolerance: float | None = Field(None, gt=0)  # for levels
    interval_minutes: Minutes | None = None
    check_minutes: float = Field(1440, ge=1, le=10_080)
    spread_seconds: int = Field(300, ge=0, le=3600)


class Queries(Section):
    every_minutes: int | None = Field(None, ge=1)  # at each site that has no node
    origin: Literal["street", "centre"] = "street"


class Outage(Section):
    day: float = Field(ge=0)
    hours: float = Field(gt=0)

    def holds(self, elapsed_seconds: float) -> bool:
        return 0 <= elapsed_seconds - 86400 * self.day < 3600 * self.hours


class Faults(Section):
    failing_nodes: float = Field(0, ge=0, le=1)
    message_loss: float = Field(0, ge=0, le=0.9)
    failed_joins: float = Field(0.03, ge=0, le=0.9)
    clock_drift: float | None = Field(None, ge=0, le=0.05)
    outages: list[Outage] = Field([], max_length=1000)


class Limit(Section):
    at_least: float | None = None
    at_most: float | None = None

    def allows(self, value: float) -> bool:
        """A measure that does not exist, such as the delay of `silent`, meets no limit."""
        above = self.at_least is None or value >= self.at_least
        return above and (self.at_most is None or value <= self.at_most)


class Sweep(Section):
    strategy: list[Strategy] = Field([])
    tolerance_geh: list[Tolerance] = Field([])
    board: list[Board] = Field([])
    detector: list[Detector] = Field([])
    battery: list[Battery] = Field([])
    solar_watts: list[Watts] = Field([])
    radio: list[RadioName] = Field([])
    interval_minutes: list[Minutes] = Field([])
    max_bytes: list[ExpertBytes] = Field([])


class Setting(Section):
    """One row of a summary."""

    strategy: Strategy
    tolerance_geh: float | None  # None where the strategy has none
    board: str
    detector: str
    battery: str
    solar_watts: float
    radio: str
    interval_minutes: int | None
    max_bytes: int | None


def _measures(budget: dict[str, Limit]) -> dict[str, Limit]:
    for name in budget:
        if name not in MEASURES:
            raise ValueError(f"no measure '{name}'; the nearest is '{closest(name, MEASURES)[0]}'")
    share = budget.get("delivered", Limit())
    if max(share.at_least or 0, share.at_most or 0) > 1:
        raise ValueError("delivered is a share; write 0.95 for 95%")
    return budget


class Scenario(Section):
    seed: int = Field(0, ge=0)
    repeats: int = Field(1, ge=1, le=100)
    strategies: list[Strategy] = Field(["silent", "stream"], min_length=1)
    city: City = City()
    nodes: Nodes = Nodes()
    network: Network = Network()
    weather: WeatherOptions = WeatherOptions()
    model: ModelOptions = ModelOptions()
    reporting: Reporting = Reporting()
    queries: Queries = Queries()
    faults: Faults = Faults()
    figures: Annotated[dict[str, dict[str, float]], AfterValidator(check_overrides)] = Field({})
    budget: Annotated[dict[str, Limit], AfterValidator(_measures)] = Field({})
    sweep: Sweep | None = None

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        settings = 1
        for values in self.choices().values():
            settings *= len(values)
        if settings > MAX_SETTINGS:
            raise ValueError(f"the sweep has over {MAX_SETTINGS:,} settings, the limit; list fewer")
        city = self.city
        if (
            not city.counts
            and city.sites * (city.days + 21) * 1440 // city.interval_minutes > MAX_READINGS
        ):
            raise ValueError(
                f"the city has over {MAX_READINGS:,} readings, the limit; lower sites or days"
            )
        return self

    def settings(self) -> list[Setting]:
        choices = self.choices()
        rows = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
        return list(dict.fromkeys(Setting(**row) for row in rows))

    def hardware(self, setting: Setting, **own: Any) -> Hardware:
        """`own` is what the node list says of one node."""
        parts: dict[str, Any] = {"sensor": self.nodes.sensor} | setting.model_dump() | own
        names, network = {kind: parts[kind] for kind in KINDS}, self.network
        return Hardware(
            names, parts["solar_watts"], self.figures, network.region, network.spreading_factor
        )

    def choices(self) -> dict[str, list[Any]]:
        sweep, nodes = self.sweep or Sweep(), self.nodes
        return {
            "strategy": sweep.strategy or self.strategies,
            "tolerance_geh": sweep.tolerance_geh or [self.reporting.tolerance_geh],
            "board": sweep.board or [nodes.board],
            "detector": sweep.detector or [nodes.detector],
            "battery": sweep.battery or [nodes.battery],
            "solar_watts": sweep.solar_watts or [nodes.solar_watts],
            "radio": sweep.radio or [nodes.radio],
            "interval_minutes": sweep.interval_minutes or [self.reporting.interval_minutes],
            "max_bytes": sweep.max_bytes or [self.model.max_bytes],
        }
