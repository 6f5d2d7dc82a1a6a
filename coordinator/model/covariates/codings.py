"""Turns covariates into levels, which are places in an expert's tables.

A covariate's table has an entry for each class or knot, and a last one for a value that is missing
or unknown. A level is an index into it with `FRACTION_BITS` binary places, so that a number can lie
between two knots.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, some
from coordinator.model.format.encoding import pack_covariate
from coordinator.model.inference import levels_of
from coordinator.progress import log
from coordinator.tables.roads import attributes
from coordinator.tables.roads.attributes import (
    CLASS_RANKS,
    DETAILS,
    NUMBERS,
    ROAD_CLASS,
    STREET,
)
from edge.expert.covariates import FRACTION_BITS, ONE, Covariate
from edge.expert.terms import street_key
from edge.wire import Reader

MAX_COVARIATES = 8
MAX_CLASSES = 64
MAX_KNOTS = 6
_LEVEL_BYTES = 11  # key, width, offset and gain
_DETAILED_BYTES = 900
_BYTE_SHARE = 0.35  # of an expert, for all covariates
_RANKED_SHARE = 0.8  # of the sites, for their classes to be taken for OpenStreetMap's


@dataclass(frozen=True)
class Coding:
    """A covariate's classes, or the knots between which its effect is a straight line."""

    name: str
    classes: tuple[str, ...] = ()
    knots: tuple[float, ...] = ()
    is_optional: bool = False  # a query need not have it

    @property
    def count(self) -> int:
        """The number of classes or knots. A table has one entry more, for the unknown."""
        return len(self.knots or self.classes)

    @property
    def ranks(self) -> Floats:
        """For each table entry, OpenStreetMap's rank of its class; else NaN."""
        known = [CLASS_RANKS.get(name, np.nan) for name in self.classes]
        return np.pad(np.array(known), (0, self.count + 1 - len(known)), constant_values=np.nan)

    def by_rank(self, factors: Floats, is_known: Bools) -> Floats:
        """Fills in the factors of classes that are not known, from those next in rank."""
        ranks = self.ranks
        known = np.flatnonzero(is_known & ~np.isnan(ranks))
        if not len(known):
            return factors
        known = known[ranks[known].argsort()]
        between = np.exp(np.interp(ranks, ranks[known], np.log(factors[known])))
        return np.where(is_known | np.isnan(ranks), factors, between)

    def pack(self, widths: Ints | None = None) -> bytes:
        """The covariate's bytes in an expert, with the interval's width for each entry."""
        widths = np.zeros(self.count + 1, int) if widths is None else widths
        return pack_covariate(self.classes, self.knots, self.is_optional, widths)

    def levels(self, values: "pd.Series") -> Ints:
        """The level of each value, as the board's own decoder finds it."""
        if self.knots and self.name in NUMBERS and values.dtype == "str":
            values = attributes.read(self.name, values)
        return levels_of(Covariate(Reader(self.pack())), values)


def with_road_attributes(
    covariates: Sequence[str], counts: pd.DataFrame, max_bytes: int | None
) -> list[str]:
    """The covariates to train with once roads are joined to the counts.

    To those given it adds the road class, and such details as differ between the counts and have
    room in an expert.
    """
    names = list(dict.fromkeys([*covariates, ROAD_CLASS]))
    if max_bytes is None or max_bytes >= _DETAILED_BYTES:
        known = counts.reindex(columns=DETAILS).replace("", None).nunique()
        details = [name for name in DETAILS if name not in names and known[name] > 1]
        names += details[: max(MAX_COVARIATES - len(names), 0)]
    return names


def choose_codings(sites: pd.DataFrame, names: Sequence[str], max_bytes: int) -> list[Coding]:
    """A coding for each named column, with as many entries as the bytes allow.

    Numeric columns get knots, and all others get classes.
    """
    if len(names) > MAX_COVARIATES:
        raise InputError(f"a model takes at most {MAX_COVARIATES} covariates; leave some out")
    room = int(max_bytes * _BYTE_SHARE / _LEVEL_BYTES)
    codings: dict[str, Coding] = {}
    for name in sorted(names, key=lambda name: _wanted(sites[name])):  # the modest ones first
        most = max(2, room // (len(names) - len(codings)) - 1)
        codings[name] = replace(_coding(name, sites[name], most), is_optional=name in DETAILS)
        room -= codings[name].count + 1
    return [codings[name] for name in names]


def level_matrix(codings: Sequence[Coding], table: pd.DataFrame) -> Ints:
    """(rows, covariates + 1): each row's levels, and last the key of its street.

    A covariate that the table lacks is taken as missing.
    """
    columns = table.reindex(columns=[coding.name for coding in codings])
    levels = [coding.levels(columns[coding.name]) for coding in codings]
    return np.column_stack([*levels, street_keys(table)])


def street_keys(table: pd.DataFrame) -> Ints:
    """For each row, the number by which experts know its street; 0 for none."""
    codes, streets = pd.factorize(table.reindex(columns=[STREET])[STREET])
    return np.array([*map(street_key, streets), 0])[codes]


def all_memberships(codings: Sequence[Coding], levels: Ints) -> list[sparse.csr_array]:
    """The `memberships` of each covariate, from the rows of a `level_matrix`."""
    return [memberships(coding, levels[:, i]) for i, coding in enumerate(codings)]


def side_by_side(members: Sequence[sparse.csr_array], rows: int) -> sparse.csr_array:
    """Joins the columns of sparse matrices. With none, it gives a (rows, 0) matrix."""
    return sparse.hstack([sparse.csr_array((rows, 0)), *members], format="csr")


def memberships(coding: Coding, levels: Ints) -> sparse.csr_array:
    """(rows, count + 1): how much of each table entry a row takes."""
    rows, index = np.arange(len(levels)), levels >> FRACTION_BITS
    share = (levels & (ONE - 1)) / ONE
    columns = np.r_[index, np.minimum(index + 1, coding.count)]
    shape = (len(levels), coding.count + 1)
    return sparse.csr_array((np.r_[1 - share, share], (np.r_[rows, rows], columns)), shape)


def _wanted(values: "pd.Series") -> int:
    return min(int(values.nunique()), MAX_KNOTS if _is_numeric(values) else MAX_CLASSES)


def _is_numeric(values: "pd.Series") -> bool:
    return values.dtype.kind in "iuf" and bool(values.notna().any())


def _coding(name: str, values: "pd.Series", most: int) -> Coding:
    if _is_numeric(values):
        known, count = values.dropna().to_numpy(np.float32), min(most, MAX_KNOTS)
        knots, uses = np.unique(known, return_counts=True)
        if len(knots) > count:
            # By the root of their use, or a speed limit that most roads have takes every knot.
            shares = np.linspace(0, 1, min(count, 2 + len(known) // 50))
            knots = np.unique(np.quantile(knots, shares, method="inverted_cdf", weights=uses**0.5))
        return Coding(name, knots=tuple(knots.tolist()))
    text = values.astype("str").fillna("").str.strip()
    by_use = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    most = min(most, MAX_CLASSES)
    if len(by_use) > most:
        more = f"; a higher --max-bytes keeps up to {MAX_CLASSES}" * (most < MAX_CLASSES)
        log.warning(
            f"{name}: an expert has room for {most} classes, so the rarest share the pooled "
            f"answer ({some(by_use[most:])}){more}"
        )
    classes = list(by_use)
    if text[text != ""].isin(CLASS_RANKS).mean() >= _RANKED_SHARE:
        classes += [each for each in CLASS_RANKS if each not in classes]  # their rank tells of them
    return Coding(name, classes=tuple(classes[:most]))
