import numpy as np
import pandas as pd
import pytest

from leafcast import GaussianModelTree, InputError, TransitModel
from sim import metro
from tests.feeds import riders

KEYS = ["line", "from", "to"]
EVERY_DAY = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


@pytest.fixture(scope="module")
def week():
    return metro.journeys(30_000)


@pytest.fixture(scope="module")
def model(week):
    return TransitModel.fit(week[0], metro.links(), metro.stations())


def test_travel_times_reach_the_noise_and_beat_the_papers(week, model):
    paper = TransitModel.fit(week[0][:5000], metro.links(), metro.stations(), paper=True)
    took = week[0]["exit_minute"] - week[0]["entry_minute"]
    ours, theirs = (
        (each.predict(week[0].drop(columns="exit_minute"))["minutes"] - took).std()
        for each in (model, paper)
    )
    assert ours < theirs < took.std() * 0.7
    assert paper.loads(week[0]).links["load"].sum() == pytest.approx(
        model.loads(week[0]).links["load"].sum(), rel=0.1
    )


def test_known_loads_are_recovered(week, model):
    found = 7 * model.loads(week[0], EVERY_DAY).links.groupby(KEYS)["load"].sum()
    assert (found - week[1]).abs().max() < 0.05 * week[1].max()


@pytest.mark.parametrize("slow_share", [0.1, 0.6, 0.9])
def test_durations_alone_tell_which_way_people_went(slow_share):
    rng = np.random.default_rng(0)
    links = pd.DataFrame(
        [("x", "P", "Q"), ("x", "Q", "S"), ("y", "P", "R"), ("y", "R", "S")], columns=KEYS
    ).assign(minutes=7)
    stations = pd.DataFrame(
        {"name": list("PQRS"), "lat": [50, 50.01, 49.99, 50], "lon": [8, 8.02, 8.02, 8.04]}
    )
    slow = rng.random(800) < slow_share
    rides = [("P", "Q", 10), ("Q", "S", 9), ("P", "R", 5), ("R", "S", 5)] * 300 + [
        ("P", "S", 19 if each else 10) for each in slow
    ]
    table = pd.DataFrame(rides, columns=["origin", "destination", "ride"]).assign(
        entry=rng.integers(400, 900, len(rides))
    )
    table["exit"] = table["entry"] + table["ride"] + rng.poisson(3, len(table))
    ways = TransitModel.fit(table, links, stations).paths("P", "S").set_index("path")
    assert ways["share"]["x to S"] == pytest.approx(slow.mean(), abs=0.04)
    assert ways["minutes"].sort_index().tolist() == pytest.approx([22, 13], abs=0.5)


@pytest.mark.parametrize("close", [[], ["Red:West Gate:East Gate"]])
def test_passengers_are_conserved_at_every_station(week, model, close):
    loads = model.loads(week[0], EVERY_DAY, scale=2, close=close)
    totals = loads.stations.groupby("sensor_id")[["entries", "exits", "arrivals"]].sum()
    arriving, leaving = (7 * loads.links.groupby(end)["load"].sum() for end in ("to", "from"))
    np.testing.assert_allclose(
        totals["entries"], 2 * week[0]["origin"].value_counts().sort_index(), atol=1
    )
    np.testing.assert_allclose(totals["arrivals"], arriving, atol=1)
    np.testing.assert_allclose(totals["entries"] + arriving, totals["exits"] + leaving, atol=1)


def test_a_journey_is_counted_when_it_is_on_each_link(model):
    one = pd.DataFrame(
        {
            "day": ["Tue"],
            "origin": "Airport",
            "destination": "West Gate",
            "entry": "08:08",
            "exit": "08:24",
        }
    )
    links = model.loads(one).links
    assert links["upper"].tolist() == [1, 1]
    links = links.drop(columns=["lower", "upper"])
    assert links.to_numpy().tolist() == [
        ["Red", "Airport", "Mill", 480, 1],
        ["Red", "Mill", "West Gate", 495, 1],
    ]


def test_the_mean_day_is_of_weekdays_unless_told(week, model):
    assert model.loads(week[0]).days == EVERY_DAY[:5]
    assert model.loads(week[0][week[0]["day"] == "Sun"]).days == ["Sun"]
    with pytest.raises(InputError, match="`days` can name Mon"):
        model.loads(week[0], ["Funday"])


def test_a_closure_moves_riders_and_strands_those_with_no_way(week, model):
    journeys = week[0][week[0]["day"] == "Mon"]
    closure = model.loads(
        journeys, close=["red:Central:West Gate", "Blue:Hills:North Gate"]
    ).closure
    links = closure.links.set_index(KEYS)
    usual = model.loads(journeys).links.groupby(KEYS)["load"].sum()
    np.testing.assert_allclose(links["before"].sort_index(), usual, atol=0.05)
    assert (
        links["after"]["Red", "Central", "West Gate"]
        == links["after"]["Red", "West Gate", "Central"]
        == 0
    )
    assert links["change"]["Ring", "West Gate", "Market"] > 0
    assert closure.stranded == pytest.approx(
        (journeys[["origin", "destination"]] == "Hills").any(axis=1).sum()
    )
    assert 2 < closure.extra_minutes / closure.diverted < 15


def test_capacity_ranks_links_by_occupancy(week, model):
    capacity = pd.DataFrame(
        {
            "line": ["Red", "Blue", "Ring", "Blue"],
            "from": ["", "", "", "Hills"],
            "to": ["", "", "", "North Gate"],
            "capacity": [900, 900, 900, 10],
        }
    )
    loads = model.loads(week[0], capacity=capacity, between="07:00-10:00")
    top = loads.busiest.iloc[0]
    assert {top["from"], top["to"]} == {"Hills", "North Gate"}
    assert top["occupancy"] == pytest.approx(top["peak_load"] * 4 / 10, rel=0.01)
    assert loads.links["occupancy"].is_monotonic_decreasing


def test_a_slow_hour_is_found_and_an_ordinary_week_has_none(week, model):
    journeys = week[0]
    jam = (
        (journeys["day"] == "Wed")
        & (journeys["origin"] == "Docks")
        & (journeys["entry_minute"] // 60 == 8)
    )
    assert model.loads(journeys).slow.empty
    jammed = journeys.assign(exit_minute=journeys["exit_minute"] + 9 * jam)
    slow = TransitModel.fit(jammed, metro.links(), metro.stations()).loads(jammed).slow
    assert slow[["station", "day", "hour"]].to_numpy().tolist() == [["Docks", "Wed", 8]]


def test_a_station_board_learns_that_its_nights_are_empty(week, model, caplog):
    stations = model.loads(week[0]).stations
    asked = stations[(stations["sensor_id"] == "Central") & (stations["time"].dt.hour == 3)]
    predicted = GaussianModelTree().fit(stations).predict(asked.drop(columns="value"))
    assert "stuck" not in caplog.text
    assert predicted.max() < 0.5


def test_the_aliases_are_read_once_for_journeys_and_closures(feed, tmp_path, caplog):
    aliases = tmp_path / "aliases.csv"
    aliases.write_text("alias,name\nHome,A\nWork,\n")
    model, journeys = feed.line("R", "abc").model(riders("A", "C")), riders("Home", "C")
    assert model.loads(journeys, close="Home", aliases=aliases).closure.stranded == 240
    assert caplog.text.count("no alias or no name") == 1
    assert model.compare(journeys, journeys, aliases=aliases).journeys == (240, 240)
    assert caplog.text.count("no alias or no name") == 2
