"""Moves reports from the broker into the store, and tells how each node stands."""

from dataclasses import dataclass

from coordinator.fleet.releases import Broker
from coordinator.fleet.store import Member, Store
from edge import reports, topics
from edge.signing import Signer

_LARGEST_NUMBER = 2**40
REFUSALS = {
    reports.SIGNATURE: "the manifest's signature is wrong",
    reports.REPLAY: "the manifest is older than the node's release",
    reports.INCOMPLETE: "the transfer is incomplete; the node will try again",
    reports.NO_CLOCK: "the node's clock is not set",
    reports.UNKNOWN_FORMAT: "the firmware is too old for this release; flash the node",
    reports.SELF_CHECK: "an expert failed its self-check",
    reports.NO_ROOM: "the node has no room for this release",
}


class Inbox:
    def __init__(self, store: Store, broker: Broker) -> None:
        self._store, self._broker = store, broker
        self.rejected = 0
        self.refresh()

    def refresh(self) -> None:
        """Take up new nodes and revoked keys."""
        members = self._store.members().values()
        self._senders = {member.prefix: (member, Signer(member.key)) for member in members}

    def drain(self, utc: int) -> int:
        """Store what waits, and only then clear it on the broker. Returns the number stored."""
        stored = 0
        seen: dict[str, bytes] = {}
        # A broker hands out only so many messages at once.
        while not (waiting := self._broker.reports(self._store.prefix)).items() <= seen.items():
            accepted = [report for message in waiting.items() if (report := self._open(*message))]
            self.rejected += len(waiting) - len(accepted)
            with self._store.transaction():
                stored += self._store.add_reports(
                    (member, counter, utc, body) for member, counter, body in accepted
                )
            for topic in waiting:
                self._broker.retain(topic, b"")
            self._broker.flush()
            seen |= waiting
        return stored

    def _open(self, topic: str, payload: bytes) -> tuple[Member, int, bytes] | None:
        sender = self._senders.get(topic.rpartition(topics.UP)[0])
        body = sender[1].verified(payload, reports.TAG_BYTES) if sender else None
        if not sender or not body:
            return None
        try:
            counter, _ = reports.parse(body)
        except ValueError:
            return None
        return (sender[0], counter, body) if 0 <= counter < _LARGEST_NUMBER else None


@dataclass(frozen=True)
class Standing:
    node: str
    strategy: str  # of the target
    target: int | None
    release: int | None
    last_contact_utc: int | None
    battery_volts: float | None
    refusal: str

    @property
    def finished(self) -> bool:
        return self.target is None or self.release == self.target


def standings(store: Store) -> list[Standing]:
    found = []
    for name, member in store.members().items():
        target = store.target(name)
        number = target.manifest.number if target else None
        strategy = target.manifest.settings.strategy if target else ""
        body = store.last_report(member, reports.STATUS)
        status = reports.parse(body)[1] if body else None
        if not isinstance(status, reports.Status):
            found.append(Standing(name, strategy, number, None, None, None, ""))
            continue
        refusal = REFUSALS.get(status.refusal, f"reason {status.refusal}") if status.refusal else ""
        utc = status.utc if status.refusal != reports.NO_CLOCK and 0 < status.utc < 2**33 else None
        volts = status.battery_mv / 1000 or None
        found.append(Standing(name, strategy, number, status.release or None, utc, volts, refusal))
    return found
