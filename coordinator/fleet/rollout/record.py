"""One retraining and its way through the fleet, as the store keeps it."""

from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import TypeAdapter

from coordinator.fleet.store import Store


class Stage(StrEnum):
    """How far a rollout has come, or how it ended."""

    FIRST = "first"  # on trial at a few nodes
    ALL = "all"  # at all, and still watched
    KEPT = "kept"
    WITHDRAWN = "withdrawn"
    OVERRULED = "overruled"  # by an operator's own deploy or rollback
    NO_BETTER = "no_better"
    TOO_FEW = "too_few"  # readings


@dataclass
class Record:
    """The state of one rollout, which carries it from one step to the next."""

    started: int  # times are UTC seconds, on the rehearsal's clock in a rehearsal
    stage: Stage
    note: str  # for the operator
    old: str = ""  # the models' names
    new: str = ""
    nodes: list[str] = field(default_factory=list)  # that are watched
    numbers: list[int] = field(default_factory=list)  # of its releases
    since: int = 0  # when the stage began
    looked: int = 0

    @property
    def is_open(self) -> bool:
        """Whether the release is still being watched, and so may yet be withdrawn."""
        return self.stage in (Stage.FIRST, Stage.ALL)


_FORMAT = TypeAdapter(Record)


def latest(store: Store) -> Record | None:
    """Returns the most recent rollout, or None if there has been none."""
    text = store.db.one("SELECT record FROM rollouts ORDER BY rowid DESC LIMIT 1")
    return _FORMAT.validate_json(text) if text else None


def save(store: Store, record: Record) -> None:
    """Stores a rollout, in place of any that started at the same second."""
    store.db.run(
        "INSERT OR REPLACE INTO rollouts VALUES (?, ?)", record.started, _FORMAT.dump_json(record)
    )
