"""What a board has said of its update."""

from dataclasses import dataclass

from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.updates import Update
from edge.protocol import updates
from edge.protocol.signing import Signer


@dataclass(frozen=True)
class Failure:
    """Why a board is not on an update."""

    cause: int  # of edge.protocol.updates
    is_final: bool  # else the node tries again by itself
    reason: str  # in the node's words


def note_failure(board: Board, frame: bytes) -> None:
    """Notes on a board the failed update that its frame reports.

    Raises ValueError for a frame that the board did not seal.
    """
    (number, cause, is_final, highest, bytecode), reason = updates.read_failure(
        Signer(board.key), frame
    )
    if not (0 <= highest < 2**62 and 0 <= bytecode < 2**32):  # the store could not hold it
        raise ValueError("not a failure")
    board.update_failure = number, cause, bool(is_final), reason
    board.highest_update = max(board.highest_update, highest)
    if cause == updates.OTHER_BYTECODE:
        board.bytecode = bytecode


def note_files(store: Store, board: Board) -> None:
    """Notes which of the user's strategies a board has, now that it reports another stamp."""
    if contents := store.updates.contents(board.files):
        board.flashed_strategies = contents.strategies


def is_awaited(update: Update | None, board: Board | None) -> bool:
    """Returns whether the update is for this board, which has not yet confirmed it."""
    return bool(update and board and update.board == board.id and board.update < update.number)


def failure_of(update: Update, board: Board) -> Failure | None:
    """Returns the failure that a board has reported of this update, if any.

    An offer that was forged has no number, so that failure counts for any update.
    """
    if not board.update_failure or board.update_failure[0] not in (0, update.number):
        return None
    return Failure(*board.update_failure[1:])
