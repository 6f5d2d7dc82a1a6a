"""The coordinator's end of edge/protocol/mailbox.py: the reply to each request waits, retained."""

from collections.abc import Callable, Iterator, Sequence

from coordinator.fleet.readings import gaps
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports import Envelope, NotKept
from coordinator.fleet.transports.letters import Broker, Letters
from coordinator.fleet.updates import upkeep
from edge.protocol import replies, reports
from edge.protocol.mailbox import REPLY_BYTES, reply_topic
from edge.protocol.manifest import TAG_BYTES, Manifest
from edge.protocol.signing import NAME_BYTES, Signer

_OFFER_TOPIC = reply_topic(bytes((reports.WANT_OFFER,)), 0)
_RELEASES_CLEARED = 3


class MailboxTransport:
    """The transport of Wi-Fi nodes, by retained messages. `carries` says which nodes use it."""

    def __init__(
        self, store: Store, broker: Broker, carries: Callable[[Member], bool] = lambda _: True
    ) -> None:
        self._store, self._broker, self._carries = store, broker, carries
        self._letters = Letters(store, broker)

    def receive(self, members: Sequence[Member], now: int) -> Iterator[Envelope]:
        """Yields the new frames in these nodes' letters, and leaves those on the broker."""
        return self._letters.receive(list(filter(self._carries, members)), now)

    def offers(self, members: Sequence[Member]) -> dict[str, bytes]:
        """Returns by node the offer that the broker retains for it."""
        names = {
            each.prefix + _OFFER_TOPIC: each.post.name for each in filter(self._carries, members)
        }
        return {names[topic]: offer for topic, offer in self._broker.fetch(list(names)).items()}

    def send(self, members: Sequence[Member], now: int) -> None:
        """Leaves an ask for each board that has gaps, and clears the asks that are met.

        A revoked board is closed, as it has now been heard for the last time.
        """
        asks: dict[str, bytes] = {}
        with self._store.transaction():
            for member in members:
                for board in self._store.boards.of(member.post.name):
                    if board.uses_mailbox:
                        asks |= self._ask(member, board, now)
        if asks:
            self._post(asks)

    def publish(self, members: Sequence[Member]) -> None:
        """Leaves each node's target at the broker in chunks, and clears the outdated ones."""
        store = self._store
        parts: dict[str, bytes] = {}
        offers: dict[str, bytes] = {}
        outdated: set[str] = set()
        for member in filter(self._carries, members):
            name = member.post.name
            recent = store.target_numbers(name, 1 + _RELEASES_CLEARED)
            if history := [each.manifest for n in recent if (each := store.target(name, n))]:
                chunks, *earlier = (self._chunks(member, manifest) for manifest in history)
                parts |= chunks
                outdated |= set().union(*earlier) - {*chunks}
                newest, size = history[0], len(history[0].pack()) + TAG_BYTES
                offers[member.prefix + _OFFER_TOPIC] = replies.offer(
                    newest.number, newest.name(), size
                )
        # An offer comes after its parts, so that a node that sees it finds them.
        self._post(parts)
        self._post(offers | dict.fromkeys(outdated, b""))

    def restore_updates(self) -> None:
        """Puts back what the broker lacks of each open update, and clears the finished ones."""
        upkeep.restore_updates(self._store, self._broker, self._post)

    def _ask(self, member: Member, board: Board, now: int) -> dict[str, bytes]:
        if board.revoked_at:
            board.closed = True
            self._store.boards.save(board)
            return {}
        spans = gaps.wanted(self._store.ledger, board, now)
        if not spans and not board.asked:
            return {}
        if not spans:
            board.asked = []
        elif board.answered == board.ask or not gaps.is_within(spans, board.asked):
            gaps.renew_ask(board, spans, REPLY_BYTES)
        self._store.boards.save(board)
        topic = member.prefix + reply_topic(bytes((reports.WANT_ASK,)), board.number)
        return {topic: gaps.signed_ask(board) if spans else b""}

    def _chunks(self, member: Member, manifest: Manifest) -> dict[str, bytes]:
        step = REPLY_BYTES - replies.CHUNK_OVERHEAD
        files = {name[:NAME_BYTES]: self._store.expert(name) for name, _ in manifest.experts}
        files[manifest.name()] = Signer(member.key).sign(manifest.pack(), TAG_BYTES)
        return {
            member.prefix + reply_topic(reports.want_chunk(name, at), 0): replies.chunk(
                name, at, data[at : at + step]
            )
            for name, data in files.items()
            for at in range(0, len(data), step)
        }

    def _post(self, messages: dict[str, bytes]) -> None:
        """An empty one withdraws its topic."""
        self._broker.retain(messages)
        meant = [topic for topic, payload in messages.items() if payload]
        kept = self._broker.fetch(meant)
        if missing := [topic for topic in meant if kept.get(topic) != messages[topic]]:
            raise NotKept(
                f"the broker at {self._broker.url} did not keep {len(missing):,} of {len(meant):,} "
                f"messages, such as {missing[0]}; check its access rules, and its limit of "
                "retained messages"
            )
