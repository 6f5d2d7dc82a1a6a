"""Fetches the files that differ into a folder of their own, and writes the journal of the swap."""

import os
from binascii import hexlify
from hashlib import sha256

from edge.installed import INSTALLED, LISTING
from edge.protocol import updates
from edge.protocol.signing import Signer, digest
from edge.release import CURRENT, PREVIOUS, read_record
from firmware.storage import Files
from firmware.updates.listings import Listing, compared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from edge.node import Node
    from edge.protocol.updates import File, Offer
    from firmware.boards import Board

_FOLDER = "update"
_CONFIG, _STRATEGIES = "node.json", "edge/strategies"
_JOURNAL, _READY, _VERDICT = "update/journal", "swap.ready", "verdict"
_SPARE_BLOCKS = 12  # for the journal, the folders' growth, and the log during the trial


class Refused(Exception):
    """The board will not take an update. It holds a cause of edge.protocol.updates and a reason."""


class Staging:
    """Gets an update ready, and touches nothing that runs.

    A step raises Refused, or OSError if the link fails.
    """

    def __init__(self, node: "Node", link: "Any", offer: "Offer", key: str, board: "Board") -> None:
        self._node, self._link, self._offer = node, link, offer
        self._key, self._board = key, board
        self._folder = Files(_FOLDER, board)
        self._listing = _name(LISTING, offer.listing)
        self._has_settings = not (node.storage.read(INSTALLED) or b"").endswith(offer.mark)

    def fetch(self) -> None:
        """Download the files that differ. Parts are stored as they come, so a transfer resumes."""
        shared = Signer(self._offer.salt)
        if not _exists(_FOLDER):
            writing(os.mkdir, _FOLDER)
        self._download(LISTING, self._offer.listing, shared)
        needed = self._listing
        for path, file in self._wanted():
            needed += " " + _name(path, file)
        self.clear(needed)
        del needed
        self._check_room()
        for path, file in self._wanted():
            self._download(path, file, self._node.signer if path == _CONFIG else shared)

    def commit(self) -> None:
        """Write the settings and the journal, after which the next start is the trial."""
        offer, folder = self._offer, self._folder
        if self._has_settings:
            text = folder.read(_name(_CONFIG, offer.settings)) or b""
            text = text.replace(b'"key": ""', ('"key": "%s"' % self._key).encode(), 1)
            writing(folder.write, _CONFIG, text)
            self._board.make_private(_FOLDER + "/" + _CONFIG)
        record = updates.pack_installed(offer.number, offer.stamp, offer.mark)
        writing(folder.write, INSTALLED, record)
        writing(self._write_journal)
        writing(os.rename, _JOURNAL, _READY)

    def verdict(self) -> str:
        """Return what firmware/recovery.py noted of the last trial, or "" if it noted nothing."""
        return (self._folder.read(_VERDICT) or b"").decode()

    def clear(self, but: str = _VERDICT) -> None:
        """Remove what was staged, except for the names in this text."""
        for name in self._folder.names() if _exists(_FOLDER) else ():
            if name not in but:
                self._board.feed_watchdog()
                self._folder.remove(name)

    def _write_journal(self) -> None:
        """List the swap's moves, as firmware/recovery.py reads them."""
        with open(_JOURNAL, "w") as file:
            file.write("%d\n" % updates.VERSION)
            for place, (path, name) in enumerate(self._moves()):
                old = "%s/old-%d" % (_FOLDER, place) if _exists(path) else "-"
                file.write("%s %s %s\n" % (path, _FOLDER + "/" + name if name else "-", old))

    def _moves(self) -> "Iterator[tuple[str, str]]":
        for path in self._outdated():
            yield path, ""
        for path, file in self._wanted():
            yield path, _CONFIG if path == _CONFIG else _name(path, file)
        yield "data/" + LISTING, self._listing
        yield "data/" + INSTALLED, INSTALLED

    def _wanted(self) -> "Iterator[tuple[str, File]]":
        for path, old, new in self._compared():
            self._board.feed_watchdog()
            if new and new != old:
                yield path, new
        if self._has_settings:
            yield _CONFIG, self._offer.settings

    def _outdated(self) -> set[str]:
        """Return the paths to remove. A strategy stays while a release on the board names it."""
        paths = {_STRATEGIES + "/" + name for name in os.listdir(_STRATEGIES)}
        for path, _, new in self._compared():
            (paths.discard if new else paths.add)(path)
        for name in (CURRENT, PREVIOUS):
            if record := read_record(self._node.storage, self._node.signer, name):
                kept = _STRATEGIES + "/" + record[0].settings.strategy
                paths = {path for path in paths if not path.startswith(kept)}
        return paths

    def _compared(self) -> "Iterator[tuple[str, File | None, File | None]]":
        return compared(Listing(self._node.storage, LISTING), Listing(self._folder, self._listing))

    def _check_room(self) -> None:
        _, block, total, _, free = os.statvfs(_FOLDER)[:5]
        free *= 0 < free <= total  # littlefs counts folders twice, and may end below 0
        needed = _SPARE_BLOCKS
        for path, file in self._wanted():
            needed += -((self._folder.size(_name(path, file)) - file[1]) // block)
        if needed > free:
            sizes = needed * block // 1024, free * block // 1024
            raise Refused(updates.NO_FLASH, "it needs %d KB of flash, and has %d KB free" % sizes)

    def _download(self, path: str, file: "File", secret: Signer) -> None:
        folder, name, step = self._folder, _name(path, file), updates.PART_BYTES
        parcel = updates.Parcel(secret, file[0], path != _CONFIG)
        have = folder.size(name)
        if not file[1] or (have % step and have != file[1]):  # empty, or a write was cut
            writing(folder.write, name, b"")
            have = 0
        for at in range(have, file[1], step):
            data = parcel.opened(self._link.retained(parcel.topic(at), step + 1), at)
            if len(data) != min(step, file[1] - at):
                raise Refused(updates.PARTS_MISSING, "the broker lacks a part of " + path)
            writing(folder.append, name, data)
        found = sha256()
        for at in range(0, file[1], step):
            found.update(folder.read(name, at, step) or b"")
        if not found.digest().startswith(file[0]):
            folder.remove(name)
            raise Refused(updates.PARTS_MISSING, "the broker has a damaged part of " + path)


def writing(step: "Callable[..., None]", *arguments: object) -> None:
    """Run a step that writes to flash. Its OSError becomes Refused, unlike one of the link."""
    try:
        step(*arguments)
    except OSError:
        raise Refused(updates.NO_FLASH, "its flash is full")


def _name(path: str, file: "File") -> str:
    return hexlify(digest(path.encode() + file[0])[:6]).decode()


def _exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True
