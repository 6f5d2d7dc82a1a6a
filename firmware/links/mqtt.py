"""A node's link over Wi-Fi: the time, TLS and MQTT, all switched off again after use."""

from binascii import a2b_base64, unhexlify

from edge.protocol.mailbox import CARD_TOPIC, SHARED, Mailbox
from firmware import faults
from firmware.links.mqtt_client import TIMEOUT_MS, Client, LoginRefused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from firmware.boards import Board


class MqttLink(Mailbox):
    """A mailbox on the broker that node.json names. It connects at its first message."""

    def __init__(self, config: "dict[str, Any]", board: "Board") -> None:
        self._broker = broker = config["broker"]
        identity = config["board"], config["generation"], config["rehearsal"]
        super().__init__(unhexlify(config["key"]), identity, broker["letters"])
        self._hardware = board
        self._socket: Any = None
        self._client: Client | None = None
        self._anonymous = False  # whether the broker took no login, last time

    def open(
        self, memory: bytes, now: "Callable[[], int]", meanwhile: "Callable[[], object]"
    ) -> None:
        """Take up the open letter, and join the Wi-Fi."""
        super().open(memory[1:], now, meanwhile)
        self._anonymous = memory[:1] == b"\1"
        _told(self._hardware.radio_on)

    def time(self, spare_seconds: int) -> int | None:
        """Ask the time server at every contact, as that costs little on Wi-Fi."""
        return self._hardware.network_time()

    def publish(self, topic: str, payload: bytes) -> None:
        """Leave a retained message under the node's own prefix."""
        _told(lambda: self._connected().publish(self._broker["prefix"] + topic, payload))

    def retained(self, topic: str, limit: int) -> bytes | None:
        """Fetch a retained message from under the node's prefix, or the fleet's if it is shared."""
        prefix = self._broker["prefix"]
        home = prefix.rsplit("/", 2)[0] + "/" if topic.startswith(SHARED) else prefix
        found: bytes | None = _told(
            lambda: self._connected().retained(home + topic, limit, prefix + CARD_TOPIC)
        )
        return found

    def memory(self) -> bytes:
        """Return whether to connect without a login next time, and then the open letter."""
        return bytes((self._anonymous,)) + super().memory()

    def close(self) -> None:
        """Leave the broker and switch the Wi-Fi off, whatever fails on the way."""
        self._disconnect()
        try:
            self._hardware.radio_off()
        except OSError:
            pass

    def _connected(self) -> Client:
        """Return the client, which connects only now, since TLS needs the time.

        A broker that admits everyone may still refuse a login that it does not know.
        """
        if not self._client:
            try:
                self._client = self._connect()
            except LoginRefused:
                if not self._broker["or_anonymous"]:
                    raise
                self._disconnect()
                self._anonymous = not self._anonymous
                self._client = self._connect()
        return self._client

    def _connect(self) -> Client:
        import socket

        broker = self._broker
        address = socket.getaddrinfo(
            broker["host"], broker["port"], socket.AF_INET, socket.SOCK_STREAM
        )[0]
        self._socket = socket.socket(address[0], socket.SOCK_STREAM)
        self._socket.settimeout(TIMEOUT_MS / 1000)
        self._socket.connect(address[-1])
        if broker["authorities"]:
            import ssl

            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.verify_mode = ssl.CERT_REQUIRED
            for certificate in broker["authorities"]:
                context.load_verify_locations(cadata=a2b_base64(certificate))
            self._socket = context.wrap_socket(
                self._socket, server_hostname=broker["host"], do_handshake_on_connect=False
            )
        self._socket.setblocking(False)
        client = Client(self._socket, self._hardware.feed_watchdog)
        login = None if self._anonymous else (broker["username"], broker["password"])
        client.connect(broker["client_id"], login)
        return client

    def _disconnect(self) -> None:
        client, stream, self._client, self._socket = self._client, self._socket, None, None
        for finish in (client and client.disconnect, stream and stream.close):
            try:
                if finish:
                    finish()
            except OSError:
                pass


make_link = MqttLink


def _told(step: "Callable[[], Any]") -> "Any":
    """Says on the serial line why a step failed."""
    try:
        return step()
    except (OSError, ValueError) as error:  # a bad certificate is a ValueError
        print("link:", repr(error))
        faults.note("link", error)
        raise OSError("no link")
