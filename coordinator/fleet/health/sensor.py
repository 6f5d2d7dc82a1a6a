"""Whether a sensor is stuck or gives nothing, and how far it is from what its release expects."""

from dataclasses import dataclass

import numpy as np

from coordinator.fleet.health.problems import Kind, Problem, how_long, when
from coordinator.fleet.readings.collection import for_whole_interval
from coordinator.fleet.readings.expected import band
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.ledger import Cover, Rank
from edge.log import UNDATED, make_form
from edge.protocol import reports
from edge.protocol.manifest import Settings
from edge.site import Site
from edge.units import DAY_MINUTES, DAY_SECONDS

_SHORTEST_MINUTES = 360
_BY_CHANCE = np.log(1e-9)
_DAYS, _FEWEST_DAYS = 3, 2
_QUIET_COUNT = 20  # in a day; added to both totals, so that a quiet path's chance counts for little
_BANDS = 1.5  # how far a day must be off, in reaches of the expert's own interval
RELENTING = 0.7  # of the limit, for a sensor that is off already


@dataclass(frozen=True)
class Deviation:
    """How far a sensor's last days were from the expected readings.

    For counts it is the logarithm of their ratio, and for levels their difference.
    """

    usual: float  # the days' median
    limit: float
    is_off: bool  # every day is past the limit, on one side
    is_level: bool
    until: int  # UTC minutes


def stuck(store: Store, board: Board, site: Site, settings: Settings) -> Problem | None:
    """Returns a problem if the sensor has repeated one value for longer than chance allows.

    The node counts its own repeats, so this works even where it sends no readings.
    """
    step, sample = settings.interval_minutes, store.vitals.last(board.id, reports.REPEATS)
    least = _SHORTEST_MINUTES if site.expert.week else DAY_MINUTES  # a night may be empty
    if not sample or not 2 <= board.repeats <= reports.MOST_REPEATS or board.repeats * step < least:
        return None
    end = settings.start_before(sample[0]) // 60
    usual = np.array([site.usual(end - back * step)[0] for back in range(1, board.repeats)])
    if settings.is_level:  # it may rest for hours, but not for days, or while it should swing
        has_lasted = board.repeats >= min(2 * DAY_MINUTES / step, reports.MOST_REPEATS)
        is_unlikely = np.ptp(usual) > 2 * settings.tolerance or (
            has_lasted and -len(usual) * np.log(settings.tolerance) < _BY_CHANCE
        )
    else:  # a count repeats the last with about this chance
        is_unlikely = np.log(np.minimum(0.5 / np.sqrt(usual + 1e-9), 1)).sum() < _BY_CHANCE
    if not is_unlikely:
        return None
    lasted = "over " * (board.repeats >= reports.MOST_REPEATS) + how_long(60 * step * board.repeats)
    return Problem(
        Kind.STUCK,
        f"the sensor has given one value for {lasted}",
        "check the detector, its cable and its view, and that the road is open",
    )


def unmeasured(store: Store, board: Board, settings: Settings) -> Problem | None:
    """Returns a problem if the board calls, but has had no reading for 12 hours or more."""
    least = max(2 * _SHORTEST_MINUTES, 3 * settings.interval_minutes)
    if board.born:
        spans = store.ledger.covered(board.id, Cover.UNMEASURED, board.told - 1)
        if not spans or board.told - spans[0][0] < least:
            return None
        detail = f"the sensor has given no reading since {when(60 * spans[0][0])}"
    else:
        first = store.vitals.since(board.id, reports.RELEASE)[:1]
        if not first or board.heard_at - first[0][0] < max(DAY_SECONDS, 60 * least):
            return None
        detail = "the sensor has never given a reading"
    return Problem(Kind.UNMEASURED, detail, "check its wiring, and [sensor] in fleet.toml")


def deviation(
    store: Store, board: Board, site: Site, settings: Settings, since: int, was_off: bool
) -> Deviation | None:
    """Returns how far the board's last three days were from what its release expects.

    It is None until there are readings for two days after the UTC minute `since`. A sensor that
    `was_off` stays so down to a lower limit.
    """
    until = store.ledger.last_fair(board.id)
    minute, length, form, steps, rank, _ = store.ledger.of(
        board.id, max(since, until - _DAYS * DAY_MINUTES + 1)
    )
    own = make_form(settings.interval_minutes, settings.decimals, settings.is_level)
    fair = (rank != Rank.UNCONFIRMED) & (form & 2 * UNDATED - 1 == own)
    fair &= minute <= until  # another thread may just have stored more
    day = (until - minute[fair]) // DAY_MINUTES
    rows = np.bincount(day)
    is_whole = 2 * rows * settings.interval_minutes > DAY_MINUTES
    if is_whole.sum() < _FEWEST_DAYS:
        return None
    mean, _, upper = band(site, minute[fair].tolist())
    value = for_whole_interval(steps, length, form)[fair]
    value, mean, upper = (np.bincount(day, each)[is_whole] for each in (value, mean, upper))
    if settings.is_level:
        days, reach = (value - mean) / rows[is_whole], (upper - mean) / rows[is_whole]
        least = settings.units(settings.tolerance)
    else:
        value, mean, upper = (np.maximum(each, 0) + _QUIET_COUNT for each in (value, mean, upper))
        days, reach, least = np.log(value / mean), np.log(upper / mean), np.log(2)
    limit = float(max(least, _BANDS * np.median(reach)))
    is_off = max(days.min(), -days.max()) > limit * (RELENTING if was_off else 1)
    return Deviation(float(np.median(days)), limit, bool(is_off), settings.is_level, until)
