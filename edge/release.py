"""The releases in a node's storage: the one it runs, and the last good one before it."""

from binascii import hexlify
from hashlib import sha256

from edge.expert.forecast import Forecast
from edge.protocol.manifest import TAG_BYTES, Manifest, name_of
from edge.protocol.signing import NAME_BYTES, Signer, digest
from edge.site import Site, own_place
from edge.strategies import strategy_class
from edge.wire import Reader, pack_bytes, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from edge.expert.decoder import Expert
    from edge.parts import Storage

CURRENT, PREVIOUS = "release", "previous"
EXPERT, PARTIAL, PIECES = "x-", "p-", "d-"
_RECORD_VERSION = 2
_CACHED_PLACES = 16
_BLOCK_BYTES = 512


def short_name(name: bytes) -> str:
    """Return the start of a digest in hex, for use in a file's name."""
    return hexlify(name[:NAME_BYTES]).decode()


def expert_file(name: bytes) -> str:
    """Return the name of the file that holds the expert with this digest."""
    return EXPERT + short_name(name)


def make_record(signer: Signer, manifest: Manifest, own_expert: bytes) -> bytes:
    """Return a release in its signed, stored form. Writing that is what switches to it."""
    place = own_place(manifest, own_expert)
    body = bytes((_RECORD_VERSION,)) + pack_bytes(manifest.pack()) + pack_ints([len(place)] + place)
    return signer.sign(body, TAG_BYTES)


def read_record(
    storage: "Storage", signer: Signer, name: str
) -> tuple[Manifest, list[int], bytes] | None:
    """Return a stored release's manifest, the node's place in its expert, and the release's name.

    `name` is CURRENT or PREVIOUS. Return None if the record is missing or damaged.
    """
    body = signer.verified(storage.read(name) or b"", TAG_BYTES)
    if not body or body[0] != _RECORD_VERSION:
        return None
    reader = Reader(body, 1)
    packed = reader.sized()
    return Manifest.parse(packed), reader.integers(reader.integer()), name_of(packed)


def stored_expert(storage: "Storage", name: bytes) -> bytes | None:
    """Return the bytes of the expert with this digest, or None if they are missing or damaged."""
    blob = storage.read(expert_file(name))
    return blob if blob and digest(blob) == name else None


def _opened(blob: bytes) -> "Expert":
    from edge.expert.decoder import Expert

    return Expert(blob, None, True)


class Release:
    """A release as a node runs it: its settings, its strategy, and experts loaded on demand."""

    def __init__(
        self, storage: "Storage", manifest: Manifest, own: bytes, place: list[int], name: bytes
    ) -> None:
        self.manifest = manifest
        self.number = manifest.number
        self.name = name
        self.settings = manifest.settings
        self.site = Site(manifest, Forecast(own) if own[2] > 1 else _opened(own), place)
        self.strategy = strategy_class(self.settings.strategy)(self.site, self.settings)
        self._storage = storage
        self._places: dict[object, tuple[Expert, list[int]]] = {}
        self._own: Expert | None = None  # whole, once a query needs it
        self._other: Expert | None = None  # one at a time: the heap is small

    @classmethod
    def load(cls, storage: "Storage", signer: Signer, name: str) -> "Release | None":
        """Open the release CURRENT or PREVIOUS; None if it or its own expert is lost or damaged."""
        record = read_record(storage, signer, name)
        own = stored_expert(storage, record[0].experts[0][0]) if record else None
        return cls(storage, record[0], own, record[1], record[2]) if record and own else None

    def is_whole(self) -> bool:
        """Return whether every expert is intact. It reads in blocks, to spare the heap."""
        for name, size in self.manifest.experts:
            found = sha256()
            for at in range(0, size, _BLOCK_BYTES):
                found.update(self._storage.read(expert_file(name), at, _BLOCK_BYTES) or b"")
            if not found.digest().startswith(name):
                return False
        return True

    def answer(
        self,
        lat_e6: int,
        lon_e6: int,
        utc: int,
        covariates: "Sequence[str | float | None]",
        site: str | None,
        street: str | None,
    ) -> tuple[float, float, float] | None:
        """Return the mean and 90% interval at a place and UTC second; None outside all cells."""
        key = (lat_e6, lon_e6, tuple(covariates), site, street)
        if key not in self._places:
            expert = self._covering(lat_e6, lon_e6)
            if expert is None:
                return None
            if len(self._places) >= _CACHED_PLACES:
                self._places = {}
            self._places[key] = (
                expert,
                expert.place(lat_e6, lon_e6, expert.levels(covariates, street), site),
            )
        expert, place = self._places[key]
        return expert.predict_at(place, *self.site.local_time(utc))

    def _covering(self, lat_e6: int, lon_e6: int) -> "Expert | None":
        self._own = self._own or self._stored(self.manifest.experts[0][0])
        for expert in (self._own, self._other):
            if expert and expert.covers(lat_e6, lon_e6):
                return expert
        self._places = {}  # they keep the other expert alive
        for name, _ in self.manifest.experts[1:]:
            self._other = None
            self._other = self._stored(name)
            if self._other and self._other.covers(lat_e6, lon_e6):
                return self._other
        return None

    def _stored(self, name: bytes) -> "Expert | None":
        blob = stored_expert(self._storage, name)
        return _opened(blob) if blob else None
