"""Through Mosquitto: how long nodes take to confirm a release, and a million reports to drain."""

import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import show, timed
from coordinator.fleet.brokers.mosquitto import Mosquitto
from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.folder import initialise, open_fleet
from coordinator.fleet.releases import issue
from coordinator.fleet.settings import Reporting
from coordinator.fleet.standing import standings
from coordinator.fleet.store import Member, Post, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports.mailbox import MailboxTransport
from coordinator.fleet.transports.mqtt import Access, MqttBroker
from coordinator.fleet.version1.reports import READINGS, TAG_BYTES, old_prefix
from coordinator.model.model import Model
from coordinator.model.training import train
from edge import Node
from edge.log import make_form
from edge.protocol import reports
from edge.protocol.mailbox import Mailbox
from edge.protocol.signing import Signer
from edge.wire import pack_ints
from firmware.boards.unix import Laptop
from firmware.sensors import NoSensor
from leafcast import Fleet
from sim.city import GeneratedCity
from sim.node.peripherals import MemoryStorage

VERSION_1 = Path(__file__).parents[1] / "tests" / "vectors" / "v1"
REPORTS = 4000  # of each node


class Wire(Mailbox):
    def __init__(self, member: Member, board: Board, broker: MqttBroker) -> None:
        super().__init__(board.key, (board.number, 0, False), 32)
        self._prefix, self.broker = member.prefix, broker

    def time(self, spare_seconds: int) -> int:
        return int(time.time())

    def retained(self, topic: str, limit: int) -> bytes | None:
        return self.broker.fetch([self._prefix + topic]).get(self._prefix + topic)

    def publish(self, topic: str, payload: bytes) -> None:
        self.broker.retain({self._prefix + topic: payload})

    def close(self) -> None:
        pass


def deploy(model: Model) -> None:
    """Like a board, each node connects anew."""
    store, now = Store(), int(time.time())
    with Mosquitto() as mosquitto, MqttBroker(Access(mosquitto.url), store.prefix) as broker:
        coordinator = Coordinator(store, MailboxTransport(store, broker))
        issue(store, model, Reporting(), now)
        coordinator.publish()
        for member in store.members().values():
            with MqttBroker(Access(mosquitto.url), member.prefix) as own:
                link = Wire(member, store.new_board(member, now), own)
                Node(member.key, Laptop(), MemoryStorage(), link, NoSensor()).wake()
        coordinator.tick(now)
    assert [each.release for each in standings(store)] == [1] * len(model.experts)


def releases() -> None:
    seconds = {}
    for nodes in (100, 1000):
        model = train(GeneratedCity(20 * nodes).sites, experts=nodes)
        seconds[nodes], _ = timed(lambda model=model: deploy(model))
    show("1,000 nodes confirm a release, seconds", seconds[1000], "<= 30")
    show("1,000 nodes, over 100", seconds[1000] / seconds[100], "about 10")


def leave_letters(folder: Path, url: str, nodes: int) -> None:
    initialise(folder, [Post(f"n{i}", 0, 0) for i in range(nodes)], url)
    first, form = int(time.time()) // 3600 * 60 - 60 * REPORTS, make_form(60, 0, False)
    with open_fleet(folder) as fleet, fleet.connect() as broker:
        for member in fleet.store.members().values():
            link = Wire(member, fleet.store.new_board(member, 60 * first), broker)
            link.open(b"", link.time)
            for minute in range(first, first + 60 * REPORTS, 60):
                link.exchange(
                    reports.readings_head(minute, form) + reports.value((0, 0, 1000, 0, 500))
                )
            link.flush()


def leave_old_reports(folder: Path, url: str, nodes: int) -> None:
    """Each node is a copy of n1 in the frozen fleet of version 1."""
    shutil.copytree(VERSION_1, folder)
    with closing(sqlite3.connect(folder / "fleet.db")) as db, db:
        db.execute("DELETE FROM reports")
        for table, column in (("nodes", "name"), ("targets", "node")):
            row = db.execute(f"SELECT * FROM {table} WHERE {column} = 'n1'").fetchone()
            copies = [(f"copy{i}", *row[1:]) for i in range(nodes)]
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", copies)
    with open_fleet(folder) as fleet, fleet.connect(url) as broker:
        signer = Signer(fleet.store.member("n1").key)
        bodies = (bytes([READINGS]) + pack_ints([i, 2, 487_000 + i, 500]) for i in range(REPORTS))
        signed = [signer.sign(body, TAG_BYTES) for body in bodies]
        for node in range(nodes):
            prefix = old_prefix(fleet.store, f"copy{node}")
            broker.retain({f"{prefix}up/1-{i}": each for i, each in enumerate(signed)})


def drained(leave: Callable[[Path, str, int], None], nodes: int) -> float:
    with tempfile.TemporaryDirectory() as name, Mosquitto() as mosquitto:
        leave(Path(name, "fleet"), mosquitto.url, nodes)
        seconds, table = timed(Fleet(Path(name, "fleet"), mosquitto.url).collect)
    assert len(table) == nodes * REPORTS
    return seconds


def drain() -> None:
    for name, leave in (("firmware 2", leave_letters), ("firmware 1", leave_old_reports)):
        small, large = drained(leave, 25), drained(leave, 250)
        show(
            f"a million reports of {name}, over 100,000",
            large / small,
            "about 10",
            f"{large:.0f} s",
        )


if __name__ == "__main__":
    {"releases": releases, "drain": drain}[sys.argv[1]]()
