"""Made-up metros whose riders' choices are known, and follow no rule that Leafcast knows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, permutations

import numpy as np
import pandas as pd

DAY = pd.Timestamp("2024-03-05")
LINK = ["line", "from", "to"]
_LINES = ("Red", "Blue", "Green", "Gold", "Pink")
_SIDE = 5  # of the grid that stations stand on
_STEPS = [1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j]
_MOST_CHANGES, _DETOUR_MINUTES, _RARE = 3, 12, 0.01
_STRAGGLERS = 0.02

Link = tuple[str, str, str]
Way = tuple[Link, ...]
Pair = tuple[str, str]


@dataclass(frozen=True)
class Metro:
    """The analyst has the two tables. The rest is the truth."""

    stations: pd.DataFrame
    links: pd.DataFrame
    minutes: dict[Link, float]
    headway: dict[str, float]  # of each line
    stairs: dict[str, float]  # minutes between each station's gates and its trains
    shares: dict[Pair, dict[Way, float]]


def in_words(way: Way) -> str:
    """As `TransitModel.paths` names it."""
    words = []
    for line, links in groupby(way, key=lambda link: link[0]):
        ride = list(links)
        via = f" via {ride[len(ride) // 2][1]}" if len(ride) > 2 else ""
        words.append(f"{line}{via} to {ride[-1][2]}")
    return ", then ".join(words)


def random_metro(rng: np.random.Generator) -> Metro:
    """15 to 25 stations, on lines that cross but neither branch nor share track."""
    while True:
        lines = _draw_lines(rng)
        cells = sorted({cell for line in lines.values() for cell in line}, key=str)
        names = {cell: f"S{i:02}" for i, cell in enumerate(cells)}
        km = {names[cell]: 1.3 * cell + complex(*rng.normal(0, 0.2, 2)) for cell in cells}
        listed = {
            (line, names[a], names[b]): round(0.8 + 1.3 * abs(km[names[a]] - km[names[b]]), 1)
            for line, stops in lines.items()
            for a, b in pairwise(stops)
        }
        # The table is wrong as a whole, by line and by link.
        whole, by_line = rng.lognormal(0.03, 0.06), {n: rng.lognormal(0, 0.08) for n in lines}
        minutes = {
            link: each * whole * by_line[link[0]] * rng.lognormal(0, 0.12)
            for link, each in _both_ways(listed).items()
        }
        ways = _all_ways(minutes)
        if len(cells) >= 15 and len(ways) == len(cells) * (len(cells) - 1):
            break
    headway = {line: rng.uniform(2, 6) for line in lines}
    stairs = {name: rng.uniform(0.7, 2.5) for name in km}
    shares = _choose(ways, minutes, headway, rng)
    return Metro(*_tables(km, listed), minutes, headway, stairs, shares)


def two_ways(gap: float, share: float, rng: np.random.Generator) -> Metro:
    """Red takes `share` of those from West to East, and one of the lines is `gap` minutes slower.

    Other riders stay on their line, so that they tell of its run times.
    """
    km = {"West": 0, "R1": 2 + 1j, "R2": 4 + 1j, "B1": 2 - 1j, "B2": 4 - 1j, "East": 6}
    stops = {"Red": ["West", "R1", "R2", "East"], "Blue": ["West", "B1", "B2", "East"]}
    ways = {line: tuple((line, *pair) for pair in pairwise(each)) for line, each in stops.items()}
    minutes = {}
    for way, total in zip(ways.values(), rng.permutation([12, 12 + gap]), strict=True):
        minutes |= dict(zip(way, total * rng.dirichlet([30] * 3), strict=True))
    listed = {link: round(each * rng.lognormal(0, 0.12), 1) for link, each in minutes.items()}
    shares = {
        (way[on][1], way[off - 1][2]): {way[on:off]: 1.0}
        for way in ways.values()
        for on in range(3)
        for off in range(on + 1, 4)
    }
    shares["West", "East"] = {ways["Red"]: share, ways["Blue"]: 1 - share}
    stairs = {name: rng.uniform(0.7, 2.5) for name in km}
    return Metro(*_tables(km, listed), minutes, dict.fromkeys(stops, 3.0), stairs, shares)


def spread_riders(metro: Metro, riders: int, rng: np.random.Generator) -> dict[Pair, int]:
    size = {name: rng.lognormal(0, 0.6) for name in metro.stairs}
    pull = np.array([size[a] * size[b] * rng.lognormal(0, 0.4) for a, b in metro.shares])
    return dict(zip(metro.shares, rng.multinomial(riders, pull / pull.sum()).tolist(), strict=True))


def morning(
    metro: Metro, demand: dict[Pair, int], rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Journeys that start from 06:00 to 10:00, and the true load of each link and quarter hour."""
    journeys, rides = [], defaultdict(list)
    for (origin, destination), riders in demand.items():
        ways = metro.shares[origin, destination]
        for way, count in zip(ways, rng.multinomial(riders, list(ways.values())), strict=True):
            entry, pace = 360 + 240 * rng.beta(2, 2, count), rng.lognormal(0, 0.25, count)
            now, aboard = entry, None
            for link in way:
                line, here, _ = link
                if line != aboard:
                    wait = rng.uniform(0, metro.headway[line], count)
                    now, aboard = now + metro.stairs[here] * pace + wait, line
                rides[link].append(now)
                now = now + metro.minutes[link] * rng.lognormal(0, 0.08, count)
            lingering = (rng.random(count) < _STRAGGLERS) * rng.exponential(10, count)
            leaving = now + metro.stairs[destination] * pace + lingering
            journeys += [(origin, destination, *each) for each in zip(entry, leaving, strict=True)]
    table = pd.DataFrame(journeys, columns=["origin", "destination", "entry", "exit"])
    for name in ("entry", "exit"):
        table[name] = DAY + pd.to_timedelta((table[name] * 60).round(), unit="s")
    loads = [
        (*link, 15 * quarter, load)
        for link, times in rides.items()
        for quarter, load in enumerate(np.bincount((np.concatenate(times) // 15).astype(int)))
        if load
    ]
    return (
        table.sort_values("entry", ignore_index=True),
        pd.DataFrame(loads, columns=[*LINK, "start_minute", "load"]),
    )


def _draw_lines(rng: np.random.Generator) -> dict[str, list[complex]]:
    grid = {complex(x, y) for x in range(_SIDE) for y in range(_SIDE)}
    lines, track = {}, set()
    for name in _LINES[: rng.integers(4, 6)]:
        stops: list[complex] = []
        while len(stops) < 5:
            stops, heading = [complex(*rng.integers(0, _SIDE, 2))], rng.integers(8)
            while len(stops) < 9:
                heading = (heading + rng.integers(-1, 2)) % 8
                there = stops[-1] + _STEPS[heading]
                if there not in grid or there in stops or frozenset((stops[-1], there)) in track:
                    break
                stops.append(there)
        lines[name] = stops
        track |= set(map(frozenset, pairwise(stops)))
    return lines


def _both_ways(minutes: dict[Link, float]) -> dict[Link, float]:
    return minutes | {(line, b, a): each for (line, a, b), each in minutes.items()}


def _changes(way: Way) -> int:
    return sum(a[0] != b[0] for a, b in pairwise(way))


def _all_ways(minutes: dict[Link, float]) -> dict[Pair, list[Way]]:
    """Those that pass no station twice."""
    leaving = defaultdict(list)
    for link in minutes:
        leaving[link[1]].append(link)

    def onward(way: Way, seen: set[str]) -> Iterator[Way]:
        yield way
        for link in leaving[way[-1][2]]:
            if link[2] not in seen and _changes((*way, link)) <= _MOST_CHANGES:
                yield from onward((*way, link), seen | {link[2]})

    ways = defaultdict(list)
    for link in minutes:
        for way in onward((link,), set(link[1:])):
            ways[link[1], way[-1][2]].append(way)
    return ways


def _choose(
    ways: dict[Pair, list[Way]],
    minutes: dict[Link, float],
    headway: dict[str, float],
    rng: np.random.Generator,
) -> dict[Pair, dict[Way, float]]:
    """A logit whose weights differ by city, with a taste for each line and for each way."""
    haste, change_minutes = rng.uniform(0.15, 0.6), rng.uniform(1, 7)
    boarding = {line: rng.normal(0, 0.4) - haste * each / 2 for line, each in headway.items()}
    whim, shares = rng.uniform(0.3, 1), {}
    for pair in permutations(sorted({origin for origin, _ in ways}), 2):
        felt = {w: sum(map(minutes.get, w)) + change_minutes * _changes(w) for w in ways[pair]}
        best = min(felt.values())
        known = [way for way in felt if felt[way] <= best + _DETOUR_MINUTES]
        utility = [
            sum(boarding[line] for line, _ in groupby(link[0] for link in way)) - haste * felt[way]
            for way in known
        ]
        weights = np.exp(rng.normal(utility, whim))
        weights[weights < _RARE * weights.sum()] = 0
        shares[pair] = {w: x / weights.sum() for w, x in zip(known, weights, strict=True) if x}
    return shares


def _tables(km: dict[str, complex], listed: dict[Link, float]) -> tuple[pd.DataFrame, pd.DataFrame]:
    stations = [(name, 50 + at.imag / 111.2, 8 + at.real / 71.5) for name, at in km.items()]
    return (
        pd.DataFrame(stations, columns=["name", "lat", "lon"]),
        pd.DataFrame([(*link, each) for link, each in listed.items()], columns=[*LINK, "minutes"]),
    )
