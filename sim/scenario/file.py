"""Reads a scenario from a file, a dict or keywords, and finds the files that it names."""

from pathlib import Path
from typing import Any

from coordinator.errors import InputError, closest
from coordinator.extras import require
from coordinator.fleet.strategies import is_file
from coordinator.tables.settings.toml import checked, read_toml
from sim.scenario import CENTRE, Scenario

# The keys that may name a file, with the words that they take instead.
_FILES = {
    ("city", "counts"): (),
    ("nodes", "at"): ("sites", "leaves"),
    ("network", "gateways"): (CENTRE,),
    ("weather", "file"): (),
}


def read_scenario(source: Path | dict[str, Any], **keys: Any) -> Scenario:
    """Returns the checked scenario of a TOML file or a dict, or raises InputError.

    Paths in a file are relative to that file. `keys` take the place of the source's own, one by
    one.
    """
    if isinstance(source, Path):
        source = _located(read_toml(source, Scenario), source)
    scenario = checked(_merged(_merged({}, source), keys), Scenario, "the scenario")
    _located(scenario, Path("the scenario"))
    if scenario.weather.file:
        require("solar")  # before the city is read or made
    return scenario


def named_files(scenario: Scenario) -> list[Path]:
    """Returns the counts, node list, gateways, weather and strategies that it names as files."""
    named = {key: getattr(getattr(scenario, key[0]), key[1]) for key in _FILES}
    names = [name for key, name in named.items() if name not in _FILES[key]]
    names += filter(is_file, scenario.choices()["strategy"])
    return [Path(name) for name in names if isinstance(name, str)]


def _located(scenario: Scenario, path: Path) -> dict[str, Any]:
    """Its keys, with files as this process finds them."""
    keys, folder = scenario.model_dump(exclude_unset=True), path.parent
    for (section, key), words in _FILES.items():
        if isinstance(name := keys.get(section, {}).get(key), str) and name not in words:
            if words and not Path(name).suffix:
                raise InputError(
                    f"{path}: {section}.{key} cannot be '{name[:60]}'; "
                    f"the nearest is '{closest(name, words)[0]}'"
                )
            keys[section][key] = str(folder / name)
    for listed in (keys.get("strategies", []), (keys.get("sweep") or {}).get("strategy", [])):
        listed[:] = [str(folder / each) if is_file(each) else each for each in listed]
    return keys


def _merged(keys: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(keys)
    for name, change in changes.items():
        if isinstance(change, dict):
            before = keys.get(name)
            change = _merged(before if isinstance(before, dict) else {}, change)
        elif isinstance(change, list | tuple):
            change = [str(each) if isinstance(each, Path) else each for each in change]
        merged[name] = str(change) if isinstance(change, Path) else change
    return merged
