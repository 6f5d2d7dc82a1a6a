"""A release as its difference from one that the node holds, sent in pieces.

coordinator/fleet/lorawan/differences.py makes them; docs/formats.md describes them.
"""

import struct

from edge.protocol import replies, reports
from edge.protocol.signing import Signer, digest
from edge.wire import Reader, pack_ints

LABEL_BYTES, NAMED_BYTES = 4, 3  # a label starts with so much of the release's name
BASE_BYTES = 2
TAG_BYTES = 8
MAX_BYTES = 20_000
WANT_LAYOUT = "<BH4H"  # kind, the label's end, and the first two stretches that are missing


def tag(signer: Signer, body: "bytes | memoryview") -> bytes:
    """Return a difference's signature. It signs the digest, as a board has no heap for a copy."""
    return signer.tag(b"difference" + digest(body), TAG_BYTES)


def piece_head(label: bytes, size: int, offset: int) -> bytes:
    """Return the bytes before a piece's data, at `offset` in a difference of `size` bytes."""
    return bytes((replies.PIECE,)) + label + pack_ints((size, offset))


def read_piece(frame: bytes) -> tuple[bytes, int, int, bytes] | None:
    """Return a piece's label, the whole's size, its offset and its data; None if malformed."""
    reader = Reader(frame, 1)
    try:
        label, size, offset = reader.take(LABEL_BYTES), reader.integer(), reader.integer()
    except ValueError:
        return None
    data = frame[reader.at :]
    return (
        (label, size, offset, data)
        if 0 <= offset < offset + len(data) <= size <= MAX_BYTES
        else None
    )


def short_label(label: bytes) -> int:
    """Return a label's last two bytes as a number, by which a request names its difference."""
    return label[-2] | label[-1] << 8


def want_piece(label: bytes, missing: list[tuple[int, int]]) -> bytes:
    """Return the frame that asks for the first two missing stretches of a difference."""
    first, second = (missing + [(0, 0)])[:2]
    return struct.pack(WANT_LAYOUT, reports.WANT_PIECE, short_label(label), *(first + second))


def without(spans: list[tuple[int, int]], start: int, until: int) -> list[tuple[int, int]]:
    """Return the (start, until) spans with this one cut out of them."""
    parts = [each for a, b in spans for each in ((a, min(b, start)), (max(a, until), b))]
    return [(a, b) for a, b in parts if a < b]


def edited(old: bytes, reader: Reader) -> bytearray:
    """Return `old` with the reader's edits applied. One that does not fit is a ValueError.

    Each edit moves on, and overwrites bytes a `stride` apart, or replaces -`stride` of them.
    """
    data, at = bytearray(old), 0
    for _ in range(reader.integer()):
        at, stride, new = at + reader.integer(), reader.integer(), reader.sized()
        if not 0 <= at <= len(data) - (stride * (len(new) - 1) + 1 if stride > 0 else -stride):
            raise ValueError("not an edit of these bytes")
        if stride > 0:
            for i in range(len(new)):
                data[at + i * stride] = new[i]
        else:
            data[at : at - stride] = new
    return data
