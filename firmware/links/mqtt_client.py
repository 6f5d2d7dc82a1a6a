"""The little of MQTT 3.1.1 that a node needs.

umqtt.simple is not on every board, allocates any payload whole, passes off a cut one as
complete and can block for ever. Here every read has a deadline and every payload a limit.
"""

import select
import struct
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TIMEOUT_MS = 5000
_HANDSHAKE_TIMEOUTS = 5  # TLS starts with the first write, and takes a Pico seconds to compute
_CONNECT, _CONNACK, _PUBLISH, _PUBACK = 0x10, 0x20, 0x30, 0x40
_SUBSCRIBE, _UNSUBSCRIBE, _DISCONNECT = 0x82, 0xA2, 0xE0
_RETAINED_QOS_1 = 0x03
_KEEP_ALIVE_SECONDS = 600  # it never pings, and an update computes between two messages
_BAD_LOGIN, _NOT_AUTHORISED = 4, 5

clock: "Any" = time  # for ticks_ms and its relatives, which type checkers do not know


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack(">H", len(data)) + data


def _packet(kind: int, body: bytes) -> bytes:
    head, size = bytearray((kind,)), len(body)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    head.append(size)
    return bytes(head) + body


class LoginRefused(OSError):
    """The broker has answered, but does not accept the username and password, or their lack."""


class Client:
    """Speaks MQTT on `stream`, a connected socket that does not block. All failures are OSError.

    It calls `still_alive` before each request, to feed a watchdog.
    """

    def __init__(self, stream: "Any", still_alive: "Callable[[], None]") -> None:
        self._stream = stream
        self._still_alive = still_alive
        self._poller = select.poll()
        self._poller.register(stream, select.POLLIN)
        self._scrap = memoryview(bytearray(64))
        self._packet_id = 0
        self._deadline = 0
        self._topic = self._marker = b""
        self._limit = 0
        self._payload: bytes | None = None

    def connect(self, client_id: str, login: tuple[str, str] | None) -> None:
        """Start a clean session, with a (username, password) or none. May raise LoginRefused."""
        flags = 0xC2 if login else 0x02  # a clean session, with or without username and password
        body = _string("MQTT") + struct.pack(">BBH", 4, flags, _KEEP_ALIVE_SECONDS)
        self._write(
            _packet(_CONNECT, body + b"".join(map(_string, (client_id,) + (login or ())))),
            _HANDSHAKE_TIMEOUTS,
        )
        if code := self._await(_CONNACK)[1]:
            kind = LoginRefused if code in (_BAD_LOGIN, _NOT_AUTHORISED) else OSError
            raise kind("the broker refuses the login, code %d" % code)

    def publish(self, topic: str, payload: bytes) -> None:
        """Leave a retained message, and wait for the broker to acknowledge it."""
        number = self._next_id()
        self._write(_packet(_PUBLISH | _RETAINED_QOS_1, _string(topic) + number + payload))
        while self._await(_PUBACK) != number:
            pass

    def retained(self, topic: str, limit: int, marker: str) -> bytes | None:
        """Return a topic's retained message; None if there is none, or it is over `limit` bytes.

        `marker` is a topic that is surely retained. Once it has come, so has the other, if any.
        A broker that retains nothing, or denies these topics, is thereby an error.
        """
        self._topic, self._marker = topic.encode(), marker.encode()
        self._limit, self._payload = limit, None
        self._write(
            b"".join(
                [
                    _packet(_SUBSCRIBE, self._next_id() + _string(each) + b"\0")
                    for each in (topic, marker)
                ]
            )
        )
        while self._marker:
            self._read_packet(0)
        self._write(_packet(_UNSUBSCRIBE, self._next_id() + _string(topic) + _string(marker)))
        payload, self._payload = self._payload, None
        return payload

    def disconnect(self) -> None:
        """Tell the broker that the session is over. The caller closes the socket."""
        self._stream.write(_packet(_DISCONNECT, b""))

    def _next_id(self) -> bytes:
        self._packet_id = self._packet_id % 65535 + 1
        return struct.pack(">H", self._packet_id)

    def _await(self, wanted: int) -> bytes:
        while not (answer := self._read_packet(wanted)):
            pass
        return answer

    def _read_packet(self, wanted: int) -> bytes | None:
        """Read one packet, and return its two bytes if it is of the wanted kind."""
        kind, size = self._take(1)[0], 0
        for shift in (0, 7, 14, 21):
            byte = self._take(1)[0]
            size |= (byte & 127) << shift
            if byte < 128:
                break
        if kind == wanted and size == 2:
            return self._take(2)
        if kind & 0xF6 == _PUBLISH and size >= 2:
            size -= self._take_message(size)
        while size > 0:
            part = min(size, len(self._scrap))
            self._fill(self._scrap[:part])
            size -= part
        return None

    def _take_message(self, size: int) -> int:
        """Keep a message that is awaited, and return how many of its bytes were read."""
        topic_size: int = struct.unpack(">H", self._take(2))[0]
        if topic_size not in (len(self._topic), len(self._marker)) or topic_size > size - 2:
            return 2
        topic = self._take(topic_size)
        if topic == self._marker:
            self._marker = b""
        elif topic == self._topic and size - 2 - topic_size <= self._limit:
            self._payload = self._take(size - 2 - topic_size)
            return size
        return 2 + topic_size

    def _take(self, size: int) -> bytes:
        buffer = bytearray(size)
        self._fill(memoryview(buffer))
        return bytes(buffer)

    def _fill(self, view: memoryview) -> None:
        while len(view):
            self._check_deadline()
            count = self._stream.readinto(view)
            if count == 0:
                raise OSError("the connection was closed")
            if count is None:
                self._poller.poll(200)
            else:
                view = view[count:]

    def _write(self, data: bytes, timeouts: int = 1) -> None:
        """Send the data, and start the time in which the answer must have come."""
        self._still_alive()
        self._deadline = clock.ticks_add(clock.ticks_ms(), timeouts * TIMEOUT_MS)
        view = memoryview(data)
        while len(view := view[self._stream.write(view) or 0 :]):
            self._check_deadline()
            clock.sleep_ms(5)

    def _check_deadline(self) -> None:
        if clock.ticks_diff(self._deadline, clock.ticks_ms()) < 0:
            raise OSError(
                "the broker does not answer" + ", or keeps no message" * bool(self._marker)
            )
