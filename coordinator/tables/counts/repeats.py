"""Several rows for one site and time, and counts that are finer than wanted."""

import re

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.years import is_year
from coordinator.tables.layout import Layout

_FEW_VALUES = 24
_A_PART = re.compile(r"^dir|direction|richtung|^sens$|sentido|^lane$|vehicle|fahrzeug|^mode$|fztyp")
_A_TOTAL = re.compile(
    r"(both|all|total|sum|summe|gesamt|beide|alle|combined|twoway)(directions?|vehicles|richtungen)?"
)
_OURS = ("sensor_id", "lat", "lon", "time", "value")


def settle_repeats(
    counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str, zone: str
) -> pd.DataFrame:
    """Sum or average rows of one site and time if asked. Otherwise stop where they are parts."""
    keys = _site_keys(counts) + ["time"] * ("time" in counts)
    if not counts.duplicated(keys).any():
        return counts
    extras = [name for name in counts if name not in _OURS and not name.startswith("\0")]
    if "time" in counts:
        # The hour that a clock change repeats is two hours, told apart by their order.
        counts = counts.assign(
            _fold=_second_time_round(counts, [*keys, *_parts(counts, keys, extras)], zone)
        )
        keys.append("_fold")
        counts = _without(
            counts, counts.duplicated().to_numpy(), source, "the same cells as another row"
        )
    if layout.sum:
        _refuse_totals(counts, _parts(counts, keys, extras), source)
    if layout.sum or layout.mean:
        counts = _combined(counts, keys, layout.sum, source)
    elif (repeated := counts.duplicated(keys, keep=False)).any():
        _refuse_parts(
            counts, repeated, keys, [each for each in extras if each not in covariates], source
        )
    return counts.drop(columns="_fold", errors="ignore")


def sum_per(counts: pd.DataFrame, minutes: int, source: str) -> pd.DataFrame:
    """Sum each site's readings into longer intervals, and leave out those with a part missing."""
    if "time" not in counts:
        raise InputError(f"{source} has no time, so --per has nothing to sum; name it with --time")
    if minutes < 1 or 1440 % minutes:
        raise InputError(f"--per is {minutes}; give minutes that divide a day, such as 60")
    site = counts.groupby(_site_keys(counts), sort=False).ngroup()
    ordered = pd.DataFrame({"site": site, "time": counts["time"]}).sort_values(["site", "time"])
    gaps = ordered["time"].diff().dt.total_seconds()[ordered["site"].diff() == 0] / 60
    gaps = gaps[gaps > 0]
    if gaps.empty:
        raise InputError(f"{source}: no site has two readings, so --per cannot tell their length")
    usual = gaps.mode().iloc[0]
    # Counters differ. One whose readings are never as close as the usual ones has its own length.
    own = gaps.groupby(ordered["site"]).agg(
        lambda each: each.mode().iloc[0] if len(each) > 8 else usual
    )
    step = site.map(own).fillna(usual)
    if (minutes % step).any():
        raise InputError(
            f"{source}: readings {step[minutes % step > 0].iloc[0]:g} minutes apart do not "
            f"add up to --per {minutes}"
        )
    fold = counts.groupby([site, "time"]).cumcount() * (minutes <= 60)
    start = counts["time"].dt.floor(f"{minutes}min")
    group = counts.groupby([site, start, fold], sort=False).ngroup().to_numpy()
    whole = np.bincount(group)[group] >= minutes / step.to_numpy()
    summed = _collapsed(counts.assign(time=start), group, np.bincount(group, counts["value"]))
    kept = whole[~pd.Series(group).duplicated()]
    if not kept.all():
        log.warning(
            f"{source}: left out {(~whole).sum():,} rows in {(~kept).sum():,} intervals of "
            f"{minutes} minutes that are partly missing"
        )
    return summed[kept]


def _site_keys(counts: pd.DataFrame) -> list[str]:
    return ["sensor_id"] if "sensor_id" in counts else ["lat", "lon"]


def _parts(counts: pd.DataFrame, keys: list[str], extras: list[str]) -> list[str]:
    """The columns of few values that tell repeated rows apart."""
    repeated = counts[counts.duplicated(keys, keep=False)].head(200_000)
    groups = repeated.groupby(keys, sort=False)
    by_site = repeated.groupby(_site_keys(counts), sort=False)
    found = {}
    for name in extras:
        if (differing := (groups[name].nunique() > 1).mean()) and by_site[
            name
        ].nunique().max() <= _FEW_VALUES:
            is_text = not pd.to_numeric(repeated[name].head(100), errors="coerce").notna().all()
            is_named = bool(_A_PART.search(names.plain(name)))
            if (
                is_named
                or is_text
                or repeated[name].nunique() <= min(_FEW_VALUES, len(repeated) / 2)
            ):
                found[name] = (not is_named, repeated[name].nunique(), -differing)
    return sorted(found, key=found.__getitem__)


def _second_time_round(counts: pd.DataFrame, keys: list[str], zone: str) -> Bools:
    twice = counts["time"].dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
    second = np.zeros(len(counts), bool)
    second[twice] = counts[twice].groupby(keys, dropna=False).cumcount() % 2 == 1
    return second


def _refuse_parts(
    counts: pd.DataFrame, repeated: "pd.Series", keys: list[str], extras: list[str], source: str
) -> None:
    parts = _parts(counts, keys, extras)
    if "time" not in counts:
        # Repeated surveys are fine. Directions and vehicle types are parts of one count.
        systematic = "sensor_id" in counts and repeated.mean() > 0.5
        parts = [
            name
            for name in parts
            if (systematic and not is_year(name)) or _A_PART.search(names.plain(name))
        ]
        if not parts:
            return
    row = counts[repeated].iloc[0]
    site = row["sensor_id"] if "sensor_id" in counts else f"{row['lat']}, {row['lon']}"
    when = f" at {row['time']}" if "time" in counts else ""
    if parts:
        raise InputError(
            f"{source}: site {site} has several rows{when}, which differ in {some(parts, 3)}; "
            f'select some with --where "{parts[0]}={row[parts[0]]}", '
            "or combine them with --sum or --mean"
        )
    raise InputError(
        f"{source}: site {site} has several values{when}; name the sites with --site, "
        "or combine the values with --sum or --mean"
    )


def _refuse_totals(counts: pd.DataFrame, parts: list[str], source: str) -> None:
    for name in parts:
        for value in counts[name].dropna().unique()[:_FEW_VALUES]:
            if _A_TOTAL.fullmatch(names.plain(str(value))):
                raise InputError(
                    f"{source}: {name} '{value}' looks like a total, "
                    "which --sum would count twice; "
                    f'give --where "{name}={value}" instead, or select the parts with --where'
                )


def _combined(counts: pd.DataFrame, keys: list[str], summing: bool, source: str) -> pd.DataFrame:
    if summing and "time" in counts:
        size = counts.groupby(keys, sort=False)["value"].transform("size")
        usual = size.groupby([counts[key] for key in _site_keys(counts)]).transform("median")
        counts = _without(counts, (size < usual).to_numpy(), source, "a part of their sum missing")
    group = counts.groupby(keys, sort=False).ngroup().to_numpy()
    totals = np.bincount(group, counts["value"])
    return _collapsed(counts, group, totals if summing else totals / np.bincount(group))


def _collapsed(counts: pd.DataFrame, group: "np.ndarray", values: "np.ndarray") -> pd.DataFrame:
    """A row for each group. Columns that differ within a group describe only a part, and go."""
    first = np.unique(group, return_index=True)[1]
    kept = []
    for name in counts:
        codes = pd.factorize(counts[name])[0]
        if name in _OURS or (codes == codes[first][group]).all():
            kept.append(name)
    return counts[kept].iloc[first].assign(value=values)


def _without(counts: pd.DataFrame, rows: Bools, source: str, cause: str) -> pd.DataFrame:
    if rows.any():
        log.warning(f"{source}: left out {rows.sum():,} rows with {cause}")
    return counts[~rows]
