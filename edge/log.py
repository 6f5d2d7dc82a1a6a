"""Every reading that the node has measured, in flash, in order of time.

A reading is (minute, shift, length, form, value). `minute` starts the interval that it stands
for; the sensor began `shift` later and ran for `length`, both in thousandths of an interval.
"""

import struct
from binascii import crc32

from edge.units import FEWEST_DECIMALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from edge.parts import Reading, Storage
    from edge.state import State

# A form holds the interval's place in this list (6 bits), the decimals (4 bits), and flags.
INTERVALS = (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18, 20, 24, 30, 32, 36, 40, 45, 48, 60, 72,
             80, 90, 96, 120, 144, 160, 180, 240, 288, 360, 480, 720, 1440)  # fmt: skip
LEVEL = 1 << 10  # no count, so its length does not scale it
UNDATED = 1 << 11  # its time may be off by an interval or more
WITHHELD = 1 << 12  # sent only if a user asks

PAGE = "log2-"  # with the format's version
PAGES = 48
PAGE_BYTES = 4096  # a block of littlefs
RECORD_BYTES = 16
_RECORD = "<IhHHiB"  # a reading and the number of the last fix; a check byte follows
_BLOCK_BYTES = 512
_MOST_UNWRITTEN_BYTES = 256
_UNWRITTEN_MINUTES = 60
_FEWEST_REPEATS = 4
_NO_ROOM = 28


def make_form(interval_minutes: int, decimals: int, is_level: bool) -> int:
    """Pack a reading's interval, decimals and kind into the 16 bits that are its form."""
    return INTERVALS.index(interval_minutes) | decimals - FEWEST_DECIMALS << 6 | LEVEL * is_level


def interval_of(form: int) -> int:
    """Return the minutes in the interval of a reading with this form."""
    return INTERVALS[form & 63]


def _pack(reading: "Reading", fixes: int) -> bytes:
    data = struct.pack(_RECORD, *(reading + (fixes,)))
    return data + bytes((crc32(data) & 255,))


def _unpack(data: bytes, at: int) -> "Reading | None":
    if crc32(data[at : at + RECORD_BYTES - 1]) & 255 != data[at + RECORD_BYTES - 1]:
        return None
    return struct.unpack_from("<IhHHi", data, at)


def _joined(first: "Reading", second: "Reading") -> "Reading":
    """Merge two readings that a fast clock has put into one interval."""
    minute, shift, length, form, value = first
    if (form ^ second[3]) & UNDATED - 1:
        return first
    if form & LEVEL:
        value = (value * length + second[4] * second[2]) // (length + second[2])
    else:
        value += second[4]
    return minute, shift, length + second[2], form | second[3], value


class Log:
    """Keeps readings in pages of fixed records. The oldest page goes when a new one needs room."""

    def __init__(self, storage: "Storage", state: "State") -> None:
        self._storage = storage
        self._passing = state.passing
        self._lasting = state.lasting
        self._listed: list[str] | None = None

    def add(self, reading: "Reading") -> None:
        """Log a reading. It waits in memory, so long as a power cut cannot cost over an hour."""
        passing, minutes = self._passing, interval_of(reading[3])
        passing.unwritten = passing.unwritten[-_MOST_UNWRITTEN_BYTES:] + _pack(
            reading, self._lasting.fixes
        )
        passing.logged = reading[0] + minutes
        waiting = len(passing.unwritten)
        if (
            waiting >= _MOST_UNWRITTEN_BYTES
            or (waiting // RECORD_BYTES + 1) * minutes > _UNWRITTEN_MINUTES
        ):
            self.flush()

    def flush(self) -> None:
        """Write the waiting records to flash. If that fails, they go on waiting."""
        storage, records = self._storage, self._passing.unwritten
        if not records:
            return
        # Listing a full log costs a board more than writing to it. A page with room for any
        # batch has no successor, even if the memory of it is old.
        page = storage.last_appended() if self._listed is None else ""
        size = storage.size(page) if page and page.startswith(PAGE) else 0
        if 0 < size < PAGE_BYTES - _MOST_UNWRITTEN_BYTES and not size % RECORD_BYTES:
            try:
                storage.append(page, self._lacking(page, size))
                self._passing.unwritten = b""
                return
            except OSError:
                pass
        pages = self._pages()
        size = storage.size(pages[-1]) if pages else 0
        records = self._lacking(pages[-1], size) if size >= RECORD_BYTES else records
        if not pages or size % RECORD_BYTES or size + len(records) > PAGE_BYTES:
            pages.append("%s%07d" % (PAGE, int(pages[-1][len(PAGE) :]) + 1 if pages else 0))
            while len(pages) > PAGES:
                storage.remove(pages.pop(0))
        if self._stored(storage.append, pages[-1], records):
            self._passing.unwritten = b""

    def oldest(self) -> int:
        """Return the UTC minute from which the log is complete."""
        pages = self._pages()
        if pages and int(pages[0][len(PAGE) :]):
            for reading in self.between(0, 2**32):
                return reading[0]
        return self._lasting.born

    def end(self) -> int:
        """Return the UTC minute at which the last reading ends, or 0 if there is none."""
        for reading in self._backwards():
            return reading[0] + interval_of(reading[3])
        return 0

    def repeats(self, most: int) -> int:
        """Count the last readings that have one value, up to `most`; 0 if so few are usual."""
        count = value = 0
        for reading in self._backwards():
            if count == most or (count and reading[4] != value):
                break
            count, value = count + 1, reading[4]
        return count if count >= _FEWEST_REPEATS else 0

    def between(self, start: int, until: int) -> "Iterator[Reading]":
        """Yield the readings that start in these UTC minutes, one for each interval."""
        held = None
        for data in self._blocks_from(start):
            for at in range(0, len(data) - RECORD_BYTES + 1, RECORD_BYTES):
                reading = _unpack(data, at)
                if not reading or reading[0] < start:
                    continue
                if held and reading[0] < held[0] + interval_of(held[3]):
                    held = _joined(held, reading)
                    continue
                if held:
                    yield held
                if reading[0] >= until:
                    return
                held = reading
        if held:
            yield held

    def redate(self, first: int, move: "Callable[[Reading], Reading]") -> None:
        """Move the readings from this minute on. Run twice for one fix, it moves each once."""
        storage, passing = self._storage, self._passing
        for name in list(self._pages()):
            last = storage.read(name, max(storage.size(name) - RECORD_BYTES, 0)) or b""
            reading = _unpack(last, 0) if len(last) == RECORD_BYTES else None
            if not reading or reading[0] >= first:
                page = storage.read(name)
                if page != (moved := self._moved(page, first, move)):
                    self._stored(storage.write, name, moved)
        passing.unwritten = self._moved(passing.unwritten, first, move)
        passing.logged = self.end()

    def _lacking(self, page: str, size: int) -> bytes:
        """Return the waiting records that the page lacks; a reset may leave written ones."""
        records = self._passing.unwritten
        written = records.find(self._storage.read(page, size - RECORD_BYTES) or b"?")
        return records[written + RECORD_BYTES :] if written >= 0 else records

    def _moved(self, data: bytes | None, first: int, move: "Callable[[Reading], Reading]") -> bytes:
        page, fixes = bytearray(data or b""), self._lasting.fixes
        for at in range(0, len(page) - RECORD_BYTES + 1, RECORD_BYTES):
            reading = _unpack(data or b"", at)
            if reading and reading[0] >= first and page[at + RECORD_BYTES - 2] != fixes:
                page[at : at + RECORD_BYTES] = _pack(move(reading), fixes)
        return bytes(page)

    def _stored(self, write: "Callable[[str, bytes], None]", name: str, data: bytes) -> bool:
        """Write a page, and return whether that worked. On a full disk, old pages make room."""
        pages = self._pages()
        while name in pages:
            try:
                write(name, data)
                return True
            except OSError as error:
                if error.args[0] != _NO_ROOM or pages[0] == name:
                    break
                self._storage.remove(pages.pop(0))
        self._listed = None
        return False

    def _blocks_from(self, start: int) -> "Iterator[bytes]":
        """Yield the log from this minute's block, sought from the end, where reports start."""
        storage, pages = self._storage, self._pages()
        page, at, step = len(pages), 0, 2 * RECORD_BYTES
        while at or page:
            if not at:
                page -= 1
                at = storage.size(pages[page]) // RECORD_BYTES * RECORD_BYTES
            at, step = max(at - step, 0), min(2 * step, 2 * _BLOCK_BYTES)
            first = storage.read(pages[page], at, RECORD_BYTES) or b""
            reading = _unpack(first, 0) if len(first) == RECORD_BYTES else None
            if reading and reading[0] < start:
                break
        for name in pages[page:]:
            while block := storage.read(name, at, _BLOCK_BYTES):
                yield block
                at += _BLOCK_BYTES
            at = 0
        yield self._passing.unwritten

    def _backwards(self) -> "Iterator[Reading]":
        data, pages, start = self._passing.unwritten, list(self._pages()), 0
        while True:
            for at in range(len(data) - RECORD_BYTES, -1, -RECORD_BYTES):
                if reading := _unpack(data, at):
                    yield reading
            while not start:
                if not pages:
                    return
                name = pages.pop()
                start = self._storage.size(name) // RECORD_BYTES * RECORD_BYTES
            size = min(start, _BLOCK_BYTES)
            start -= size
            data = self._storage.read(name, start, size) or b""

    def _pages(self) -> list[str]:
        if self._listed is None:
            self._listed = sorted(name for name in self._storage.names() if name.startswith(PAGE))
        return self._listed
