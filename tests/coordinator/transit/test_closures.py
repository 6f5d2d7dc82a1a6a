import numpy as np
import pandas as pd
import pytest

from tests.feeds import Feed, boarded, riders


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """R and G share the track from A to C. A slower line goes round, and a spur leaves B."""
    feed = Feed(tmp_path_factory.mktemp("closures")).line("R", "abc").line("G", "abc")
    return feed.line("Round", "adc", hop=14).line("Spur", "be").model(riders("A", "C"))


def test_with_one_line_closed_the_other_takes_all_and_waits_double(model):
    closed = model.loads(riders("A", "C"), close="R:A:B")
    assert boarded(closed, "A")["G"] == pytest.approx(240, abs=1)
    assert (closed.closure.diverted, closed.closure.stranded) == pytest.approx((120, 0))
    assert closed.closure.extra_minutes == pytest.approx(240 * (3 - 1.5), rel=0.02)


@pytest.mark.parametrize("close", ["A:B", "*:a:b", "c:a"])
def test_shared_track_closes_for_every_line(model, close):
    closure = model.loads(riders("A", "B"), close=close).closure
    after = closure.links.set_index(["from", "to"]).sort_index().loc["A", "B"]
    assert (after["after"].tolist(), after["closed"].tolist()) == ([0, 0], [True, True])
    assert closure.diverted + closure.stranded == pytest.approx(240)


def test_the_minutes_lost_are_those_of_the_way_round(model):
    closure = model.loads(riders("A", "C"), close="A:B").closure
    assert closure.extra_minutes / 240 == pytest.approx(28 + 3 - (8 + 1.5))
    assert closure.what == "A to B (G, R)"


def test_trains_run_through_a_closed_station(model):
    journeys = pd.concat([riders("A", "C", 100), riders("A", "B", 30), riders("E", "C", 20)])
    loads = model.loads(journeys, close="B")
    assert loads.closure.pairs.to_numpy().tolist() == [["A", "B", 0, 0, 30], ["E", "C", 0, 0, 20]]
    assert loads.busiest.groupby(["from", "to"])["load"].sum()["B", "C"] == 100
    assert (
        loads.stations.groupby("sensor_id")[["entries", "exits", "present"]].sum().loc["B"].sum()
        == 0
    )


def test_a_closure_for_some_hours_touches_only_them(model):
    loads = model.loads(riders("B", "E", 480), close="Spur:B:E", close_between="10:00-12:00")
    by_quarter = loads.links.set_index("start_minute")["load"]
    assert by_quarter.loc[600:705].sum() == 0
    assert [by_quarter.loc[start : start + 45].sum() for start in (540, 780)] == [60, 60]
    # Those of its last half hour wait for it to open.
    closure = loads.closure
    assert (closure.stranded, closure.diverted) == pytest.approx((90, 30), abs=1)
    assert closure.extra_minutes == pytest.approx(30 * 18, rel=0.05)
    assert by_quarter[720] == pytest.approx(45, abs=4)


def test_a_closure_may_run_over_midnight(model):
    journeys = pd.concat([riders("B", "E", 60, (22, 22.5)), riders("B", "E", 60, (12, 13))])
    assert model.loads(journeys, close="B:E", close_between="21:00-06:00").closure.stranded == 60


def test_between_gives_the_closures_figures_for_those_hours(model):
    closure = model.loads(riders("A", "C", 480), close="A:B", between="09:00-11:00").closure
    assert closure.diverted == pytest.approx(120, abs=1)
    assert closure.links.groupby("from")["before"].sum()["A"] == pytest.approx(120, abs=1)
    assert "a day (09:00-11:00)" in closure.sentence()


@pytest.mark.parametrize("seed", range(6))
def test_whatever_closes_everyone_arrives_or_is_cut_off(model, seed):
    rng = np.random.default_rng(seed)
    journeys = pd.concat(
        riders(*rng.choice(list("ABCDE"), 2, False), 50, minutes=25) for _ in range(8)
    )
    close = rng.choice(["R:A:C", "G:B:C", "B:C", "B", "D", "Round:A:D"], 2, False).tolist()
    loads = model.loads(journeys, close=close, close_between=[None, "09:10-13:40"][seed % 2])
    at = loads.stations.groupby("sensor_id")[["entries", "exits", "arrivals"]].sum()
    leaving = loads.links.groupby("from")["load"].sum().reindex(at.index, fill_value=0)
    assert at["exits"].sum() + loads.closure.stranded == pytest.approx(400, abs=0.5)
    np.testing.assert_allclose(at["entries"] + at["arrivals"], at["exits"] + leaving, atol=0.5)
    assert loads.boardings["boardings"].sum() == pytest.approx(
        loads.boardings["alightings"].sum(), abs=0.1
    )
    assert (loads.links["lower"] <= loads.links["load"]).all()
    assert (loads.links["load"] <= loads.links["upper"]).all()


def test_nobody_waits_for_a_closure_that_outlasts_the_last_train(feed):
    journeys = riders("A", "C", 100, (19.7, 19.8))
    loads = feed.line("R", "abc", hours=(6, 20)).loads(
        journeys, close="B:C", close_between="19:30-20:10"
    )
    assert (loads.closure.stranded, loads.links["load"].sum()) == (100, 0)


@pytest.mark.parametrize("close", ["R:B:C", "R:A:D"])
def test_a_lines_trains_that_skip_stops_are_on_its_track_too(feed, close):
    feed.line("R", "abcd").line("R", "ad", hop=8)
    assert feed.loads(riders("A", "D"), close=close).closure.stranded == pytest.approx(240)


def test_a_way_that_proves_quicker_is_no_gain(feed):
    journeys = riders("A", "C")
    closure = (
        feed.line("Slow", "abc", hop=7)
        .line("Fast", "adc")
        .loads(journeys, close="Slow:A:B")
        .closure
    )
    assert closure.diverted > 0
    assert closure.extra_minutes == 0


def test_a_closures_figures_are_of_the_chosen_days(model):
    journeys = pd.concat([riders("A", "B", 100), riders("A", "B", 60, day="2025-06-14")])
    assert model.loads(journeys, close="B").closure.stranded == 100


def test_those_who_wait_for_a_station_to_open_do_so_outside(model):
    loads = model.loads(riders("B", "E", 480, minutes=9), close="B", close_between="10:00-12:00")
    at = loads.stations.query("sensor_id == 'B'").set_index("time").between_time("10:15", "11:45")
    assert at[["entries", "present"]].sum().tolist() == [0, 0]
    assert loads.links.query("600 <= start_minute < 720")["load"].sum() == 0
