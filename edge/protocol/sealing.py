"""Secrecy from SHA-256 alone, so that one source serves the host and every board.

The key stream is SHA-256 of a key and a counter. No key masks two different texts, since each
follows from its text's digest or tag, as in SIV (RFC 5297). So nothing needs a random number.
"""

import struct
from hashlib import sha256

from edge.protocol.signing import Signer

_BLOCK_BYTES = 32
_PIECE_BYTES = 128  # at a time, for a heap with only small gaps
_TAG_BYTES = 16


def masked(key: bytes, data: bytes, start: int = 0) -> bytes:
    """Return the data XOR the key's stream, which both hides it and brings it back.

    `start`, a multiple of 32, is the place of the data in the whole text.
    """
    pieces = []
    for at in range(0, len(data), _PIECE_BYTES):
        piece, block = data[at : at + _PIECE_BYTES], (start + at) // _BLOCK_BYTES
        stream = b""
        while len(stream) < len(piece):
            stream += sha256(key + struct.pack("<I", block)).digest()
            block += 1
        mixed = int.from_bytes(piece, "little") ^ int.from_bytes(stream[: len(piece)], "little")
        pieces.append(mixed.to_bytes(len(piece), "little"))
    return b"".join(pieces)


def seal(signer: Signer, context: bytes, text: bytes) -> bytes:
    """Return the text signed and encrypted. It opens only under the same key and context."""
    tag = _tag(signer, context, text)
    return tag + masked(signer.tag(b"mask" + tag, _BLOCK_BYTES), text)


def unseal(signer: Signer, context: bytes, sealed: bytes) -> bytes | None:
    """Return the text that was sealed, or None if its tag is wrong."""
    tag = sealed[:_TAG_BYTES]
    text = masked(signer.tag(b"mask" + tag, _BLOCK_BYTES), sealed[_TAG_BYTES:])
    # Hashed, so that the time of the comparison tells nothing.
    is_right = sha256(tag).digest() == sha256(_tag(signer, context, text)).digest()
    return text if is_right else None


def _tag(signer: Signer, context: bytes, text: bytes) -> bytes:
    return signer.tag(b"seal" + sha256(context).digest() + text, _TAG_BYTES)
