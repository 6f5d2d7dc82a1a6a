"""A transport with no broker: each frame reaches the coordinator, which may answer it at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from coordinator.fleet.store import Member
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Answer, Envelope
from edge.protocol import reports


class Gateway:
    def __init__(self, reply_bytes: int) -> None:
        self.reply_bytes = reply_bytes
        self._replies: dict[tuple[str, int, bytes], bytes | None] = {}
        self._heard: dict[str, dict[int, list[tuple[int, bytes]]]] = defaultdict(dict)

    def reply(self, board: Board, frame: bytes) -> bytes | None:
        number = board.number if frame[0] == reports.WANT_ASK else 0
        return self._replies.get((board.node, number, frame))

    def hear(self, board: Board, utc: int, frame: bytes) -> None:
        if frame[0] not in reports.REQUESTS:
            self._heard[board.node].setdefault(board.id, []).append((utc, frame))

    def receive(self, members: Sequence[Member], now: int) -> Iterator[Envelope]:
        for member in members:
            for board, frames in self._heard.pop(member.post.name, {}).items():
                yield Envelope(board, frames)

    def offers(self, members: Sequence[Member]) -> dict[str, bytes]:
        names, request = [member.post.name for member in members], bytes((reports.WANT_OFFER,))
        return {name: offer for name in names if (offer := self._replies.get((name, 0, request)))}

    def post(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            self._replies[answer.member.post.name, answer.board, answer.request] = answer.reply
