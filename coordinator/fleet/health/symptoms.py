"""What a board's own history shows. It is worked out once after each contact, and then stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from coordinator.fleet.health import battery, sensor
from coordinator.fleet.health.problems import Kind, Problem
from coordinator.fleet.health.sensor import Deviation
from coordinator.fleet.readings.expected import site_of
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.store import Post, Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.strategies import installed_class
from coordinator.progress import track
from edge.protocol import reports
from edge.protocol.manifest import Manifest
from edge.units import DAY_SECONDS

_RESETS, _RESETS_DAYS = 3, 7
_SAVED_AT_ONCE = 500


@dataclass(frozen=True)
class Symptoms:
    """What one board's history shows, before it is compared with the clock and with others."""

    mark: str = ""  # of all that they follow from
    problems: list[Problem] = field(default_factory=list)
    battery_days: int | None = None
    deviation: Deviation | None = None
    broken_at: int = 0  # the UTC minute at which its sensor was last seen stuck or dead
    # Of the release that it runs: the seconds between checks, and between its reports if less.
    check_seconds: int = DAY_SECONDS
    report_seconds: int = DAY_SECONDS
    delay_seconds: int = 0


_FORMAT = TypeAdapter(Symptoms)


def symptoms_of(
    store: Store, settings: FleetSettings, nodes: Iterable[tuple[Post, Board]]
) -> dict[str, Symptoms]:
    """Returns each node's symptoms by name. Those that are out of date are stored anew."""
    stored = dict(store.db.run("SELECT board, found FROM symptoms").fetchall())
    found, stale = {}, []
    for post, board in nodes:
        before = _FORMAT.validate_json(stored[board.id]) if board.id in stored else Symptoms()
        found[post.name] = before
        if before.mark != (mark := _mark(settings, post, board)):
            stale.append((post, board, mark))
    batches = [stale[at : at + _SAVED_AT_ONCE] for at in range(0, len(stale), _SAVED_AT_ONCE)]
    for batch in track(batches, "Examining nodes", len(batches)):
        for post, board, mark in batch:
            found[post.name] = _examined(store, settings, post, board, mark, found[post.name])
        rows = [(board.id, _FORMAT.dump_json(found[post.name])) for post, board, _ in batch]
        with store.transaction():
            store.db.run_each("INSERT OR REPLACE INTO symptoms VALUES (?, ?)", rows)
    return found


def _mark(settings: FleetSettings, post: Post, board: Board) -> str:
    heard = board.heard_at, board.told, board.release, board.cursor[-1:], board.session.get("count")
    limits = post.empty_volts or settings.health.empty_volts, settings.health.warning_days
    return repr((*heard, *limits, settings.sensor.kind == "none"))


def _examined(
    store: Store, settings: FleetSettings, post: Post, board: Board, mark: str, before: Symptoms
) -> Symptoms:
    last = store.vitals.last(board.id, reports.BATTERY_MV) if board.battery_mv else None
    days, weak = battery.judge(
        store.vitals.since(board.id, reports.BATTERY_MV, last[0] - battery.WINDOW_SECONDS)
        if last
        else [],
        post.empty_volts or settings.health.empty_volts,
        settings.health.warning_days,
        [each.kind for each in before.problems],
    )
    problems = [weak, _resets(store, board)]
    if not (manifest := _running(store, board)):
        return Symptoms(mark, list(filter(None, problems)), days)
    own, deviation, broken = manifest.settings, None, None
    if settings.sensor.kind != "none" and not board.rehearsal:  # whose readings simply end
        broken = sensor.unmeasured(store, board, own)
    if board.born and not broken:
        site, was_off = site_of(store, manifest), bool(before.deviation and before.deviation.is_off)
        broken = sensor.stuck(store, board, site, own)
        deviation = (
            None if broken else sensor.deviation(store, board, site, own, before.broken_at, was_off)
        )
    strategy = installed_class(own.strategy)
    streams = strategy and strategy.usual_share == 1 and board.born and not broken
    return Symptoms(
        mark,
        list(filter(None, [*problems, broken])),
        days,
        deviation,
        board.told if broken else before.broken_at,
        own.check_seconds,
        min(own.interval_seconds, own.check_seconds) if streams else own.check_seconds,
        own.delay_seconds * (own.check_seconds >= own.interval_seconds),
    )


def _running(store: Store, board: Board) -> Manifest | None:
    """Or, if that is not known, the one that it was flashed with or is offered."""
    target = store.target(board.node, board.flashed_release or None)
    return store.known(board.node, board.release) or (target.manifest if target else None)


def _resets(store: Store, board: Board) -> Problem | None:
    if board.resets < _RESETS:
        return None
    earlier = store.vitals.last(
        board.id, reports.RESETS, board.heard_at - _RESETS_DAYS * DAY_SECONDS
    )
    # Putting a board up takes a few before its first call.
    first = store.vitals.since(board.id, reports.RESETS)[:1]
    recent = board.resets - (earlier[1] if earlier else min([_RESETS, *(n for _, n in first)]))
    if recent < _RESETS:
        return None
    return Problem(
        Kind.RESETS,
        f"it has lost power, hung or crashed {recent:,} times in {_RESETS_DAYS} days",
        "check its battery's contacts, and that the cell can drive the radio; "
        "its serial line shows a crash",
    )
