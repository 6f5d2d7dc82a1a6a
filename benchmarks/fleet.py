"""How long nodes running `edge` take to confirm a release through Mosquitto."""

import time
from contextlib import ExitStack

from benchmarks.measuring import show, timed
from coordinator.fleet.inbox import Inbox, standings
from coordinator.fleet.mosquitto import Mosquitto
from coordinator.fleet.mqtt import MqttBroker
from coordinator.fleet.releases import issue, publish
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Store
from coordinator.model.model import Model
from coordinator.model.training import train
from edge import Node
from firmware.sensors import NoSensor
from sim.city import GeneratedCity
from sim.parts import MemoryStorage


class OwnConnection:
    """A node's clock and link. Like a board, it connects for each contact."""

    def __init__(self, url: str, prefix: str) -> None:
        self._url, self._prefix, self._open = url, prefix, ExitStack()

    def now(self) -> int:
        return int(time.time())

    def stepped(self) -> int:
        return 0

    def open(self) -> None:
        self._broker = self._open.enter_context(MqttBroker(self._url))

    def fetch(self, name: str, limit: int) -> bytes | None:
        return self._broker.fetch(self._prefix + name)

    def send(self, name: str, payload: bytes) -> None:
        self._broker.retain(self._prefix + name, payload)
        self._broker.flush()

    def close(self) -> None:
        self._open.close()


def deploy(model: Model) -> None:
    store = Store()
    with Mosquitto() as mosquitto, MqttBroker(mosquitto.url) as broker:
        issue(store, model, Reporting(), int(time.time()))
        publish(store, broker)
        for member in store.members().values():
            link = OwnConnection(mosquitto.url, member.prefix)
            Node(member.key, link, MemoryStorage(), link, NoSensor()).wake()
        Inbox(store, broker).drain(0)
    assert [each.release for each in standings(store)] == [1] * len(model.experts)


if __name__ == "__main__":
    seconds = {}
    for nodes in (100, 1000):
        model = train(GeneratedCity(20 * nodes).sites, experts=nodes)
        seconds[nodes], _ = timed(lambda model=model: deploy(model))
    show("1,000 nodes confirm a release, seconds", seconds[1000], "<= 30")
    show("1,000 nodes, over 100", seconds[1000] / seconds[100], "about 10")
