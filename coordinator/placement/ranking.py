"""Ranks candidate sites by how much a sensor there would cut the error over all the candidates."""

import heapq
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.mapping.counted import counted_roads
from coordinator.model import posterior
from coordinator.model.covariates.codings import MAX_CLASSES, side_by_side
from coordinator.model.kernels.pairs import Spots
from coordinator.model.kernels.prior import Prior
from coordinator.model.model import Model
from coordinator.model.posterior import Features
from coordinator.placement.stakes import stakes
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log, track
from coordinator.tables.roads.network import Network
from edge.expert.covariates import FRACTION_BITS

MAX_COUNT = 10_000
REGION_CANDIDATES, REGION_SENSORS = 5000, 2500
APART_METRES, APART_ON_A_STREET_METRES = 100, 800
_UNSEEN_SPREAD = 3.0


def place(
    model: Model,
    candidates: pd.DataFrame,
    count: int,
    relative: bool = False,
    network: Network | None = None,
) -> pd.DataFrame:
    """Picks the `count` candidates at which new sensors would cut the error most.

    It returns their index, best first, with `rank`, `gain`, `total_gain` and `error`. A gain is the
    share of the expected squared error that the sensor removes, given all before it; `error` is the
    usual miss that is then left. With `relative`, a quiet place matters as much as a busy one. With
    roads, give their `network`.
    """
    prior = posterior.prior_of(model, "placing sensors")
    if count not in range(1, MAX_COUNT + 1):
        raise InputError(f"--count is {count}; use 1 to {MAX_COUNT:,}")
    positions = model.positions(candidates)
    holds = model.tree.area.holds(positions)
    if not holds.any():
        raise InputError("no candidate lies in the model's area; check their positions")
    if not holds.all():
        log.warning(f"left out {number_of((~holds).sum(), 'candidate')} outside the model's area")
    length = np.ones(len(candidates))
    if network:
        length, holds = network.km, holds & _are_open(model, network)
    inside = np.flatnonzero(holds)
    if len(inside) < count:
        log.warning(
            f"there {agreeing(len(inside), 'is', 'are')} only "
            f"{number_of(len(inside), 'candidate')}, so all are ranked"
        )
    levels, known = model.levels(candidates)[inside], model.sites
    strangers = _unseen_classes(model, candidates.iloc[inside], levels)
    options = _with_effects(Features.of(model, positions[inside], levels), strangers)
    none = np.zeros((len(known.rows), strangers.shape[1]))
    sensors = _with_effects(Features.of(model, known.positions, known.levels), none)
    weight, size = stakes(model, positions[inside], levels, relative)
    weight = weight * length[inside] / (weight @ length[inside] or 1)
    best: list[tuple[float, int, int, float]] = []  # a heap of the picks so far, the weakest on top
    error = 0.0
    regions = list(_regions(options.spots.x, sensors.spots.x))
    for rows, near in track(regions, "Ranking sites", len(regions)):
        among = posterior.covariance(options[rows], sensors[near], known.rows[near], prior)
        region = _Region(among, options.spots[rows], (weight * size**2)[rows], prior)
        region.keep_from(sensors.spots[near])
        error += region.error
        # A pick can raise the gain of a later one, which must still come after it.
        priority = np.inf
        for step in range(min(count, len(rows))):
            row, gain = region.pick()
            priority = min(priority, gain)
            if len(best) == count and priority <= best[0][0]:
                break
            push = heapq.heappush if len(best) < count else heapq.heapreplace
            push(best, (priority, -step, int(inside[rows[row]]), gain))
    picks = sorted(best, reverse=True)
    gains = np.array([gain for *_, gain in picks]) / (error or 1)
    columns = {"rank": range(1, len(picks) + 1), "gain": gains, "total_gain": gains.cumsum()}
    columns["error"] = np.sqrt(error * np.maximum(1 - gains.cumsum(), 0))
    return pd.DataFrame(columns, candidates.index[[row for _, _, row, _ in picks]])


class _Region:
    """Greedy variance reduction. The posterior covariance is `_start` less the picks' factor."""

    def __init__(self, among: Floats, spots: Spots, cost: Floats, prior: Prior) -> None:
        self._start, self._spots, self._cost = among, spots, cost
        self._noise = prior.place_noise + prior.row_noise
        self._variance = self._start.diagonal().copy()
        self._benefit = np.einsum("t,tc,tc->c", self._cost, self._start, self._start)
        self._factor = np.zeros((0, len(self._cost)))
        self._taken, self._crowded = np.zeros((2, len(self._cost)), bool)
        self.error = float(self._cost @ (self._variance + self._noise))

    def keep_from(self, sensors: Spots) -> None:
        """No pick beside a site of the same street."""
        ours, theirs = (
            np.column_stack([each.x, each.street * 1e3]) for each in (self._spots, sensors)
        )
        self._crowded |= KDTree(theirs).query(ours)[0] <= APART_METRES

    def pick(self) -> tuple[int, float]:
        gains = self._benefit / (self._variance + self._noise)
        barred = self._taken if self._crowded.all() else self._crowded
        best = int(np.where(barred, -np.inf, gains).argmax())
        factor = self._factor
        column = self._start[best] - factor[:, best] @ factor
        column /= np.sqrt(self._variance[best] + self._noise)
        weighted = self._cost * column
        overlap = self._start @ weighted - (factor @ weighted) @ factor
        self._benefit += column * (column * (weighted @ column) - 2 * overlap)
        self._variance = np.maximum(self._variance - column**2, 0)
        self._factor = np.vstack([factor, column])
        self._taken[best] = True
        x, street = self._spots.x, self._spots.street
        apart = np.where(
            (street == street[best]) & (street > 0), APART_ON_A_STREET_METRES, APART_METRES
        )
        self._crowded |= np.hypot(*(x - x[best]).T) <= apart + 1
        return best, max(float(gains[best]), 0)


def _are_open(model: Model, network: Network) -> Bools:
    """Roads that have no count yet, each line once."""
    lines = network.roads.originals[network.asked]
    is_open: Bools = ~network.is_repeat & ~np.isin(lines, counted_roads(model, network)[1])
    if not is_open.any():
        raise InputError("every road has a count already; name other sites with --candidates")
    return is_open


def _with_effects(places: Features, columns: Floats) -> Features:
    return replace(
        places, effects=side_by_side([places.effects, sparse.csr_array(columns)], len(places))
    )


def _unseen_classes(model: Model, candidates: pd.DataFrame, levels: Ints) -> Floats:
    """A column for each class that the model has no entry for: its first sensor is worth much."""
    columns = [np.zeros((len(candidates), 0))]
    for i, coding in enumerate(model.codings):
        if coding.classes and not coding.is_optional:
            unseen = candidates[coding.name].where(levels[:, i] >> FRACTION_BITS == coding.count)
            commonest = unseen.value_counts().index[:MAX_CLASSES]
            columns.append(
                _UNSEEN_SPREAD * (unseen.to_numpy(object)[:, None] == commonest.to_numpy(object))
            )
    return np.hstack(columns)


def _regions(options: Floats, sensors: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Halve the candidates until each part, with the sensors near it, suits one exact GP."""
    index = KDTree(sensors)
    pending = [np.arange(len(options))]
    while pending:
        rows = pending.pop()
        near = np.arange(len(sensors))
        if len(sensors) > REGION_SENSORS:
            near = np.unique(index.query(options[rows], 30)[1])
        if len(rows) <= REGION_CANDIDATES and len(near) <= REGION_SENSORS:
            yield rows, near
        else:
            order = np.argsort(options[rows, np.ptp(options[rows], axis=0).argmax()], kind="stable")
            pending += np.array_split(rows[order], 2)
