"""Retraining in stages, with real nodes on a simulated street."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.fleet import rollout
from coordinator.fleet.releases import issue, roll_back
from coordinator.fleet.rollout import Rollout, evidence, is_due, model_in_force
from coordinator.fleet.rollout.record import latest
from coordinator.fleet.settings import FleetSettings
from coordinator.model.training import train
from tests import samples
from tests.bench import SF9, UNLIMITED
from tests.street import Street

WEEKLY = FleetSettings.model_validate({"retraining": {"every_days": 7}})
START = samples.FIRST_DAY + pd.Timedelta(days=21)
NODES = 8


def counts():
    return samples.hourly(sites=NODES, days=49)


@cache
def first():
    return train(samples.until(counts(), 21), experts=2)


class Town(Street):
    """`factors` says by how much traffic differs from each day on."""

    def __init__(self, factors, strategy="batch"):
        later = counts()[counts()["time"] >= START]
        day = (later["time"] - START).dt.days
        factor = np.array([1, *factors.values()])[np.searchsorted([*factors], day, "right")]
        later = later.assign(value=(later["value"] * factor).round())
        super().__init__(first(), later, NODES, SF9 | UNLIMITED, within=3600, strategy=strategy)
        self.stages = []

    def take_step(self):
        def issuing(model, nodes):
            return issue(
                self.store, model, self.reporting, self.utc, nodes, scarce=self.store.members()
            )

        earlier = samples.until(counts(), 21)
        return Rollout(self.store, WEEKLY, issuing, lambda: earlier).step(self.utc)

    def until(self, *stages):
        """Returns how many nodes each stage on the way gave a new target."""
        for _ in range(4 * 25):
            self.run(0.25)
            if is_due(self.store, WEEKLY, self.utc):
                changed, stage = self.take_step(), latest(self.store).stage
                if changed or stage != [("", 0), *self.stages][-1][0]:
                    self.stages.append((stage, len(changed)))
                if stage in stages:
                    return self.stages
        raise AssertionError(self.stages)

    def renewed(self):
        """The nodes that run other experts than the first model's."""
        blobs = (lamp.node.release.manifest.experts[0][0] for lamp in self.lamps)
        return sum(self.store.expert(name) not in first().experts for name in blobs)


@pytest.mark.parametrize("strategy", ["batch", "surprise"])
def test_a_better_model_goes_to_a_few_and_then_to_all(strategy):
    town = Town({0: 1.6}, strategy)
    town.until("first")
    town.run(1.5)
    assert (town.renewed(), model_in_force(town.store).experts) == (3, first().experts)
    assert town.until("kept") == [("first", 3), ("all", 5), ("kept", 0)]
    assert town.renewed() == NODES
    coming = counts()[counts()["time"] >= START + pd.Timedelta(days=14)]
    new, old = (each.predict(coming)["mean"] for each in (model_in_force(town.store), first()))
    assert 1.05 < new.sum() / old.sum() < 1.6


def test_a_model_that_is_no_better_on_unseen_readings_is_not_sent():
    town = Town({0: 2, 4: 1})  # it would learn a rise that is over
    assert town.until("first", "no_better") == [("no_better", 0)]
    assert town.store.latest_release()[0] == 1
    assert not is_due(town.store, WEEKLY, town.utc + 6 * 86400)
    assert is_due(town.store, WEEKLY, town.utc + 7 * 86400)


def test_the_model_has_not_seen_the_readings_that_test_it(monkeypatch):
    tested, ratio = [], evidence.error_ratio

    def spy(new, old, readings):
        tested.append((pd.Timestamp(new.timing.last_time), readings["time"].min(), len(readings)))
        return ratio(new, old, readings)

    monkeypatch.setattr(evidence, "error_ratio", spy)
    Town({0: 1.6}).until("kept")
    assert len(tested) == 3
    assert all(last < first_row and rows >= 72 for last, first_row, rows in tested)


@pytest.mark.parametrize(
    ("ends", "stages"),
    [(7, [("first", 3), ("withdrawn", 3)]), (9, [("first", 3), ("all", 5), ("withdrawn", 8)])],
)
def test_nodes_go_back_if_they_get_worse(ends, stages):
    town = Town({0: 2, ends: 0.7})
    assert town.until("withdrawn", "kept") == stages
    town.run(2)
    assert (town.renewed(), model_in_force(town.store).experts) == (0, first().experts)
    with pytest.raises(InputError, match="no earlier release"):  # so none can bring it back
        roll_back(town.store, town.utc)


@pytest.mark.parametrize("factor", [0.9, 1, 1.15])
def test_implied_readings_judge_a_rival_as_the_true_ones_do(factor):
    earlier = samples.until(counts(), 21)
    rival = train(earlier.assign(value=(1.15 * earlier["value"]).round()), like=first())
    ratios = []
    for strategy in ("surprise", "batch"):
        town = Town({0: factor}, strategy)
        town.run(8)
        readings = evidence.after(town.store, first(), town.store.members(), 0)
        ratios.append(evidence.error_ratio(rival, first(), readings))
    assert 0.1 < abs(np.log(ratios[0])) < abs(np.log(ratios[1]))
    assert [each < 1 for each in ratios] == [factor > 1] * 2


def test_a_first_node_that_falls_silent_stops_the_release():
    town = Town({0: 1.6})
    town.until("first")
    for name in latest(town.store).nodes:
        town.lamps[int(name[1:])].device.around.air._loses = lambda: True
    assert town.until("withdrawn", "all")[-1] == ("withdrawn", 3)
    assert "overdue" in latest(town.store).note


def test_an_outage_of_the_whole_fleet_is_not_blamed_on_the_release():
    town = Town({0: 1.6})
    town.until("first")
    town.loss = 1
    town.run(3)
    assert (town.take_step(), latest(town.store).stage) == ([], "first")
    town.loss = 0
    assert town.until("withdrawn", "all")[-1] == ("all", 5)


def test_first_nodes_that_got_new_settings_with_the_rest_go_back_all_the_way():
    town = Town({0: 2, 9: 0.7})
    town.until("first")
    town.reporting = town.reporting.model_copy(update={"tolerance_geh": 4})
    assert town.until("withdrawn", "kept")[1:] == [("all", 8), ("withdrawn", 8)]
    town.run(2)
    assert town.renewed() == 0


def test_retired_and_failing_nodes_are_not_the_first():
    town = Town({0: 1.6})
    town.run(3)
    for lamp in town.lamps[2:5]:
        for _ in range(3):
            lamp.node.count_reset()
    town.run(4)
    for name in ("n0", "n1"):
        town.store.revoke(name, 1, town.utc, retire=True)
    assert {*town.take_step()} < {"n5", "n6", "n7"} and latest(town.store).stage == "first"


def test_an_operators_rollback_ends_the_trial():
    town = Town({0: 1.6})
    town.until("first")
    roll_back(town.store, town.utc)
    assert town.until("overruled", "all")[-1] == ("overruled", 0)


def test_a_node_that_an_operator_has_deployed_to_meanwhile_is_left_alone():
    town = Town({0: 1.6})
    town.until("first")
    name = next(name for name in town.store.members() if name not in latest(town.store).nodes)
    own = train(samples.until(counts(), 14), like=first())
    number = issue(town.store, own, town.reporting, town.utc, [name]).number
    assert town.until("all")[-1] == ("all", 4)
    assert town.store.target(name).manifest.number == number


def test_a_deploy_during_the_training_wins(monkeypatch):
    town, retrain = Town({0: 1.6}), rollout.retrain
    own = train(samples.until(counts(), 14), like=first())
    issue(town.store, own, town.reporting, town.utc, ["n0"])  # so the rest get no new number
    monkeypatch.setattr(rollout, "retrain", lambda *a, **k: (town.deploy(own), retrain(*a, **k))[1])
    town.run(7)
    assert (town.take_step(), latest(town.store)) == ([], None)
    assert model_in_force(town.store).experts == own.experts


def test_a_step_that_is_killed_leaves_nothing_half_done(monkeypatch):
    town = Town({0: 1.6})
    town.run(7)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rollout, "save", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        town.take_step()
    assert (town.store.latest_release()[0], latest(town.store)) == (1, None)
    assert len(town.take_step()) == 3


def test_a_silent_fleet_is_told_why_it_is_not_retrained():
    town = Town({}, "silent")
    assert town.until("too_few") == [("too_few", 0)]
    assert "silent" in latest(town.store).note


def test_a_large_fleet_trains_on_every_nodes_last_weeks_and_some_whole_histories(monkeypatch):
    town = Town({})
    town.run(27)
    monkeypatch.setattr(evidence, "MOST_READINGS", 4500)
    rows = evidence.for_training(town.store, first(), town.utc).groupby("node_id").size()
    assert (len(rows), rows.sum() <= 4500, (rows > 600).sum(), rows.min() > 300) == (
        8,
        True,
        3,
        True,
    )


def test_a_reading_that_the_users_counts_hold_too_counts_once():
    earlier = samples.until(counts(), 22)
    collected = counts()[counts()["time"] >= START].assign(node_id="n")
    assert len(evidence.joined(first(), earlier, collected)) == len(counts())


def test_a_refusal_names_no_option_of_train(monkeypatch):
    coarser = samples.hourly(sites=NODES, days=21, minutes=360)
    monkeypatch.setattr(evidence, "joined", lambda *_: coarser)
    with pytest.raises(InputError, match="differ from the fleet's model"):
        Town({0: 1.6}).until("first")


def test_readings_that_are_read_in_batches_are_the_same(monkeypatch):
    town = Town({})
    town.run(3)
    whole = evidence.for_training(town.store, first(), town.utc)
    monkeypatch.setattr(evidence, "_LEAST_BATCH", 100)
    assert len(whole) > 300
    assert evidence.for_training(town.store, first(), town.utc).equals(whole)
