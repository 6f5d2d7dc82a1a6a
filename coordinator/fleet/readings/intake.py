"""Turns a board's frames into readings. Taking one twice, or out of order, does no harm."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from coordinator.fleet.readings.expected import site_of
from coordinator.fleet.readings.reports import Gap, Period, Readings, Report, Status, parse
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board, release_number
from coordinator.fleet.store.ledger import Cover, Rank, Row, Span
from coordinator.fleet.strategies.trial import replayed
from coordinator.fleet.transports import Envelope
from coordinator.fleet.updates.outcomes import note_failure, note_files
from coordinator.plurals import number_of
from coordinator.progress import log
from edge.log import make_form
from edge.protocol import reports
from edge.protocol.manifest import Manifest
from edge.strategies import Strategy, strategy_class
from edge.units import DAY_SECONDS, HOUR_SECONDS

DAMAGED = "had damage or a wrong signature"
IMPOSSIBLE = "had impossible times; check this computer's clock and the nodes' time server"
UNREPLAYED = (
    "needed the strategy `{}`, whose file has changed, is missing or fails; "
    "their exact readings are asked for instead"
)
_STATUS_FIELDS = {
    reports.RELEASE: "release",
    reports.REFUSAL: "refusal",
    reports.ANSWERED: "answered",
    reports.TOLD: "told",
    reports.BATTERY_MV: "battery_mv",
    reports.BORN: "born",
    reports.FIRMWARE: "firmware",
    reports.OLDEST: "oldest",
    reports.RATE_PPM: "rate_ppm",
    reports.CLOCK: "clock",
    reports.RESETS: "resets",
    reports.REPEATS: "repeats",
    reports.FILES: "files",
    reports.UPDATE: "update",
}
_RELEASES_TRIED = 8
_SURE_CHECK_BYTES = 4  # a shorter one may fit a second release by chance


def possible_minutes(board: Board, now: int, by_radio: bool = True) -> Span:
    """Returns the UTC minutes between which a board can have measured.

    Any time is possible for a rehearsal, which has a clock of its own.
    """
    if board.rehearsal:
        return 0, 2**31
    latest = (by_radio and board.revoked_at) or now
    return (board.number - DAY_SECONDS) // 60, (latest + HOUR_SECONDS) // 60


def tell_of_ignored(ignored: Counter[str]) -> None:
    """Warns of how many messages were ignored for each cause, and clears the counter."""
    for cause, count in (+ignored).items():
        log.warning(f"ignored {number_of(count, 'message')} that {cause}")
    ignored.clear()


class Intake:
    """Writes the nodes' reports into the ledger, with the readings that they imply."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._release = lru_cache(4096)(self._load_release)
        self._strategy = lru_cache(2048)(self._load_strategy)
        self.is_live = False  # whether letters are taken as they come, which shows a wrong clock
        self.ignored: Counter[str] = Counter()  # messages, by cause

    def take(self, envelope: Envelope, now: int) -> None:
        """Stores the readings and the status in one board's frames. Call it in a transaction."""
        board, ledger = self._store.boards.get(envelope.board), self._store.ledger
        self.ignored[DAMAGED] += envelope.damaged
        rows: list[Row] = []
        spans: dict[Cover, list[Span]] = defaultdict(list)
        periods = []
        for report in self._reports(envelope, board, now):
            match report:
                case Status():
                    self._note(board, report, now)
                case Period():
                    periods.append(report)
                case Gap():
                    cover = Cover.TOLD if report.is_withheld else Cover.UNMEASURED
                    spans[cover].append((report.start, report.until))
                case Readings():
                    rank = int(Rank.UNCONFIRMED if report.are_surprises else Rank.EXACT)
                    rows += [(*each, each[4], each[4], rank) for each in report.readings]
                    if not report.are_surprises:
                        spans[Cover.EXACT].append((report.start, report.until))
                    board.born = board.born or report.start
        ledger.add(board.id, rows, now)
        for period in periods:  # last, as each needs its surprises
            spans[Cover.BOUNDED] += self._confirm(board, period, now)
        for cover, found in spans.items():
            ledger.cover(board.id, cover, found)
        if envelope.cursor is not None:
            board.cursor = envelope.cursor
        self._store.boards.save(board)

    def _reports(self, envelope: Envelope, board: Board, now: int) -> list[Report]:
        earliest, latest = possible_minutes(board, now, envelope.by_radio)
        found: list[Report] = []
        for utc, frame in envelope.frames:
            is_timely = board.rehearsal or utc <= now + HOUR_SECONDS
            if envelope.by_radio and is_timely and not envelope.is_late:
                board.heard_at = utc
                if self.is_live and not board.rehearsal:
                    board.clock_error, board.timed_at = utc - now, utc
            if frame and frame[0] in reports.REQUESTS:
                continue
            try:
                if frame and frame[0] == reports.FAILURE:
                    note_failure(board, frame)
                    continue
                report = parse(frame, utc)
            except ValueError:
                self.ignored[DAMAGED] += 1
                continue
            if isinstance(report, Status):
                if not is_timely and reports.CLOCK in report.fields:
                    report.fields[reports.CLOCK] = 0
                found += [report] * (not envelope.is_late)
            elif is_timely and earliest <= report.start <= _end(report) <= latest:
                found.append(report)
            else:
                self.ignored[IMPOSSIBLE] += 1
        return found

    def _note(self, board: Board, status: Status, now: int) -> None:
        before, born, oldest, files = board.release, board.born, board.oldest, board.files
        self._keep_vitals(board, status, now)
        for field, value in status.fields.items():
            if field in _STATUS_FIELDS:
                setattr(board, _STATUS_FIELDS[field], value)
        # A status may be older than what a cable has told.
        board.born = min(filter(None, (born, board.born)), default=0)
        board.oldest = max(oldest, board.oldest) if oldest > born else board.oldest
        if board.files != files:
            note_files(self._store, board)
        if board.release != before:
            board.earlier_release = before
            if manifest := self._store.known(board.node, board.release):
                board.stay(board.told, manifest.position, manifest.site)

    def _keep_vitals(self, board: Board, status: Status, now: int) -> None:
        fields, vitals = status.fields, self._store.vitals
        clock = fields.get(reports.CLOCK)
        utc = min(clock or status.utc, status.utc, status.utc if board.rehearsal else now)
        if clock and board.network and not board.rehearsal:  # an uplink is dated as it comes
            board.clock_error, board.timed_at = clock - status.utc, status.utc
        if millivolts := fields.get(reports.BATTERY_MV):
            vitals.add(board.id, reports.BATTERY_MV, utc - utc % HOUR_SECONDS, millivolts)
        for field in (reports.RELEASE, reports.RESETS, reports.REPEATS):
            if (value := fields.get(field)) not in (None, getattr(board, _STATUS_FIELDS[field])):
                vitals.add(board.id, field, utc, value or 0)

    def _confirm(self, board: Board, period: Period, now: int) -> list[Span]:
        """Replay the strategy, if the check shows its release and that every surprise came."""
        ledger, matches, steps = self._store.ledger, [], []
        for number in self._likely_releases(board):
            manifest, name = self._release(board.node, number)
            steps.append(step := manifest.settings.interval_minutes)
            minutes = range(period.start, period.start + period.slots * step, step)
            sent, check = (
                ledger.surprises(board.id, minutes.start, minutes.stop),
                reports.first_check(name),
            )
            for minute, value in sent.items():
                check = reports.next_check(check, minute, value)
            if len(sent) % 8 == period.sent and struct.pack("<I", check).startswith(period.check):
                matches.append((manifest, minutes, sent))
                if len(period.check) == _SURE_CHECK_BYTES:
                    break
        if len(matches) != 1:
            # That it was told shows the gap, long before a status in small frames would.
            board.told = max(board.told, period.start + period.slots * min(steps, default=0))
            return []
        manifest, minutes, sent = matches[0]
        settings = manifest.settings
        try:
            strategy = self._strategy(board.node, manifest.number)
            if not strategy.has_tolerance:
                return []
            bounded = replayed(strategy, period.state, minutes, sent)
        except (Exception, SystemExit):  # a user's code may be gone, and may raise anything
            self.ignored[UNREPLAYED.format(settings.strategy)] += 1
            board.told = max(board.told, minutes.stop)
            return []
        form = make_form(settings.interval_minutes, settings.decimals, settings.is_level)
        implied = int(Rank.IMPLIED)
        rows: list[Row] = [
            (minute, 0, 1000, form, value, low, high, implied)
            for minute, value, low, high in bounded
        ]
        ledger.add(board.id, rows, now)
        ledger.confirm(board.id, minutes.start, minutes.stop)
        board.born = board.born or period.start
        return [(minutes.start, minutes.stop)]

    def _likely_releases(self, board: Board) -> Iterator[int]:
        """The newest, and those that it has named, for it may be far behind."""
        store = self._store
        newest = store.target_numbers(board.node, _RELEASES_TRIED)
        yield from newest
        for field in {board.release, board.earlier_release}:
            if release_number(field) not in newest and store.known(board.node, field):
                yield release_number(field)

    def _load_release(self, node: str, number: int) -> tuple[Manifest, bytes]:
        target = self._store.target(node, number)
        assert target
        return target.manifest, target.manifest.name()

    def _load_strategy(self, node: str, number: int) -> Strategy:
        manifest = self._release(node, number)[0]
        site = site_of(self._store, manifest)
        return strategy_class(manifest.settings.strategy)(site, manifest.settings)


def _end(report: Readings | Gap | Period) -> int:
    return report.start + report.slots if isinstance(report, Period) else report.until
