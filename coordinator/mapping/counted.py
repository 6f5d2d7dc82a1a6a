"""Answers for roads. One that was counted shows its count, and its street follows it."""

from datetime import date

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from coordinator.arrays import Floats, Ints
from coordinator.model.area import degrees
from coordinator.model.model import Model
from coordinator.tables import names
from coordinator.tables.roads import matching
from coordinator.tables.roads.attributes import ONEWAY, ROAD_CLASS, STREET
from coordinator.tables.roads.network import Network, Roads
from edge.units import SIGMAS

COUNTED, ESTIMATED = "counted", "estimated"
FIGURES = ["mean", "lower", "upper"]
# Standard deviations, as shares of a count: some days are not the average day, and traffic drifts.
_FRESH_DOUBT, _YEARLY_DRIFT = 0.08, 0.05
# A piece beside a counted one moves this share of the way to the count, and less further off.
_FOLLOW_SHARE, _FOLLOW_METRES = 0.65, 300
_FAINTEST_SHARE = 0.05
_WORLD_METRES = 1e8


def answer_roads(model: Model, network: Network) -> pd.DataFrame:
    """As `Model.predict` for the roads asked for, but drawn toward the counts on them.

    It adds each road's `source`, counted or estimated, and the `count_share` of its figure that
    comes from a count. If the counts have years, it adds `count_year`.
    """
    roads, table, asked = network.roads, network.table, network.asked
    answers = model.predict(table.iloc[asked].reset_index(drop=True))
    site, road = counted_roads(model, network)
    own = model.at_sites(site, table["time"].iloc[road]) if model.timing else _aged(model, site)
    counts = _counts(model, site, road, own)
    lead = _Lead(network, counts.index.to_numpy(), model.quantity.is_count)
    answers[FIGURES] = lead.applied(answers[FIGURES].to_numpy(), counts)
    line, share = roads.originals[asked], lead.share
    source = pd.Series(np.where(share[:, 0] == 1, COUNTED, ESTIMATED))
    answers = answers.assign(
        source=source.where(answers["mean"].notna()), count_share=share.round(2)
    )
    if model.sites.years.any():
        answers["count_year"] = counts["year"].replace(0, None).astype("Int64").reindex(line).array
    return answers


def answer_roads_at(model: Model, network: Network, times: pd.DatetimeIndex) -> Floats:
    """With time: (roads, 3, times) of the figures of `answer_roads`."""
    figures = model.predict_at(network.table.iloc[network.asked], times)
    site, road = counted_roads(model, network)
    own = model.at_sites(site.repeat(len(times)), pd.Series(np.tile(times, len(site))))
    counts = [_counts(model, site, road, own[at :: len(times)]) for at in range(len(times))]
    lead = _Lead(network, counts[0].index.to_numpy(), model.quantity.is_count)
    for at, each in enumerate(counts):
        figures[..., at] = lead.applied(figures[..., at], each)
    return figures


def counted_roads(model: Model, network: Network) -> tuple[Ints, Ints]:
    """The rows of the model's sites that lie on a road, and the road of each.

    The road must be of the site's class, and on its street if the roads have that street.
    """
    roads, sites, levels = network.roads, model.sites, model.levels(network.table)
    lat, lon = degrees(sites.positions)
    near = matching.candidates(roads, pd.DataFrame({"lat": lat, "lon": lon}))
    ours, theirs = sites.levels[near["place"]], levels[near["road"]]
    is_named = (ours[:, -1] > 0) & np.isin(ours[:, -1], levels[:, -1])
    fits = np.where(is_named, ours[:, -1] == theirs[:, -1], near["metres"] <= matching.REACH_METRES)
    for i, name in enumerate(model.covariates):
        if names.plain(name) in names.ROAD_CLASS:
            fits &= ours[:, i] == theirs[:, i]
    best = matching.ranked(roads, near[fits], sites.latest).drop_duplicates("place")
    best = best[~np.isnan(sites.latest[best["place"]])]
    return best["place"].to_numpy(), best["road"].to_numpy()


class _Lead:
    """How far each road that is asked for follows its own count, or those near it on its street."""

    def __init__(self, network: Network, counted: Ints, are_counts: bool) -> None:
        roads, self._are_counts = network.roads, are_counts
        follower, leader, weight = _followers(roads, counted)
        share = np.zeros(len(network.table))
        np.maximum.at(share, follower, weight)
        share[counted] = 1
        parts = np.r_[weight**2 / np.bincount(follower, weight**2)[follower], share[counted]]
        pairs = np.r_[follower, counted], np.searchsorted(counted, np.r_[leader, counted])
        line = roads.originals[network.asked]
        self._parts = sparse.csr_array((parts, pairs), (len(share), len(counted)))[line]
        self.share = share[line, None]

    def applied(self, figures: Floats, counts: pd.DataFrame) -> Floats:
        led, share = self._parts @ counts[FIGURES].to_numpy(float), self.share
        blended = _blended(figures, led, share, self._are_counts)
        return np.select([share == 1, share > 0], [led, blended], figures)


def _counts(model: Model, site: Ints, road: Ints, figures: Floats) -> pd.DataFrame:
    """By road, its counts of the latest year: their mean, and bounds that hold them all."""
    years = model.sites.years[site]
    rows = pd.DataFrame(figures, road, FIGURES).assign(year=years).dropna()
    latest = rows[rows["year"] == rows["year"].groupby(level=0).transform("max")]
    return latest.groupby(level=0).agg(
        {"mean": "mean", "lower": "min", "upper": "max", "year": "max"}
    )


def _aged(model: Model, site: Ints) -> Floats:
    """A count with no year is taken to be as old as the others are on average."""
    years, value = model.sites.years, model.sites.latest[site]
    ages = np.maximum(date.today().year - years, 0)
    ages = np.where(years > 0, ages, ages[years > 0].mean() if years.any() else 0)[site]
    reach = SIGMAS * np.sqrt(_FRESH_DOUBT**2 + _YEARLY_DRIFT**2 * ages)
    if model.quantity.is_count:
        reach = np.hypot(reach, SIGMAS / np.sqrt(value + 1))  # few vehicles come by chance
        return np.column_stack([value, value * np.exp(-reach), (value + 1) * np.exp(reach) - 1])
    reach *= model.sites.values.std()
    return np.column_stack([value, value - reach, value + reach])


def _blended(estimates: Floats, counts: Floats, share: Floats, are_counts: bool) -> Floats:
    """The mean moves toward the count. What the count does not tell of the piece stays in doubt."""
    estimates = np.maximum(estimates, 0) if are_counts else estimates
    mean = estimates[:, :1] + share * (counts[:, :1] - estimates[:, :1])
    there, back = (np.sqrt, np.square) if are_counts else (np.positive, np.positive)
    own, led = (there(each[:, 1:]) - there(each[:, :1]) for each in (estimates, counts))
    bounds = there(mean) + [-1, 1] * np.sqrt((1 - share**2) * own**2 + (share * led) ** 2)
    return np.hstack([mean, back(np.maximum(bounds, 0) if are_counts else bounds)])


def _followers(roads: Roads, counted: Ints) -> tuple[Ints, Ints, Floats]:
    """Uncounted pieces, counted ones nearby of the same street and kind, and a weight for each."""
    kinds = pd.DataFrame({name: roads.text(name) for name in (STREET, ROAD_CLASS, ONEWAY)})
    counted = counted[(kinds[STREET] != "").to_numpy()[counted]]
    # Each kind is moved far from the others, so that one query finds only its own pairs.
    apart = kinds.groupby(list(kinds)).ngroup().to_numpy() * _WORLD_METRES
    shift = np.outer(apart.repeat(shapely.get_num_coordinates(roads.lines)), [1, 0])
    lines = shapely.transform(roads.lines, lambda xy: xy + shift)
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    middles[counted] = None
    reach = -_FOLLOW_METRES * np.log(_FAINTEST_SHARE)
    leader, follower = shapely.STRtree(middles).query(lines[counted], "dwithin", reach)
    leader = counted[leader]
    metres = shapely.distance(middles[follower], lines[leader])
    return follower, leader, _FOLLOW_SHARE * np.exp(-metres / _FOLLOW_METRES)
