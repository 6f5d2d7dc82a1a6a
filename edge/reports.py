"""What a node sends up. Each report has a counter and a tag, and fits a 51-byte frame."""

from edge.wire import Reader, pack_bytes, pack_ints

STATUS, READINGS, PERIOD = 0x11, 0x12, 0x13
TAG_BYTES = 8
READINGS_OVERHEAD = 23  # kind, counter, release, slot and tag, at their longest
PERIOD_SLOTS = 96
NOT_MEASURED = -1
MAX_READING = 2**26

# Why a node is not on the release that it was offered.
NONE, SIGNATURE, REPLAY, INCOMPLETE, NO_CLOCK = 0, 1, 2, 3, 4
UNKNOWN_FORMAT, SELF_CHECK, NO_ROOM = 5, 6, 7


class Status:
    """The acknowledgement of a release, and the daily sign of life."""

    def __init__(self, release: int, offered: int, refusal: int, utc: int, battery_mv: int) -> None:
        self.release = release  # 0 for none
        self.offered = offered
        self.refusal = refusal
        self.utc = utc
        self.battery_mv = battery_mv  # 0 if not known

    def pack(self, counter: int) -> bytes:
        fields = (counter, self.release, self.offered, self.refusal, self.utc, self.battery_mv)
        return bytes((STATUS,)) + pack_ints(fields)


class Readings:
    """The counts of consecutive intervals."""

    def __init__(self, release: int, slot: int, values: list[int]) -> None:
        self.release = release
        self.slot = slot
        self.values = values

    def pack(self, counter: int) -> bytes:
        return bytes((READINGS,)) + pack_ints([counter, self.release, self.slot] + self.values)


class Period:
    """Confirms that every other reading in these intervals was within the tolerance."""

    def __init__(
        self, release: int, slot: int, slots: int, sent: int, memory: list[int], missing: int
    ) -> None:
        self.release = release
        self.slot = slot
        self.slots = slots
        self.sent = sent
        # The tracker's two numbers at the start, so that a lost report spoils one period only.
        self.memory = memory
        self.missing = missing  # bit i: interval i was not measured

    def pack(self, counter: int) -> bytes:
        fields = [counter, self.release, self.slot, self.slots, self.sent] + self.memory
        mask = self.missing.to_bytes((self.slots + 7) // 8, "little") if self.missing else b""
        return bytes((PERIOD,)) + pack_ints(fields) + pack_bytes(mask)


def parse(body: bytes) -> tuple[int, "Status | Readings | Period"]:
    """The counter and the report. Raises ValueError for anything else."""
    reader = Reader(body, 1)
    counter = reader.integer()
    if body[0] == STATUS:
        return counter, Status(*reader.integers(5))
    release, slot = reader.integers(2)
    if body[0] == READINGS:
        values = []
        while reader.more():
            values.append(reader.integer())
        if values and min(values) >= NOT_MEASURED and max(values) < MAX_READING:
            return counter, Readings(release, slot, values)
    elif body[0] == PERIOD:
        slots, sent = reader.integers(2)
        memory = reader.integers(2)
        if 0 < slots <= PERIOD_SLOTS and max(map(abs, memory)) < MAX_READING:
            missing = int.from_bytes(reader.sized(), "little")
            return counter, Period(release, slot, slots, sent, memory, missing)
    raise ValueError("not a report")
