"""What tells apart the rows of one site: directions, vehicle types, surveys, a repeated hour."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints, blocks
from coordinator.tables import names
from coordinator.tables.codes import coded_together
from coordinator.tables.columns.times.kinds import Kinds
from coordinator.tables.columns.times.years import is_year
from coordinator.tables.columns.times.zones import is_repeated
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

OWN_COLUMNS = ("sensor_id", "lat", "lon", "time", "value")
FILE = "\0file"  # the number of the file that a row is from
FEW_VALUES = 24
_A_PART = re.compile(
    r"^dir|direction|richtung|^sens$|sentido|^lane$|vehicle|fahrzeug|^mode$|fztyp|^part$"
)
_SAMPLE_ROWS, _MOST_TRIED = 200_000, 100


def site_keys(counts: pd.DataFrame) -> list[str]:
    """The columns that identify a site: `sensor_id`, or else `lat` and `lon`."""
    return ["sensor_id"] if "sensor_id" in counts else ["lat", "lon"]


def groups(counts: pd.DataFrame, keys: Sequence[str]) -> Ints:
    """A number for each row, which those with the same keys share."""
    return np.asarray(counts.groupby(list(keys), sort=False, dropna=False).ngroup())


def seconds_of(times: "pd.Series") -> Ints:
    """Local times as whole seconds since 1970 on their own clock."""
    return np.asarray(times.to_numpy("datetime64[s]").view(np.int64))


def repeated_rows(counts: pd.DataFrame) -> Bools:
    """Whether each row shares its site, and its time if it has one, with another row."""
    site, first = coded_together(counts[site_keys(counts)])
    seconds = seconds_of(counts["time"]) if "time" in counts else np.zeros(len(site), int)
    # Only rows that share a cell of a table of sites by spans of time need to be compared.
    start, width = seconds.min(), 2 * len(site) // len(first)
    span = np.ptp(seconds) // width + 1

    def cells(rows: slice) -> Ints:
        return np.multiply(site[rows], width, dtype=int) + (seconds[rows] - start) // span

    uses, found = np.zeros(len(first) * width, np.uint8), np.ones(len(site), bool)
    for rows in blocks(len(site)):
        np.add.at(uses, cells(rows), np.uint8(1))
    if uses.sum() == len(site):  # else a byte has overflowed
        for rows in blocks(len(site)):
            found[rows] = uses.take(cells(rows)) > 1
    found[found] = pd.DataFrame({0: site[found], 1: seconds[found]}).duplicated(keep=False)
    return found


def places_of(counts: pd.DataFrame) -> tuple[Ints, Ints]:
    """The first row at each position, and how many rows it has."""
    site, first = coded_together(counts[site_keys(counts)])
    lat, lon = counts["lat"].to_numpy(), counts["lon"].to_numpy()
    own_lat, own_lon, sizes = lat[first], lon[first], np.zeros(len(first), int)
    has_moved = np.empty(len(counts), bool)
    for rows in blocks(len(counts)):
        own = site[rows].astype(np.intp)
        has_moved[rows] = (lat[rows] != own_lat[own]) | (lon[rows] != own_lon[own])
        np.add.at(sizes, own, 1)
    moved = np.flatnonzero(has_moved)
    np.subtract.at(sizes, site[moved], 1)
    told = np.sort(np.r_[first, moved])
    place, earliest = coded_together(counts[["lat", "lon"]].iloc[told])
    return told[earliest], np.bincount(place, np.where(has_moved[told], 1, sizes[site[told]]))


def extras_of(counts: pd.DataFrame) -> list[str]:
    """The user's own columns: all but site, position, time, value and internal ones."""
    return [name for name in counts if name not in OWN_COLUMNS and not name.startswith("\0")]


def is_named_part(column: str) -> bool:
    """Whether a column's name is that of a direction, a lane or a type of vehicle."""
    return bool(_A_PART.search(names.plain(column)))


def telling_parts(counts: pd.DataFrame, keys: Sequence[str], extras: Sequence[str]) -> list[str]:
    """The columns of few values that tell rows with the same keys apart; the likeliest first."""
    repeated = counts[counts.duplicated(list(keys), keep=False)].head(_SAMPLE_ROWS)
    if repeated.empty:
        return []
    group, site = groups(repeated, keys), groups(repeated, site_keys(counts))
    first = np.unique(group, return_index=True)[1][group]
    found = {}
    for name in sorted(extras, key=is_named_part, reverse=True)[:_MOST_TRIED]:
        codes, values = pd.factorize(repeated[name])
        differs = (codes != codes[first]) & (codes >= 0) & (codes[first] >= 0)
        if not differs.any() or pd.Series(codes).groupby(site).nunique().max() > FEW_VALUES:
            continue
        is_text = not pd.to_numeric(repeated[name].head(100), errors="coerce").notna().all()
        is_named = is_named_part(name)
        if is_named or is_text or len(values) <= min(FEW_VALUES, len(repeated) / 2):
            share = len(np.unique(group[differs])) / (group.max() + 1)
            found[name] = (not is_named, -round(share, 1), len(values))
    return sorted(found, key=found.__getitem__)


def survey_columns(counts: pd.DataFrame, layout: Layout) -> list[str]:
    """The columns that say when a count without time was made, such as its year."""
    extras = extras_of(counts)
    kinds = Kinds(Sheet("", counts), extras)
    found = [*islice(filter(is_year, extras), 4), *kinds.years, *kinds.dates, *kinds.stamps]
    if layout.time == "none":
        day = kinds.named_day or kinds.unnamed_day
        found += [*day, *(name for hour in kinds.hours for name in kinds.with_minutes(hour, day))]
    return list(dict.fromkeys(found))


def second_time_round(counts: pd.DataFrame, zone: str, rows: Bools | None = None) -> Bools:
    """Whether each row is from the second round of the hour that a clock change repeats.

    The two rounds are told apart by their order in a file. With `rows`, the answer is for those
    only, and the others must be alone at their site and time.
    """
    whole, counts = counts, counts if rows is None else counts[rows]
    second = np.zeros(len(counts), bool)
    if (twice := is_repeated(counts["time"], zone)).any():
        keys = [*site_keys(counts), "time", *[FILE] * (FILE in counts)]
        keys += telling_parts(counts[~twice], keys, extras_of(counts))
        alike = counts[twice].groupby(keys, dropna=False)["value"]
        sizes = counts[~twice].groupby(keys, dropna=False).size().to_numpy()
        if len(sizes) and rows is not None:
            sizes = np.r_[sizes, np.ones((~is_repeated(whole["time"][~rows], zone)).sum(), int)]
        usual = np.median(sizes) if len(sizes) else 1
        size, nth = alike.transform("size"), alike.cumcount()
        second[twice] = (size > usual) & (nth % 2 == 1 if usual == 1 else nth >= usual)
    return second


def collapsed(counts: pd.DataFrame, group: Ints, values: "np.ndarray") -> pd.DataFrame:
    """A row for each group, with that group's item of `values` as its value.

    Columns that differ within a group describe only a part, and are left out.
    """
    first = np.unique(group, return_index=True)[1]
    kept = []
    for name in counts:
        codes = pd.factorize(counts[name])[0]
        if name in (*OWN_COLUMNS, FILE) or (codes == codes[first][group]).all():
            kept.append(name)
    return counts[kept].iloc[first].assign(value=values)
