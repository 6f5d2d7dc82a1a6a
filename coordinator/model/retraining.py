"""`train --from`: keeps a model's cells, and changes its experts no more than is useful."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.advice import reworded
from coordinator.arrays import Bools, Floats, blocks
from coordinator.errors import InputError
from coordinator.model.inference import Batch
from coordinator.model.model import Model, TimeBase
from coordinator.model.observations.censoring import with_implied_drawn
from coordinator.model.observations.grouping import group_rows
from coordinator.model.sites import Sites
from coordinator.model.time.amendments import amended
from coordinator.model.time.region import Calendar
from coordinator.model.time.series import interval_of
from coordinator.model.training import train
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log, quietly, track

_WORTH_SENDING = 0.98  # of the old squared error
_NEAR = 0.3  # an amended expert within this distance of a new one is not replaced
_LONGEST_TRIAL = pd.Timedelta(days=14)
_MOST_SITES_LOST = 0.25  # of a leaf's
_WITH_CELLS_AND_COVARIATES_KEPT = {r"--experts\sor\s": "", ", or fewer covariates": ""}


def retrain(
    old: Model,
    counts: pd.DataFrame,
    max_bytes: int | None = None,
    calendar: Calendar | None = None,
) -> Model:
    """The old model brought up to date with the counts, changing as few bytes as is useful.

    Each expert is kept, amended or replaced, as docs/method.md describes. `max_bytes` and
    `calendar` are the old model's unless given.
    """
    if old.is_paper:
        raise InputError("--from takes a default model; train a --paper model afresh")
    counts = _usable(old, with_implied_drawn(counts))
    size, zone = (
        max_bytes or int(old.options["max_bytes"]),
        old.timing.timezone if old.timing else None,
    )

    kept = old.timing.calendar if old.timing else None
    calendar = calendar or kept

    def fit(rows: pd.DataFrame) -> Model:
        with reworded(_WITH_CELLS_AND_COVARIATES_KEPT):
            return train(rows, None, size, old.covariates, zone, old, calendar)

    new = fit(counts)
    if old.timing and new.timing and old.timing.has_year and not new.timing.has_year:
        raise InputError(
            "the --from model knows the seasons, and these counts would lose them; "
            "give the earlier counts too"
        )
    leaves = len(old.experts)
    old_error, new_error = np.zeros(leaves), np.zeros(leaves)
    amendments = _amendments(old, new, size)
    is_near = np.zeros(leaves, bool)
    is_near[[leaf for leaf, (_, distance) in amendments.items() if distance <= _NEAR]] = True
    with quietly():
        for rival, rows in () if is_near.all() else _trials(old, new, counts, fit):
            old_error += _squared_errors(old, rows)
            new_error += _squared_errors(rival, rows)
    better = (new_error < _WORTH_SENDING * old_error) & ~is_near
    better |= _has_outgrown(old.timing, new.timing)
    old_leaf, new_leaf = (old.tree.route(model.sites.positions) for model in (old, new))
    # A node stands some metres from where its site was listed, and is that site all the same.
    is_named = (old.sites.keys >= 0) & np.isin(old.sites.keys, new.sites.keys)
    lost = ~(_among(old.sites, new.sites) | is_named)
    thinned = np.bincount(old_leaf, lost, leaves) > _MOST_SITES_LOST * np.bincount(
        old_leaf, None, leaves
    )
    if (held_back := (better | is_near) & thinned).any():
        log.warning(
            f"kept {number_of(held_back.sum(), 'expert')} because these counts lack many of "
            f"{agreeing(held_back.sum(), 'its', 'their')} sites; give the earlier counts too"
        )
    replaced = (better & ~thinned) | (np.array([len(blob) for blob in old.experts]) > size)
    experts = [(new if replaced[leaf] else old).experts[leaf] for leaf in range(leaves)]
    is_renewed = replaced.all()
    for leaf, (blob, _) in amendments.items():
        if not (replaced[leaf] or thinned[leaf]):
            experts[leaf], replaced[leaf] = blob, True
    # Maps show the newest counts, even where the expert stays.
    is_learnt = replaced[new_leaf] | _among(
        new.sites, old.sites[old.sites.is_learnt], with_values=True
    )
    sites = old.sites[lost & ~replaced[old_leaf]] + replace(new.sites, is_learnt=is_learnt)
    if old.timing and new.timing and old.timing.holidays_until and not is_renewed:
        new = replace(new, timing=replace(new.timing, holidays_until=old.timing.holidays_until))
    return (
        replace(new, experts=experts, sites=sites) if replaced.any() else replace(old, sites=sites)
    )


def _amendments(old: Model, new: Model, max_bytes: int) -> dict[int, tuple[bytes, float]]:
    """By leaf, the amended expert and its distance from the new. It takes later counts."""
    if not (old.timing and new.timing) or new.timing.last_time <= old.timing.last_time:
        return {}
    sites, found = new.sites, {}
    places = Batch(sites.positions, sites.levels, np.zeros(len(sites.keys), int), sites.keys)
    members = new.tree.members(sites.positions)
    for leaf, rows in track(members.items(), "Amending experts", len(members)):
        if result := amended(old.experts[leaf], new.experts[leaf], places[rows], max_bytes):
            found[leaf] = result
    return found


def _has_outgrown(old: TimeBase | None, new: TimeBase | None) -> bool:
    """Whether the new experts know what a trial of some days cannot show."""
    if not (old and new):
        return False
    years = [int((each.holidays_until or "0")[:4]) for each in (old, new)]
    return (old.calendar, old.has_year) != (new.calendar, new.has_year) or years[1] > years[0] + 1


def _usable(old: Model, counts: pd.DataFrame) -> pd.DataFrame:
    parts = (counts[["lat", "lon"]].iloc[rows] for rows in blocks(len(counts)))
    inside = np.concatenate(
        [np.zeros(0, bool), *(old.tree.area.holds(old.positions(each)) for each in parts)]
    )
    if not inside.any():
        raise InputError("no count lies in the area of the --from model; train afresh")
    if not inside.all():
        log.warning(
            f"left out {number_of((~inside).sum(), 'row')} outside the area of the --from model"
        )
        counts = counts[inside]
    with quietly():
        interval = interval_of(counts)
    was = old.timing and (old.timing.interval_minutes, old.timing.sites_by_position)
    if was != (interval and (interval, "sensor_id" not in counts)):
        raise InputError(
            "these counts differ from the --from model's in their interval, or in having time "
            "or sensor_id at all; train afresh"
        )
    return counts


def _trials(
    old: Model, new: Model, counts: pd.DataFrame, fit: Callable[[pd.DataFrame], Model]
) -> Iterator[tuple[Model, pd.DataFrame]]:
    """Pairs of a new model and rows that neither it nor the old one has seen."""
    if old.timing:
        last, known_until = counts["time"].max(), pd.Timestamp(old.timing.last_time)
        span = min((last - max(known_until, counts["time"].min())) / 2, _LONGEST_TRIAL)
        held = counts["time"] > last - span
        # With no later days, both have seen all the rows, which is as fair.
        yield (
            (fit(counts[~held]), counts[held]) if span >= pd.Timedelta(hours=12) else (new, counts)
        )
        return
    site = group_rows(old.positions(counts), old.levels(counts))
    fresh = ~_among(new.sites, old.sites[old.sites.is_learnt], with_values=True)[site]
    for half in (0, 1):
        held = fresh & (np.random.default_rng(0).permutation(site.max() + 1)[site] % 2 == half)
        if held.any() and not held.all():
            yield fit(counts[~held]), counts[held]


def _among(ours: Sites, theirs: Sites, with_values: bool = False) -> Bools:
    def keys(sites: Sites) -> pd.MultiIndex:
        values = [sites.values.astype(np.float32)] * with_values
        return pd.MultiIndex.from_arrays([*sites.positions.T, *values])

    return np.asarray(keys(ours).isin(keys(theirs)))


def _squared_errors(model: Model, rows: pd.DataFrame) -> Floats:
    answers = model.predict(rows)
    squared = (answers["mean"] - rows["value"]) ** 2
    return np.bincount(answers["leaf"].to_numpy(int), squared, len(model.experts))
