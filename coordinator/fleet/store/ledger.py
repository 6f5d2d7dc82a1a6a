"""The table of readings, and which stretches of each board's log it accounts for."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.fleet.store.database import Database

Span = tuple[int, int]  # from and until, in UTC minutes
Row = tuple[int, int, int, int, int, int, int, int]
_ROW = ["minute", "shift", "length", "form", "value", "low", "high", "rank"]
_WHOLE = ["board", *_ROW, "known_at"]
_OWN = "WHERE board = ? AND minute >= ? AND minute < ? ORDER BY minute"
_EVER = 2**40


class Rank(IntEnum):
    """How well a reading is known. Only a better rank replaces a row."""

    IMPLIED = 0
    UNCONFIRMED = 1  # a surprise
    CONFIRMED = 2  # a surprise, in a period whose reports all came
    EXACT = 3  # sent whatever its value


class Cover(IntEnum):
    """What is known of a stretch. Each kind includes those before it."""

    TOLD = 0  # even if the node only said that it withholds the readings
    BOUNDED = 1
    EXACT = 2
    UNMEASURED = 3


class Ledger:
    """The store's readings, by board id and UTC minute, and the spans that are accounted for."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, board: int, rows: Sequence[Row], known_at: int) -> int:
        """Stores a board's rows, and returns how many were new or of a better rank.

        `known_at` is the UTC second at which they came.
        """
        if not rows:
            return 0
        revision = self.cursor() + 1
        changed = self._db.run_each(_UPSERT, [(board, *row, known_at, revision) for row in rows])
        if changed:
            self._db.run("UPDATE fleet SET revision = ?", revision)
        return changed

    def confirm(self, board: int, start: int, until: int) -> None:
        """Marks the surprises between these minutes as all that the board had then."""
        self._db.run("UPDATE fleet SET revision = revision + 1")
        update = (
            f"UPDATE readings SET rank = {Rank.CONFIRMED}, revision = (SELECT revision FROM fleet) "
            f"WHERE board = ? AND minute >= ? AND minute < ? AND rank = {Rank.UNCONFIRMED}"
        )
        self._db.run(update, board, start, until)

    def cursor(self) -> int:
        """Returns a counter that rises with every change to the readings, for `since`."""
        return int(self._db.one("SELECT revision FROM fleet"))

    def since(self, cursor: int = 0) -> pd.DataFrame:
        """Returns the rows that are new or better since this cursor, or with 0 all rows."""
        if not cursor:
            boards = self._db.run("SELECT id FROM boards ORDER BY id").fetchall()
            return self.of_boards({board: 0 for (board,) in boards})
        return _frame([self._array(_WHOLE, "INDEXED BY news WHERE revision > ?", cursor)])

    def of_boards(self, starts: Mapping[int, int], until: int = _EVER) -> pd.DataFrame:
        """Returns the rows of these boards, each from its own minute on and before `until`.

        Each board is read apart, as a long read would hold writers up.
        """
        return _frame([self._array(_WHOLE, _OWN, *each, until) for each in starts.items()])

    def of(self, board: int, start: int = 0) -> Ints:
        """Returns a board's readings from the minute `start` on, in order of time.

        The array has six rows: minute, length, form, value, rank and known_at.
        """
        columns = ["minute", "length", "form", "value", "rank", "known_at"]
        return self._array(columns, _OWN, board, start, _EVER).T

    def count(self, board: int) -> int:
        """Returns the number of a board's stored readings, the implied ones included."""
        return int(self._db.one("SELECT count(*) FROM readings WHERE board = ?", board))

    def last_fair(self, board: int) -> int:
        """Returns the minute of the board's last reading but unconfirmed surprises, or 0."""
        query = f"SELECT minute FROM readings WHERE board = ? AND rank != {Rank.UNCONFIRMED}"
        return int(self._db.one(f"{query} ORDER BY minute DESC LIMIT 1", board) or 0)

    def surprises(self, board: int, start: int, until: int) -> dict[int, int]:
        """Returns the values that a board sent as urgent between these minutes, by minute."""
        query = (
            "SELECT minute, value FROM readings WHERE board = ? AND minute >= ? AND minute < ? "
            f"AND rank IN ({Rank.UNCONFIRMED}, {Rank.CONFIRMED}) ORDER BY minute"
        )
        return dict(self._db.run(query, board, start, until))

    def cover(self, board: int, kind: Cover, spans: Iterable[Span]) -> None:
        """Records that this much is known of these spans, and joins those that touch."""
        touching = "FROM spans WHERE board = ? AND kind = ? AND until >= ? AND start <= ?"
        for start, until in joined(spans):
            for each in range(kind + 1):
                key = board, each, start, until
                low, high = self._db.run(
                    f"SELECT min(start), max(until) {touching}", *key
                ).fetchone()
                if low is not None:
                    self._db.run(f"DELETE {touching}", *key)
                whole = (until, start) if low is None else (max(high, until), min(low, start))
                self._db.run("INSERT INTO spans VALUES (?, ?, ?, ?)", board, each, *whole)

    def covered(self, board: int, kind: Cover, start: int = 0) -> list[Span]:
        """Returns in order the spans of which this much is known, if they end after `start`."""
        query = "SELECT start, until FROM spans WHERE board = ? AND kind = ? AND until > ?"
        return self._db.run(f"{query} ORDER BY until", board, int(kind), start).fetchall()

    def holes(self, board: int, kind: Cover, start: int, until: int) -> list[Span]:
        """Returns the spans between `start` and `until` of which less than `kind` is known."""
        found = []
        for low, high in [*self.covered(board, kind, start), (until, until)]:
            if start < min(low, until):
                found.append((start, min(low, until)))
            start = max(start, high)
        return found

    def _array(self, columns: list[str], clause: str, *values: int) -> Ints:
        rows = self._db.run(f"SELECT {', '.join(columns)} FROM readings {clause}", *values)
        return np.fromiter(rows, (np.int64, len(columns)))


def _frame(parts: list[Ints]) -> pd.DataFrame:
    rows = np.concatenate([np.empty((0, len(_WHOLE)), np.int64), *parts])
    return pd.DataFrame(rows, columns=_WHOLE, copy=False)


def joined(spans: Iterable[Span]) -> list[Span]:
    """Returns the spans in order, with those that overlap or touch made into one."""
    found: list[Span] = []
    for start, until in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(until, found[-1][1])
        else:
            found.append((start, until))
    return found


_UPSERT = (
    f"INSERT INTO readings VALUES ({', '.join('?' * 11)}) "
    "ON CONFLICT (board, minute) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in [*_ROW[1:], "revision"])
    + " WHERE excluded.rank > rank"
)
