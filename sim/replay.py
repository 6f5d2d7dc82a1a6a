"""All that a run is given: the model, the nodes, what their sensors will read, and the queries."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator.advice import PER_BY_IMPORT, reworded
from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.evaluation.splits import random_order, site_groups
from coordinator.fleet.releases.assignment import as_table, posts_at_leaves
from coordinator.fleet.releases.offsets import coming_offsets, phase_seconds
from coordinator.fleet.store import Post
from coordinator.model.area import metres, to_e6
from coordinator.model.model import Model
from coordinator.model.observations.censoring import is_fair
from coordinator.model.quantity import Quantity
from coordinator.model.time.series import interval_of, site_names
from coordinator.model.training import train
from coordinator.progress import quietly
from coordinator.tables.columns.times.zones import utc_seconds, zone_at
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.roads.attributes import STREET
from edge.units import DAY_SECONDS, MAX_READING
from sim.city import CENTRE, FIRST_DAY, GeneratedCity
from sim.scenario import HISTORY_DAYS, MAX_READINGS, Scenario

_SCENARIO_KEYS = {
    "--max-bytes": "model.max_bytes",
    "--experts": "model.experts",
    "--covariate": "city.covariates",
}
HELD_OUT = 0.2
_SITES_AT_ONCE = 250


@dataclass(frozen=True)
class Replay:
    """A trained model, and the stretch of counts that is played to its nodes."""

    model: Model
    known: pd.DataFrame  # the counts that the model was trained on
    posts: list[Post]
    start_utc: int
    seconds: int
    interval_minutes: int
    readings: Floats  # (nodes, intervals); NaN where not measured
    queries: pd.DataFrame  # in order of `utc`; `value` is the truth
    seed: int

    @property
    def holds_counts(self) -> bool:
        """Whether the readings are counts, which add up over time, and not levels."""
        return self.model.quantity.is_count

    @property
    def zone(self) -> str:
        """The name of the city's time zone: the model's, or that of the sites' positions."""
        timing = self.model.timing
        return timing.timezone if timing else zone_at(self.known["lat"], self.known["lon"])

    def at_interval(self, minutes: int | None) -> "Replay":
        """Returns the replay with a reading every `minutes`, or as it is for None.

        Longer intervals sum counts, and shorter ones share them out. Levels keep their size.
        """
        own = self.interval_minutes
        if minutes in (None, own):
            return self
        if max(minutes, own) % min(minutes, own):
            raise InputError(f"interval_minutes is {minutes}; use a multiple or a divisor of {own}")
        _check_size(len(self.posts) * self.seconds // (60 * minutes))
        if minutes > own:
            phase = phase_seconds(coming_offsets(self.zone, self.start_utc), minutes)
            wait = -(self.start_utc + phase) % (60 * minutes)
            padded = np.roll(self.readings, -(wait // (60 * own)), axis=1)
            padded[:, padded.shape[1] - wait // (60 * own) :] = np.nan
            parts = padded.reshape(len(self.posts), -1, minutes // own)
            readings = parts.sum(2) if self.holds_counts else parts.mean(2)
            return replace(
                self, interval_minutes=minutes, readings=readings, start_utc=self.start_utc + wait
            )
        shares = np.full(own // minutes, minutes / own)
        readings = self.readings[..., None].repeat(len(shares), 2)
        if self.holds_counts:
            whole = np.nan_to_num(self.readings).astype(int)
            parts = np.random.default_rng(self.seed).multinomial(whole, shares)
            readings = np.where(np.isnan(readings), np.nan, parts)
        return replace(
            self, interval_minutes=minutes, readings=readings.reshape(len(self.posts), -1)
        )


def city_counts(scenario: Scenario, seed: int) -> pd.DataFrame:
    """Returns the scenario's counts: those of its file, or a city generated from `seed`."""
    city = scenario.city
    if city.counts:
        return read_counts([Path(city.counts)], None, city.covariates)
    centre = (city.centre.lat, city.centre.lon) if city.centre else CENTRE
    generated = GeneratedCity(city.sites, seed, city.radius_km, centre)
    # As text, these two would take more room than all else in a year of counts.
    generated.sites = generated.sites.astype(dict.fromkeys(["sensor_id", "road_class"], "category"))
    return generated.counts(
        HISTORY_DAYS + city.days, city.interval_minutes, city.incidents_per_site_day
    )


def build_replay(
    scenario: Scenario, counts: pd.DataFrame, listed: list[Post], seed: int, max_bytes: int | None
) -> Replay:
    """Holds some sites out, trains a model, and lays out the nodes' readings and the queries.

    With time, the last `city.days` are replayed and the earlier days train. Without, readings are
    drawn around each site's mean. `listed` is the node list, if there is one.
    """
    if not (fair := is_fair(counts)).any():
        raise InputError(
            "the counts hold only surprises and implied values; replay measured counts"
        )
    counts = counts if fair.all() else counts[fair]
    with quietly(), reworded(PER_BY_IMPORT):
        interval = interval_of(counts)
    counts = counts.drop(columns=[] if interval else ["time"], errors="ignore").reset_index(
        drop=True
    )
    share = HELD_OUT * (not listed) if scenario.nodes.held_out is None else scenario.nodes.held_out
    held = _held_out(counts, share, seed)
    days = scenario.city.days
    replayed = np.ones(len(counts), bool)
    first_day = FIRST_DAY
    if interval:
        first_day = counts["time"].max().normalize() - pd.Timedelta(days=days - 1)
        replayed = (counts["time"] >= first_day).to_numpy()
        if (counts["time"] < first_day - pd.Timedelta(hours=23))[~held].sum() == 0:
            raise InputError(
                f"city.days is {days}, which leaves no whole day of counts to train on; lower it"
            )
    known = _with_text(counts[~held & ~replayed] if interval else counts[~held])
    with reworded(_SCENARIO_KEYS):
        model = train(known, scenario.model.experts, max_bytes, scenario.city.covariates)

    site, names = pd.factorize(site_names(counts, "sensor_id" not in counts))
    first_rows = np.unique(site, return_index=True)[1]
    sites = _with_text(counts.iloc[first_rows].assign(name=names).reset_index(drop=True))
    usable = ~held[first_rows] & model.tree.area.holds(model.positions(sites))
    posts, own_sites = _posts(scenario.nodes.at, listed, model, sites, usable)

    zone = model.timing.timezone if model.timing else zone_at(known["lat"], known["lon"])
    minutes = interval or scenario.city.interval_minutes
    step, slots = 60 * minutes, days * 1440 // minutes
    _check_size(len(posts) * slots)
    start = int(
        first_day.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").timestamp()
    )
    start += -(start + phase_seconds(coming_offsets(zone, start), minutes)) % step
    asked = (held if held.any() else ~np.isin(site, own_sites)) & replayed
    rng = np.random.default_rng(seed)
    every = scenario.queries.every_minutes
    if interval:
        slot = np.full(len(counts), -1)
        for block in range(0, len(sites), _SITES_AT_ONCE):
            rows = np.flatnonzero(replayed & (site >= block) & (site < block + _SITES_AT_ONCE))
            times = counts["time"].iloc[rows]
            earlier = ~pd.DataFrame({"site": site[rows], "time": times}).duplicated()
            slot[rows] = (utc_seconds(times, earlier, zone) - start + step // 2) // step
        inside = (slot >= 0) & (slot < slots)
        by_site = np.full((len(sites), slots), np.nan)
        by_site[site[inside], slot[inside]] = counts["value"].to_numpy()[inside]
        readings = _as_read(by_site[own_sites], model.quantity)
        asked &= inside & (slot * minutes % (every or minutes) < minutes)
        queries = counts[asked].assign(utc=start + slot[asked] * step)
        _check_size(len(queries) * max(1, minutes // (every or minutes)))
        queries = queries.iloc[
            np.arange(len(queries)).repeat(max(1, minutes // (every or minutes)))
        ]
    else:
        means = np.bincount(site, counts["value"]) / np.bincount(site)
        usual, shape = means[own_sites, None], (len(posts), slots)
        drawn = (
            rng.poisson(np.clip(usual, 0, MAX_READING), shape)
            if model.quantity.is_count
            else rng.normal(usual, model.quantity.noise, shape)
        )
        readings = _as_read(drawn, model.quantity)
        repeats = max(1, days * 1440 // every) if every else 1
        _check_size(int(asked.sum()) * repeats)
        queries = counts.iloc[np.flatnonzero(asked).repeat(repeats)]
        queries = queries.assign(utc=start + rng.integers(0, slots, len(queries)) * step)
    queries = queries.drop(columns="sensor_id", errors="ignore").sort_values("utc", kind="stable")
    queries["utc"] += step // 2  # at an interval's edge, the least drift would ask about another
    return Replay(
        model,
        known,
        posts,
        start,
        days * DAY_SECONDS,
        minutes,
        readings,
        _with_text(queries.reset_index(drop=True)),
        seed,
    )


def _held_out(counts: pd.DataFrame, share: float, seed: int) -> Bools:
    """Worked out on one row of each run of a site's rows, as a year has thousands."""
    is_new = np.zeros(len(counts), bool)
    is_new[0] = True
    for name in {"sensor_id", "lat", "lon"} & set(counts):
        column = counts[name].array
        is_new[1:] |= np.asarray(column[1:] != column[:-1], bool)
    groups = site_groups(counts[is_new])
    held = random_order(groups, seed) < min(round(share * (groups.max() + 1)), groups.max())
    return held[is_new.cumsum() - 1]


def _with_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def _posts(
    at: str, listed: list[Post], model: Model, sites: pd.DataFrame, usable: Bools
) -> tuple[list[Post], Ints]:
    """The nodes, and the site that each one's sensor watches: its own, or else the nearest."""
    rows = np.flatnonzero(usable)
    if at == "sites":
        places = zip(
            to_e6(sites["lat"][rows]).tolist(), to_e6(sites["lon"][rows]).tolist(), strict=True
        )
        posts = [
            Post(name, *place, name)
            for name, place in zip(sites["name"][rows], places, strict=True)
        ]
    else:
        posts = listed or posts_at_leaves(model)
    centre = model.tree.area.centre
    index = KDTree(metres(model.positions(sites)[rows], centre))
    nearest = rows[index.query(metres(model.positions(as_table(posts)), centre))[1]]
    named = pd.Index(sites["name"]).get_indexer([post.site for post in posts])
    own_sites = np.where(named >= 0, named, nearest)
    columns = list(dict.fromkeys([*model.covariates, *[STREET] * model.has_streets]))
    described = sites[columns].astype("str").fillna("").to_numpy()
    return [
        replace(post, site=names, covariates=dict(zip(columns, described[row], strict=True)))
        for post, row, names in zip(
            posts, own_sites, sites["name"].to_numpy()[own_sites], strict=True
        )
    ], own_sites


def _as_read(values: Floats | Ints, quantity: Quantity) -> Floats:
    """A sensor's counts are whole, and its levels have the data's resolution."""
    if quantity.is_count:
        return np.clip(np.rint(values), 0, MAX_READING - 1).astype(float)
    return np.round(values, quantity.decimals).astype(float)


def _check_size(count: int) -> None:
    if count > MAX_READINGS:
        raise InputError(
            f"the scenario has over {MAX_READINGS:,} readings or queries, the limit; "
            "lower city.days"
        )
