"""The coordinator's side of the protocol. The commands and the simulator both run it."""

from collections.abc import Iterator, Sequence
from itertools import product

from coordinator.fleet.readings.intake import Intake
from coordinator.fleet.store import Member, Store
from coordinator.fleet.store.boards import release_number
from coordinator.fleet.transports import Transport
from coordinator.progress import track
from edge.protocol import replies, reports

_NODES_AT_ONCE = 200
_BROKEN = (reports.INCOMPLETE, reports.SIGNATURE)


class Coordinator:
    """Moves reports from the transports into the store, and asks and releases back out."""

    def __init__(self, store: Store, *transports: Transport) -> None:
        self._store, self._transports = store, transports
        self.intake = Intake(store)

    def tick(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Takes these nodes' reports, or those of all, and answers with what is due.

        `now` is in UTC seconds. A tick for all nodes also publishes again what the broker has lost.
        """
        self.listen(now, members)
        for some, transport in product(self._batches(members), self._transports):
            transport.send(some, now)
        if members is None:
            self.restore_offers()

    def listen(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Stores these nodes' reports, or those of all, and sends nothing."""
        for some, transport in product(self._batches(members), self._transports):
            envelopes = list(transport.receive(some, now))
            with self._store.transaction():
                for envelope in envelopes:
                    self.intake.take(envelope, now)

    def want_exact(self, now: int) -> None:
        """Starts a backfill: later ticks ask for each reading that was implied or withheld."""
        with self._store.transaction():
            for board in self._store.boards.all():
                board.exact_until = ((board.rehearsal and board.heard_at) or now) // 60
                board.asked = []
                self._store.boards.save(board)

    def offered(self) -> dict[str, int]:
        """Returns by node the release that it is offered, as a status would name it."""
        members = list(self._store.members().values())
        return {
            node: reports.release_field(*offer[:2])
            for transport in self._transports
            for node, frame in transport.offers(members).items()
            if frame[0] == replies.OFFER and (offer := replies.read_offer(frame))
        }

    def publish(self, members: Sequence[Member] | None = None) -> None:
        """Offers each of these nodes, or all, its target, and marks that as published."""
        store, batches = self._store, list(self._batches(members))
        for some in track(batches, "Publishing", len(batches)):
            active = [each for each in some if not each.retired]
            numbers = {each.post.name: store.target_numbers(each.post.name, 1) for each in active}
            for transport in self._transports:
                transport.publish(active)
            with store.transaction():
                for name, newest in numbers.items():
                    for number in newest:
                        store.mark_published(name, number)

    def restore_offers(self) -> None:
        """Publishes again the offers that the broker has lost, or holds an earlier state of."""
        store, offered, lost = self._store, self.offered(), []
        for name, member in store.members().items():
            if (target := store.target(name)) and target.published:
                number = release_number(offered.get(name, 0))
                is_broken = any(board.refusal in _BROKEN for board in store.boards.of(name)[-2:])
                lost += [member] * (number < target.manifest.number + is_broken)
        self.publish(lost)
        self.restore_updates()

    def restore_updates(self) -> None:
        """Publishes what the broker lacks of each open update, and clears the finished ones."""
        for transport in self._transports:
            transport.restore_updates()

    def _batches(self, members: Sequence[Member] | None) -> Iterator[Sequence[Member]]:
        if members is None:
            members = list(self._store.members(retired_too=True).values())
        for at in range(0, len(members), _NODES_AT_ONCE):
            yield members[at : at + _NODES_AT_ONCE]
