"""Several rows for one site and time: the same count twice, parts of one, or separate surveys."""

import re

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, quoted, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.times.kinds import Kinds
from coordinator.tables.columns.times.years import is_year, years_of
from coordinator.tables.counts import parts
from coordinator.tables.counts.parts import FILE, extras_of, groups, site_keys, telling_parts
from coordinator.tables.layout import Layout
from coordinator.tables.roads.attributes import ROAD_CLASS, STREET
from coordinator.tables.sheet import Sheet, as_text

_ROUND, _YEAR = "\0round", "\0year"
_RARE = 0.05  # of a site's times; so few with two values are no sign of two directions
_A_TOTAL = re.compile(
    r"(both|all|total|sum|summe|gesamt|beide|alle|combined|twoway)(directions?|vehicles|richtungen)?"
)


def settle_repeats(
    counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str, zone: str
) -> pd.DataFrame:
    """Sum or average rows of one site and time if asked. Otherwise stop where they are parts."""
    keys = site_keys(counts) + ["time"] * ("time" in counts)
    if not counts.duplicated(keys).any():
        return counts.drop(columns=FILE)
    if "time" in counts:
        counts = counts.assign(**{_ROUND: parts.second_time_round(counts, zone)})
        keys.append(_ROUND)
        is_copy = _copies(counts, keys)
        counts = _without(counts, is_copy, source, "the same site, time and value as another")
    if layout.sum or layout.mean:
        counts = _combined(counts, keys, layout, source)
    elif (repeated := counts.duplicated(keys, keep=False)).any():
        extras = [name for name in extras_of(counts) if name not in covariates]
        _refuse_parts(counts, repeated, keys, extras, layout, source)
    return counts.drop(columns=[FILE, _ROUND], errors="ignore")


def settle_positions(
    counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str
) -> pd.DataFrame:
    """Without time, the same number of rows at most positions is a row for each direction."""
    keys = ["lat", "lon"]
    if "time" in counts or layout.are_samples or counts.duplicated(keys, keep=False).mean() <= 0.5:
        return counts
    # At a junction, the rows of two roads share a position.
    labels = [*covariates, ROAD_CLASS, STREET, *_surveys(counts, layout)]
    keys += [name for name in dict.fromkeys(labels) if name in counts and name not in keys]
    sizes = pd.Series(np.bincount(groups(counts, keys))).value_counts(normalize=True)
    if sizes.index[0] == 1 or sizes.iloc[0] <= 0.5:
        return counts
    if not (layout.sum or layout.mean):
        extras = [name for name in extras_of(counts) if name not in keys]
        told = telling_parts(counts.drop(columns="sensor_id", errors="ignore"), keys, extras)
        problem = f"{sizes.iloc[0]:.0%} of the positions have {sizes.index[0]} rows each"
        if told:
            raise _differing(source, problem, told, counts)
        raise InputError(
            f"{source}: {problem}; give --sum if they are directions or lanes, "
            "or --mean if they count the same traffic"
        )
    if "sensor_id" in counts:
        counts = counts.assign(
            sensor_id=counts["sensor_id"].groupby(groups(counts, keys)).transform(_one_name)
        )
    return _combined(counts, keys, layout, source)


def _one_name(sites: "pd.Series") -> str:
    return "+".join(sorted(set(sites)))


def _surveys(counts: pd.DataFrame, layout: Layout) -> list[str]:
    """The columns that say when a count without time was made."""
    extras = extras_of(counts)
    kinds = Kinds(Sheet("", counts), extras)
    found = [*filter(is_year, extras), *kinds.dates, *kinds.stamps]
    if layout.time == "none":
        day = kinds.named_day or kinds.unnamed_day
        found += [*day, *(name for hour in kinds.hours for name in kinds.with_minutes(hour, day))]
    return list(dict.fromkeys(found))


def _copies(counts: pd.DataFrame, keys: list[str]) -> Bools:
    """Two directions with no label may carry the same number, and are no copies of each other."""
    keys = [*keys, *telling_parts(counts, [*keys, FILE], extras_of(counts))]
    group, file = groups(counts, keys), counts[FILE].to_numpy()
    rows = pd.DataFrame({"group": group, "value": counts["value"].array})
    rows["nth"] = rows.groupby(["group", "value", file], dropna=False).cumcount()
    in_another_file = rows.duplicated().to_numpy()
    rows = rows[~in_another_file].assign(site=groups(counts, site_keys(counts))[~in_another_file])
    by_group = rows.groupby("group")["value"]
    rows = rows.assign(size=by_group.transform("size"), differs=by_group.transform("nunique") > 1)
    has_parts = rows.groupby("site")["differs"].transform("mean") > _RARE
    usual = (
        rows["size"].where(rows["differs"] & has_parts).groupby(rows["site"]).transform("median")
    )
    surplus = (rows["nth"] > 0) & (rows["size"] > usual.fillna(1))
    is_copy = in_another_file.copy()
    is_copy[~in_another_file] = surplus
    return is_copy


def _refuse_parts(
    counts: pd.DataFrame,
    repeated: "pd.Series",
    keys: list[str],
    extras: list[str],
    layout: Layout,
    source: str,
) -> None:
    told = telling_parts(counts, keys, extras)
    if "time" not in counts:
        # Repeated surveys are fine. Directions, vehicle types and hours are parts of one count.
        surveys = _surveys(counts, layout)
        systematic = "sensor_id" in counts and repeated.mean() > 0.5
        hours = Kinds(Sheet("", counts), extras).hours
        if len(counts.drop_duplicates(keys + surveys + hours)) < 3 * len(
            counts.drop_duplicates(keys + surveys)
        ):
            hours = []  # the start of each survey, say
        told = [
            name
            for name in dict.fromkeys([*hours, *told])
            if name in hours or parts.is_named_part(name) or (systematic and name not in surveys)
        ]
        if not told:
            return
    row = counts[repeated].iloc[0]
    site = row["sensor_id"] if "sensor_id" in counts else f"{row['lat']}, {row['lon']}"
    when = f" at {row['time']}" if "time" in counts else ""
    if told:
        raise _differing(source, f"site {site} has several rows{when}", told, counts[repeated])
    raise InputError(
        f"{source}: site {site} has several values{when}; name the sites with --site, "
        "or combine the values with --sum or --mean"
    )


def _differing(source: str, problem: str, told: list[str], rows: pd.DataFrame) -> InputError:
    column = told[0].removesuffix("_input")
    first = as_text(rows[told[0]].head(1)).iloc[0].strip()
    return InputError(
        f"{source}: {problem}, which differ in {some(told, 3)}; select some with "
        f"--where {quoted(f'{column}={first}')}, or combine them with --sum or --mean"
    )


def _combined(counts: pd.DataFrame, keys: list[str], layout: Layout, source: str) -> pd.DataFrame:
    if layout.sum:
        _refuse_totals(counts, telling_parts(counts, keys, extras_of(counts)), source)
        group = _sums(counts, keys, layout)
        if "time" in counts:
            size = pd.Series(np.bincount(group)[group])
            short = size < size.groupby(groups(counts, site_keys(counts))).transform("median")
            counts = _without(counts, short.to_numpy(), source, "a part of their sum missing")
            group = groups(counts, keys)
    else:
        group = groups(counts, keys)
    totals = np.bincount(group, counts["value"])
    return parts.collapsed(counts, group, totals if layout.sum else totals / np.bincount(group))


def _sums(counts: pd.DataFrame, keys: list[str], layout: Layout) -> Ints:
    """Years are not added up, unless they are all that tells most parts apart."""
    whole = groups(counts, keys)
    if "time" in counts or layout.time == "none":
        return whole
    yearly = groups(counts.assign(**{_YEAR: years_of(counts).fillna(0)}), [*keys, _YEAR])
    has_parts = (np.bincount(yearly)[yearly] > 1).sum() > (np.bincount(whole)[whole] > 1).sum() / 2
    return yearly if has_parts else whole


def _refuse_totals(counts: pd.DataFrame, told: list[str], source: str) -> None:
    for name in told:
        for value in counts[name].dropna().unique()[: parts.FEW_VALUES]:
            if _A_TOTAL.fullmatch(names.plain(str(value))):
                raise InputError(
                    f"{source}: {name} '{value}' looks like a total, which a sum would count "
                    f"twice; give --where {quoted(f'{name}={value}')}, "
                    "or select the parts with --where"
                )


def _without(counts: pd.DataFrame, rows: Bools, source: str, cause: str) -> pd.DataFrame:
    if rows.any():
        log.warning(f"{source}: left out {rows.sum():,} rows with {cause}")
    return counts[~rows]
