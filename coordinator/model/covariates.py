"""What is known of a place besides its position, and how much each such fact shifts a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, some
from coordinator.model.encoding import pack_covariate, spread_of
from coordinator.model.inference import levels_of
from coordinator.progress import log
from edge.covariates import FRACTION_BITS, ONE, Covariate
from edge.wire import Reader

MAX_COVARIATES = 8
MAX_CLASSES = 64
MAX_KNOTS = 6
_LEVEL_BYTES = 11  # key, width, offset and gain
_BYTE_SHARE = 0.35  # of an expert, for all covariates
_GAIN_PRIOR_ROWS = 8


@dataclass(frozen=True)
class Coding:
    """A covariate's classes, or the knots between which its effect is a straight line."""

    name: str
    classes: tuple[str, ...] = ()
    knots: tuple[float, ...] = ()

    @property
    def count(self) -> int:
        return len(self.knots or self.classes)

    def pack(self, widths: Ints | None = None) -> bytes:
        widths = np.zeros(self.count + 1, int) if widths is None else widths
        return pack_covariate(self.classes, self.knots, widths)

    def levels(self, values: "pd.Series") -> Ints:
        return levels_of(Covariate(Reader(self.pack())), values)


def choose_codings(sites: pd.DataFrame, names: Sequence[str], max_bytes: int) -> list[Coding]:
    """Numeric columns get knots, all others classes: as many as the bytes allow."""
    if len(names) > MAX_COVARIATES:
        raise InputError(f"a model takes at most {MAX_COVARIATES} covariates; leave some out")
    room = int(max_bytes * _BYTE_SHARE / _LEVEL_BYTES)
    codings: dict[str, Coding] = {}
    for name in sorted(names, key=lambda name: _wanted(sites[name])):  # the modest ones first
        most = max(2, room // (len(names) - len(codings)) - 1)
        codings[name] = _coding(name, sites[name], most)
        room -= codings[name].count + 1
    return [codings[name] for name in names]


def level_matrix(codings: Sequence[Coding], table: pd.DataFrame) -> Ints:
    """(rows, covariates)"""
    levels = [coding.levels(table[coding.name]) for coding in codings]
    return np.column_stack(levels) if levels else np.zeros((len(table), 0), int)


def memberships(coding: Coding, levels: Ints) -> sparse.csr_array:
    """(rows, count + 1): how much of each table entry a row takes."""
    rows, index = np.arange(len(levels)), levels >> FRACTION_BITS
    share = (levels & (ONE - 1)) / ONE
    columns = np.r_[index, np.minimum(index + 1, coding.count)]
    shape = (len(levels), coding.count + 1)
    return sparse.csr_array((np.r_[1 - share, share], (np.r_[rows, rows], columns)), shape)


@dataclass(frozen=True)
class Effects:
    """value = centre + scale * gains * (base + offsets + z), where z has a variance near 1."""

    centre: float
    scale: float
    base: float
    offsets: list[Floats]  # for each covariate, (count + 1,); the last entry pools the others
    gains: list[Floats]
    shares: list[Floats]  # each entry's share in that pool

    @classmethod
    def fit(cls, values: Floats, members: Sequence[sparse.csr_array]) -> "Effects":
        proportional = is_proportional(values)
        centre = 0.0 if proportional else float(values.mean())
        scale = spread_of(values)
        y = (values - centre) / scale
        shares = [_shares(member) for member in members]
        gains: list[Floats] = [np.ones(member.shape[1]) for member in members]
        base, offsets = _regress(y, members)
        for _ in range(3 if members else 0):
            gain = _product(members, gains, len(y))
            fitted = gain * (base + _sum(members, offsets, len(y)))
            for i, member in enumerate(members):
                others = _product(members, gains, len(y)) / (member @ gains[i])
                trend = np.maximum(fitted / others, 0.05 * y.mean()) if proportional else None
                gains[i] = _gains(member, (y - fitted) / others, trend, shares[i])
            base, offsets = _regress(y / _product(members, gains, len(y)), members)
        offsets = [pool(*each) for each in zip(offsets, gains, shares, strict=True)]
        z = y / _product(members, gains, len(y)) - base - _sum(members, offsets, len(y))
        left = max(float(z.std()), 0.05)
        return cls(
            centre, scale * left, base / left, [each / left for each in offsets], gains, shares
        )

    def line(self, members: Sequence[sparse.csr_array], rows: int) -> tuple[Floats, Floats]:
        """For each row, value = intercept + slope * z."""
        slope = self.scale * _product(members, self.gains, rows)
        return self.centre + slope * (self.base + _sum(members, self.offsets, rows)), slope


def is_proportional(values: Floats) -> bool:
    """Whether values behave like counts, which vary in proportion to their size."""
    return bool(values.min() >= 0 and values.std() > 0.3 * values.mean())


def pool(offsets: Floats, gains: Floats, shares: Floats) -> Floats:
    """Set the last offset so that an unknown class gets the mean answer of the known ones."""
    return np.append(offsets[:-1], (shares * gains * offsets).sum() / gains[-1])


def _wanted(values: "pd.Series") -> int:
    return min(int(values.nunique()), MAX_KNOTS if _is_numeric(values) else MAX_CLASSES)


def _is_numeric(values: "pd.Series") -> bool:
    return values.dtype.kind in "iuf" and bool(values.notna().any())


def _coding(name: str, values: "pd.Series", most: int) -> Coding:
    if _is_numeric(values):
        known, count = values.dropna().to_numpy(np.float32), min(most, MAX_KNOTS)
        knots = np.unique(known)
        if len(knots) > count:
            count = min(count, 2 + len(known) // 50)
            knots = np.unique(np.quantile(known, np.linspace(0, 1, count)).astype(np.float32))
        return Coding(name, knots=tuple(knots.tolist()))
    text = values.astype("str").fillna("").str.strip()
    by_use = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    most = min(most, MAX_CLASSES)
    if len(by_use) > most:
        log.warning(
            f"{name}: an expert has room for {most} classes, so the rarest share the pooled "
            f"answer ({some(by_use[most:])}); a higher --max-bytes keeps up to {MAX_CLASSES}"
        )
    return Coding(name, classes=tuple(by_use[:most]))


def _shares(member: sparse.csr_array) -> Floats:
    used = np.append(member.sum(0)[:-1], 0)
    shares: Floats = used / used.sum()
    return shares


def _regress(y: Floats, members: Sequence[sparse.csr_array]) -> tuple[float, list[Floats]]:
    """Ridge regression on the table entries."""
    base = float(y.mean())
    if not members:
        return base, []
    design = sparse.hstack(members).tocsr()
    gram = (design.T @ design).toarray()
    solved = np.linalg.solve(gram + 0.1 * np.eye(len(gram)), design.T @ (y - base))
    return base, np.split(solved, np.cumsum([each.shape[1] for each in members])[:-1])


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


def _sum(members: Sequence[sparse.csr_array], tables: Sequence[Floats], rows: int) -> Floats:
    terms = [member @ table for member, table in zip(members, tables, strict=True)]
    total: Floats = np.sum([np.zeros(rows), *terms], axis=0)
    return total


def _product(members: Sequence[sparse.csr_array], tables: Sequence[Floats], rows: int) -> Floats:
    terms = [member @ table for member, table in zip(members, tables, strict=True)]
    product: Floats = np.prod([np.ones(rows), *terms], axis=0)
    return product
