"""Delays are added to journeys before the fit. How many reach slow.csv, and what else does?

    python -m benchmarks.incidents synthetic|london|paper|untouched [SEED]

A delay is found if a row overlaps it in time, at a station that most of its journeys pass, and the
untouched journeys give no such row. The thresholds were chosen with seeds from 100.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.measuring import DATA, show, timed
from coordinator.arrays import Floats, Ints
from coordinator.tables.layout import Layout
from coordinator.tables.transit.days import day_label
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.journeys import read_records
from coordinator.transit.incidents import find_incidents
from coordinator.transit.incidents.scatter import Scatter
from coordinator.transit.incidents.search import Incident, proof, search
from coordinator.transit.incidents.spots import Spots
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws import Law, PathLaw
from coordinator.transit.laws.fitting import fit_delays
from coordinator.transit.laws.inference import fit_poisson
from coordinator.transit.model import load_network
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths
from coordinator.transit.paths.routing import usable
from coordinator.transit.paths.search import find_paths
from sim import metro

Fit = Callable[[Journeys, Paths], Law]
LONDON = DATA / "london"
MINUTES, TOUCHED = 5, 20
SPANS, BURSTS = (30, 180), (0, 30)  # minutes in which those journeys pass
KINDS = ("entry", "exit", "link")


@dataclass(frozen=True)
class City:
    journeys: Journeys
    paths: Paths
    passages: pd.DataFrame  # the truth: journey, kind, station, to, day, minute

    def slow(self, fit: Fit, minutes: Floats | float = 0) -> pd.DataFrame:
        journeys = replace(self.journeys, minutes=self.journeys.minutes + minutes)
        rows = find_incidents(journeys, self.paths, fit(journeys, self.paths).on(self.paths))
        for name in ("start", "end"):
            rows[name] = [int(each[:-3]) * 60 + int(each[-2:]) for each in rows[name]]
        return rows


def with_truth(journeys: Journeys, paths: Paths, path: Ints, gone: Floats) -> City:
    """`gone` is the share of its journey's time before each step."""
    network, (steps, journey) = paths.network, paths.steps_of(path)
    link, every = paths.link[steps], np.arange(len(journeys))
    origin, destination = np.divmod(journeys.pair, len(network.names))
    who = np.r_[every, every, journey]
    columns = {
        "journey": who,
        "kind": np.repeat(np.int8([0, 1, 2]), [len(every), len(every), len(link)]),
        "station": np.r_[origin, destination, network.start[link]].astype(np.int16),
        "to": np.r_[origin, destination, network.end[link]].astype(np.int16),
        "day": journeys.day[who],
        "minute": journeys.entry[who]
        + np.r_[0 * every, 0 * every + 1, gone] * journeys.minutes[who],
    }
    return City(journeys, paths, pd.DataFrame(columns))


def london() -> tuple[Journeys, Paths]:
    network = load_network(LONDON / "links.csv", LONDON / "stations.csv", None, Layout())
    records = read_records(LONDON / "journeys.csv.gz", Layout(), Directory(network.plan), True)
    return usable(records, network, True)[1:]


def with_drawn_paths(journeys: Journeys, paths: Paths, law: Law, seed: int) -> City:
    """Nobody knows London's true paths, so each is drawn given the journey's duration."""
    choices, on_paths = Choices(journeys, paths), law.on(paths)
    luck = np.log(on_paths.posterior(choices) + 1e-300)
    luck += np.random.default_rng(seed).gumbel(size=len(luck))
    path = choices.path[luck == np.maximum.reduceat(luck, choices.starts)[choices.journey]]
    return with_truth(journeys, paths, path, on_paths.schedule(path, journeys.entry)[0])


def grid() -> Network:
    """Three lines cross three others, in 45 stations."""
    lines = {f"Row {y}": [(x, y) for x in range(9)] for y in (2, 4, 6)}
    lines |= {f"Column {x}": [(x, y) for y in range(9)] for x in (2, 4, 6)}
    stops = sorted({stop for line in lines.values() for stop in line})
    stations = [(f"S{x}{y}", 50 + y / 100, 8 + x / 64) for x, y in stops]
    links = [
        (name, "S{}{}".format(*one), "S{}{}".format(*other))
        for name, line in lines.items()
        for one, other in pairwise(line)
    ]
    return load_network(
        pd.DataFrame(links, columns=["line", "from", "to"]),
        pd.DataFrame(stations, columns=["name", "lat", "lon"]),
        None,
        Layout(),
    )


def generated(network: Network, daily: int, days: int, seed: int) -> City:
    """Waits of up to 5 minutes a train, a slow morning peak, and 3% of heavy-tailed stragglers.

    With several days, one entry and one link are also 5 minutes slower every weekday for an hour.
    """
    rng, size, count = np.random.default_rng(seed), len(network.names), daily * days
    paths = find_paths(network, np.arange(size * size))
    riding = rng.uniform(1.5, 4, len(network.line))[paths.link] + 4.5 * paths.is_change
    total, popular = paths.total(riding), rng.lognormal(0, 0.6, size)
    weight = paths.shares(-0.3 * total - paths.changes)
    weight *= popular[paths.pair // size] * popular[paths.pair % size]
    path = rng.choice(len(paths), count, p=weight / weight.sum())
    peak, day = rng.choice(3, count), rng.integers(0, days, count)
    entry = rng.normal(np.array([490, 780, 1050])[peak], np.array([50, 220, 70])[peak])
    entry = 330 + (entry - 330) % 1100
    took = 6 + total[path] * rng.lognormal(0, 0.05, count) + rng.normal(0, 0.8, count)
    took += sum(rng.uniform(-2.5, 2.5, count) * (paths.changes[path] >= each) for each in range(3))
    took += 1.5 * np.exp(-(((entry - 500) / 60) ** 2)) * (day < 5)
    took += np.minimum(15 * rng.pareto(2, count), 200) * (rng.random(count) < 0.03)
    steps, journey = paths.steps_of(path)
    if days > 1:
        on_link = np.bincount(journey, paths.link[steps] == rng.choice(paths.link), count) > 0
        at_entry = paths.pair[path] // size == rng.integers(size)
        took += (
            5
            * (day < 5)
            * (on_link * (abs(entry - 1040) < 30) + at_entry * (abs(entry - 470) < 30))
        )
    journeys = Journeys(
        paths.pair[path], day, entry.round(), np.maximum(took, 2).round(), np.ones(count)
    )
    before = paths.running(riding)[steps] - riding[steps] + 4.5 * paths.is_change[steps]
    return with_truth(journeys, paths, path, (4.5 + before) / (6 + total[path][journey]))


def inject(city: City, count: int, spans: tuple[int, int], seed: int) -> list[pd.DataFrame]:
    """Runs of journeys in a row at random places, of each kind in turn, that share no journey."""
    rng, taken = np.random.default_rng(seed), np.zeros(len(city.journeys), bool)
    places = city.passages.groupby(["kind", "station", "to", "day"]).indices
    by_kind = [[rows for key, rows in places.items() if key[0] == kind] for kind in range(3)]
    delays: list[pd.DataFrame] = []
    while len(delays) < count:
        choice = by_kind[(len(delays) + seed) % 3]
        place = city.passages.iloc[choice[rng.integers(len(choice))]].sort_values("minute")
        run = place[place["minute"] >= rng.uniform(330, 1400)].head(TOUCHED)
        fits = len(run) == TOUCHED and spans[0] <= np.ptp(run["minute"]) < spans[1]
        if fits and not taken[run["journey"]].any():
            taken[run["journey"]] = True
            delays.append(run)
    return delays


def trial(city: City, fit: Fit, delays: list[pd.DataFrame], before: pd.DataFrame) -> pd.DataFrame:
    """For each delay: whether it was found, and named. `before` has the untouched city's rows."""
    names, added = np.array(city.paths.network.names), np.zeros(len(city.journeys))
    added[pd.concat(delays)["journey"]] = MINUTES
    rows, results = city.slow(fit, added), []
    old = rows.reset_index().merge(before, on=["day", "kind", "station", "to"], suffixes=("", "_"))
    new = ~rows.index.isin(
        old["index"][(old["start"] < old["end_"]) & (old["start_"] < old["end"])]
    )
    delayed, explained = city.passages[added[city.passages["journey"]] > 0], ~new
    for run in delays:
        kind, station, to, day = (run[name].iloc[0] for name in ("kind", "station", "to", "day"))
        passed = delayed[delayed["journey"].isin(run["journey"])]
        visits = passed.drop_duplicates(["journey", "station"])["station"].value_counts()
        near = names[visits.index[visits >= TOUCHED / 2]]
        hit = (
            new & (rows["day"] == day_label(day))
            & (rows["station"].isin(near) | rows["to"].isin(near))
            & (rows["start"] <= run["minute"].max()) & (rows["end"] >= run["minute"].min())
        )  # fmt: skip
        explained = explained | hit
        truth = f"{KINDS[kind]} {names[station]}" + f" to {names[to]}" * (KINDS[kind] == "link")
        own = rows[hit]
        first = own["kind"] + " " + own["station"] + (" to " + own["to"]).where(own["to"] != "", "")
        named = truth in set(first)
        listed = named or any(truth in each.split("; ") for each in own["or_at"])
        results.append((KINDS[kind], hit.any(), named, listed, hit.sum()))
    table = pd.DataFrame(results, columns=["kind", "found", "named", "listed", "rows"])
    return table.assign(strays=(~explained).sum() / len(delays))


def report(name: str, trials: list[pd.DataFrame]) -> None:
    table = pd.concat(trials)
    kinds = ", ".join(f"{kind} {own['found'].mean():.2f}" for kind, own in table.groupby("kind"))
    show(f"{name}: found, of {len(table)}", table["found"].mean(), ">= 0.9", kinds)
    detail = (
        f"{table['listed'].mean():.2f} with or_at; {table['rows'][table['found']].mean():.2f} "
        f"rows each, and {table['strays'].mean():.2f} new rows elsewhere"
    )
    show(f"{name}: the right place", table["named"].mean(), detail=detail)


def on_generated(name: str, fit: Fit, days: int, runs: int, seed: int) -> None:
    small = load_network(metro.links(), metro.stations(), None, Layout())
    for label, network, daily in (("metro", small, 4000), ("grid", grid(), 12_000)):
        trials, alarms = [], 0
        for run in range(seed, seed + runs):
            city = generated(network, daily, days, run)
            before = city.slow(fit)
            alarms += len(before)
            # So few that they do not lower the proof asked of each other.
            delays = inject(city, min(days, 4), SPANS, run)
            trials.append(trial(city, fit, delays, before))
        report(f"{label}, {name}", trials)
        detail = f"{alarms} in {runs * days} days"
        show(f"{label}, {name}: false alarms a week", 7 * alarms / runs / days, detail=detail)


def synthetic(seed: int) -> None:
    for name, days, runs in (("a week", 7, 20), ("five days", 5, 20), ("one day", 1, 60)):
        on_generated(name, fit_delays, days, runs, seed)


def paper(seed: int) -> None:
    for name, days, runs in (("paper, a week", 7, 3), ("paper, one day", 1, 6)):
        on_generated(name, fit_poisson, days, runs, seed)


def shuffled(journeys: Journeys, seed: int) -> Journeys:
    """Each journey keeps its pair and time, and moves to a random like day.

    Swaps within a pair and hour would keep real incidents, as most journeys are alone in theirs.
    """
    rng, day = np.random.default_rng(seed), journeys.day.copy()
    for like in (journeys.weekend, ~journeys.weekend):
        day[like] = rng.permutation(day[like])
    return replace(journeys, day=day)


def untouched(seed: int) -> None:
    journeys, paths = london()
    law = fit_delays(journeys, paths).on(paths)
    seconds, rows = timed(lambda: find_incidents(journeys, paths, law))
    show("London: seconds to search the week", seconds)
    show("London: rows, real incidents among them", len(rows))
    # A week with no clear incident asks for more proof, so the real week's is the fair measure.
    needed = proof(suspects(journeys, paths, law), len(journeys))
    mixed = shuffled(journeys, seed)
    found = suspects(mixed, paths, fit_delays(mixed, paths).on(paths))
    own = sum(each.score >= proof(found, len(mixed)) for each in found)
    alarms = sum(each.score >= needed for each in found)
    show("London, days shuffled: false alarms a week", alarms, detail=f"{own} at its own bar")


def suspects(journeys: Journeys, paths: Paths, law: PathLaw) -> list[Incident]:
    return search(Scatter(journeys, paths, law), Spots(paths, law, journeys.pair))


def real(seed: int) -> None:
    journeys, paths = london()
    law = fit_delays(journeys, paths)
    city = with_drawn_paths(journeys, paths, law, seed)
    before = city.slow(lambda *_: law)
    for name, spans, runs in (("London", SPANS, 3), ("London, within 30 minutes", BURSTS, 1)):
        delays = [inject(city, 90, spans, seed + run) for run in range(runs)]
        report(name, [trial(city, fit_delays, each, before) for each in delays])
    names = paths.network.names
    jam = (journeys.pair // len(names) == names.index("Brixton")) & (journeys.day == 2)
    rows = city.slow(fit_delays, 8 * (jam & (journeys.entry // 60 == 8)))
    print(rows[(rows["station"] == "Brixton") & (rows["day"] == "Wed")].to_string())


if __name__ == "__main__":
    parts = {"synthetic": synthetic, "london": real, "paper": paper, "untouched": untouched}
    parts[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 0)
