"""What is simulated is what is flashed."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest

from coordinator.fleet.folder import open_fleet
from coordinator.fleet.readings.intake import Intake
from coordinator.fleet.readings.reports import Status, parse
from coordinator.fleet.settings import Reporting
from edge.protocol import reports
from sim.hardware.equipment import Equipment
from sim.hardware.installation import install
from sim.power.weather import cautious_sky
from sim.replay import Replay
from sim.scenario.file import read_scenario
from sim.simulation import Partition, simulate
from tests import nodes, samples


@pytest.fixture
def told(monkeypatch):
    """The reports that reach a coordinator, but for what names a release."""
    found, take = {}, Intake.take

    def noting(intake, envelope, now):
        for utc, frame in envelope.frames:
            if not isinstance(report := parse(frame, utc), Status):
                found[frame[0], report.start] = asdict(report) | {"check": None}
        return take(intake, envelope, now)

    monkeypatch.setattr(Intake, "take", noting)
    return found


@pytest.mark.parametrize("strategy", ["silent", "surprise", "stream", "batch", "delta"])
def test_a_simulated_node_and_a_micropython_node_send_the_same(
    leafcast, broker, saved, told, strategy
):
    model, truth = samples.model("hourly"), nodes.write_readings()
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --broker", broker.url)
    nodes.configure(strategy=strategy)
    leafcast("flash", saved("hourly"), "--node", "n0", "--to", "n0", "--readings", "readings.csv")
    leafcast("deploy", saved("hourly"))
    nodes.wake("n0", "--rehearse")
    leafcast("status")
    with open_fleet(Path("fleet")) as fleet:
        real, post = dict(told), fleet.store.members()["n0"].post
    told.clear()

    readings = truth["value"][truth["sensor_id"] == post.site].to_numpy(float)[None]
    queries = truth[:0].assign(utc=0, leaf=0)
    replay = Replay(model, truth, [post], samples.MONDAY_UTC, 3 * 86400, 60, readings, queries, 0)
    scenario = read_scenario(
        {}, strategies=[strategy], faults={"clock_drift": 0, "failed_joins": 0}
    )
    weather = cautious_sky(50, 10, 45)
    [node], _ = install(scenario, Equipment(scenario), weather, replay, scenario.settings()[0])
    node = replace(node, installed_at=samples.MONDAY_UTC)
    simulate(Partition(scenario, replay, [node], Reporting()))
    # The simulation goes on for a day with no readings.
    assert any(kind != reports.GAP for kind, _ in real) == (strategy != "silent")
    assert real
    assert {key: told.get(key) for key in real} == real
