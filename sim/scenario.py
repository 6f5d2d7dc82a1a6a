"""A scenario file. docs/simulator.md describes every key."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from coordinator.errors import InputError, closest
from coordinator.fleet.settings import Minutes
from coordinator.model.training import MAX_BYTES, MIN_BYTES
from coordinator.tables.toml import Section, read_toml
from edge.strategies import NAMES, strategy_class
from sim.hardware import Hardware, check_name, check_overrides

MAX_READINGS = 50_000_000
MAX_SETTINGS = 2000
# The columns of summary.csv that a budget may name.
MEASURES = (
    "readings_sent",
    "radio_wakes",
    "bytes_up",
    "bytes_down",
    "battery_days",
    "battery_days_min",
    "battery_days_low",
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

_TOLERANT = [name for name in NAMES if strategy_class(name).has_tolerance]
if TYPE_CHECKING:
    Strategy = str
else:
    Strategy = Literal[(*NAMES, "dgp")]
Board = Annotated[str, AfterValidator(partial(check_name, "board"))]
Sensor = Annotated[str, AfterValidator(partial(check_name, "sensor"))]
Battery = Annotated[str, BeforeValidator(str), AfterValidator(partial(check_name, "battery"))]
RadioName = Annotated[str, AfterValidator(partial(check_name, "radio"))]
Tolerance = Annotated[float, Field(ge=0.1, le=100)]
ExpertBytes = Annotated[int, Field(ge=MIN_BYTES, le=MAX_BYTES)]


class City(Section):
    counts: str | None = None  # without it, a city is generated
    covariates: list[str] = Field([])
    days: int = Field(7, ge=1, le=3660)
    sites: int = Field(100, ge=1, le=100_000)
    interval_minutes: Minutes = 60
    incidents_per_site_day: float = Field(0.02, ge=0, le=10)


class Nodes(Section):
    at: str = "sites"  # or "leaves", or a node list
    held_out: float | None = Field(None, ge=0, lt=1)  # 0.2; with a node list, 0
    board: Board = "esp32-firebeetle"
    sensor: Sensor = "i2c-counter"
    battery: Battery = "18650"
    radio: RadioName = "wifi"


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

    def span(self, start_utc: int) -> tuple[float, float]:
        begins = start_utc + 86400 * self.day
        return begins, begins + 3600 * self.hours


class Faults(Section):
    failing_nodes: float = Field(0, ge=0, le=1)
    message_loss: float = Field(0, ge=0, le=0.9)
    outages: list[Outage] = Field([])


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
    battery: list[Battery] = Field([])
    radio: list[RadioName] = Field([])
    interval_minutes: list[Minutes] = Field([])
    max_bytes: list[ExpertBytes] = Field([])


class Setting(Section):
    """One row of a summary."""

    strategy: Strategy
    tolerance_geh: float | None  # None where the strategy has none
    board: str
    battery: str
    radio: str
    interval_minutes: int | None
    max_bytes: int | None


def _measures(budget: dict[str, Limit]) -> dict[str, Limit]:
    for name in budget:
        if name not in MEASURES:
            raise ValueError(f"no measure '{name}'; the nearest is '{closest(name, MEASURES)[0]}'")
    return budget


class Scenario(Section):
    seed: int = Field(0, ge=0)
    repeats: int = Field(1, ge=1, le=100)
    strategies: list[Strategy] = Field(["silent", "stream"], min_length=1)
    city: City = City()
    nodes: Nodes = Nodes()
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
        for values in self._choices().values():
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
        choices = self._choices()
        found = []
        for values in product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            if chosen["strategy"] not in _TOLERANT:
                chosen["tolerance_geh"] = None
            found.append(Setting(**chosen))
        return list(dict.fromkeys(found))

    def hardware(self, setting: Setting) -> Hardware:
        return Hardware(
            setting.board, self.nodes.sensor, setting.battery, setting.radio, self.figures
        )

    def _choices(self) -> dict[str, list[Any]]:
        sweep, nodes = self.sweep or Sweep(), self.nodes
        return {
            "strategy": sweep.strategy or self.strategies,
            "tolerance_geh": sweep.tolerance_geh or [self.reporting.tolerance_geh],
            "board": sweep.board or [nodes.board],
            "battery": sweep.battery or [nodes.battery],
            "radio": sweep.radio or [nodes.radio],
            "interval_minutes": sweep.interval_minutes or [self.reporting.interval_minutes],
            "max_bytes": sweep.max_bytes or [self.model.max_bytes],
        }


def read_scenario(path: Path) -> Scenario:
    """Files that it names are relative to it."""
    scenario = read_toml(path, Scenario)
    city, nodes = scenario.city, scenario.nodes
    if city.counts:
        city = city.model_copy(update={"counts": str(path.parent / city.counts)})
    if nodes.at not in ("sites", "leaves"):
        if not Path(nodes.at).suffix:
            nearest = closest(nodes.at, ["sites", "leaves"])[0]
            raise InputError(f"{path}: nodes.at cannot be '{nodes.at}'; the nearest is '{nearest}'")
        nodes = nodes.model_copy(update={"at": str(path.parent / nodes.at)})
    return scenario.model_copy(update={"city": city, "nodes": nodes})
