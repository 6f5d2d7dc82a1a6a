"""Topic names under a node's own prefix, `leafcast/<fleet>/<node>/`. Every message is retained."""

from binascii import hexlify

OFFER = "down/offer"  # the number of the release on offer: all that a daily check reads
MANIFEST = "down/manifest"
UP = "up/"
MAILBOX_SLOTS = 4096
COUNTERS_PER_BOARD = 2**24  # each flashing starts a range, and a mailbox, of its own


def short_name(digest: bytes) -> str:
    return hexlify(digest[:6]).decode()


def chunk(digest: bytes, index: int) -> str:
    return "down/%s/%d" % (short_name(digest), index)


def report(counter: int) -> str:
    """Each report waits in a slot of its own until the coordinator has stored it."""
    return "%s%d-%d" % (UP, counter // COUNTERS_PER_BOARD, counter % MAILBOX_SLOTS)
