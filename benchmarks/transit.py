"""The tomography paper's two experiments, and the speed of the default fit."""

import resource
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.measuring import DATA, show, timed
from coordinator.arrays import Floats
from coordinator.tables.layout import Layout
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.journeys import read_records
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws import Law
from coordinator.transit.laws.fitting import fit_delays
from coordinator.transit.laws.inference import by_moments, fit_poisson
from coordinator.transit.laws.poisson import Poisson, Recursion, softplus
from coordinator.transit.model import Transit, load_network
from coordinator.transit.paths import Paths
from coordinator.transit.paths.routing import usable
from coordinator.transit.periods import Days, Span
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.flows import STATION_COUNTS, Flows

LONDON = DATA / "london"
SHORT_MINUTES, LONG_MINUTES = 15, 30


def within_zone(zone: float) -> tuple[Journeys, Paths]:
    """Monday to Thursday, between the stations of these zones."""
    stations, links, week = (
        pd.read_csv(LONDON / name) for name in ("stations.csv", "links.csv", "journeys.csv.gz")
    )
    inside = stations[stations["zone"] <= zone + 0.5]
    links = links[links[["from", "to"]].isin(list(inside["name"])).all(axis=1)]
    week = week[
        week[["origin", "destination"]].isin(list(inside["name"])).all(axis=1)
        & week["day"].isin(["Mon", "Tue", "Wed", "Thu"])
    ]
    network = load_network(links, inside, None, Layout())
    print(f"{len(inside)} stations, {len(week):,} journeys")
    return usable(read_records(week, Layout(), Directory(network.plan), True), network, True)[1:]


def distance(ours: Floats, true: Floats) -> float:
    return float(np.linalg.norm(ours - true) / np.linalg.norm(true))


def drawn(truth: Poisson, journeys: Journeys, paths: Paths, rng: np.random.Generator) -> Journeys:
    """The same origins, destinations and starts, with minutes from the exact model (1)."""
    choices = Choices(journeys, paths)
    luck = np.log(truth.on(paths).shares[choices.path]) + rng.gumbel(size=len(choices.path))
    path = choices.path[luck == np.maximum.reduceat(luck, choices.starts)[choices.journey]]
    steps, gone = Recursion(truth, paths, path, journeys.entry), np.zeros(len(path))
    for at in steps.levels:
        rows = steps.row[at]
        waves = steps.amplitudes[steps.station[at]] * truth.waves(journeys.entry[rows] + gone[rows])
        gone[rows] += rng.poisson(softplus(steps.fixed[at] + waves.real.sum(1)))
    return replace(journeys, minutes=gone)


def station_loads(law: Law, journeys: Journeys, paths: Paths) -> Floats:
    """Arrivals by station and quarter hour, from origins, destinations and starts alone."""
    on_paths, choices = law.on(paths), Choices(journeys, paths)
    trips = journeys[choices.journey]
    minutes = Recursion(law, paths, choices.path, trips.entry).total  # type: ignore[arg-type]
    days = Days(journeys.day, journeys.entry, journeys.count)
    flows = Flows(paths.network, days, days.whole, Span())
    course = Course(on_paths, paths, choices.path, replace(trips, minutes=minutes), choices.waits)
    flows.add(course, on_paths.shares[choices.path])
    return flows.stations[STATION_COUNTS.index("arrivals")].sum(0)


def synthetic() -> None:
    rng, (journeys, paths) = np.random.default_rng(0), within_zone(1)
    truth = Poisson.zeros(len(paths.network.names), 5)
    truth = replace(
        truth,
        alpha=rng.uniform(1, 5, truth.alpha.shape),
        sigma=rng.normal(0, 0.25, truth.sigma.shape),
        beta=rng.uniform(0.3, 1.2, 2),
    )
    known, asked = (
        drawn(truth, journeys, paths, rng),
        journeys[rng.permutation(len(journeys))[:10_000]],
    )
    true = truth.on(paths)
    fits = {"initialisation": by_moments(known, paths, 5)}
    fits |= {
        method: fit_poisson(known, paths, method, frequencies=5, path_delays=False)
        for method in ("ml", "vi")
    }
    for name, law in fits.items():
        ours = law.on(paths)
        show(
            f"{name}: distance of travel times",
            distance(ours.expected(asked), true.expected(asked)),
        )
        show(f"{name}: distance of path shares", distance(ours.shares, true.shares))
        show(
            f"{name}: distance of station loads",
            distance(station_loads(law, asked, paths), station_loads(truth, asked, paths)),
        )


def real() -> None:
    journeys, paths = within_zone(2)
    held = np.arange(len(journeys)) % 5 == 0
    known, asked = journeys[~held], journeys[held]
    lengths = np.digitize(asked.minutes, [SHORT_MINUTES, LONG_MINUTES], right=True)
    fits: dict[str, Law] = {
        "initialisation": by_moments(known, paths),
        "default": fit_delays(known, paths),
    }
    fits |= {method: fit_poisson(known, paths, method) for method in ("ml", "vi")}
    for name, law in fits.items():
        minutes = law.on(paths).expected(asked)
        parts = [distance(minutes[lengths == i], asked.minutes[lengths == i]) for i in range(3)]
        show(
            f"{name}: error of all",
            distance(minutes, asked.minutes),
            detail="short {:.3f}, medium {:.3f}, long {:.3f}".format(*parts),
        )


def speed() -> None:
    network, week = (
        load_network(LONDON / "links.csv", LONDON / "stations.csv", None, Layout()),
        pd.read_csv(LONDON / "journeys.csv.gz"),
    )
    once, _ = timed(lambda: Transit.fit(LONDON / "journeys.csv.gz", network, Layout(), False, None))
    show("the week, seconds", once, "<= 60")
    show("peak memory, GB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, "<= 2")
    tenfold = pd.concat([week] * 10)
    show(
        "ten times the journeys, over the week",
        timed(lambda: Transit.fit(tenfold, network, Layout(), False, None))[0] / once,
        "<= 12",
    )


if __name__ == "__main__":
    {"synthetic": synthetic, "real": real, "speed": speed}[sys.argv[1]]()
