"""Several rows for one site and time: the same count twice, parts of one, or separate surveys."""

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, quoted, some
from coordinator.tables import names
from coordinator.tables.codes import coded_together
from coordinator.tables.columns.times.kinds import Kinds
from coordinator.tables.columns.times.zones import zone_at
from coordinator.tables.counts import parts
from coordinator.tables.counts.parts import FILE, extras_of, groups, site_keys, telling_parts
from coordinator.tables.counts.sums import combined, without
from coordinator.tables.layout import Layout
from coordinator.tables.roads.attributes import ROAD_CLASS, STREET
from coordinator.tables.sheet import Sheet, as_text

_ROUND = "\0round"
_RARE = 0.05  # of a site's times; so few with two values are no sign of two directions


def settle_repeats(
    counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str
) -> pd.DataFrame:
    """Sums or averages the rows of one site and time if asked, and leaves out copies.

    Otherwise it refuses rows that look like parts of one count, such as its directions.
    """
    keys = site_keys(counts) + ["time"] * ("time" in counts)
    if not (repeated := parts.repeated_rows(counts)).any():
        _refuse_turns(counts, layout, covariates, source)
        return counts
    if "time" in counts:
        first, sizes = parts.places_of(counts)
        zone = zone_at(counts["lat"].iloc[first], counts["lon"].iloc[first], layout.timezone, sizes)
        is_second, is_copy = np.zeros((2, len(counts)), bool)
        is_second[repeated] = parts.second_time_round(counts, zone, repeated)
        counts = counts.assign(**{_ROUND: is_second})
        keys.append(_ROUND)
        is_copy[repeated] = _copies(counts, repeated, keys)
        counts = without(counts, is_copy, source, "the same site, time and value as another")
        repeated = repeated[~is_copy]
    if layout.sum or layout.mean:
        counts = combined(counts, keys, layout, source)
    elif counts[repeated].duplicated(keys).any():
        extras = [name for name in extras_of(counts) if name not in covariates]
        _refuse_parts(counts, counts.duplicated(keys, keep=False), keys, extras, layout, source)
    return counts.drop(columns=_ROUND, errors="ignore")


def settle_positions(
    counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str
) -> pd.DataFrame:
    """Without time, combines rows that share a position, where most positions have as many.

    Such rows are usually one for each direction. They are refused unless the layout says whether to
    sum or to average them.
    """
    keys = ["lat", "lon"]
    if "time" in counts or layout.are_samples or counts.duplicated(keys, keep=False).mean() <= 0.5:
        return counts
    # At a junction, the rows of two roads share a position.
    labels = [*covariates, ROAD_CLASS, STREET, *parts.survey_columns(counts, layout)]
    keys += [name for name in dict.fromkeys(labels) if name in counts and name not in keys]
    if layout.sum and counts.duplicated([*keys, *site_keys(counts)]).any():
        keys.append(FILE)  # their sums have just been kept apart
    sizes = pd.Series(np.bincount(groups(counts, keys))).value_counts(normalize=True)
    if sizes.index[0] == 1 or sizes.iloc[0] <= 0.5:
        return counts
    if not (layout.sum or layout.mean):
        extras = [name for name in extras_of(counts) if name not in keys]
        told = telling_parts(counts.drop(columns="sensor_id", errors="ignore"), keys, extras)
        problem = f"{sizes.iloc[0]:.0%} of the positions have {sizes.index[0]} rows each"
        if told:
            raise _differing(source, problem, told, counts)
        raise _unlabelled(source, problem)
    if "sensor_id" in counts:
        counts = counts.assign(sensor_id=_joint_names(counts["sensor_id"], groups(counts, keys)))
    return combined(counts, keys, layout, source)


def _joint_names(sites: "pd.Series", group: Ints) -> "pd.Series":
    """Such as `a+b`, for each row."""
    pairs = pd.DataFrame({"group": group, "site": sites.astype("str").array}).drop_duplicates()
    ordered = pyarrow.table(pairs.sort_values(["group", "site"], ignore_index=True))
    lists = (
        ordered.group_by("group", use_threads=False).aggregate([("site", "list")]).sort_by("group")
    )
    joined = compute.binary_join(lists["site_list"].cast(pyarrow.list_(pyarrow.string())), "+")
    return pd.Series(joined.take(group), sites.index, "str")


def _copies(table: pd.DataFrame, repeated: Bools, keys: list[str]) -> Bools:
    """Among the `repeated` rows. Two directions with no label may carry the same number."""
    counts = table[repeated].reset_index(drop=True)
    if not counts.duplicated(keys).any():
        return np.zeros(len(counts), bool)
    site, first = coded_together(table[site_keys(table)])
    single = np.bincount(site[~repeated], minlength=len(first))
    keys = [*keys, *telling_parts(counts, [*keys, FILE], extras_of(counts))]
    group, file = groups(counts, keys), counts[FILE].to_numpy()
    rows = pd.DataFrame({"group": group, "value": counts["value"].array})
    rows["nth"] = rows.groupby(["group", "value", file], dropna=False).cumcount()
    in_another_file = rows.duplicated().to_numpy()
    overlap = (file != pd.Series(file).groupby(group).transform("min")) & (rows["value"] != 0)
    if overlap.any() and in_another_file[overlap].mean() < 0.5:  # a file for each direction
        in_another_file = np.zeros(len(rows), bool)
    rows = rows[~in_another_file].assign(site=site[repeated][~in_another_file])
    by_group = rows.groupby("group")["value"]
    rows = rows.assign(size=by_group.transform("size"), differs=by_group.transform("nunique") > 1)
    by_site = rows.groupby("site")["differs"]
    share = by_site.transform("sum") / (by_site.transform("size") + single[rows["site"]])
    has_parts = share > _RARE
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
    if "time" in counts:
        told = telling_parts(counts, keys, extras)
    elif not (told := _parts_of_surveys(counts, keys, extras, layout)):
        return
    row = counts[repeated].iloc[0]
    site = row["sensor_id"] if "sensor_id" in counts else f"{row['lat']}, {row['lon']}"
    when = f" at {row['time']}" if "time" in counts else ""
    if not (counts.duplicated([*keys, FILE]).any() or any(map(parts.is_named_part, told))):
        raise _unlabelled(source, f"site {site} has a value{when} in several files")
    if told:
        raise _differing(source, f"site {site} has several rows{when}", told, counts[repeated])
    raise InputError(
        f"{source}: site {site} has several values{when}; name the sites with --site, "
        "or combine the values with --sum or --mean"
    )


def _parts_of_surveys(
    counts: pd.DataFrame, keys: list[str], extras: list[str], layout: Layout
) -> list[str]:
    """Repeated surveys are fine. Directions, vehicle types and hours are parts of one count."""
    surveys = [*keys, *parts.survey_columns(counts, layout)]
    found = list(filter(parts.is_named_part, telling_parts(counts, keys, extras)))
    hours = Kinds(Sheet("", counts), extras).hours
    if groups(counts, surveys + hours).max() + 1 >= 3 * (groups(counts, surveys).max() + 1):
        found = hours + found  # and not just the start of each survey
    if "sensor_id" in counts and counts.duplicated(surveys, keep=False).mean() > 0.5:
        found += telling_parts(counts, surveys, [name for name in extras if name not in surveys])
    return list(dict.fromkeys(found))


def _refuse_turns(counts: pd.DataFrame, layout: Layout, covariates: list[str], source: str) -> None:
    """A road's directions, counted on different days, are no series of that road."""
    ways = [name for name in extras_of(counts) if names.plain(name) in names.DIRECTION]
    if not ways or "time" not in counts or layout.mean or ways[0] in covariates:
        return
    codes, labels = pd.factorize(as_text(counts[ways[0]]).str.strip().str.lower())
    known = sorted(filter(None, labels[: parts.FEW_VALUES]), key=len)
    # N and North are one.
    short = [next((each for each in known if label.startswith(each)), None) for label in labels]
    by_site = pd.Series(short).take(codes).groupby(groups(counts, site_keys(counts)))
    if (by_site.nunique() == 2).mean() > 0.5:
        or_sum = ", or add them with --time none and --sum" * bool(by_site.size().max() == 2)
        raise InputError(
            f"{source}: most sites count one {ways[0]} at a time; "
            f"select one with --where {_condition(ways[0], counts)}{or_sum}"
        )


def _condition(column: str, rows: pd.DataFrame) -> str:
    first = as_text(rows[column].head(1)).iloc[0].strip()
    return quoted(f"{column.removesuffix('_input')}={first}")


def _unlabelled(source: str, problem: str) -> InputError:
    return InputError(
        f"{source}: {problem}; give --sum if they are directions or lanes, "
        "or --mean if they count the same traffic, as in several years"
    )


def _differing(source: str, problem: str, told: list[str], rows: pd.DataFrame) -> InputError:
    return InputError(
        f"{source}: {problem}, which differ in {some(told, 3)}; select some with "
        f"--where {_condition(told[0], rows)}, or combine them with --sum or --mean"
    )
