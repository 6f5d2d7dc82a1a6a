"""Puts riders on the actual trains of a GTFS feed, as a truth to judge inferred loads by.

Each rider knows the timetable, and takes the way that arrives first once a dislike of changes is
added. The search is RAPTOR (Delling, Pajor and Werneck, 2012), for many riders at once.

    python -m benchmarks.riders FEED DATE OUTPUT_STEM --types 1 2 --riders 20000
"""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trains import Trains, read_feed, trains_on

MOST_TRAINS = 5
PATIENCE_MINUTES = 45  # for any one train
_STRAGGLERS = 0.02
_NIGHT_MINUTE = 180  # when one day's riders give way to the next's
_CHUNK = 4000
_RIDE = ["route_id", "from", "to", "minute"]


@dataclass(frozen=True)
class _Round:
    """The earliest ways with a given number of trains. Arrays are (stations, riders)."""

    came_from: np.ndarray  # where the walk to here began
    arrived: np.ndarray  # the minute at which the last train came
    leg: np.ndarray  # (stations, riders, 4): its pattern and train, and the stops on and off


def simulate(
    feed: Path | str,
    dates: str | Sequence[str],
    route_types: Collection[int] = (1,),
    riders: int = 20_000,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Journeys (origin, destination, entry, exit) and rides (day, route_id, from, to, minute,
    riders). `riders` want to travel on each date; those with no train to take are in neither.

    A ride is from one stop of a train to its next, and `minute` counts from `day`'s midnight.
    """
    tables, rng = read_feed(feed), np.random.default_rng(seed)
    journeys, rides = [], []
    for day in pd.to_datetime([dates] if isinstance(dates, str) else list(dates)):
        trains = trains_on(tables, day, route_types)
        made, ridden = travel(trains, draw_wishes(trains, riders, rng, seed))
        for name in ("entry", "exit"):
            made[name] = day + pd.to_timedelta((made[name] * 60).round(), unit="s")
        ridden.insert(0, "day", f"{day:%Y-%m-%d}")
        journeys.append(made)
        rides.append(ridden)
    return pd.concat(journeys, ignore_index=True), pd.concat(rides, ignore_index=True)


def draw_wishes(trains: Trains, riders: int, rng: np.random.Generator, city: int) -> pd.DataFrame:
    """`city` seeds the sizes and depths of stations, which stay the same from day to day."""
    names = np.array(trains.stations)
    traits = np.array([np.random.default_rng([city, *n.encode()]).normal(size=2) for n in names])
    size, depth = np.exp(traits * [0.7, 0.25]).T
    origin, destination = rng.choice(len(names), (2, riders), p=size / size.sum())
    while len(names) > 1 and (same := origin == destination).any():
        destination[same] = rng.choice(len(names), same.sum(), p=size / size.sum())
    minutes = np.arange(
        max(trains.first - 10, _NIGHT_MINUTE), min(trains.last, 1439 + _NIGHT_MINUTE)
    )
    demand = 1 + 2 * sum(np.exp(-(((minutes - peak) / 90) ** 2)) for peak in (480, 1050))
    pace = rng.lognormal(0, 0.2, riders)
    lingering = (rng.random(riders) < _STRAGGLERS) * rng.exponential(12, riders)
    wishes = {
        "origin": names[origin],
        "destination": names[destination],
        "entry": rng.choice(minutes, riders, p=demand / demand.sum()) + rng.random(riders),
        "entering": 2 * depth[origin] * pace * rng.lognormal(0, 0.2, riders),
        "leaving": 1.5 * depth[destination] * pace * rng.lognormal(0, 0.3, riders) + lingering,
        "pace": pace,
        "reluctance": rng.lognormal(np.log(5), 0.4, riders),
    }
    return pd.DataFrame(wishes).sort_values("entry", ignore_index=True)


def travel(trains: Trains, wishes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Journeys and rides in minutes, with no chance in it.

    A wish has an `origin`, a `destination` and an `entry`; the minutes of `entering` and `leaving`;
    a `pace` that multiplies walks; and the `reluctance`, in minutes, to make each change.
    """
    number = {name: i for i, name in enumerate(trains.stations)}
    exits, rides = [], []
    for first in range(0, len(wishes), _CHUNK):
        some = wishes.iloc[first : first + _CHUNK]
        rounds = _search(trains, number, some)
        for rider, (wish, end) in enumerate(
            zip(some.itertuples(), _ends(trains, number, some, rounds), strict=True)
        ):
            count, station, minute = end
            way = _trace(trains, number, rounds[:count], rider, station) if minute < np.inf else []
            exits.append(minute + wish.leaving if way else np.nan)
            rides += way
    journeys = wishes[["origin", "destination", "entry"]].assign(exit=exits).dropna()
    counted = pd.DataFrame(rides, columns=_RIDE).groupby(_RIDE).size()
    return journeys, counted.reset_index(name="riders")


def _search(trains: Trains, number: dict[str, int], wishes: pd.DataFrame) -> list[_Round]:
    shape, pace = (len(number), len(wishes)), wishes["pace"].to_numpy()
    arrived, rounds = np.full(shape, np.inf), []
    origins = wishes["origin"].map(number).to_numpy()
    arrived[origins, np.arange(len(wishes))] = wishes["entry"] + wishes["entering"]
    for _ in range(MOST_TRAINS):
        # From the street, the way to the origin's own platforms is already counted.
        ready = np.full(shape, np.inf) if rounds else arrived.copy()
        came_from = np.indices(shape, np.int16)[0]
        for (start, end), minutes in trains.walks.items():
            there = arrived[number[start]] + minutes * pace
            sooner = there < ready[number[end]]
            ready[number[end], sooner] = there[sooner]
            came_from[number[end], sooner] = number[start]
        arrived, leg = _ride(trains, number, ready)
        rounds.append(_Round(came_from, arrived, leg))
    return rounds


def _ride(
    trains: Trains, number: dict[str, int], ready: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The earliest arrivals by one more train, and the legs that give them."""
    arrived, leg = np.full(ready.shape, np.inf), np.zeros((*ready.shape, 4), np.int16)
    for which, pattern in enumerate(trains.patterns):
        none = len(pattern.leaves)
        train, boarded = np.full(ready.shape[1], none), np.zeros(ready.shape[1], int)
        since = np.full(ready.shape[1], np.inf)
        for stop, here in enumerate(map(number.get, pattern.stations)):
            if pattern.alights[stop]:
                minute = np.append(pattern.arrives[:, stop], np.inf)[train]
                who = np.flatnonzero(minute < arrived[here])
                arrived[here, who] = minute[who]
                for part, value in enumerate((which, train[who], boarded[who], stop)):
                    leg[here, who, part] = value
            if pattern.boards[stop]:
                leaves = np.append(pattern.leaves[:, stop], np.inf)
                # Sums of minutes are inexact, and a train that leaves this second is caught.
                caught = np.searchsorted(leaves[:-1], ready[here] - 1e-6)
                caught[leaves[caught] > ready[here] + PATIENCE_MINUTES] = none
                # They join a train where they first can, so no one rides past it and back.
                better = (caught < train) | ((caught == train) & (ready[here] < since))
                train[better], boarded[better] = caught[better], stop
                since[better] = ready[here, better]
    return arrived, leg


def _ends(
    trains: Trains, number: dict[str, int], wishes: pd.DataFrame, rounds: list[_Round]
) -> list[tuple[int, int, float]]:
    """For each rider: how many trains, where the last is left, and when the destination is reached.

    The minute is infinite for those who have no way, or who need only walk.
    """
    last_walk = np.full((len(number),) * 2, np.inf)
    for (start, end), minutes in trains.walks.items():
        last_walk[number[start], number[end]] = minutes
    np.fill_diagonal(last_walk, 0)
    origin, destination = (wishes[end].map(number).to_numpy() for end in ("origin", "destination"))
    walk = last_walk[:, destination] * wishes["pace"].to_numpy()
    riders = np.arange(len(wishes))
    reached = np.stack([each.arrived + walk for each in rounds])
    dislike = np.outer(np.arange(len(rounds)), wishes["reluctance"])
    changes = (reached.min(1) + dislike).argmin(0)
    station = reached[changes, :, riders].argmin(1)
    minute = np.where(walk[origin, riders] < np.inf, np.inf, reached[changes, station, riders])
    return list(zip((changes + 1).tolist(), station.tolist(), minute.tolist(), strict=True))


def _trace(
    trains: Trains, number: dict[str, int], rounds: list[_Round], rider: int, station: int
) -> list[tuple[str, str, str, int]]:
    rides = []
    for each in reversed(rounds):
        which, train, on, off = each.leg[station, rider].tolist()
        pattern = trains.patterns[which]
        for stop in range(on, off):
            start, end = pattern.stations[stop : stop + 2]
            if start != end:  # some trains call at two platforms of a station
                rides.append((pattern.route, start, end, int(pattern.leaves[train, stop] + 1e-6)))
        station = each.came_from[number[pattern.stations[on]], rider]
    return rides


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes STEM.journeys.csv and STEM.truth.csv.")
    parser.add_argument("feed")
    parser.add_argument("dates", help="such as 2024-03-05,2024-03-06")
    parser.add_argument("stem")
    parser.add_argument("--types", type=int, nargs="+", default=[1], help="of routes")
    parser.add_argument("--riders", type=int, default=20_000, help="a day")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    tables = simulate(given.feed, given.dates.split(","), given.types, given.riders, given.seed)
    for name, table in zip(("journeys", "truth"), tables, strict=True):
        table.to_csv(f"{given.stem}.{name}.csv", index=False)


if __name__ == "__main__":
    main()
