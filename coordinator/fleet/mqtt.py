"""The coordinator's connection to a real broker, through paho-mqtt."""

import socket
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from coordinator.errors import InputError
from coordinator.fleet.releases import BrokerAway
from coordinator.fleet.settings import Address
from edge import topics

_PATIENCE_SECONDS = 10
_IN_FLIGHT = 200


class MqttBroker:
    """Runs paho's loop in the calling thread, so that every call has a plain outcome."""

    def __init__(
        self, url: str, username: str = "", password: str = "", ca_file: Path | None = None
    ) -> None:
        self.url = url
        address = Address(url)
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._received: dict[str, bytes] = {}
        self._unanswered: set[int] = set()
        self._verdicts: list[Any] = []
        client.max_inflight_messages_set(0)
        client.on_connect = lambda _client, _data, _flags, code, _more: self._verdicts.append(code)
        client.on_message = self._on_message
        client.on_publish = client.on_subscribe = client.on_unsubscribe = self._on_answer
        if username:
            client.username_pw_set(username, password)
        try:
            if address.tls:
                client.tls_set_context(ssl.create_default_context(cafile=ca_file))
            client.connect(address.host, address.port)
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"the certificate of {url} is not trusted ({error.verify_message}); "
                "set broker.ca_file in fleet.toml"
            ) from None
        except (OSError, UnicodeError) as error:
            raise BrokerAway(
                f"no broker answers at {url} ({getattr(error, 'strerror', None) or error}); "
                "start one with `leafcast broker`, or name another with --broker"
            ) from None
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        self._wait(lambda: bool(self._verdicts))
        if self._verdicts[0].is_failure:
            raise InputError(
                f"the broker at {url} refuses this login ({self._verdicts[0]}); "
                "check broker.username and broker.password in fleet.toml"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._client.disconnect()

    def retain(self, topic: str, payload: bytes) -> None:
        self._unanswered.add(self._client.publish(topic, payload, qos=1, retain=True).mid)
        self._wait(lambda: len(self._unanswered) < _IN_FLIGHT)

    def flush(self) -> None:
        self._wait(lambda: not self._unanswered)

    def fetch(self, topic: str) -> bytes | None:
        self._subscribe(topic, then_leave=topic)
        return self._received.pop(topic, None)

    def reports(self, prefix: str) -> dict[str, bytes]:
        # Subscribing again makes the broker send what it retains again. The subscription stays,
        # for brokers that are slower to send those than to answer the next request.
        self._subscribe(f"{prefix}+/{topics.UP}+", then_leave=f"{prefix}nothing")
        received, self._received = self._received, {}
        return received

    def _subscribe(self, topic: str, then_leave: str) -> None:
        """The answer to leaving marks the end of the retained messages."""
        self._unanswered.add(self._client.subscribe(topic)[1] or -1)
        self._unanswered.add(self._client.unsubscribe(then_leave)[1] or -1)
        self.flush()

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if message.payload:
            self._received[message.topic] = bytes(message.payload)

    def _on_answer(self, _client: Client, _data: object, number: int, *_rest: object) -> None:
        self._unanswered.discard(number)

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline, progress = time.monotonic() + _PATIENCE_SECONDS, None
        while not done():
            lost = self._client.loop(0.5) != MQTTErrorCode.MQTT_ERR_SUCCESS
            if progress != (progress := (len(self._unanswered), len(self._received))):
                deadline = time.monotonic() + _PATIENCE_SECONDS
            if not done() and (lost or time.monotonic() > deadline):
                raise BrokerAway(
                    f"the broker at {self.url} does not answer as MQTT; check its address, "
                    "and that it is running, then try again"
                )
