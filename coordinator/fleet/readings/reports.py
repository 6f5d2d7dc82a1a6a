"""Reads the frames that edge/protocol/reports.py packs."""

import struct
from dataclasses import dataclass

from edge.log import INTERVALS, interval_of
from edge.parts import Reading
from edge.protocol import reports
from edge.strategies import STATE_BYTES
from edge.units import MAX_READING
from edge.wire import Reader

_WRAP = 1 << reports.MINUTE_BITS
_LONGEST_READING = 16 * MAX_READING  # several may have been joined into one


@dataclass(slots=True)
class Status:
    """A board's report on itself, with fields as edge/protocol/reports.py numbers them."""

    fields: dict[int, int]
    utc: int  # about when it was sent


@dataclass(slots=True)
class Readings:
    """A report of consecutive readings, between the UTC minutes `start` and `until`."""

    start: int
    until: int
    readings: list[Reading]
    are_surprises: bool


@dataclass(slots=True)
class Gap:
    """A report that the readings between two UTC minutes are withheld, or were not measured."""

    start: int
    until: int
    is_withheld: bool


@dataclass(slots=True)
class Period:
    """A report that closes `slots` intervals from the UTC minute `start`.

    `sent` and `check` show whether every urgent reading came. `state` is the strategy's at the
    start, from which the other readings are implied.
    """

    start: int
    slots: int
    sent: int  # modulo 8
    check: bytes
    state: bytes


Report = Status | Readings | Gap | Period


def parse(frame: bytes, utc: int) -> Report:
    """Returns the report in a frame that was sent at about `utc`, or raises ValueError."""
    reader = Reader(frame)
    kind = reader.take(1)[0]
    if kind == reports.STATUS:
        fields = {}
        while reader.more():
            name, value = reader.integers(2)
            if abs(value) >= 2**62:
                raise ValueError("not a status")
            fields[name] = value
        return Status(fields, utc)
    more, wrapped = divmod(struct.unpack("<I", reader.take(4))[0], _WRAP)
    latest = utc // 60 + _WRAP // 8  # reports speak of the past
    start = latest - (latest - wrapped) % _WRAP
    if kind & ~3 in (reports.READINGS, reports.SURPRISE) and more & 63 < len(INTERVALS):
        form = more | (kind & 3) << 10
        readings = _readings(reader, start, form)
        until = start + len(readings) * interval_of(form)
        return Readings(start, until, readings, kind & ~3 == reports.SURPRISE)
    if kind == reports.GAP and 0 < (minutes := reader.integer()) < _WRAP:
        return Gap(start, start + minutes, more == reports.WITHHELD)
    if kind in (reports.PERIOD, reports.LONG_PERIOD) and 0 < more & 127 <= reports.PERIOD_SLOTS:
        check = reader.take(2 if kind == reports.PERIOD else 4)
        if len(state := frame[reports.HEAD_BYTES + len(check) :]) <= STATE_BYTES:
            return Period(start, more & 127, more >> 7, check, state)
    raise ValueError("not a report")


def _readings(reader: Reader, minute: int, form: int) -> list[Reading]:
    found: list[Reading] = []
    while reader.more() or not found:
        value, is_off_time = divmod(reader.integer(), 2)
        shift, length = 0, 1000
        if is_off_time:
            steps, shifted = divmod(reader.shorts(1)[0], 32)
            shift = round((shifted - 16) * 1000 / reports.SHIFT_STEPS)
            length = steps * 1000 // reports.LENGTH_STEPS
        if abs(value) > _LONGEST_READING or not length:
            raise ValueError("not a reading")
        found.append((minute, shift, length, form, value))
        minute += interval_of(form)
    return found
