"""What a simulated reading costs, and what the strategies achieve on real counts."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import simpy

from benchmarks.measuring import counts, show, timed
from coordinator.parallel import running_on
from coordinator.progress import quietly
from leafcast import simulate
from sim.run import Job, run
from sim.scenario import Scenario
from sim.scenario.file import read_scenario
from sim.sweep import Results, run_sweep
from tests import aloha

DAYS = 30


def bare_timeout_seconds() -> float:
    env = simpy.Environment()

    def wait() -> Iterator[simpy.Event]:
        while True:
            yield env.timeout(1)

    for _ in range(1000):
        env.process(wait())
    return timed(lambda: env.run(720))[0] / 720_000


def generated(sites: int, days: int = DAYS, workers: int | None = None, **nodes: str) -> Results:
    keys = {"held_out": 0, "board": "pico-w"} | nodes
    city = {"sites": sites, "days": days}
    with quietly(), running_on(workers):
        scenario = read_scenario({}, strategies=["surprise"], city=city, nodes=keys)
        return run_sweep(scenario)


def speed() -> None:
    bare = [bare_timeout_seconds() for _ in range(3)]
    large, both = timed(lambda: generated(1000))
    job = Job(both.scenario, both.equipment, both.weather, both.replay, both.settings[0])
    trained, _ = timed(lambda: run(job))
    bare += [bare_timeout_seconds() for _ in range(3)]
    small, _ = timed(lambda: generated(100))
    single, one = timed(lambda: generated(1000, workers=1))
    timeouts = 1000 * DAYS * 24 * float(np.median(bare))
    show(
        "a reading, in bare timeouts, training included",
        large / timeouts,
        "<= 15",
        f"{large:.0f} s; a timeout is {1e6 * np.median(bare):.2f} us",
    )
    show("the same without training", trained / timeouts)
    show("with training, and the nodes on one core", single / timeouts)
    show("1,000 nodes, over 100", large / small, "<= 12")
    show("results that differ on one core", int(not one.nodes.equals(both.nodes)), "<= 0")


def lora_year(sites: int) -> tuple[float, float, float]:
    """Its seconds, peak gigabytes and share delivered. The panel keeps every node running."""
    seconds, results = timed(lambda: generated(sites, 365, 1, radio="lora", solar_watts="10"))
    assert not results.summary["nodes_stopped"].any()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return seconds, peak, results.summary["delivered"][0]


def scale() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        small, large = pool.map(lora_year, [100, 1000])
    show("a year of 1,000 LoRa nodes, GB", large[1], "<= 2", f"{large[2]:.1%} delivered")
    show("its time, over that of 100", large[0] / small[0], "<= 12", f"{large[0]:.0f} s")


def medium() -> None:
    for load in (0.1, 0.25, 0.5, 1):
        heard = aloha.pure_aloha(load, 50_000)
        show(f"pure ALOHA at G = {load}", heard, detail=f"exp(-2G) is {np.exp(-2 * load):.3f}")
    for seconds, theirs in aloha.NS3_DELIVERED.items():
        city = {"sites": 200, "radius_km": 2, "days": 3}
        network = {"channels": 3, "spreading_factor": 9, "downlinks": False}
        with quietly():
            [whole] = simulate(
                strategies=["stream"],
                city=city,
                nodes={"held_out": 0, "radio": "lora"},
                network=network,
                reporting={"spread_seconds": seconds},
                faults={"clock_drift": 0},
            )["delivered"]
        still, usual = (aloha.as_in_ns3(seconds, each, seeds=50) for each in (aloha.STILL, {}))
        note = f"ns-3 {theirs:.3f}; shadowed and fading {usual:.3f}; a whole scenario {whole:.3f}"
        show(f"200 frames within {seconds} s", still, detail=note)


def strategies() -> None:
    keys = {
        "strategies": ["surprise", "delta", "silent"],
        "city": {"days": 14},
        "nodes": {"held_out": 0},
    }
    for name in ("berlin_hourly_2023", "melbourne_pedestrians_2026"):
        summary = run_sweep(Scenario.model_validate(keys), counts(name)).summary.set_index(
            "strategy"
        )
        sent = summary["readings_sent"] / summary["readings"]
        show(
            f"{name}: share sent by surprise",
            sent["surprise"],
            "<= 0.1",
            f"delta sends {sent['delta']:.3f}",
        )
        show(
            f"{name}: corrected over uncorrected",
            summary["corrected_error_ratio"]["silent"],
            "<= 0.7",
        )


def year() -> None:
    berlin = counts("berlin_hourly_two_years")
    keys = {
        "strategies": ["surprise"],
        "city": {"days": 365},
        "nodes": {"held_out": 0},
        "model": {"retrain_days": 7},
    }
    with quietly():
        [row] = run_sweep(read_scenario(keys), berlin).summary.itertuples()
    show("a year with weekly retraining: share sent", row.readings_sent / row.readings, "<= 0.08")
    keys |= {"nodes": {"held_out": 0, "radio": "lora"}, "faults": {"message_loss": 0.1}}
    with quietly():
        survey = run_sweep(
            read_scenario(keys, city={"days": 2}, model={"retrain_days": None}), berlin
        )
        gateways = survey.gateways()[["lat", "lon"]].to_dict("records")
        results = run_sweep(read_scenario(keys, network={"gateways": gateways}), berlin)
    [row] = results.summary.itertuples()
    show("on LoRa, a tenth lost: update_days", row.update_days, "<= 2", f"{len(gateways)} gateways")
    show("share of readings unknown at the end", row.centre_unknown / row.readings, "<= 0.01")
    print(results.nodes.groupby("spreading_factor")["update_days"].agg(["size", "median", "max"]))


if __name__ == "__main__":
    {each.__name__: each for each in (speed, scale, medium, strategies, year)}[sys.argv[1]]()
