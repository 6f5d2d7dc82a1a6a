"""The nodes of one run: what each is made of, where it stands, and what chance has given it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from coordinator.fleet.releases.assignment import as_table, assign
from coordinator.fleet.store import STRATEGY, Post
from edge.units import DAY_SECONDS
from sim.hardware import Hardware
from sim.hardware.equipment import Choice, Equipment
from sim.power.supply import Supply
from sim.power.weather import Weather
from sim.radios.coverage import Paths, centre_of, find_paths
from sim.replay import Replay
from sim.scenario import Scenario, Setting

RECORDED_NODES = 100  # predictions at a node's own site steer nothing, so a sample shows enough
_SETTLING_SECONDS = DAY_SECONDS // 2  # from the last node's start to the replay's


@dataclass(frozen=True)
class Installation:
    """All that is fixed about one node before a run starts."""

    post: Post
    hardware: Hardware
    supply: Supply
    strategy: Choice
    leaves: list[int]  # that it carries
    paths: Paths | None  # to the gateways, on LoRa
    seed: str
    installed_at: float  # UTC seconds
    fails_at: float
    drift: float  # the share by which its clock runs fast
    most_drift: float
    is_recorded: bool  # whether its predictions for its own site are recorded


def places_of(nodes: list[Installation]) -> pd.DataFrame:
    """Returns a table with each node's `lat` and `lon`."""
    return as_table([each.post for each in nodes])[["lat", "lon"]]


def install(
    scenario: Scenario, equipment: Equipment, weather: Weather, replay: Replay, setting: Setting
) -> tuple[list[Installation], pd.DataFrame]:
    """Returns the nodes of one run, and a table of their gateways.

    Chance treats a node alike under every setting.
    """
    posts, count, faults = replay.posts, len(replay.posts), scenario.faults
    chance = np.random.default_rng(replay.seed)
    is_failing = chance.permutation(count) < round(faults.failing_nodes * count)
    fails_at = replay.start_utc + np.where(
        is_failing, chance.random(count) * replay.seconds, math.inf
    )
    installed_at = replay.start_utc - _SETTLING_SECONDS - DAY_SECONDS * chance.random(count)
    drifts = chance.uniform(-1, 1, count)

    hardware = [equipment.hardware(setting, post.name) for post in posts]
    supplies = {each: Supply(each, weather) for each in set(hardware)}
    on_lora = [i for i, each in enumerate(hardware) if each.is_lora]
    leaves = assign(replay.model, posts, {posts[i].name for i in on_lora})
    gateways, paths = as_table([]), {}
    if on_lora:
        places = as_table([posts[i] for i in on_lora])
        gateways = centre_of(places) if equipment.gateways is None else equipment.gateways
        found = find_paths(
            places,
            [hardware[i] for i in on_lora],
            gateways,
            replay.seed,
            scenario.network.downlinks,
        )
        paths = dict(zip(on_lora, found, strict=True))

    nodes = []
    for i, (post, own) in enumerate(zip(posts, hardware, strict=True)):
        strategy = equipment.strategy(setting, post.name)
        most = own["board.clock_ppm"] / 1e6 if faults.clock_drift is None else faults.clock_drift
        nodes.append(
            Installation(
                replace(post, covariates=post.covariates | {STRATEGY: strategy.name}),
                own,
                supplies[own],
                strategy,
                leaves[post.name],
                paths.get(i),
                f"{replay.seed} {post.name}",
                float(installed_at[i]),
                float(fails_at[i]),
                most * float(drifts[i]),
                most,
                i % -(-count // RECORDED_NODES) == 0,
            )
        )
    return nodes, gateways
