"""Looks at the fleet's health, and starts and ends the alerts."""

from collections.abc import Collection
from dataclasses import dataclass

from coordinator.fleet.folder import Fleet
from coordinator.fleet.health.alerts import SERVICE, Alerts, Key
from coordinator.fleet.health.problems import Kind, Problem, ServiceKind
from coordinator.fleet.overview import NodeRow, overview
from coordinator.fleet.rollout.record import Record, latest
from coordinator.fleet.settings import WIFI
from coordinator.plurals import number_of
from coordinator.progress import log
from edge.clock import LONGEST_RETRY_SECONDS
from edge.units import DAY_SECONDS

_BLIP_SECONDS = 60  # a broker may restart without an alert
_MOST_OUTDATED = 10


@dataclass(frozen=True)
class Snapshot:
    """The fleet as the service last saw it."""

    utc: int
    nodes: list[NodeRow]
    problems: list[Problem]  # the service's own
    is_connected: bool  # to every broker that it needs
    retraining: Record | None


class Outages:
    """Tracks when the service could not reach each radio's broker. Any thread may call it.

    The time from `down_since`, when the service last ran, to `now` counts as an outage of them all.
    All times are UTC seconds.
    """

    def __init__(self, down_since: int = 0, now: int = 0) -> None:
        self._away: dict[str, tuple[int, str]] = {}  # since when, and why
        self._ended: dict[str, tuple[int, int]] = {}  # the last one's start and end
        self._downtime = down_since, now

    def note(self, radio: str, cause: str | None, now: int) -> None:
        """Records that a radio's broker is away for this cause, or with None that it is back."""
        if cause:
            self._away[radio] = self._away.get(radio, (now, ""))[0], cause
        elif ended := self._away.pop(radio, None):
            self._ended[radio] = ended[0], now

    def keep_only(self, radios: Collection[str]) -> None:
        """Forgets the present outages of all radios but these, as no node uses them now."""
        for radio in {*self._away} - {*radios}:
            self._away.pop(radio, None)

    def excuses(self, radio: str, now: int) -> bool:
        """Returns whether an outage may explain the silence of a node on this radio.

        It still does for as long again as it lasted, up to a limit: a Wi-Fi node has backed off,
        and one on LoRaWAN does not know that nobody heard its check.
        """
        most = LONGEST_RETRY_SECONDS if radio == WIFI else DAY_SECONDS
        outages = self._downtime, self._ended.get(radio, (0, 0))
        return radio in self._away or any(
            now < end + min(end - start, most) for start, end in outages
        )

    def longest(self) -> tuple[int, str] | None:
        """Returns the start and the cause of the oldest outage that still lasts, if any."""
        return min(list(self._away.values()), default=None)


class Watch:
    """Turns the problems of the nodes and of the service into alerts, look by look."""

    def __init__(self, outages: Outages) -> None:
        self._outages = outages
        self._contacts: dict[str, int | None] = {}
        self.webhook_trouble = ""  # shown, but not an alert, as no alert can be posted

    def look(self, fleet: Fleet, now: int) -> Snapshot:
        """Starts and ends alerts as of the UTC second `now`, and returns the fleet's state."""
        alerts, nodes = Alerts(fleet.store), overview(fleet, now)
        before, outage = alerts.standing(), self._outages.longest()
        problems = {(row.node_id, each.kind): each for row in nodes for each in row.problems}
        excused = {(row.node_id, Kind.OVERDUE) for row in nodes if self._may_yet_call(row, now)}
        held = _files_held(nodes, alerts, now) | (problems.keys() & excused)
        alerts.of_nodes(problems, held, now)
        self._contacts = {row.node_id: row.last_contact_utc for row in nodes}
        if not outage:
            alerts.of_service(ServiceKind.BROKER_AWAY, None, now)
        elif now - outage[0] >= _BLIP_SECONDS:
            cause, _, advice = outage[1].partition("; ")
            away = Problem(ServiceKind.BROKER_AWAY, cause, advice or "check the broker")
            alerts.of_service(away.kind, away, now)
        standing = alerts.standing()
        for node, kind in standing.keys() ^ before.keys():
            problem = standing.get((node, kind))
            log.warning(f"{node or 'service'}: {kind}: {problem.detail if problem else 'over'}")
        own = [problem for (node, _), problem in standing.items() if node == SERVICE]
        own = [problem for problem in own if problem.kind != Kind.FIRMWARE_OUTDATED]
        if trouble := self.webhook_trouble:
            advice = "check it in fleet.toml; the alerts wait until it takes them"
            own.append(Problem(ServiceKind.WEBHOOK_FAILING, trouble, advice))
        return Snapshot(now, nodes, own, not outage, latest(fleet.store))

    def _may_yet_call(self, row: NodeRow, now: int) -> bool:
        """Returns whether a node that seems overdue should raise no alert yet.

        Rehearsals race each other, so one counts as behind only once it has stopped.
        """
        is_moving = self._contacts.get(row.node_id, -1) != row.last_contact_utc
        return is_moving or self._outages.excuses(row.radio, now)


def _files_held(nodes: list[NodeRow], alerts: Alerts, now: int) -> set[Key]:
    """Returns the nodes' alerts about outdated firmware that must neither start nor end now.

    An update that is only offered has ended nothing. Where many nodes differ, this raises one alert
    for them all.
    """
    kind = Kind.FIRMWARE_OUTDATED
    differing = [row for row in nodes if row.files in ("differ", "needs cable")]
    offered = [row for row in nodes if row.files == "offered"]
    if is_many := len(differing) > _MOST_OUTDATED or (SERVICE, kind) in alerts.standing():
        detail = f"the files of {number_of(len(differing), 'node')} differ from the fleet's"
        advice = "run `leafcast deploy --firmware`, which also names those that need a cable"
        problem = Problem(kind, detail, advice)
        alerts.of_service(kind, problem if len(differing + offered) > _MOST_OUTDATED else None, now)
    return {(row.node_id, kind) for row in offered + differing * is_many}
