"""A file of text in any encoding, as UTF-8."""

import mmap
import re
from pathlib import Path
from typing import TypeAlias

import pyarrow

from coordinator.errors import InputError
from coordinator.tables import names

Utf8: TypeAlias = bytes | mmap.mmap


class Undecodable(InputError):
    """A file is not text in the encoding that was tried.

    `may_have_positions` guesses from its first bytes whether it has coordinates.
    """

    def __init__(self, message: str, start: bytes) -> None:
        super().__init__(message)
        words = {names.plain(word.decode()) for word in re.findall(rb"[A-Za-z][A-Za-z\d_]*", start)}
        parts = {part.lower().decode() for part in re.findall(rb"[A-Za-z]+", start)}
        usual = {*names.LAT, *names.EAST, *names.POSITION}
        self.may_have_positions = b"\0" in start or bool((words | parts) & usual)


def unknown_encoding(name: str | None) -> InputError:
    """The error to raise for an encoding's name that Python does not know."""
    return InputError(f"no encoding '{name}'; give --encoding a name such as cp1252")


def read_utf8(source: str, path: Path, encoding: str | None) -> Utf8:
    """A text file's content as valid UTF-8, which may start with a byte order mark.

    Without an `encoding`, the file is mapped into memory and not copied.
    """
    data = _mapped(path)
    try:
        text = data[:].decode(encoding).encode() if encoding else data
        ends = pyarrow.array([0, len(text)]).buffers()[1]
        pyarrow.LargeStringArray.from_buffers(1, ends, pyarrow.py_buffer(text)).validate(full=True)
    except LookupError:
        raise unknown_encoding(encoding) from None
    except (UnicodeError, pyarrow.ArrowInvalid):
        text = b"\0"
    if text.find(b"\0") >= 0:
        raise Undecodable(
            f"{source} is not {encoding or 'UTF-8'} text; name its encoding with --encoding, "
            "such as cp1252 or utf-16",
            data[:4096],
        )
    return text


def _mapped(path: Path) -> Utf8:
    with path.open("rb") as file:
        try:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (ValueError, OSError):  # it is empty, or its file system maps nothing
            return file.read()
