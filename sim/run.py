"""One run: a fleet, a coordinator and the queries, on one simpy clock."""

import math
from contextlib import closing

import numpy as np
import pandas as pd
import simpy

from coordinator.arrays import Floats
from coordinator.fleet.assignment import assign
from coordinator.fleet.collection import collected
from coordinator.fleet.inbox import Inbox
from coordinator.fleet.ledger import Ledger
from coordinator.fleet.releases import Broker, issue, publish
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Store
from coordinator.model.retraining import retrain
from coordinator.progress import quietly, track
from sim import dgp
from sim.battery import DAY_SECONDS, Battery
from sim.broker import MemoryBroker
from sim.outcome import Outcome, answers_smse, energy_use, knowledge, node_table, own_errors
from sim.parts import Air, SimClock
from sim.radios import make_radio
from sim.scenario import Scenario, Setting
from sim.station import Process, Station
from sim.world import World

_COMMISSIONING_SECONDS = 400 * DAY_SECONDS  # before the start, so that it is over by then


def run(
    scenario: Scenario, world: World, setting: Setting, broker: Broker | None = None
) -> Outcome:
    """`broker` may be a real one; the nodes and the coordinator run the same code on either."""
    own_minutes = world.interval_minutes
    world = world.at_interval(setting.interval_minutes)
    # The same nodes fail at the same times under every strategy.
    rng = np.random.default_rng(world.seed)
    count = len(world.posts)
    failing = rng.permutation(count) < round(scenario.faults.failing_nodes * count)
    fails_after = np.where(failing, rng.random(count) * world.seconds, math.inf)
    if setting.strategy == "dgp":
        return dgp.run(scenario, world, scenario.hardware(setting), fails_after)
    reporting = Reporting(
        strategy=setting.strategy,
        tolerance_geh=setting.tolerance_geh or scenario.reporting.tolerance_geh,
        interval_minutes=world.interval_minutes,
        value_minutes=own_minutes,
        check_minutes=scenario.reporting.check_minutes,
    )
    with closing(Store()) as store:
        return _Run(scenario, world, setting, reporting, store, broker or MemoryBroker()).play(
            fails_after
        )


class _Run:
    def __init__(
        self,
        scenario: Scenario,
        world: World,
        setting: Setting,
        reporting: Reporting,
        store: Store,
        broker: Broker,
    ) -> None:
        self.scenario, self.world, self.reporting = scenario, world, reporting
        self.store, self.broker, self.label = store, broker, setting.strategy
        hardware = scenario.hardware(setting)
        self.message_bytes = make_radio(hardware, Battery(hardware)).message_bytes
        self.model = world.model
        store.enrol(world.posts)
        self.inbox = Inbox(store, broker)
        self.clock = SimClock(simpy.Environment(world.start_utc - _COMMISSIONING_SECONDS))
        self._draining = False
        outages = [
            world.start_utc + DAY_SECONDS * np.array([each.day, each.day + each.hours / 24])
            for each in scenario.faults.outages
        ]
        self.air = Air(
            broker,
            self.clock,
            self._on_report,
            scenario.faults.message_loss,
            tuple(map(tuple, outages)),
        )
        self.stations = [
            Station(member, readings, world, hardware, self.air)
            for member, readings in zip(store.members().values(), world.readings, strict=True)
        ]
        self.answers: Floats = np.full(len(world.queries), np.nan)

    def play(self, fails_after: Floats) -> Outcome:
        world, env = self.world, self.clock.env
        self._release(world.start_utc)
        for station in self.stations:
            env.process(station.commission(env))
        env.run()
        env = self.clock.env = simpy.Environment(world.start_utc)
        for station, seconds in zip(self.stations, fails_after.tolist(), strict=True):
            env.process(station.live(env, seconds))
        env.process(self._ask(env))
        if self.scenario.model.retrain_days:
            env.process(self._retrain(env, self.scenario.model.retrain_days * DAY_SECONDS))
        days = world.seconds // DAY_SECONDS
        for day in track(range(1, days + 1), f"Simulating {self.label}", days):
            env.run(world.start_utc + day * DAY_SECONDS + 1)
        use = [
            energy_use(each.battery, each.radio, each.stopped_after, world.seconds)
            for each in self.stations
        ]
        # One more check, not charged for, lets the last reports arrive.
        env.run(env.now + math.ceil(60 * self.reporting.check_minutes))
        return self._outcome(use)

    def _release(self, utc: int) -> None:
        issue(self.store, self.model, self.reporting, utc, message_bytes=self.message_bytes)
        publish(self.store, self.broker)

    def _on_report(self) -> None:
        """The coordinator empties the mailboxes once all that happens in this second is done."""
        if not self._draining:
            self._draining = True
            self.clock.env.timeout(0).callbacks.append(self._drain)

    def _drain(self, _: simpy.Event) -> None:
        self._draining = False
        self.inbox.drain(self.clock.now())

    def _ask(self, env: simpy.Environment) -> Process:
        """A query from the street goes to a node that carries its cell; nothing is sent."""
        queries, model = self.world.queries, self.world.model
        carriers: dict[int, list[Station]] = {}
        for station, leaves in zip(
            self.stations, assign(model, self.world.posts).values(), strict=True
        ):
            for leaf in leaves:
                carriers.setdefault(leaf, []).append(station)
        leaves = model.tree.route(model.positions(queries)).tolist()
        lat, lon = (np.rint(queries[name] * 1e6).astype(int).tolist() for name in ("lat", "lon"))
        covariates = queries[model.covariates].to_numpy(object).tolist()
        at_centre = self.scenario.queries.origin == "centre"
        for utc, rows in queries.groupby("utc").indices.items():
            yield env.timeout(max(0, int(utc) - int(env.now)))
            if at_centre:
                with quietly():
                    self.answers[rows] = self.model.predict(queries.iloc[rows])["mean"]
                continue
            for row in rows.tolist():
                for station in carriers.get(leaves[row], ()):
                    answer = station.is_alive(utc) and station.node.answer(
                        lat[row], lon[row], covariates[row]
                    )
                    if answer:
                        self.answers[row] = answer[0]
                        break

    def _retrain(self, env: simpy.Environment, seconds: int) -> Process:
        world = self.world
        while env.now + seconds < world.start_utc + world.seconds:
            yield env.timeout(seconds)
            while self.air.is_out():
                yield env.timeout(600)
            fresh, timing = collected(self.store)[0], self.model.timing
            if timing and timing.interval_minutes == world.interval_minutes and len(fresh):
                fresh = fresh.drop(columns="sensor_id" if timing.sites_by_position else [])
                numeric = {
                    name: float
                    for name, is_number in self.model.covariate_kinds.items()
                    if is_number
                }
                fresh = fresh.replace({name: {"": np.nan} for name in numeric}).astype(numeric)
                with quietly():
                    self.model = retrain(
                        self.model, pd.concat([world.known, fresh], ignore_index=True)
                    )
                    self._release(self.clock.now())

    def _outcome(self, use: list[dict[str, float]]) -> Outcome:
        world, ledger = self.world, Ledger(self.store)
        rows = [
            knowledge(world, readings, ledger.entries(post.name))
            | spent
            | own_errors(readings, station.predicted)
            | {"deploy_days": station.deploy_seconds / DAY_SECONDS}
            for post, readings, station, spent in zip(
                world.posts, world.readings, self.stations, use, strict=True
            )
        ]
        shown = int(np.argsort(world.readings.sum(1), kind="stable")[len(rows) * 2 // 3])
        readings = world.readings[shown]
        trace = pd.DataFrame(
            {
                "node_id": world.posts[shown].name,
                "day": np.arange(len(readings)) * world.interval_minutes / 1440,
                "true": np.where(readings < 0, np.nan, readings),
                "predicted": self.stations[shown].predicted[0],
            }
        )
        return Outcome(
            node_table(world, rows), self.answers, trace, answers_smse(world, self.answers)
        )
