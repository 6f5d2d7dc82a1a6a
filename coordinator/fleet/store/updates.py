"""The files that boards were given, the updates on offer, and their messages for the broker."""

import json
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass

from coordinator.fleet.store.database import Database

LOGIN_BITS = 20  # the lowest of a stamp, for a node's own login; the others are shared


@dataclass(frozen=True)
class Contents:
    """What the shared part of a stamp stands for."""

    digests: dict[str, str]  # by file
    strategies: list[str]  # the names of users' own
    constants: list[str]  # of `edge`, which those may import
    broker: str


@dataclass(frozen=True)
class Update:
    """The latest update that was offered to a node, kept until the node confirms it."""

    node: str
    board: int  # its id
    number: int  # the UTC millisecond of the offer, so that a restored backup goes on above it
    stamp: int
    build: str  # names the listing, and owns the messages that nodes share
    is_open: bool = True  # False once the node has given it up

    @property
    def owner(self) -> str:
        """The name under which the messages for this node alone are stored."""
        return f"{self.board} {self.number}"


class Updates:
    """The store's tables of firmware builds, of updates, and of their MQTT messages."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add_build(
        self, name: str, stamp: int, bytecode: int, listing: bytes, contents: Contents
    ) -> None:
        """Records the set of files that a board is flashed with or offered, under its stamp."""
        row = stamp >> LOGIN_BITS, bytecode, name, listing, json.dumps(asdict(contents))
        self._db.run("INSERT OR IGNORE INTO builds VALUES (?, ?, ?, ?, ?)", *row)

    def contents(self, stamp: int) -> Contents | None:
        """Returns what a stamp stands for; None if it was made after this store's backup."""
        text = self._db.one("SELECT contents FROM builds WHERE stamp = ?", stamp >> LOGIN_BITS)
        return Contents(**json.loads(text)) if text else None

    def constants(self) -> set[str]:
        """Returns every constant of `edge` that a user's strategy has ever named.

        A board may still run such a strategy.
        """
        rows = self._db.run("SELECT DISTINCT json_extract(contents, '$.constants') FROM builds")
        return {name for (names,) in rows for name in json.loads(names)}

    def listings(self, stamp: int, bytecode: int) -> list[bytes]:
        """Returns the lists of files of which a board with this stamp and bytecode has one."""
        query = "SELECT listing FROM builds WHERE stamp = ? AND bytecode = ?"
        return [listing for (listing,) in self._db.run(query, stamp >> LOGIN_BITS, bytecode)]

    def all(self) -> dict[str, Update]:
        """Returns by node the update that it has not confirmed, even if it has given up."""
        rows = self._db.run("SELECT * FROM updates")
        return {
            node: Update(node, board, number, stamp, build, bool(is_open))
            for node, board, number, stamp, build, is_open in rows
        }

    def save(self, update: Update) -> None:
        """Stores an update in place of its node's earlier one."""
        self._db.run("INSERT OR REPLACE INTO updates VALUES (?, ?, ?, ?, ?, ?)", *astuple(update))

    def remove(self, node: str) -> None:
        """Forgets a node's update. Its messages stay until `remove_messages`."""
        self._db.run("DELETE FROM updates WHERE node = ?", node)

    def add_messages(self, owner: str, messages: dict[str, bytes], are_due: bool) -> None:
        """Stores payloads by topic for an owner, which is a build or one node's update.

        Those that are not due are kept back, in case a node turns out to lack them.
        """
        self._db.run_each(
            "INSERT INTO messages VALUES (?, ?, ?, ?) "
            "ON CONFLICT (owner, topic) DO UPDATE SET is_due = is_due OR excluded.is_due",
            [(owner, topic, payload, are_due) for topic, payload in messages.items()],
        )

    def make_due(self, owners: Iterable[str]) -> None:
        """Marks for publishing the messages of these owners that were kept back."""
        update = "UPDATE messages SET is_due = 1 WHERE owner = ? AND NOT is_due"
        self._db.run_each(update, [(owner,) for owner in owners])

    def due_messages(self) -> list[tuple[str, str, bytes]]:
        """Returns the owner, topic and payload of each message that is not kept back."""
        return self._db.run("SELECT owner, topic, payload FROM messages WHERE is_due").fetchall()

    def remove_messages(self, owners: Iterable[str]) -> None:
        """Deletes these owners' messages from the store, but not from the broker."""
        self._db.run_each("DELETE FROM messages WHERE owner = ?", [(owner,) for owner in owners])
