"""Finds each day's slow spells, the clearest first, and keeps those that like days lack."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.progress import track
from coordinator.transit.incidents.day import Day, Riders, Spell
from coordinator.transit.incidents.scatter import Scatter
from coordinator.transit.incidents.spots import Spot, Spots

LEAST_MINUTES, LEAST_JOURNEYS = 3, 5
# Log odds. Suspects need less, as the fit may have taken a part of the delay for usual.
_SUSPECT, _LEAST_PROOF, _CLEAR = 6.5, 9.0, 13.0
_SPAN_WEIGHT, _SPAN_MINUTES = 1.5, (20, 40, 120)  # the least, middle and most that count
_EARLY_SHARE = 0.08
_AS_LIKELY = 2.5
_RIVAL_SHARE, _RIVAL_MINUTES = 0.4, 60
_LIKE_DAYS = 8
_MOST_TURNS = 20  # of one spot in a day, so that the search is sure to end


@dataclass(frozen=True)
class Incident:
    """An incident is a span of one day's minutes in which a spot delayed its riders."""

    day: int
    spot: Spot
    rivals: list[Spot]  # that explain the journeys about as well
    start: float
    end: float
    extra_minutes: float
    journeys: Ints
    passed: Floats  # each one's chance
    score: float


@dataclass(frozen=True)
class _Suspect:
    day: int
    spell: Spell
    rivals: list[Spot]
    riders: Riders
    delay: float
    like_days: list[tuple[float, float]] = field(default_factory=list)  # delays and variances


def proof(found: list[Incident], journeys: int) -> float:
    """Return the score that an incident needs: the log odds against one, before it is seen.

    More journeys give chance more tries. Where clear incidents are common, another is likelier.
    """
    clear = sum(each.score >= _CLEAR for each in found)
    return max(_LEAST_PROOF, float(np.log(2 * journeys / max(1, clear / 4))))


def search(scatter: Scatter, spots: Spots) -> list[Incident]:
    """Find all that may be incidents; `proof` says which of them count.

    One day is laid out at a time, which bounds the memory.
    """
    journeys = scatter.journeys
    days, first, counts = np.unique(journeys.day, return_index=True, return_counts=True)
    rows = np.split(np.argsort(journeys.day, kind="stable"), np.cumsum(counts)[:-1])
    weekend = journeys.weekend[first]
    suspects: list[_Suspect] = []
    asking: list[list[_Suspect]] = [[] for _ in days]
    for index in track(range(len(days)), "Looking for incidents", len(days)):
        found = list(_suspects(int(days[index]), Day(scatter, spots, rows[index]), spots))
        suspects += found
        like = np.flatnonzero(weekend == weekend[index])
        for other in like[np.argsort(abs(days[like] - days[index]))][1 : 1 + _LIKE_DAYS]:
            asking[other] += found
    for own, asked in zip(rows, asking, strict=True):
        if asked:
            _compare(Day(scatter, spots, own), asked)
    return [incident for each in suspects if (incident := _judged(each))]


def _suspects(number: int, day: Day, spots: Spots) -> Iterator[_Suspect]:
    """Explaining one spell lowers the scores of others, so each is scored again in its turn."""
    queue = [(-np.inf, index) for index in range(len(spots.plain))]
    turns = np.zeros(len(queue), int)
    while queue:
        index = heapq.heappop(queue)[1]
        spell = day.worst_spell(spots.plain[index])
        if spell.score < _SUSPECT or turns[index] == _MOST_TURNS:
            continue
        if not queue or -spell.score <= queue[0][0]:
            turns[index] += 1
            best, *others = _explanations(day, spots, spell)
            riders = day.riders(best.spot, best.start, best.end)
            if riders is None:
                continue
            delay = riders.delay()[0]
            day.explain(best, max(delay, 1))
            rivals = [each.spot for each in others if _merit(each) > _merit(best) - _AS_LIKELY]
            yield _Suspect(number, best, rivals, riders, delay)
        heapq.heappush(queue, (-spell.score, index))


def _explanations(day: Day, spots: Spots, spell: Spell) -> list[Spell]:
    """The spell, and those at the other spots that its riders pass, the best first."""
    span = spell.start - _RIVAL_MINUTES, spell.end + _RIVAL_MINUTES
    near = [spots.plain[each] for each in day.on_the_way(spell, _RIVAL_SHARE)]
    near += spots.variants(spell.spot)
    spells = [spell, *(day.worst_spell(each, *span) for each in near if each != spell.spot)]
    # Spots on the same paths differ only by a journey or two that are mistimed at the edges.
    best = {
        spots.signature(each.spot): each.score for each in sorted(spells, key=attrgetter("score"))
    }
    spells = [replace(each, score=best[spots.signature(each.spot)]) for each in spells]
    spells.sort(key=_merit, reverse=True)
    # One track is listed once, in its best variant.
    taken: set[int] = set()
    distinct = []
    for each in spells:
        if taken.isdisjoint(each.spot.columns):
            taken.update(each.spot.columns)
            distinct.append(each)
    return distinct


def _merit(spell: Spell) -> float:
    return spell.score - spell.spot.doubt


def _compare(day: Day, suspects: list[_Suspect]) -> None:
    for each in suspects:
        if riders := day.riders(each.spell.spot, each.spell.start, each.spell.end):
            each.like_days.append(riders.delay())


def _usual(like_days: list[tuple[float, float]]) -> float:
    """The like days' median delay, as one may have an incident too; 0 if it could be chance."""
    if not like_days:
        return 0.0
    delays, variances = np.array(like_days).T
    weights = 1 / (variances + 0.25)
    order = np.argsort(delays)
    rank = np.cumsum(weights[order]) - weights[order] / 2
    median = float(np.interp(weights.sum() / 2, rank, delays[order]))
    return median**3 / (median**2 + 1.5 / float(weights.sum()))


def _judged(suspect: _Suspect) -> Incident | None:
    riders, spell, delay = suspect.riders, suspect.spell, suspect.delay
    # A fit that took a part of the delay for usual leaves like days early, by this at most.
    usual = max(_usual(suspect.like_days), -delay / max(len(suspect.like_days), 1))
    passed = riders.chances(np.array([delay]))[1][0]
    if delay - usual < LEAST_MINUTES or passed.sum() < LEAST_JOURNEYS - 0.5:
        return None
    # They are as often early by chance, so that proves little.
    score = riders.score(delay, max(usual, -_EARLY_SHARE * delay))
    # A day holds more short spans than long ones, so chance makes more of them look slow.
    least, middle, most = _SPAN_MINUTES
    score += _SPAN_WEIGHT * np.log(np.clip(spell.end - spell.start, least, most) / middle)
    return Incident(
        suspect.day, spell.spot, suspect.rivals, spell.start, spell.end, delay - usual,
        riders.journeys, passed, score - max(spell.spot.doubt - 1, 0),
    )  # fmt: skip
