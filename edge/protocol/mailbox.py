"""A link through a broker's retained messages, which works with no coordinator running.

Frames go up in signed letters. The open letter is published anew at each contact until it is
full; then it moves into a ring of earlier ones. The replies to all requests wait on the broker.
Every topic can be worked out, so no broker need serve retained messages to a wildcard.
"""

import struct
from binascii import hexlify

from edge.log import interval_of
from edge.protocol import reports
from edge.protocol.signing import NAME_BYTES, Signer
from edge.wire import Reader, pack_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LETTER, CARD = 0x24, 0x25
LETTER_HEAD = "<BIHBI"  # kind, board, number, the ring's size, UTC
CARD_LAYOUT = "<BIHB"  # kind, board, generation of the key, whether it is a rehearsal
TAG_BYTES = 8
LETTER_BYTES = 768  # of frames; the open letter must fit the ESP32's RTC memory
FRAME_BYTES = 250
REPLY_BYTES = 512
NUMBERS = 65536
CARD_TOPIC = "mail/card"  # names the board, for a coordinator whose store is older than it
SHARED = "@files/"  # beside the nodes' topics, for all to read; no node's name has this form there


def letter_topic(board: int, place: int | None = None) -> str:
    """Return the topic of a board's open letter, or of the one at a place in its ring."""
    return "mail/%d/%s" % (board, "open" if place is None else place)


def reply_topic(request: bytes, board: int) -> str:
    """Return the topic on which the reply to a request waits."""
    if request[0] == reports.WANT_OFFER:
        return "down/release"
    if request[0] == reports.WANT_ASK:
        return "down/ask/%d" % board
    if request[0] == reports.WANT_UPDATE:
        return "down/update/%d" % board
    name, offset = request[1 : 1 + NAME_BYTES], struct.unpack("<H", request[-2:])[0]
    return "down/part/%s/%d" % (hexlify(name).decode(), offset)


class Mailbox:
    """All of a link but its connection: a subclass supplies `publish`, `retained`, `time`, `close`.

    `board` is (its number, the generation of its key, whether it is a rehearsal).
    """

    frame_bytes = FRAME_BYTES
    is_metered = False

    def __init__(self, key: bytes, board: tuple[int, int, bool], ring: int) -> None:
        self._signer = Signer(key)
        self._board = board
        self._ring = ring
        self._number = 0
        self._frames = self._last = b""  # of the open letter

    def publish(self, topic: str, payload: bytes) -> None:
        """Leave a retained message, and return once the broker has acknowledged it."""
        raise NotImplementedError

    def retained(self, topic: str, limit: int) -> bytes | None:
        """Return a topic's retained message; None if there is none, or it is over `limit` bytes.

        The card is on the broker by the time that this is called.
        """
        raise NotImplementedError

    def open(
        self, memory: bytes, now: "Callable[[], int]", meanwhile: "Callable[[], object]"
    ) -> None:
        """Take up the open letter where the last contact left it."""
        self._now = now
        self._carded, self._unsent = False, True
        if memory:
            reader = Reader(memory)
            self._number, self._frames, self._last = (
                reader.shorts(1)[0],
                reader.sized(),
                reader.sized(),
            )

    def exchange(self, frame: bytes) -> bytes | None:
        """Return the retained reply to a request; add any other frame to the open letter."""
        if frame[0] in reports.REQUESTS:
            if not self._carded:
                card = struct.pack(CARD_LAYOUT, *((CARD,) + self._board))
                self.publish(CARD_TOPIC, self._signer.sign(card, TAG_BYTES))
                self._carded = True
            return self.retained(reply_topic(frame, self._board[0]), REPLY_BYTES)
        last = self._last
        if last and len(self._frames) + len(last) + len(frame) + 4 > LETTER_BYTES:
            self._post(self._number % self._ring)
            self._number, self._frames, last = (self._number + 1) % NUMBERS, b"", b""
        if last and frame[0] & ~3 == reports.READINGS and len(last + frame) <= FRAME_BYTES:
            minutes = interval_of(struct.unpack_from("<H", frame, 3)[0] >> 6)
            if both := reports.joined(last, frame, minutes):
                frame, last = both, b""
        self._frames += pack_bytes(last) if last else b""
        self._last, self._unsent = frame, True
        return None

    def spent(self) -> int:
        """Return 0, as a broker has no allowance."""
        return 0

    def flush(self) -> None:
        """Publish the open letter, unless this contact has done so since its last frame."""
        if self._unsent and self._last:
            self._post(None)
            self._unsent = False

    def memory(self) -> bytes:
        """Return the open letter's number and frames."""
        return struct.pack("<H", self._number) + pack_bytes(self._frames) + pack_bytes(self._last)

    def _post(self, place: int | None) -> None:
        board = self._board[0]
        head = struct.pack(LETTER_HEAD, LETTER, board, self._number, self._ring, self._now())
        letter = head + self._frames + pack_bytes(self._last)
        self.publish(letter_topic(board, place), self._signer.sign(letter, TAG_BYTES))
