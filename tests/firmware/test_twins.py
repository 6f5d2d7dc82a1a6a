"""What is simulated is what is flashed."""

from pathlib import Path

import numpy as np
import pytest

from coordinator.fleet.folder import open_fleet
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Store
from edge import reports
from sim.broker import MemoryBroker
from sim.district import District, _Play
from sim.scenario import Scenario
from sim.world import World
from tests import nodes, samples


def told(store, name):
    """Each report without its counter, whose start differs between a flashed and a new board."""
    found = [reports.parse(body)[1] for _, body in store.reports(name)]
    return [(type(each), vars(each)) for each in found]


@pytest.mark.parametrize("strategy", ["silent", "surprise", "stream", "batch", "delta"])
def test_a_simulated_node_and_a_micropython_node_send_the_same(leafcast, broker, saved, strategy):
    model, truth = samples.model("hourly"), nodes.write_readings()
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --broker", broker.url)
    nodes.configure(strategy=strategy)
    leafcast("flash", saved("hourly"), "--node", "n0", "--to", "n0", "--readings", "readings.csv")
    leafcast("deploy", saved("hourly"))
    nodes.wake("n0", "--rehearse")
    leafcast("status")
    with open_fleet(Path("fleet")) as fleet:
        real, post = told(fleet.store, "n0"), fleet.store.members()["n0"].post

    readings = truth["value"][truth["sensor_id"] == post.site].to_numpy(np.int32)[None]
    queries = truth[:0].assign(utc=0, leaf=0)
    world = World(model, truth, [post], samples.MONDAY_UTC, 3 * 86400, 60, readings, queries, 0)
    scenario, store = Scenario(), Store()
    own_leaf = int(model.predict(truth[:1])["leaf"].iloc[0])
    hardware = scenario.hardware(scenario.settings()[0])
    district = District(
        scenario,
        world,
        hardware,
        Reporting(strategy=strategy),
        {"n0": [own_leaf]},
        np.array([np.inf]),
        np.array([True]),
    )
    _Play(district, store, MemoryBroker()).play()
    assert len(real) >= 5
    assert told(store, "n0")[1:] == real  # the first took its release before the replay
