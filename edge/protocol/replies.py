"""The frames that a node receives. Each says what it answers, for it may come late or twice."""

import struct
from binascii import crc32

from edge.protocol.signing import NAME_BYTES, Signer
from edge.wire import Reader, pack_ints

OFFER, ASK, CHUNK, PIECE = 0x21, 0x22, 0x23, 0x24
UPDATE, UPDATE_PART = 0x25, 0x26  # see edge/protocol/updates.py
ASK_TAG_BYTES = 8
CHUNK_OVERHEAD = 5


def offer(number: int, name: bytes, size: int) -> bytes:
    """Return the frame that offers a release. It is only a hint: the signed manifest decides."""
    return bytes((OFFER,)) + name + pack_ints((number, size))


def read_offer(frame: bytes) -> tuple[int, bytes, int] | None:
    """Return an offer's release number, name and manifest size; None if it is malformed."""
    reader = Reader(frame, 1)
    try:
        name = reader.take(NAME_BYTES)
        found = reader.integer(), name, reader.integer()
    except ValueError:
        return None
    return None if reader.more() else found


def ask(signer: Signer, number: int, released_until: int, edges: list[int]) -> bytes:
    """Return the signed frame that asks for the log between each pair of UTC minutes in `edges`.

    Withheld readings are asked for only before `released_until`.
    """
    body = bytes((ASK,)) + pack_ints([number, released_until] + edges)
    return signer.sign(body, ASK_TAG_BYTES)


def read_ask(signer: Signer, frame: bytes) -> tuple[int, bytes] | None:
    """Return an ask's number and the rest of it, still packed; None if its tag is wrong."""
    body = signer.verified(frame, ASK_TAG_BYTES)
    if not body:
        return None
    number = Reader(body, 1).integer()
    return number, body[1 + len(pack_ints((number,))) :]


def chunk(name: bytes, offset: int, data: bytes) -> bytes:
    """Return the frame for a part of a manifest or an expert. Its check covers the name too."""
    return struct.pack("<BHH", CHUNK, offset, crc32(data, crc32(name)) & 0xFFFF) + data


def read_chunk(frame: bytes | None, name: bytes, offset: int) -> bytes | None:
    """Return the frame's data if it is this very chunk, intact, and else None."""
    data = frame[CHUNK_OVERHEAD:] if frame else None
    return data if data and frame == chunk(name, offset, data) else None
