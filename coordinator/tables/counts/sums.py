"""Adds up or averages the rows of one site, and counts nothing twice."""

import re

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, quoted
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.times.years import years_in
from coordinator.tables.counts import parts
from coordinator.tables.counts.parts import FILE, extras_of, groups, site_keys, telling_parts
from coordinator.tables.layout import Layout

_NEARLY_ALL = 0.9
_A_TOTAL = re.compile(
    rf"({names.TOTAL}|both|all|beide|alle|combined|twoway)(directions?|vehicles|richtungen)?"
)


def combined(counts: pd.DataFrame, keys: list[str], layout: Layout, source: str) -> pd.DataFrame:
    """One row for those that share the `keys`: their sum under `--sum`, else their mean.

    A sum leaves out times that lack a part, keeps years apart, and refuses a row that is a total
    already.
    """
    if not layout.sum:
        return _means(counts, groups(counts, keys))
    told = telling_parts(counts, keys, extras_of(counts))
    if "time" in counts:
        counts = _with_each_part_once(counts, keys, source)
        size = pd.Series(_sizes(groups(counts, keys)))
        short = size < size.groupby(groups(counts, site_keys(counts))).transform("median")
        counts = without(counts, short.to_numpy(), source, "a part of their sum missing")
    group = groups(counts, keys) if "time" in counts else _surveys(counts, keys, told, layout)
    chosen = {names.plain(each.partition("=")[0]) for each in layout.where}
    _refuse_totals(counts, group, told, chosen, source)
    return parts.collapsed(counts, group, np.bincount(group, counts["value"]))


def without(counts: pd.DataFrame, rows: Bools, source: str, cause: str) -> pd.DataFrame:
    """The counts without these rows, with a note of how many had this `cause`."""
    if rows.any():
        log.warning(f"{source}: left out {number_of(rows.sum(), 'row')} with {cause}")
    return counts[~rows]


def _sizes(group: Ints) -> Ints:
    return np.bincount(group)[group]


def _means(counts: pd.DataFrame, group: Ints) -> pd.DataFrame:
    return parts.collapsed(counts, group, np.bincount(group, counts["value"]) / np.bincount(group))


def _with_each_part_once(counts: pd.DataFrame, keys: list[str], source: str) -> pd.DataFrame:
    """Two rows for a direction are its lanes where that is the rule, and else two counts of it."""
    if not (named := list(filter(parts.is_named_part, extras_of(counts)))):
        return counts
    group = groups(counts, [*keys, *named])
    is_twice = _sizes(group) > 1
    share = pd.Series(is_twice).groupby(groups(counts, site_keys(counts))).transform("mean")
    are_lanes = share.to_numpy() >= (0.5 if is_twice.mean() > 0.25 else _NEARLY_ALL)
    if not (again := is_twice & ~are_lanes).any():
        return counts
    log.warning(
        f"{source}: averaged {number_of(again.sum(), 'row that counts', 'rows that count')} "
        f"one {named[0]} again"
    )
    return _means(counts, pd.factorize(np.where(again, group, -1 - np.arange(len(group))))[0])


def _surveys(counts: pd.DataFrame, keys: list[str], told: list[str], layout: Layout) -> Ints:
    """Without time, a sum keeps to its year, or to the survey that has each part once."""
    dated = parts.survey_columns(counts, layout) * (layout.time != "none")
    years = {f"\0year {i}": years_in(counts[name]) for i, name in enumerate(dated)}
    counts = counts.assign(**years)
    if not (named := list(filter(parts.is_named_part, told))):
        return groups(counts, [*keys, *years])
    choices = [[*keys, *finer] for finer in ([], [*years], dated, [*dated, FILE])]
    apart = [groups(counts, [*each, *named]).max() + 1 for each in choices]
    return groups(counts, choices[np.argmax(np.array(apart) >= _NEARLY_ALL * apart[-1])])


def _refuse_totals(
    counts: pd.DataFrame, group: Ints, told: list[str], chosen: set[str], source: str
) -> None:
    """A total is known by its label, or by being as much as all the other rows.

    In the columns where the user has `chosen` the parts, only the label counts.
    """
    value = counts["value"].to_numpy()
    whole = np.bincount(group, value)[group]
    shows = (_sizes(group) > 2) & (whole > 4)
    for name in told:
        for label in counts[name].dropna().unique()[: parts.FEW_VALUES]:
            own = shows & (counts[name] == label).to_numpy(bool, na_value=False)
            is_half = own.sum() > 2 and (np.abs(2 * value - whole)[own] <= 1).mean() > 0.8
            if (is_half and names.plain(name) not in chosen) or _A_TOTAL.fullmatch(
                names.plain(str(label))
            ):
                raise InputError(
                    f"{source}: {name} '{label}' looks like a total, which a sum would count "
                    f"twice; give --where {quoted(f'{name}={label}')}, "
                    "or select the parts with --where"
                )
