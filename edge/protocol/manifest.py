"""A manifest: one node's signed part of a release."""

from edge.protocol.signing import DIGEST_BYTES, NAME_BYTES, digest
from edge.wire import Reader, pack_bytes, pack_ints

KIND = 0x20
TAG_BYTES = 16
MAX_BYTES = 1536
MAX_EXPERTS = 48
MAX_EXPERT_BYTES = 16384


class Settings:
    """How a node measures and reports under one release.

    A reading is a whole number of steps, each 10**-decimals of the quantity's unit. It is a count,
    which adds up over an interval, or with `is_level` a level, such as a speed.
    """

    def __init__(
        self,
        strategy: str,
        tolerance: int,
        is_level: int,
        decimals: int,
        interval_minutes: int,
        value_minutes: int,
        phase_seconds: int,
        check_seconds: int,
        delay_seconds: int,
    ) -> None:
        self.strategy = strategy
        self.tolerance = tolerance  # tenths of GEH for counts; steps for levels
        self.is_level = bool(is_level)
        self.decimals = decimals
        self.interval_minutes = interval_minutes
        self.value_minutes = value_minutes  # the time that one of the model's values counts
        self.phase_seconds = phase_seconds  # makes intervals start on local, not UTC, boundaries
        self.check_seconds = check_seconds
        self.delay_seconds = delay_seconds  # from a reading to the contact; each node has its own
        self.interval_seconds = 60 * interval_minutes

    def pack(self) -> bytes:
        """Return the settings as a manifest holds them."""
        return pack_bytes(self.strategy.encode()) + pack_ints(
            (
                self.tolerance,
                int(self.is_level),
                self.decimals,
                self.interval_minutes,
                self.value_minutes,
                self.phase_seconds,
                self.check_seconds,
                self.delay_seconds,
            )
        )

    def start_before(self, utc: int) -> int:
        """Return the start of the interval that holds this time, both in UTC seconds."""
        return utc - (utc + self.phase_seconds) % self.interval_seconds

    def steps(self, units: float) -> int:
        """Convert a reading in the quantity's unit to the nearest whole number of steps."""
        decimals = self.decimals
        return int(round(units * 10**decimals if decimals >= 0 else units / 10**-decimals))  # noqa: RUF046

    def units(self, steps: int) -> float:
        """Convert steps to the quantity's unit; the result is an int unless there are decimals."""
        decimals = self.decimals
        return float(steps / 10**decimals) if decimals > 0 else int(steps * 10**-decimals)


class Manifest:
    """What a release tells one node: its settings, its place, and which experts to hold.

    The first expert is that of the cell that the node stands in.
    """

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
        self.levels = levels  # of the node's own covariates, and its street's key if it has one
        # Minutes ahead of UTC; then pairs of minutes until the next change, and the new offset.
        self.offsets = offsets
        self.experts = experts  # digest and size

    def name(self) -> bytes:
        """Return a hash of the content. A restored backup may reuse a number, but not this."""
        return name_of(self.pack())

    def pack(self) -> bytes:
        """Return the manifest's bytes, not yet signed."""
        parts = [self.head(), pack_ints((len(self.experts),))]
        return b"".join(parts + [name + pack_ints((size,)) for name, size in self.experts])

    def head(self) -> bytes:
        """Return the manifest's bytes up to its list of experts."""
        parts = [
            bytes((KIND,)),
            pack_ints((self.number,)),
            self.settings.pack(),
            pack_ints(self.position),
            pack_bytes(self.site.encode()),
            pack_ints([len(self.levels)] + self.levels),
            pack_ints([len(self.offsets)] + self.offsets),
        ]
        return b"".join(parts)

    @classmethod
    def parse(cls, body: bytes) -> "Manifest":
        """Read what `pack` wrote. Cut bytes or another version are a ValueError."""
        if body[0] != KIND:
            raise ValueError("unknown manifest version")
        reader = Reader(body, 1)
        number = reader.integer()
        return cls.read(number, Settings(reader.sized().decode(), *reader.integers(8)), reader)

    @classmethod
    def read(cls, number: int, settings: Settings, reader: Reader) -> "Manifest":
        """Read all that follows the settings, and return the whole manifest."""
        return cls(
            number,
            settings,
            (reader.integer(), reader.integer()),
            reader.sized().decode(),
            reader.integers(reader.integer()),
            reader.integers(reader.integer()),
            [(reader.take(DIGEST_BYTES), reader.integer()) for _ in range(reader.integer())],
        )


def name_of(body: bytes) -> bytes:
    """Return a release's name, from the unsigned bytes of its manifest."""
    return digest(body)[:NAME_BYTES]
