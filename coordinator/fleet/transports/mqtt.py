"""The coordinator's connection to a real broker, through paho-mqtt."""

import secrets
import socket
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from coordinator.errors import InputError
from coordinator.fleet.address import Address, is_loopback
from coordinator.fleet.transports import BrokerAway

_PATIENCE_SECONDS = 10
_QUIET_SECONDS = 0.2
# Within AWS IoT's limits, and far below the 1,000 packets past which Mosquitto drops replies.
_IN_FLIGHT, _SUBSCRIPTIONS, _TOPICS_TO_A_PACKET = 100, 40, 8


@dataclass(frozen=True)
class Access:
    """All that is needed to connect to a broker: its URL, a login, and whom to trust."""

    url: str
    username: str = ""
    password: str = field(default="", repr=False)
    authorities: str = ""  # PEM; empty for the system's
    or_anonymous: bool = False  # a broker that admits everyone may refuse a login unknown to it
    section: str = "broker"  # of fleet.toml, where all this is set


def _remedy_for_absent(access: Access) -> str:
    address = Address(access.url)
    if access.section != "broker":
        return f"check {access.section}.url"
    if not is_loopback(address.host):  # `leafcast broker` alone would listen where nobody calls
        return "start it there, or name another with --broker"
    return f"start one with `leafcast broker --port {address.port}`, or name another with --broker"


class Connection:
    """An MQTT client that connects when it is made, and disconnects at the end of a `with`.

    It runs paho's loop in the calling thread, so that every call has a plain outcome.
    """

    def __init__(self, access: Access) -> None:
        self.url = access.url
        self._received: dict[str, bytes] = {}
        self._unanswered: set[int] = set()
        self._heard = 0
        verdict = self._connect(access, access.username)
        if verdict.is_failure and access.or_anonymous:
            self._client.disconnect()
            verdict = self._connect(access, "")
        if verdict.is_failure:
            self._client.disconnect()
            raise InputError(
                f"the broker at {self.url} refuses this login ({verdict}); "
                f"check {access.section}.username and {access.section}.password in fleet.toml"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._client.disconnect()

    def retain(self, messages: Mapping[str, bytes]) -> None:
        """Publishes each payload as retained, and waits until all are acknowledged."""
        for topic, payload in messages.items():
            self._unanswered.add(self._client.publish(topic, payload, qos=1, retain=True).mid)
            self._wait(lambda: len(self._unanswered) < _IN_FLIGHT)
        self._wait(lambda: not self._unanswered)

    def listen(self, pattern: str) -> None:
        """Subscribes to a pattern for `overheard`, and ignores what was retained before."""
        self._client.on_message = self._on_news
        self._client.subscribe(pattern)

    def overheard(self, seconds: float) -> list[str]:
        """Waits `seconds`, and returns the topics that were written to since the last call."""
        deadline = time.monotonic() + seconds
        self._wait(lambda: time.monotonic() > deadline, seconds + _PATIENCE_SECONDS)
        topics, self._received = list(self._received), {}
        return topics

    def _connect(self, access: Access, username: str) -> Any:
        address, url = Address(access.url), access.url
        verdicts: list[Any] = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.max_inflight_messages_set(0)
        client.on_connect = lambda _client, _data, _flags, code, _more: verdicts.append(code)
        client.on_message = self._on_message
        client.on_publish = client.on_unsubscribe = self._on_answer
        client.on_subscribe = self._on_subscribed
        if username:
            client.username_pw_set(username, access.password)
        if address.tls:
            try:
                client.tls_set_context(
                    ssl.create_default_context(cadata=access.authorities or None)
                )
            except ssl.SSLError:
                raise InputError(
                    f"{access.section}.ca_file in fleet.toml holds no PEM certificate"
                ) from None
        try:
            client.connect(address.host, address.port)
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"the certificate of {url} is not trusted ({error.verify_message}); "
                f"set {access.section}.ca_file in fleet.toml"
            ) from None
        except (ssl.SSLError, ConnectionResetError):
            raise BrokerAway(
                f"the broker at {url} does not speak TLS; give it a certificate, or "
                "set an mqtt:// URL and broker.cleartext = true in fleet.toml"
            ) from None
        except (OSError, UnicodeError) as error:
            raise BrokerAway(
                f"no broker answers at {url} ({getattr(error, 'strerror', None) or error}); "
                + _remedy_for_absent(access)
            ) from None
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        self._wait(lambda: bool(verdicts))
        return verdicts[0]

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self._heard += 1
        if message.payload:
            self._received[message.topic] = bytes(message.payload)

    def _on_news(self, client: Client, data: object, message: MQTTMessage) -> None:
        if not message.retain:
            self._on_message(client, data, message)

    def _on_answer(self, _client: Client, _data: object, number: int, *_rest: object) -> None:
        self._heard += 1
        self._unanswered.discard(number)

    def _on_subscribed(
        self, _client: Client, _data: object, _: int, codes: Any, *_rest: object
    ) -> None:
        if any(code.is_failure for code in codes):
            raise InputError(
                f"the broker at {self.url} does not let this login read the fleet's topics; "
                "check its access rules"
            )

    def _came(self, done: Callable[[], bool], quiet_seconds: float) -> bool:
        """False once the broker has been quiet for so long."""
        deadline, heard = time.monotonic() + quiet_seconds, self._heard
        while not done():
            if self._client.loop(min(quiet_seconds, 0.5)) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                if done():
                    break
                raise BrokerAway(
                    f"the broker at {self.url} closed the connection; check that it is running, "
                    "keeps retained messages and admits the fleet, and whether it wants mqtts://"
                )
            if heard != (heard := self._heard):
                deadline = time.monotonic() + quiet_seconds
            elif time.monotonic() > deadline:
                return done()
        return True

    def _wait(self, done: Callable[[], bool], quiet_seconds: float = _PATIENCE_SECONDS) -> None:
        if not self._came(done, quiet_seconds):
            raise BrokerAway(
                f"the broker at {self.url} does not answer as MQTT; check its address, "
                "and that it is running, then try again"
            )


class Stream(Connection):
    """A connection that passes on the messages of one pattern as they come.

    It uses QoS 0, as The Things Stack has no other, and retains nothing.
    """

    def __init__(self, access: Access, pattern: str) -> None:
        self._messages: list[tuple[str, bytes]] = []
        self._is_subscribed = False
        super().__init__(access)
        self._client.subscribe(pattern)
        self._wait(lambda: self._is_subscribed)

    def send(self, topic: str, payload: bytes) -> None:
        """Publishes a message that is neither retained nor acknowledged."""
        self._client.publish(topic, payload)

    def take(self, seconds: float) -> list[tuple[str, bytes]]:
        """Returns the topics and payloads that have come. It waits up to `seconds` for one."""
        self._came(lambda: bool(self._messages), seconds)
        messages, self._messages = self._messages, []
        return messages

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self._messages.append((message.topic, bytes(message.payload)))

    def _on_subscribed(self, *arguments: Any) -> None:
        super()._on_subscribed(*arguments)
        self._is_subscribed = True


class MqttBroker(Connection):
    """A broker that has shown that it retains messages under this prefix.

    MQTT does not say when the retained messages end. So each fetch also asks for a marker that is
    surely retained, and ends when that comes.
    """

    def __init__(self, access: Access, prefix: str) -> None:
        self._marker, self._marked = prefix + "marker", False
        super().__init__(access)
        self._trial = trial = f"{prefix}trial/{secrets.token_hex(8)}"
        try:
            self.retain({self._marker: b"1", f"{trial}/new": b"1"})
            self._client.subscribe([(f"{trial}/new", 0), (self._marker, 0)])
            if not self._came(lambda: self._marked, _PATIENCE_SECONDS / 2):
                raise InputError(
                    f"the broker at {self.url} keeps no retained message under {prefix}; check "
                    "that it supports them, is not at its limit, and lets this login read and write"
                )
            self._client.unsubscribe([f"{trial}/new", self._marker])
            self.takes_more = bool(self._received)  # False at its limit, or if it denies writing
            self.retain({f"{trial}/new": b""})
        except BaseException:
            self._client.disconnect()
            raise

    def fetch(self, topics: Sequence[str]) -> dict[str, bytes]:
        """Returns the retained payloads of these topics, subscribing to a few at a time."""
        self._received = {}
        for at in range(0, len(topics), _SUBSCRIPTIONS):
            batch, self._marked = [*topics[at : at + _SUBSCRIPTIONS], self._marker], False
            packets = [
                batch[i : i + _TOPICS_TO_A_PACKET]
                for i in range(0, len(batch), _TOPICS_TO_A_PACKET)
            ]
            for packet in packets:
                self._client.subscribe([(topic, 0) for topic in packet])
            self._wait(lambda: self._marked)
            for packet in packets:
                self._client.unsubscribe(packet)
        # RabbitMQ hands a topic back with slashes for its dots.
        came = self._received.get
        found = {topic: came(topic) or came(topic.replace(".", "/")) for topic in topics}
        return {topic: payload for topic, payload in found.items() if payload}

    def serves_wildcards(self) -> bool:
        """Tests whether a pattern brings retained messages. RabbitMQ's and AWS IoT's do not."""
        self.retain({f"{self._trial}/new": b"1"})
        found = bool(self.some_of(f"{self._trial}/+"))
        self.retain({f"{self._trial}/new": b""})
        return found

    def some_of(self, pattern: str) -> dict[str, bytes]:
        """Returns retained messages that match a pattern, though not all if there are many.

        A flooded Mosquitto drops its own replies, so each is asked for until it comes.
        """
        self._received, self._marked = {}, False
        self._client.subscribe(pattern)
        self._insist(lambda: self._client.subscribe(self._marker), lambda: self._marked)

        def leave() -> None:
            self._unanswered = {self._client.unsubscribe([pattern, self._marker])[1] or -1}

        self._insist(leave, lambda: not self._unanswered)
        return self._received

    def _insist(self, request: Callable[[], object], done: Callable[[], bool]) -> None:
        for wait in (_QUIET_SECONDS, 5 * _QUIET_SECONDS):
            request()
            if self._came(done, wait):
                return
        request()
        self._wait(done)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if message.topic != self._marker:
            super()._on_message(_client, _data, message)
        elif message.retain:  # else another command has just written it
            self._marked = True
