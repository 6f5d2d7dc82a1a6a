"""A scenario's top level, and the settings that it sweeps. sections.py has its other keys."""

from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from coordinator.errors import closest
from coordinator.tables.settings.toml import Section
from sim.hardware import KINDS, Hardware, check_overrides
from sim.scenario.sections import (
    CENTRE,
    DGP,
    MAX_GATEWAYS,
    City,
    Faults,
    Limit,
    ModelOptions,
    Network,
    Nodes,
    QueryOptions,
    Reporting,
    Strategy,
    Sweep,
    WeatherOptions,
)

__all__ = [
    "CENTRE",
    "DGP",
    "MAX_GATEWAYS",
    "MAX_READINGS",
    "City",
    "Limit",
    "Nodes",
    "Scenario",
    "Setting",
]

HISTORY_DAYS = 21  # of a generated city, to train on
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


class Setting(Section):
    """One combination of strategy, parts and sizes to simulate. It gets a row in summary.csv."""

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
    """What `leafcast simulate` runs. All keys are optional. Paths are relative to the scenario."""

    seed: int = Field(0, ge=0)
    """The seed of all random draws. One seed gives one result, on any number of cores."""
    repeats: int = Field(1, ge=1, le=100)
    """How often each setting is run, with other random draws. With more than one, `summary.csv`
    gains standard deviations in columns that end in `_sd`."""
    strategies: list[Strategy] = Field(["silent", "stream"], min_length=1)
    """The strategies to compare: `silent`, `surprise`, `delta`, `stream`, `batch`, the baseline
    `dgp`, or a `.py` file of your own."""
    city: City = City()
    """The counts that are replayed."""
    nodes: Nodes = Nodes()
    """The nodes' places and parts."""
    network: Network = Network()
    """The radio network."""
    weather: WeatherOptions = WeatherOptions()
    """The weather for panels and batteries."""
    model: ModelOptions = ModelOptions()
    """How the model is trained."""
    reporting: Reporting = Reporting()
    """When the nodes send."""
    queries: QueryOptions = QueryOptions()
    """The requests for predictions that are scored."""
    faults: Faults = Faults()
    """What goes wrong during the run."""
    figures: Annotated[dict[str, dict[str, float]], AfterValidator(check_overrides)] = Field({})
    """Your own values for any figure of `sim/hardware/catalogue.toml`, such as `idle_ma = 5` under
    `[figures.detector]`. The other parts are `board`, `sensor`, `battery`, `panel` and `radio`."""
    budget: Annotated[dict[str, Limit], AfterValidator(_measures)] = Field({})
    """Bounds on columns of `summary.csv`, such as `battery_days_min = { at_least = 730 }`. The
    command exits 1 if they are missed."""
    sweep: Sweep | None = None
    """Values to try in every combination. If left out, each of `strategies` is run with the
    scenario's own values."""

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
            and city.sites * (city.days + HISTORY_DAYS) * 1440 // city.interval_minutes
            > MAX_READINGS
        ):
            raise ValueError(
                f"the city has over {MAX_READINGS:,} readings, the limit; lower sites or days"
            )
        return self

    def settings(self) -> list[Setting]:
        """Returns each distinct combination of the values in `choices`."""
        choices = self.choices()
        rows = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
        return list(dict.fromkeys(Setting(**row) for row in rows))

    def hardware(self, setting: Setting, **own: Any) -> Hardware:
        """Returns a node's parts under a setting, overruled by its `own` in the node list."""
        parts: dict[str, Any] = {"sensor": self.nodes.sensor} | setting.model_dump() | own
        names, network = {kind: parts[kind] for kind in KINDS}, self.network
        return Hardware(
            names, parts["solar_watts"], self.figures, network.region, network.spreading_factor
        )

    def choices(self) -> dict[str, list[Any]]:
        """Returns the values to try for each field of a setting: the sweep's, or the usual."""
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
