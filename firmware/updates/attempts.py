"""Decides whether to try the update on offer, and tells the coordinator why it is not running."""

import sys

from edge.installed import running
from edge.protocol import updates
from edge.wire import Reader, pack_bytes, pack_ints
from firmware.updates.staging import Refused, Staging, writing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.node import Node
    from edge.parts import Storage
    from firmware.boards import Board

_FILE = "attempt"
_MOST_TRIALS = 4
_ON_TRIAL = -1
_VERDICTS = {"error": updates.RAISED, "hang": updates.HUNG, "link": updates.UNREACHED}
_BYTECODE: int = getattr(sys.implementation, "_mpy", 0)


class Attempt:
    """How the highest update that this board has seen has fared."""

    def __init__(self, storage: "Storage") -> None:
        self._storage = storage
        self.begin(0)
        reader = Reader(storage.read(_FILE) or b"")
        try:
            if reader.take(1)[0] == updates.VERSION:
                self.number, self.cause, self.trials, self.checks_to_skip = reader.integers(4)
                self.reason = reader.sized().decode()
        except ValueError:
            pass

    def begin(self, number: int) -> None:
        """Start the record of the update with this number, forgetting the one before."""
        self.number, self.reason = number, ""
        self.cause = self.trials = self.checks_to_skip = 0

    def is_final(self) -> bool:
        """Return whether the update is given up. Bad luck gets a few more trials; a fault none."""
        if self.cause in (updates.UNREACHED, updates.CUT_SHORT):
            return self.trials >= _MOST_TRIALS
        return self.cause > updates.PARTS_MISSING

    def save(self) -> None:
        """Write the attempt to flash. Raises Refused if that is full."""
        numbers = pack_ints((self.number, self.cause, self.trials, self.checks_to_skip))
        record = bytes((updates.VERSION,)) + numbers + pack_bytes(self.reason.encode())
        writing(self._storage.write, _FILE, record)


def consider(node: "Node", link: "Any", frame: bytes, config: "Any", board: "Board") -> bool:
    """Stage the update on offer, and return True if it is ready for its trial.

    If it is not, tell the coordinator why. Raises OSError if the link fails.
    """
    attempt = Attempt(node.storage)
    offer = updates.read_offer(node.signer, config["board"], frame)
    highest = max(attempt.number, running(node.storage)[0])
    if not offer:
        failure, reason = (0, updates.FORGED, False), ""
    elif offer.number < highest:
        failure, reason = (offer.number, updates.OLDER, True), ""
    else:
        if offer.number != attempt.number:
            attempt.begin(offer.number)
        if _advance(attempt, offer.bytecode, Staging(node, link, offer, config["key"], board)):
            return True
        failure, reason = (offer.number, attempt.cause, attempt.is_final()), attempt.reason
    link.exchange(updates.pack_failure(node.signer, failure + (highest, _BYTECODE), reason))
    return False


def _advance(attempt: Attempt, bytecode: int, staging: Staging) -> bool:
    if attempt.is_final():
        return False
    if attempt.cause == _ON_TRIAL:  # and yet the old files run
        kind, _, attempt.reason = staging.verdict().partition(" ")
        attempt.cause = _VERDICTS.get(kind, updates.CUT_SHORT)
        attempt.checks_to_skip = 2 ** (attempt.trials - 1) - 1
    elif attempt.checks_to_skip:
        attempt.checks_to_skip -= 1
    else:
        try:
            if not attempt.cause:
                attempt.save()  # from now on no older offer is taken
            _check_bytecode(bytecode)
            staging.fetch()
            # Counted first, as a trial may end with no chance to write.
            attempt.cause, attempt.trials = _ON_TRIAL, attempt.trials + 1
            attempt.save()
            staging.commit()
            return True
        except Refused as refused:
            attempt.cause, attempt.reason = refused.args
        except (MemoryError, ValueError) as error:
            attempt.cause, attempt.reason = updates.UNABLE, repr(error)
        print("update: refused,", attempt.reason)
    try:
        if attempt.is_final():
            staging.clear()
        attempt.save()
    except Refused:
        pass  # it is refused anew at the next check
    return False


def _check_bytecode(needed: int) -> None:
    """Refuse another bytecode version, the low byte, or machine code for another processor."""
    if needed & 255 != _BYTECODE & 255:
        reason = "it runs bytecode %d, and the update is in %d" % (_BYTECODE & 255, needed & 255)
        raise Refused(updates.OTHER_BYTECODE, reason)
    if needed >> 10 and needed & 0x3FFF != _BYTECODE & 0x3FFF:
        reason = "it runs machine code %#x, and the update is in %#x" % (_BYTECODE, needed)
        raise Refused(updates.OTHER_BYTECODE, reason)
