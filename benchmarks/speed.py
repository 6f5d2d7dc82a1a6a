"""Training, predicting and evaluating beside a random forest, and how training grows."""

import sys
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from benchmarks.measuring import counts, peak_bytes, show, timed
from coordinator.evaluation.cross_validation import evaluate
from coordinator.model.training import train
from sim.city import GeneratedCity


def beside_the_forest() -> None:
    flats = counts("uk_flats_log_price")
    queries = flats.sample(1_000_000, replace=True, random_state=0)[["lat", "lon"]]
    queries += np.random.default_rng(0).normal(0, 0.002, queries.shape)
    forest = RandomForestRegressor(200, min_samples_leaf=3, max_features=0.5, n_jobs=-1)
    theirs, _ = timed(lambda: forest.fit(flats[["lat", "lon"]], flats["value"]))
    ours, model = timed(lambda: train(flats))
    show("train, over the forest's", ours / theirs, "<= 0.5", f"{ours:.1f} s and {theirs:.1f} s")
    theirs, _ = timed(lambda: forest.predict(queries))
    ours, _ = timed(lambda: model.predict(queries))
    show(
        "predict a million rows, over the forest's",
        ours / theirs,
        "<= 0.25",
        f"{ours:.1f} s and {theirs:.1f} s",
    )


def evaluating() -> None:
    """Over the rival that it must train once in each fold."""
    sites = counts("uk_dft_aadf_2015")
    forest = RandomForestRegressor(200, min_samples_leaf=3, max_features=0.5, n_jobs=-1)
    theirs, _ = timed(lambda: forest.fit(sites[["lat", "lon"]], sites["value"]))
    for folds in (None, 5):
        ours, _ = timed(partial(evaluate, sites, ["road_class"], folds=folds))
        show(
            f"evaluate, {folds or 'default'} folds, over one forest",
            ours / theirs,
            "",
            f"{ours:.1f} s",
        )


def one_size(sites: int) -> None:
    """In a process of its own, so that the peak is its own."""
    table = GeneratedCity(sites).sites[["lat", "lon", "value"]]
    print(timed(lambda: train(table))[0])


def growth() -> None:
    (_, small), (peak, large) = (
        peak_bytes("benchmarks.speed", size) for size in ("100000", "1000000")
    )
    detail = f"{float(large):.1f} s and {float(small):.1f} s"
    show("train on a million sites, over 100,000", float(large) / float(small), "<= 12", detail)
    show("peak memory of all processes, GB", peak / 1e9, "< 2")


if __name__ == "__main__":
    if sys.argv[1:] == ["forest"]:
        beside_the_forest()
    elif sys.argv[1:] == ["evaluate"]:
        evaluating()
    elif sys.argv[1:] == ["growth"]:
        growth()
    else:
        one_size(int(sys.argv[1]))
