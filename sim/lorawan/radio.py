"""A LoRa node's side of the medium: each frame takes time and charge, and may be lost."""

import math
from collections import Counter

from coordinator.fleet.lorawan.regions import Rate
from coordinator.fleet.lorawan.servers import Reception
from edge.protocol.lorawan import FRAMING_BYTES
from edge.units import DAY_SECONDS, HOUR_SECONDS
from sim.hardware.installation import Installation
from sim.lorawan.bands import Window, gateway_sensitivity
from sim.power.battery import Battery
from sim.radios.allowance import Allowance
from sim.radios.medium import HEARD, TOO_WEAK, Medium
from sim.radios.radio import Conditions, Radio
from sim.timeline import Timeline

_JOIN_DELAY_SECONDS = 5
_PREAMBLE_SYMBOLS = 8  # for which an empty window listens
_NOISE_DBM = -117  # in 125 kHz, with a noise figure of 6 dB


class LoraRadio(Radio):
    """The `Air` of one simulated node, on the medium that all LoRa nodes share.

    The board stays awake for its modem, as it does under the firmware.
    """

    def __init__(
        self,
        node: Installation,
        conditions: Conditions,
        timeline: Timeline,
        battery: Battery,
        medium: Medium,
    ) -> None:
        super().__init__(node, conditions, timeline, battery)
        assert node.paths
        hardware, self._paths, self._medium = node.hardware, node.paths, medium
        self._network, self._delay = hardware.network, hardware["radio.receive_delay_seconds"]
        self._has_downlinks = conditions.scenario.network.downlinks
        self._dbm, self._fading = hardware["radio.transmit_dbm"], hardware["radio.fading_db"]
        self._awake_ma = hardware["board.awake_ma"] - hardware["board.sleep_ma"]
        self._awake_ma *= 1 - hardware["sensor.awake_share"]
        self._hourly = Allowance(HOUR_SECONDS * hardware.duty_cycle, HOUR_SECONDS)
        self._daily = Allowance(self._network.uplink_seconds_per_day, DAY_SECONDS)
        self._downlinks = Allowance(self._network.downlinks_per_day, DAY_SECONDS)
        self._rate: Rate = self._network.rate()
        self._booked: tuple[int, Window, float, float] | None = None
        self._windows_at, self._booked_bytes = 0.0, 0
        self._gateways: list[int] = []  # that heard the last uplink
        self._fates: Counter[str] = Counter()  # of its uplinks, on the air
        self._air_seconds = 0.0
        self.lost = 0  # uplinks that reached no server

    def usage(self) -> dict[str, float]:
        """Returns its columns of nodes.csv, with those on signal and time on the air."""
        sent = self._fates.total() or math.nan
        return super().usage() | {
            "spreading_factor": self._rate.factor,
            "gateway_km": self._paths.metres / 1000,
            "margin_db": self._paths.margin_db,
            "uplinks_heard": self._fates[HEARD] / sent,
            "uplinks_too_weak": self._fates[TOO_WEAK] / sent,
            "air_seconds": self._air_seconds,
        }

    def settle(self) -> None:
        """Forgets the fates and the air time of the uplinks from before the replay."""
        self._fates, self._air_seconds = Counter(), 0

    def uplink(self, rate: Rate, size: int) -> list[Reception]:
        """Sends a frame on a random channel, and returns its receptions, the loudest first."""
        timeline, medium, chance = self.timeline, self._medium, self._random
        dbm = {
            gateway: self._dbm - loss + chance.gauss(0, self._fading)
            for gateway, loss in self._paths.loss_db.items()
        }
        timeline.synchronise()
        frame = medium.begin(timeline.time, rate, size, chance.randrange(medium.channels), dbm)
        timeline.time = frame.end
        timeline.synchronise()
        gateways, seconds = medium.end(frame), rate.up_ms(size) / 1000
        self._fates[frame.fate] += 1
        self._air_seconds += seconds
        if gateways and self._loses():
            gateways, frame.fate = [], "lost"
        timeline.time, best = frame.start, gateways[0] if gateways else None
        self.note("uplink", frame.fate, seconds, size, rate.factor, frame.channel, best)
        self._stay_awake(seconds, seconds * self._hardware["radio.transmit_ma"])
        self.bytes_up += FRAMING_BYTES + size
        self.lost += not gateways
        self._rate, self._gateways, self._booked = rate, gateways, None
        self._windows_at = frame.end + self._delay
        return [
            Reception(gateway=str(each), rssi=dbm[each], snr=dbm[each] - _NOISE_DBM)
            for each in gateways
        ]

    def answer(self, size: int, is_join: bool) -> bool:
        """Books a downlink at a gateway that heard the last uplink, if one is free."""
        now, delay = self.timeline.time, _JOIN_DELAY_SECONDS if is_join else self._delay
        self._windows_at, self._booked_bytes = now + delay, size
        if self._has_downlinks and self._gateways:
            self._booked = self._medium.answer(now, self._gateways, self._rate, size, delay)
            if not self._booked:
                self.note("downlink", "no gateway free", None, size)
        return bool(self._booked)

    def listen(self) -> bool:
        """Spends the time and charge of the receive windows. Returns whether an answer came."""
        first, second = self._medium.band.first(self._rate), self._medium.band.second
        self._stay_awake(self._windows_at - self.timeline.time)
        is_first = self._booked and self._booked[1] is not second
        if is_first and self._receive():
            return True
        self._listen_in_vain(first)
        self._stay_awake(max(self._windows_at + 1 - self.timeline.time, 0))
        if self._booked and not is_first and self._receive():
            return True
        self._listen_in_vain(second)
        return False

    def pause(self, seconds: int) -> None:
        """Lets the seconds pass, with the board asleep."""
        self.timeline.time += seconds

    def best_rate(self, present: int) -> int:
        """Returns the fastest data rate that leaves the margin, but never a slower one."""
        if self._network.data_rate is not None or not self._paths.loss_db:
            return present
        level = self._dbm - min(self._paths.loss_db.values()) - self._hardware["radio.margin_db"]
        for number, rate in enumerate(self._network.band.rates):
            if (
                number > present
                and rate.khz == 125
                and level >= gateway_sensitivity(rate.factor, 125)
            ):
                present = number
        return present

    def hear_query(self, size: int) -> bool:
        """Receives a query in class C, in as many downlinks as it takes. All must arrive."""
        losses, most = self._paths.loss_db, self._medium.band.second.most_bytes
        nearest = sorted(losses, key=losses.__getitem__)[:1]
        for at in range(0, size, most):
            self.timeline.synchronise()
            now, self._booked_bytes = self.timeline.time, min(most, size - at)
            if self._downlinks.claim(now, 1):
                return False
            self._booked = self._medium.answer(now, nearest, None, self._booked_bytes, 0)
            if not (self._booked and self._receive()):
                return False
        return True

    def give_answer(self, size: int) -> bool:
        """Sends an answer in as many uplinks as it takes. All must be allowed, and heard."""
        rate = self._network.rate(self.best_rate(self._network.planned_rate))
        for at in range(0, size, rate.up_bytes):
            part, now = min(rate.up_bytes, size - at), self.timeline.time
            seconds = rate.up_ms(part) / 1000
            if self._hourly.claim(now, seconds) or self._daily.claim(now, seconds):
                return False
            if not self.uplink(rate, part):
                return False
        return True

    def _receive(self) -> bool:
        assert self._booked
        (gateway, window, _, seconds), size = self._booked, self._booked_bytes
        loss = self._paths.loss_db[gateway] + self._random.gauss(0, self._fading)
        fate = TOO_WEAK if loss > window.most_loss_db else "lost" if self._loses() else HEARD
        self.note("downlink", fate, seconds, size, window.factor, None, gateway)
        self.bytes_down += FRAMING_BYTES + size
        if fate == HEARD:
            self._stay_awake(seconds, seconds * self._hardware["radio.receive_ma"])
        return fate == HEARD

    def _listen_in_vain(self, window: Window) -> None:
        seconds = math.ldexp(_PREAMBLE_SYMBOLS, window.factor) / (1000 * window.khz)
        self._stay_awake(seconds, seconds * self._hardware["radio.receive_ma"])

    def _stay_awake(self, seconds: float, radio_mc: float = 0) -> None:
        self._battery.spend("messages", seconds * self._awake_ma + radio_mc)
        self.timeline.time += seconds
