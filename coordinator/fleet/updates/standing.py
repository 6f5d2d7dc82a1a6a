"""Whether each node's files are the fleet's, and how its update has fared."""

import re
from dataclasses import dataclass, replace
from functools import cache, partial

from coordinator.errors import InputError, some
from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.inventory import USERS, Inventory
from coordinator.fleet.folder import SETTINGS, Fleet
from coordinator.fleet.standing import present_boards
from coordinator.fleet.store import Post
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.updates import LOGIN_BITS, Update
from coordinator.fleet.updates.outcomes import Failure, failure_of, is_awaited
from edge.protocol import updates

_DEPLOY = "run `leafcast deploy --firmware`"
_FLASH = "connect the board, and run `leafcast flash`"
_MEND = f"mend that, and {_DEPLOY}"
_BY_ITSELF = f"the node tries again by itself; to start afresh, {_DEPLOY}"
# By cause: what happened, and what to do once the node has given up.
_FAILURES = {
    updates.FORGED: ("the offer on the broker is not signed for this board", _DEPLOY),
    updates.OLDER: ("it has seen a later update than this store knows", f"{_DEPLOY} again"),
    updates.PARTS_MISSING: ("", f"{_DEPLOY}; if it stays, let nodes read `@files/#` on the broker"),
    updates.OTHER_BYTECODE: ("", _FLASH),
    updates.NO_FLASH: ("", f"send smaller files, or free some flash and {_FLASH}"),
    updates.UNABLE: ("it could not take the update", f"{_DEPLOY} again, or {_FLASH}"),
    updates.RAISED: ("the trial failed", _MEND),
    updates.HUNG: ("the trial hung", f"look for an endless loop or a long wait, and {_DEPLOY}"),
    updates.UNREACHED: (
        "the trial did not get through",
        f"check [wifi] and [broker] in fleet.toml, and {_DEPLOY}",
    ),
    updates.CUT_SHORT: (
        "a power cut or a reset ended the trial",
        f"check the battery, and {_DEPLOY}",
    ),
}


@dataclass(frozen=True)
class Files:
    """How one node's files stand."""

    state: str  # current, differ, offered, went back, refused, needs cable; empty with no board
    detail: str  # what is wrong; empty when all is well, or merely on its way
    advice: str  # what to do about it; empty when detail is
    finished: bool  # False only while a `deploy --firmware` to it is unconfirmed


def file_standings(fleet: Fleet) -> dict[str, Files]:
    """Returns how the files of each node stand, by name, for all that are not retired.

    It reads the fleet's files anew, and compiles nothing.
    """
    store, judge = fleet.store, _Judge(fleet)
    boards, offered = present_boards(store), store.updates.all()
    return {
        name: judge.files(member.post, boards.get(name), offered.get(name))
        for name, member in store.members().items()
    }


def obstacle(board: Board, network: str) -> str:
    """Returns why no update can reach a board by radio, or "" if one can.

    `network` is the LoRaWAN network that the node is listed on, or empty for Wi-Fi.
    """
    if board.network:
        return "LoRaWAN carries no files"
    if board.is_outdated or not board.files:
        return "its firmware is too old to take files by radio"
    if network:
        return "it was flashed for Wi-Fi, and is now listed on LoRaWAN"
    return "it was flashed with no radio" * board.is_offline


class _Judge:
    """Works out once whatever nodes share."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._inventory = cache(partial(Inventory, fleet))
        self._changes = cache(self._changed_names)

    def files(self, post: Post, board: Board | None, update: Update | None) -> Files:
        if not board:
            return Files("", "", "", True)
        if not (update and is_awaited(update, board)):
            return self._compared(post, board, board.files)
        if failure := failure_of(update, board):
            return self._failed(post, failure)
        found = self._compared(post, board, update.stamp)
        if found.state == "current":
            return Files("offered", found.detail, found.advice, False)
        return replace(found, finished=False)

    def _compared(self, post: Post, board: Board, stamp: int) -> Files:
        try:
            network = self._fleet.settings.network_of(post)
        except InputError as error:
            problem, _, remedy = str(error).partition("; ")
            return Files("differ", problem, remedy, True)
        inventory = self._inventory(network)
        problems = "; ".join(inventory.lacking + inventory.faulty)
        if (wanted := inventory.stamp(post)) == stamp:
            if board.flashed_boot not in ("", inventory.boot):
                detail = "main.py or recovery.py differs, and no update replaces those"
                return Files("needs cable", detail, _FLASH, True)
            return Files("current", problems, _MEND * bool(problems), True)
        has_other_login = bool((wanted - stamp) % 2**LOGIN_BITS)
        detail = problems or self._changes(inventory, stamp >> LOGIN_BITS, has_other_login)
        if why := obstacle(board, network):
            return Files("needs cable", f"{detail}; {why}" if stamp else why, _FLASH, True)
        return Files("differ", detail, _MEND if problems else _DEPLOY, True)

    def _changed_names(self, inventory: Inventory, shared: int, has_other_login: bool) -> str:
        if not (contents := self._fleet.store.updates.contents(shared << LOGIN_BITS)):
            return "it runs files that this store does not know"
        differing = {name for name, _ in contents.digests.items() ^ inventory.digests.items()}
        users = sorted(name.removeprefix(USERS) for name in differing if name.startswith(USERS))
        ours = sorted(name for name in differing if not name.startswith(USERS))
        users = [f"its copy of {name}" if name == SETTINGS else name for name in users]
        names = [*users, *["its login"] * has_other_login, *ours]
        return f"{some(names)} {'differs' if len(names) == 1 else 'differ'} from the fleet's"

    def _failed(self, post: Post, failure: Failure) -> Files:
        what, advice = _FAILURES.get(failure.cause, (f"reason {failure.cause}", _DEPLOY))
        # It reaches the page and the webhook, and an error may quote a password or a key.
        reason, settings = re.sub("[0-9a-f]{24,}", "...", failure.reason), self._fleet.settings
        for secret in filter(
            None, (settings.wifi.password, settings.broker.password, post.password)
        ):
            reason = reason.replace(secret, "...")
        for path, name in image.own_files(self._fleet).items():
            reason = reason.replace(path, name)
        has_gone_back = failure.cause >= updates.RAISED
        return Files(
            "went back" if has_gone_back else "refused",
            ": ".join(filter(None, (what, reason))),
            _BY_ITSELF if has_gone_back and not failure.is_final else advice,
            False,
        )
