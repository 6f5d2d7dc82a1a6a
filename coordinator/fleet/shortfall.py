"""Says which readings the table lacks, and whether they can still be had."""

from collections import Counter

import pandas as pd

from coordinator.errors import some
from coordinator.fleet import gaps
from coordinator.fleet.collection import shown
from coordinator.fleet.store import Store
from coordinator.fleet.store.ledger import Cover, Span

_WANTED, _WITHHELD, _UNMEASURED = range(3)
_NOTES = {
    _WANTED: "are asked for from the logs of {}; collect again after the nodes' next check",
    _WITHHELD: "wait in the logs of {}, which are silent; `collect --backfill` asks for them",
    _UNMEASURED: "were not measured by {}: the power was off, or the sensor failed",
}


def shortfall(store: Store, now: int, rehearsal: bool = False) -> list[str]:
    ledger, boards, zone = store.ledger, store.boards.all(), store.timezone()
    included = shown(boards, rehearsal)
    newest = {board.node: board.id for board in boards if board.id in included}
    minutes: dict[int, Counter[str]] = {kind: Counter() for kind in _NOTES}
    gone: list[tuple[str, Span]] = []
    for board in (each for each in boards if each.id in included):
        is_replaced = bool(board.revoked_at) or board.is_outdated or newest[board.node] != board.id
        gone += [(board.node, span) for span in gaps.gone(ledger, board, now, is_replaced)]
        minutes[_UNMEASURED][board.node] += _length(ledger.covered(board.id, Cover.UNMEASURED))
        if not is_replaced:
            born, until = gaps.extent(ledger, board, now)
            start = max(born, board.oldest, board.exact_until)
            wanted = [(low, min(high, until)) for low, high in gaps.wanted(ledger, board, now)]
            unbounded, untold = (
                _length(ledger.holes(board.id, kind, start, until))
                for kind in (Cover.BOUNDED, Cover.TOLD)
            )
            minutes[_WANTED][board.node] += _length(wanted)
            minutes[_WITHHELD][board.node] += unbounded - untold
    notes = [
        f"{_hours(nodes.total())} of readings {_NOTES[kind].format(some(+nodes))}"
        for kind, nodes in minutes.items()
        if nodes.total()
    ]
    if gone:
        spans = (
            f"{node} {_local(start, zone)} to {_local(until, zone)}"
            for node, (start, until) in gone
        )
        notes.append(
            f"{_hours(_length([span for _, span in gone]))} of readings are gone for good, "
            f"as their log was overwritten or their board replaced: {some(spans, 3)}"
        )
    if (
        not rehearsal
        and any(board.born and board.rehearsal for board in boards)
        and not any(board.rehearsal for board in boards if board.id in included)
    ):
        notes.append("rehearsed readings are left out; `collect --rehearsal` writes those instead")
    return notes


def _length(spans: list[Span]) -> int:
    return sum(max(until - start, 0) for start, until in spans)


def _hours(minutes: int) -> str:
    return f"{minutes:,} minutes" if minutes < 120 else f"{round(minutes / 60):,} hours"


def _local(minute: int, zone: str) -> str:
    return f"{pd.Timestamp(60 * minute, unit='s', tz=zone):%Y-%m-%d %H:%M}"
