"""One run of one setting.

All LoRa nodes share the air, and retraining needs every node. Other Wi-Fi nodes share nothing, so
they run in partitions that can use all cores. These do not depend on the number of cores.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.fleet.settings import Reporting
from coordinator.fleet.transports.letters import Broker
from coordinator.parallel import running_on, spread
from coordinator.progress import track
from sim import dgp
from sim.hardware.equipment import Equipment
from sim.hardware.installation import Installation, install
from sim.metrics import Metrics, answers_smse, node_table
from sim.power.weather import Weather
from sim.radios.siting import propose
from sim.replay import Replay
from sim.scenario import DGP, Scenario, Setting
from sim.simulation import Findings, Partition, simulate
from sim.trace import check_size

PARTITION_NODES = 40
_PARALLEL_READINGS = 100_000  # fewer are done before worker processes have started


@dataclass(frozen=True)
class Job:
    """All that one run needs, so that it can be sent to another process."""

    scenario: Scenario
    equipment: Equipment
    weather: Weather
    replay: Replay
    setting: Setting
    is_traced: bool = False


def run(job: Job, broker: Broker | None = None) -> Metrics:
    """Simulates one setting on one replay, and returns what was measured.

    `broker` may be a real one; the nodes and the coordinator run the same code on either.
    """
    scenario, setting, value_minutes = job.scenario, job.setting, job.replay.interval_minutes
    replay = job.replay.at_interval(setting.interval_minutes)
    if scenario.model.retrain_days and not (
        replay.model.timing and replay.interval_minutes == value_minutes
    ):
        raise InputError(
            "model.retrain_days needs counts with time, reported at their own interval"
        )
    nodes, gateways = install(scenario, job.equipment, job.weather, replay, setting)
    reporting = Reporting(
        tolerance_geh=setting.tolerance_geh or scenario.reporting.tolerance_geh,
        interval_minutes=replay.interval_minutes,
        value_minutes=value_minutes if replay.holds_counts else None,
        tolerance=scenario.reporting.tolerance,
        spread_seconds=scenario.reporting.spread_seconds,
        check_minutes=scenario.reporting.check_minutes,
    )
    whole = Partition(scenario, replay, nodes, reporting, job.is_traced)
    if setting.strategy == DGP:
        return _joined(whole, gateways, np.arange(len(nodes)), [dgp.simulate(whole)])
    groups = _groups(nodes, bool(scenario.model.retrain_days))
    leaf = replay.model.tree.route(replay.model.positions(replay.queries))
    queries = replay.queries.assign(leaf=leaf)

    def partition(group: Ints) -> Partition:
        own = [nodes[i] for i in group]
        asked = queries["leaf"].isin({leaf for each in own for leaf in each.leaves})
        if scenario.queries.origin == "centre":
            asked[:] = group is groups[0]
        part = replace(
            replay,
            known=replay.known if scenario.model.retrain_days else replay.known[:0],
            posts=[each.post for each in own],
            readings=replay.readings[group],
            queries=queries[asked],
        )
        return replace(whole, replay=part, nodes=own, shows_days=len(groups) == 1)

    is_large = replay.readings.size >= _PARALLEL_READINGS and len(groups) > 1
    jobs = (partial(simulate, partition(group), broker) for group in groups)
    with running_on(1 if broker else None):  # its connection cannot travel
        results = spread(jobs, is_large)
    label = f"Simulating {job.equipment.strategy(setting).label}"
    found = list(track(results, label, len(groups)) if len(groups) > 1 else results)
    return _joined(whole, gateways, np.concatenate(groups), found)


def _groups(nodes: list[Installation], retrains: bool) -> list[Ints]:
    order = np.argsort([each.leaves[0] for each in nodes], kind="stable")
    shares = np.array([retrains or each.hardware.is_lora for each in nodes])[order]
    alone = order[~shares]
    groups = [order[shares], *np.array_split(alone, max(-(-len(alone) // PARTITION_NODES), 1))]
    return [each for each in groups if len(each)]


def _joined(
    whole: Partition, gateways: pd.DataFrame, order: Ints, found: list[Findings]
) -> Metrics:
    replay, rows = whole.replay, [row for each in found for row in each.nodes]
    table = node_table(whole.nodes, [rows[i] for i in np.argsort(order)])
    answered = pd.concat([each.answers for each in found]).groupby(level=0).first()
    answers: Floats = answered.reindex(replay.queries.index).to_numpy(float)
    gateways = gateways.assign(proposed=False)
    if hardware := next((each.hardware for each in whole.nodes if each.paths), None):
        gateways = pd.concat([gateways, propose(table, hardware).assign(proposed=True)])
    predicted = {name: own for each in found for name, own in each.predicted.items()}
    events = None
    if whole.is_traced:
        check_size(sum(len(each.events) for each in found if each.events is not None))
        events = pd.concat([each.events for each in found])
        events = events.sort_values(["time", "node_id"], kind="stable", ignore_index=True)
    return Metrics(
        table,
        answers,
        _sample(replay, table, predicted),
        answers_smse(replay, answers),
        gateways.reindex(columns=["lat", "lon", "proposed", "nodes"]).reset_index(drop=True),
        events,
    )


def _sample(replay: Replay, nodes: pd.DataFrame, predicted: dict[str, Floats]) -> pd.DataFrame:
    """The readings and predictions of a node that is within reach, and busier than most."""
    recorded = [i for i, post in enumerate(replay.posts) if post.name in predicted]
    recorded = [i for i in recorded if not nodes["margin_db"][i] < 0] or recorded
    if not recorded:
        return pd.DataFrame()
    shown = sorted(recorded, key=lambda i: np.nansum(replay.readings[i]))[len(recorded) * 2 // 3]
    name, readings = replay.posts[shown].name, replay.readings[shown]
    day = np.arange(len(readings)) * replay.interval_minutes / 1440
    return pd.DataFrame(
        {"node_id": name, "day": day, "true": readings, "predicted": predicted[name]}
    )
