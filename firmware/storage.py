"""A node's storage: files in one folder, and the board's memory that outlasts sleep."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware.boards import Board

_UNFINISHED = "unfinished"
_NAME_FOLLOWS = b"appended:"
_NO_ROOM, _END = 28, 2


class Files:
    """The `Storage` of edge/parts.py, on a board's file system."""

    def __init__(self, folder: str, board: "Board") -> None:
        self._folder = folder
        self._board = board
        self._appended = b""

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes | None:
        """Return up to `size` bytes from byte `start`, or all the rest; None on any OSError."""
        try:
            with open(self._path(name), "rb") as file:
                size = size or file.seek(0, _END) - start  # one allocation, not a growing one
                file.seek(start)
                return file.read(max(size, 0))
        except OSError:
            return None

    def size(self, name: str) -> int:
        """Return the file's length in bytes, or 0 if there is no such file."""
        try:
            return os.stat(self._path(name))[6]
        except OSError:
            return 0

    def write(self, name: str, data: bytes) -> None:
        """Replace a file by a rename, so that on littlefs a power cut leaves the old or the new."""
        self._put(_UNFINISHED, "wb", data)
        os.rename(self._path(_UNFINISHED), self._path(name))

    def append(self, name: str, data: bytes) -> None:
        """Add to a file. littlefs shows what was added only once it is closed, so all or none."""
        self._put(name, "ab", data)
        self._appended = name.encode()

    def last_appended(self) -> str:
        """Return the name that was last appended to, which `recall` brings back after sleep."""
        return self._appended.decode()

    def remove(self, name: str) -> None:
        """Delete the file, and ignore any failure."""
        try:
            os.remove(self._path(name))
        except OSError:
            pass

    def names(self) -> list[str]:
        """Return the names of all the files in the folder."""
        return os.listdir(self._folder)

    def remember(self, data: bytes) -> None:
        """Keep the data through sleep, with the last appended name after it, where none reads."""
        self._board.remember(data + _NAME_FOLLOWS + self._appended)

    def recall(self) -> bytes | None:
        """Return what the board has kept through sleep, and take the last appended name from it."""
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
