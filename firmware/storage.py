"""A node's storage: files in one folder, and the board's memory that outlasts sleep."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware.boards import Board

_UNFINISHED = "unfinished"
_NAME_FOLLOWS = b"appended:"
_NO_ROOM, _END = 28, 2


class Files:
    def __init__(self, folder: str, board: "Board") -> None:
        self._folder = folder
        self._board = board
        self._appended = b""

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None:
        try:
            with open(self._path(name), "rb") as file:
                size = size or file.seek(0, _END) - start  # one allocation, not a growing one
                file.seek(start)
                return file.read(max(size, 0))
        except OSError:
            return None

    def size(self, name: str) -> int:
        try:
            return os.stat(self._path(name))[6]
        except OSError:
            return 0

    def write(self, name: str, data: bytes) -> None:
        """On littlefs, a power cut during a rename leaves the old file or the new."""
        self._put(_UNFINISHED, "wb", data)
        os.rename(self._path(_UNFINISHED), self._path(name))

    def append(self, name: str, data: bytes) -> None:
        """littlefs shows what was added only once the file is closed."""
        self._put(name, "ab", data)
        self._appended = name.encode()

    def last_appended(self) -> str:
        return self._appended.decode()

    def remove(self, name: str) -> None:
        try:
            os.remove(self._path(name))
        except OSError:
            pass

    def names(self) -> list[str]:
        return os.listdir(self._folder)

    def remember(self, data: bytes) -> None:
        """A node reads no further than it wrote, so a name can follow."""
        self._board.remember(data + _NAME_FOLLOWS + self._appended)

    def recall(self) -> bytes | None:
        data = self._board.recall()
        if data and (at := data.rfind(_NAME_FOLLOWS)) >= 0:
            self._appended = data[at + len(_NAME_FOLLOWS) :]
        return data

    def _put(self, name: str, mode: str, data: bytes) -> None:
        with open(self._path(name), mode) as file:
            if file.write(data) != len(data):
                raise OSError(_NO_ROOM)

    def _path(self, name: str) -> str:
        return self._folder + "/" + name
