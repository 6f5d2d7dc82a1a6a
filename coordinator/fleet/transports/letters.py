"""Reads the letters that boards leave on a broker. That takes nothing off it."""

import struct
from binascii import crc32
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Envelope
from edge.protocol import mailbox
from edge.protocol.mailbox import CARD_TOPIC, NUMBERS, TAG_BYTES, letter_topic
from edge.protocol.signing import Signer
from edge.wire import Reader

_HEAD_BYTES = struct.calcsize(mailbox.LETTER_HEAD)
_signer = lru_cache(1024)(Signer)
_BOARDS_AWAITED = 2  # real ones, and as many rehearsals; a card brings back any other


class Broker(Protocol):
    """The retained messages of an MQTT broker. A lost connection raises BrokerAway."""

    url: str

    def retain(self, messages: Mapping[str, bytes]) -> None:
        """Leaves each payload at its topic. An empty payload clears its topic."""

    def fetch(self, topics: Sequence[str]) -> dict[str, bytes]:
        """Returns the payload of each of these topics that holds one."""


@dataclass(frozen=True)
class _Letter:
    number: int
    ring: int
    utc: int
    body: bytes  # its frames, each after its size

    def frames(self, start: int = 0) -> list[tuple[int, bytes]]:
        """Each with its place in the body."""
        reader, found = Reader(self.body, start), []
        with suppress(ValueError):  # what is cut short is asked for again
            while reader.more():
                found.append((reader.at, reader.sized()))
        return found


class Letters:
    """Finds the frames in each board's letters that come after the board's cursor.

    A cursor is (letter, the place of its last frame, CRC up to there, CRC of it all). The last
    frame may still grow, so it is read again.
    """

    def __init__(self, store: Store, broker: Broker) -> None:
        self._store, self._broker = store, broker

    def receive(self, members: Sequence[Member], now: int) -> Iterator[Envelope]:
        """Yields an envelope for each of these nodes' boards that has written something new."""
        cards = self._broker.fetch([member.prefix + CARD_TOPIC for member in members])
        awaited = [
            (member.prefix, board)
            for member in members
            for board in self._awaited(member, cards.get(member.prefix + CARD_TOPIC), now)
        ]
        topics = [prefix + letter_topic(board.number) for prefix, board in awaited]
        found = self._broker.fetch(topics)
        for (prefix, board), topic in zip(awaited, topics, strict=True):
            if topic in found and (envelope := self._news(prefix, board, found[topic])):
                yield envelope

    def make_room(self) -> None:
        """Clears the full letters off a broker at its limit. They must have been received."""
        for member in self._store.members(retired_too=True).values():
            for board in self._store.boards.of(member.post.name):
                topic = member.prefix + letter_topic(board.number)
                if letter := _opened(board, self._broker.fetch([topic]).get(topic, b"")):
                    places = range(min(letter.number, letter.ring))
                    self._broker.retain(
                        {member.prefix + letter_topic(board.number, i): b"" for i in places}
                    )

    def _awaited(self, member: Member, card: bytes | None, now: int) -> list[Board]:
        boards = self._store.boards.of(member.post.name)
        named = self._named(member, boards, card, now) if card else None
        live = [board for board in boards if board.uses_mailbox]
        found = {
            board.id: board
            for rehearsal in (False, True)
            for board in [each for each in live if each.rehearsal == rehearsal][-_BOARDS_AWAITED:]
        }
        return list((found | ({named.id: named} if named and not named.closed else {})).values())

    def _named(self, member: Member, boards: list[Board], card: bytes, now: int) -> Board | None:
        """The board on the card. A restored store learns of later boards and keys this way."""
        if len(card) != struct.calcsize(mailbox.CARD_LAYOUT) + TAG_BYTES or card[0] != mailbox.CARD:
            return None
        _, number, generation, rehearsal = struct.unpack_from(mailbox.CARD_LAYOUT, card)
        if known := [board for board in boards if board.number == number]:
            return known[0]
        store, name, is_later = self._store, member.post.name, generation > member.generation
        key = store.node_key(name, generation) if is_later else member.key
        if member.retired or not Signer(key).verified(card, TAG_BYTES):
            return None
        with store.transaction():
            if is_later:
                store.revoke(name, generation, now)
            return store.boards.add(name, number, bool(rehearsal), key)

    def _news(self, prefix: str, board: Board, payload: bytes) -> Envelope | None:
        if not (last := _opened(board, payload)):
            return Envelope(board.id, [], damaged=1)
        number, start, before, whole = board.cursor or (
            (last.number - last.ring) % NUMBERS,
            0,
            0,
            0,
        )
        if (number, whole) == (last.number, crc32(payload)):
            return None
        behind = min((last.number - number) % NUMBERS, last.ring)
        if not board.cursor:
            behind = min(behind, last.number)
        numbers = [(last.number - back) % NUMBERS for back in range(behind, 0, -1)]
        topics = [prefix + letter_topic(board.number, each % last.ring) for each in numbers]
        found = self._broker.fetch(topics) if topics else {}
        letters = [_opened(board, found[topic]) for topic in topics if topic in found]
        frames = []
        for letter in filter(None, [*letters, last]):
            # After a power cut a node may write a letter anew.
            goes_on = letter.number == number and crc32(letter.body[:start]) == before
            placed = letter.frames(start * goes_on)
            frames += [(letter.utc, frame) for _, frame in placed]
        start = placed[-1][0] if placed else 0
        cursor = [last.number, start, crc32(last.body[:start]), crc32(payload)]
        return Envelope(board.id, frames, cursor, letters.count(None))


def _opened(board: Board, payload: bytes) -> _Letter | None:
    body = _signer(board.key).verified(payload, TAG_BYTES)
    if not body or len(body) <= _HEAD_BYTES:
        return None
    kind, sender, number, ring, utc = struct.unpack_from(mailbox.LETTER_HEAD, body)
    letter = _Letter(number, ring, utc, body[_HEAD_BYTES:])
    return letter if (kind, sender) == (mailbox.LETTER, board.number) and ring else None
