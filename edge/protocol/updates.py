"""The bytes of an update: its offer, its listing of files, their parts, and a node's failure."""

import struct
from binascii import hexlify

from edge.protocol.mailbox import SHARED
from edge.protocol.replies import UPDATE, UPDATE_PART
from edge.protocol.reports import FAILURE
from edge.protocol.sealing import masked, seal, unseal
from edge.protocol.signing import DIGEST_BYTES, Signer
from edge.wire import Reader, pack_ints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    File = tuple[bytes, int]  # its digest and size

VERSION = 2
PART_BYTES = 1024
SALT_BYTES = 16
_REASON_LETTERS = 160
_ENTRY_LAYOUT = "<16sI"
# Why a node is not on an update. Below RAISED it has refused; from there on it has gone back.
FORGED, OLDER, PARTS_MISSING, OTHER_BYTECODE, NO_FLASH, UNABLE = 1, 2, 3, 4, 5, 6
RAISED, HUNG, UNREACHED, CUT_SHORT = 16, 17, 18, 19


class Offer:
    """An update as it is offered to one board.

    `bytecode` is what the board's sys.implementation._mpy must allow. `stamp` names its files to
    the coordinator, `salt` opens the parts that nodes share, and `mark` changes with the settings.
    """

    def __init__(
        self,
        number: int,
        stamp: int,
        bytecode: int,
        salt: bytes,
        mark: bytes,
        listing: "File",
        settings: "File",
    ) -> None:
        self.number, self.stamp, self.bytecode = number, stamp, bytecode
        self.salt, self.mark, self.listing, self.settings = salt, mark, listing, settings

    def pack(self, signer: Signer, board: int) -> bytes:
        """Return the offer's frame, of which only the number can be read without the node's key."""
        text = pack_ints((self.stamp, self.bytecode)) + self.salt + self.mark
        text += _pack_file(self.listing) + _pack_file(self.settings)
        head = bytes((UPDATE,)) + pack_ints((self.number,))
        return head + seal(signer, head + pack_ints((board,)), text)


def read_offer(signer: Signer, board: int, frame: bytes) -> Offer | None:
    """Return the offer in a frame, or None unless it was signed for this board."""
    reader = Reader(frame, 1)
    try:
        number = reader.integer()
        text = unseal(signer, frame[: reader.at] + pack_ints((board,)), frame[reader.at :])
        reader = Reader(text or b"")
        stamp, bytecode = reader.integers(2)
        salt, mark = reader.take(SALT_BYTES), reader.take(DIGEST_BYTES)
        return Offer(number, stamp, bytecode, salt, mark, _file(reader), _file(reader))
    except ValueError:
        return None


def pack_listing(files: "dict[str, File]") -> bytes:
    """Return the listing of every file that a board should have, in the order of their paths."""
    return bytes((VERSION,)) + b"".join(
        [
            bytes((len(path),)) + path.encode() + struct.pack(_ENTRY_LAYOUT, *files[path])
            for path in sorted(files)
        ]
    )


def entries(read: "Callable[[int], bytes]") -> "Iterator[tuple[str, File]]":
    """Yield a listing's paths and files through `read`, as the heap may not hold it whole."""
    if read(1) not in (b"", bytes((VERSION,))):
        raise ValueError("unknown listing")
    while size := read(1):
        yield read(size[0]).decode(), struct.unpack(_ENTRY_LAYOUT, read(DIGEST_BYTES + 4))


def pack_installed(number: int, stamp: int, mark: bytes) -> bytes:
    """Return the record that a board keeps of its last update, or of its flashing."""
    return bytes((VERSION,)) + pack_ints((number, stamp)) + mark


class Parcel:
    """One file on the broker. Its topics and parts tell nothing to whoever lacks the secret.

    That is the offer's salt for what all nodes share, and the node's key for its settings.
    """

    def __init__(self, secret: Signer, digest: bytes, is_shared: bool) -> None:
        name = hexlify(secret.tag(b"parcel name" + digest, 8)).decode()
        self._topic = (SHARED if is_shared else "down/settings/") + name
        self._key = secret.tag(b"parcel key" + digest, 32)

    def topic(self, at: int) -> str:
        """Return the topic of the part that starts at this byte."""
        return "%s/%d" % (self._topic, at // PART_BYTES)

    def part(self, data: bytes, at: int) -> bytes:
        """Return the message for `topic(at)`, cut from the whole file and encrypted."""
        return bytes((UPDATE_PART,)) + masked(self._key, data[at : at + PART_BYTES], at)

    def opened(self, part: bytes | None, at: int) -> bytes:
        """Decrypt a part, or return b"" for none. Only the file's digest shows that it is right."""
        return masked(self._key, part[1:], at) if part and part[0] == UPDATE_PART else b""


def pack_failure(signer: Signer, numbers: tuple[int, int, int, int, int], reason: str) -> bytes:
    """Return the frame that says why an update is not running.

    `numbers` are the update, the cause, whether that is final, the highest update seen, and the
    board's bytecode. The frame is sealed, since an error's text may quote a secret.
    """
    text = "".join([each if " " <= each <= "~" else "?" for each in reason[:_REASON_LETTERS]])
    return bytes((FAILURE,)) + seal(signer, b"failure", pack_ints(numbers) + text.encode())


def read_failure(signer: Signer, frame: bytes) -> tuple[list[int], str]:
    """Return the numbers and the reason that `pack_failure` took. Raises ValueError."""
    text = unseal(signer, b"failure", frame[1:]) or b""
    reader = Reader(text)
    return reader.integers(5), text[reader.at :].decode()


def _pack_file(file: "File") -> bytes:
    return file[0] + pack_ints(file[1:])


def _file(reader: Reader) -> "File":
    return reader.take(DIGEST_BYTES), reader.integer()
