"""A manifest: one node's signed part of a release."""

from edge.protocol.signing import DIGEST_BYTES, NAME_BYTES, digest
from edge.wire import Reader, pack_bytes, pack_ints

KIND = 0x20
TAG_BYTES = 16
MAX_BYTES = 1536
MAX_EXPERTS = 48
MAX_EXPERT_BYTES = 16384


class Settings:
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
        """The start of the interval that holds this time."""
        return utc - (utc + self.phase_seconds) % self.interval_seconds

    def steps(self, units: float) -> int:
        decimals = self.decimals
        return int(round(units * 10**decimals if decimals >= 0 else units / 10**-decimals))  # noqa: RUF046

    def units(self, steps: int) -> float:
        decimals = self.decimals
        return float(steps / 10**decimals) if decimals > 0 else int(steps * 10**-decimals)


class Manifest:
    """The first expert is that of the cell that the node stands in."""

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
        """Unlike its number, which a restored backup may give out again, this tells its content."""
        return name_of(self.pack())

    def pack(self) -> bytes:
        parts = [self.head(), pack_ints((len(self.experts),))]
        return b"".join(parts + [name + pack_ints((size,)) for name, size in self.experts])

    def head(self) -> bytes:
        """All but the experts."""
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
        if body[0] != KIND:
            raise ValueError("unknown manifest version")
        reader = Reader(body, 1)
        number = reader.integer()
        return cls.read(number, Settings(reader.sized().decode(), *reader.integers(8)), reader)

    @classmethod
    def read(cls, number: int, settings: Settings, reader: Reader) -> "Manifest":
        """All that follows the settings."""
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
    return digest(body)[:NAME_BYTES]
