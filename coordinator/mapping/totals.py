"""Vehicle-kilometres, with an interval that allows for errors that go together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.mapping.counted import COUNTED, answer_roads
from coordinator.model import posterior
from coordinator.model.model import Model
from coordinator.model.posterior import Features
from coordinator.plurals import number_of
from coordinator.progress import log, track
from coordinator.tables.columns.shapes import lengths_km
from coordinator.tables.layout import Layout
from coordinator.tables.roads.zones import read_zones
from edge.units import SIGMAS

MAX_GROUPS = 20_000
_SAMPLE = 1000  # roads of a group, whose pairs stand for all
_FEWEST_SENSORS, _MOST_SENSORS = 200, 2000
_TAILS = 1.1  # errors are larger than a normal law with the same 90% interval has them


class Totals:
    """Sums the traffic on any of a table's roads, from what `answer_roads` gave for them."""

    def __init__(self, model: Model, table: pd.DataFrame, answers: pd.DataFrame) -> None:
        self._prior = posterior.prior_of(model, "totals")
        if not model.quantity.is_count:
            raise InputError(f"totals needs counts, and the model has {model.quantity}")
        self._answers, sites = answers, model.sites
        self._places = Features.of(model, model.positions(table), model.levels(table))
        self._sensors, self._rows = Features.of(model, sites.positions, sites.levels), sites.rows
        self._index = KDTree(self._sensors.spots.x)
        width = (answers["upper"] - answers["lower"]).to_numpy()
        self._spread = _TAILS * width / (2 * SIGMAS)

    def over(self, rows: Ints, km: Floats) -> dict[str, float]:
        """The `vehicle_km` on these rows of the table, each for so many kilometres.

        With it come `km`, the 90% interval's `lower` and `upper`, and the `counted_share` of the
        sum that is on counted roads.
        """
        answers = self._answers.iloc[rows]
        traffic = km * answers["mean"].to_numpy()
        total = traffic.sum()
        found = {
            "km": km.sum(),
            "vehicle_km": total,
            "lower": 0.0,
            "upper": 0.0,
            "counted_share": 0.0,
        }
        if not total > 0:
            return found | {"upper": km @ answers["upper"].to_numpy()}
        width = 2 * SIGMAS * np.sqrt(self._variance(rows, km * self._spread[rows]))
        # Even about the root, as for one road: never below zero, and nearly even for many.
        root = np.sqrt(total)
        reach = width / (4 * root) if width < 4 * total else np.sqrt(width) - root
        lower, upper = max(root - reach, 0) ** 2, (root + reach) ** 2
        counted = traffic[answers["source"] == COUNTED].sum()
        return found | {"lower": lower, "upper": upper, "counted_share": counted / total}

    def _variance(self, rows: Ints, spread: Floats) -> float:
        """Each error has the size that its own interval gives; the GP tells their correlation."""
        alone, weight = float(spread @ spread) + 1e-30, spread
        if len(rows) == 1:
            return alone
        if len(rows) > _SAMPLE:  # evenly along the sum of the spreads
            marks = (np.arange(_SAMPLE) + 0.5) / _SAMPLE * spread.sum()
            order = np.random.default_rng(0).permutation(len(rows))
            picks, uses = np.unique(
                np.searchsorted(spread[order].cumsum(), marks), return_counts=True
            )
            rows, weight = rows[order[picks]], uses * spread.sum() / _SAMPLE
        options = self._places[rows]
        near = self._sensors_near(options.spots.x)
        among = posterior.covariance(options, self._sensors[near], self._rows[near], self._prior)
        weight = weight / np.sqrt(np.maximum(among.diagonal(), 0) + self._prior.noise(np.ones(1)))
        np.fill_diagonal(among, 0)
        return alone + max(float(weight @ among @ weight), 0)

    def _sensors_near(self, x: Floats) -> Ints:
        """Every road's nearest, then every road's second nearest, and so on."""
        count = min(max(_FEWEST_SENSORS // len(x), 60), len(self._rows))
        nearest: Ints = pd.unique(self._index.query(x, range(1, count + 1))[1].T.ravel())
        return nearest[:_MOST_SENSORS]


@dataclass(frozen=True)
class Sums:
    """Vehicle-kilometres with their interval, over all the roads and for each group."""

    whole: dict[str, float]
    table: pd.DataFrame  # a row for each group, or that one for the whole
    shapes: Any = None  # of the zones


def totals(
    model: Model, layout: Layout, by: str | None, zones: Path | None, at: str | None
) -> Sums:
    """Sums vehicle-kilometres over the layout's roads, and by a column or by zones.

    `at` is the time to sum for, if the model has time.
    """
    if not layout.roads or (by and zones) or not isinstance(by or "", str):
        raise InputError("totals takes --roads FILE, and at most one --by COL or --zones FILE")
    queries = model.read_queries(None, layout, at)
    network = queries.network
    assert network
    answers, km = answer_roads(model, network), network.km
    summing = Totals(model, queries.table, answers)
    if repeats := network.is_repeat.sum():
        log.warning(
            f"{number_of(repeats, 'road repeats', 'roads repeat')} the line of another, "
            "which counts once"
        )
    rows = np.flatnonzero(~network.is_repeat & answers["mean"].notna())
    if not len(rows):
        raise InputError("no road lies in the model's area; check their positions")
    whole = summing.over(rows, km[rows])
    if zones:
        labels, shapes = read_zones(zones)
        groups = _in_zones(queries.shapes, rows, shapes)
    elif by:
        sheet = network.roads.described
        values = sheet.text(sheet.need(by, "--by")).to_numpy()[network.asked[rows]]
        members = pd.Series(rows).groupby(values).indices
        if len(members) > MAX_GROUPS:
            raise InputError(f"'{by}' has {len(members):,} values; the limit is {MAX_GROUPS:,}")
        labels, shapes = pd.DataFrame({by: list(members)}), None
        groups = [(rows[each], km[rows[each]]) for each in members.values()]
    else:
        return Sums(whole, pd.DataFrame([whole]))
    found = pd.DataFrame(summing.over(*group) for group in track(groups, "Summing", len(groups)))
    labels = labels.rename(columns={name: f"{name}_input" for name in found})
    return Sums(whole, labels.reset_index(drop=True).join(found), shapes)


def _in_zones(lines: Any, rows: Ints, zones: Any) -> list[tuple[Ints, Floats]]:
    """A road counts for its length within each zone, and half of what runs along a border."""
    index, groups = shapely.STRtree(lines[rows]), []
    for zone in zones:
        touching = rows[np.sort(index.query(zone, "intersects"))]
        within, along = (
            lengths_km(shapely.intersection(lines[touching], each))
            for each in (zone, zone.boundary)
        )
        groups.append((touching, within - along / 2))
    return groups
