"""Fleets whose stores are written directly, and their routes on a real socket."""

from contextlib import ExitStack, closing
from functools import cache

import httpx

from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.flashing.inventory import Inventory
from coordinator.fleet.folder import initialise, open_fleet
from coordinator.fleet.readings.expected import site_of
from coordinator.fleet.releases import issue
from coordinator.fleet.service.watch import Outages, Watch
from coordinator.fleet.settings import ServeSettings
from coordinator.fleet.store import Post
from coordinator.fleet.store.ledger import Rank
from coordinator.model.area import degrees
from edge.log import make_form
from edge.protocol import reports
from leafcast.server.app import make_app
from leafcast.server.listener import Listener
from tests import samples

START, HOUR, DAY = samples.MONDAY_UTC, 3600, 86400
TOKEN = "correct-horse-battery-staple"
ODD_NAMES = [
    "a/b/../c",
    "..",
    "100% & #1 + ?x=%2F",
    "<script>alert(1)</script>",
    "\"><img src=x onerror=alert(1)>'\\",
    "$$x^2$$ @note $index",
    "Straße 北 شارع 🚲",
    "W" * 64,
    "__proto__",
]


class Made:
    """It stands in for the Service: `look` replaces the snapshot, as that does by itself."""

    def __init__(self, folder, names, kind="hourly", strategy="surprise"):
        self.folder, self._stack = folder, ExitStack()
        initialise(folder, _posts(names, kind or "hourly", strategy))
        self.fleet = self._stack.enter_context(open_fleet(folder))
        self.store, self.settings = self.fleet.store, self.fleet.settings
        if kind and names:
            self.deploy(samples.model(kind))
        self.look()

    def close(self):
        self._stack.close()

    def deploy(self, model, only=None, **reporting):
        issue(self.store, model, self.settings.reporting.model_copy(update=reporting), START, only)

    def look(self):
        self.snapshot = Watch(Outages()).look(self.fleet, START + 30 * DAY)

    def set_token(self, token):
        self.settings = self.settings.model_copy(update={"serve": ServeSettings(token=token)})

    def run(self, name, days=10, millivolts=lambda day: 4000, rehearsal=True, has_readings=True):
        """A new board takes its target at START, and reads a little more than it expects."""
        store, manifest = self.store, self.store.target(name).manifest
        own, site = manifest.settings, site_of(store, manifest)
        with store.transaction():
            board = store.new_board(store.member(name), START - DAY, rehearsal)
            board.flashed_release, board.heard_at = manifest.number, START + days * DAY
            board.files = Inventory(self.fleet).stamp(store.member(name).post)
            self.take(board, START)
            for day in range(days + 1):
                board.battery_mv = millivolts(day)
                store.vitals.add(board.id, reports.BATTERY_MV, START + day * DAY, board.battery_mv)
            if has_readings:
                board.born, board.told = START // 60, board.heard_at // 60
                form = make_form(own.interval_minutes, own.decimals, own.is_level)
                values = {
                    minute: site.usual(minute)[0] + minute // 60 % 7
                    for minute in range(board.born, board.told, own.interval_minutes)
                }
                rows = [(at, 0, 1000, form, v, v, v, Rank.EXACT) for at, v in values.items()]
                store.ledger.add(board.id, rows, board.heard_at)
            store.boards.save(board)
        return board

    def take(self, board, utc):
        """Its status names its target."""
        manifest = self.store.target(board.node).manifest
        board.release = reports.release_field(manifest.number, manifest.name())
        self.store.vitals.add(board.id, reports.RELEASE, utc, board.release)
        self.store.boards.save(board)

    def serve(self, address="127.0.0.1", is_loopback=True, port=None):
        """A client. With `is_loopback` false, the routes act as they do on any other address."""
        self.serving = self._stack.enter_context(ExitStack())
        listener = self.serving.enter_context(
            closing(Listener(address, port or free_port(), False))
        )
        self.serving.enter_context(listener.answering(make_app(self, self.folder, is_loopback)))
        self.url = listener.url
        return self.serving.enter_context(client(self.url))


def client(url, **options):
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60, **options)


def refused(response, status, *words):
    """With one line that holds these words."""
    assert response.status_code == status, response.text
    [line] = response.json()["error"].splitlines()
    assert all(word in line for word in words), line


@cache
def _places(kind):
    return list(zip(*degrees(samples.model(kind).sites.positions), strict=True))


def _posts(names, kind, strategy):
    places, posts = _places(kind), []
    for i, name in enumerate(names):
        lat, lon = places[i % len(places)]
        own = {"road_class": "primary", "strategy": strategy}
        posts.append(Post(name, round(lat * 1e6), round(lon * 1e6), f"site-{i}", own))
    return posts
