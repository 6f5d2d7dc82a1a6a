"""A node's link: Wi-Fi, the time, TLS and MQTT, all switched off again after use."""

from binascii import a2b_base64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from firmware.boards import Board
    from firmware.mqtt import Client


class MqttLink:
    def __init__(self, config: "dict[str, Any]", board: "Board") -> None:
        self._broker = config["broker"]
        self._board = board
        self._socket: Any = None
        self._client: Client | None = None

    def open(self) -> None:
        try:
            self._board.radio_on()  # it sets the clock too, which TLS needs
            self._connect()
        except (OSError, ValueError) as error:  # a bad certificate is a ValueError
            print("link:", repr(error))
            raise OSError("no link")

    def fetch(self, name: str, limit: int) -> bytes | None:
        assert self._client
        return self._client.retained(self._broker["prefix"] + name, limit)

    def send(self, name: str, payload: bytes) -> None:
        assert self._client
        self._client.publish(self._broker["prefix"] + name, payload)

    def close(self) -> None:
        client, stream, self._client, self._socket = self._client, self._socket, None, None
        for finish in (
            client and client.disconnect,
            stream and stream.close,
            self._board.radio_off,
        ):
            try:
                if finish:
                    finish()
            except OSError:
                pass

    def _connect(self) -> None:
        # Most wakes use no radio, and need not load these.
        import socket

        from firmware.mqtt import TIMEOUT_MS, Client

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
        self._client = Client(self._socket, self._board.feed_watchdog)
        self._client.connect(broker["client_id"], broker["username"], broker["password"])
