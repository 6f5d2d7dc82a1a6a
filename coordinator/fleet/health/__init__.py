"""What is wrong with each node. `status`, the service and a rollout all ask here."""

from dataclasses import dataclass

from coordinator.fleet.health import calls
from coordinator.fleet.health.neighbours import unlike_neighbours
from coordinator.fleet.health.problems import Kind, Problem
from coordinator.fleet.health.symptoms import Symptoms, symptoms_of
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.standing import present_boards, refusal_of
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from edge.protocol import reports

_REVOKED = Problem(
    Kind.OVERDUE,
    "its board was revoked, and none has taken its place",
    "flash a new one as this node, or run `leafcast revoke ID --retire`",
)


@dataclass(frozen=True)
class Health:
    """One node's problems, and the days that its battery has left."""

    problems: list[Problem]
    battery_days: int | None = None  # at the rate of the last two weeks, if it is falling


def diagnose(store: Store, settings: FleetSettings, now: int) -> dict[str, Health]:
    """Returns the health of each node that has been flashed, by name.

    `now` is in UTC seconds. A rehearsal is judged on its own clock.
    """
    boards, members = present_boards(store), store.members()
    posts = {name: each.post for name, each in members.items() if name in boards}
    symptoms = symptoms_of(store, settings, [(post, boards[name]) for name, post in posts.items()])
    deviations = {name: each.deviation for name, each in symptoms.items() if each.deviation}
    unlike, rehearsed = unlike_neighbours(deviations, posts), calls.rehearsed_time(boards.values())

    def health(board: Board, own: Symptoms) -> Health:
        has_radio = settings.wifi.ssid or board.network
        is_awaited = board.heard_at or (has_radio and not board.rehearsal)
        problems = [
            calls.overdue(board, own, rehearsed if board.rehearsal else now)
            if is_awaited
            else None,
            *own.problems,
            unlike.get(board.node),
            calls.clock_off(board, now),
            _refused(store, board),
        ]
        return Health(list(filter(None, problems)), own.battery_days)

    revoked = [name for name in members.keys() - boards.keys() if store.boards.of(name)]
    return dict.fromkeys(revoked, Health([_REVOKED])) | {
        name: health(boards[name], own) for name, own in symptoms.items()
    }


def fleet_time(store: Store, now: int) -> int:
    """Returns `now`, or the rehearsals' time in UTC seconds if only they have been heard."""
    boards = present_boards(store).values()
    is_real = any(board.heard_at and not board.rehearsal for board in boards)
    return now if is_real else calls.rehearsed_time(boards) or now


def _refused(store: Store, board: Board) -> Problem | None:
    if board.is_outdated or board.refusal == reports.INCOMPLETE:  # it goes on by itself
        return None
    cause, _, advice = refusal_of(store.aim(board.node), board).partition("; ")
    if not cause:
        return None
    return Problem(Kind.RELEASE_REFUSED, cause, advice or "deploy again, or roll back")
