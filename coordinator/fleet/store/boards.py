"""Each flashing makes a board: one log, one clock, and all that the coordinator knows of them."""

from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

from coordinator.fleet.store.database import Database
from edge.protocol import FIRMWARE
from edge.strategies import NAMES

Stay = tuple[int, int, int, str]  # from this minute on: latitude, longitude and site


def release_number(field: int) -> int:
    """Returns the number in a status's `release_field`, which also holds part of its digest."""
    return field >> 32


@dataclass
class Board:
    """One flashing of a node: what its statuses have said, and what it is being sent."""

    id: int
    node: str
    number: int  # the UTC second of its flashing
    rehearsal: bool
    key: bytes = field(repr=False)
    # From its statuses. Times are minutes on its own clock.
    firmware: int = FIRMWARE
    release: int = 0  # as edge.protocol.reports.release_field packs it
    earlier_release: int = 0
    refusal: int = 0
    battery_mv: int = 0
    resets: int = -1  # until it has told
    repeats: int = 0  # of its last value
    rate_ppm: int = 0
    clock: int | None = None  # 0 if it is unsure of the time
    born: int = 0  # its first reading
    oldest: int = 0  # the first that its log still holds
    told: int = 0  # it has reported on all before this
    answered: int = 0
    files: int = 0  # their stamp; see flashing/inventory.py
    update: int = 0  # the number of the last that passed its trial
    highest_update: int = 0  # that it has refused or gone back from
    update_failure: tuple[int, int, bool, str] | None = None  # see updates/outcomes.py
    # The coordinator's own.
    flashed_release: int = 0  # its number
    flashed_with: list[object] = field(default_factory=list)  # its network's settings
    flashed_strategies: list[str] = field(default_factory=list)  # users' own, or an update's
    flashed_boot: str = ""  # the digest of the files that no update replaces
    bytecode: int = 0  # its sys.implementation._mpy, if known
    is_offline: bool = False  # it was flashed with no radio
    heard_at: int = 0  # UTC seconds
    clock_error: int = 0  # seconds ahead, when it was last heard just as it called
    timed_at: int = 0  # that time, as heard_at has it
    network: str = ""  # its LoRaWAN network's name; empty on Wi-Fi
    cursor: list[int] = field(default_factory=list)  # the mailbox's
    session: dict[str, Any] = field(default_factory=dict)  # the LoRaWAN transport's
    ask: int = 0
    asked: list[int] = field(default_factory=list)
    exact_until: int = 0  # a user wants every reading before this
    revoked_at: int = 0
    closed: bool = False  # nothing more is taken from it by radio
    stays: list[Stay] = field(default_factory=list)

    @property
    def is_outdated(self) -> bool:
        """Whether its firmware speaks an earlier protocol, and so takes no release."""
        return self.firmware < FIRMWARE

    @property
    def uses_mailbox(self) -> bool:
        """Whether the coordinator still exchanges letters with it through the broker."""
        return not (self.closed or self.is_outdated or self.network)

    def lacks(self, strategy: str) -> bool:
        """Returns whether the board is known to lack the code of this strategy.

        It is False where the store has no record of the flashing, as after a restore.
        """
        return bool(self.flashed_release) and strategy not in (*NAMES, *self.flashed_strategies)

    def stay(self, minute: int, position: tuple[int, int], site: str) -> None:
        """Records where the board stands from this minute on. Earlier readings stay put."""
        if not self.stays or tuple(self.stays[-1][1:]) != (*position, site):
            since = max(minute, self.stays[-1][0]) if self.stays else 0
            self.stays.append((since, *position, site))


_COLUMNS = ("id", "node", "number", "rehearsal", "key")


def _as_text(state: dict[str, Any]) -> str:
    """Each report reads and writes it, and this takes a third of the time that `json` does."""
    return to_json(state).decode()


class Boards:
    """The store's table of boards. A change to a `Board` lasts only once it is saved."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, node: str, number: int, rehearsal: bool, key: bytes, network: str = "") -> Board:
        """Returns the node's board of this number, and records it first if it is new."""
        insert = "INSERT OR IGNORE INTO boards VALUES (NULL, ?, ?, ?, ?, ?)"
        self._db.run(insert, node, number, rehearsal, key, _as_text({"network": network}))
        return self._found("WHERE node = ? AND number = ?", node, number)[0]

    def get(self, board: int) -> Board:
        """Returns the board with this id, which must exist."""
        return self._found("WHERE id = ?", board)[0]

    def of(self, node: str) -> list[Board]:
        """Returns all of a node's boards, oldest first."""
        return self._found("WHERE node = ? ORDER BY number", node)

    def all(self) -> list[Board]:
        """Returns every board of the fleet, oldest first, even those that are revoked."""
        return self._found("ORDER BY number, id")

    def save(self, board: Board) -> None:
        """Writes a board's state. Its id, node, number, key and `rehearsal` never change."""
        state = {name: value for name, value in vars(board).items() if name not in _COLUMNS}
        self._db.run("UPDATE boards SET state = ? WHERE id = ?", _as_text(state), board.id)

    def _found(self, clause: str, *values: object) -> list[Board]:
        rows = self._db.run(f"SELECT * FROM boards {clause}", *values)
        return [
            Board(board, node, number, bool(rehearsal), key, **from_json(state))
            for board, node, number, rehearsal, key, state in rows
        ]
