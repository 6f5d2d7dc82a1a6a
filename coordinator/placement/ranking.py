"""Ranks candidate sites by how much a sensor there would cut the error over all the candidates."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.model.area import metres
from coordinator.model.covariates import MAX_CLASSES, memberships
from coordinator.model.inference import look_up
from coordinator.model.kernels.pairs import Pairs, street_bearing
from coordinator.model.kernels.prior import Prior, invert
from coordinator.model.model import Model
from coordinator.progress import log, track
from edge import Expert
from edge.covariates import FRACTION_BITS
from edge.field import GAIN_BITS, Field

MAX_COUNT = 10_000
REGION_CANDIDATES, REGION_SENSORS = 5000, 2500
# In units of z. Training takes each class's mean as known; with few sensors it is not.
_EFFECT_VARIANCE = 1.0
_UNSEEN_SPREAD = 3.0


@dataclass(frozen=True)
class _Places:
    x: Floats  # (n, 2), metres
    tag: Ints
    members: Floats  # (n, table entries)
    cost: Floats  # of a squared error in z

    def __getitem__(self, rows: Ints) -> "_Places":
        return _Places(self.x[rows], self.tag[rows], self.members[rows], self.cost[rows])

    def covariance(self, other: "_Places", prior: Prior, bearing: float) -> Floats:
        blocks = []
        for rows in np.array_split(np.arange(len(self.x)), len(self.x) // 256 + 1):
            pairs = Pairs(self.x[rows], self.tag[rows], other.x, other.tag, bearing)
            blocks.append(
                prior.covariance(pairs) + _EFFECT_VARIANCE * self.members[rows] @ other.members.T
            )
        return np.concatenate(blocks)


def place(
    model: Model, candidates: pd.DataFrame, count: int, relative: bool = False
) -> pd.DataFrame:
    """The chosen rows' index, best first, with `rank`, `gain` and `total_gain`.

    A gain is the share of the expected squared error that the sensor removes, given all before it.
    `relative` measures each error against its class's own spread, so quiet roads count as much.
    """
    if model.prior is None:
        raise InputError("placing sensors needs a default model; train without --paper")
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count is {count}; use 1 to {MAX_COUNT:,}")
    positions = model.positions(candidates)
    inside = np.flatnonzero(model.tree.area.holds(positions))
    if not len(inside):
        raise InputError("no candidate lies in the model's area; check their positions")
    if len(inside) < len(candidates):
        log.warning(
            f"left out {len(candidates) - len(inside):,} candidates outside the model's area"
        )
    if len(inside) < count:
        log.warning(f"there are only {len(inside):,} candidates, so all are ranked")
    levels = model.levels(candidates)[inside]
    strangers = _unseen_classes(model, candidates.iloc[inside], levels)
    options = _places(model, positions[inside], levels, strangers)
    if relative:
        options = replace(options, cost=np.ones(len(inside)))
    known = model.sites
    sensors = _places(
        model, known.positions, known.levels, np.zeros((len(known.rows), strangers.shape[1]))
    )
    best: list[tuple[float, int, int, float]] = []  # a heap of the picks so far, the weakest on top
    error = 0.0
    regions = list(_regions(options.x, sensors.x))
    for rows, near in track(regions, "Ranking sites", len(regions)):
        region = _Region(options[rows], sensors[near], model.sites.rows[near], model.prior)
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
    gains = np.array([gain for *_, gain in picks]) / error
    columns = {"rank": range(1, len(picks) + 1), "gain": gains, "total_gain": gains.cumsum()}
    return pd.DataFrame(columns, candidates.index[[row for _, _, row, _ in picks]])


class _Region:
    """Greedy variance reduction. The posterior covariance is `_start` less the picks' factor."""

    def __init__(self, options: _Places, sensors: _Places, rows: Ints, prior: Prior) -> None:
        bearing = street_bearing(sensors.x)
        inverse, _ = invert(sensors.covariance(sensors, prior, bearing), prior.noise(rows * 1.0))
        across = options.covariance(sensors, prior, bearing)
        self._start = options.covariance(options, prior, bearing)
        self._start -= across @ inverse @ across.T
        self._cost = options.cost
        self._noise = prior.place_noise + prior.row_noise
        self._variance = self._start.diagonal().copy()
        self._benefit = np.einsum("t,tc,tc->c", self._cost, self._start, self._start)
        self._factor = np.zeros((0, len(self._cost)))
        self._taken = np.zeros(len(self._cost), bool)
        self.error = float(self._cost @ (self._variance + self._noise))

    def pick(self) -> tuple[int, float]:
        gains = np.where(self._taken, -np.inf, self._benefit / (self._variance + self._noise))
        best = int(gains.argmax())
        factor = self._factor
        column = self._start[best] - factor[:, best] @ factor
        column /= np.sqrt(self._variance[best] + self._noise)
        weighted = self._cost * column
        overlap = self._start @ weighted - (factor @ weighted) @ factor
        self._benefit += column * (column * (weighted @ column) - 2 * overlap)
        self._variance = np.maximum(self._variance - column**2, 0)
        self._factor = np.vstack([factor, column])
        self._taken[best] = True
        return best, max(float(gains[best]), 0)


def _places(model: Model, positions: Ints, levels: Ints, strangers: Floats) -> _Places:
    field = Expert(model.experts[0]).fields[0]  # gains and tags are the same in every expert
    assert isinstance(field, Field)
    count = len(positions)
    gain = np.ones(count)
    members = [strangers]
    for coding, gains, level in zip(model.codings, field.gains, levels.T, strict=True):
        gain *= look_up(gains, level) / 2**GAIN_BITS
        members.append(memberships(coding, level).toarray())
    tag = (
        (levels[:, field.tagged] >> FRACTION_BITS) + 1
        if field.tagged >= 0
        else np.zeros(count, int)
    )
    return _Places(metres(positions, model.tree.area.centre), tag, np.hstack(members), gain**2)


def _unseen_classes(model: Model, candidates: pd.DataFrame, levels: Ints) -> Floats:
    """A column for each class that no sensor has: its first sensor is worth much."""
    columns = [np.zeros((len(candidates), 0))]
    for coding, level in zip(model.codings, levels.T, strict=True):
        if coding.classes:
            unseen = candidates[coding.name].where(level >> FRACTION_BITS == coding.count)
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
