"""For tests of LoRaWAN's allowances: many nodes around one gateway, with every frame on record."""

import heapq
import random

import numpy as np
import pandas as pd

from coordinator.fleet.flashing.image import release_files
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.releases import issue
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Post, Store
from coordinator.fleet.store.ledger import Rank
from coordinator.tables.columns.times.zones import utc_seconds
from edge import Node
from edge.protocol import replies
from edge.protocol.lorawan import Lorawan
from sim.lorawan.server import Server
from sim.node.peripherals import MemoryStorage
from tests.air import LossyAir

HOUR, DAY = 3600, 86400


class Lamp:
    """A node's clock, sensor and record."""

    drift_ppm = 100

    def __init__(self, street, member, readings, seed):
        self.street, self.member, self.readings = street, member, readings
        self.board = street.store.new_board(member, street.utc, network="lorawan")
        self.up, self.down, self.pieces, self.switches = [], [], [], []
        self.device, chance = street.server.add(member, 0.01), random.Random(seed)
        self.device.around.air = LossyAir(lambda: chance.random() < street.loss, self._record)
        queue = self.device.queue
        self.device.queue = lambda port, frame: (self._count(frame), queue(port, frame))
        self.node = None

    def start(self):
        store, storage = self.street.store, MemoryStorage()
        storage.files |= release_files(
            store, self.member, store.target(self.board.node, 1).manifest
        )
        link = Lorawan(self.device, (self.board.number, False), *self.street.network.for_link())
        self.node, self.started = Node(self.board.key, self, storage, link, self), self.now()

    def now(self):
        return self.street.utc

    def read(self):
        return self.readings.get(self.now() - self.street.step)

    def _record(self, up, down):
        rate = self.street.network.rate(self.device.rate())
        self.up.append((self.now(), rate.up_ms(up) / 1000))
        self.down += [(self.now(), rate.down_ms(down) / 1000)] if down else []

    def _count(self, frame):
        self.pieces += [self.now()] * (frame[0] == replies.PIECE)


class Street:
    """The nodes stand at the sites of `counts` in turn, and start within `within` seconds."""

    def __init__(self, model, counts, nodes, lorawan, loss=0, within=DAY, seed=0, **reporting):
        self.store, self.network, self.loss = Store(secret=bytes([seed])), Network(**lorawan), loss
        self.reporting, self.step = Reporting(**reporting), 60 * model.timing.interval_minutes
        is_first = ~counts.duplicated(["sensor_id", "time"])
        counts = counts.assign(utc=utc_seconds(counts["time"], is_first, model.timing.timezone))
        self.utc, sites = (
            int(counts["utc"].min()),
            [each for _, each in counts.groupby("sensor_id")],
        )
        rows = [sites[i % len(sites)].iloc[0] for i in range(nodes)]
        self.store.enrol(
            Post(
                f"n{i}",
                round(row["lat"] * 1e6),
                round(row["lon"] * 1e6),
                row["sensor_id"],
                {name: row[name] for name in model.covariates},
            )
            for i, row in enumerate(rows)
        )
        self.server, self.issued = Server(self.store, self.network, lambda: self.utc), []
        readings = [dict(zip(each["utc"], each["value"].round(), strict=True)) for each in sites]
        self.lamps = [
            Lamp(self, member, readings[i % len(sites)], f"{seed} {i}")
            for i, member in enumerate(self.store.members().values())
        ]
        self.deploy(model)
        starts = random.Random(seed).choices(range(within), k=nodes)
        self._wakes = sorted((self.utc + start, i) for i, start in enumerate(starts))

    def deploy(self, model):
        issued = issue(self.store, model, self.reporting, self.utc, scarce=self.store.members())
        self.server.coordinator.publish()
        self.issued.append((self.utc, issued))

    def run(self, days):
        end = self.utc + round(days * DAY)
        while self._wakes[0][0] < end:
            self.utc, i = self._wakes[0]
            lamp = self.lamps[i]
            if not lamp.node:
                lamp.start()
            running = lamp.node.release
            heapq.heapreplace(self._wakes, (self.utc + lamp.node.wake(), i))
            if lamp.node.release is not running:
                lamp.switches.append((lamp.node.release.number, self.utc))
        self.utc = end

    def days_to_be_current(self):
        """(later releases, nodes). A node that a release leaves as it was is left out."""
        return np.array(
            [
                [
                    next((at - utc for n, at in lamp.switches if n >= issued.number), np.inf) / DAY
                    if lamp.board.node in issued.changed
                    else np.nan
                    for lamp in self.lamps
                ]
                for utc, issued in self.issued[1:]
            ]
        )

    def most_seconds_up(self):
        return max(most_within(lamp.up, DAY) for lamp in self.lamps)

    def most_downlinks(self):
        return max(most_within([(at, 1) for at, _ in lamp.down], DAY) for lamp in self.lamps)

    def gateways_worst_hour(self):
        return most_within(sorted(each for lamp in self.lamps for each in lamp.down), HOUR)

    def knowledge(self, days=7):
        """The readings that are so old, those that were unknown at that age, and wrong rows."""
        rows, due, unknown, wrong = self.store.ledger.since(), 0, 0, 0
        for lamp in self.lamps:
            own = rows[rows["board"] == lamp.board.id]
            own = own.set_index(60 * own["minute"])
            true = pd.Series(lamp.readings)
            value = true.reindex(own.index)
            is_right = value.between(own["low"], own["high"])
            wrong += (~(is_right & ((own["rank"] == Rank.IMPLIED) | (own["value"] == value)))).sum()
            old = true.index[(true.index > lamp.started) & (true.index < self.utc - days * DAY)]
            due += len(old)
            unknown += (~(own["known_at"].reindex(old) <= old + days * DAY)).sum()
        return due, unknown, wrong


def most_within(events, seconds):
    """The greatest sum in any window, of (time, amount) in order."""
    times, amounts = np.array(events).T
    sums = np.r_[0, np.cumsum(amounts)]
    return (sums[np.searchsorted(times, times + seconds)] - sums[:-1]).max()
