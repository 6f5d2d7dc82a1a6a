"""Named boards, sensors, detectors, batteries and radios. Every figure has its source."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from coordinator.errors import InputError, closest
from coordinator.fleet.lorawan.regions import REGIONS
from coordinator.fleet.lorawan.settings import MOST_DOWNLINKS, Network
from edge.units import DAY_SECONDS
from sim.lorawan.bands import BANDS

KINDS = ("board", "sensor", "detector", "battery", "radio")
Overrides = Mapping[str, Mapping[str, float]]
_PANEL = "panel"
_USUAL_RANGE = (0, 1e9)
_RANGES = {
    "capacity_mah": (0.001, 1e9),
    "volts": (0.5, 60),
    "charges_from_c": (-90, 60),
    "kilobits_per_second": (0.001, 1e9),
    "uplink_seconds_per_day": (0.001, 1e9),
    "duty_cycle": (1e-6, 1),
    "spreading_factor": (7, 12),
    "clock_ppm": (0, 50_000),
    "tilt_degrees": (0, 90),
    "receive_delay_seconds": (1, 15),
    "join_seconds": (0.01, 60),
    **dict.fromkeys(["boot_seconds", "work_seconds", "tls_seconds", "round_trip_seconds"], (0, 30)),
    **dict.fromkeys(["transmit_dbm", "margin_db", "shadowing_db", "fading_db"], (0, 40)),
    **dict.fromkeys(
        ["awake_share", "share_at_minus_20_c", "light_share", "charger_efficiency"], (0, 1)
    ),
}


@dataclass(frozen=True)
class Figure:
    """One number of a part, such as a current, and where that number comes from."""

    value: float
    source: str


@cache
def catalogue() -> dict[str, Any]:
    """Returns the contents of catalogue.toml: figures by kind of part, and by its name."""
    return tomllib.loads(files(__name__).joinpath("catalogue.toml").read_text("utf-8"))


def check_name(kind: str, name: str) -> str:
    """Returns `name` if the catalogue has such a part of this kind, or raises ValueError."""
    if name not in (known := catalogue()[kind]):
        raise ValueError(
            f"no {kind} '{name}'; "
            f"the nearest is '{closest(name, known)[0]}' (of {', '.join(known)})"
        )
    return name


def check_overrides(overrides: Overrides) -> Overrides:
    """Returns a scenario's own figures, or raises InputError for one unknown or out of range."""
    for kind, figures in overrides.items():
        if kind not in catalogue():
            raise InputError(f"no part '{kind}'; the nearest is '{closest(kind, catalogue())[0]}'")
        known = {name for entry in catalogue()[kind] for name in _profile(kind, entry)}
        for name, value in figures.items():
            if name not in known:
                raise InputError(
                    f"no figure '{kind}.{name}'; the nearest is '{closest(name, known)[0]}'"
                )
            low, high = _RANGES.get(name, _USUAL_RANGE)
            if not low <= value <= high or (name == "spreading_factor" and value % 1):
                raise InputError(f"{kind}.{name} is {value:g}; use {low:g} to {high:,.0f}")
    return overrides


class Hardware:
    """One node's parts, whose figures are read as in `hardware["board.sleep_ma"]`.

    `names` has the catalogue's name of a part for each of KINDS.
    """

    def __init__(
        self,
        names: Mapping[str, str],
        solar_watts: float = 0,
        overrides: Overrides | None = None,
        region: str = "EU868",
        spreading_factor: int | None = None,
    ) -> None:
        self.names, self.solar_watts, self._region = dict(names), solar_watts, region
        self.figures: dict[str, Figure] = {}
        for kind, entry in (self.names | {_PANEL: "pole"}).items():
            own = (overrides or {}).get(kind, {})
            figures = _profile(kind, entry) | {
                name: Figure(value, "set in the scenario") for name, value in own.items()
            }
            self.figures |= {f"{kind}.{name}": figure for name, figure in figures.items()}
        self._values = {name: figure.value for name, figure in self.figures.items()}
        self._factor = int(self._values.get("radio.spreading_factor", spreading_factor or 0))
        self.is_lora = "transmit_dbm" in _profile("radio", names["radio"])

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    @property
    def peak_ma(self) -> float:
        """The milliamperes that the node draws while it sends."""
        return self["board.awake_ma"] + self["radio.transmit_ma"] + self["detector.idle_ma"]

    @property
    def duty_cycle(self) -> float:
        """The share of time for which the radio may send; 1 where the region has no limit."""
        return self["radio.duty_cycle"] if BANDS[self._region].has_duty_cycle else 1

    @cached_property
    def network(self) -> Network:
        """The `[lorawan]` section of fleet.toml that matches this node's LoRa radio."""
        band = REGIONS[self._region]
        return Network(
            region=self._region,
            data_rate=band.number_of(self._factor, 125) if self._factor else None,
            uplink_seconds_per_day=min(self["radio.uplink_seconds_per_day"], DAY_SECONDS),
            downlinks_per_day=min(int(self["radio.downlinks_per_day"]), MOST_DOWNLINKS),
        )

    def misfit(self) -> str | None:
        """Returns why these parts cannot work together, or None if they can."""
        battery, band = self.names["battery"], REGIONS[self._region]
        if self.peak_ma > self["battery.peak_ma"]:
            return (
                f"battery {battery} gives {self['battery.peak_ma']:g} mA, and "
                f"{self.names['board']} on {self.names['radio']} draws {self.peak_ma:.0f} as it "
                "sends; choose another cell, or add a capacitor and raise figures.battery.peak_ma"
            )
        if self.solar_watts and not {"battery.charges_from_c", "battery.volts"} <= {*self._values}:
            return (
                f"battery {battery} cannot be charged; with solar_watts, choose one such as 18650"
            )
        slowest = band.rates[band.slowest].factor
        if self.is_lora and self._factor > slowest:
            return f"{self._region} allows no spreading factor above {slowest}; choose a lower one"
        return None


def _profile(kind: str, entry: str) -> dict[str, Figure]:
    own = dict(catalogue()[kind][entry])
    inherited = _profile(kind, own.pop("like")) if "like" in own else {}
    return inherited | {name: Figure(*figure) for name, figure in own.items()}
