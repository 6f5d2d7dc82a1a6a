"""The frames that a node sends. Each kind fits 11 bytes, and grows with the link's limit.

They carry no sender, counter or tag: the link supplies those.
coordinator/fleet/readings/reports.py reads them.
"""

import struct
from binascii import crc32

from edge.wire import pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Reading

STATUS, GAP, PERIOD, LONG_PERIOD = 0x20, 0x21, 0x22, 0x23
WANT_OFFER, WANT_ASK, WANT_CHUNK, WANT_TIME, WANT_PIECE = 0x24, 0x25, 0x26, 0x27, 0x30
WANT_UPDATE, FAILURE = 0x31, 0x32  # on Wi-Fi alone; see edge/protocol/updates.py
REQUESTS = (WANT_OFFER, WANT_ASK, WANT_CHUNK, WANT_TIME, WANT_PIECE, WANT_UPDATE)
READINGS, SURPRISE = 0x28, 0x2C  # plus 1 for levels, and 2 if undated

MINUTE_BITS = 22  # eight years; the time of sending tells which eight
HEAD_BYTES = 5
PERIOD_SLOTS = 96
UNMEASURED, WITHHELD = 0, 1  # why a gap has no readings
SHIFT_STEPS, LENGTH_STEPS = 15, 500  # to an interval
_WHOLE_TO = 5  # thousandths of an interval

# The fields of a status. A coordinator skips those that it does not know.
RELEASE, REFUSAL, ANSWERED, TOLD, BATTERY_MV = 0, 1, 2, 3, 4
BORN, FIRMWARE, OLDEST, RATE_PPM, CLOCK = 5, 6, 7, 8, 9
RESETS, REPEATS = 10, 11
MOST_REPEATS = 512
FILES, UPDATE = 12, 13
# Why a node is not on the release that it was offered.
NONE, SIGNATURE, REPLAY, INCOMPLETE, UNKNOWN_FORMAT, SELF_CHECK, NO_ROOM = 0, 1, 2, 3, 5, 6, 7
NO_BASE, TOO_LARGE = 8, 9  # of a difference
FINAL = (UNKNOWN_FORMAT, SELF_CHECK, TOO_LARGE)  # asking again would change nothing
SETTLED = FINAL + (NONE,)


def _head(kind: int, minute: int, more: int) -> bytes:
    return struct.pack("<BI", kind, minute & (1 << MINUTE_BITS) - 1 | more << MINUTE_BITS)


def readings_head(minute: int, form: int, kind: int = READINGS) -> bytes:
    """Return the start of a frame of readings. The values of consecutive intervals follow it."""
    return _head(kind | form >> 10 & 3, minute, form & 1023)


def value(reading: "Reading") -> bytes:
    """Return a reading's bytes: twice its value; plus 1, and two more bytes, if not on time."""
    _, shift, length, _, number = reading
    shift = max(-16, min((shift * SHIFT_STEPS + 500) // 1000, 15))
    if not shift and abs(length - 1000) <= _WHOLE_TO:
        return pack_ints((2 * number,))
    length = min((length * LENGTH_STEPS + 500) // 1000, 2047)
    return pack_ints((2 * number + 1,)) + struct.pack("<H", shift + 16 | length << 5)


def joined(first: bytes, second: bytes, minutes: int) -> bytes | None:
    """Join two frames of readings, each of `minutes`; None unless the second follows the first."""
    if first[0] != second[0] or first[0] & ~3 != READINGS:
        return None
    at, count = HEAD_BYTES, 0
    while at < len(first):
        off_time = (first[at] ^ first[at] >> 1) & 1  # the sign and the lowest bit, in zigzag
        while first[at] > 127:
            at += 1
        at, count = at + 1 + 2 * off_time, count + 1
    head = struct.unpack_from("<I", first, 1)[0]
    if second[:HEAD_BYTES] != _head(first[0], head + count * minutes, head >> MINUTE_BITS):
        return None
    return first + second[HEAD_BYTES:]


def gap(start: int, until: int, cause: int) -> bytes:
    """Return the frame that says why no readings come for these UTC minutes."""
    return _head(GAP, start, cause) + pack_ints((until - start,))


def first_check(release: bytes) -> int:
    """Return the checksum with which a period starts: that of its release's name."""
    return crc32(release)


def next_check(check: int, minute: int, number: int) -> int:
    """Return a period's checksum after one more surprise, of this minute and value."""
    return crc32(pack_ints((minute, number)), check)


def period(start: int, counts: tuple[int, int, int], state: bytes, limit: int) -> bytes:
    """Return the frame that confirms that all but the surprises were within the tolerance.

    `counts` are the intervals, the surprises and the check. `state` is the strategy's at the
    start, so that a lost report spoils one period only.
    """
    slots, sent, check = counts
    kind, size = (LONG_PERIOD, 4) if HEAD_BYTES + 4 + len(state) <= limit else (PERIOD, 2)
    return _head(kind, start, slots | sent % 8 << 7) + struct.pack("<I", check)[:size] + state


def release_field(number: int, name: bytes) -> int:
    """Return a release's number and the start of its name as one integer, for a status."""
    return number << 32 | int.from_bytes(name[:4], "little")


def status(fields: list[tuple[int, int]]) -> bytes:
    """Return one status frame with all these pairs of a field and its value."""
    return bytes((STATUS,)) + b"".join([pack_ints(field) for field in fields])


def status_frames(fields: list[tuple[int, int]], limit: int) -> list[bytes]:
    """Return the fields in as many status frames of up to `limit` bytes as they need."""
    frames = [status([])]
    for field in fields:
        if len(frames[-1] + pack_ints(field)) > limit:
            frames.append(status([]))
        frames[-1] += pack_ints(field)
    return frames


def want_chunk(name: bytes, offset: int) -> bytes:
    """Return the frame that asks for a manifest or an expert from this byte on."""
    return bytes((WANT_CHUNK,)) + name + struct.pack("<H", offset)
