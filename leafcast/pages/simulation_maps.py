"""The maps of a simulation's report."""

from datetime import date

import numpy as np
import pandas as pd

from coordinator.plurals import number_of
from leafcast.pages import wording
from leafcast.pages.context import Streets, cell_outlines, counted_sites, points_of
from leafcast.pages.misses import held_out_sites
from leafcast.pages.webmap import WebMap
from leafcast.pages.webmap.measures import Measure
from leafcast.pages.webmap.points import INK, RED, WHITE, Category, Point, Points
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes
from sim.budget import Budget
from sim.sweep import Results

_RADIOS = (
    Category("proposed", "Proposed gateways", WHITE, "diamond"),
    Category("gateway", "Gateways", INK, "triangle"),
    Category("far", "Out of reach", RED, "cross"),
)
_PERCENT_BREAKS = [50.0, 75.0, 90.0, 95.0, 99.0]
_DARK_BREAKS = [1.0, 7.0, 30.0, 90.0, 180.0]


def nodes_map(results: Results, budget: Budget, row: int) -> WebMap:
    """Returns a map of the nodes and gateways under the setting in this row of the summary."""
    nodes, gateways = results.runs[row].nodes, results.runs[row].gateways
    notes = wording.joined(
        nodes.index,
        nodes["strategy"] + " on " + nodes["board"] + " with " + nodes["battery"],
        nodes["spreading_factor"].map("SF{:.0f}".format, na_action="ignore"),
    )
    ids = nodes["node_id"].tolist()
    drawn = WebMap(f"The nodes under {budget.labels[row]}", _dated(results))
    drawn.add(
        cell_outlines(results.replay.model),
        Shapes("nodes", points_of(nodes), ids, notes.tolist(), _measures(nodes)),
    )
    return (
        drawn.add(Points("radios", _RADIOS, _radios(nodes, gateways))) if len(gateways) else drawn
    )


def demo_map(results: Results, streets: Streets | None, unit: str) -> WebMap:
    """Returns a map of the nodes, and of how far their answers missed at held-out sites."""
    replay, run = results.replay, results.runs[0]
    asked = replay.queries.assign(predicted=run.answers, observed=replay.queries["value"])
    sites = asked.groupby(["lat", "lon"], as_index=False)[["predicted", "observed"]].mean()
    nodes = [Point(row.node_id, row.lat, row.lon, "node", "Node") for row in run.nodes.itertuples()]
    drawn = WebMap(
        "What the nodes answered at held-out sites, with their radios off", _dated(results)
    )
    drawn.has_osm_roads = bool(streets and streets.is_osm)
    drawn.add(*(streets.backdrop() if streets else []))
    drawn.add(cell_outlines(replay.model), counted_sites(replay.model, unit))
    if len(sites):
        drawn.add(held_out_sites(sites, replay.holds_counts, unit))
    return drawn.add(Points("nodes", [Category("node", "Nodes", INK, "triangle")], nodes))


def reach(results: Results, budget: Budget) -> dict[str, object] | None:
    """Returns the report's facts on LoRa coverage, or None if no setting uses LoRa.

    They are of the setting shown, or else of the first on LoRa, which then gets a map of its own.
    """
    rows = [budget.shown, *range(len(results.runs))]
    if (row := next((i for i in rows if len(results.runs[i].gateways)), None)) is None:
        return None
    nodes, gateways = results.runs[row].nodes, results.runs[row].gateways
    proposed = gateways[gateways["proposed"]]
    factors = nodes["spreading_factor"][nodes["margin_db"] >= 0].value_counts().sort_index()
    return {
        "map": None if row == budget.shown else nodes_map(results, budget, row),
        "shown": budget.labels[row],
        "factors": ", ".join(f"{count:,} at SF{factor:.0f}" for factor, count in factors.items()),
        "proposed": pd.DataFrame({"site": range(1, len(proposed) + 1)}, proposed.index).join(
            proposed[["lat", "lon", "nodes"]].rename(columns={"nodes": "nodes_helped"})
        ),
    }


def _dated(results: Results) -> str:
    days = number_of(results.scenario.city.days, "day")
    return f"{days}, simulated on {wording.day(date.today())}"


def _measures(nodes: pd.DataFrame) -> list[Measure]:
    """The first is what most limits this fleet. The worst nodes are the darkest."""
    life, dark = (nodes[name].to_numpy(float) for name in ("battery_days", "dark_days"))
    measures = [Measure("Battery life", "days", life, Scale.of(life, "lack"))]
    if nodes["solar_watts"].any():
        darkness = Measure("Without power", "days a year", dark, Scale.at(_DARK_BREAKS))
        is_first = nodes["solar_watts"].all() or not np.isfinite(life).all()
        measures.insert(0 if is_first else 1, darkness)
    shares = {
        "delivered": ("Delivered", "% of reports, at the first try"),
        "uplinks_heard": ("Heard", "% of frames"),
    }
    scale = Scale.at(_PERCENT_BREAKS, "lack")
    return measures + [
        Measure(title, unit, 100 * nodes[name].to_numpy(float), scale, 1)
        for name, (title, unit) in shares.items()
        if nodes[name].notna().any()
    ]


def _radios(nodes: pd.DataFrame, gateways: pd.DataFrame) -> list[Point]:
    is_proposed = gateways["proposed"]
    points = [
        Point(f"Gateway {i}", row.lat, row.lon, "gateway")
        for i, row in enumerate(gateways[~is_proposed].itertuples(), 1)
    ]
    for i, row in enumerate(gateways[is_proposed].itertuples(), 1):
        note = f"Would help {number_of(round(row.nodes), 'node')}"
        points.append(Point(f"Proposed gateway {i}", row.lat, row.lon, "proposed", note, i))
    for row in nodes[nodes["margin_db"] < 0].itertuples():
        note = f"{-row.margin_db:.1f} dB too weak, {row.gateway_km:.1f} km from a gateway"
        points.append(Point(f"{row.node_id}, out of reach", row.lat, row.lon, "far", note))
    return points
