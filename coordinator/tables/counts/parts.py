"""What tells apart the rows of one site: directions, vehicle types, surveys, a repeated hour."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.tables import names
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
_SAMPLE_ROWS = 200_000


def site_keys(counts: pd.DataFrame) -> list[str]:
    return ["sensor_id"] if "sensor_id" in counts else ["lat", "lon"]


def groups(counts: pd.DataFrame, keys: Sequence[str]) -> Ints:
    """A number for each row, which those with the same keys share."""
    return np.asarray(counts.groupby(list(keys), sort=False, dropna=False).ngroup())


def extras_of(counts: pd.DataFrame) -> list[str]:
    return [name for name in counts if name not in OWN_COLUMNS and not name.startswith("\0")]


def is_named_part(column: str) -> bool:
    return bool(_A_PART.search(names.plain(column)))


def telling_parts(counts: pd.DataFrame, keys: Sequence[str], extras: Sequence[str]) -> list[str]:
    """The columns of few values that tell rows with the same keys apart; the likeliest first."""
    repeated = counts[counts.duplicated(list(keys), keep=False)].head(_SAMPLE_ROWS)
    if repeated.empty:
        return []
    group, site = groups(repeated, keys), groups(repeated, site_keys(counts))
    first = np.unique(group, return_index=True)[1][group]
    found = {}
    for name in extras:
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
    """Those that say when a count without time was made."""
    extras = extras_of(counts)
    kinds = Kinds(Sheet("", counts), extras)
    found = [*filter(is_year, extras), *kinds.years, *kinds.dates, *kinds.stamps]
    if layout.time == "none":
        day = kinds.named_day or kinds.unnamed_day
        found += [*day, *(name for hour in kinds.hours for name in kinds.with_minutes(hour, day))]
    return list(dict.fromkeys(found))


def second_time_round(counts: pd.DataFrame, zone: str) -> Bools:
    """The hour that a clock change repeats is two hours, told apart by their order in a file."""
    second = np.zeros(len(counts), bool)
    if (twice := is_repeated(counts["time"], zone)).any():
        keys = [*site_keys(counts), "time", *[FILE] * (FILE in counts)]
        keys += telling_parts(counts[~twice], keys, extras_of(counts))
        rows = counts[twice].groupby(keys, dropna=False)["value"]
        usual = counts[~twice].groupby(keys, dropna=False).size().median() if (~twice).any() else 1
        size, nth = rows.transform("size"), rows.cumcount()
        second[twice] = (size > usual) & (nth % 2 == 1 if usual == 1 else nth >= usual)
    return second


def collapsed(counts: pd.DataFrame, group: Ints, values: "np.ndarray") -> pd.DataFrame:
    """A row for each group. Columns that differ within a group describe only a part, and go."""
    first = np.unique(group, return_index=True)[1]
    kept = []
    for name in counts:
        codes = pd.factorize(counts[name])[0]
        if name in (*OWN_COLUMNS, FILE) or (codes == codes[first][group]).all():
            kept.append(name)
    return counts[kept].iloc[first].assign(value=values)
