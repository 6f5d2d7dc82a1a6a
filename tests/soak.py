"""For the soak test: runs one node through months of seeded faults, and counts wrong readings."""

import random
import sqlite3
import struct
from collections import Counter
from contextlib import suppress
from functools import cache

from coordinator.fleet.standing import STRANGE
from coordinator.model.training import train
from edge.protocol import reports
from edge.strategies import NAMES
from tests import samples
from tests.bench import SF9, SMALLEST, UNLIMITED, Bench, PowerCut
from tests.truth import judge

HOUR, DAY = 3600, 86400
_MOST_DAYS_UNREAD = 100  # the log holds a little more


@cache
def models():
    counts = samples.history()
    doubled = train(counts.assign(value=counts["value"] * 2), covariates=["road_class"])
    return samples.model("hourly"), doubled


class Soak(Bench):
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        super().__init__(
            NAMES[seed % len(NAMES)],
            lorawan=rng.choice([None, None, SMALLEST | UNLIMITED, SF9]),
            fast=rng.uniform(-0.02, 0.02),
            letters=rng.choice([3, 32]),
            interval_minutes=rng.choice([15, 60, 60]),
            spread_seconds=300,
        )
        self.readings = [round(each * rng.lognormvariate(0, 0.15)) for each in self.readings * 300]
        self.faults, self.found, self.cuts = Counter(), Counter(), []
        self._backup = None
        self._read_until = self.utc
        (self.flash if self.network else self.deploy)(models()[0])
        self.run(2)
        self.wrap_counters()

    def play(self, faults):
        """Returns the number of each kind of fault, and of each kind of failure."""
        kinds = {
            self.power_cut: 20,
            self.reset: 5,
            self.lose: 15,
            self.repeat: 10,
            self.reorder: 10,
            self.kill_broker: 8,
            self.kill_coordinator: 8,
            self.restore_backup: 2,
            self.outage: 6,
            self.long_outage: 0.7,
            self.drift: 6,
            self.wrong_time: 4,
            self.wrap_counters: 2,
        }
        for fault in self.random.choices(list(kinds), list(kinds.values()), k=faults):
            if self.random.random() < 0.15:
                self.reporting = self.reporting.model_copy(
                    update={"strategy": self.random.choice(NAMES)}
                )
                self.deploy(self.random.choice(models()))
            self.faults[fault.__name__] += 1
            fault()
            self.meddle = lambda request, frame: frame
            self.live(self.random.uniform(0, 20))
            if self.utc > self._read_until + (_MOST_DAYS_UNREAD - 65) * DAY:
                self.settle()
        self.settle()
        return self.faults, self.found

    def settle(self):
        """A calm spell in which gaps must fill themselves. Then the user asks for the rest."""
        self._read_until = until = self.utc
        self.storage.cut_at_write = self._backup = None  # an older one would lack too much
        self._calm()
        if self.standing().refusal == STRANGE:  # as `status` advises after a restore
            self.deploy(models()[1])
            self._calm()
        unasked = judge(self, until, self.cuts, withheld_too=False)
        stranded = not self.standing().finished
        self.backfill()
        self._calm()
        found = judge(self, until, self.cuts)
        for name in ("wrong", "lost"):
            found[name] = max(found[name], unasked[name], self.found[name])
        found["stranded"] = max(self.found["stranded"], stranded)
        self.found = found

    def _calm(self):
        self.live(49)
        for _ in range(40):
            # Within LoRaWAN's allowances, a release or a long outage's backlog takes days.
            is_behind = 60 * self.node.state.lasting.told < self.utc - 2 * DAY
            is_coming = self.network and (is_behind or not self.standing().finished)
            if not (self.store.boards.get(self.board.id).asked or is_coming):
                break
            self.live(25)
        self.live(25)

    def live(self, hours, collect=True):
        end = self.utc + HOUR * hours
        while self.utc < end:
            try:
                self.run((end - self.utc) / HOUR + 1e-6, self.random.random() < 0.1, collect)
            except PowerCut:
                self.is_open = False
                self._cut()

    def _cut(self):
        self.cuts.append(self.utc)
        self.cut_power(self.random.choice([1, 60, HOUR, 3 * DAY]) * self.random.random())

    def power_cut(self):
        if self.random.random() < 0.2:
            self._cut()
        else:
            self.storage.cut_at_write = self.storage.writes + self.random.randint(1, 30)
            while self.storage.writes < self.storage.cut_at_write:
                self.live(1)

    def reset(self):
        self._wakes_at = 0
        self.boot()

    def _meddling(self, change):
        self.meddle = lambda request, frame: (
            change(request, frame) if frame and self.random.random() < 0.3 else frame
        )
        self.live(self.random.uniform(1, 30))

    def lose(self):
        self._meddling(lambda request, frame: None)

    def repeat(self):
        def again(request, frame):
            if self.network and request[0] not in reports.REQUESTS:
                self.server.report(self.random.choice(self.uplinks[-20:]))
            return frame

        saved = dict(self.broker.messages)
        self._meddling(again)
        self.broker.retain({topic: each for topic, each in saved.items() if "/mail/" in topic})

    def reorder(self):
        held = {True: None, False: None}

        def swapped(request, frame):
            way = request[0] in reports.REQUESTS
            held[way], frame = frame, held[way]
            return frame

        self._meddling(swapped)

    def kill_broker(self):
        saved = self.random.choice([{}, dict(self.broker.messages)])
        self.live(self.random.uniform(1, 72), collect=False)
        if self.random.random() < 0.5:
            self.deploy(self.random.choice(models()))
        self.broker.messages = saved
        if self.network:  # the server forgets the session
            self.device.session.queue, self.device.session.address = [], ""

    def kill_coordinator(self):
        self.live(self.random.uniform(1, 72), collect=False)
        steps, connection = iter(range(self.random.randrange(300), -1, -1)), self.store.db._db
        connection.set_progress_handler(lambda: next(steps, 1) == 0, 5)
        with suppress(sqlite3.OperationalError):
            self.coordinator.tick(int(self.utc))
        connection.set_progress_handler(None, 0)
        connection.rollback()
        self.start_coordinator()

    def restore_backup(self):
        connection = self.store.db._db
        if not self._backup:
            self._backup = connection.serialize()
            self.deploy(self.random.choice(models()))
            self.live(50)
        connection.deserialize(self._backup)
        self.start_coordinator()

    def outage(self, days=None):
        self.online = False
        cuts = self.random.choice([0, 0, 1, 2])
        for part in range(cuts + 1):
            if part:
                self.faults["power_cut"] += 1
                self._cut()
            self.live(24 * (days or self.random.uniform(0, 3)) / (cuts + 1))
        self.online = True

    def long_outage(self):
        self.outage(60)

    def drift(self):
        """As a change of temperature does to an RC oscillator."""
        self.clock.change_rate(max(-0.02, min(self.clock.fast + self.random.gauss(0, 0.001), 0.02)))

    def wrong_time(self):
        off = self.random.choice([-HOUR, 1800, HOUR, 40 * DAY])
        wrong = self.random.choice([lambda: None, lambda: 2085978496, *[lambda: right() + off] * 2])
        right, replies = self.network_time, [wrong]
        self.network_time = lambda: replies.pop()() if replies else right()
        self.live(25)
        self.network_time = right

    def wrap_counters(self):
        """Minutes wrap too, 154 days after the start."""
        lasting, board = self.node.state.lasting, self.store.boards.get(self.board.id)
        if not self.network:
            lasting.link = lasting.link and struct.pack("<H", 65535) + lasting.link[2:]
        lasting.fixes += (254 - lasting.fixes) * (not self.faults)
        board.ask, board.asked = 8190, []
        self.store.boards.save(board)
        self.node.state.remember()
        with suppress(PowerCut):
            self.node.state.save()
