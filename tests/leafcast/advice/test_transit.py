"""Advice of the transit commands."""

from pathlib import Path

import pandas as pd
import pytest

from sim import metro
from tests.feeds import riders
from tests.leafcast.advice.following import follows, note, refusal

NETWORK = "--links links.csv --stations stations.csv"
FIT = f"transit fit journeys.csv {NETWORK} -o model"
LOADS = "transit loads model journeys.csv -o out"
PREDICT = "transit predict model journeys.csv -o out.csv"


@pytest.fixture(autouse=True)
def journeys(leafcast):
    table = metro.journeys(300)[0]
    table.to_csv("journeys.csv", index=False)
    metro.links().to_csv("links.csv", index=False)
    metro.stations().to_csv("stations.csv", index=False)
    leafcast(FIT)
    return table


def load():
    return pd.read_csv("out/links.csv")["load"].sum()


@follows("give the network as")
def test_the_network_is_given_either_way(leafcast, feed):
    told = refusal(leafcast, "transit fit journeys.csv -o model")
    assert "12 stations" in told.retry(NETWORK).out
    riders("A", "C", 50, minutes=12).to_csv("journeys.csv", index=False)
    assert "50 journeys, 3 stations" in told.retry("--gtfs", feed.line("R", "abc").written()).out


@follows("only a feed has modes", "--modes can name", "routes.py: leave out --modes")
def test_modes_are_those_of_the_feed(leafcast, feed):
    refusal(leafcast, FIT, "--modes", "rail").retry(without="--modes")
    riders("A", "B").to_csv("journeys.csv", index=False)
    fit = "transit fit journeys.csv -o model --gtfs", feed.line("R", "ab").written()
    for wrong in ("zeppelin", "ferry"):
        told = refusal(leafcast, *fit, "--modes", wrong)
        assert "1 line" in told.retry("--modes", told.find(r"can name (\w+)")).out
    del feed.rows["routes"][0]["route_type"]
    feed.written()
    refusal(leafcast, *fit, "--modes", "subway").retry(without="--modes")


@follows("choose its rail lines with --modes")
def test_a_city_with_too_many_bus_stops_keeps_its_rail_lines(leafcast, feed):
    riders("A", "B").to_csv("journeys.csv", index=False)
    feed.line("R", "ab").route("Bus", route_type=3)
    for i in range(2000):
        feed.stop(f"s{i}")
    feed.trip("Bus", [f"s{i}" for i in range(2000)], 300, hop=1)
    told = refusal(leafcast, "transit fit journeys.csv -o model --gtfs", feed.written())
    assert "2 stations" in told.retry("--modes subway").out


@follows("which would be added up")
def test_one_months_weekdays_are_chosen(leafcast, journeys):
    pd.concat([journeys.assign(month=each) for each in ("May", "June")]).to_csv(
        "journeys.csv", index=False
    )
    told = refusal(leafcast, FIT)
    assert "300 journeys" in told.retry("--where", told.find(r"--where (\S+)")).out


@follows("needs exit times")
def test_the_published_algorithm_goes_where_nobody_taps_out(leafcast, journeys):
    journeys.drop(columns="exit_minute").to_csv("journeys.csv", index=False)
    assert "no exit times" in refusal(leafcast, FIT, "--paper").retry(without="--paper").err


@follows("try other --between or --days", "--days takes days")
def test_paths_are_asked_for_when_trains_run(leafcast, feed):
    feed.route("R", days="0000010").line("R", "ab").model(riders("A", "B", day="Sat")).save("model")
    told = refusal(leafcast, "transit paths model A B --days Easter")
    assert "R to B" in told.retry("--days", told.find(r"such as (\w+)")).out
    assert "R to B" in refusal(leafcast, "transit paths model A B").retry("--days Sat").out


@follows("--close-between gives the hours")
def test_hours_get_their_closure(leafcast):
    told = refusal(leafcast, LOADS, "--close-between", "08:00-10:00")
    assert "Closed: Mill station, 08:00-10:00" in told.retry("--close Mill").out


@follows("name two periods")
def test_a_comparison_gets_its_periods(leafcast):
    told = refusal(leafcast, "transit compare model journeys.csv -o change")
    assert "went from" in told.retry("--before Mon,Tue --after Sat").out
    assert "(+0.0%)" in told.retry("journeys.csv").out


@follows("--method belongs to the published algorithm")
def test_a_method_gets_paper_or_goes(leafcast):
    default, told = Path("model").read_bytes(), refusal(leafcast, FIT, "--method", "vi")
    told.retry("--paper")
    assert Path("model").read_bytes() != default
    told.retry(without="--method")
    assert Path("model").read_bytes() == default


@follows("name it with --{}, or give --header")
def test_columns_are_named(leafcast, journeys):
    model = Path("model").read_bytes()
    journeys.rename(columns={"origin": "A"}).to_csv("journeys.csv", index=False)
    told = refusal(leafcast, FIT)
    told.retry(told.find(r"name it with (\S+),"), "A")
    assert Path("model").read_bytes() == model
    journeys.to_csv("journeys.csv", index=False, header=False)
    refusal(leafcast, FIT).retry("--header", ",".join(journeys))
    assert Path("model").read_bytes() == model


@follows("--aliases FILE settles them")
@pytest.mark.parametrize("command", [FIT, PREDICT, LOADS])
def test_aliases_settle_unknown_stations(leafcast, journeys, command):
    right = leafcast(command).out
    journeys.replace("Central", "Centre").to_csv("journeys.csv", index=False)
    told = note(leafcast, "unknown stations", command)
    assert told.ran.out != right
    Path("aliases.csv").write_text(
        "alias,name\n" + ",".join(told.find(r"'(\w+)' \(closest: (\w+)"))
    )
    assert told.retry("--aliases aliases.csv").out == right


@follows("--scale is {}", "{} takes a span", "no journey is on")
def test_loads_take_the_values_that_are_shown(leafcast):
    leafcast(LOADS)
    sample, told = load(), refusal(leafcast, LOADS, "--scale", 0)
    told.retry("--scale", told.find(r"such as (\d+)"))
    assert load() == pytest.approx(20 * sample, rel=0.02)
    told = refusal(leafcast, LOADS, "--between", "morning")
    assert "links in 07:00-10:00" in told.retry("--between", told.find(r"such as (\S+),")).out
    told = refusal(leafcast, LOADS, "--days", "Easter")
    days = told.find("can name (.*)")
    assert f"the mean of {days}:" in told.retry(["--days", days]).out


@follows("--close takes LINE:FROM:TO", "check --close")
def test_a_stretch_is_closed(leafcast):
    for wrong in ("Red", "Red:Hills:Docks"):
        told = refusal(leafcast, LOADS, "--close", wrong)
        assert "no path" in told.retry("--close Red:Mill:Airport", without="--close").out


@follows("is not from `transit loads`")
def test_loads_go_beside_another_network(leafcast):
    Path("out").mkdir()
    Path("out/links.csv").write_text("line,from,to\n")
    refusal(leafcast, LOADS).retry("-o loads")
    assert pd.read_csv("loads/links.csv")["load"].sum() > 0
    assert Path("out/links.csv").read_text() == "line,from,to\n"
