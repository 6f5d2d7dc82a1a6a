"""Some nodes, their coordinator and their queries, on one clock."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.flashing.image import release_files
from coordinator.fleet.releases import Issued, issue
from coordinator.fleet.rollout import LOOK_SECONDS, Rollout, is_due, model_in_force
from coordinator.fleet.settings import LORAWAN, FleetSettings, Reporting, Retraining
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.database import Database
from coordinator.fleet.strategies import blaming
from coordinator.fleet.transports.letters import Broker
from coordinator.fleet.transports.mailbox import MailboxTransport
from coordinator.model.area import to_e6
from coordinator.model.model import Model
from coordinator.progress import quietly, watcher
from coordinator.tables.roads.attributes import STREET
from edge.units import DAY_SECONDS
from sim.hardware.installation import Installation
from sim.lorawan.device import DeafDevice, Device
from sim.lorawan.radio import LoraRadio
from sim.lorawan.server import Server
from sim.metrics import knowledge, longest_wait, own_errors, update_days
from sim.node import SimulatedNode
from sim.node.board import Board, medium_for
from sim.node.links import LoraLink, WifiLink
from sim.radios.broker import MemoryBroker
from sim.radios.delivery import Delivery
from sim.radios.radio import Conditions
from sim.radios.wifi import WifiRadio
from sim.replay import Replay
from sim.scenario import Scenario
from sim.timeline import Appointment, Scheduler
from sim.trace import Trace


@dataclass(frozen=True)
class Partition:
    """Nodes that share nothing with the others of their run."""

    scenario: Scenario
    replay: Replay  # with these nodes' readings, and the queries in their cells
    nodes: list[Installation]
    reporting: Reporting
    is_traced: bool = False
    shows_days: bool = False  # as progress


@dataclass(frozen=True)
class Findings:
    """What one partition's simulation gave. `nodes` has each node's figures for nodes.csv."""

    nodes: list[dict[str, float]]
    answers: "pd.Series"  # by the index of the queries
    predicted: dict[str, Floats]  # at each recorded node
    events: pd.DataFrame | None


def simulate(partition: Partition, broker: Broker | None = None) -> Findings:
    """Runs a partition's nodes through the replay, with a store and coordinator of their own.

    Without a `broker`, one in memory is used.
    """
    own = {each.strategy.own for each in partition.nodes if each.strategy.own}
    for strategy in own:
        strategy.install()
    # A node's key sets the hour of its check on LoRa. With no name, SQLite spills to the disk.
    store = Store(Database(""), secret=b"seed %d" % partition.replay.seed)
    replay, show = partition.replay, partition.shows_days and watcher.get()
    days = replay.seconds // DAY_SECONDS
    progress: list[Appointment] = [
        (replay.start_utc + day * DAY_SECONDS, partial(show, "Simulating days", day, days))
        for day in range(days + 1)
        if show
    ]
    with closing(store), quietly(), blaming(own), store.transaction():
        return _Simulation(partition, store, broker or MemoryBroker()).run(progress)


class _Simulation:
    def __init__(self, partition: Partition, store: Store, broker: Broker) -> None:
        self.partition, self.store, self.broker = partition, store, broker
        self.replay = replay = partition.replay
        self.model, self.end = replay.model, replay.start_utc + replay.seconds
        trace = Trace() if partition.is_traced else None
        self.conditions = Conditions(partition.scenario, replay.start_utc, trace)
        self.scheduler = Scheduler(min(each.installed_at for each in partition.nodes))
        self.medium = medium_for(partition.nodes, self.conditions)
        store.enrol(each.post for each in partition.nodes)
        self.settings = FleetSettings(
            retraining=Retraining(every_days=partition.scenario.model.retrain_days)
        )
        self.on_lora = {each.post.name: each.hardware for each in partition.nodes if each.paths}
        mailbox = MailboxTransport(store, broker, lambda each: each.post.name not in self.on_lora)
        self.coordinator = Coordinator(store, mailbox)
        if hardware := next(iter(self.on_lora.values()), None):
            self.server = Server(store, hardware.network, self.scheduler.now)
        self.issued: dict[str, list[tuple[int, int]]] = {name: [] for name in store.members()}
        self._publish(self._issue(self.model, None, replay.start_utc).changed, replay.start_utc)
        self.board_ids: list[int] = []
        members = store.members().values()
        self.nodes = list(map(self._build, partition.nodes, members, replay.readings))
        self.answers: Floats = np.full(len(replay.queries), np.nan)
        self.usage: list[dict[str, float]] = []

    def run(self, progress: list[Appointment]) -> Findings:
        # One more check, not charged for, lets the last reports arrive.
        reporting = self.partition.reporting
        last = self.end + 1.1 * 60 * reporting.check_minutes + reporting.spread_seconds + 60
        for node in self.nodes:
            node.board.timeline.start(partial(node.live, last))
        appointments = [
            (self.replay.start_utc, self._begin),
            *progress,
            *self._queries(),
            *self._retrainings(),
            (self.end + 1, self._take_usage),
        ]
        self.scheduler.run(sorted(appointments, key=lambda each: each[0]))
        rows, predicted = [], {}
        for node, board, readings, usage in zip(
            self.nodes, self.board_ids, self.replay.readings, self.usage, strict=True
        ):
            own, known = node.board.installation, self.store.ledger.of(board)
            name, row = own.post.name, knowledge(self.replay, readings, known)
            if own.strategy.sends_readings and "stopped_on_day" not in usage:
                waited = longest_wait(self.replay, readings, known, last)
                row["delay_minutes"] = np.fmax(row.get("delay_minutes", np.nan), waited)
            row["update_days"] = update_days(self.issued[name][1:], node.switches, last)
            if node.predicted:
                predicted[name] = np.array(node.predicted)
                row |= own_errors(readings, predicted[name], node.uncorrected())
            rows.append(row | usage | node.reports())
        answers, trace = pd.Series(self.answers, self.replay.queries.index), self.conditions.trace
        return Findings(rows, answers, predicted, trace.table() if trace else None)

    def _build(self, own: Installation, member: Member, readings: Floats) -> SimulatedNode:
        store, board = self.store, Board(own, self.conditions, self.scheduler, self.medium)
        known = store.new_board(member, int(own.installed_at), network=LORAWAN * bool(own.paths))
        self.board_ids.append(known.id)
        radio, files = board.radio, {}
        if isinstance(radio, WifiRadio):
            link: LoraLink | WifiLink = WifiLink(radio, self.broker, member, known, self._collect)
        else:
            assert isinstance(radio, LoraRadio)
            kind = Device if self.partition.scenario.network.downlinks else DeafDevice
            device = self.server.add(member, own.hardware.duty_cycle, kind)
            device.around.air, device.around.now = radio, lambda: int(board.timeline.time)
            device.around.pause = radio.pause
            link = LoraLink(radio, device, known, own.hardware)
            target = store.target(member.post.name)
            files = release_files(store, member, target.manifest) if target else {}
        delivery = Delivery(
            self.replay.start_utc, self.end, 60 * self.partition.reporting.check_minutes
        )
        node = SimulatedNode(board, link, known.key, self.replay, readings, delivery)
        node.storage.files |= files
        return node

    def _collect(self, member: Member, utc: int) -> None:
        self.coordinator.tick(utc, [member])

    def _begin(self) -> None:
        for node in self.nodes:
            node.settle()

    def _take_usage(self) -> None:
        self.usage = [each.board.usage(self.end) for each in self.nodes]

    def _issue(self, model: Model, only: Sequence[str] | None, utc: int) -> Issued:
        leaves = {each.post.name: each.leaves for each in self.partition.nodes}
        reporting = self.partition.reporting
        return issue(self.store, model, reporting, utc, only, leaves=leaves, scarce=self.on_lora)

    def _publish(self, changed: list[str], utc: int) -> None:
        for name in changed:
            self.issued[name].append((self.store.target_numbers(name, 1)[0], utc))
        self.coordinator.publish()

    def _queries(self) -> list[Appointment]:
        """A query from the street goes to a node that carries its cell; nothing is sent."""
        queries = self.replay.queries
        carriers: dict[int, list[SimulatedNode]] = {}
        for node in self.nodes:
            for leaf in node.board.installation.leaves:
                carriers.setdefault(leaf, []).append(node)
        leaves, lat, lon = queries["leaf"].to_numpy(), to_e6(queries["lat"]), to_e6(queries["lon"])
        covariates = queries[self.model.covariates].to_numpy(object)
        streets = queries.reindex(columns=[STREET], fill_value="")[STREET].fillna("").to_numpy()

        def ask(utc: int, rows: Ints) -> None:
            if self.partition.scenario.queries.origin == "centre":
                self.answers[rows] = self.model.predict(queries.iloc[rows])["mean"]
                return
            for row in rows.tolist():
                query = int(lat[row]), int(lon[row]), covariates[row].tolist(), None, streets[row]
                answers = (each.answer(utc, *query) for each in carriers[leaves[row]])
                self.answers[row] = next(filter(None, answers), (np.nan,))[0]

        moments = queries.groupby("utc").indices.items()
        return [(utc, partial(ask, int(utc), rows)) for utc, rows in moments]

    def _retrainings(self) -> list[Appointment]:
        """The service's own step, as often as it would find something to do."""
        moments = range(self.replay.start_utc, self.end, LOOK_SECONDS)
        if not self.settings.retraining.every_days:
            return []
        return [
            (utc, partial(self._retrain, utc)) for utc in moments if not self.conditions.is_out(utc)
        ]

    def _retrain(self, utc: int) -> None:
        store = self.store
        if is_due(store, self.settings, utc):
            issuing = partial(self._issue, utc=utc)
            if changed := Rollout(store, self.settings, issuing, lambda: self.replay.known).step(
                utc
            ):
                self._publish(changed, utc)
                self.model = model_in_force(store) or self.model
