"""Fits the covariates' effects: the trend and the gains, in turns."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from coordinator.arrays import Floats
from coordinator.model.covariates.effects import Effects, is_proportional
from coordinator.model.covariates.trend import Trend
from coordinator.model.format.encoding import spread_of

_GAIN_PRIOR_ROWS = 8
_GAIN_ROUNDS = 3


def fit_effects(values: Floats, trend: Trend, are_roots: bool) -> tuple[Effects, Floats]:
    """The covariates' effects on one field's values, and the leverages of `Trend.fit`."""
    proportional, members = are_roots or is_proportional(values), trend.members
    centre, scale = 0.0 if proportional else float(values.mean()), spread_of(values)
    y = (values - centre) / scale
    gains: list[Floats] = [np.ones(member.shape[1]) for member in members]
    shares = [_shares(member) for member in members]
    # Roots vary nearly alike everywhere: only the class scales them, and half as much.
    scaling = [i for i in range(len(members)) if i == trend.tagged or not are_roots]
    for rounds_left in range(_GAIN_ROUNDS if scaling else 0, -1, -1):
        base, offsets, pairs, leverage = trend.fit(y / _product(members, gains, len(y)))
        found = Effects(0, 1, base, offsets, pairs, gains, shares)
        fitted, gain = found.line(trend.levels)
        for i in scaling if rounds_left else ():
            others = _product(members, gains, len(y)) / (members[i] @ gains[i])
            size = np.maximum(fitted / others, 0.05 * y.mean()) if proportional else None
            gains[i] = _gains(members[i], (y - fitted) / others, size, shares[i])
            gains[i] = trend.codings[i].by_rank(gains[i], members[i].sum(0) > 0)
            gains[i] **= 0.5 if are_roots else 1
    left = max(float(((y - fitted) / gain).std()), 0.05)
    offsets, pairs = [each / left for each in offsets], pairs / left
    return Effects(centre, scale * left, base / left, offsets, pairs, gains, shares), leverage


def _shares(member: sparse.csr_array) -> Floats:
    used = np.append(member.sum(0)[:-1] + 1e-9, 0)
    shares: Floats = used / used.sum()
    return shares


def _gains(
    member: sparse.csr_array, residual: Floats, trend: Floats | None, share: Floats
) -> Floats:
    """Each entry's spread. With few rows it follows the entry's mean, or the overall spread."""
    rows = member.sum(0)
    prior = np.full(len(rows), np.mean(residual**2))
    if trend is not None:
        mean = (member.T @ trend + trend.mean()) / (rows + 1)
        prior = mean**2 * np.mean((residual / (member @ mean)) ** 2)
    variance = (member.T @ residual**2 + _GAIN_PRIOR_ROWS * prior) / (rows + _GAIN_PRIOR_ROWS)
    gains = np.sqrt(variance + 1e-12)
    gains = np.clip(gains / (share @ gains), 0.02, 50)
    return np.append(gains[:-1], share @ gains)


def _product(members: Sequence[sparse.csr_array], tables: Sequence[Floats], rows: int) -> Floats:
    terms = [member @ table for member, table in zip(members, tables, strict=True)]
    product: Floats = np.prod([np.ones(rows), *terms], axis=0)
    return product
