"""Leafcast predicts traffic where nobody counts it. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coordinator.errors import InputError
    from leafcast.estimator import GaussianModelTree
    from leafcast.fleet import Fleet
    from leafcast.jobs import (
        annual,
        check,
        compare,
        evaluate,
        read_counts,
        read_roads,
        running_on,
        write_table,
    )
    from leafcast.scenario import Scenario, simulate
    from leafcast.transit import TransitModel

__all__ = [
    "Fleet",
    "GaussianModelTree",
    "InputError",
    "Scenario",
    "TransitModel",
    "annual",
    "check",
    "compare",
    "evaluate",
    "read_counts",
    "read_roads",
    "running_on",
    "simulate",
    "write_table",
]

# Loaded on first use, so that `leafcast --help` loads no numeric library.
_HOMES = {
    "Fleet": "leafcast.fleet",
    "GaussianModelTree": "leafcast.estimator",
    "InputError": "coordinator.errors",
    "Scenario": "leafcast.scenario",
    "simulate": "leafcast.scenario",
    "TransitModel": "leafcast.transit",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'leafcast' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "leafcast.jobs")), name)
