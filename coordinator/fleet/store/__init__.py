"""A fleet's lasting state: nodes and their keys, releases, boards and readings."""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from coordinator.errors import InputError, closest
from coordinator.fleet.store.boards import Board, Boards, release_number
from coordinator.fleet.store.database import Database
from coordinator.fleet.store.ledger import Ledger
from coordinator.fleet.store.models import Models
from coordinator.fleet.store.updates import Updates
from coordinator.fleet.store.vitals import Vitals
from coordinator.tables.columns.times.zones import zone_at
from edge.protocol.lorawan import PORTS, port_of
from edge.protocol.manifest import Manifest, name_of
from edge.protocol.reports import release_field
from edge.protocol.signing import digest
from edge.wire import Reader

STRATEGY, EMPTY_VOLTS = "strategy", "empty_volts"  # columns of the node list
LATER_KEYS = 2  # a restored store admits the boards that were flashed after so many `revoke`s


@dataclass(frozen=True)
class Post:
    """Where a node stands. This outlives every model and every board."""

    name: str
    lat_e6: int
    lon_e6: int
    site: str = ""
    covariates: dict[str, str] = field(default_factory=dict)
    username: str = ""  # its login at a user's own broker
    password: str = field(default="", repr=False)
    radio: str = ""  # as the node list has it; empty for the fleet's usual one

    @property
    def strategy(self) -> str:
        """The strategy that the node list gives this node; empty if it uses the fleet's."""
        return self.covariates.get(STRATEGY, "")

    @property
    def empty_volts(self) -> float:
        """The voltage at which the node list calls this battery empty; 0 for the fleet's."""
        return float(self.covariates.get(EMPTY_VOLTS) or 0)


@dataclass(frozen=True)
class Member:
    """A node of the fleet: its post, its present key, and its topics on the broker."""

    post: Post
    key: bytes = field(repr=False)
    generation: int  # keys revoked so far
    prefix: str  # of the node's topics
    retired: bool


@dataclass(frozen=True)
class Target:
    """The release that a node should be on."""

    manifest: Manifest
    undo: int | None  # the release that a rollback restores
    origin: int  # the release that first had this content, or that this is a first step to
    published: bool = False  # `flash` gives a release to one board only


@dataclass(frozen=True)
class Aim:
    """What a status must show of a node's newest target. Reading it costs a tenth of a Target."""

    number: int
    field: int  # as edge.protocol.reports.release_field packs it
    strategy: str


class Store:
    """All that fleet.db holds. Its attributes give the boards, the ledger and other tables.

    Without a database, it is a new fleet in memory. A fixed `secret` makes a simulation repeat.
    """

    def __init__(self, database: Database | None = None, secret: bytes = b"") -> None:
        self.db = db = database or Database()
        if not db.version():
            with db.transaction():
                db.add_tables()
                row = secrets.token_hex(4), secrets.token_hex(16), secret or secrets.token_bytes(32)
                db.run("INSERT INTO fleet VALUES (?, ?, ?, 0)", *row)
        self.id: str = db.one("SELECT id FROM fleet")
        self.prefix = f"leafcast/{self.id}/"
        self.password: str = db.one("SELECT password FROM fleet")  # the coordinator's
        self._secret: bytes = db.one("SELECT secret FROM fleet")
        self.transaction, self.close = db.transaction, db.close
        self.vitals, self.models = Vitals(db), Models(db)
        self.boards, self.ledger, self.updates = Boards(db), Ledger(db), Updates(db)

    def derived(self, purpose: str) -> bytes:
        """Returns the 32 bytes of key that the fleet's secret gives for this purpose.

        All keys follow from that one secret, so a restored backup can make the later ones again.
        """
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def node_key(self, name: str, generation: int) -> bytes:
        """Returns the key that a node signs with after `generation` revocations."""
        return self.derived(f"node {generation} {name}")

    def members(self, retired_too: bool = False) -> dict[str, Member]:
        """Returns the fleet's nodes by name, in the order of their enrolment."""
        found = self._members("retired <= ? ORDER BY rowid", retired_too)
        return {member.post.name: member for member in found}

    def strategies(self) -> list[str]:
        """Returns the distinct strategies that the node list names for nodes not retired."""
        column = f"json_extract(covariates, '$.{STRATEGY}')"
        rows = self.db.run(f"SELECT DISTINCT {column} FROM nodes WHERE NOT retired")
        return [choice for (choice,) in rows if choice]

    def member(self, name: str) -> Member:
        """Returns the node of this name, even if it is retired. The name must exist."""
        return self._members("name = ?", name)[0]

    def members_at(self, topics: Iterable[str]) -> list[Member]:
        """Returns the nodes that these MQTT topics belong to."""
        names = {unquote(topic.removeprefix(self.prefix).partition("/")[0]) for topic in topics}
        return [member for name in sorted(names) for member in self._members("name = ?", name)]

    def listed(self, texts: Iterable[str] | None) -> list[str] | None:
        """Returns the names in values of `--only`: each is a name, or several with commas."""
        members = self.members()
        parts = ([it] if it in members else map(str.strip, it.split(",")) for it in texts or ())
        return None if texts is None else [name for part in parts for name in part]

    def chosen(self, names: Iterable[str] | None) -> list[Member]:
        """Returns the nodes of these names, or all. An unknown name raises InputError."""
        members = self.members()
        for name in names or ():
            if name not in members:
                hint = f"; the closest is '{closest(name, members)[0]}'" if members else ""
                raise InputError(f"the fleet has no node '{name}'{hint}")
        return [members[name] for name in dict.fromkeys(members if names is None else names)]

    def enrol(self, posts: Iterable[Post]) -> None:
        """Adds nodes, or renews their posts. A node that is already known keeps its key."""
        kept = (
            "lat_e6",
            "lon_e6",
            "site",
            "covariates",
            "retired",
            "username",
            "password",
            "radio",
        )
        self.db.run_each(
            "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, 0, 0, ?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET "
            + ", ".join(f"{name} = excluded.{name}" for name in kept),
            [
                (
                    *(each.name, each.lat_e6, each.lon_e6, each.site, json.dumps(each.covariates)),
                    *(self.node_key(each.name, 0), each.username, each.password, each.radio),
                )
                for each in posts
            ],
        )

    def revoke(self, name: str, generation: int, utc: int, retire: bool = False) -> None:
        """Gives a node the key of a later generation, and marks all its boards as revoked.

        With `retire` it also leaves the fleet, but its readings stay.
        """
        with self.transaction():
            update = "UPDATE nodes SET key = ?, generation = ?, retired = ? WHERE name = ?"
            self.db.run(update, self.node_key(name, generation), generation, retire, name)
            for board in self.boards.of(name):
                board.revoked_at = board.revoked_at or utc
                self.boards.save(board)

    def new_board(
        self, member: Member, utc: int, rehearsal: bool = False, network: str = ""
    ) -> Board:
        """Records a flashing of this node at the UTC second `utc`, and returns its board."""
        name = member.post.name
        with self.transaction():
            earlier = self.boards.of(name)
            number = max([utc, *(board.number + 1 for board in earlier)])
            ports = {port_of(board.number) for board in earlier[-PORTS // 2 :] if board.network}
            while network and port_of(number) in ports:
                number += 1
            board = self.boards.add(name, number, rehearsal, member.key, network)
            board.stay(0, (member.post.lat_e6, member.post.lon_e6), member.post.site)
            self.boards.save(board)
        return board

    def add_experts(self, blobs: Iterable[bytes]) -> None:
        """Stores these experts' bytes, each once, under its digest."""
        rows = [(digest(blob), blob) for blob in blobs]
        self.db.run_each("INSERT OR IGNORE INTO experts VALUES (?, ?)", rows)

    def expert(self, name: bytes) -> bytes:
        """Returns the bytes of the stored expert whose digest is `name`."""
        return bytes(self.db.one("SELECT blob FROM experts WHERE digest = ?", name))

    def latest_release(self) -> tuple[int, bytes]:
        """Returns the newest release's number and fingerprint; 0 and none before the first."""
        query = "SELECT number, fingerprint FROM releases ORDER BY number DESC LIMIT 1"
        number, fingerprint = self.db.run(query).fetchone() or (0, b"")
        return number, fingerprint

    def last_change(self) -> int:
        """Returns a counter that rises with every new target, to show that one was issued.

        It rises even for a target under a number that other nodes already have.
        """
        return int(self.db.one("SELECT max(rowid) FROM targets") or 0)

    def add_release(self, number: int, utc: int, fingerprint: bytes, timezone: str) -> None:
        """Records when a release was issued, unless its number is recorded already."""
        row = number, utc, fingerprint, timezone
        self.db.run("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?)", *row)

    def timezone(self) -> str:
        """Returns the latest release's time zone, or before the first, that of the nodes."""
        if zone := self.db.one("SELECT timezone FROM releases ORDER BY number DESC"):
            return str(zone)
        places = self.db.run("SELECT lat_e6 / 1e6, lon_e6 / 1e6 FROM nodes").fetchall()
        return zone_at([lat for lat, _ in places], [lon for _, lon in places])

    def set_target(self, name: str, target: Target) -> None:
        """Records a new target for a node, as not yet published. Its earlier targets stay."""
        row = name, target.manifest.number, target.manifest.pack(), target.undo, target.origin
        self.db.run("INSERT INTO targets VALUES (?, ?, ?, ?, ?, 0)", *row)

    def mark_published(self, name: str, number: int) -> None:
        """Records that a node's target of this number is on offer, and not only flashed."""
        self.db.run("UPDATE targets SET published = 1 WHERE node = ? AND number = ?", name, number)

    def target_numbers(self, name: str, most: int) -> list[int]:
        """Returns the numbers of a node's last `most` targets, newest first."""
        query = "SELECT number FROM targets WHERE node = ? ORDER BY number DESC LIMIT ?"
        return [number for (number,) in self.db.run(query, name, most)]

    def target(
        self, name: str, number: int | None = None, published: bool = False
    ) -> Target | None:
        """Returns a node's target of this number, or else its newest; None if it has none.

        With `published`, only targets that have been offered count.
        """
        query = (
            "SELECT manifest, undo, origin, published FROM targets WHERE node = ? "
            "AND number BETWEEN ? AND ? AND published >= ? ORDER BY number DESC LIMIT 1"
        )
        numbers = (0, 2**62) if number is None else (number, number)
        row = self.db.run(query, name, *numbers, published).fetchone()
        return Target(Manifest.parse(row[0]), row[1], row[2], bool(row[3])) if row else None

    def aim(self, name: str) -> Aim | None:
        """Returns the number, name and strategy of a node's newest target, if it has one."""
        query = "SELECT manifest FROM targets WHERE node = ? ORDER BY number DESC LIMIT 1"
        if not (body := self.db.one(query, name)):
            return None
        reader = Reader(body, 1)
        number = reader.integer()
        return Aim(number, release_field(number, name_of(body)), reader.sized().decode())

    def known(self, name: str, release: int) -> Manifest | None:
        """Returns the manifest of a release as a node's status names it, or None if unknown.

        The content must match too: after a restore, the number may be another release's.
        """
        target = self.target(name, release_number(release))
        is_it = target and release == release_field(release_number(release), target.manifest.name())
        return target.manifest if target and is_it else None

    def _members(self, clause: str, value: object) -> list[Member]:
        rows = self.db.run(f"SELECT * FROM nodes WHERE {clause}", value)
        return [_member(self.prefix, row) for row in rows]


@lru_cache(4096)
def _member(prefix: str, row: tuple[Any, ...]) -> Member:
    name, lat, lon, site, covariates, key, generation, retired, *more = row
    post = Post(name, lat, lon, site, json.loads(covariates), *more)
    # No slash, wildcard or dot (RabbitMQ's slash) of a name reaches a topic.
    topics = f"{prefix}{quote(name, safe='').replace('.', '%2E')}/"
    return Member(post, key, generation, topics, bool(retired))
