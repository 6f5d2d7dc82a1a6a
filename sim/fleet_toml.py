"""The best setting of a sweep, in the files that `leafcast init --settings` takes."""

from typing import Any

import tomlkit

from coordinator.fleet.folder import SETTINGS
from coordinator.fleet.settings import LORAWAN, WIFI
from coordinator.fleet.settings_file import described
from sim.answer import life
from sim.scenario import DGP
from sim.sweep import Results

_PARTS = ("board", "detector", "battery", "solar_watts", "radio")


def fleet_files(results: Results, best: int | None) -> dict[str, str]:
    """Returns the text of fleet.toml, and of a user's own strategies, by the files' names.

    `best` is a row of the summary. There are no files for `dgp`, which runs on no board.
    """
    if best is None or (setting := results.settings[best]).strategy == DGP:
        return {}
    row, reporting = results.summary.iloc[best], results.scenario.reporting
    strategy, networks = results.equipment.strategy(setting), _networks(results, best)
    document = tomlkit.document()
    document["version"] = 1
    if LORAWAN in networks and setting.radio == WIFI:
        document["radio"] = tomlkit.item(WIFI).comment("of the nodes whose list names none")
    document.add(tomlkit.nl())
    parts = ", ".join(f"{name} {row[name]}" for name in _PARTS)
    document.add(tomlkit.comment(f"{parts}; train --max-bytes {row['max_bytes']}."))
    weakest = life(row["battery_days_min"])
    document.add(tomlkit.comment(f"Simulated life of the weakest node: {weakest}."))
    document["sensor"] = {"kind": results.scenario.nodes.sensor}
    tolerances = {"tolerance_geh": float(row["tolerance_geh"]), "tolerance": reporting.tolerance}
    document["reporting"] = {
        "strategy": strategy.label,
        **{key: value for key, value in tolerances.items() if value and value > 0},
        "spread_seconds": reporting.spread_seconds,
        "interval_minutes": int(row["interval_minutes"]),
        "check_minutes": reporting.check_minutes,
    }
    document.update(networks)
    used = results.equipment.strategies(setting) | {strategy}
    own = {each.label: each.own.source for each in used if each.own}
    return {SETTINGS: document.as_string()} | own


def _networks(results: Results, best: int) -> dict[str, Any]:
    """A section for the usual LoRa radio, and one for each that the node list names."""
    setting, listed = results.settings[best], results.equipment.listed
    sections: dict[str, Any] = {}
    for radio in results.runs[best].nodes["radio"].unique():
        if not (hardware := results.scenario.hardware(setting, radio=radio)).is_lora:
            continue
        table = described(hardware.network)
        table.comment("name your own server, application and modem")
        if radio != "lora" and any(post.radio.casefold() == radio for post in listed):
            sections.setdefault("networks", {})[radio] = table.copy()
        if radio in ("lora", setting.radio):
            sections.setdefault(LORAWAN, table)
    return sections
