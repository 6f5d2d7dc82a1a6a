"""Version 1 of the manifest and the reports, and the readings that follow from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from coordinator.fleet.store import Store
from coordinator.fleet.store.ledger import Rank, Row
from edge.log import make_form
from edge.protocol.manifest import Manifest, Settings
from edge.site import Site
from edge.strategies import strategy_class
from edge.strategies.tolerant import bounds
from edge.strategies.trackers import shared_tracker
from edge.units import MAX_READING
from edge.wire import Reader

STATUS, READINGS, PERIOD = 0x11, 0x12, 0x13
TAG_BYTES = 8
_STRATEGIES = ("silent", "surprise", "stream", "batch", "delta")
_NOT_MEASURED = -1
_LATEST_MINUTE = 2**33 // 60


def old_prefix(store: Store, node: str) -> str:
    """Returns the prefix of a node's topics in version 1, which did not escape dots."""
    return f"{store.prefix}{quote(node, safe='')}/"


def read_manifest(body: bytes) -> Manifest:
    """Parses a manifest of version 1, in which all readings were counts."""
    reader = Reader(body, 1)
    number, strategy, tolerance, interval, value_minutes, phase, check, _ = reader.integers(8)
    settings = Settings(
        _STRATEGIES[strategy], tolerance, False, 0, interval, value_minutes, phase, check, 0
    )
    return Manifest.read(number, settings, reader)


@dataclass(frozen=True)
class Report:
    """A status, some readings or a period, as firmware 1 sent it."""

    kind: int
    counter: int
    release: int
    # A status: offered, refusal, UTC, millivolts. Readings: the first slot, and the values.
    # A period: the first slot, slots, surprises, the tracker's two numbers, a mask of the missing.
    numbers: list[int]

    @classmethod
    def parse(cls, body: bytes) -> "Report":
        """Reads a report from a message without its tag, or raises ValueError."""
        reader = Reader(body, 1)
        counter, release = reader.integers(2)
        numbers = reader.integers({STATUS: 4, READINGS: 2, PERIOD: 5}.get(body[0], 0))
        while body[0] == READINGS and reader.more():
            numbers.append(reader.integer())
        if (
            not numbers
            or not 0 <= counter < 2**40
            or (body[0] == PERIOD and not 0 < numbers[1] <= 96)
        ):
            raise ValueError("not a report")
        if body[0] != STATUS and max(map(abs, numbers[1:])) >= MAX_READING:
            raise ValueError("not a report")
        if body[0] == PERIOD:
            numbers.append(int.from_bytes(reader.sized(), "little"))
        return cls(body[0], counter, release, numbers)


def replay(
    reports: Iterable[Report], manifests: dict[int, Manifest], site_of: Callable[[Manifest], Site]
) -> dict[int, tuple[Row, Manifest]]:
    """Returns by minute the ledger's row and the manifest of each reading that is known.

    `reports` are those of one node, in the order in which they were sent.
    """
    found: dict[int, tuple[Row, Manifest]] = {}
    pending: dict[int, int] = {}  # the surprises since the last period closed
    for report in reports:
        if report.kind == STATUS or not (manifest := manifests.get(report.release)):
            continue
        settings = manifest.settings
        step, form = settings.interval_minutes, make_form(settings.interval_minutes, 0, False)
        first = report.numbers[0] * step - settings.phase_seconds // 60
        if not 0 < first < _LATEST_MINUTE:
            continue
        if report.kind == PERIOD:
            news, pending = _period(report, first, manifest, site_of, pending), {}
        else:
            are_surprises = strategy_class(settings.strategy).has_tolerance
            values = {
                first + i * step: each
                for i, each in enumerate(report.numbers[1:])
                if each != _NOT_MEASURED
            }
            rank = Rank.UNCONFIRMED if are_surprises else Rank.EXACT
            news = [(minute, value, value, value, rank) for minute, value in values.items()]
            pending |= values if are_surprises else {}
        # A clock that was set back tells of an interval twice; what is confirmed stands.
        for minute, value, low, high, rank in news:
            if minute not in found or found[minute][0][-1] == Rank.UNCONFIRMED:
                found[minute] = (minute, 0, 1000, form, value, low, high, int(rank)), manifest
    return found


def _period(
    report: Report,
    first: int,
    manifest: Manifest,
    site_of: Callable[[Manifest], Site],
    sent: dict[int, int],
) -> list[tuple[int, int, int, int, Rank]]:
    """Unless every report of the period came, nothing is implied."""
    settings = manifest.settings
    _, slots, surprises, *memory, missing = report.numbers
    minutes = range(first, first + slots * settings.interval_minutes, settings.interval_minutes)
    if sum(minute in minutes for minute in sent) != surprises:
        return []
    site = site_of(manifest) if strategy_class(settings.strategy).uses_expert else None
    tracker, found = shared_tracker(settings), []
    for i, minute in enumerate(minutes):
        value = sent.get(minute)
        expected = tracker.expect(memory, site.usual(minute)) if site else memory[0]
        if value is not None:
            found.append((minute, value, value, value, Rank.CONFIRMED))
        elif not missing >> i & 1:
            found.append((minute, expected, *bounds(expected, settings), Rank.IMPLIED))
        if site:
            tracker.advance(memory, site.usual(minute), value)
        elif value is not None:
            memory[0] = value
    return found
