"""How each node stands, and which of its boards speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.fleet.store import Aim, Store
from coordinator.fleet.store.boards import Board, release_number
from edge.protocol import reports

REFUSALS = {
    reports.SIGNATURE: "the manifest's signature is wrong",
    reports.REPLAY: "the manifest is older than the node's release",
    reports.INCOMPLETE: "the transfer is incomplete; the node will try again",
    reports.UNKNOWN_FORMAT: (
        "the firmware is too old or lacks the strategy; "
        "run `leafcast deploy --firmware`, or on LoRaWAN flash the node"
    ),
    reports.SELF_CHECK: "an expert failed its self-check",
    reports.NO_ROOM: "the node has no room for this release",
    reports.TOO_LARGE: "the node had no room for this release; deploy smaller experts, or flash it",
    reports.NO_BASE: "it lacks the release that a difference was made from; it gets the whole",
}
OUTDATED = "its firmware is old, and takes no release; flash the node"
LACKING = "its board lacks this version of the strategy; run `leafcast deploy --firmware`"
LACKING_ON_LORAWAN = "its board lacks this version of the strategy; flash the node"
STRANGE = "it runs a release that this store does not know; deploy again"


@dataclass(frozen=True)
class Standing:
    """The release that one node should run, and what its board last said of itself."""

    node: str
    strategy: str  # of the target
    target: int | None
    release: int | None
    last_contact_utc: int | None
    battery_volts: float | None
    firmware: int | None
    board: str  # real, or a rehearsal
    refusal: str
    finished: bool


def present_board(boards: Sequence[Board]) -> Board | None:
    """Returns the one of a node's boards that speaks for it, or None if all are revoked.

    It is the last to be flashed or heard. But no rehearsal speaks for a node that has measured.
    """
    valid = [board for board in boards if not board.revoked_at]
    real = [board for board in valid if not board.rehearsal]
    if any(board.born and not board.is_outdated for board in real):
        return max(reversed(real), key=lambda board: max(board.heard_at, board.number))
    return valid[-1] if valid else None


def present_boards(store: Store) -> dict[str, Board]:
    """Returns by node the board that speaks for it, for the nodes that have one."""
    boards: dict[str, list[Board]] = {}
    for board in store.boards.all():
        boards.setdefault(board.node, []).append(board)
    return {name: found for name, own in boards.items() if (found := present_board(own))}


def standings(store: Store) -> list[Standing]:
    """Returns the standing of each node that is not retired."""
    boards = present_boards(store)
    return [_standing(name, store.aim(name), boards.get(name)) for name in store.members()]


def refusal_of(aim: Aim | None, board: Board) -> str:
    """Returns why a board is not on its target, if it has said so or cannot get there."""
    if board.is_outdated:
        return OUTDATED
    if aim and board.release != aim.field:
        if board.lacks(aim.strategy):
            return LACKING_ON_LORAWAN if board.network else LACKING
        if release_number(board.release) >= aim.number:
            return STRANGE
    if board.network and board.refusal == reports.INCOMPLETE:
        return ""  # on LoRaWAN that is how a release comes
    return REFUSALS.get(board.refusal, f"reason {board.refusal}") if board.refusal else ""


def _standing(name: str, aim: Aim | None, board: Board | None) -> Standing:
    number, strategy = (aim.number, aim.strategy) if aim else (None, "")
    if board is None:
        return Standing(name, strategy, number, None, None, None, None, "", "", not aim)
    return Standing(
        name,
        strategy,
        number,
        release_number(board.release) or None,
        board.heard_at or None,
        board.battery_mv / 1000 or None,
        board.firmware,
        "rehearsal" if board.rehearsal else "real",
        refusal_of(aim, board),
        not board.is_outdated and (not aim or board.release == aim.field),
    )
