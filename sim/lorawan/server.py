"""A network server in memory, with a coordinator that is always listening."""

from collections.abc import Callable

from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.lorawan.devices import device_of
from coordinator.fleet.lorawan.servers import Uplink
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.lorawan.transport import LorawanTransport
from coordinator.fleet.settings import LORAWAN
from coordinator.fleet.store import Member, Store
from sim.lorawan.device import Device, Surroundings


class Server:
    """Passes simulated devices' uplinks straight to a coordinator, and queues its answers."""

    def __init__(self, store: Store, network: Network, now: Callable[[], int]) -> None:
        self._store, self.network, self._now = store, network, now
        self._devices: dict[str, Device] = {}
        self.restart_coordinator()

    def restart_coordinator(self) -> None:
        """Replaces the coordinator by a new one, which knows only what is in the store."""
        self._transport = LorawanTransport(self._store, LORAWAN, self.network, self._queue)
        self.coordinator = Coordinator(self._store, self._transport)

    def add(self, member: Member, duty_cycle: float = 1, kind: type[Device] = Device) -> Device:
        """Registers a node, and returns its device, which has yet to join."""
        eui, around = device_of(self._store, member).eui, Surroundings(self._now, self.report)
        self._devices[eui] = kind(eui, self.network.band, around, duty_cycle)
        return self._devices[eui]

    def report(self, uplink: Uplink) -> None:
        """Hands an uplink to the coordinator, which stores it and answers at once."""
        if member := self._transport.hear(uplink, self._now()):
            self.coordinator.tick(self._now(), [member])

    def _queue(self, after: Uplink, frame: bytes) -> None:
        self._devices[after.eui].queue(after.port, frame)
