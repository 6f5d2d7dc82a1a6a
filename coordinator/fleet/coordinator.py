"""The coordinator's side of the protocol. The commands and the simulator both run it."""

from collections.abc import Iterator, Sequence
from itertools import product

from coordinator.fleet.readings.intake import Intake
from coordinator.fleet.store import Member, Store
from coordinator.fleet.transports import Transport
from coordinator.progress import track
from edge.protocol import replies, reports

_NODES_AT_ONCE = 200
_BROKEN = (reports.INCOMPLETE, reports.SIGNATURE)


class Coordinator:
    def __init__(self, store: Store, *transports: Transport) -> None:
        self._store, self._transports = store, transports
        self.intake = Intake(store)

    def tick(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Take these nodes' reports, or those of all, and ask for what either end is missing."""
        self.listen(now, members)
        for some, transport in product(self._batches(members), self._transports):
            transport.send(some, now)
        if members is None:
            self.restore_offers()

    def listen(self, now: int, members: Sequence[Member] | None = None) -> None:
        """Take the reports, and send nothing."""
        for some, transport in product(self._batches(members), self._transports):
            envelopes = list(transport.receive(some, now))
            with self._store.transaction():
                for envelope in envelopes:
                    self.intake.take(envelope, now)

    def want_exact(self, now: int) -> None:
        """From now on, ask for each reading so far that is only implied, or withheld."""
        with self._store.transaction():
            for board in self._store.boards.all():
                board.exact_until = ((board.rehearsal and board.heard_at) or now) // 60
                board.asked = []
                self._store.boards.save(board)

    def offered(self) -> dict[str, int]:
        """The release that each node is offered, as a status would name it."""
        members = list(self._store.members().values())
        return {
            node: reports.release_field(*offer[:2])
            for transport in self._transports
            for node, frame in transport.offers(members).items()
            if frame[0] == replies.OFFER and (offer := replies.read_offer(frame))
        }

    def publish(self, members: Sequence[Member] | None = None) -> None:
        """Offer each node its target."""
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
        """Publish again what a broker has lost, or holds an earlier state of."""
        store, offered, lost = self._store, self.offered(), []
        for name, member in store.members().items():
            if (target := store.target(name)) and target.published:
                number = offered.get(name, 0) >> 32
                is_broken = any(board.refusal in _BROKEN for board in store.boards.of(name)[-2:])
                lost += [member] * (number < target.manifest.number + is_broken)
        self.publish(lost)
        self.restore_updates()

    def restore_updates(self) -> None:
        """Publish what the broker lacks of each open update, and clear those that are finished."""
        for transport in self._transports:
            transport.restore_updates()

    def _batches(self, members: Sequence[Member] | None) -> Iterator[Sequence[Member]]:
        if members is None:
            members = list(self._store.members(retired_too=True).values())
        for at in range(0, len(members), _NODES_AT_ONCE):
            yield members[at : at + _NODES_AT_ONCE]
