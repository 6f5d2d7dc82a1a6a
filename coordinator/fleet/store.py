"""A fleet's lasting state in SQLite: nodes and their keys, releases, and the reports received."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from coordinator.errors import InputError, closest
from edge.manifest import Manifest
from edge.signing import digest
from edge.topics import COUNTERS_PER_BOARD

VERSION = 1
KEY_BYTES = 32
_SCHEMA = """
CREATE TABLE fleet (id TEXT, password TEXT);
CREATE TABLE nodes (
    name TEXT PRIMARY KEY, lat_e6 INT, lon_e6 INT, site TEXT, covariates TEXT,
    key BLOB, generation INT DEFAULT 0, flashes INT DEFAULT 0, retired INT DEFAULT 0);
CREATE TABLE experts (digest BLOB PRIMARY KEY, blob BLOB);
CREATE TABLE releases (number INTEGER PRIMARY KEY, utc INT, fingerprint BLOB, timezone TEXT);
CREATE TABLE targets (
    node TEXT, number INT, manifest BLOB, undo INT, origin INT, PRIMARY KEY (node, number));
CREATE TABLE reports (
    node TEXT, generation INT, counter INT, kind INT, utc INT, body BLOB,
    PRIMARY KEY (node, generation, counter)) WITHOUT ROWID;
"""


@dataclass(frozen=True)
class Post:
    """Where a node stands. This outlives every model and every board."""

    name: str
    lat_e6: int
    lon_e6: int
    site: str = ""
    covariates: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Member:
    post: Post
    key: bytes = field(repr=False)
    generation: int  # keys revoked so far
    prefix: str  # of the node's topics


@dataclass(frozen=True)
class Target:
    """The release that a node should be on."""

    manifest: Manifest
    undo: int | None  # the release that a rollback restores
    origin: int  # the release that first had this content; a rollback keeps it


class Store:
    def __init__(self, database: str = ":memory:") -> None:
        self._db = sqlite3.connect(database, timeout=60, isolation_level=None)
        with self.transaction():
            version = self._one("PRAGMA user_version")
            if version == 0:
                for statement in _SCHEMA.split(";"):
                    self._db.execute(statement)
                row = [secrets.token_hex(4), secrets.token_hex(16)]
                self._db.execute("INSERT INTO fleet VALUES (?, ?)", row)
                self._db.execute(f"PRAGMA user_version = {VERSION}")
            elif version != VERSION:
                raise InputError(f"{database} has fleet format {version}; upgrade Leafcast")
        self.prefix = f"leafcast/{self._one('SELECT id FROM fleet')}/"
        self.password: str = self._one("SELECT password FROM fleet")  # the coordinator's

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def members(self, retired_too: bool = False) -> dict[str, Member]:
        rows = self._db.execute(
            "SELECT * FROM nodes WHERE retired <= ? ORDER BY rowid", [retired_too]
        )
        return {
            # Quoting keeps the slashes and wildcards of a name out of the topic's structure.
            name: Member(
                Post(name, lat, lon, site, json.loads(covariates)),
                key,
                generation,
                f"{self.prefix}{quote(name, safe='')}/",
            )
            for name, lat, lon, site, covariates, key, generation, *_ in rows
        }

    def chosen(self, names: Iterable[str] | None) -> list[Member]:
        """The members of these names, or all."""
        members = self.members()
        for name in names or ():
            if name not in members:
                hint = f"; the closest is '{closest(name, members)[0]}'" if members else ""
                raise InputError(f"the fleet has no node '{name}'{hint}")
        return [members[name] for name in dict.fromkeys(members if names is None else names)]

    def enrol(self, posts: Iterable[Post]) -> None:
        """Add nodes or move them. A node that is already known keeps its key."""
        self._db.executemany(
            "INSERT INTO nodes (name, lat_e6, lon_e6, site, covariates, key) "
            "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET lat_e6 = excluded.lat_e6, "
            "lon_e6 = excluded.lon_e6, site = excluded.site, covariates = excluded.covariates, "
            "retired = 0",
            [
                (
                    each.name,
                    each.lat_e6,
                    each.lon_e6,
                    each.site,
                    json.dumps(each.covariates),
                    _new_key(),
                )
                for each in posts
            ],
        )

    def revoke(self, name: str, retire: bool = False) -> None:
        """Give the node a new key. A retired node leaves the fleet; its readings stay."""
        update = "UPDATE nodes SET key = ?, generation = generation + 1, retired = ? WHERE name = ?"
        self._db.execute(update, [_new_key(), retire, name])

    def next_first_counter(self, name: str) -> int:
        """A range of report counters that no earlier board of this node has used."""
        self._db.execute("UPDATE nodes SET flashes = flashes + 1 WHERE name = ?", [name])
        return int(self._one("SELECT flashes FROM nodes WHERE name = ?", name)) * COUNTERS_PER_BOARD

    def add_experts(self, blobs: Iterable[bytes]) -> None:
        rows = [(digest(blob), blob) for blob in blobs]
        self._db.executemany("INSERT OR IGNORE INTO experts VALUES (?, ?)", rows)

    def expert(self, name: bytes) -> bytes:
        return bytes(self._one("SELECT blob FROM experts WHERE digest = ?", name))

    def latest_release(self) -> tuple[int, bytes]:
        """Its number and fingerprint; 0 before the first."""
        query = "SELECT number, fingerprint FROM releases ORDER BY number DESC LIMIT 1"
        number, fingerprint = self._db.execute(query).fetchone() or (0, b"")
        return number, fingerprint

    def add_release(self, number: int, utc: int, fingerprint: bytes, timezone: str) -> None:
        row = [number, utc, fingerprint, timezone]
        self._db.execute("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?)", row)

    def timezone(self) -> str:
        return str(self._one("SELECT timezone FROM releases ORDER BY number DESC") or "UTC")

    def set_target(self, name: str, target: Target) -> None:
        row = [name, target.manifest.number, target.manifest.pack(), target.undo, target.origin]
        self._db.execute("INSERT INTO targets VALUES (?, ?, ?, ?, ?)", row)

    def targets(self, name: str) -> dict[int, Target]:
        """All that the node was ever given, by number, oldest first."""
        query = "SELECT number, manifest, undo, origin FROM targets WHERE node = ? ORDER BY number"
        rows = self._db.execute(query, [name])
        return {number: Target(Manifest.parse(body), *rest) for number, body, *rest in rows}

    def target(self, name: str) -> Target | None:
        query = (
            "SELECT manifest, undo, origin FROM targets WHERE node = ? ORDER BY number DESC LIMIT 1"
        )
        row = self._db.execute(query, [name]).fetchone()
        return Target(Manifest.parse(row[0]), *row[1:]) if row else None

    def add_reports(self, reports: Iterable[tuple[Member, int, int, bytes]]) -> int:
        """Each is (sender, counter, UTC received, body). Returns how many were new."""
        rows = [
            (member.post.name, member.generation, counter, body[0], utc, body)
            for member, counter, utc, body in reports
        ]
        insert = "INSERT OR IGNORE INTO reports VALUES (?, ?, ?, ?, ?, ?)"
        return self._db.executemany(insert, rows).rowcount if rows else 0

    def reports(self, name: str) -> list[tuple[int, bytes]]:
        """(UTC received, body), in the order that the node made them."""
        query = "SELECT utc, body FROM reports WHERE node = ? ORDER BY generation, counter"
        return self._db.execute(query, [name]).fetchall()

    def last_report(self, member: Member, kind: int) -> bytes | None:
        """The last of a kind to arrive from a board that holds the node's present key."""
        query = (
            "SELECT body FROM reports WHERE node = ? AND generation = ? AND kind = ? "
            "ORDER BY utc DESC, counter DESC LIMIT 1"
        )
        body: bytes | None = self._one(query, member.post.name, member.generation, kind)
        return body

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None


def _new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)
