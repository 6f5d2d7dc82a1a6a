"""Every setting of a scenario, run and gathered into tables."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet.transports.letters import Broker
from coordinator.parallel import spread
from coordinator.progress import log, quietly, track
from sim.hardware.equipment import Equipment, weather_at
from sim.metrics import Metrics
from sim.power.weather import Weather
from sim.replay import Replay, build_replay, city_counts
from sim.run import Job, run
from sim.scenario import Scenario, Setting
from sim.scenario.notes import tell_of_oddities
from sim.trace import check_size

MIXED = "mixed"  # where the node list leaves no node with the setting's own value
# Over repeats these take their worst value; all others their mean.
_WORST = {
    "battery_days_min": "min",
    "dark_days": "max",
    "delay_minutes": "max",
    "centre_max_geh": "max",
    "centre_max_error": "max",
    "confirm_minutes": "max",
}
_SPREAD = ["battery_days", "smse", "readings_sent", "delivered"]


@dataclass(frozen=True)
class Results:
    """All that a scenario's runs gave, from which its tables and its report are made."""

    scenario: Scenario
    equipment: Equipment
    weather: Weather
    settings: list[Setting]
    summary: pd.DataFrame  # a row for each setting, in their order
    nodes: pd.DataFrame  # a row for each setting, repeat and node; `row` is the summary's
    runs: list[Metrics]  # of the first repeat
    replay: Replay  # of the first setting and repeat

    def events(self) -> pd.DataFrame:
        """Returns the traced events of each setting's first repeat, with the summary's `row`."""
        tables = {row: each.events for row, each in enumerate(self.runs) if each.events is not None}
        check_size(sum(map(len, tables.values())))
        return _by_row(tables)

    def gateways(self) -> pd.DataFrame:
        """Returns the given and the proposed gateways of each setting's first repeat."""
        return _by_row({row: each.gateways for row, each in enumerate(self.runs)})


def run_sweep(
    scenario: Scenario,
    counts: pd.DataFrame | None = None,
    broker: Broker | None = None,
    is_traced: bool = False,
) -> Results:
    """Trains the models, runs every setting and repeat of a scenario, and gathers the results.

    `counts` stands in for the scenario's city. A real `broker` makes the runs take turns.
    """
    equipment = Equipment(scenario)
    settings = _workable(scenario, equipment)
    seeds = range(scenario.seed, scenario.seed + scenario.repeats)
    if counts is None and scenario.city.counts:
        counts = city_counts(scenario, scenario.seed)
    replays, weather = {}, None
    for seed in seeds:
        city = city_counts(scenario, seed) if counts is None else counts
        weather = weather or weather_at(scenario, city)
        for size in dict.fromkeys(setting.max_bytes for setting in settings):
            replays[seed, size] = build_replay(scenario, city, equipment.listed, seed, size)
        del city
    assert weather
    tell_of_oddities(scenario, equipment, settings, next(iter(replays.values())))
    jobs = [
        Job(scenario, equipment, weather, replays[seed, each.max_bytes], each, traces)
        for seed in seeds
        for traces in [is_traced and seed == scenario.seed]
        for each in settings
    ]
    if broker or len(jobs) == 1:  # a lone run spreads its own nodes
        runs = [run(each, broker) for each in jobs]
    else:
        runs = list(
            track(
                spread([partial(_run_quietly, each) for each in jobs], True),
                "Simulating",
                len(jobs),
            )
        )

    rows, first = [i % len(settings) for i in range(len(jobs))], runs[: len(settings)]
    described = pd.DataFrame(map(_description, jobs, first))
    measured = pd.DataFrame([each.summary() for each in runs], rows)
    if scenario.repeats > 1:
        by_row = measured.groupby(level=0)
        measured = by_row.agg({name: _WORST.get(name, "mean") for name in measured})
        measured = measured.join(by_row[_SPREAD].std().add_suffix("_sd"))
    summary = described[["strategy"]].join(measured).join(described.drop(columns="strategy"))
    nodes = pd.concat(
        [
            each.nodes.assign(row=row, seed=job.replay.seed)
            for each, job, row in zip(runs, jobs, rows, strict=True)
        ],
        ignore_index=True,
    )
    nodes = nodes.join(described[described.columns.difference(nodes.columns)], on="row")
    nodes = nodes[list(dict.fromkeys(["row", *described, *nodes]))]
    nodes = nodes.drop(columns=["corrected_error", "uncorrected_error"])
    return Results(scenario, equipment, weather, settings, summary, nodes, first, jobs[0].replay)


def _by_row(tables: dict[int, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["row"]).reset_index(0).reset_index(drop=True)


def _workable(scenario: Scenario, equipment: Equipment) -> list[Setting]:
    """A sweep goes on without the settings whose parts do not fit together."""
    settings = scenario.settings()
    for i, each in enumerate(settings):
        if not any(strategy.has_tolerance for strategy in equipment.strategies(each)):
            settings[i] = each.model_copy(update={"tolerance_geh": None})
    misfits = {each: equipment.misfit(each) for each in settings}
    problems = list(dict.fromkeys(filter(None, misfits.values())))
    if all(misfits.values()):
        raise InputError(problems[0])
    for problem in problems:
        log.warning(f"left out of the sweep: {problem}")
    return [each for each, problem in misfits.items() if not problem]


def _description(job: Job, metrics: Metrics) -> dict[str, object]:
    setting, replay = job.setting, job.replay
    described = setting.model_dump() | {
        "strategy": job.equipment.strategy(setting).label,
        "tolerance_geh": (replay.holds_counts and setting.tolerance_geh) or np.nan,
        "interval_minutes": setting.interval_minutes or replay.interval_minutes,
        "max_bytes": replay.model.options["max_bytes"],
    }
    for name in described.keys() & set(metrics.nodes):
        if described[name] not in (own := set(metrics.nodes[name])):
            several = np.nan if name == "solar_watts" else MIXED
            described[name] = own.pop() if len(own) == 1 else several
    return described


def _run_quietly(job: Job) -> Metrics:
    with quietly():
        return run(job)
