"""What the coordinator sends down: a release's manifest, and the chunks of its experts."""

import struct
from binascii import crc32

from edge.signing import DIGEST_BYTES
from edge.wire import Reader, pack_bytes, pack_ints

# The first byte of a signed message holds the protocol's version and the message's kind.
KIND = 0x10
TAG_BYTES = 16
MAX_BYTES = 1536
MAX_EXPERTS = 48
MAX_EXPERT_BYTES = 16384
CHUNK_CHECK_BYTES = 4
STRATEGIES = ("silent", "surprise", "stream", "batch", "delta")


class Settings:
    def __init__(
        self,
        strategy: str,
        tolerance_tenths: int,
        interval_minutes: int,
        value_minutes: int,
        phase_seconds: int,
        check_seconds: int,
        message_bytes: int,
    ) -> None:
        self.strategy = strategy
        self.tolerance_tenths = tolerance_tenths  # of GEH
        self.interval_minutes = interval_minutes
        self.value_minutes = value_minutes  # the time that one of the model's values counts
        self.phase_seconds = phase_seconds  # makes intervals start on local, not UTC, boundaries
        self.check_seconds = check_seconds
        self.message_bytes = message_bytes  # the link's limit for chunks and reports
        self.interval_seconds = 60 * interval_minutes

    def pack(self) -> bytes:
        return pack_ints(
            (
                STRATEGIES.index(self.strategy),
                self.tolerance_tenths,
                self.interval_minutes,
                self.value_minutes,
                self.phase_seconds,
                self.check_seconds,
                self.message_bytes,
            )
        )

    def slot_at(self, utc: int) -> int:
        return (utc + self.phase_seconds) // self.interval_seconds

    def start_of(self, slot: int) -> int:
        return slot * self.interval_seconds - self.phase_seconds


class Manifest:
    """One node's part of a release. The first expert is that of the cell it stands in."""

    def __init__(
        self,
        number: int,
        settings: Settings,
        position: tuple[int, int],
        site: str,
        levels: list[int],
        offsets: list[int],
        experts: list[tuple[bytes, int]],
    ) -> None:
        self.number = number
        self.settings = settings
        self.position = position  # latitude and longitude, in millionths of a degree
        self.site = site
        self.levels = levels  # of the node's own covariates
        # Minutes ahead of UTC; then pairs of minutes until the next change, and the new offset.
        self.offsets = offsets
        self.experts = experts  # digest and size

    def pack(self) -> bytes:
        parts = [
            bytes((KIND,)),
            pack_ints((self.number,)),
            self.settings.pack(),
            pack_ints(self.position),
            pack_bytes(self.site.encode()),
            pack_ints([len(self.levels)] + self.levels),
            pack_ints([len(self.offsets)] + self.offsets),
            pack_ints((len(self.experts),)),
        ]
        return b"".join(parts + [name + pack_ints((size,)) for name, size in self.experts])

    @classmethod
    def parse(cls, body: bytes) -> "Manifest":
        if body[0] != KIND:
            raise ValueError("unknown manifest version")
        reader = Reader(body, 1)
        number, strategy = reader.integers(2)
        if not 0 <= strategy < len(STRATEGIES):
            raise ValueError("unknown strategy")
        return cls(
            number,
            Settings(STRATEGIES[strategy], *reader.integers(6)),
            (reader.integer(), reader.integer()),
            reader.sized().decode(),
            reader.integers(reader.integer()),
            reader.integers(reader.integer()),
            [(reader.take(DIGEST_BYTES), reader.integer()) for _ in range(reader.integer())],
        )

    def chunk_data_bytes(self) -> int:
        return self.settings.message_bytes - CHUNK_CHECK_BYTES


def pack_chunk(digest: bytes, index: int, data: bytes) -> bytes:
    """The check also covers which chunk of which expert this is."""
    return data + struct.pack("<I", crc32(data, crc32(digest + pack_ints((index,)))))
