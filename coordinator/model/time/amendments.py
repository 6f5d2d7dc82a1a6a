"""Brings an expert near a newer one by changing few of its bytes, as a scarce radio needs.

The level is always taken over. Other changes follow, the most useful first, while each is worth its
bytes. They are judged by how near the decoded bytes then predict to the newer expert.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model import inference
from coordinator.model.format.encoding import HEAD_BYTES, Bounds, pack_week, sealed, sections_of
from edge import Expert
from edge.expert.decoder import HOLIDAYS, LEVEL, WEEK, YEAR
from edge.expert.time import ONE, PRESENT_DAYS, Day, Timing
from edge.expert.week import PROFILE_BITS, Week
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, SIGMAS
from edge.wire import pack_ints

MOST_BYTES = 600  # with the level, about a day's downlinks at SF9
_WORTH = 1e-4  # the least that a byte must take off the distance
_DAYS_JUDGED, _MOST_TIMES = 21, 600
_FARTHEST = 9  # one wild hour does not decide


def relevelled(old: bytes, newer: Sequence[bytes], max_bytes: int) -> bytes | None:
    """The old expert, with the present level that the newer experts give its sites.

    It is None if none of them has a level of the same kind.
    """
    own, sections = Expert(old, trusted=True), sections_of(old)
    donors = [each for blob in newer if _is_akin(own, each := Expert(blob, trusted=True))]
    if not donors or not sections:
        return None
    first, (week, _) = donors[0], _parts(own)
    sources = [(first, 0)] + [_source(donors, key) for key in week.sites]
    rows = np.array([_level_rows(donor)[row] for donor, row in sources])
    level = _parts(first)[1].level
    for row in range(1, len(rows)):
        if not sources[row][1]:  # the newer counts lack this site
            rows[row] = _aged(own, row, level.last_day)
    span = max(round(level.span * first.unit / own.unit), 1) if level.span else 0
    head, doubts = pack_ints([level.last_day, span, level.slow_days, level.fast_days]), level.doubts
    if len(old) - len(sections[LEVEL]) + len(head + pack_ints(doubts)) + 2 * rows.size > max_bytes:
        doubts = _parts(own)[1].level.doubts

    def with_rows() -> bytes:
        table = np.clip(rows, -32767, 32767).astype("<i2").tobytes()
        return sealed(old[:HEAD_BYTES], sections | {LEVEL: head + pack_ints(doubts) + table})

    # The two differ in their normal and their year, which the slow shift makes up for.
    draft, offsets = Expert(with_rows(), trusted=True), np.full(len(rows), np.nan)
    for row, (donor, donor_row) in enumerate(sources):
        if donor_row:
            offsets[row] = _shift_between(_present(draft, row), _present(donor, donor_row), draft)
    here = own.cell.lat_e6, own.cell.lon_e6
    if first.covers(*here):
        offsets[0] = _shift_between(_present(draft, 0, here), _present(first, 0, here), draft)
    unfaded = np.nan_to_num(offsets) * 2 ** (PRESENT_DAYS / level.slow_days)
    rows[:, 0] += np.rint(unfaded).astype(int)
    return with_rows()


def amended(
    old: bytes, new: bytes, places: inference.Batch, max_bytes: int
) -> tuple[bytes, float] | None:
    """The old expert brought near the new one, and the distance that is left between them.

    The distance is the mean squared gap at these places, over the variance of `new`. The result is
    None if the old expert cannot take the new level within `max_bytes`.
    """
    best = relevelled(old, [new], max_bytes)
    if best is None or len(best) > max_bytes:
        return None
    goal = Expert(new, trusted=True)
    queries = _coming_days(goal, places)
    distance = _distance_from(goal, queries)
    least, room = distance(best), MOST_BYTES
    while True:
        tried = []
        for tag, content in _changes(best, new):
            sections = sections_of(best)
            if 0 < (cost := _changed_bytes(sections[tag], content)) <= room:
                changed = sealed(old[:HEAD_BYTES], sections | {tag: content})
                if (blob := relevelled(changed, [new], max_bytes)) and len(blob) <= max_bytes:
                    tried.append(((least - (far := distance(blob))) / cost, far, cost, blob))
        if not tried or max(tried)[0] < _WORTH:
            break
        _, least, cost, best = max(tried)
        room -= cost
    # No amendment reaches a place with no count, or a site that is counted only since.
    groups = [replace(queries, site_keys=np.full(len(queries.minutes), -1))]
    added = set(_parts(goal)[0].sites) - set(_parts(Expert(old, trusted=True))[0].sites)
    groups += [queries[np.flatnonzero(queries.site_keys == key)] for key in added]
    return best, max(
        least, *(_distance_from(goal, each)(best) for each in groups if len(each.minutes))
    )


def _distance_from(goal: Expert, queries: inference.Batch) -> Callable[[bytes], float]:
    mean, lower, upper = inference.predict(goal, queries).T
    variance = ((upper - lower) / (2 * SIGMAS)) ** 2 + goal.unit**2

    def distance(blob: bytes) -> float:
        gap = inference.predict(Expert(blob, trusted=True), queries)[:, 0] - mean
        return float(np.minimum(gap**2 / variance, _FARTHEST).mean())

    return distance


def _changes(old: bytes, new: bytes) -> Iterator[tuple[int, bytes]]:
    """Sections that could take the place of the old expert's."""
    own, goal = Expert(old, trusted=True), Expert(new, trusted=True)
    ours, theirs = sections_of(old), sections_of(new)
    week, later = _parts(own)[0], _parts(goal)[0]
    if HOLIDAYS in ours and HOLIDAYS in theirs:
        yield HOLIDAYS, theirs[HOLIDAYS]
    if YEAR in ours and YEAR in theirs and list(week.sites) == list(later.sites):
        yield YEAR, theirs[YEAR]
    if week.sites and week.knots == later.knots:
        yield from ((WEEK, content) for content in _weeks(own, goal))


def _weeks(own: Expert, goal: Expert) -> Iterator[bytes]:
    """The worst site's weights fitted anew; all sites'; and that with other profiles."""
    (week, timing), (later, later_timing) = _parts(own), _parts(goal)
    profiles, weights = _profiles(week), _weights(week)
    wanted, widths = weights @ profiles / 2**PROFILE_BITS, np.array(week.site_widths)
    for key, row in week.sites.items():
        if key in later.sites:
            theirs = later.sites[key]
            shape = _weights(later)[theirs] @ _profiles(later) / 2**PROFILE_BITS
            shift = _year(later_timing, theirs + 1) - _year(timing, row + 1)
            wanted[row] = _shifted(goal, shape, shift) * goal.unit / own.unit
            widths[row] = later.site_widths[theirs]
    sizes = np.sqrt((wanted**2).mean(1, keepdims=True) + 1)
    sizes = np.ones_like(sizes) if timing.level.span else sizes

    def fitted(basis: Ints) -> tuple[Floats, Floats]:
        found = np.linalg.lstsq(basis.T / 2**PROFILE_BITS, wanted.T, rcond=1e-3)[0].T
        return found, (wanted - found @ basis / 2**PROFILE_BITS) / sizes

    def packed(basis: Ints, found: Floats, is_all: bool = True) -> bytes:
        bounds = (later if is_all else week).site_interval
        return pack_week(
            week.interval_minutes,
            week.stride,
            basis,
            np.unpackbits(np.frombuffer(week.unseen, np.uint8), bitorder="little") > 0,
            bool(week.by_position),
            list(week.sites),
            widths if is_all else np.array(week.site_widths),
            found,
            Bounds(bounds.slope, bounds.below, bounds.above),
            week.site_shift,
        )

    refitted = fitted(profiles)[0]
    gains = (((refitted - weights) @ profiles / sizes) ** 2).sum(1)
    is_worst = np.arange(len(gains)) == gains.argmax()
    yield packed(profiles, np.where(is_worst[:, None], refitted, weights), False)
    yield packed(profiles, refitted)
    free = list(range(len(own.fields), len(profiles)))  # the fields' own profiles must stay
    for _ in range(min(len(free), MOST_BYTES // week.knots)):
        trials = []
        for at in free:
            basis = profiles.copy()
            basis[at] = 0
            direction = np.linalg.svd(fitted(basis)[1], full_matrices=False)[2][0]
            basis[at] = np.rint(direction / (np.abs(direction).max() + 1e-30) * 127)
            trials.append(((fitted(basis)[1] ** 2).sum(), at, basis))
        _, at, profiles = min(trials, key=lambda each: each[:2])
        free.remove(at)
        yield packed(profiles, fitted(profiles)[0])


def _is_akin(own: Expert, other: Expert) -> bool:
    if not (own.week and own.timing and other.week and other.timing):
        return False
    kinds = [
        (week.interval_minutes, week.by_position, bool(timing.level.span), bool(week.unseen))
        for week, timing in ((own.week, own.timing), (other.week, other.timing))
    ]
    return kinds[0] == kinds[1]


def _parts(expert: Expert) -> tuple[Week, Timing]:
    assert expert.week and expert.timing
    return expert.week, expert.timing


def _source(donors: list[Expert], key: int) -> tuple[Expert, int]:
    """The expert that knows a site, and its row; else the row for places with no count."""
    for donor in donors:
        if key in (sites := _parts(donor)[0].sites):
            return donor, sites[key] + 1
    return donors[0], 0


def _level_rows(expert: Expert) -> Ints:
    return np.array(_parts(expert)[1].level.rows, int).reshape(-1, 3)


def _aged(expert: Expert, row: int, last_day: int) -> list[int]:
    """A row of the level that says the same from a later day on."""
    level = _parts(expert)[1].level
    (slow, fast, age), days = _level_rows(expert)[row], max(last_day - level.last_day, 0)
    faded = slow * 0.5 ** (days / level.slow_days), fast * 0.5 ** (days / level.fast_days)
    return [*map(round, faded), age + days]


def _profiles(week: Week) -> Ints:
    return np.frombuffer(week.profiles, np.uint8).reshape(week.knots, -1).T.astype(int) - 128


def _weights(week: Week) -> Floats:
    weights = np.array(week.site_weights, float).reshape(-1, week.profile_count)
    return weights * 2**week.site_shift


def _year(timing: Timing, row: int) -> int:
    """The part of the present shift that is not the level's."""
    level = Day()
    timing.level.add_to(level, row, timing.level.last_day + PRESENT_DAYS)
    return timing.day(row, None).shift - level.shift


def _shifted(expert: Expert, units: Floats, shift: float) -> Floats:
    span = _parts(expert)[1].level.span
    return units + shift * span / ONE if span else units * 2 ** (shift / ONE)


def _present(expert: Expert, row: int, position: tuple[int, int] = (0, 0)) -> float:
    """The mean of an ordinary week just after the counts. Row 0 needs a position."""
    week, timing = _parts(expert)
    if row:
        weights = week.weights_of(row - 1)
    else:
        levels = [each.level(None) for each in expert.covariates]
        weights = expert.place(*position, levels, None)[2:]
    units = np.array(weights) @ _profiles(week)[: len(weights)] / 2**PROFILE_BITS
    return float(_shifted(expert, units, timing.day(row, None).shift).mean() * expert.unit)


def _shift_between(start: float, end: float, expert: Expert) -> float:
    if span := _parts(expert)[1].level.span:
        return ONE * (end - start) / (span * expert.unit)
    return float(ONE * np.log2(end / start)) if min(start, end) > 0 else 0


def _coming_days(goal: Expert, places: inference.Batch) -> inference.Batch:
    week, timing = _parts(goal)
    start = (timing.level.last_day + 1) * DAY_MINUTES + EPOCH_MINUTE_OF_WEEK
    minutes = start + np.arange(0, _DAYS_JUDGED * DAY_MINUTES, week.interval_minutes)
    minutes = np.random.default_rng(0).permutation(minutes)[:_MOST_TIMES]
    rows = np.arange(len(places.site_keys)).repeat(len(minutes))
    return replace(places[rows], minutes=np.tile(minutes, len(places.site_keys)))


def _changed_bytes(old: bytes, new: bytes) -> int:
    if len(old) != len(new):
        return len(new)
    return int((np.frombuffer(old, np.uint8) != np.frombuffer(new, np.uint8)).sum())
