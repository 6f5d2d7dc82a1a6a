"""Named boards, sensors, batteries and radios. Every figure has its source."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from coordinator.errors import InputError, closest
from coordinator.fleet.lorawan.settings import MOST_DOWNLINKS, Network
from edge.units import DAY_SECONDS

KINDS = ("board", "sensor", "battery", "radio")
Overrides = Mapping[str, Mapping[str, float]]
_POSITIVE = ("capacity_mah", "kilobits_per_second", "duty_cycle", "uplink_seconds_per_day")


@dataclass(frozen=True)
class Figure:
    value: float
    source: str


@cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads(files("sim").joinpath("hardware.toml").read_text("utf-8"))


def check_name(kind: str, name: str) -> str:
    if name not in (known := catalogue()[kind]):
        raise ValueError(
            f"no {kind} '{name}'; "
            f"the nearest is '{closest(name, known)[0]}' (of {', '.join(known)})"
        )
    return name


def check_overrides(overrides: Overrides) -> Overrides:
    for kind, figures in overrides.items():
        if kind not in KINDS:
            raise InputError(f"no part '{kind}'; the nearest is '{closest(kind, KINDS)[0]}'")
        known = {name for entry in catalogue()[kind] for name in _profile(kind, entry)}
        for name, value in figures.items():
            if name not in known:
                raise InputError(
                    f"no figure '{kind}.{name}'; the nearest is '{closest(name, known)[0]}'"
                )
            if value < 0 or (not value and name in _POSITIVE):
                raise InputError(f"{kind}.{name} is {value:g}; it must be above 0")
            if name == "spreading_factor" and value not in range(7, 13):
                raise InputError(f"{kind}.{name} is {value:g}; use 7 to 12")
    return overrides


class Hardware:
    def __init__(
        self, board: str, sensor: str, battery: str, radio: str, overrides: Overrides | None = None
    ) -> None:
        self.names = dict(zip(KINDS, (board, sensor, battery, radio), strict=True))
        self.figures: dict[str, Figure] = {}
        for kind, entry in self.names.items():
            for name, figure in _profile(kind, entry).items():
                own = (overrides or {}).get(kind, {}).get(name)
                self.figures[f"{kind}.{name}"] = (
                    figure if own is None else Figure(own, "set in the scenario")
                )
        self._values = {name: figure.value for name, figure in self.figures.items()}

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    @property
    def is_lora(self) -> bool:
        return "radio.spreading_factor" in self.figures

    @property
    def network(self) -> Network:
        """The [lorawan] section of a LoRa radio."""
        return Network(
            region="EU868",
            data_rate=12 - int(self["radio.spreading_factor"]),
            uplink_seconds_per_day=min(self["radio.uplink_seconds_per_day"], DAY_SECONDS),
            downlinks_per_day=min(int(self["radio.downlinks_per_day"]), MOST_DOWNLINKS),
        )


def _profile(kind: str, entry: str) -> dict[str, Figure]:
    own = dict(catalogue()[kind][entry])
    inherited = _profile(kind, own.pop("like")) if "like" in own else {}
    return inherited | {name: Figure(*figure) for name, figure in own.items()}
