"""For protocol tests: one real node and its coordinator in memory, with parts to meddle with."""

from collections import namedtuple

from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.flashing.image import release_files
from coordinator.fleet.health import diagnose
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.readings.collection import Collection, in_units
from coordinator.fleet.releases import issue
from coordinator.fleet.settings import FleetSettings, Reporting
from coordinator.fleet.standing import standings
from coordinator.fleet.store import Post, Store
from coordinator.fleet.store.ledger import Rank
from coordinator.fleet.transports.mailbox import MailboxTransport
from edge import Node
from edge.protocol import reports
from edge.protocol.lorawan import Lorawan
from edge.protocol.mailbox import Mailbox
from sim.lorawan.server import Server
from sim.node.peripherals import MemoryStorage
from sim.radios.broker import MemoryBroker
from tests import samples
from tests.air import LossyAir

Entry = namedtuple("Entry", "value low high source")
Measured = namedtuple("Measured", "began ended value withheld")
OnAir = namedtuple("OnAir", "utc rate up down")
SMALLEST = {"region": "US915", "data_rate": 0}  # 11 bytes up
SF9 = {"region": "EU868", "data_rate": 3}
UNLIMITED = {"uplink_seconds_per_day": 5000, "downlinks_per_day": 5000, "gateway_duty_cycle": 1}
SOURCES = {Rank.IMPLIED: "implied", Rank.UNCONFIRMED: "unconfirmed"}


class PowerCut(BaseException):
    pass


class Storage(MemoryStorage):
    def __init__(self):
        super().__init__()
        self.writes = 0
        self.cut_at_write = None

    def write(self, name, data):
        self._count()
        super().write(name, data)

    def append(self, name, data):
        self._count()
        super().append(name, data)

    def remove(self, name):
        self._count()
        super().remove(name)

    def _count(self):
        self.writes += 1
        if self.writes == self.cut_at_write:
            raise PowerCut


class Clock:
    """A board's own, which gains `fast` seconds in each true one."""

    def __init__(self, bench, fast):
        self._bench, self.fast = bench, fast
        self.drift_ppm = 30_000 if fast else 0
        self.set(bench.utc)

    def exact(self):
        return self._raw + (self._bench.utc - self._utc) * (1 + self.fast)

    def now(self):
        return int(self.exact() + 1e-6)

    def set(self, raw):
        self._raw, self._utc = raw, self._bench.utc

    def change_rate(self, fast):
        self.set(self.exact())
        self.fast = fast


class MailLink(Mailbox):
    """`bench.meddle` may change or drop a frame, either way."""

    def __init__(self, bench):
        super().__init__(bench.board.key, (bench.board.number, 0, False), bench.letters)
        self._bench = bench

    def time(self, spare_seconds):
        return self._bench.network_time()

    def close(self):
        self._bench.is_open = False

    def open(self, *arguments):
        super().open(*arguments)
        self._bench.opened.append(self._bench.utc)
        self._bench.is_open = True
        if not self._bench.online:
            raise OSError

    def exchange(self, frame):
        bench, deliver = self._bench, super().exchange
        if frame[0] in reports.REQUESTS:
            bench.requests.append(frame)
            return bench.meddle(frame, deliver(frame))
        bench.sent.append((bench.utc, frame))
        return deliver(frame) if (frame := bench.meddle(frame, frame)) else None

    def publish(self, topic, payload):
        self._bench.broker.retain({self._bench.member.prefix + topic: payload})

    def retained(self, topic, limit):
        return self._bench.broker.messages.get(self._bench.member.prefix + topic)


class LoraLink(Lorawan):
    """`bench.meddle` gets each uplink, and each downlink as the reply to a request."""

    def __init__(self, bench):
        super().__init__(bench.modem, (bench.board.number, False), *bench.network.for_link())
        self._bench = bench

    def open(self, *arguments):
        self._bench.opened.append(self._bench.utc)
        super().open(*arguments)

    def time(self, spare_seconds):
        return super().time(spare_seconds) and self._bench.network_time()


def site_post(site):
    position = round(site["lat"] * 1e6), round(site["lon"] * 1e6)
    covariates = {"road_class": site["road_class"]}
    return Post(f"post {site['sensor_id']}", *position, site["sensor_id"], covariates)


def week_of_readings(post):
    counts = samples.hourly()
    return counts["value"][counts["sensor_id"] == post.site].astype(int).tolist()[21 * 24 :]


class Bench:
    """It is the node's sensor. With `lorawan`, the keys of that section, it has no broker."""

    def __init__(self, strategy="silent", lorawan=None, fast=0, letters=32, site=None, **reporting):
        self.store, self.broker, self.storage = Store(secret=bytes(32)), MemoryBroker(), Storage()
        self.network, self.letters = lorawan and Network(**lorawan), letters
        self.post = site_post(samples.hourly().iloc[0] if site is None else site)
        self.store.enrol([self.post])
        self.utc = self.start = samples.MONDAY_UTC
        self.member = self.store.member(self.post.name)
        self.board = self.store.new_board(
            self.member, self.utc, network="lorawan" if lorawan else ""
        )
        self.reporting = Reporting(**{"strategy": strategy, "spread_seconds": 0} | reporting)
        self.readings = week_of_readings(self.post)  # by the hour
        self.clock, self.online, self.is_open = Clock(self, fast), True, False
        self.meddle = lambda request, frame: frame
        self.battery_mv = lambda: 3700
        self.network_time = lambda: round(self.utc)
        self.opened, self.requests, self.sent, self.predictions, self.measured = [], [], [], [], []
        self._read_at, self._wakes_at = None, 0
        if lorawan:
            self._add_modem()
        self.start_coordinator()
        self.boot()

    def start_coordinator(self):
        if self.network:
            self.server.restart_coordinator()
            self.coordinator = self.server.coordinator
        else:
            self.coordinator = Coordinator(self.store, MailboxTransport(self.store, self.broker))

    def _add_modem(self):
        self.server = Server(self.store, self.network, lambda: int(self.utc))
        self.modem = self.device = self.server.add(self.member)
        self.is_heard, self.loses, self.air = True, lambda: False, []
        around, queue = self.device.around, self.device.queue
        around.air = LossyAir(
            lambda: not self.online or self.loses(),
            lambda up, down: self.air.append(OnAir(self.utc, self.device.rate(), up, down)),
        )
        around.report, around.pause = self._report, self.pause

        def meddled(port, frame):
            self.downlinks.append(frame)
            if frame := self.meddle(bytes([reports.WANT_OFFER]), frame):
                queue(port, frame)

        self.device.queue, self.downlinks, self.uplinks = meddled, [], []

    def _report(self, uplink):
        self.uplinks.append(uplink)
        frame = uplink.frame
        if frame[0] in reports.REQUESTS:
            self.requests.append(frame)
        else:
            self.sent.append((self.utc, frame))
            frame = self.meddle(frame, frame)
        if frame and self.is_heard:
            self.server.report(uplink.model_copy(update={"frame": frame}))

    def pause(self, seconds):
        self.utc += seconds

    def flash(self, model):
        number = self.deploy(model)
        manifest = self.store.target(self.post.name).manifest
        self.storage.files |= release_files(self.store, self.member, manifest)
        self.boot(cold=True)
        return number

    def deploy(self, model):
        self.coordinator.listen(int(self.utc))
        offered = self.coordinator.offered()
        issued = issue(
            self.store,
            model,
            self.reporting,
            self.start,
            offered=offered,
            scarce=[self.post.name] * bool(self.network),
        )
        self.coordinator.publish()
        return issued.number

    def boot(self, cold=False):
        if cold:
            self.storage.scratch, self._wakes_at = None, 0
        link = LoraLink(self) if self.network else MailLink(self)
        hook = lambda *prediction: self.predictions.append(prediction)  # noqa: E731
        parts = self.clock, self.storage, link, self, hook, self.battery_mv
        self.node = Node(self.board.key, *parts, self.board.number)

    def cut_power(self, seconds):
        self.utc += seconds
        self._read_at = None
        self.clock.set(0)
        if self.network:
            self.device.session.address = ""
        self.boot(cold=True)

    def run(self, hours, rebuild=False, collect=True):
        end, self.is_heard = self.utc + 3600 * hours, collect
        while (at := max(self._wakes_at, self.utc)) < end:
            self.utc, contacts = at, len(self.opened)
            if rebuild:
                self.boot()
            sleep = self.node.wake()
            self._wakes_at = self.utc + (
                sleep / (1 + self.clock.fast) if self.clock.fast else sleep
            )
            assert not self.is_open
            if collect and len(self.opened) > contacts:
                self.coordinator.tick(int(self.utc))
        self.utc = max(self.utc, end)

    def backfill(self):
        self.coordinator.want_exact(int(self.utc))
        self.coordinator.tick(int(self.utc))

    @property
    def release(self):
        return self.node.release.number if self.node.release else None

    def standing(self):
        return standings(self.store)[0]

    def problems(self):
        health = diagnose(self.store, FleetSettings(), int(self.utc))[self.post.name]
        return {each.kind: each.detail for each in health.problems}

    def table(self):
        return Collection(self.store).table()

    def entries(self):
        """By the hour since the start."""
        rows = self.store.ledger.since()
        values = (
            in_units(rows[name], rows["form"].to_numpy()) for name in ("value", "low", "high")
        )
        return {
            (60 * minute - self.start) // 3600: Entry(*each, SOURCES.get(rank, "reported"))
            for minute, rank, *each in zip(rows["minute"], rows["rank"], *values, strict=True)
        }

    def read(self):
        began, self._read_at = self._read_at, self.utc
        if (
            began is None
            or (value := self.counted(began - self.start, self.utc - self.start)) is None
        ):
            return None
        self.measured.append(Measured(began, self.utc, value, self.node.release.strategy.withholds))
        return value

    def counted(self, began, ended):
        total = 0
        for hour in range(int(began // 3600), int(-(-ended // 3600))):
            if hour >= len(self.readings) or self.readings[hour] is None:
                return None
            total += self.readings[hour] * (
                (min(ended, 3600 * hour + 3600) - max(began, 3600 * hour)) / 3600
            )
        return total if isinstance(self.readings[0], float) else round(total)
