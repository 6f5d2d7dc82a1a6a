"""For LoRaWAN tests: a radio channel that takes no time, and loses the frames a test chooses."""

from sim.lorawan.device import ClearAir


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
