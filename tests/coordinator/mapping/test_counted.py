from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

from coordinator.model.format import storage
from coordinator.model.training import train
from coordinator.tables.outputs.writing import write_table
from leafcast import GaussianModelTree
from sim.city import GeneratedCity
from tests import avenues

BUSY = 22  # a piece of a residential avenue


def mapped(leafcast, *options):
    leafcast("train counts.csv --roads roads.geojson -o model")
    leafcast("predict model --roads roads.geojson -o map.csv", *options)
    return pd.read_csv("map.csv")


@pytest.fixture
def town(leafcast):
    town = avenues.avenues()
    town.loc[BUSY, "value"] = 3500
    avenues.write_roads(town)
    avenues.write_counts(town[BUSY % 5 :: 5])
    return town


def test_counted_roads_show_their_counts_and_only_their_streets_follow(leafcast, town, browse):
    out = mapped(leafcast)
    counted = out["source"] == "counted"
    assert out.index[counted].tolist() == town.index[BUSY % 5 :: 5].tolist()
    assert out["mean"][counted].equals(town["value"][counted].astype(out["mean"].dtype))
    assert out["upper"][counted].div(out["mean"][counted]).between(1.13, 1.2).all()
    leafcast("predict model roads.geojson --roads roads.geojson -o experts.csv")
    lift = out["mean"] - pd.read_csv("experts.csv")["mean"]
    assert lift[BUSY] > lift[BUSY + 1] > lift[BUSY + 2] > 100
    assert (out["lower"] <= out["mean"]).all()
    assert (out["mean"] <= out["upper"]).all()
    assert town["value"].between(out["lower"], out["upper"])[~counted].mean() > 0.85
    assert f"{counted.sum():,} roads show their own count" in browse("map.html").inner_text("body")


def test_a_road_that_no_count_leads_has_the_experts_figure(leafcast, town):
    avenues.write_counts(town[town["name"] != "Avenue 6"][::3])
    out = mapped(leafcast)
    alone = out["name"] == "Avenue 6"
    experts = GaussianModelTree.load("model").predict(
        town.rename(columns={"highway": "road_class", "name": "street"})[alone]
    )
    assert (out["count_share"][alone] == 0).all()
    np.testing.assert_allclose(out["mean"][alone], experts, rtol=0.01)


@pytest.mark.parametrize("column", ["year", "date", "latest_count_date_start"])
def test_the_latest_count_is_shown_and_an_old_one_is_less_sure(leafcast, town, column):
    now = date.today().year
    counts = town[::5].assign(year=now)
    counts.loc[5, "year"] = now - 10
    counts = pd.concat([counts, counts[:1].assign(year=now - 4, value=999)])
    counts[column] = counts["year"].astype(str) + "-01-01" * (column != "year")
    avenues.write_counts(counts.assign(site=counts.index), column, "site")
    out = mapped(leafcast).loc[[0, 5]]
    assert out["mean"].tolist() == town["value"][[0, 5]].tolist()
    assert out["count_year"].tolist() == [now, now - 10]
    assert np.log(out["upper"] / out["mean"]).tolist() == pytest.approx([0.132, 0.291], abs=0.003)


def test_both_listings_of_a_two_way_street_show_its_count(leafcast, town):
    lines = avenues.lines(town)
    avenues.write_roads(pd.concat([town, town]), shapes=np.r_[lines, shapely.reverse(lines)])
    first, second = np.split(mapped(leafcast)[["mean", "source"]].to_numpy(), 2)
    assert first[BUSY].tolist() == second[BUSY].tolist() == [3500, "counted"]


def test_an_overflow_is_not_shown_as_a_count(leafcast, town):
    town.loc[BUSY, "value"] = 2**32 - 1
    avenues.write_counts(town[::2])
    road = mapped(leafcast).loc[BUSY]
    assert (road["source"], road["mean"] < 20_000) == ("estimated", True)


def test_with_time_a_counted_road_shows_its_counters_own_week(leafcast, tmp_path):
    city = GeneratedCity(24, 2)
    counts, (roads, lines) = city.counts(21), city.roads()
    write_table(roads, tmp_path / "roads.geojson", lambda: lines)
    model = train(counts, covariates=["road_class"])
    storage.save(model, tmp_path / "model")
    leafcast("predict model --roads roads.geojson -o map.csv --at", "2025-05-27 08:00")
    out = pd.read_csv("map.csv").query("source == 'counted'")
    own = model.predict(city.sites.assign(time=pd.Timestamp("2025-05-27 08:00")))["mean"]
    assert len(out) > 15
    assert np.isin(out["mean"].round(3), own.round(3)).mean() > 0.8  # the others have two counters


def test_selecting_roads_changes_none_of_their_figures(leafcast, town):
    town = town.assign(half=town.index % 2)
    avenues.write_roads(town)
    counts = town[::5].copy()  # each lies 10 m from the next piece
    counts["lat"], counts["lon"] = avenues.degrees(counts["east"], counts["north"] + 140)
    avenues.write_counts(counts)
    whole = mapped(leafcast)
    leafcast("predict model --roads roads.geojson --where half=1 -o part.csv")
    pd.testing.assert_frame_equal(pd.read_csv("part.csv"), whole[1::2].reset_index(drop=True))


def test_retraining_shows_new_counts_even_where_the_expert_stays(leafcast, town):
    leafcast("train counts.csv --roads roads.geojson -o old")
    town.loc[BUSY, "value"] = 3600
    avenues.write_counts(town.loc[[BUSY, BUSY + 1]])
    ran = leafcast("train counts.csv --roads roads.geojson --from old -o model")
    assert "0 of 1 expert " in ran.out
    leafcast("predict model --roads roads.geojson -o map.csv")
    shown = [BUSY, BUSY + 1, BUSY + 5]
    assert pd.read_csv("map.csv")["mean"][shown].tolist() == town["value"][shown].tolist()


def test_the_published_tree_maps_roads_too(leafcast, town):
    leafcast("train counts.csv --paper -o model")
    leafcast("predict model --roads roads.geojson -o map.csv")
    out = pd.read_csv("map.csv")
    assert out["mean"][BUSY] == 3500
    assert out["lower"].notna().all()


def test_roads_across_the_180th_meridian_are_counted(leafcast):
    town = avenues.avenues(8, 8)
    turn = 180 - town["lon"].median()

    def moved(lon):
        return (lon + turn + 180) % 360 - 180

    lines = shapely.transform(avenues.lines(town), lambda xy: np.c_[moved(xy[:, 0]), xy[:, 1]])
    avenues.write_roads(town, shapes=lines)
    avenues.write_counts(town.assign(lon=moved(town["lon"]))[::2])
    assert mapped(leafcast)["source"].tolist() == ["counted", "estimated"] * 32
