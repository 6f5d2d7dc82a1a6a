"""How each node's files stand."""

from dataclasses import dataclass

from coordinator.fleet.folder import Fleet
from coordinator.fleet.standing import present_boards


@dataclass(frozen=True)
class Files:
    state: str
    detail: str
    advice: str
    finished: bool


def file_standings(fleet: Fleet) -> dict[str, Files]:
    old = {name for name, board in present_boards(fleet.store).items() if board.is_outdated}
    outdated = Files("needs cable", "its firmware is old", "flash the node", True)
    return {
        name: outdated if name in old else Files("", "", "", True) for name in fleet.store.members()
    }
