"""Fetches a release, checks it, and switches to it in one write."""

from edge.expert.decoder import Expert, UnknownVersion
from edge.protocol import replies, reports
from edge.protocol.manifest import MAX_BYTES, MAX_EXPERT_BYTES, TAG_BYTES, Manifest, name_of
from edge.protocol.signing import NAME_BYTES, Signer, digest
from edge.release import (
    CURRENT,
    EXPERT,
    PARTIAL,
    PREVIOUS,
    expert_file,
    make_record,
    read_record,
    short_name,
    stored_expert,
)
from edge.strategies import strategy_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from edge.node import Node
    from edge.parts import Storage

_TRIES = 3


class Refused(Exception):
    """The node will not run a release. `reason` is a refusal of edge/protocol/reports.py."""

    def __init__(self, reason: int) -> None:
        self.reason = reason


def write(put: "Callable[[str, bytes], None]", name: str, data: bytes) -> None:
    """Store data by `put`, a storage's `write` or `append`. A failure refuses the release."""
    try:
        put(name, data)
    except OSError:
        raise Refused(reports.NO_ROOM)


def switch_to(
    node: "Node",
    exchange: "Callable[[bytes], bytes | None]",
    obtain: "Callable[[Update, Manifest | None], Manifest]",
) -> None:
    """Obtain a release, check it and run it. A refusal is noted in the node's state.

    `obtain` is given the running release's manifest, and returns the new one.
    """
    running = node.release.manifest if node.release else None
    node.release = node.meter = None  # the heap may not hold both releases
    node.state.lasting.refusal = reports.NONE
    try:
        update = Update(node.storage, node.signer, exchange)
        manifest = obtain(update, running)
        update.check(manifest)
        update.switch(manifest, running.number if running else 0)
    except Refused as refused:
        node.state.lasting.refusal = refused.reason
    except MemoryError:
        node.state.lasting.refusal = reports.NO_ROOM
    finally:
        node.load_release()


class Update:
    """The steps of taking a release: fetch its manifest, check it, and switch."""

    def __init__(
        self, storage: "Storage", signer: Signer, exchange: "Callable[[bytes], bytes | None]"
    ) -> None:
        self._storage = storage
        self._signer = signer
        self._exchange = exchange

    def manifest(self, name: bytes, size: int) -> Manifest:
        """Fetch and verify the manifest of the release on offer. Raises Refused or OSError."""
        if not 0 < size <= MAX_BYTES:
            raise Refused(reports.INCOMPLETE)
        body = self._signer.verified(self._download(name, size), TAG_BYTES)
        if not body or name_of(body) != name:
            self._storage.remove(PARTIAL + short_name(name))
            raise Refused(reports.SIGNATURE)
        try:
            return Manifest.parse(body)
        except ValueError:
            raise Refused(reports.UNKNOWN_FORMAT)

    def check(self, manifest: Manifest) -> None:
        """Fetch missing experts, and see that the release can run. Raises Refused or OSError."""
        try:
            strategy_class(manifest.settings.strategy)
        except ValueError:
            raise Refused(reports.UNKNOWN_FORMAT)
        offered = manifest.name()
        for kept in self._kept():
            if (kept.number, kept.name() != offered) > (manifest.number, False):
                raise Refused(reports.REPLAY)
        self._tidy(manifest, offered)
        for name, size in manifest.experts:
            if not 0 < size <= MAX_EXPERT_BYTES:
                raise Refused(reports.UNKNOWN_FORMAT)
            try:
                covers_node = Expert(
                    stored_expert(self._storage, name) or self._expert(name, size)
                ).covers(*manifest.position)
            except UnknownVersion:
                raise Refused(reports.UNKNOWN_FORMAT)
            except ValueError:
                raise Refused(reports.SELF_CHECK)
            except MemoryError:
                raise Refused(reports.NO_ROOM)
            if name == manifest.experts[0][0] and not covers_node:
                raise Refused(reports.SELF_CHECK)

    def switch(self, manifest: Manifest, running: int) -> None:
        """Make a checked release the current one, and keep release `running` to fall back on."""
        storage = self._storage
        record = make_record(
            self._signer, manifest, stored_expert(storage, manifest.experts[0][0]) or b""
        )
        current = read_record(storage, self._signer, CURRENT)
        if current and current[0].number == running != manifest.number:
            write(storage.write, PREVIOUS, storage.read(CURRENT) or b"")
        write(storage.write, CURRENT, record)
        self._tidy(manifest, b"")

    def _expert(self, name: bytes, size: int) -> bytes:
        blob = self._download(name[:NAME_BYTES], size)
        is_right = digest(blob) == name
        if is_right:
            write(self._storage.write, expert_file(name), blob)
        self._storage.remove(PARTIAL + short_name(name))
        if not is_right:
            raise Refused(reports.INCOMPLETE)
        return blob

    def _download(self, name: bytes, size: int) -> bytes:
        """Fetch a file. Each chunk is stored as it comes, so that a broken transfer resumes."""
        partial = PARTIAL + short_name(name)
        have, tries = self._storage.size(partial), 0
        while have < size:
            reply = self._exchange(reports.want_chunk(name, have))
            if data := replies.read_chunk(reply, name, have):
                write(self._storage.append, partial, data)
                have, tries = have + len(data), 0
            elif (tries := tries + 1) == _TRIES:
                raise Refused(reports.INCOMPLETE)
        return self._storage.read(partial) or b""

    def _kept(self) -> list[Manifest]:
        records = [read_record(self._storage, self._signer, name) for name in (CURRENT, PREVIOUS)]
        return [record[0] for record in records if record]

    def _tidy(self, coming: Manifest, offered: bytes) -> None:
        """Remove the experts that no kept or coming release needs."""
        needed = {short_name(name) for each in self._kept() + [coming] for name, _ in each.experts}
        needed.add(short_name(offered))
        for name in self._storage.names():
            if name[:2] in (EXPERT, PARTIAL) and name[2:] not in needed:
                self._storage.remove(name)
