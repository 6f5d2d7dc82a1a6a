"""Each problem's start and end, kept in the store until the webhook has been told of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from coordinator.fleet.health.problems import Problem
from coordinator.fleet.store import Store

SERVICE = ""  # in place of a node's name
STARTED, ENDED = "started", "ended"
Key = tuple[str, str]  # the node and the kind


@dataclass(frozen=True)
class Alert:
    """The news that a problem has started or ended, as the webhook is told it."""

    number: int  # these two are the same for its start and its end
    started: int
    node: str
    problem: Problem
    state: str
    utc: int


class Alerts:
    """The store's table of problems that stand, or whose end has not yet been told."""

    def __init__(self, store: Store) -> None:
        self._db = store.db

    def standing(self) -> dict[Key, Problem]:
        """Returns the problems that have not ended, by node and kind, oldest first."""
        query = "SELECT node, kind, detail, advice FROM alerts WHERE NOT ended ORDER BY number"
        return {(node, row[0]): Problem(*row) for node, *row in self._db.run(query)}

    def of_nodes(self, problems: Mapping[Key, Problem], held: Collection[Key], now: int) -> None:
        """Starts and ends the nodes' alerts, so that they match `problems`.

        `problems` must be all that the nodes have now. Those that are `held` neither start nor end.
        """
        standing = {key for key in self.standing() if key[0] != SERVICE}
        starting = {key: each for key, each in problems.items() if key not in standing}
        self._change(
            {key: each for key, each in starting.items() if key not in held},
            standing - {*problems, *held},
            now,
        )

    def of_service(self, kind: str, problem: Problem | None, now: int) -> None:
        """Starts the service's own alert of this kind, or ends it if `problem` is None."""
        key = SERVICE, kind
        if (key in self.standing()) != bool(problem):
            self._change({key: problem} if problem else {}, [key] * (not problem), now)

    def next_untold(self) -> Alert | None:
        """Returns the oldest alert that is still to be told. A start precedes its end."""
        query = (
            "SELECT number, started, node, kind, detail, advice, told, "
            "iif(told, ended, started) AS utc FROM alerts "
            "WHERE NOT told OR ended ORDER BY utc, number LIMIT 1"
        )
        if not (row := self._db.run(query).fetchone()):
            return None
        number, started, node, *problem, told, utc = row
        return Alert(number, started, node, Problem(*problem), ENDED if told else STARTED, utc)

    def mark_told(self, alert: Alert) -> None:
        """Records that the webhook took this alert. A problem whose end is told is deleted."""
        change = "DELETE FROM alerts" if alert.state == ENDED else "UPDATE alerts SET told = 1"
        self._db.run(f"{change} WHERE number = ?", alert.number)

    def forget_ended(self) -> None:
        """Deletes the problems that have ended, for a fleet that has no webhook.

        Those that still stand are told to a webhook that is set later.
        """
        if self._db.one("SELECT 1 FROM alerts WHERE ended"):
            self._db.run("DELETE FROM alerts WHERE ended")

    def _change(self, starting: Mapping[Key, Problem], ending: Collection[Key], now: int) -> None:
        if starting or ending:
            with self._db.transaction():
                self._db.run_each(
                    "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, 0, 0)",
                    [(*key, each.detail, each.advice, now) for key, each in starting.items()],
                )
                self._db.run_each(
                    "UPDATE alerts SET ended = ? WHERE node = ? AND kind = ? AND NOT ended",
                    [(now, *key) for key in ending],
                )
