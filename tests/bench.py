"""A fleet on a bench: real nodes and a real coordinator, with parts that a test can meddle with."""

from coordinator.fleet.inbox import Inbox, standings
from coordinator.fleet.ledger import Ledger
from coordinator.fleet.releases import issue, publish
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Post, Store
from edge import Node
from sim.broker import MemoryBroker
from sim.parts import MemoryStorage
from tests import samples


class PowerCut(BaseException):
    pass


class Storage(MemoryStorage):
    def __init__(self):
        super().__init__()
        self.writes = 0
        self.cut_at_write = None

    def write(self, name, data):
        self.writes += 1
        if self.writes == self.cut_at_write:
            raise PowerCut
        super().write(name, data)


def site_post(site):
    position = round(site["lat"] * 1e6), round(site["lon"] * 1e6)
    return Post(
        f"post {site['sensor_id']}",
        *position,
        site["sensor_id"],
        {"road_class": site["road_class"]},
    )


def week_of_readings(post):
    counts = samples.hourly()
    return counts["value"][counts["sensor_id"] == post.site].astype(int).tolist()[21 * 24 :]


class Bench:
    """It is the node's clock, link and sensor."""

    def __init__(self, strategy="silent", message_bytes=512, site=None, **reporting):
        self.store, self.broker, self.storage = Store(), MemoryBroker(), Storage()
        self.post = site_post(samples.hourly().iloc[0] if site is None else site)
        self.store.enrol([self.post])
        self.member = self.store.members()[self.post.name]
        self.reporting = Reporting(strategy=strategy, **reporting)
        self.message_bytes = message_bytes
        self.utc = self.start = samples.MONDAY_UTC
        self.readings = week_of_readings(self.post)
        self.online, self.is_open, self.clock_step = True, False, 0
        self.meddle = lambda name, payload: payload
        self.opened, self.fetched, self.sent, self.predictions = [], [], [], []
        self.boot()

    def deploy(self, model):
        issued = issue(
            self.store, model, self.reporting, self.utc, message_bytes=self.message_bytes
        )
        publish(self.store, self.broker)
        return issued.number

    def boot(self, cold=False):
        if cold:
            self.storage.scratch = None
        hook = lambda *prediction: self.predictions.append(prediction)  # noqa: E731
        self.node = Node(self.member.key, self, self.storage, self, self, hook, lambda: 3700)

    def run(self, hours, rebuild=False):
        end = self.utc + 3600 * hours
        while self.utc < end:
            if rebuild:
                self.boot()
            sleep = self.node.wake()
            assert not self.is_open
            Inbox(self.store, self.broker).drain(self.utc)
            self.utc = min(self.utc + sleep, end)

    @property
    def release(self):
        return self.node.release.number if self.node.release else None

    def standing(self):
        return standings(self.store)[0]

    def entries(self):
        """By the hour since the start."""
        found = Ledger(self.store).entries(self.post.name)
        return {(utc - self.start) // 3600: entry for utc, entry in found.items()}

    def now(self):
        return self.utc

    def stepped(self):
        return self.clock_step

    def read(self):
        hour = (self.utc - self.start) // 3600 - 1
        return self.readings[hour] if 0 <= hour < len(self.readings) else None

    def open(self):
        self.opened.append(self.utc)
        self.is_open = True
        if not self.online:
            raise OSError

    def close(self):
        self.is_open = False

    def fetch(self, name, limit):
        payload = self.meddle(name, self.broker.fetch(self.member.prefix + name))
        self.fetched.append(name)
        return payload if payload and len(payload) <= limit else None

    def send(self, name, payload):
        self.sent.append((self.utc, name, payload))
        if payload := self.meddle(name, payload):
            self.broker.retain(self.member.prefix + name, payload)
