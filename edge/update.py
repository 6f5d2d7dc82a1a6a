"""Fetches a release, checks it, and switches to it in one write."""

from edge import reports, topics
from edge.expert import Expert, UnknownVersion
from edge.manifest import MAX_BYTES, MAX_EXPERT_BYTES, TAG_BYTES, Manifest, pack_chunk
from edge.release import (
    CURRENT,
    EXPERT,
    PARTIAL,
    PREVIOUS,
    expert_file,
    make_record,
    read_record,
    stored_expert,
)
from edge.signing import Signer, digest
from edge.wire import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Link, Storage

# Asking again would change nothing for these.
FINAL_REFUSALS = (reports.UNKNOWN_FORMAT, reports.SELF_CHECK)
_OFFER_BYTES = 4
_COMING = "coming"


class Refused(Exception):
    def __init__(self, reason: int) -> None:
        self.reason = reason


def offered(link: "Link") -> int:
    """The number on offer, or 0. It is only a hint: the signed manifest decides."""
    try:
        return Reader(link.fetch(topics.OFFER, _OFFER_BYTES) or b"").integer()
    except ValueError:
        return 0


class Update:
    def __init__(self, storage: "Storage", link: "Link", signer: Signer) -> None:
        self._storage = storage
        self._link = link
        self._signer = signer

    def fetch(self, number: int) -> Manifest:
        """Bring the release's experts into storage and check them. Raises Refused or OSError."""
        manifest = self._manifest(number)
        self._tidy(manifest)
        for name, size in manifest.experts:
            if not 0 < size <= MAX_EXPERT_BYTES:
                raise Refused(reports.UNKNOWN_FORMAT)
            try:
                covers_node = Expert(
                    stored_expert(self._storage, name) or self._download(manifest, name, size)
                ).covers(*manifest.position)
            except UnknownVersion:
                raise Refused(reports.UNKNOWN_FORMAT)
            except ValueError:
                raise Refused(reports.SELF_CHECK)
            except MemoryError:
                raise Refused(reports.NO_ROOM)
            if name == manifest.experts[0][0] and not covers_node:
                raise Refused(reports.SELF_CHECK)
        return manifest

    def switch(self, manifest: Manifest, running: int) -> None:
        storage = self._storage
        record = make_record(
            self._signer, manifest, stored_expert(storage, manifest.experts[0][0]) or b""
        )
        current = read_record(storage, self._signer, CURRENT)
        if current and current[0].number == running != manifest.number:
            self._write(PREVIOUS, storage.read(CURRENT) or b"")
        self._write(CURRENT, record)
        storage.remove(_COMING)
        self._tidy(manifest)

    def _manifest(self, number: int) -> Manifest:
        """A manifest is kept while its transfer lasts: on LoRa it costs a day's downlinks."""
        newest = max([0] + [kept.number for kept in self._kept()])
        message = self._storage.read(_COMING)
        if message and (body := self._signer.verified(message, TAG_BYTES)):
            manifest = Manifest.parse(body)
            if manifest.number == number >= newest:
                return manifest
        message = self._link.fetch(topics.MANIFEST, MAX_BYTES)
        if not message:
            raise Refused(reports.INCOMPLETE)
        body = self._signer.verified(message, TAG_BYTES)
        if not body:
            raise Refused(reports.SIGNATURE)
        try:
            manifest = Manifest.parse(body)
        except ValueError:
            raise Refused(reports.UNKNOWN_FORMAT)
        if manifest.number < newest:
            raise Refused(reports.REPLAY)
        if manifest.number != number:  # the coordinator is between the two messages
            raise Refused(reports.INCOMPLETE)
        self._write(_COMING, message)
        return manifest

    def _download(self, manifest: Manifest, name: bytes, size: int) -> bytes:
        """Each chunk is stored as it comes, so that a broken transfer resumes."""
        partial, step = PARTIAL + topics.short_name(name), manifest.chunk_data_bytes()
        blob = self._storage.read(partial) or b""
        blob = blob[: len(blob) // step * step]
        while len(blob) < size:
            index, wanted = len(blob) // step, min(step, size - len(blob))
            chunk = self._link.fetch(topics.chunk(name, index), manifest.settings.message_bytes)
            if not chunk or chunk != pack_chunk(name, index, chunk[:wanted]) or len(chunk) < wanted:
                raise Refused(reports.INCOMPLETE)
            blob += chunk[:wanted]
            if len(blob) < size:
                self._write(partial, blob)
        if digest(blob) != name:
            self._storage.remove(partial)
            raise Refused(reports.INCOMPLETE)
        self._write(expert_file(name), blob)
        self._storage.remove(partial)
        return blob

    def _kept(self) -> list[Manifest]:
        records = [read_record(self._storage, self._signer, name) for name in (CURRENT, PREVIOUS)]
        return [record[0] for record in records if record]

    def _tidy(self, coming: Manifest) -> None:
        """Remove the experts that no kept or coming release needs."""
        manifests = self._kept() + [coming]
        needed = {topics.short_name(name) for each in manifests for name, _ in each.experts}
        for name in self._storage.names():
            if name[:2] in (EXPERT, PARTIAL) and name[2:] not in needed:
                self._storage.remove(name)

    def _write(self, name: str, data: bytes) -> None:
        try:
            self._storage.write(name, data)
        except OSError:
            raise Refused(reports.NO_ROOM)
