"""Riders use only the trains that run, and take the first."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import timetables
from coordinator.transit.journeys import Choices, Journeys
from coordinator.transit.laws.inference import likelihood
from coordinator.transit.laws.poisson import Poisson, softplus
from coordinator.transit.paths.search import find_paths
from leafcast import InputError, TransitModel
from tests.feeds import SATURDAY, WEDNESDAY, Feed, boarded, riders


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    ("day", "on_fun"), [(WEDNESDAY, 0), (SATURDAY, 120), ("Wed", 0), ("Sat", 120)]
)
def test_a_weekend_line_runs_at_weekends(feed, day, on_fun, paper):
    journeys = riders("A", "C", day=day, minutes=14)
    feed.line("Main", "abc").route("Fun", days="0000011").line("Fun", "abc")
    loads = feed.model(journeys, paper=paper).loads(journeys)
    assert boarded(loads, "A") == {"Fun": on_fun, "Main": 240 - on_fun}


def test_exceptions_add_and_remove_a_day(feed):
    feed.line("Main", "ab").route("Fun", days="0000011").line("Fun", "ab")
    feed.add("calendar_dates", service_id="Fun", date=20250611, exception_type=1)
    feed.add("calendar_dates", service_id="Main", date=20250611, exception_type=2)
    for day, on_fun in ((WEDNESDAY, 240), ("2025-06-18", 0), ("Wed", 0)):
        assert boarded(feed.loads(riders("A", "B", day=day)), "A")["Fun"] == on_fun


def test_a_date_beyond_the_feed_gets_its_weekday_and_a_note(feed, caplog):
    feed.line("Main", "ab").route("Fun", days="0000011").line("Fun", "ab")
    assert boarded(feed.loads(riders("A", "B", day="2019-03-02")), "A")["Fun"] == 120
    assert "runs from 2025-01-01 to 2025-12-31" in caplog.text


def test_after_the_last_direct_train_riders_change(feed):
    feed.line("Direct", "abcd", hours=(5, 20)).line("West", "abc", every=10).line(
        "East", "cd", every=10
    )
    late = riders("A", "D", 60, (21, 22), minutes=30)
    model = feed.model(pd.concat([riders("A", "D", minutes=18), late]))
    loads = model.loads(late)
    assert boarded(loads, "C") == {"Direct": 0, "East": 60, "West": 0}
    assert model.paths("A", "D", between="21:00-22:00")["path"].tolist() == [
        "West to C, then East to D"
    ]
    assert not model.paths("A", "D")["path"].str.match("Direct.*then").any()


def test_a_long_way_round_is_found_when_it_is_the_only_one(feed):
    feed.line("Short", "ad", hours=(5, 20)).line("Round", "abcefgd", hop=9)
    assert boarded(feed.loads(riders("A", "D", 50, (21, 22))), "A") == {"Round": 50, "Short": 0}


@pytest.mark.parametrize("entry", [21.0, 21.2, 22.6])
def test_a_lone_train_is_found_whenever_it_leaves(feed, entry):
    feed.line("Short", "ad", hours=(5, 20))
    for start in (21 * 60 + 15, 22 * 60 + 40):
        feed.trip("Round", "abcefgd", start, hop=9)
    assert boarded(feed.loads(riders("A", "D", 1, (entry, entry))), "A")["Round"] == 1


def test_a_journey_at_night_changes_nothing_at_noon(feed):
    feed.line("Short", "ad", hours=(5, 20)).line("Round", "abcd", hop=7)
    noon, model = riders("A", "D", 1, (12, 12)), feed.model(riders("A", "D"))
    both = pd.concat([noon, riders("A", "D", 1, (21, 21))])
    assert model.predict(both)["minutes"][0] == model.predict(noon)["minutes"][0]


def test_the_published_fit_sees_the_timetable(feed):
    """Only the frequent line, with 20 of 21 trains, can have taken so long."""
    feed.line("Often", "abd", 2).line("Seldom", "acd", 40)
    paths = find_paths(feed.network(), [3])
    choices = Choices(Journeys(*np.array([[3], [2], [600], [12], [1]])), paths)
    law = Poisson.zeros(4)
    law.alpha[:] = [1, 11, 1, 1]
    by_timetable = np.log(20 / 21) + stats.poisson.logpmf(12, softplus(law.alpha[:2]).sum())
    assert likelihood(law, choices)[0][0] == pytest.approx(by_timetable, abs=0.01)


def test_a_line_that_is_cut_in_two_at_night_needs_a_change(feed):
    feed.line("R", "abc", hours=(5, 20)).line("R", "ab", hours=(20, 24)).line(
        "R", "bc", hours=(20, 24)
    )
    journeys = pd.concat([riders("A", "C"), riders("A", "C", 50, (21, 22))])
    assert feed.loads(journeys).boardings["changes"].sum() == pytest.approx(50, abs=1)


def test_two_branches_at_each_end_need_not_all_run_through(feed):
    feed.line("R", "acde").line("R", "bcdf")
    model = feed.model(riders("A", "F"))
    assert [set(model.paths("A", end)["changes"]) for end in "EF"] == [{0}, {1}]


def test_journeys_with_no_train_are_counted(feed, caplog):
    journeys = pd.concat([riders("A", "B"), riders("A", "B", 7, (1, 3))])
    assert feed.line("R", "ab").model(journeys).model_.journeys == 240
    assert "7 rows with no train at that time" in caplog.text


def test_a_fridays_last_trains_run_on_saturday_morning(feed):
    feed.route("Owl", days="0000100").line("Owl", "ab", hours=(24, 27)).line(
        "R", "ab", hours=(0, 23)
    )
    shares = [
        boarded(feed.loads(riders("A", "B", 60, (1, 2), day)), "A")["Owl"] for day in ("Fri", "Sat")
    ]
    assert shares == [0, 30]


@pytest.mark.parametrize("other_way", ["abc", "adc"])
@pytest.mark.parametrize(("often", "seldom"), [(3, 30), (10, 20), (4, 4)])
def test_lines_share_riders_as_they_share_trains(feed, often, seldom, other_way):
    feed.line("Often", "abc", often).line("Seldom", other_way, seldom)
    share = boarded(feed.loads(riders("A", "C", 600)), "A")["Often"] / 600
    assert share == pytest.approx(seldom / (often + seldom), abs=0.005)


def test_frequencies_set_the_waits_hour_by_hour(feed):
    feed.trip("R", "ab", 0, key="t")
    for start, end, seconds in (("06:00:00", "12:00:00", 120), ("12:00:00", "20:00:00", 1200)):
        feed.add("frequencies", trip_id="t", start_time=start, end_time=end, headway_secs=seconds)
    journeys = riders("A", "B", 2, (6, 18))
    morning, afternoon = feed.model(journeys).predict(journeys)["minutes"]
    assert afternoon - morning == pytest.approx(10 - 1)


def test_the_fit_learns_that_people_time_their_arrival(feed):
    feed.line("R", "ab", 4, (5, 12)).line("R", "ab", 40, (12, 23))
    journeys = pd.concat(
        [riders("A", "B", 400, (6, 11), minutes=8), riders("A", "B", 400, (14, 20), minutes=12)]
    )
    asked = pd.concat([riders("B", "A", 1, (6, 11)), riders("B", "A", 1, (14, 20))])
    assert feed.model(journeys).predict(asked)["minutes"].tolist() == pytest.approx([8, 12], abs=1)


def test_a_saved_model_keeps_its_timetable(feed, tmp_path):
    feed.line("Main", "abc").route("Fun", days="0000011", route_color="112233").line(
        "Fun", "abc", 9
    )
    feed.add("transfers", from_stop_id="b", to_stop_id="b", transfer_type=3)
    journeys = riders("a", "c", day=SATURDAY, minutes=13)
    model = feed.model(journeys)
    model.save(tmp_path / "model")
    again = TransitModel.load(tmp_path / "model")
    pd.testing.assert_frame_equal(again.loads(journeys).links, model.loads(journeys).links)
    assert again.model_.network.plan.colours == {"Fun": "#112233"}


@pytest.mark.parametrize("seed", range(3))
def test_loads_match_riders_put_on_the_very_trains(tmp_path, seed):
    """Two lines share a trunk, out of step, and a third crosses it until the evening."""
    rng, feed = np.random.default_rng(seed), Feed(tmp_path)
    feed.line("R", "abcde", 12).line("G", "fbcdg", 12, (5 + rng.integers(3, 5) / 60, 23))
    feed.line("X", "hcie", rng.integers(5, 11), (6, 20))
    found = timetables.figures(feed.written(), WEDNESDAY, 6000, seed)
    assert found["journeys left out"] < 0.01
    assert found["error by track"] < 0.06
    assert found["error by line and link"] < 0.08
    assert found["coverage of quarter hours"] > 0.8


PLACES = pd.DataFrame(
    [("N", 2, 0), ("M", 1, -0.4), ("X", 0, 0), ("W", -1, -1), ("E", -1, 1), ("S", -2, 0)],
    columns=["name", "lat", "lon"],
).assign(lat=lambda each: 50 + each["lat"] / 100, lon=lambda each: 8 + each["lon"] / 100)


def of_links(rows, columns, journeys):
    return TransitModel.fit(
        journeys, pd.DataFrame(rows, columns=["line", "from", "to", *columns]), PLACES
    )


def test_a_links_file_gives_headways(tmp_path):
    rows = [(line, *ends, every) for line, every in (("P", 3), ("Q", 30)) for ends in ("NX", "XS")]
    of_links(rows, ["headway"], riders("N", "S")).save(tmp_path / "model")
    ways = TransitModel.load(tmp_path / "model").paths("N", "S")
    assert dict(zip(ways["path"], ways["share"], strict=True)) == pytest.approx(
        {"P to S": 10 / 11, "Q to S": 1 / 11}
    )


def test_a_links_file_says_which_branches_run_through(caplog):
    rows = [
        ("L", "N", "X", "city"),
        ("L", "X", "E", "city"),
        ("L", "M", "X", "west"),
        ("L", "X", "W", "west"),
    ]
    guessed = of_links([row[:3] for row in rows], [], riders("N", "W"))
    assert "guessed from the map for L at X" in caplog.text
    caplog.clear()
    told = of_links(rows, ["branch"], riders("N", "W"))
    assert "guessed" not in caplog.text
    changes = [
        model.paths("N", end)["changes"].tolist() for model in (guessed, told) for end in "EW"
    ]
    assert changes == [[0], [0], [0], [1]]


def test_branches_may_be_listed_with_commas_and_seconds_are_no_minutes():
    rows = [("L", "N", "X", "one"), ("L", "M", "X", "two"), ("L", "X", "S", "one, two")]
    assert of_links(rows, ["branch"], riders("N", "S")).paths("N", "S")["changes"].tolist() == [0]
    with pytest.raises(InputError, match="looks like seconds"):
        of_links([("L", "N", "X", 180)], ["headway"], riders("N", "X"))


def test_branches_that_share_a_trunk_add_their_trains_there():
    rows = [
        ("L", *ends, branch, 8)
        for branch, way in (("1", ("NX", "XS")), ("2", ("MX", "XS")))
        for ends in way
    ]
    model = of_links(
        [(*row, 3) for row in rows], ["branch", "headway", "minutes"], riders("N", "S")
    )
    assert model.paths("N", "X")["minutes"][0] - model.paths("X", "S")["minutes"][
        0
    ] == pytest.approx(4 - 2)
