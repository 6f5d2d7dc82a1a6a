"""Every setting of a scenario, run and held against its budget."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from joblib import Parallel, delayed, parallel_config

from coordinator.errors import InputError
from coordinator.fleet.transports.letters import Broker
from coordinator.progress import quietly, track
from sim.outcome import Outcome
from sim.run import run
from sim.scenario import Scenario, Setting
from sim.world import World, build_world, city_counts

# Over repeats these take their worst value; all others their mean.
_WORST = {
    "battery_days_min": "min",
    "delay_minutes": "max",
    "centre_max_geh": "max",
    "centre_max_error": "max",
    "confirm_minutes": "max",
}
_SPREAD = ["battery_days", "smse", "readings_sent"]
_CONNECT_SECONDS = 10
_Job = tuple[Scenario, World, Setting]


@dataclass(frozen=True)
class Study:
    scenario: Scenario
    settings: list[Setting]
    summary: pd.DataFrame  # a row for each setting, in their order
    nodes: pd.DataFrame  # a row for each setting, repeat and node; `row` is the summary's
    outcomes: list[Outcome]  # of the first repeat
    world: World  # of the first setting and repeat


def study(
    scenario: Scenario,
    counts: pd.DataFrame | None = None,
    broker: Broker | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """`counts` stands in for the scenario's city. A real `broker` makes the runs take turns."""
    settings = scenario.settings()
    seeds = range(scenario.seed, scenario.seed + scenario.repeats)
    if counts is None and scenario.city.counts:
        counts = city_counts(scenario, scenario.seed)
    worlds = {}
    for seed in seeds:
        city = city_counts(scenario, seed) if counts is None else counts
        for size in dict.fromkeys(setting.max_bytes for setting in settings):
            worlds[seed, size] = build_world(scenario, city, seed, size)
    jobs = [(row, seed) for seed in seeds for row in range(len(settings))]
    inputs = [
        (scenario, worlds[seed, settings[row].max_bytes], settings[row]) for row, seed in jobs
    ]
    if broker or (1 in (len(jobs), workers) and not scheduler):
        outcomes = [run(*each, broker, workers or -1) for each in inputs]
    else:
        results = _on_dask(inputs, scheduler) if scheduler else _in_processes(inputs, workers)
        outcomes = list(track(results, "Simulating", len(jobs)))

    described = pd.DataFrame(setting.model_dump() for setting in settings)
    first = [worlds[scenario.seed, setting.max_bytes] for setting in settings]
    described["interval_minutes"] = [
        each.interval_minutes or world.interval_minutes
        for each, world in zip(settings, first, strict=True)
    ]
    described["max_bytes"] = [world.model.options["max_bytes"] for world in first]
    described["tolerance_geh"] = (
        described["tolerance_geh"].astype(float).where([world.holds_counts for world in first])
    )
    measured = pd.DataFrame([each.summary() for each in outcomes], [row for row, _ in jobs])
    nodes = pd.concat(
        [
            each.nodes.assign(row=row, seed=seed)
            for each, (row, seed) in zip(outcomes, jobs, strict=True)
        ],
        ignore_index=True,
    )
    if scenario.repeats > 1:
        by_row = measured.groupby(level=0)
        measured = by_row.agg({name: _WORST.get(name, "mean") for name in measured})
        measured = measured.join(by_row[_SPREAD].std().add_suffix("_sd"))
    summary = described[["strategy"]].join(measured).join(described.drop(columns="strategy"))
    nodes = nodes[["row"]].join(described, on="row").join(nodes.drop(columns="row"))
    return Study(scenario, settings, summary, nodes, outcomes[: len(settings)], first[0])


def _run_quietly(scenario: Scenario, world: World, setting: Setting) -> Outcome:
    with quietly():
        return run(scenario, world, setting)


def _in_processes(jobs: list[_Job], workers: int | None) -> Iterator[Outcome]:
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(workers or -1, return_as="generator")
        yield from parallel(delayed(_run_quietly)(*each) for each in jobs)


def _on_dask(jobs: list[_Job], scheduler: str) -> Iterator[Outcome]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install Leafcast with its [dask] extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {scheduler}; check the address") from None
    # Not through joblib, which stays in this process while the cluster has a single thread.
    with client:
        futures = [client.submit(_run_quietly, *each, pure=False) for each in jobs]
        yield from (future.result() for future in futures)
