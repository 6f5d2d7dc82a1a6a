"""Whether a node calls when it should, and knows the time."""

from collections.abc import Iterable
from statistics import median_low

from coordinator.fleet.health.problems import Kind, Problem, how_long, when
from coordinator.fleet.health.symptoms import Symptoms
from coordinator.fleet.store.boards import Board
from edge.units import DAY_SECONDS, HOUR_SECONDS

_CONTACT_SECONDS = 10
_OUTAGE_SECONDS = 6 * HOUR_SECONDS  # of Wi-Fi, that a streaming node may have unremarked
_CLOCK_SECONDS = 600  # a duty cycle may hold a frame back for minutes
_ERROR_HOLDS_SECONDS = 7 * DAY_SECONDS


def rehearsed_time(boards: Iterable[Board]) -> int:
    """Returns the UTC second that half of the rehearsals have reached; 0 if none has called."""
    return median_low([each.heard_at for each in boards if each.rehearsal and each.heard_at] or [0])


def overdue(board: Board, symptoms: Symptoms, now: int) -> Problem | None:
    """Returns a problem if the board has missed two checks.

    A node that streams over Wi-Fi is missed sooner.
    """
    patience = 2 * symptoms.check_seconds
    if not (board.network or board.rehearsal):
        patience = min(patience, max(2 * symptoms.report_seconds, _OUTAGE_SECONDS))
    last = board.heard_at - _clock_error(board) if board.heard_at else board.number
    silence = now - last
    if not last or silence <= patience + symptoms.delay_seconds + _CONTACT_SECONDS:
        return None
    if board.rehearsal:
        advice = "run its folder too, as the other rehearsals have gone on"
    elif board.network:
        advice = "check its power and its gateway, and that `leafcast serve` runs"
    else:
        advice = "check its power, and the Wi-Fi at its post"
    since = f"since {when(last)}" if board.heard_at else "since it was flashed"
    return Problem(Kind.OVERDUE, f"it has not called for {how_long(silence)}, {since}", advice)


def clock_off(board: Board, now: int) -> Problem | None:
    """Returns a problem if the board is unsure of the time, or over ten minutes off."""
    error = 0 if board.rehearsal else _clock_error(board) or max(board.heard_at - now, 0)
    if board.clock == 0:
        detail = "it is unsure of the time, or far ahead, so its readings wait in its log"
    elif abs(error) > _CLOCK_SECONDS:
        detail = f"its clock is {how_long(abs(error))} {'ahead' if error > 0 else 'behind'}"
    else:
        return None
    source = "its downlinks and its gateway's time" if board.network else "wifi.ntp_host"
    return Problem(Kind.CLOCK_OFF, detail, f"check {source}, and this computer's clock")


def _clock_error(board: Board) -> int:
    return board.clock_error * (board.heard_at - board.timed_at <= _ERROR_HOLDS_SECONDS)
