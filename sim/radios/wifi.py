"""What each step of a contact over Wi-Fi and MQTT takes. One that fails raises OSError."""

from collections.abc import Callable

from edge.protocol.mailbox import REPLY_BYTES
from sim.hardware.installation import Installation
from sim.power.battery import Battery
from sim.radios.radio import Conditions, Radio
from sim.timeline import Timeline

SEGMENT_BYTES = 40  # TCP and IP headers, counted twice for the acknowledgement
_CONNECT_BYTES = 80  # with a client id, a username and a password
_CARD_BYTES = 16
_DHCP_AND_NTP_BYTES = 700 + 76
_RECORD_BYTES = 29  # that TLS 1.2 adds to a message, with AES-GCM
_HANDSHAKE_BYTES = 400, 1200  # up and down, with one ECDSA certificate
_QUERY_TOPIC = "leafcast/00000000/query"


class WifiRadio(Radio):
    """Charges a node the time, bytes and current of each MQTT packet, and loses some."""

    def __init__(
        self, node: Installation, conditions: Conditions, timeline: Timeline, battery: Battery
    ) -> None:
        super().__init__(node, conditions, timeline, battery)
        hardware, scenario = node.hardware, conditions.scenario
        self._failing, has_tls = scenario.faults.failed_joins, scenario.network.tls
        self._byte_seconds = 8 / 1000 / hardware["radio.kilobits_per_second"]
        self._up_mc = self._byte_seconds * hardware["radio.transmit_ma"]
        self._down_mc = self._byte_seconds * hardware["radio.receive_ma"]
        self._trip_mc = hardware["radio.round_trip_mc"]
        self._trip_seconds = hardware["radio.round_trip_seconds"]
        self._join_mc = hardware["board.join_mc"] + has_tls * hardware["radio.tls_mc"]
        self._join_seconds = (
            hardware["board.join_seconds"] + has_tls * hardware["radio.tls_seconds"]
        )
        self._trying_seconds = hardware["radio.join_timeout_seconds"]
        self._trying_ma = hardware["board.join_mc"] / hardware["board.join_seconds"]
        self._record_bytes = has_tls * _RECORD_BYTES
        self._join_up, self._join_down = (
            _DHCP_AND_NTP_BYTES + has_tls * each for each in _HANDSHAKE_BYTES
        )

    def join(self) -> None:
        """Joins Wi-Fi, asks the time and connects to the broker, or raises OSError."""
        self.wakes += 1
        if self._conditions.is_out(self.timeline.time):
            raise self._in_vain("join", self._trying_seconds, self._trying_ma)
        # Each try pays its share, or a short run's one failure would be projected over years.
        self._battery.spend("retries", self._failing * self._trying_seconds * self._trying_ma)
        if self._random.random() < self._failing:
            raise self._in_vain("join", self._trying_seconds, 0)
        self.note("join", "done", self._join_seconds)
        self._battery.spend("joining", self._join_mc)
        self.timeline.time += self._join_seconds
        self.bytes_up += self._join_up
        self.bytes_down += self._join_down
        self._exchange(_CONNECT_BYTES + 2, 4, round_trips=4)  # the time, TCP, CONNECT and close
        if self._loses():
            raise self._unanswered("connect")

    def publish(self, topic: str, size: int, arrive: Callable[[], object]) -> None:
        """Sends `size` bytes, and calls `arrive` if they reach the broker.

        Raises OSError if no acknowledgement comes, even if they did arrive.
        """
        is_lost = self._loses()
        seconds = self._exchange(packet_bytes(len(topic) + 4 + size), 4)
        if not is_lost:
            self.note("publish", "done", seconds, size)
            arrive()
            return
        # Half the time it is the acknowledgement that is lost, and the report comes twice.
        if self._random.random() < 0.5 and not self._conditions.is_out(self.timeline.time):
            arrive()
        raise self._unanswered("publish")

    def fetch(self, topic: str, size: int) -> None:
        """Pays for fetching a retained message of `size` bytes, or raises OSError.

        The node subscribes to the topic and to its own card, whose topic is about as long, and then
        unsubscribes.
        """
        asked = 2 * packet_bytes(len(topic) + 5) + packet_bytes(2 * len(topic) + 6)
        if self._loses():
            self._exchange(asked, 0)
            raise self._unanswered("fetch")
        card = packet_bytes(len(topic) + 2 + _CARD_BYTES)
        found = packet_bytes(len(topic) + 2 + size) if size else 0
        self.note("fetch", "done", self._exchange(asked, 14 + card + found), size)

    def load(self, size: int) -> None:
        """Pays for one join and for downloading `size` bytes. It never fails."""
        self.wakes += 1
        self._battery.spend("joining", self._join_mc)
        self._exchange(0, size, 1 + size // REPLY_BYTES)

    def hear_query(self, size: int) -> bool:
        """Pays for one incoming message on the open connection, which may be lost."""
        self._exchange(0, packet_bytes(len(_QUERY_TOPIC) + 2 + size))
        return not self._loses()

    def give_answer(self, size: int) -> bool:
        """Pays for one outgoing message on the open connection, which may be lost."""
        self._exchange(packet_bytes(len(_QUERY_TOPIC) + 4 + size), 4)
        return not self._loses()

    def _unanswered(self, event: str) -> OSError:
        hardware = self._hardware
        return self._in_vain(event, hardware["radio.timeout_seconds"], hardware["radio.receive_ma"])

    def _in_vain(self, event: str, seconds: float, ma: float) -> OSError:
        self.note(event, "failed", seconds)
        self._battery.spend("retries", seconds * ma)
        self.timeline.time += seconds
        return OSError("no answer")

    def _exchange(self, up: int, down: int, round_trips: int = 1) -> float:
        """Returns its seconds."""
        headers = (2 * SEGMENT_BYTES + self._record_bytes) * round_trips
        self.bytes_up += up + headers
        self.bytes_down += down + headers
        charge = round_trips * self._trip_mc + up * self._up_mc + down * self._down_mc
        self._battery.spend("messages", charge)
        seconds = round_trips * self._trip_seconds + (up + down) * self._byte_seconds
        self.timeline.time += seconds
        return seconds


def packet_bytes(body: int) -> int:
    """Returns the size of an MQTT packet with `body` bytes after its type and length."""
    return 2 + (body > 127) + body
