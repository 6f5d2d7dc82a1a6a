"""What a node does with the coordinator's replies: asks are noted, and releases taken."""

from edge.protocol import replies, reports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from edge.node import Node
    from edge.pieces import Pieces
    from edge.protocol.manifest import Manifest
    from edge.update import Update

# Asking again would change nothing for these.
FINAL_REFUSALS = (reports.UNKNOWN_FORMAT, reports.SELF_CHECK)
SETTLED = FINAL_REFUSALS + (reports.NONE,)
_POLLS = 3  # the first only tells what is missing, and one may be lost


class Downlinks:
    def __init__(self, node: "Node") -> None:
        self._node = node
        self._lasting = node.state.lasting
        self._offer: tuple[int, bytes, int] | None = None
        self._pieces: Pieces | None = None
        self.has_piece = self.has_ask = False  # that has not been acted on

    def take(self, reply: bytes) -> None:
        lasting = self._lasting
        if reply[0] == replies.OFFER:
            self._offer = replies.read_offer(reply) or self._offer
        elif reply[0] == replies.PIECE:
            self._take_piece(reply)
        elif reply[0] == replies.ASK:
            ask = replies.read_ask(self._node.signer, reply)
            if ask and ask[0] not in (lasting.ask, lasting.answered):
                (lasting.ask, lasting.asked), self.has_ask = ask, True

    def update(
        self, exchange: "Callable[[bytes], bytes | None]", may_poll: "Callable[[], bool]"
    ) -> None:
        """Take the release that is on offer, or whose pieces have begun to come."""
        lasting = self._lasting
        if self._offer:
            self._fetch(exchange, *self._offer)
        elif (self._pieces or lasting.refusal == reports.INCOMPLETE) and self._stored().label:
            self._gather(exchange, may_poll)
        elif lasting.refusal not in SETTLED and not self.has_piece:  # a fresh refusal must be told
            lasting.refusal = reports.NONE
        self.has_piece = False

    def _fetch(
        self, exchange: "Callable[[bytes], bytes | None]", number: int, name: bytes, size: int
    ) -> None:
        if self._is_refused(name):
            return
        self._lasting.refused, self._lasting.refusal = name, reports.NONE
        release = self._node.release
        is_due = (
            not release
            or number > release.number
            or (name == release.name and not release.is_whole())
        )
        del release  # a switch needs its heap
        if is_due:
            self._switch(exchange, lambda update, _: update.manifest(name, size))

    def _take_piece(self, frame: bytes) -> None:
        from edge.protocol.differences import NAMED_BYTES, read_piece
        from edge.update import Refused

        if not (piece := read_piece(frame)):
            return
        lasting, release, name = self._lasting, self._node.release, piece[0][:NAMED_BYTES]
        self.has_piece = True
        if (release and release.name.startswith(name)) or self._is_refused(name):
            lasting.news = 0  # the coordinator has missed it
            if lasting.refusal == reports.INCOMPLETE:  # and wants no other
                self._stored().drop()
                lasting.refusal = reports.NONE
            return
        lasting.refused, lasting.refusal = name, reports.INCOMPLETE
        try:
            self._stored().take(*piece)
        except Refused as refused:
            self._stored().drop()
            lasting.refusal = refused.reason

    def _gather(
        self, exchange: "Callable[[bytes], bytes | None]", may_poll: "Callable[[], bool]"
    ) -> None:
        from edge.protocol.differences import want_piece

        pieces, polls = self._stored(), 0
        while pieces.label and pieces.missing and polls < _POLLS and may_poll():
            missing = pieces.missing
            exchange(want_piece(pieces.label, missing))
            polls = polls + 1 if pieces.missing == missing else 0
        if pieces.label and not pieces.missing:
            self._lasting.refusal = reports.NONE
            self._switch(exchange, lambda _, running: pieces.rebuild(self._node.signer, running))

    def _switch(
        self,
        exchange: "Callable[[bytes], bytes | None]",
        obtain: "Callable[[Update, Manifest | None], Manifest]",
    ) -> None:
        from edge.update import Refused, Update

        node = self._node
        running = node.release.manifest if node.release else None
        node.release = node.meter = None  # the heap may not hold both releases
        try:
            update = Update(node.storage, node.signer, exchange)
            manifest = obtain(update, running)
            update.check(manifest)
            update.switch(manifest, running.number if running else 0)
        except Refused as refused:
            self._lasting.refusal = refused.reason
        except MemoryError:
            self._lasting.refusal = reports.NO_ROOM
        finally:
            node.load_release()

    def _is_refused(self, name: bytes) -> bool:
        return name == self._lasting.refused and self._lasting.refusal in FINAL_REFUSALS

    def _stored(self) -> "Pieces":
        if not self._pieces:
            from edge.pieces import Pieces

            self._pieces = Pieces(self._node.storage)
        return self._pieces
