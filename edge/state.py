"""All that a node must not forget while it sleeps."""

import struct

from edge.wire import Reader, pack_bytes, pack_ints

_VERSION = 1
_LAYOUT = "<B3q2i4B6i2iH"
_OUTBOX_BYTES = 1400  # with the rest, under the ESP32's 2 KB of RTC memory
MISSING_BYTES = 12


class State:
    def __init__(self, counter: int = 0) -> None:
        self.counter = counter  # of the next report
        self.next_check = 0  # UTC seconds
        self.retry_at = 0
        self.offered = 0  # the release that was refused
        self.slot = 0  # the interval in which the sensor was last read
        self.on_time = 0  # whether that was at the interval's start
        self.failures = 0
        self.refusal = 0
        self.urgent = 0  # whether the outbox holds a report that should not wait
        self.own = [0, 0]  # the trackers' memories
        self.shared = [0, 0]
        # The period that is open: its first interval and all that its closing report will say.
        self.shared_at_first = [0, 0]
        self.release = 0
        self.first = 0
        self.slots = 0
        self.sent = 0
        self.missing = 0
        self.held: list[int] = []  # readings that wait for their batch
        self.outbox: list[bytes] = []

    def queue(self, body: bytes) -> None:
        """When the outbox is full the oldest report goes; the coordinator notices the gap."""
        self.counter += 1
        self.outbox.append(body)
        while self.outbox_share() > 1:
            self.outbox.pop(0)

    def outbox_share(self) -> float:
        return (sum(map(len, self.outbox)) + 2 * len(self.outbox)) / _OUTBOX_BYTES

    def pack(self) -> bytes:
        own, shared, at_first = self.own, self.shared, self.shared_at_first
        fixed = struct.pack(
            _LAYOUT,
            _VERSION,
            self.counter,
            self.next_check,
            self.retry_at,
            self.offered,
            self.slot,
            self.on_time,
            self.failures,
            self.refusal,
            self.urgent,
            own[0],
            own[1],
            shared[0],
            shared[1],
            at_first[0],
            at_first[1],
            self.release,
            self.first,
            self.slots << 8 | self.sent,
        )
        if not (self.missing or self.held or self.outbox):
            return fixed
        parts = [
            fixed,
            self.missing.to_bytes(MISSING_BYTES, "little"),
            pack_ints([len(self.held)] + self.held),
        ]
        return b"".join(parts + [pack_bytes(body) for body in self.outbox])

    @classmethod
    def parse(cls, data: bytes | None) -> "State | None":
        size = struct.calcsize(_LAYOUT)
        if not data or len(data) < size or data[0] != _VERSION:
            return None
        state, fields = cls(), list(struct.unpack(_LAYOUT, data[:size]))
        state.counter, state.next_check, state.retry_at, state.offered, state.slot = fields[1:6]
        state.on_time, state.failures, state.refusal, state.urgent = fields[6:10]
        state.own, state.shared, state.shared_at_first = fields[10:12], fields[12:14], fields[14:16]
        state.release, state.first = fields[16:18]
        state.slots, state.sent = fields[18] >> 8, fields[18] & 255
        reader = Reader(data, size)
        try:
            if reader.more():
                state.missing = int.from_bytes(reader.take(MISSING_BYTES), "little")
                state.held = reader.integers(reader.integer())
            while reader.more():
                state.outbox.append(reader.sized())
        except ValueError:
            return None
        return state
