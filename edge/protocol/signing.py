"""Hashes and tags. Stock MicroPython has sha256 but no hmac."""

from hashlib import sha256

DIGEST_BYTES = 16
NAME_BYTES = 6  # of a digest, where it only tells apart a node's own files


def digest(data: "bytes | bytearray | memoryview") -> bytes:
    """Return the first 16 bytes of the data's SHA-256, by which experts and files are named."""
    return sha256(data).digest()[:DIGEST_BYTES]


class Signer:
    """HMAC-SHA256 (RFC 2104) with one node's key, cut to length."""

    def __init__(self, key: bytes) -> None:
        self._inner = bytes([byte ^ 0x36 for byte in key]) + b"\x36" * (64 - len(key))
        self._outer = bytes([byte ^ 0x5C for byte in key]) + b"\x5c" * (64 - len(key))

    def tag(self, body: bytes, size: int) -> bytes:
        """Return the first `size` bytes of the body's HMAC."""
        return sha256(self._outer + sha256(self._inner + body).digest()).digest()[:size]

    def sign(self, body: bytes, size: int) -> bytes:
        """Return the body followed by its tag of `size` bytes."""
        return body + self.tag(body, size)

    def verified(self, message: bytes, size: int) -> bytes | None:
        """Return a signed message's body, or None if its tag of `size` bytes is wrong."""
        if len(message) <= size:
            return None
        body = message[:-size]
        difference = 0
        for ours, theirs in zip(self.tag(body, size), message[-size:]):
            difference |= ours ^ theirs  # no early exit, so timing tells nothing
        return None if difference else body
