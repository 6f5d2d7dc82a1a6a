"""What each board's statuses have said over time: its battery, resets and releases."""

from coordinator.fleet.store.database import Database

Sample = tuple[int, int]  # the UTC second on the board's clock, and the value


class Vitals:
    """The store's time series for each board id and field of a status.

    Fields have their numbers from edge/protocol/reports.py.
    """

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, board: int, field: int, utc: int, value: int) -> None:
        """Stores the value that a field had at a UTC second, in place of any for that second."""
        self._db.run("INSERT OR REPLACE INTO vitals VALUES (?, ?, ?, ?)", board, field, utc, value)

    def since(self, board: int, field: int, utc: int = 0) -> list[Sample]:
        """Returns a field's samples from this UTC second on, oldest first."""
        query = "SELECT utc, value FROM vitals WHERE board = ? AND field = ? AND utc >= ?"
        return self._db.run(f"{query} ORDER BY utc", board, field, utc).fetchall()

    def last(self, board: int, field: int, before: int = 2**62) -> Sample | None:
        """Returns a field's last sample before this UTC second, or None if there is none."""
        query = "SELECT utc, value FROM vitals WHERE board = ? AND field = ? AND utc < ?"
        sample: Sample | None = self._db.run(
            f"{query} ORDER BY utc DESC LIMIT 1", board, field, before
        ).fetchone()
        return sample
