"""The simulator from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from coordinator.parallel import running_on
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.formats.sources import Table, as_source
from leafcast.keywords import public
from sim.answer import answer
from sim.budget import check_budget
from sim.scenario.file import read_scenario
from sim.sweep import run_sweep

Source = str | Path | dict[str, Any] | None


@dataclass(frozen=True)
class Simulated:
    """The answer and the tables of `leafcast simulate`. `row` names a row of the summary."""

    answer: str
    summary: pd.DataFrame
    nodes: pd.DataFrame
    gateways: pd.DataFrame
    events: pd.DataFrame | None


@public()
class Scenario:
    """A network to simulate: a scenario file or a dict, with any of its keys given anew.

    >>> Scenario("plan.toml", nodes={"radio": "lora"}, seed=3).run().summary
    """

    @public()
    def __init__(self, source: Source = None, /, **keys: Any) -> None:
        given = Path(source) if isinstance(source, str) else source or {}
        self._scenario = read_scenario(given, **keys)

    def run(
        self, counts: Table | None = None, events: bool = True, workers: int | None = None
    ) -> Simulated:
        """Simulates each setting of the scenario, and returns the answer with its tables.

        `counts` stands in for the scenario's city. Turn `events` off to keep a large run's memory
        small. `workers` is the number of processes.
        """
        scenario = self._scenario
        table = (
            None
            if counts is None
            else read_counts([as_source(counts)], None, scenario.city.covariates)
        )
        with running_on(workers):
            results = run_sweep(scenario, table, is_traced=events)
        budget = check_budget(results)
        return Simulated(
            answer(results, budget),
            budget.added_to(results.summary),
            results.nodes,
            results.gateways(),
            results.events() if events else None,
        )


def simulate(scenario: Source = None, counts: Table | None = None, **keys: Any) -> pd.DataFrame:
    """Simulates a scenario, and returns only its summary: a row for each setting."""
    return Scenario(scenario, **keys).run(counts, events=False).summary
