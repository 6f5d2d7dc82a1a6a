"""The daily look for new files. It is all that an update costs while there is none."""

from edge.protocol import replies, reports
from edge.wire import Reader, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.node import Node
    from edge.parts import Link, Storage

INSTALLED, LISTING = "installed", "listing"


def running(storage: "Storage") -> list[int]:
    """Return the number of the installed update, or 0, and the stamp of the board's files."""
    try:
        return Reader(storage.read(INSTALLED) or b"", 1).integers(2)
    except ValueError:
        return [0, 0]


def look_for_update(node: "Node", link: "Link") -> list[tuple[int, int]] | None:
    """Ask for an update, hand a new one to the node's updater, and return fields for the status.

    Return None if the node's files are about to change, or are on trial.
    """
    offer = link.exchange(bytes((reports.WANT_UPDATE,))) or b""
    number, stamp = running(node.storage)
    is_new = offer and not offer.startswith(bytes((replies.UPDATE,)) + pack_ints((number,)))
    if node.updater and (is_new or node.is_on_trial) and node.updater(node, link, offer):
        return None
    return [field for field in ((reports.FILES, stamp), (reports.UPDATE, number)) if field[1]]
