"""Says which readings the table lacks, and whether they can still be had."""

from collections import Counter

import pandas as pd

from coordinator.errors import some
from coordinator.fleet.readings import gaps
from coordinator.fleet.readings.collection import shown
from coordinator.fleet.store import Store
from coordinator.fleet.store.ledger import Cover, Span
from coordinator.plurals import number_of
from edge.log import PAGE_BYTES, PAGES, RECORD_BYTES

_WANTED, _WITHHELD, _UNMEASURED = range(3)
_NOTES = {
    _WANTED: "are asked for from the logs of {nodes}; collect again after the nodes' next check",
    _WITHHELD: (
        "wait in the logs of {nodes}, which are silent; `collect --backfill` asks for them, "
        "and must do so before {deadline}"
    ),
    _UNMEASURED: "were not measured by {nodes}: the power was off, or the sensor failed",
}
_LOGGED = (PAGES - 1) * PAGE_BYTES // RECORD_BYTES


def shortfall(store: Store, now: int, rehearsal: bool = False) -> list[str]:
    """Returns a sentence for each cause of missing readings, with their hours and nodes."""
    ledger, zone, everyone = store.ledger, store.timezone(), store.boards.all()
    included = shown(everyone, rehearsal)
    boards = [board for board in everyone if board.id in included]
    # A board that was flashed since replaces another only once it calls in its place.
    calling = {board.node: board.id for board in sorted(boards, key=lambda each: each.heard_at)}
    minutes: dict[int, Counter[str]] = {kind: Counter() for kind in _NOTES}
    gone: list[tuple[str, Span]] = []
    deadlines, untimed = [], []
    for board in boards:
        is_replaced = bool(board.revoked_at) or board.is_outdated or calling[board.node] != board.id
        gone += [(board.node, span) for span in gaps.gone(ledger, board, now, is_replaced)]
        minutes[_UNMEASURED][board.node] += _length(ledger.covered(board.id, Cover.UNMEASURED))
        if is_replaced:
            continue
        born, until = gaps.extent(ledger, board, now)
        start = max(born, board.oldest, board.exact_until)
        wanted = [(low, min(high, until)) for low, high in gaps.wanted(ledger, board, now)]
        unbounded = ledger.holes(board.id, Cover.BOUNDED, start, until)
        withheld = _length(unbounded) - _length(ledger.holes(board.id, Cover.TOLD, start, until))
        minutes[_WANTED][board.node] += _length(wanted)
        minutes[_WITHHELD][board.node] += withheld
        if withheld and (target := store.target(board.node)):
            deadlines.append(unbounded[0][0] + _LOGGED * target.manifest.settings.interval_minutes)
        untimed += [board.node] * (board.clock == 0)
    deadline = _local(min(deadlines, default=0), zone)[:10]
    notes = [
        f"{_hours(nodes.total())} of readings "
        + _NOTES[kind].format(nodes=some(+nodes), deadline=deadline)
        for kind, nodes in minutes.items()
        if nodes.total()
    ]
    if gone:
        spans = (
            f"{node} {_local(low, zone)} to {_local(high, zone)}" for node, (low, high) in gone
        )
        notes.append(
            f"{_hours(_length([span for _, span in gone]))} of readings are gone for good, unless "
            f"`collect --port` finds them on a board that was replaced: {some(spans, 3)}"
        )
    if untimed:
        notes.append(
            f"{some(untimed)} hold their readings back, as they are unsure of the time; "
            "check wifi.ntp_host or the gateway, or use `collect --port`"
        )
    has_rehearsed = any(board.born and board.rehearsal for board in everyone)
    if has_rehearsed and not any(board.rehearsal for board in boards):
        notes.append("rehearsed readings are left out; `collect --rehearsal` writes those instead")
    return notes


def _length(spans: list[Span]) -> int:
    return sum(max(until - start, 0) for start, until in spans)


def _hours(minutes: int) -> str:
    return number_of(minutes, "minute") if minutes < 120 else f"{round(minutes / 60):,} hours"


def _local(minute: int, zone: str) -> str:
    return f"{pd.Timestamp(60 * minute, unit='s', tz=zone):%Y-%m-%d %H:%M}"
