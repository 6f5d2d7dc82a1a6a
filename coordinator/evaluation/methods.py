"""Leafcast and its rivals, each as a function from training rows and test rows to answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator.arrays import Floats
from coordinator.evaluation import gps
from coordinator.evaluation.levels import Levels, distinct_positions, minute_of_week
from coordinator.model.paper import train_paper
from coordinator.model.training import train
from coordinator.tables.counts.parts import site_keys
from coordinator.tables.roads.attributes import STREET
from edge.units import SIGMAS

LEAFCAST = "Leafcast"
NEIGHBOURS = 20
_FOREST_ROWS = 100_000
_FOREST_NODE_BYTES = 12  # feature, threshold and children, packed tightly


@dataclass(frozen=True)
class Answers:
    """What a method predicted for the asked rows, and the bytes that a node would need."""

    mean: Floats
    bounds: Floats | None  # (2, rows), for methods that give an interval
    bytes_per_node: int


Method = Callable[[pd.DataFrame, pd.DataFrame], Answers]


def leafcast(
    known: pd.DataFrame,
    asked: pd.DataFrame,
    covariates: Sequence[str],
    experts: int | None,
    max_bytes: int | None,
    without: Sequence[str] = (),
) -> Answers:
    """Answers with the default model, trained without the columns named in `without`."""
    model = train(known.drop(columns=without, errors="ignore"), experts, max_bytes, covariates)
    mean, *bounds = model.predict(asked)[["mean", "lower", "upper"]].to_numpy().T
    return Answers(mean, np.array(bounds), max(map(len, model.experts)))


def paper_tree(known: pd.DataFrame, asked: pd.DataFrame) -> Answers:
    """Answers with the published Gaussian Model Tree. With time it gives no interval."""
    levels = Levels(known)
    model = train_paper(levels.table if levels.timed else known)
    mean, *bounds = model.predict(asked)[["mean", "lower", "upper"]].to_numpy().T
    size = max(map(len, model.experts))
    return Answers(levels.in_time(mean, asked), None if levels.timed else np.array(bounds), size)


def gaussian_process(known: pd.DataFrame, asked: pd.DataFrame, kind: str) -> Answers:
    """Answers with a GP baseline, of the `kind` "distributed", "subset" or "ivm"."""
    levels = Levels(known)
    x, y = levels.x, levels.standardised
    gp: gps.Gp | gps.DistributedGp
    if kind == "distributed":
        gp = gps.DistributedGp(x, y, -(-len(x) // gps.POINTS))
        points = gp.points
    elif kind == "subset":
        gp, points = gps.on_subset(x, y), gps.POINTS
    else:
        gp, points = gps.informative_vector_machine(x, y), gps.IVM_POINTS
    places, which = distinct_positions(asked)
    standard, variance = (each[which] for each in gp.predict(levels.metres(places)))
    mean = levels.centre + levels.spread * standard
    reach = SIGMAS * levels.spread * np.sqrt(gp.signal * (variance + gp.noise))
    bounds = None if levels.timed else np.array([mean - reach, mean + reach])
    return Answers(levels.in_time(mean, asked), bounds, min(points, len(x)) * gps.POINT_BYTES)


def nearest_sites(known: pd.DataFrame, asked: pd.DataFrame) -> Answers:
    """The mean of the 20 nearest sites; at a counted site, its own mean for that time of week."""
    levels = Levels(known)
    places, which = distinct_positions(asked)
    count = min(NEIGHBOURS, len(levels.x))
    nearest = KDTree(levels.x).query(levels.metres(places), range(1, count + 1))[1]
    mean = levels.in_time(levels.values[nearest].mean(1)[which], asked)
    size = len(levels.x) * gps.POINT_BYTES
    if levels.timed:
        keys = site_keys(asked)
        weeks = (
            known.assign(minute=minute_of_week(known)).groupby([*keys, "minute"])["value"].mean()
        )
        own = asked[keys].assign(minute=minute_of_week(asked)).join(weeks, on=[*keys, "minute"])
        mean, size = np.where(own["value"].isna(), mean, own["value"]), size + 4 * len(weeks)
    return Answers(mean, None, size)


def random_forest(known: pd.DataFrame, asked: pd.DataFrame, covariates: Sequence[str]) -> Answers:
    """Answers with a random forest on positions, covariates and the time of the week."""
    from sklearn.ensemble import RandomForestRegressor

    both, levels = pd.concat([known, asked], ignore_index=True), Levels(known)
    features = [levels.metres(both)]
    if levels.timed:
        features.append(np.column_stack(np.divmod(minute_of_week(both), 1440)).astype(float))
    for name in covariates:
        column = both[name]
        if column.dtype.kind not in "iuf":
            common = known[name].value_counts().index[:64]
            column = pd.get_dummies(column.where(column.isin(common)))
        features.append(np.asarray(column, float).reshape(len(both), -1))
    x = np.hstack(features)
    forest = RandomForestRegressor(
        50 if levels.timed else 200,
        min_samples_leaf=3,
        max_features=0.5,
        max_samples=min(len(known), _FOREST_ROWS),
        random_state=0,
    ).fit(x[: len(known)], known["value"])
    size = sum(tree.tree_.node_count for tree in forest.estimators_) * _FOREST_NODE_BYTES
    return Answers(forest.predict(x[len(known) :]), None, size)


def all_methods(
    covariates: Sequence[str], experts: int | None, max_bytes: int | None
) -> dict[str, Method]:
    """Every method that `evaluate` scores, by the name that it shows. Leafcast is first."""
    ours = partial(leafcast, experts=experts, max_bytes=max_bytes)
    methods: dict[str, Method] = {LEAFCAST: partial(ours, covariates=covariates)}
    if covariates:
        methods[f"{LEAFCAST}, positions only"] = partial(ours, covariates=(), without=[STREET])
    return methods | {
        "Paper's tree": paper_tree,
        "Distributed GP": partial(gaussian_process, kind="distributed"),
        "GP on a subset": partial(gaussian_process, kind="subset"),
        "Informative vector machine": partial(gaussian_process, kind="ivm"),
        "Nearest neighbours": nearest_sites,
        "Random forest": partial(random_forest, covariates=covariates),
    }
