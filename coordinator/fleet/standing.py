"""How each node stands, and which of its boards speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.fleet.store import Store, Target
from coordinator.fleet.store.boards import Board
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
UNTIMED = "the node is unsure of the time; check wifi.ntp_host, or on LoRaWAN its downlinks"


@dataclass(frozen=True)
class Standing:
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
    """The last to be flashed or heard. But no rehearsal speaks for a node that has measured."""
    valid = [board for board in boards if not board.revoked_at]
    real = [board for board in valid if not board.rehearsal]
    if any(board.born and not board.is_outdated for board in real):
        return max(reversed(real), key=lambda board: max(board.heard_at, board.number))
    return valid[-1] if valid else None


def standings(store: Store) -> list[Standing]:
    return [
        _standing(name, store.target(name), present_board(store.boards.of(name)))
        for name in store.members()
    ]


def _standing(name: str, target: Target | None, board: Board | None) -> Standing:
    manifest = target.manifest if target else None
    number, strategy = (manifest.number, manifest.settings.strategy) if manifest else (None, "")
    if board is None:
        return Standing(name, strategy, number, None, None, None, None, "", "", not manifest)
    running = board.release >> 32
    is_on_it = not manifest or board.release == reports.release_field(
        manifest.number, manifest.name()
    )
    refusal = REFUSALS.get(board.refusal, f"reason {board.refusal}") if board.refusal else ""
    if board.is_outdated:
        refusal, is_on_it = OUTDATED, False
    elif not is_on_it and board.lacks(strategy):
        refusal = LACKING_ON_LORAWAN if board.network else LACKING
    elif not is_on_it and running >= (number or 0):
        refusal = STRANGE
    elif board.network and board.refusal == reports.INCOMPLETE:
        refusal = ""  # on LoRaWAN that is how a release comes
    elif board.clock == 0:
        refusal = refusal or UNTIMED
    return Standing(
        name,
        strategy,
        number,
        running or None,
        board.heard_at or None,
        board.battery_mv / 1000 or None,
        board.firmware,
        "rehearsal" if board.rehearsal else "real",
        refusal,
        is_on_it,
    )
