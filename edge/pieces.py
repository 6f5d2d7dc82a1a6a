"""Gathers the pieces of a difference, in any order and over days, and rebuilds its release."""

import struct
from binascii import crc32, hexlify, unhexlify

from edge.protocol import differences, reports
from edge.protocol.differences import LABEL_BYTES, NAMED_BYTES, TAG_BYTES, edited, without
from edge.protocol.manifest import Manifest
from edge.protocol.signing import Signer, digest
from edge.release import PIECES, PREVIOUS, expert_file, read_record, stored_expert
from edge.update import Refused, switch_to, write
from edge.wire import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from edge.node import Node

_RECORD = "<HB"  # a piece's offset and size; its data follows
_POLLS = 3  # the first only tells what is missing, and one may be lost


class Pieces:
    """Collects one difference at a time, in a file that is named by its label and size."""

    def __init__(self, node: "Node") -> None:
        self._node, self._storage, self._lasting = node, node.storage, node.state.lasting
        self._name = b""
        self._missing: list[tuple[int, int]] = []
        for name in node.storage.names():
            if name.startswith(PIECES):
                self._start(unhexlify(name[len(PIECES) :]))
                for offset, data in self._stored():
                    self._missing = without(self._missing, offset, offset + len(data))

    def take(self, frame: bytes) -> None:
        """Store the piece in this frame, unless its release is running or was refused for good."""
        if not (piece := differences.read_piece(frame)):
            return
        (label, size, offset, data), lasting, release = piece, self._lasting, self._node.release
        named = label[:NAMED_BYTES]
        if (release and release.name.startswith(named)) or (
            named == lasting.refused and lasting.refusal in reports.FINAL
        ):
            lasting.news = 0  # the coordinator has missed it, and wants no other
            lasting.refusal *= lasting.refusal != reports.INCOMPLETE
            self._drop()
            return
        lasting.refused, lasting.refusal = named, reports.INCOMPLETE
        if (name := label + struct.pack("<H", size)) != self._name:
            self._drop()
            self._start(name)
        if (missing := without(self._missing, offset, offset + len(data))) != self._missing:
            try:
                self._storage.append(self._file(), struct.pack(_RECORD, offset, len(data)) + data)
                self._missing = missing
            except OSError:
                lasting.refusal = reports.TOO_LARGE
                self._drop()

    def gather(
        self, exchange: "Callable[[bytes], bytes | None]", may_poll: "Callable[[], bool]"
    ) -> bool:
        """Fetch what waits, and switch once all is there. False if no difference is coming."""
        polls, is_first = 0, True  # even the busiest node must say what it lacks
        while self._name and self._missing and polls < _POLLS and (is_first or may_poll()):
            missing, is_first = self._missing, False
            exchange(differences.want_piece(self._name[:LABEL_BYTES], missing))
            polls = polls + 1 if self._missing == missing else 0
        is_coming = bool(self._name)
        if is_coming and not self._missing:
            switch_to(self._node, exchange, self._rebuilt)
            if self._lasting.refusal == reports.NO_ROOM:  # another try would cost days of downlinks
                self._lasting.refusal = reports.TOO_LARGE
        return is_coming

    def _drop(self) -> None:
        if self._name:
            self._storage.remove(self._file())
        self._name = b""

    def _rebuilt(self, _: object, running: Manifest | None) -> Manifest:
        """Store the release's experts, and return its manifest. Raises Refused."""
        signer = self._node.signer
        whole, label = bytearray(self._size), self._name
        for offset, data in self._stored():
            whole[offset : offset + len(data)] = data
        self._drop()
        if differences.tag(signer, memoryview(whole)[:-TAG_BYTES]) != bytes(whole[-TAG_BYTES:]):
            raise Refused(reports.SIGNATURE)
        try:
            manifest = self._applied(Reader(whole), signer, running)  # type: ignore[arg-type]
        except (ValueError, IndexError):
            raise Refused(reports.NO_BASE)
        if manifest.name()[:NAMED_BYTES] != label[:NAMED_BYTES]:
            raise Refused(reports.NO_BASE)
        return manifest

    def _applied(self, reader: Reader, signer: Signer, running: Manifest | None) -> Manifest:
        storage, head, held = self._storage, b"", []
        if base := bytes(reader.sized()):
            if not running or not running.name().startswith(base):
                raise ValueError("another release is running")
            previous = read_record(storage, signer, PREVIOUS)
            head, held = running.head(), running.experts + (previous[0].experts if previous else [])
        manifest = Manifest.parse(bytes(edited(head, reader)) + b"\0")
        for _ in range(reader.integer()):
            source = reader.integer()
            old = stored_expert(storage, held[source][0]) if source >= 0 else b""
            if old is None:
                raise ValueError("the expert is damaged")
            blob = edited(old[:-4], reader)
            blob += struct.pack("<I", crc32(blob))
            name = digest(blob)
            if not stored_expert(storage, name):
                write(storage.write, expert_file(name), blob)  # type: ignore[arg-type]
            manifest.experts.append((name, len(blob)))
        return manifest

    def _start(self, name: bytes) -> None:
        self._name = name
        self._size = struct.unpack("<H", name[LABEL_BYTES:])[0]
        self._missing = [(0, self._size)]

    def _file(self) -> str:
        return PIECES + hexlify(self._name).decode()

    def _stored(self) -> "Iterator[tuple[int, bytes]]":
        storage, name, at = self._storage, self._file(), 0
        while len(head := storage.read(name, at, 3) or b"") == 3:
            offset, size = struct.unpack(_RECORD, head)
            yield offset, (storage.read(name, at + 3, size) or b"")[: max(self._size - offset, 0)]
            at += 3 + size
