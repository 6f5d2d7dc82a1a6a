"""A step of retraining for a fleet on disk, as `leafcast retrain` and the service take it."""

from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from coordinator.errors import InputError
from coordinator.fleet import radios
from coordinator.fleet.folder import SETTINGS, Fleet, open_fleet
from coordinator.fleet.health import fleet_time
from coordinator.fleet.operations import connected, utc_now
from coordinator.fleet.releases import Issued
from coordinator.fleet.rollout import Rollout, is_due, model_in_force, timing_of
from coordinator.fleet.rollout.record import Record, latest
from coordinator.model.format import storage
from coordinator.model.model import Model
from coordinator.parallel import running_on
from coordinator.tables.counts.reading import read_counts

_LOCK = "retrain.lock"


def step(folder: Path, url: str | None, only_if_due: bool = False) -> Record | None:
    """Returns how the retraining stands, if that has changed or it was asked for."""
    with open_fleet(folder) as fleet, FileLock(folder / _LOCK, mode=0o600):
        store, before = fleet.store, latest(fleet.store)
        with connected(fleet, url) as (coordinator, _):  # not for the minutes that training takes
            coordinator.listen(utc_now())
            offered = coordinator.offered()

        def issue(model: Model, nodes: Sequence[str]) -> Issued:
            return radios.issue_to_fleet(fleet, model, utc_now(), nodes, offered)

        now = fleet_time(store, utc_now())
        if only_if_due and not is_due(store, fleet.settings, now):
            return None
        rollout = Rollout(store, fleet.settings, issue, lambda: read_counts(_earlier_counts(fleet)))
        # One worker leaves a core to the service, and no process behind if this one is killed.
        with running_on(1):
            changed = rollout.step(now)
        if changed:
            with connected(fleet, url) as (coordinator, _):
                coordinator.publish(store.chosen(changed))
        after = latest(store)
        is_news = not (before and after and before.note == after.note)
        return after if is_news or not only_if_due else None


def save_model(folder: Path, target: Path) -> None:
    """The one that most nodes run or are offered."""
    with open_fleet(folder) as fleet:
        if not (model := model_in_force(fleet.store)):
            raise InputError(f"{folder} holds no model; it keeps those that `deploy` is given")
        storage.save(model, target)


def check(fleet: Fleet) -> None:
    """Raises InputError now for what would fail when a retraining is due."""
    if fleet.settings.retraining.every_days:
        _earlier_counts(fleet)
        if model := model_in_force(fleet.store):
            timing_of(model)


def _earlier_counts(fleet: Fleet) -> list[Path]:
    """The fleet's readings alone would make the model forget the sites that have no node."""
    files = [fleet.file(name, "retraining.counts") for name in fleet.settings.retraining.counts]
    if not files:
        raise InputError(
            f"{fleet.folder / SETTINGS}: retraining needs the counts that the model was trained "
            'on; copy them beside it, and set retraining.counts = ["FILE.csv"]'
        )
    return files
