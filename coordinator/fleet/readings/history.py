"""One node's past and future: readings, the expected band, battery and releases.

Each query reads a bounded part of one node's rows, however large the store is. Times are UTC
seconds, on the rehearsal's clock in a rehearsal.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import InputError
from coordinator.fleet.folder import DATABASE
from coordinator.fleet.readings.collection import for_whole_interval, in_units, shown
from coordinator.fleet.readings.expected import band, site_of
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import release_number
from coordinator.fleet.store.database import Database, naming_failures
from coordinator.fleet.store.ledger import Rank
from coordinator.tables.counts.collected import IMPLIED, REPORTED, UNCONFIRMED
from edge.log import UNDATED, interval_of
from edge.protocol import reports
from edge.protocol.manifest import Manifest
from edge.units import DAY_SECONDS

MOST_INTERVALS = 12_000  # a year of hours, or a week of minutes
MOST_RELEASES = 50
BATTERY_DAYS = 90
LOCK_SECONDS = 5
_SOURCES = {Rank.IMPLIED: IMPLIED, Rank.UNCONFIRMED: UNCONFIRMED}
_EVER = 2**40


class TooMany(Exception):
    """A span holds more than MOST_INTERVALS."""


class Reading(NamedTuple):
    """One reading, with the figures that `collect` writes. Its interval starts at `utc`."""

    utc: int
    value: float
    source: str
    at_least: float | None
    at_most: float | None


class Expected(NamedTuple):
    """What a release says of the interval that starts at `utc`, with its 90% bounds."""

    utc: int
    mean: float
    lower: float
    upper: float
    release: int


class Release(NamedTuple):
    """A release that was made for the node.

    `issued` is on the coordinator's clock, and `taken` is when the node first said that it runs it.
    """

    number: int
    strategy: str
    issued: int | None
    taken: int | None


@contextmanager
def read_only(folder: Path) -> Iterator[Store]:
    """Opens a fleet's store for one thread. It cannot write, and soon gives up on a lock."""
    if not (path := folder / DATABASE).is_file():
        raise InputError(f"{path} is missing")
    with naming_failures(path), closing(Database(path)) as database:
        database.run(f"PRAGMA busy_timeout = {1000 * LOCK_SECONDS}")
        database.run("PRAGMA query_only = 1")
        yield Store(database)


class History:
    """Queries on one node's real boards, or on its rehearsal while it has no other."""

    def __init__(self, store: Store, node: str) -> None:
        self._store, self._node = store, node
        boards = store.boards.of(node)
        self._limits = shown(boards)
        self._boards = [board for board in boards if board.id in self._limits]
        self.is_rehearsal = bool(self._boards) and self._boards[-1].rehearsal

    def last_interval(self) -> tuple[int, int] | None:
        """Returns the start and the end of the node's last reading, if it has one."""
        query = (
            "SELECT minute, form FROM readings WHERE board = ? AND minute < ? "
            f"AND NOT form & {UNDATED} ORDER BY minute DESC LIMIT 1"
        )
        rows = [row for each in self._limits.items() for row in self._store.db.run(query, *each)]
        return max(((60 * at, 60 * (at + interval_of(form))) for at, form in rows), default=None)

    def latest(self) -> int | None:
        """Returns the end of the node's last reading or its last contact, whichever is later."""
        _, end = self.last_interval() or (0, 0)
        return max([end, *(board.heard_at for board in self._boards)]) or None

    def present(self, now: int) -> int:
        """Returns `now`, or for a rehearsal that has begun, the time that it has reached."""
        return (self.is_rehearsal and self.latest()) or now

    def readings(self, start: int, until: int) -> list[Reading]:
        """Returns the readings that start in the span, in order. Raises TooMany.

        Where two boards ran at once, the reading that is better known stands.
        """
        first, end = -(-start // 60), -(-until // 60)
        best: dict[int, tuple[int, Reading]] = {}
        for board, limit in self._limits.items():
            for rank, reading in self._readings_of(board, first, min(end, limit)):
                if reading.utc not in best or rank >= best[reading.utc][0]:
                    best[reading.utc] = rank, reading
            if len(best) > MOST_INTERVALS:
                raise TooMany
        return [best[utc][1] for utc in sorted(best)]

    def expected(self, start: int, until: int) -> list[Expected]:
        """Returns the prediction for each interval that starts in the span. Raises TooMany.

        Each comes from the release that ran when its interval ended.
        """
        changes = self._changes(start, until + DAY_SECONDS)
        ends = [since for since, _ in changes[1:]] + [_EVER]
        stretches: list[tuple[Manifest, range]] = []
        for (since, manifest), end in zip(changes, ends, strict=True):
            if manifest:
                settings, step = manifest.settings, manifest.settings.interval_seconds
                first = max(settings.start_before(start + step - 1), settings.start_before(since))
                last = min(until, settings.start_before(end))
                stretches.append((manifest, range(first // 60, -(-last // 60), step // 60)))
        if sum(len(minutes) for _, minutes in stretches) > MOST_INTERVALS:
            raise TooMany
        return [
            Expected(60 * minute, mean, lower, upper, manifest.number)
            for manifest, minutes in stretches
            if minutes
            for minute, mean, lower, upper in zip(
                minutes, *band(site_of(self._store, manifest), minutes).tolist(), strict=True
            )
        ]

    def manifest_at(self, utc: int) -> Manifest | None:
        """Returns the release that the node ran then. Until it has a board, it is the target."""
        return self._changes(utc, utc)[0][1]

    def battery(self) -> list[tuple[int, float]]:
        """Returns times and volts, at most hourly, for the BATTERY_DAYS up to the last one."""
        vitals, field = self._store.vitals, reports.BATTERY_MV
        lasts = [last[0] for board in self._limits if (last := vitals.last(board, field))]
        start = max(lasts, default=0) - BATTERY_DAYS * DAY_SECONDS
        samples = [each for board in self._limits for each in vitals.since(board, field, start)]
        return [(utc, millivolts / 1000) for utc, millivolts in sorted(samples)]

    def releases(self) -> list[Release]:
        """Returns the last MOST_RELEASES that were made for the node, newest first."""
        taken = {field: utc for utc, field in reversed(self._told(0, _EVER))}
        query = (
            "SELECT manifest, utc FROM targets LEFT JOIN releases USING (number) "
            "WHERE node = ? ORDER BY number DESC LIMIT ?"
        )
        found = []
        for packed, issued in self._store.db.run(query, self._node, MOST_RELEASES).fetchall():
            manifest = Manifest.parse(packed)
            field = reports.release_field(manifest.number, manifest.name())
            found.append(
                Release(manifest.number, manifest.settings.strategy, issued, taken.get(field))
            )
        return found

    def _readings_of(self, board: int, first: int, end: int) -> Iterator[tuple[int, Reading]]:
        beyond = "SELECT 1 FROM readings WHERE board = ? AND minute >= ? AND minute < ?"
        if self._store.db.one(f"{beyond} LIMIT 1 OFFSET ?", board, first, end, MOST_INTERVALS):
            raise TooMany
        rows = self._store.ledger.of_boards({board: first}, end)
        minute, length, form, steps, low, high, rank = (
            rows[["minute", "length", "form", "value", "low", "high", "rank"]].to_numpy().T
        )
        values = for_whole_interval(steps, length, form), in_units(low, form), in_units(high, form)
        columns = (each[form & UNDATED == 0].tolist() for each in (minute, rank, *values))
        for at, known, value, least, most in zip(*columns, strict=True):
            bounds = (None, None) if known == Rank.EXACT else (least, most)
            yield known, Reading(60 * at, value, _SOURCES.get(known, REPORTED), *bounds)

    def _told(self, start: int, until: int) -> list[tuple[int, int]]:
        """When its statuses named another release, and which."""
        query = (
            "SELECT utc, value FROM vitals WHERE board = ? AND field = ? AND utc > ? AND utc < ?"
        )
        newest = f"{query} ORDER BY utc DESC LIMIT {MOST_INTERVALS}"
        return sorted(
            row
            for board in self._limits
            for row in self._store.db.run(newest, board, reports.RELEASE, start, until)
        )

    def _changes(self, start: int, until: int) -> list[tuple[int, Manifest | None]]:
        """The release at `start`, and each later one. None is one that the store does not know."""
        store, node = self._store, self._node
        lasts = (store.vitals.last(board, reports.RELEASE, start + 1) for board in self._limits)
        before = max(filter(None, lasts), default=None)
        first = store.known(node, before[1]) if before else self._first_manifest()
        return [(0, first), *((at, store.known(node, it)) for at, it in self._told(start, until))]

    def _first_manifest(self) -> Manifest | None:
        """Before any status: what it was flashed with."""
        ran = [board for board in self._boards if board.born or board.heard_at] or self._boards[-1:]
        number = ran and (ran[0].flashed_release or release_number(ran[0].release))
        target = self._store.target(self._node, number or None)
        return target.manifest if target else None
