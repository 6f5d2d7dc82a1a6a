"""What a scenario's files give each node: its own parts and strategy, the gateways, the sky."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from coordinator.advice import with_options
from coordinator.errors import InputError
from coordinator.fleet.roster import read_posts
from coordinator.fleet.store import Post
from coordinator.fleet.strategies import OwnStrategy, is_file, read_strategy
from coordinator.tables.names import plain
from coordinator.tables.settings.gateways import read_gateways
from coordinator.tables.settings.toml import checked
from edge.strategies import strategy_class
from sim.hardware import KINDS, Hardware
from sim.power.weather import Weather, cautious_sky, weather_year
from sim.radios.coverage import centre_of
from sim.scenario import CENTRE, DGP, MAX_GATEWAYS, Nodes, Scenario, Setting

COLUMNS = {plain(name): name for name in (*KINDS, "solar_watts")}


@dataclass(frozen=True)
class Choice:
    """A strategy, built in or a user's own."""

    label: str
    own: OwnStrategy | None = None

    @property
    def name(self) -> str:
        """The name that a manifest carries. For a user's file it differs from the label."""
        return self.own.name if self.own else self.label

    @property
    def has_tolerance(self) -> bool:
        """Whether the strategy sends only the readings that are beyond a tolerance."""
        return self.name != DGP and strategy_class(self.name).has_tolerance

    @property
    def sends_readings(self) -> bool:
        """Whether the strategy sends any readings unasked."""
        return self.name != DGP and not strategy_class(self.name).withholds


class Equipment:
    """The node list, the strategies and the gateways that a scenario names.

    They are read before any training, so that a mistake shows at once and workers need no file.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, at = scenario, scenario.nodes.at
        with with_options():
            self.listed = [] if at in ("sites", "leaves") else read_posts(Path(at))
        self._own = {post.name: _own_parts(post, at) for post in self.listed}
        self._strategies = {
            post.name: str(Path(at).parent / post.strategy)
            if is_file(post.strategy)
            else post.strategy
            for post in self.listed
        }
        named = [*(each.strategy for each in scenario.settings()), *self._strategies.values()]
        self.choices = {
            each: Choice(Path(each).name, read_strategy(Path(each)) if is_file(each) else None)
            for each in dict.fromkeys(filter(None, named))
        }
        self.gateways = _gateways(scenario)
        self._hardware: dict[object, Hardware] = {}

    def hardware(self, setting: Setting, node: str = "") -> Hardware:
        """Returns a node's parts under a setting. Nodes that are alike share one object."""
        own = self._own.get(node, {})
        if (key := (setting, *own.items())) not in self._hardware:
            self._hardware[key] = self._scenario.hardware(setting, **own)
        return self._hardware[key]

    def strategy(self, setting: Setting, node: str = "") -> Choice:
        """Returns the strategy that the node list gives a node, or else the setting's.

        `dgp` overrules the list, as it needs every node.
        """
        own = setting.strategy != DGP and self._strategies.get(node)
        return self.choices[own or setting.strategy]

    def strategies(self, setting: Setting) -> set[Choice]:
        """Returns every strategy that some node runs under this setting."""
        return {self.strategy(setting, node) for node in self._own or [""]}

    def misfit(self, setting: Setting) -> str | None:
        """Returns why some node's parts cannot work under this setting, or None if all can."""
        for node in self._own or [""]:
            if problem := self.hardware(setting, node).misfit():
                return f"node {node}: {problem}" if self._own.get(node) else problem
        return None


def weather_at(scenario: Scenario, places: pd.DataFrame) -> Weather:
    """Returns the year of weather in the scenario's file, or else a cautious one for the places."""
    tilt = scenario.hardware(scenario.settings()[0])["panel.tilt_degrees"]
    if scenario.weather.file:
        return weather_year(Path(scenario.weather.file), tilt)
    lat, lon = centre_of(places).iloc[0]
    return cautious_sky(lat, lon, tilt)


def _own_parts(post: Post, source: str) -> dict[str, Any]:
    cells = {COLUMNS.get(plain(name)): cell for name, cell in post.covariates.items()}
    cells["radio"] = post.radio
    given = {name: cell.casefold() for name, cell in cells.items() if name and cell}
    if "solar_watts" in given:
        given["solar_watts"] = given["solar_watts"].replace(",", ".")
    return checked(given, Nodes, f"{source}, node {post.name}").model_dump(exclude_unset=True)


def _gateways(scenario: Scenario) -> pd.DataFrame | None:
    """None for one at the centre."""
    given = scenario.network.gateways
    if not isinstance(given, str):
        return pd.DataFrame(each.model_dump() for each in given)
    if given == CENTRE:
        return None
    with with_options():
        table = read_gateways(Path(given))
    if len(table) > MAX_GATEWAYS:
        raise InputError(f"{given} has over {MAX_GATEWAYS} gateways, the limit; list the near ones")
    return table
