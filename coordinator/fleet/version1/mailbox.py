"""Moves the reports of boards with firmware 1 from the broker into the store."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coordinator.fleet.readings.intake import DAMAGED
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.transports.mqtt import MqttBroker
from coordinator.fleet.version1.migration import REAL, work_out
from coordinator.fleet.version1.reports import TAG_BYTES, Report, old_prefix
from coordinator.progress import track
from edge.protocol.signing import Signer

_SLOTS = 4096  # in the mailbox of each flashing


def drain(
    store: Store, broker: MqttBroker, now: int, nodes: Sequence[str] | None = None
) -> Counter[str]:
    """Stores the old reports that wait at the broker, and only then clears them there.

    Returns how many messages were ignored, by cause.
    """
    ignored: Counter[str] = Counter()
    boards = [
        board
        for board in store.boards.all()
        if board.number == REAL and not board.closed and (nodes is None or board.node in nodes)
    ]
    by_pattern = bool(boards) and broker.serves_wildcards()
    for board in track(boards, "Reading old boards' reports", len(boards)):
        signer = Signer(board.key)
        generation, flashes = store.db.run(
            "SELECT generation, flashes FROM old_nodes WHERE name = ?", board.node
        ).fetchone()
        for waiting in _waiting(broker, old_prefix(store, board.node) + "up/", flashes, by_pattern):
            rows = [
                (board.node, generation, report.counter, report.kind, now, payload[:-TAG_BYTES])
                for payload in waiting.values()
                if (report := _opened(signer, payload))
            ]
            ignored[DAMAGED] += len(waiting) - len(rows)
            with store.transaction():
                store.db.run_each(
                    "INSERT OR IGNORE INTO old_reports VALUES (?, ?, ?, ?, ?, ?)", rows
                )
                _mark(store, board, is_due=True)
            broker.retain(dict.fromkeys(waiting, b""))
        with store.transaction():
            if store.boards.get(board.id).cursor:
                work_out(store, board.node)
            _mark(store, board, is_due=False)
    return ignored


def _mark(store: Store, board: Board, is_due: bool) -> None:
    """The cursor says whether stored reports are still to be worked out."""
    board = store.boards.get(board.id)
    board.cursor = [1] * is_due
    if not is_due:
        successors = [each for each in store.boards.of(board.node) if not each.is_outdated]
        is_replaced = any(each.heard_at and not each.rehearsal for each in successors)
        board.closed = is_replaced or bool(board.revoked_at)
    store.boards.save(board)


def _waiting(
    broker: MqttBroker, prefix: str, flashes: int, by_pattern: bool
) -> Iterator[dict[str, bytes]]:
    seen: set[tuple[str, bytes]] = set()
    while by_pattern and not (found := broker.some_of(prefix + "+")).items() <= seen:
        seen |= found.items()
        yield found
    if not by_pattern or found:  # what cannot be cleared hides the rest
        for flashing in range(1, flashes + 1):
            yield broker.fetch([f"{prefix}{flashing}-{slot}" for slot in range(_SLOTS)])


def _opened(signer: Signer, payload: bytes) -> Report | None:
    try:
        body = signer.verified(payload, TAG_BYTES)
        return Report.parse(body) if body else None
    except ValueError:
        return None
