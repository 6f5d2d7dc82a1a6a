"""Large maps stay small, and what they round stays within the stated bound."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from coordinator.tables.outputs.writing import write_table
from leafcast.pages import webmap
from leafcast.pages.webmap import packing
from leafcast.pages.webmap.series import Series
from tests import samples
from tests.leafcast.pages import maps

READ_ALL = """async ([packed, places, kinds]) => {
    const [read, found] = [seriesReader(await unpacked(packed)), []];
    for (let place = 0; place < places; place++)
        for (let kind = 0; kind < kinds; kind++)
            for (let time = 0; time < packed.times; time++) found.push(read(place, kind, time));
    return found.join();
}"""


def test_figures_in_time_come_back_within_their_tolerance(visit, tmp_path):
    (empty := tmp_path / "empty.html").touch()
    page = visit(empty.as_uri())
    page.add_script_tag(path=webmap.STYLE.with_name("unpack.js"))
    rng = np.random.default_rng(0)
    figures = rng.lognormal(4, 3, (300, 1, 1)) * rng.normal(1, 0.6, (300, 3, 48))
    figures[7], figures[9, :, 5] = np.nan, np.nan
    budget, tolerances = 1e9, []
    for _ in range(4):
        series = Series.of(figures, 1, budget)
        text = page.evaluate(READ_ALL, [series.packed, *figures.shape[:2]])
        found = np.array(text.split(","), float).reshape(figures.shape)
        last_digit = 0.1 if series.tolerance else 0.05
        np.testing.assert_allclose(found, figures, series.tolerance, last_digit + 1e-9)
        tolerances.append(series.tolerance)
        budget = 0.95 * packing.size(series.packed)
    assert tolerances[0] == 0 and np.all(np.diff(tolerances) > 0)


def test_60_000_winding_roads_with_a_week_stay_under_15_mb(leafcast, saved, visit):
    count, rng = 60_000, np.random.default_rng(0)
    sites = samples.hourly()[["lon", "lat"]]
    starts = rng.uniform(sites.min(), sites.max(), (count, 1, 2))
    lines = shapely.linestrings(starts + rng.normal(0, 1e-4, (count, 10, 2)).cumsum(1))
    kinds = rng.choice(["residential", "secondary", "primary"], count)
    roads = pd.DataFrame({"name": [f"Road {i}" for i in range(count)], "highway": kinds})
    write_table(roads, Path("roads.geojson"), lambda: lines)
    leafcast(f"predict {saved('hourly')} --roads roads.geojson -o out.csv --at", "2025-05-27 08:00")
    assert Path("out.html").stat().st_size < 15e6
    page, table = maps.opened(visit, "out.html"), pd.read_csv("out.csv")
    assert "60,000 roads" in page.inner_text("figcaption")
    assert page.get_attribute(".webmap-slider", "max") == "167"
    for _, row in table.loc[[table["mean"].idxmin(), table["mean"].idxmax()]].iterrows():
        shown = maps.figures(maps.find(page, row["name"]))
        assert shown == pytest.approx(row[["mean", "lower", "upper"]].tolist(), abs=0.501)
