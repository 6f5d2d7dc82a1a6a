"""The coordinator's end of edge/protocol/lorawan.py.

A server keeps no uplink, and sends a queued frame after the node's next one. So each uplink is
answered with at most one frame, and the uplink after it shows that this has gone out. All state is
in the store, so that two processes that hear the same uplink answer it once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

from coordinator.fleet.lorawan.allowances import FOR_ASKS, FOR_PIECES, Allowances
from coordinator.fleet.lorawan.senders import Senders
from coordinator.fleet.lorawan.servers import Uplink
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.lorawan.transfers import Span, Transfer, Transfers
from coordinator.fleet.readings import gaps
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Envelope
from edge.protocol import reports
from edge.protocol.differences import without
from edge.protocol.lorawan import HAS_JOINED

LEAST_BYTES = 32  # of a downlink that is of any use
_TIME_BYTES, _JOIN_ACCEPT_BYTES = 5, 20  # as payloads that take as long
_SAME_MOMENT_SECONDS = 5
_FIRST_CONTACT_SECONDS = 300
_ASK_PAUSE_SECONDS = 20 * 3600  # during a transfer, whose many checks would each bring an ask
_NO_PIECE: Span = (-1, -1)


@dataclass
class Session:
    """What a board's last uplink has shown, and what it is being sent."""

    received: float = 0  # by the server's clock
    address: str = ""
    count: int = -1
    first_heard: int = 0
    asked_at: int = 0
    gateway: str = ""
    rate: int | None = None
    queued: Span | None = None  # the bytes of the transfer that it holds, if any
    delivered: Span | None = None  # after the last uplink
    transfer: Transfer | None = None

    @classmethod
    def of(cls, board: Board) -> "Session":
        """Returns the session that is stored with a board, or a new one."""
        session = cls(**board.session)
        session.queued, session.delivered = (
            each and (each[0], each[1]) for each in (session.queued, session.delivered)
        )
        if stored := board.session.get("transfer"):
            session.transfer = Transfer(**stored)
            session.transfer.missing = [(a, b) for a, b in stored["missing"]]
        return session

    def ends_with(self, uplink: Uplink) -> bool:
        """Returns whether this uplink is the latest that the session has seen."""
        return (uplink.address, uplink.count) == (self.address, self.count)

    def is_before(self, uplink: Uplink, received: float) -> bool:
        """Returns whether an uplink is newer than all so far, and so is no late repeat."""
        if received > self.received + _SAME_MOMENT_SECONDS:
            return True
        if uplink.address == self.address:
            return uplink.count > self.count
        return received >= self.received


class LorawanTransport:
    """The transport of one LoRaWAN network. `hear` feeds it, and `push` queues a downlink."""

    def __init__(
        self, store: Store, name: str, network: Network, push: Callable[[Uplink, bytes], None]
    ) -> None:
        self._store, self._network, self._push = store, network, push
        self._senders, self._transfers = Senders(store, name), Transfers(store)
        self._allowances = Allowances(store.db, network)
        self._envelopes: dict[str, list[Envelope]] = {}
        self._unanswered: dict[str, dict[int, Uplink]] = {}

    def hear(self, uplink: Uplink, now: int) -> Member | None:
        """Keeps an uplink for the next `Coordinator.tick`, and returns its node.

        Returns None for an uplink that is empty or from none of the fleet's boards.
        """
        received = uplink.received.timestamp() if uplink.received else now
        with self._store.transaction():
            if not uplink.frame or not (board := self._senders.board(uplink, now)):
                return None
            utc, session = int(received) if board.rehearsal else now, Session.of(board)
            if session.is_before(uplink, received):
                session.received = received
                self._advance(board, session, uplink, utc)
                self._save(board, session)
        if is_last := session.ends_with(uplink):
            self._unanswered.setdefault(board.node, {})[board.id] = uplink
        envelope = Envelope(board.id, [(utc, uplink.frame)], is_late=not is_last)
        self._envelopes.setdefault(board.node, []).append(envelope)
        return self._store.member(board.node)

    def receive(self, members: Sequence[Member], now: int) -> Iterator[Envelope]:
        """Yields, once, what `hear` has kept of these nodes."""
        for member in members:
            yield from self._envelopes.pop(member.post.name, [])

    def send(self, members: Sequence[Member], now: int) -> None:
        """Answers each board's last uplink with an ask or a piece, if one is due and fits."""
        for member in members:
            for number, uplink in self._unanswered.pop(member.post.name, {}).items():
                with self._store.transaction():
                    frame = self._answer(self._store.boards.get(number), uplink, now)
                if frame:
                    self._push(uplink, frame)

    def offers(self, members: Sequence[Member]) -> dict[str, bytes]:
        """Returns none, as no offer waits at a network server."""
        return {}

    def publish(self, members: Sequence[Member]) -> None:
        """Does nothing, as a release goes out only when its node calls."""

    def restore_updates(self) -> None:
        """Does nothing, as firmware does not travel by LoRaWAN."""

    def _advance(self, board: Board, session: Session, uplink: Uplink, utc: int) -> None:
        session.address, session.count, session.gateway = (
            uplink.address,
            uplink.count,
            uplink.gateway,
        )
        session.rate = self._network.band.number_of(uplink.factor, uplink.hertz // 1000)
        session.first_heard = session.first_heard or utc
        session.delivered, session.queued = session.queued, None
        self._allowances.note_uplink(board.id, session.gateway, utc)
        frame, rate = uplink.frame, self._network.rate(session.rate)
        if card := uplink.card:
            for size in [_TIME_BYTES] + [_JOIN_ACCEPT_BYTES] * bool(card[1] & HAS_JOINED):
                self._allowances.note_networks_own(
                    board.id, session.gateway, utc, rate.down_ms(size)
                )
        elif frame[0] == reports.WANT_PIECE and session.transfer:
            self._transfers.take_request(
                board, session.transfer, frame, session.delivered or _NO_PIECE
            )

    def _answer(self, board: Board, uplink: Uplink, now: int) -> bytes | None:
        session, kind = Session.of(board), uplink.frame[0]
        rate, utc = self._network.rate(session.rate), board.heard_at if board.rehearsal else now
        if session.queued or board.revoked_at or not session.ends_with(uplink):
            return None
        if rate.down_bytes < LEAST_BYTES:
            return None
        # A request with nothing on its way shows that the last downlink came to nothing.
        request = kind if kind in reports.REQUESTS and not session.delivered else None
        is_awake = kind in reports.REQUESTS or bool(session.delivered)
        if request and session.transfer and not session.transfer.missing:
            session.transfer = self._transfers.begin_again(board, session.transfer, rate.down_bytes)
        ask_before = board.ask, board.asked
        is_too_soon = session.transfer and abs(utc - session.asked_at) < _ASK_PAUSE_SECONDS
        if frame := b"" if is_too_soon else self._ask(board, utc, rate.down_bytes, request):
            span, share = _NO_PIECE, FOR_ASKS
        else:
            (frame, span), share = self._piece(board, session, utc, request), FOR_PIECES
        millis = rate.down_ms(len(frame))
        if frame and self._allowances.claim(
            board.id, session.gateway, utc, millis, share, is_awake
        ):
            session.queued, session.asked_at = span, utc if share == FOR_ASKS else session.asked_at
            if session.transfer:
                session.transfer.missing = without(session.transfer.missing, *span)
        elif frame:
            frame, (board.ask, board.asked) = b"", ask_before
        self._save(board, session)
        return frame

    def _ask(self, board: Board, utc: int, limit: int, request: int | None) -> bytes:
        """Each has a new number, so it does not matter whether the last one came."""
        if not (spans := gaps.wanted(self._store.ledger, board, utc)):
            board.asked = []
            return b""
        has_gained = board.answered == board.ask and gaps.as_edges(spans, limit) != board.asked
        if board.asked and not has_gained and request in (None, reports.WANT_PIECE):
            return b""
        gaps.renew_ask(board, spans, limit)
        return gaps.signed_ask(board)

    def _piece(
        self, board: Board, session: Session, utc: int, request: int | None
    ) -> tuple[bytes, Span]:
        transfers, limit = self._transfers, self._network.rate(session.rate).down_bytes
        if not board.release and utc < session.first_heard + _FIRST_CONTACT_SECONDS:
            return b"", _NO_PIECE  # its first status is about to tell
        transfer = session.transfer = transfers.due(board, session.transfer)
        if not transfer:
            return transfers.halt(board) if request == reports.WANT_PIECE else b"", _NO_PIECE
        return transfers.piece(board, transfer, limit) if transfer.missing else (b"", _NO_PIECE)

    def _save(self, board: Board, session: Session) -> None:
        board.session = vars(session) | {"transfer": session.transfer and asdict(session.transfer)}
        self._store.boards.save(board)
