"""All that a node must not forget, apart from its log and its releases."""

import struct

from edge.wire import Reader, pack_bytes

_VERSION = 2
_FILE = "state"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.parts import Storage


class _Fields:
    _numbers: tuple[str, ...]
    _blobs: tuple[str, ...]
    _layout: str

    def pack(self) -> bytes:
        data = struct.pack(self._layout, _VERSION, *[getattr(self, name) for name in self._numbers])
        for name in self._blobs:
            data += pack_bytes(getattr(self, name))
        return data

    def load(self, reader: Reader) -> None:
        """Read the fields. Cut bytes or another version raise ValueError, and change nothing."""
        version, *values = struct.unpack(self._layout, reader.take(struct.calcsize(self._layout)))
        values += [reader.sized() for _ in self._blobs]
        if version != _VERSION:
            raise ValueError("unknown state")
        for name, value in zip(self._numbers + self._blobs, values):
            setattr(self, name, value)


class Passing(_Fields):
    """What changes at each wake. It outlasts sleep, but not a power cut. Times are UTC seconds."""

    read_at = 0  # when the sensor last started afresh; 0 if that is not known
    read_due = 0
    logged = 0  # the minute at which the last reading ends
    check_due = 0
    report_due = 0  # 0 if no reading is urgent
    retry_at = 0
    failures = 0
    carried = 0  # counted since `read_at`, and already taken from the sensor
    own = b""  # the tracker behind the node's own predictions
    judged = b""  # the strategy's state after the last reading
    unwritten = b""  # the log's last records

    _numbers = tuple(
        "read_at read_due logged check_due report_due retry_at failures carried".split()  # noqa: SIM905
    )
    _blobs = ("own", "judged", "unwritten")
    _layout = "<B8q"

    def pack(self) -> bytes:
        """Return the fields as bytes. They are spelt out, as this runs twice at each wake."""
        times = self.read_at, self.read_due, self.logged, self.check_due, self.report_due
        numbers = times + (self.retry_at, self.failures, self.carried)
        head = struct.pack(self._layout, _VERSION, *numbers)
        return head + pack_bytes(self.own) + pack_bytes(self.judged) + pack_bytes(self.unwritten)


class Lasting(_Fields):
    """What changes only at a contact, and is then written to flash."""

    # The clock: see edge/clock.py.
    anchor_raw = anchor_utc = synced = restarted = trusted_since = 0
    rate_ppm = doubt_ppm = learn_raw = learn_utc = 0
    suspect_error = suspect_since = suspect_count = 0
    fixes = 0
    fix = b""  # a correction of the log's times that is not finished
    # The reports: see edge/reporter.py. Times are UTC minutes.
    born = told = 0
    told_state = b""
    period_start = period_slots = period_sent = period_check = 0
    period_state = b""
    ask = answered = 0
    asked = b""
    # The checks: see edge/contact.py.
    release = refused = b""
    refusal = news = turn = 0
    restarts = 0  # since a contact last ended
    resets = 0  # power cuts, hangs and crashes since it was flashed
    link = b""

    _numbers = tuple(
        "anchor_raw anchor_utc synced restarted trusted_since rate_ppm doubt_ppm learn_raw "  # noqa: SIM905
        "learn_utc suspect_error suspect_since suspect_count fixes born told period_start "
        "period_slots period_sent period_check ask answered refusal news turn restarts "
        "resets".split()
    )
    _blobs = ("fix", "told_state", "period_state", "asked", "release", "refused", "link")
    _layout = "<B26q"


class State:
    """A node's passing and lasting fields. `was_off` tells that the passing ones were lost."""

    def __init__(self, storage: "Storage") -> None:
        self._storage = storage
        self.urgent_readings = 0  # for whoever watches the node; it is not stored
        self.passing, self.lasting = Passing(), Lasting()
        try:
            reader = Reader(recalled := storage.recall() or b"")
            self.passing.load(reader)
            start = reader.at
            self.lasting.load(reader)
            self._packed = recalled[start : reader.at]
            self.was_off = False
        except ValueError:
            self.passing, self.was_off = Passing(), True
            try:
                self.lasting.load(Reader(storage.read(_FILE) or b""))
            except ValueError:
                pass
            self._packed = self.lasting.pack()

    def remember(self) -> None:
        """Keep the passing part through sleep, with the lasting part as it was last saved."""
        self._storage.remember(self.passing.pack() + self._packed)

    def save(self) -> None:
        """Keep both parts through sleep, and write the lasting part to flash if it has changed."""
        before, self._packed = self._packed, self.lasting.pack()
        self.remember()
        if self._packed != before:
            try:
                self._storage.write(_FILE, self._packed)
            except OSError:
                pass  # a full disk must not silence the node
