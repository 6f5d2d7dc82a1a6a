"""For LoRaWAN tests: an emulated modem, and air that loses the frames that a test chooses."""

from coordinator.fleet.lorawan.devices import device_of
from sim.lorawan.device import ClearAir
from sim.lorawan.modems import MODEMS


def emulated_modem(device, store, member, network):
    """Its join is answered only with the member's EUI and key, on the network's channels."""
    known, sub_band = device_of(store, member), network.sub_band * network.band.has_sub_bands
    admitted = known.eui, known.key, network.region, sub_band
    return MODEMS[network.modem](device, lambda *offered: offered == admitted)


class LossyAir(ClearAir):
    """`on_air` gets the payloads of each uplink and of the downlink after it, if there is one."""

    def __init__(self, loses, on_air):
        super().__init__()
        self._loses, self._on_air = loses, on_air

    def uplink(self, rate, size):
        self._up, self._down = size, None
        return [] if self._loses() else super().uplink(rate, size)

    def answer(self, size, is_join):
        self._down = size
        return True

    def listen(self):
        self._on_air(self._up, self._down)
        return bool(self._down) and not self._loses()
