"""A node's storage: files in one folder, and the board's memory that outlasts sleep."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware.boards import Board

_UNFINISHED = "unfinished"


class Files:
    def __init__(self, folder: str, board: "Board") -> None:
        self._folder = folder
        self._board = board

    def read(self, name: str) -> bytes | None:
        try:
            with open(self._path(name), "rb") as file:
                return file.read(os.stat(self._path(name))[6])  # one allocation, not a growing one
        except OSError:
            return None

    def write(self, name: str, data: bytes) -> None:
        """On littlefs, a power cut during a rename leaves the old file or the new."""
        with open(self._path(_UNFINISHED), "wb") as file:
            if file.write(data) != len(data):
                raise OSError("no room")
        os.rename(self._path(_UNFINISHED), self._path(name))

    def remove(self, name: str) -> None:
        try:
            os.remove(self._path(name))
        except OSError:
            pass

    def names(self) -> list[str]:
        return os.listdir(self._folder)

    def remember(self, data: bytes) -> None:
        self._board.remember(data)

    def recall(self) -> bytes | None:
        return self._board.recall()

    def _path(self, name: str) -> str:
        return self._folder + "/" + name
