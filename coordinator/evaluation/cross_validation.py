"""Scores every method on every split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.evaluation.bands import by_band
from coordinator.evaluation.methods import LEAFCAST, all_methods, leafcast
from coordinator.evaluation.metrics import geh, percent_rmse, smse, typical_miss
from coordinator.evaluation.splits import NEW_SITES, site_groups, splits
from coordinator.evaluation.trials import Trial, answered
from coordinator.model.covariates.codings import MAX_CLASSES
from coordinator.model.model import Model
from coordinator.model.observations.censoring import is_fair
from coordinator.model.time.series import interval_of, local_minutes
from coordinator.model.training import train
from coordinator.plurals import number_of
from coordinator.progress import log, quietly
from coordinator.tables import names
from coordinator.tables.roads.attributes import STREET
from edge.units import WEEK_MINUTES

FOLDS, MAX_FOLDS = 5, 20
MANY_SITES, FOLDS_OF_MANY = 10_000, 3  # half the work, for slightly worse scores
MIN_SITES = 5
_OTHER_SIZES = (0.25, 0.5, 2)


@dataclass(frozen=True)
class Evaluation:
    """The held-out scores of every method, and Leafcast's in more detail."""

    scores: pd.DataFrame  # a row for each case and method
    sizes: pd.DataFrame  # method, bytes_per_node and smse, on the first fold of new sites
    cells: pd.DataFrame  # for each leaf of `model`: held-out rows, mae and smse at new sites
    classes: pd.DataFrame  # the same for each class of each covariate
    bands: pd.DataFrame  # for counts: by case, and by the size of what was observed
    sites: pd.DataFrame  # each held-out site's mean `observed` and `predicted`, and their `miss`
    spans: pd.DataFrame  # the same and the interval, by `site` (its row) and `minute` of the week
    model: Model  # trained on all the counts


def evaluate(
    counts: pd.DataFrame,
    covariates: Sequence[str] = (),
    experts: int | None = None,
    max_bytes: int | None = None,
    folds: int | None = None,
) -> Evaluation:
    """Cross-validates Leafcast and its baselines, at new sites and with time on later days.

    `experts` and `max_bytes` are as for `train`. There are five `folds` unless given, or three from
    10,000 sites on.
    """
    if folds is not None and not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"--folds is {folds}; use 2 to {MAX_FOLDS}")
    if not (fair := is_fair(counts)).all():
        rows = number_of((~fair).sum(), "implied value or surprise", "implied values and surprises")
        log.warning(f"left out {rows}, which cannot be scored")
        counts = counts[fair]
    sites = site_groups(counts).max() + 1 if len(counts) else 0
    folds = folds or (FOLDS if sites < MANY_SITES else FOLDS_OF_MANY)
    if sites < MIN_SITES:
        raise InputError(f"evaluating needs counts from at least {MIN_SITES} sites; add more")
    model = train(counts, experts, max_bytes, covariates)
    with quietly():
        interval = interval_of(counts)
    counts = counts.reset_index(drop=True).drop(
        columns=[] if interval else ["time"], errors="ignore"
    )
    methods = all_methods(covariates, experts, max_bytes)
    cases = [split for split in splits(counts, folds) if split[1].any() and split[2].any()]
    trials = [
        Trial(name, method, turn, *split)
        for turn, split in enumerate(cases)
        for name, method in methods.items()
    ]
    ours_with = partial(leafcast, covariates=model.covariates, experts=experts)
    resized = [
        replace(trials[0], method=partial(ours_with, max_bytes=size), may_refuse=True)
        for size in (int(factor * int(model.options["max_bytes"])) for factor in _OTHER_SIZES)
    ]
    found = answered(counts, [trials[0], *resized, *trials[1:]])
    sizes = [
        (rows["method"].iloc[0], rows["bytes"].iloc[0], smse(rows["mean"], rows["value"]))
        for rows in found[: len(resized) + len(methods)]
        if rows is not None
    ]
    table = pd.concat([found[0], *found[1 + len(resized) :]])
    is_count = model.quantity.is_count
    hourly = interval if is_count and interval and interval <= 60 else None
    scores = [
        {"case": case, "method": name} | _scores(rows, hourly, is_count)
        for (case, name), rows in table.groupby(["case", "method"], sort=False)
    ]
    ours = table[(table["method"] == LEAFCAST) & (table["case"] == NEW_SITES)]
    by_case = table[table["method"] == LEAFCAST].groupby("case", sort=False)
    bands = pd.concat({case: by_band(rows, hourly) for case, rows in by_case}, names=["case"])
    return Evaluation(
        pd.DataFrame(scores).dropna(axis=1, how="all"),
        pd.DataFrame(sizes, columns=["method", "bytes_per_node", "smse"]),
        _by_cell(model, counts.loc[ours.index], ours),
        _by_class(model, counts.loc[ours.index], ours),
        bands.reset_index("case").reset_index(drop=True) if is_count else pd.DataFrame(),
        *_by_site(model, counts.loc[ours.index], ours),
        model,
    )


def _scores(rows: pd.DataFrame, interval_minutes: int | None, is_count: bool) -> dict[str, float]:
    mean, value = rows["mean"], rows["value"]
    return {
        "smse": smse(mean, value),
        "mae": (mean - value).abs().mean(),
        "percent_rmse": percent_rmse(mean, value) if is_count else np.nan,
        "within_geh_5": float((geh(mean, value, interval_minutes) < 5).mean())
        if interval_minutes
        else np.nan,
        "coverage": rows["covered"].mean(),
        "bytes_per_node": rows["bytes"].max(),
        "seconds": rows.groupby("turn")["seconds"].first().mean(),
        "typical_percent" if is_count else "typical_miss": typical_miss(mean, value, is_count),
    }


def _by_class(model: Model, asked: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    errors = rows.assign(error=(rows["mean"] - rows["value"]).abs())
    measures = {
        "rows": ("value", "size"),
        "mean_value": ("value", "mean"),
        "mae": ("error", "mean"),
        "coverage": ("covered", "mean"),
    }
    tables = [
        errors.groupby(f"{coding.name} " + asked[coding.name].replace("", "(none)"))
        .agg(**measures)
        .nlargest(MAX_CLASSES, "rows")
        for coding in model.codings
        if coding.classes
    ]
    return pd.concat(tables).rename_axis("class").reset_index() if tables else pd.DataFrame()


def _by_site(
    model: Model, asked: pd.DataFrame, rows: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`sites` and `spans` of the Evaluation."""
    titles = [name for name in asked if names.plain(name) in names.DESCRIPTION][:1]
    described = dict.fromkeys(["sensor_id", *titles, "lat", "lon", STREET, *model.covariates])
    keys = [asked[name] for name in described if name in asked]
    rows = rows.rename(columns={"value": "observed", "mean": "predicted"})
    groups = rows.groupby(keys, dropna=False)
    sites = groups[["observed", "predicted"]].mean()
    sites["miss"] = sites["predicted"] - sites["observed"]
    order = np.argsort(-sites["miss"].abs().to_numpy(), kind="stable")
    site, minute = np.argsort(order)[groups.ngroup()], np.zeros(len(rows), int)
    if model.timing:
        step = max(model.timing.interval_minutes, 60)
        minute = local_minutes(asked["time"]) % WEEK_MINUTES // step * step
    spans = rows.assign(site=site, minute=minute).groupby(["site", "minute"], as_index=False)
    return (
        sites.iloc[order].reset_index(allow_duplicates=True),
        spans[["observed", "predicted", "lower", "upper"]].mean(),
    )


def _by_cell(model: Model, asked: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The SMSE of a cell is its squared error over the variance of all the held-out values."""
    error = (rows["mean"] - rows["value"]).to_numpy()
    scaled = error**2 / (rows["value"].var(ddof=0) or np.nan)
    errors = pd.DataFrame({"mae": np.abs(error), "smse": scaled})
    by_leaf = errors.groupby(model.tree.route(model.positions(asked)))
    cells = by_leaf.mean().assign(rows=by_leaf.size()).reindex(range(len(model.experts)))
    return cells.rename_axis("leaf").reset_index()[["leaf", "rows", "mae", "smse"]]
