"""Retrains a fleet on a schedule, and moves the result through it in stages.

The service and the simulator both call `Rollout.step`. Each step is one transaction, and needs no
broker: what it offers is in the store, from where the coordinator publishes it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import ceil

import pandas as pd

from coordinator.advice import PER_BY_IMPORT, reworded
from coordinator.errors import InputError, some
from coordinator.fleet.health import diagnose
from coordinator.fleet.health.problems import Kind
from coordinator.fleet.releases import Issued, roll_back
from coordinator.fleet.rollout import evidence
from coordinator.fleet.rollout.record import Record, Stage, latest, save
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.standing import present_boards
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import release_number
from coordinator.model.model import Model, TimeBase
from coordinator.model.retraining import retrain
from coordinator.plurals import number_of
from coordinator.progress import quietly
from edge.protocol.signing import digest
from edge.units import DAY_SECONDS, HOUR_SECONDS

LOOK_SECONDS = 3 * HOUR_SECONDS
_SHORTEST_TEST, _LONGEST_TEST = pd.Timedelta(hours=12), pd.Timedelta(days=2)
_TRIAL_SECONDS, _LONGEST_TRIAL_SECONDS = 2 * DAY_SECONDS, 14 * DAY_SECONDS
_FIRST_SHARE, _FEWEST_FIRST, _MOST_FIRST, _MOST_WATCHED = 0.05, 3, 50, 500
_WORSE = {Stage.FIRST: 1.25, Stage.ALL: 1.1}  # times the old error; a few nodes' is noisier
_FAILING_SHARE = 0.1
_FAILURES = {Kind.OVERDUE, Kind.RESETS, Kind.RELEASE_REFUSED}
_UNFIT = {Kind.STUCK, Kind.UNMEASURED, Kind.CLOCK_OFF}  # whose readings test nothing


def is_due(store: Store, settings: FleetSettings, now: int) -> bool:
    """Returns whether `Rollout.step` may have something to do at the UTC second `now`.

    A rollout that is under way is seen through, even if retraining has been switched off.
    """
    last, every = latest(store), (settings.retraining.every_days or 0) * DAY_SECONDS
    if last and last.is_open:
        return abs(now - last.looked) >= LOOK_SECONDS
    if last and last.started <= now:
        wait = min(every, DAY_SECONDS) if last.stage == Stage.TOO_FEW else every
        return bool(every) and now >= last.started + wait
    born = [60 * board.born for board in present_boards(store).values() if board.born]
    return bool(every and born) and now >= min(born) + every


def model_in_force(store: Store) -> Model | None:
    """Returns the stored model that most nodes' targets take their own expert from."""
    targets = filter(None, map(store.target, store.members()))
    name = store.models.behind(Counter(each.manifest.experts[0][0] for each in targets))
    return store.models.get(name) if name else None


def timing_of(model: Model) -> TimeBase:
    """Returns a model's timing, or raises InputError, as one without time is not retrained."""
    if not model.timing:
        raise InputError("only a model with time is retrained; deploy one, or unset every_days")
    return model.timing


class Rollout:
    """Retrains a fleet's model, tries it at a few nodes, and then spreads or withdraws it.

    `issue` records a release for some nodes. `earlier` reads the user's own counts.
    """

    def __init__(
        self,
        store: Store,
        settings: FleetSettings,
        issue: Callable[[Model, Sequence[str]], Issued],
        earlier: Callable[[], pd.DataFrame],
    ) -> None:
        self._store, self._settings = store, settings
        self._issue, self._earlier = issue, earlier

    def step(self, now: int) -> list[str]:
        """Judges the release on trial, or else retrains. Returns the nodes with a new target."""
        last = latest(self._store)
        return self._judge(last, now) if last and last.is_open else self._begin(now)

    def _begin(self, now: int) -> list[str]:
        store, seen = self._store, self._store.last_change()
        if not (old := model_in_force(store)):
            raise InputError("the fleet holds no model to retrain; run `leafcast deploy MODEL`")
        known_until = pd.Timestamp(timing_of(old).last_time)
        problems, readings = self._problems(now), evidence.for_training(store, old, now)
        unseen = readings["time"][readings["time"] > known_until]
        # Up to where half of the nodes have reported, as each confirms its day at another hour.
        end = unseen.groupby(readings["node_id"]).max().median()
        if unseen.empty or (span := end - unseen.min()) < 2 * _SHORTEST_TEST:
            note = "under a day of readings is new to the model; silent nodes send none"
            return self._close(Record(now, Stage.TOO_FEW, note))
        cut = end - max(_SHORTEST_TEST, min(span / 3, _LONGEST_TEST))
        is_fit = readings["node_id"].isin(_sound(problems))
        if (test := readings[(readings["time"] > cut) & is_fit]).empty:
            return self._close(Record(now, Stage.TOO_FEW, "no sound node has recent readings"))
        counts = evidence.joined(old, self._earlier(), readings)
        del readings
        counts = counts[counts["time"] <= cut]
        with quietly(), reworded({"--from": "fleet's", **PER_BY_IMPORT}):
            new = retrain(old, counts)
            ratio = evidence.error_ratio(new, old, test)
        tested = f"on the last readings, which it had not seen, its error is {_versus(ratio)}"
        if not ratio < 1:
            return self._close(Record(now, Stage.NO_BETTER, f"the new model is not sent: {tested}"))
        first = _first_nodes(old, new, test)
        with store.transaction():
            if store.last_change() != seen:
                return []  # an operator has deployed meanwhile, so the next step starts from that
            names = store.models.remember(old), store.models.remember(new)
            issued = self._offer(new, first)
            note = f"release {issued.number} is on trial at {some(first)}: {tested}"
            save(store, Record(now, Stage.FIRST, note, *names, first, [issued.number], now, now))
        return issued.changed

    def _judge(self, record: Record, now: int) -> list[str]:
        store, seen = self._store, self._store.last_change()
        old, new = store.models.get(record.old), store.models.get(record.new)
        nodes, name = self._untouched(record, record.nodes), f"release {record.numbers[-1]}"
        if not (old and new and nodes):
            note = f"{name} was overruled by a deploy or a rollback"
            return self._close(replace(record, stage=Stage.OVERRULED, note=note))
        problems = self._problems(now)
        is_sound, cause = self._verdict(record, old, new, nodes, problems, now)
        with store.transaction():
            if store.last_change() != seen:
                return []
            if is_sound is None:
                return self._close(replace(record, looked=now))
            if not is_sound:
                return self._withdraw(record, f"{name} was withdrawn: {cause}", now)
            if record.stage == Stage.ALL:
                return self._close(replace(record, stage=Stage.KEPT, note=f"{name} stays: {cause}"))
            everyone = self._untouched(record, list(store.members()))
            issued = self._offer(new, everyone)
            sound = _sound(problems) & {*nodes, *issued.changed}
            record.nodes = _shuffled(sound, record.new)[:_MOST_WATCHED] or nodes
            record.numbers += [issued.number] * bool(issued.changed)
            record.note = f"release {issued.number} has gone to all nodes, and is watched: {cause}"
            self._close(replace(record, stage=Stage.ALL, since=now, looked=now))
        return issued.changed

    def _verdict(
        self,
        record: Record,
        old: Model,
        new: Model,
        nodes: list[str],
        problems: dict[str, set[str]],
        now: int,
    ) -> tuple[bool | None, str]:
        """Whether the watched nodes do well, and why; None while it is too early to say."""
        store, is_first = self._store, record.stage == Stage.FIRST
        failing = [name for name in nodes if problems.get(name, set()) & _FAILURES]
        if len(failing) >= max(1 if is_first else 2, _FAILING_SHARE * len(nodes)):
            if _is_an_outage(problems, nodes):
                return None, ""
            kinds = sorted(set().union(*(problems[name] & _FAILURES for name in failing)))
            return False, f"{some(failing)} now show {', '.join(kinds)}"
        every = (self._settings.retraining.every_days or 7) * DAY_SECONDS
        enough = pd.Timedelta(seconds=min(_TRIAL_SECONDS, every / 3))
        boards = present_boards(store)
        running = [
            name
            for name in nodes
            if name in boards
            and release_number(boards[name].release) in record.numbers
            and not problems.get(name, set()) & _UNFIT
        ]
        readings = evidence.after(store, old, running, record.since)
        times = readings.groupby("node_id")["time"]
        is_last_call = now - record.since >= _LONGEST_TRIAL_SECONDS
        reporting = len(nodes) if is_first else times.ngroups  # the rest may be silent ones
        has_lasted = ((times.max() - times.min()) >= enough).sum()
        if not is_last_call and 2 * has_lasted < max(reporting, 1):
            return None, ""
        if readings.empty:
            return not is_first, "no node that runs it has sent readings"
        with quietly():
            ratio = evidence.error_ratio(new, old, readings)
        cause = f"at {number_of(times.ngroups, 'node')} its error since is {_versus(ratio)}"
        return ratio <= _WORSE[record.stage], cause

    def _withdraw(self, record: Record, note: str, now: int) -> list[str]:
        store, changed = self._store, []
        for number in sorted({*record.numbers}, reverse=True):  # the first nodes may have had two
            targets = ((name, store.target(name)) for name in store.members())
            if ours := [name for name, it in targets if it and it.undo and it.origin == number]:
                changed += self._marked(roll_back(store, now, ours)).changed
        store.models.forget(record.new)
        self._close(replace(record, stage=Stage.WITHDRAWN, note=note))
        return list(dict.fromkeys(changed))

    def _offer(self, model: Model, nodes: Sequence[str]) -> Issued:
        return self._marked(self._issue(model, nodes))

    def _marked(self, issued: Issued) -> Issued:
        """As published, so that if this process is killed now, the next sweep publishes it."""
        for name in issued.changed:
            self._store.mark_published(name, issued.number)
        return issued

    def _untouched(self, record: Record, nodes: list[str]) -> list[str]:
        """Those that no operator has given another release since."""
        store, members = self._store, self._store.members()
        return [
            name
            for name in nodes
            if name in members
            and max(store.target_numbers(name, 1), default=0) <= record.numbers[-1]
        ]

    def _problems(self, now: int) -> dict[str, set[str]]:
        healths = diagnose(self._store, self._settings, now)
        return {name: {each.kind for each in own.problems} for name, own in healths.items()}

    def _close(self, record: Record) -> list[str]:
        save(self._store, record)
        return []


def _sound(problems: dict[str, set[str]]) -> set[str]:
    """The nodes that can test a release: they have a board, and no fault that it could be given."""
    return {name for name, kinds in problems.items() if not kinds & (_FAILURES | _UNFIT)}


def _is_an_outage(problems: dict[str, set[str]], watched: list[str]) -> bool:
    """Whether most of the other nodes are silent too."""
    others = [Kind.OVERDUE in problems[name] for name in problems.keys() - {*watched}]
    return len(others) >= len(watched) and 2 * sum(others) > len(others)


def _first_nodes(old: Model, new: Model, readings: pd.DataFrame) -> list[str]:
    """A few whose expert changes and whose readings can tell; others each time."""
    nodes = readings.drop_duplicates("node_id", keep="last")
    leaves = new.tree.route(new.positions(nodes)).tolist()
    changing = [
        name
        for name, leaf in zip(nodes["node_id"], leaves, strict=True)
        if new.experts[leaf] != old.experts[leaf]
    ]
    count = min(max(ceil(_FIRST_SHARE * len(nodes)), _FEWEST_FIRST), _MOST_FIRST, len(nodes) // 2)
    return _shuffled(changing, str(readings["time"].max()))[: max(count, 1)]


def _shuffled(names: Iterable[str], seed: str) -> list[str]:
    return sorted(set(names), key=lambda name: digest(f"{seed} {name}".encode()))


def _versus(ratio: float) -> str:
    return f"{ratio:.2f} times the old one's"
