"""Which release a board is sent next, from which base, and which piece of it."""

import struct
from binascii import crc32
from dataclasses import dataclass, field
from functools import lru_cache

from coordinator.fleet.lorawan.differences import difference
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board, release_number
from edge.protocol import differences, reports
from edge.protocol.differences import LABEL_BYTES, NAMED_BYTES, piece_head, without
from edge.protocol.manifest import Manifest
from edge.protocol.signing import Signer

Span = tuple[int, int]  # of bytes


@dataclass
class Transfer:
    """A release on its way to one board as a difference, and the bytes still to be sent."""

    base: int  # the board's release, as a status names it
    aim: int  # a release's number
    held: list[int]  # the numbers of the releases that the difference draws on
    missing: list[Span] = field(default_factory=list)  # as far as the coordinator knows


class Transfers:
    """Plans the transfers of a fleet's releases, and cuts them into pieces."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._made = lru_cache(256)(self._make)

    def due(self, board: Board, going: Transfer | None) -> Transfer | None:
        """Returns the transfer that a board needs: `going`, a new one, or None if current."""
        target = self._store.target(board.node, published=True)
        if not target or release_number(board.release) >= target.manifest.number:
            return None
        final = target.manifest.number
        if going and going.base != board.release:
            going = None
        if going and going.aim == final:
            return going
        held = self._held(board)
        direct = self._started(board, final, held)
        if board.refusal in reports.FINAL:  # perhaps of a step on the way
            return direct
        if going:
            # Releases may follow each other faster than a large one arrives, and the board drops
            # what it has at the first piece of another.
            rest = self._started(board, final, [going.aim, *held[:1]])
            if size(going.missing + rest.missing) < size(direct.missing):
                return going
        step = self._store.target(board.node, final - 1)
        if step and step.origin == final and held and held[0] < final - 1:
            if going and going.aim == final - 1:
                return going
            first = self._started(board, final - 1, held)
            if 2 * size(first.missing) < size(direct.missing):
                return first
        return direct

    def left(self, board: Board) -> list[Span]:
        """Returns the bytes of a whole transfer to the board's target; none if it is there.

        Pieces that were sent already are not subtracted. A board that has not been heard is taken
        to run what it was flashed with.
        """
        target, held = self._store.target(board.node), self._held(board)
        if board.flashed_release and not board.release:
            held = [board.flashed_release]
        if not target or held[:1] >= [target.manifest.number]:
            return []
        return self._started(board, target.manifest.number, held).missing

    def begin_again(self, board: Board, transfer: Transfer, limit: int) -> Transfer:
        """Returns the transfer to go on with, after all of one was sent to no effect.

        If the board lacks a base, the new difference does without it. Otherwise one piece of up to
        `limit` bytes is sent again, which makes the board say what it lacks.
        """
        if board.refusal == reports.NO_BASE and transfer.held:
            return self._started(board, transfer.aim, transfer.held[:-1])
        whole = len(self._bytes(board, transfer)[1])
        transfer.missing = [(0, min(whole, limit - len(piece_head(bytes(LABEL_BYTES), whole, 0))))]
        return transfer

    def take_request(
        self, board: Board, transfer: Transfer, frame: bytes, on_its_way: Span
    ) -> None:
        """Notes in `transfer` the bytes that a board asks for, but for those `on_its_way`."""
        label, whole = self._bytes(board, transfer)
        if len(frame) == struct.calcsize(differences.WANT_LAYOUT):
            _, short, *edges = struct.unpack(differences.WANT_LAYOUT, frame)
            if short == differences.short_label(label) and max(edges) <= len(whole):
                spans = [(edges[0], edges[1]), (edges[2], edges[3])]
                transfer.missing = without(spans, *on_its_way)

    def piece(self, board: Board, transfer: Transfer, limit: int) -> tuple[bytes, Span]:
        """Returns the next frame, of up to `limit` bytes, and the span that it carries."""
        label, whole = self._bytes(board, transfer)
        start, until = transfer.missing[0]
        head = piece_head(label, len(whole), start)
        until = min(until, start + limit - len(head))
        return head + whole[start:until], (start, until)

    def halt(self, board: Board) -> bytes:
        """Returns a frame that ends a transfer that nobody wants any more.

        It is a piece of the release that the board already runs.
        """
        return piece_head(board.release.to_bytes(8, "little")[:LABEL_BYTES], 1, 0) + b"\0"

    def _held(self, board: Board) -> list[int]:
        """Those of the running release and the one before, as far as the store knows them."""
        numbers = []
        for release in (board.release, board.earlier_release):
            if not self._store.known(board.node, release):
                break
            numbers.append(release_number(release))
        return numbers

    def _started(self, board: Board, aim: int, held: list[int]) -> Transfer:
        transfer = Transfer(board.release, aim, held)
        transfer.missing = [(0, len(self._bytes(board, transfer)[1]))]
        return transfer

    def _bytes(self, board: Board, transfer: Transfer) -> tuple[bytes, bytes]:
        return self._made(board.node, board.key, transfer.aim, *transfer.held)

    def _make(self, node: str, key: bytes, *numbers: int) -> tuple[bytes, bytes]:
        """The label, and the difference."""
        target, *held = (self._manifest(node, number) for number in numbers)
        whole = difference(Signer(key), target, held, self._store.expert)
        return target.name()[:NAMED_BYTES] + bytes([crc32(whole) & 255]), whole

    def _manifest(self, node: str, number: int) -> Manifest:
        target = self._store.target(node, number)
        assert target
        return target.manifest


def size(spans: list[Span]) -> int:
    """Returns the number of bytes in these spans together."""
    return sum(until - start for start, until in spans)
