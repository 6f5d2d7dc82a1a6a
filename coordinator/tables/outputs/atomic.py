"""Outputs appear whole or not at all, and never in the place of an input."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.errors import InputError
from coordinator.platforms import host
from coordinator.tables.outputs.inputs import reserve

LEFT_BY_DESKTOPS = (".DS_Store", "desktop.ini", "Thumbs.db")  # in a folder that looks empty
_PAUSES = (0, 0.01, 0.05, 0.2, 0.75)  # seconds, for a virus scanner or an indexer to let a file go


class InUse(InputError):
    """An output cannot be replaced, as on Windows while another program has it open."""


def check_empty(folder: Path) -> None:
    """Refuses a folder that holds anything of the user's."""
    if folder.is_file() or any(each.name not in LEFT_BY_DESKTOPS for each in folder.glob("*")):
        raise InputError(f"{folder} holds other files; name a new folder")


def refuse_folder(path: Path) -> None:
    """Raises InputError if the path, to which a file should be written, is a folder."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` if the block ends well."""
    refuse_folder(path)
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    target = path.resolve()
    reserve([path])
    with _staging(target.parent) as folder:
        yield folder / path.name
        _commit(folder / path.name, target)


@contextmanager
def filling(folder: Path, stale: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a folder to write to; its files move into `folder` once all are written.

    Files that match `stale` and were not written again are then removed. Others stay.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder to write to")
    existed = folder.exists()
    try:
        with _staging(folder) as staged:
            yield staged
            written = [file.relative_to(staged) for file in staged.rglob("*") if file.is_file()]
            old = {file for each in stale for file in folder.glob(each)}
            old -= {folder / name for name in written}
            reserve([*(folder / name for name in written), *old])
            for file in (*(folder / name for name in written), *old):
                _check_free(file)
            for name in written:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                _commit(staged / name, folder / name)
    except BaseException:
        if not existed and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
        raise
    for file in old:
        file.unlink()


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    folder = parent / f".leafcast-{secrets.token_hex(4)}"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(host.STAGING_MODE)
    except OSError as error:
        raise InputError(
            f"cannot write in {parent} ({error.strerror}); choose another place"
        ) from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _commit(staged: Path, target: Path) -> None:
    if target.exists() and staged.stat().st_mode & 0o077:  # a private file stays private
        if not (target.stat().st_mode & stat.S_IWUSR or os.access(target, os.W_OK)):
            raise InputError(f"{target} is read-only; change that, or write to another place")
        shutil.copymode(target, staged)
    with staged.open("rb+") as file:
        os.fsync(file.fileno())
    _move(staged, target)


def _check_free(path: Path) -> None:
    """Moving a file onto itself changes nothing, but fails where replacing it would."""
    with suppress(FileNotFoundError, NotADirectoryError):
        _move(path, path)


def _move(source: Path, target: Path) -> None:
    for seconds in _PAUSES:
        time.sleep(seconds)
        with suppress(PermissionError):
            source.replace(target)
            return
    raise InUse(
        f"{target} is open in another program, or is not yours to replace; "
        "close it, or write to another place"
    )
