"""The SQLite file of a fleet: its tables, and the true cause of each failure."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coordinator.errors import InputError

VERSION = 2
TABLES = {
    "fleet": "(id TEXT, password TEXT, secret BLOB, revision INT DEFAULT 0)",
    "nodes": """(
        name TEXT PRIMARY KEY, lat_e6 INT, lon_e6 INT, site TEXT, covariates TEXT, key BLOB,
        generation INT DEFAULT 0, retired INT DEFAULT 0, username TEXT, password TEXT,
        radio TEXT DEFAULT '')""",
    "experts": "(digest BLOB PRIMARY KEY, blob BLOB)",
    "releases": "(number INTEGER PRIMARY KEY, utc INT, fingerprint BLOB, timezone TEXT)",
    "targets": """(
        node TEXT, number INT, manifest BLOB, undo INT, origin INT, published INT DEFAULT 0,
        PRIMARY KEY (node, number))""",
    "boards": """(
        id INTEGER PRIMARY KEY, node TEXT, number INT, rehearsal INT, key BLOB, state TEXT,
        UNIQUE (node, number))""",
    "readings": """(
        board INT, minute INT, shift INT, length INT, form INT, value INT, low INT, high INT,
        rank INT, known_at INT, revision INT, PRIMARY KEY (board, minute)) WITHOUT ROWID""",
    "spans": """(
        board INT, kind INT, until INT, start INT, PRIMARY KEY (board, kind, until))
        WITHOUT ROWID""",
    "downlinks": "(board INT, gateway TEXT, utc INT, millis REAL, state INT)",
    "vitals": """(
        board INT, field INT, utc INT, value INT, PRIMARY KEY (board, field, utc)) WITHOUT ROWID""",
    "symptoms": "(board INTEGER PRIMARY KEY, found TEXT)",
    "alerts": """(
        number INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT, kind TEXT, detail TEXT, advice TEXT,
        started INT, ended INT, told INT)""",
    "models": "(name TEXT UNIQUE, experts BLOB, file BLOB)",
    "rollouts": "(started INT UNIQUE, record TEXT)",
    "builds": """(
        stamp INT, bytecode INT, name TEXT, listing BLOB, contents TEXT,
        PRIMARY KEY (stamp, bytecode, name))""",
    "updates": "(node TEXT PRIMARY KEY, board INT, number INT, stamp INT, build TEXT, is_open INT)",
    "messages": "(owner TEXT, topic TEXT, payload BLOB, is_due INT, PRIMARY KEY (owner, topic))",
}
RESTORE = "restore it from a backup, and the nodes fill the gap from their logs"
_LOCK_SECONDS = 60
_CAUSES = {
    "FULL": "cannot grow, as the disk is full; free some space. Nothing is lost",
    "IOERR": "cannot be read or written; check the disk's free space, quota and health",
    "BUSY": "is locked by another program; let that finish, and try again",
    "READONLY": "cannot be written; check its owner, and that its disk is not read-only",
    "CANTOPEN": "cannot be opened; check its owner, and the disk's free space",
    "CORRUPT": f"is damaged; {RESTORE}",
    "NOTADB": f"is damaged; {RESTORE}",
}


class Database:
    """A connection to a fleet's SQLite file. Outside a transaction, each statement commits."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._db = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)

    def close(self) -> None:
        """Closes the connection, after which no statement can be run."""
        self._db.close()

    def version(self) -> int:
        """Returns the number of the file's format, or 0 if it is empty."""
        return int(self.one("PRAGMA user_version"))

    def add_tables(self) -> None:
        """Creates the missing tables and the indexes, and marks the format as `VERSION`."""
        for name, columns in TABLES.items():
            self.run(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
        self.run("CREATE INDEX news ON readings (revision)")
        for column in ("board", "gateway"):
            self.run(f"CREATE INDEX downlinks_by_{column} ON downlinks ({column}, utc)")
        self.run("CREATE INDEX alerts_by_node ON alerts (node, kind)")
        self.run(f"PRAGMA user_version = {VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits all of a `with` block or none of it. One inside another is part of that."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Runs one statement with these values for its `?`s, and returns the cursor."""
        return self._db.execute(statement, values)

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        """Runs one statement for each row of values, and returns the number of rows changed."""
        return max(self._db.executemany(statement, rows).rowcount, 0)

    def one(self, query: str, *values: object) -> Any:
        """Returns the first value of a query's first row, or None if there is no row."""
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Turns SQLite's errors within the block into an InputError that names the file and cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "_").split("_")[1]
        raise InputError(f"{path} {_CAUSES.get(kind, f'cannot be used ({error})')}") from None
