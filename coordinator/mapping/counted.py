"""Answers for roads. One that was counted shows its count, and its street follows it."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Floats, Ints
from coordinator.model.area import degrees
from coordinator.model.model import Model
from coordinator.tables import matching, names
from coordinator.tables.attributes import ONEWAY, ROAD_CLASS, STREET
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries, read_queries
from coordinator.tables.roads import Roads

COUNTED, ESTIMATED = "counted", "estimated"
FIGURES = ["mean", "lower", "upper"]
# Standard deviations, as shares of a count: some days are not the average day, and traffic drifts.
_FRESH_DOUBT, _YEARLY_DRIFT = 0.08, 0.05
_Z90 = 1.645
# A piece beside a counted one moves this share of the way to the count, and less further off.
_FOLLOW_SHARE, _FOLLOW_METRES = 0.65, 300
_FAINTEST_SHARE = 0.05


def read_road_queries(model: Model, layout: Layout, at: str | None) -> tuple[Queries, Roads]:
    layout = replace(layout, timezone=model.timing.timezone if model.timing else None)
    queries = read_queries(None, layout, model.covariate_kinds, bool(model.timing), at)
    assert queries.roads
    return queries, queries.roads


def answer_roads(model: Model, roads: Roads, table: pd.DataFrame) -> pd.DataFrame:
    """`Model.predict`, with `source`, and the share of each figure that is a count's."""
    answers = model.predict(table)
    site, road = counted_roads(model, roads, table)
    counts = _counts(model, table, site, road)
    counts = counts[answers["mean"].notna().to_numpy()[counts.index]]
    figures, share = answers[FIGURES].to_numpy(copy=True), np.zeros(len(table))
    follower, leader, weight = _followers(roads, counts.index.to_numpy())
    np.maximum.at(share, follower, weight)
    led = np.zeros(figures.shape)
    parts = weight**2 / np.bincount(follower, weight**2)[follower]
    np.add.at(led, follower, parts[:, None] * counts.loc[leader, FIGURES].to_numpy())
    rows = np.unique(follower)
    figures[rows] = _blended(figures[rows], led[rows], share[rows, None], model.quantity.is_count)
    figures[counts.index], share[counts.index] = counts[FIGURES], 1
    found = pd.DataFrame(figures, columns=FIGURES).assign(
        source=np.where(answers.index.isin(counts.index), COUNTED, ESTIMATED),
        count_share=share.round(2),
        count_year=counts["year"].replace(0, None).astype("Int64"),
    )
    # A line that is listed again has what its first listing took from counts.
    rows = np.where(share[roads.originals] > 0, roads.originals, np.arange(len(table)))
    found = found.iloc[rows].set_axis(answers.index)
    found["source"] = found["source"].where(found["mean"].notna())
    found.insert(len(FIGURES), "leaf", answers["leaf"])
    return found if model.sites.years.any() else found.drop(columns="count_year")


def counted_roads(model: Model, roads: Roads, table: pd.DataFrame) -> tuple[Ints, Ints]:
    """Sites, and the road that each is on: one of its class, and of its street if that is here."""
    sites, levels = model.sites, model.levels(table)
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


def _counts(model: Model, table: pd.DataFrame, site: Ints, road: Ints) -> pd.DataFrame:
    """By road, its counts of the latest year: their mean, and bounds that hold them all."""
    years = model.sites.years[site]
    figures = model.at_sites(site, table["time"].iloc[road]) if model.timing else _aged(model, site)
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
    reach = _Z90 * np.sqrt(_FRESH_DOUBT**2 + _YEARLY_DRIFT**2 * ages)
    if model.quantity.is_count:
        reach = np.hypot(reach, _Z90 / np.sqrt(value + 1))  # few vehicles come by chance
        return np.column_stack([value, value * np.exp(-reach), (value + 1) * np.exp(reach) - 1])
    reach *= model.sites.values.std()
    return np.column_stack([value, value - reach, value + reach])


def _blended(estimates: Floats, counts: Floats, share: Floats, are_counts: bool) -> Floats:
    """The mean moves toward the count. What the count does not tell of the piece stays in doubt."""
    mean = estimates[:, :1] + share * (counts[:, :1] - estimates[:, :1])
    there, back = (np.sqrt, np.square) if are_counts else (np.positive, np.positive)
    own, led = (there(each[:, 1:]) - there(each[:, :1]) for each in (estimates, counts))
    bounds = there(mean) + [-1, 1] * np.sqrt((1 - share**2) * own**2 + (share * led) ** 2)
    return np.hstack([mean, back(np.maximum(bounds, 0) if are_counts else bounds)])


def _followers(roads: Roads, counted: Ints) -> tuple[Ints, Ints, Floats]:
    """Uncounted pieces, counted ones nearby of the same street and kind, and a weight for each."""
    lines = roads.lines
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    reach = -_FOLLOW_METRES * np.log(_FAINTEST_SHARE)
    streets = roads.text(STREET)
    counted = counted[streets[counted] != ""]
    leader, follower = shapely.STRtree(middles).query(lines[counted], "dwithin", reach)
    leader = counted[leader]
    alike = ~np.isin(follower, counted)
    for text in (streets, roads.text(ROAD_CLASS), roads.text(ONEWAY)):
        alike &= text[leader] == text[follower]
    follower, leader = follower[alike], leader[alike]
    metres = shapely.distance(middles[follower], lines[leader])
    return follower, leader, _FOLLOW_SHARE * np.exp(-metres / _FOLLOW_METRES)
