"""What each board's statuses have said over time: its battery, resets and releases."""

from coordinator.fleet.store.database import Database

Sample = tuple[int, int]  # the UTC second on the board's clock, and the value


class Vitals:
    """`field` is one of a status, as edge.protocol.reports numbers them."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, board: int, field: int, utc: int, value: int) -> None:
        self._db.run("INSERT OR REPLACE INTO vitals VALUES (?, ?, ?, ?)", board, field, utc, value)

    def since(self, board: int, field: int, utc: int = 0) -> list[Sample]:
        query = "SELECT utc, value FROM vitals WHERE board = ? AND field = ? AND utc >= ?"
        return self._db.run(f"{query} ORDER BY utc", board, field, utc).fetchall()

    def last(self, board: int, field: int, before: int = 2**62) -> Sample | None:
        query = "SELECT utc, value FROM vitals WHERE board = ? AND field = ? AND utc < ?"
        sample: Sample | None = self._db.run(
            f"{query} ORDER BY utc DESC LIMIT 1", board, field, before
        ).fetchone()
        return sample
