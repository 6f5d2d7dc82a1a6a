"""The coordinator's side of the protocol. The commands and the simulator both run it."""

from collections.abc import Iterator, Sequence

from coordinator.fleet import gaps
from coordinator.fleet.intake import Intake
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Answer, Transport
from coordinator.progress import track
from edge.protocol import replies, reports
from edge.protocol.manifest import TAG_BYTES, Manifest
from edge.protocol.signing import NAME_BYTES, Signer

_NODES_AT_ONCE = 200
_ASK_NUMBERS = 8191  # two bytes
_RELEASES_CLEARED = 3
_BROKEN = (reports.INCOMPLETE, reports.SIGNATURE)


class Coordinator:
    def __init__(self, store: Store, transport: Transport) -> None:
        self._store, self._transport = store, transport
        self.intake = Intake(store)

    def tick(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Take these nodes' reports, or those of all, and ask for what either end is missing."""
        self.listen(now, members)
        self._ask(now, members)
        if members is None:
            self.restore_offers()

    def listen(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Take the reports, and send nothing."""
        store = self._store
        for some in self._batches(members):
            envelopes = list(self._transport.receive(some, now))
            with store.transaction():
                for envelope in envelopes:
                    self.intake.take(envelope, now)

    def _ask(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Only after `listen`: a revoked board is not heard again."""
        store, answers = self._store, []
        for some in self._batches(members):
            with store.transaction():
                for member in some:
                    for board in store.boards.of(member.post.name):
                        if not (board.closed or board.is_outdated):
                            answers += self._ask_of(member, board, now)
        if answers:
            self._transport.post(answers)

    def want_exact(self, now: int) -> None:
        """From now on, ask for each reading so far that is only implied, or withheld."""
        with self._store.transaction():
            for board in self._store.boards.all():
                board.exact_until = ((board.rehearsal and board.heard_at) or now) // 60
                board.asked = []
                self._store.boards.save(board)

    def offered(self) -> dict[str, int]:
        """The release that each node is offered, as a status would name it."""
        offers = self._transport.offers(list(self._store.members().values()))
        return {
            node: reports.release_field(*offer[:2])
            for node, frame in offers.items()
            if frame[0] == replies.OFFER and (offer := replies.read_offer(frame))
        }

    def publish(self, members: Sequence[Member] | None = None) -> None:
        """Offer each node its target, and withdraw what is outdated."""
        store, batches = self._store, list(self._batches(members))
        for some in track(batches, "Publishing", len(batches)):
            parts, offers, outdated, numbers = [], [], [], {}
            for member in (each for each in some if not each.retired):
                name = member.post.name
                recent = store.target_numbers(name, 1 + _RELEASES_CLEARED)
                history = [each.manifest for n in recent if (each := store.target(name, n))]
                if not history:
                    continue
                chunks, *earlier = (self._chunks(member, manifest) for manifest in history)
                parts += [Answer(member, *each) for each in chunks.items()]
                outdated += [
                    Answer(member, each, None) for each in set().union(*earlier) - {*chunks}
                ]
                offers.append(_offer(member, history[0]))
                numbers[name] = history[0].number
            # An offer comes after its parts, so that a node that sees it finds them.
            self._transport.post(parts)
            self._transport.post(offers + outdated)
            with store.transaction():
                for name, number in numbers.items():
                    store.mark_published(name, number)

    def restore_offers(self) -> None:
        """Publish again what a broker has lost, or holds an earlier state of."""
        store, offered, lost = self._store, self.offered(), []
        for name, member in store.members().items():
            if (target := store.target(name)) and target.published:
                number = offered.get(name, 0) >> 32
                is_broken = any(board.refusal in _BROKEN for board in store.boards.of(name)[-2:])
                lost += [member] * (number < target.manifest.number + is_broken)
        self.publish(lost)

    def _ask_of(self, member: Member, board: Board, now: int) -> list[Answer]:
        if board.revoked_at:
            board.closed = True
            self._store.boards.save(board)
            return []
        spans, request = gaps.wanted(self._store.ledger, board, now), bytes((reports.WANT_ASK,))
        if not spans and not board.asked:
            return []
        if not spans:
            board.asked = []
        elif board.answered == board.ask or not gaps.is_within(spans, board.asked):
            board.ask = max(board.ask, board.answered) % _ASK_NUMBERS + 1
            board.ask += board.ask == board.answered
            board.asked = gaps.as_edges(spans, self._transport.reply_bytes)
        self._store.boards.save(board)
        ask = replies.ask(Signer(board.key), board.ask, board.exact_until, board.asked)
        return [Answer(member, request, ask if spans else None, board.number)]

    def _chunks(self, member: Member, manifest: Manifest) -> dict[bytes, bytes]:
        """By the request that each answers."""
        step = self._transport.reply_bytes - replies.CHUNK_OVERHEAD
        files = {name[:NAME_BYTES]: self._store.expert(name) for name, _ in manifest.experts}
        files[manifest.name()] = Signer(member.key).sign(manifest.pack(), TAG_BYTES)
        return {
            reports.want_chunk(name, at): replies.chunk(name, at, data[at : at + step])
            for name, data in files.items()
            for at in range(0, len(data), step)
        }

    def _batches(self, members: Sequence[Member] | None) -> Iterator[Sequence[Member]]:
        if members is None:
            members = list(self._store.members(retired_too=True).values())
        for at in range(0, len(members), _NODES_AT_ONCE):
            yield members[at : at + _NODES_AT_ONCE]


def _offer(member: Member, manifest: Manifest) -> Answer:
    offer = replies.offer(manifest.number, manifest.name(), len(manifest.pack()) + TAG_BYTES)
    return Answer(member, bytes((reports.WANT_OFFER,)), offer)
