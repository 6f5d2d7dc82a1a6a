"""Counts downlinks, so that no node passes its day's number and no gateway its duty cycle.

The server sends a queued frame whenever the node next calls. Until then it counts as being sent.
"""

from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.store.database import Database
from edge.units import DAY_SECONDS, HOUR_SECONDS

NETWORKS_OWN = 2  # a day, kept for the time, a join or a change of data rate
_WAITING, _SENT, _BY_THE_NETWORK = range(3)
# Shares of a gateway's hour. Releases leave room for asks, and both for the network's own.
FOR_PIECES, FOR_ASKS = 0.65, 0.8
_FOR_SLEEPERS = 0.25  # nodes that may not call again for hours
_LONGEST_WAIT_SECONDS = 2 * DAY_SECONDS  # a dead node must not hold a gateway's time


def gateway_ms(network: Network) -> float:
    """Returns the milliseconds for which a gateway of this network may send in an hour."""
    duty_cycle = network.gateway_duty_cycle or network.band.duty_cycle
    return 1000 * HOUR_SECONDS * duty_cycle


class Allowances:
    """The store's record of one network's recent downlinks, by board and gateway."""

    def __init__(self, database: Database, network: Network) -> None:
        self._db, self._network = database, network

    def note_uplink(self, board: int, gateway: str, utc: int) -> None:
        """Marks the frames that waited for this board as sent, now that it has called."""
        self._db.run(
            f"UPDATE downlinks SET state = {_SENT}, gateway = ?, utc = ? "
            f"WHERE board = ? AND state = {_WAITING}",
            *(gateway, utc, board),
        )

    def note_networks_own(self, board: int, gateway: str, utc: int, millis: float) -> None:
        """Counts a downlink that the network sent by itself, such as the answer to a join."""
        self._add(board, gateway, utc, millis, _BY_THE_NETWORK)

    def claim(
        self, board: int, gateway: str, utc: int, millis: float, share: float, is_awake: bool
    ) -> bool:
        """Counts a frame that is about to be queued, or returns False if it has no room.

        `millis` is its time on the air, and `share` the part of the gateway's hour that such frames
        may fill. A node that is not awake gets less, as its frame may wait for hours.
        """
        ours, theirs = self._db.run(
            f"SELECT total(state != {_BY_THE_NETWORK}), total(state = {_BY_THE_NETWORK}) "
            "FROM downlinks WHERE board = ? AND utc >= ?",
            *(board, utc - DAY_SECONDS),
        ).fetchone()
        if ours + max(theirs + 1, NETWORKS_OWN) >= self._network.downlinks_per_day:
            return False
        # Rehearsals have clocks of their own, so a frame may also lie ahead.
        sent, waiting = self._db.run(
            f"SELECT total(millis * (state != {_WAITING} AND utc >= ?)), "
            f"total(millis * (state = {_WAITING})) "
            "FROM downlinks WHERE gateway = ? AND utc BETWEEN ? AND ?",
            *(utc - HOUR_SECONDS, gateway, utc - _LONGEST_WAIT_SECONDS, utc + HOUR_SECONDS),
        ).fetchone()
        most = gateway_ms(self._network)
        if sent + waiting + millis > most * share or not (
            is_awake or waiting + millis <= most * _FOR_SLEEPERS
        ):
            return False
        self._add(board, gateway, utc, millis, _WAITING)
        return True

    def _add(self, board: int, gateway: str, utc: int, millis: float, state: int) -> None:
        forgotten = utc - _LONGEST_WAIT_SECONDS
        self._db.run("DELETE FROM downlinks WHERE board = ? AND utc < ?", board, forgotten)
        row = board, gateway, utc, millis, state
        self._db.run("INSERT INTO downlinks VALUES (?, ?, ?, ?, ?)", *row)
