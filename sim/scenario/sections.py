"""The sections of a scenario. docs/reference/settings.md is generated from their docstrings."""

from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from coordinator.errors import closest
from coordinator.fleet.lorawan.settings import RegionName
from coordinator.fleet.settings import Geh, Minutes, SpreadSeconds
from coordinator.fleet.strategies import is_file
from coordinator.model.training import MAX_BYTES, MIN_BYTES
from coordinator.tables.settings.toml import Section
from edge.strategies import NAMES
from sim.hardware import check_name

MAX_GATEWAYS = 500
DGP, CENTRE = "dgp", "centre"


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
ExpertBytes = Annotated[int, Field(ge=MIN_BYTES, le=MAX_BYTES)]


class Position(Section):
    """A place, written as `{ lat = 52.5, lon = 13.4 }`."""

    lat: float = Field(ge=-90, le=90)
    """The latitude in WGS84 degrees."""
    lon: float = Field(ge=-180, le=180)
    """The longitude in WGS84 degrees."""

    @model_validator(mode="before")
    @classmethod
    def _is_named(cls, given: object) -> object:
        if not isinstance(given, dict | cls):
            raise ValueError("write a position as { lat = 52.5, lon = 13.4 }")
        return given


class City(Section):
    """The counts that are replayed: your own, or those of a generated city."""

    counts: str | None = None
    """A counts table, as `leafcast import` writes it. If left out, a city is generated."""
    covariates: list[str] = Field([])
    """The columns of the counts that describe a site to the model, such as `road_class`."""
    days: int = Field(7, ge=1, le=3660)
    """How many days are simulated. They are the last days of the counts, and the earlier ones train
    the model."""
    sites: int = Field(100, ge=1, le=100_000)
    """The number of counted sites in a generated city."""
    centre: Position | None = None
    """The middle of a generated city. If left out, it is at 50° N, 10° E."""
    radius_km: float | None = Field(None, ge=0.1, le=500)
    """The radius of a generated city in kilometres. If left out, the city is a square that grows
    with `sites`."""
    interval_minutes: Minutes = 60
    """The minutes that one count covers, in a generated city or in counts without time."""
    incidents_per_site_day: float = Field(0.02, ge=0, le=10)
    """The mean number of traffic incidents a day at each site of a generated city."""


class Nodes(Section):
    """Where the nodes stand and what they are made of. A node list may overrule the parts."""

    at: str = "sites"
    """`sites` puts a node at each counted site, and `leaves` puts one in each cell of the model.
    Anything else is the file of a node list."""
    held_out: float | None = Field(None, ge=0, lt=1)
    """The share of sites that get no node and take no part in training, so that they can test the
    predictions. If left out, it is 0.2, or 0 with a node list."""
    board: Board = "esp32-firebeetle"
    """`esp32-firebeetle`, `esp32-devkit` or `pico-w`."""
    sensor: Sensor = "i2c-counter"
    """What counts the detector's pulses: `i2c-counter` or `pin-counter`. With `none`, the nodes
    still get readings, at no cost in charge."""
    detector: Detector = "none"
    """What notices the vehicles: `radar`, `motion-radar`, `magnetometer`, `passive-infrared` or
    `tube`. With `none`, no detector's current is counted."""
    battery: Battery = "18650"
    """`18650`, `2x18650`, `4x18650`, `lipo-1300`, `lifepo4-26650`, `aa-lithium` or `ls26500`."""
    solar_watts: Watts = 0
    """The rated power of each node's solar panel in watts, or 0 for no panel."""
    radio: RadioName = "wifi"
    """`wifi` or `lora`. `lora-sf7` and `lora-sf12` are LoRa at a fixed spreading factor."""


Gateways = Annotated[
    Annotated[str, Tag(" ")]
    | Annotated[list[Position], Field(min_length=1, max_length=MAX_GATEWAYS), Tag("")],
    Discriminator(lambda given: " " * isinstance(given, str)),
]


class Network(Section):
    """The radio network. `tls` is for Wi-Fi, and the other keys are for LoRa."""

    gateways: Gateways = CENTRE
    """`centre` for one gateway in the middle of the nodes, a list such as `[{ lat = 50.01, lon = 10
    }]`, or a file with a position in each row."""
    region: RegionName = "EU868"
    """The LoRaWAN region, which sets the data rates, frame sizes and duty cycles."""
    channels: int = Field(8, ge=1, le=64)
    """The number of uplink channels. Each frame takes one at random."""
    spreading_factor: int | None = Field(None, ge=7, le=12)
    """One spreading factor for all nodes. If left out, the network adapts it to each node's
    signal."""
    capture: bool = True
    """Whether a gateway can hear the stronger of two frames that overlap. If false, overlapping
    frames of one channel and spreading factor are all lost."""
    downlinks: bool = True
    """If false, nodes start as joined and receive nothing. That serves to compare with simulators
    that model only uplinks."""
    tls: bool = True
    """Whether Wi-Fi nodes spend the time, charge and bytes of TLS."""


class WeatherOptions(Section):
    """The sun on the panels, and the temperature of the batteries."""

    file: str | None = None
    """A typical year of weather as EPW, TMY3, or PVGIS's CSV or JSON. If left out, every day is
    overcast, with temperatures that follow from the latitude."""


class ModelOptions(Section):
    """How the model is trained."""

    experts: int | None = Field(None, ge=1)
    """The largest number of experts. If left out, there is one for every 50 sites, or for every 8
    if the counts have time."""
    max_bytes: ExpertBytes | None = None
    """The largest size of an expert in bytes. If left out, it is 1,024, or 4,096 if the counts have
    time."""
    retrain_days: int | None = Field(None, ge=1)
    """The days between two retrainings, which are tested and deployed in stages as by `leafcast
    serve`. If left out, the model is never retrained."""


class Reporting(Section):
    """When the nodes send. The keys mean the same as under `[reporting]` in `fleet.toml`."""

    tolerance_geh: Geh = 5
    """Under `surprise` and `delta`, a count is sent if it misses the expected value by this GEH or
    more."""
    tolerance: float | None = Field(None, gt=0)
    """The tolerance for levels, such as temperatures, in their own unit. If left out, it is twice
    the noise in the training data."""
    interval_minutes: Minutes | None = None
    """The minutes between two readings, a multiple or a divisor of the counts' interval. If left
    out, it is the counts' interval."""
    check_minutes: float = Field(1440, ge=1, le=10_080)
    """The minutes between two checks, at which a node reports its status and looks for a new
    release."""
    spread_seconds: SpreadSeconds = 300
    """Each node waits a fixed time of up to so many seconds between a reading and its report. It
    never waits over a third of an interval."""


class QueryOptions(Section):
    """The requests for a prediction at sites with no node, whose answers are scored as `smse`."""

    every_minutes: int | None = Field(None, ge=1)
    """The minutes between two queries at each such site. If left out, there is one query for each
    of the site's replayed counts."""
    origin: Literal["street", "centre"] = "street"
    """Who answers: with `street`, a node that carries the site's expert; with `centre`, the
    coordinator."""


class Outage(Section):
    """A time in which no message gets through, written as `{ day = 2, hours = 6 }`."""

    day: float = Field(ge=0)
    """Its start, in days after the start of the replay. 0.5 is halfway through the first day."""
    hours: float = Field(gt=0)
    """Its length in hours."""

    def holds(self, elapsed_seconds: float) -> bool:
        """Returns whether the outage is on, so many seconds after the start of the replay."""
        return 0 <= elapsed_seconds - 86400 * self.day < 3600 * self.hours


class Faults(Section):
    """What goes wrong during the run."""

    failing_nodes: float = Field(0, ge=0, le=1)
    """The share of nodes that die for good, each at a random time."""
    message_loss: float = Field(0, ge=0, le=0.9)
    """The share of messages that are lost in each direction, beyond what weak signals and
    collisions lose."""
    failed_joins: float = Field(0.03, ge=0, le=0.9)
    """The share of attempts to join Wi-Fi that fail."""
    clock_drift: float | None = Field(None, ge=0, le=0.05)
    """The largest share by which a node's clock runs fast or slow. If left out, it is the board's
    own: 0.03 on an ESP32, and 0.0001 on a Pico W."""
    outages: list[Outage] = Field([], max_length=1000)
    """The times in which the whole network is down."""


class Limit(Section):
    """The bounds on one column of `summary.csv`, written as `{ at_least = 730 }`."""

    at_least: float | None = None
    """The lowest value allowed. If left out, there is no lower bound."""
    at_most: float | None = None
    """The highest value allowed. If left out, there is no upper bound."""

    def allows(self, value: float) -> bool:
        """Returns whether a value is within the bounds.

        A measure that does not exist, such as the delay of `silent`, is NaN and meets no bound.
        """
        above = self.at_least is None or value >= self.at_least
        return above and (self.at_most is None or value <= self.at_most)


class Sweep(Section):
    """Lists of values to try. Every combination is simulated, and gets a row in `summary.csv`."""

    strategy: list[Strategy] = Field([])
    """Strategies to try in place of `strategies`."""
    tolerance_geh: list[Geh] = Field([])
    """Tolerances to try in place of `reporting.tolerance_geh`."""
    board: list[Board] = Field([])
    """Boards to try in place of `nodes.board`."""
    detector: list[Detector] = Field([])
    """Detectors to try in place of `nodes.detector`."""
    battery: list[Battery] = Field([])
    """Batteries to try in place of `nodes.battery`."""
    solar_watts: list[Watts] = Field([])
    """Panels to try in place of `nodes.solar_watts`, in watts."""
    radio: list[RadioName] = Field([])
    """Radios to try in place of `nodes.radio`."""
    interval_minutes: list[Minutes] = Field([])
    """Intervals to try in place of `reporting.interval_minutes`."""
    max_bytes: list[ExpertBytes] = Field([])
    """Sizes of experts to try in place of `model.max_bytes`."""
