"""Boardings, people present, tables by the hour, and two periods compared."""

import numpy as np
import pandas as pd
import pytest

from tests.feeds import WEDNESDAY, Feed, riders

FORTNIGHT = pd.date_range("2025-06-02", periods=14).strftime("%Y-%m-%d")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    feed = Feed(tmp_path_factory.mktemp("outputs")).line("R", "abc", hours=(0, 24))
    return feed.line("B", "bd", hours=(0, 24)).model(riders("A", "D"))


def test_boardings_alightings_and_changes_by_line_and_station(model):
    journeys = pd.concat([riders("A", "D", 80), riders("B", "D", 40), riders("A", "C", 160)])
    table = model.loads(journeys).boardings.set_index(["line", "station"])
    assert dict(zip(table.index, table.to_numpy().tolist(), strict=True)) == {
        ("B", "B"): [120, 0, 80],
        ("B", "D"): [0, 120, 0],
        ("R", "A"): [240, 0, 0],
        ("R", "B"): [0, 80, 0],
        ("R", "C"): [0, 160, 0],
    }
    assert model.loads(journeys, between="10:00-12:00").boardings[
        "boardings"
    ].sum() == pytest.approx(90, abs=2)


def test_those_present_are_the_flow_times_the_minutes_spent(model):
    """Little's law. Two riders a minute walk in, wait half a headway, change, wait and walk out."""
    stations = model.loads(riders("A", "D", 960, minutes=18.5)).stations.set_index("time")
    midday = stations.between_time("10:00", "14:00").groupby("sensor_id")["present"].mean()
    assert midday.to_dict() == pytest.approx(
        {"A": 2 * (1.5 + 3), "B": 2 * (2 + 3), "C": 0, "D": 2 * 1}, abs=0.15
    )


def test_a_count_is_that_many_riders(model):
    journeys = riders("A", "D", 30, minutes=20).assign(count=np.arange(30) % 4)
    repeated = journeys.loc[journeys.index.repeat(journeys["count"])].drop(columns="count")
    one, other = (
        model.loads(each).links.drop(columns=["lower", "upper"]) for each in (journeys, repeated)
    )
    pd.testing.assert_frame_equal(one, other)


def by_hour(counts, first=7):
    hours = first + np.arange(len(counts))
    return pd.DataFrame(
        {"date": WEDNESDAY, "hour": hours, "origin": "A", "destination": "B", "count": counts}
    )


def test_an_hours_riders_follow_the_rise_of_demand_and_the_loads_say_what_they_rest_on(model):
    loads = model.loads(by_hour([400, 800, 1200, 1600]))
    entries = loads.stations.query("sensor_id == 'A'").set_index("time")["entries"]
    assert entries[f"{WEDNESDAY} 08:00" : f"{WEDNESDAY} 08:45"].sum() == pytest.approx(800, abs=0.1)
    assert np.diff(entries[f"{WEDNESDAY} 08:00" : f"{WEDNESDAY} 09:45"]) == pytest.approx(
        25, abs=12
    )
    assert "rest on the timetable" in loads.caveats[0]
    assert loads.slow.empty


def test_in_the_hour_of_the_last_train_everyone_is_in_time_for_it(feed):
    links = feed.line("R", "ab", hours=(5, 22.4)).loads(by_hour([100, 100], 21)).links
    assert links["load"].sum() == pytest.approx(200)
    assert links["start_minute"].max() <= 23 * 60


@pytest.mark.parametrize(
    ("first", "days"), [("2025-06-11", 1), ("2025-06-14", 1), ("2025-06-09", 7)]
)
def test_a_file_from_midnight_to_midnight_has_whole_days(model, first, days):
    entry = pd.Timestamp(first) + pd.to_timedelta(np.arange(days * 144) * 10 + 3, "min")
    journeys = pd.DataFrame(
        {"origin": "A", "destination": "B", "entry": entry, "exit": entry + pd.Timedelta("9min")}
    )
    loads = model.loads(journeys)
    assert (loads.busiest["load"][0], len(loads.days), loads.days[0]) == (144, min(days, 5), first)


def fortnight(rise):
    rng = np.random.default_rng(0)
    return pd.concat(
        riders(origin, destination, rng.poisson(usual * (0.3 if i % 7 > 4 else 1)), day=day)
        for i, day in enumerate(FORTNIGHT)
        for origin, destination, usual in (("A", "B", 300), ("B", "D", 200 + rise * (i > 6)))
    )


def test_two_periods_differ_only_where_they_do(model):
    found = model.compare(
        fortnight(100), before="2025-06-02:2025-06-08", after="2025-06-09:2025-06-15"
    )
    rose, same = (
        found.links.set_index(["from", "to"]).loc[ends] for ends in (("B", "D"), ("A", "B"))
    )
    assert 50 < rose["lower"] < 100 < rose["upper"] < 150
    assert same["lower"] < 0 < same["upper"]
    assert found.days == (list(FORTNIGHT[:5]), list(FORTNIGHT[7:12]))
    assert "1 clearly gained and 0 clearly lost" in found.sentence()
    row = found.boardings.set_index(["line", "station"]).loc["B", "B"]
    assert row["boardings_after"] - row["boardings_before"] == pytest.approx(
        rose["change"], abs=0.1
    )


def test_two_files_or_named_days_are_periods_too(model):
    journeys = fortnight(100)
    is_later = journeys["day"] > FORTNIGHT[6]
    files = model.compare(journeys[~is_later], journeys[is_later], days="Sat,Sun", scale=10)
    assert files.days == (list(FORTNIGHT[5:7]), list(FORTNIGHT[12:]))
    assert files.journeys[0] == 10 * journeys["day"].isin(FORTNIGHT[5:7]).sum() / 2
    assert "2 days" in files.caveats[-1]
    named = model.compare(journeys, before="Tue,Wed", after="Sat,Sun")
    assert named.journeys[1] / named.journeys[0] == pytest.approx(0.3, abs=0.03)


def test_a_service_day_that_ends_on_the_next_date_is_one_day(model):
    table = pd.concat([by_hour([100] * 17), by_hour([150, 150], 0).assign(date="2025-06-12")])
    loads = model.loads(table)
    assert (loads.days, loads.busiest["load"][0]) == ([WEDNESDAY], 2000)


def test_a_stray_row_makes_no_day_and_half_a_day_is_named(model):
    journeys = pd.concat([riders("A", "B"), riders("A", "B", 2, day="2025-05-13")])
    loads = model.loads(journeys)
    assert loads.busiest["load"][0] == 240
    assert "leaves out 2025-05-13" in loads.caveats[0]
    assert model.loads(journeys, days="2025-05-13").busiest["load"][0] == 2
    cut_short = pd.concat([riders("A", "B"), riders("A", "B", 60, (8, 10), "2025-06-12")])
    assert "includes 2025-06-12, with under half" in model.loads(cut_short).caveats[0]


def test_riders_who_could_not_be_used_are_counted_as_riders(model):
    table = by_hour([100, 300]).assign(destination=["B", "Nowhere"])
    assert "75% of the riders could not be used" in model.loads(table).caveats[0]


def test_an_hours_riders_are_on_the_trains_that_run(feed):
    often = (
        feed.line("R", "ab", 3)
        .line("Rare", "cd", 60)
        .loads(by_hour([1000], 8), between="08:00-09:00")
    )
    assert often.busiest["load"][0] == pytest.approx(950, abs=25)
    rare = feed.loads(by_hour([1000], 8).assign(origin="C", destination="D")).links
    assert rare.set_index("start_minute")["load"][540] > 970
    assert (rare["start_minute"] % 60 == 0).all()


def test_a_change_within_the_usual_swings_of_days_is_not_clear(model):
    counts = [600, 1400, 800, 1200, 1000, 0, 0, 750, 1550, 950, 1350, 1150]
    days = [riders("A", "B", count, day=day) for day, count in zip(FORTNIGHT, counts, strict=False)]
    found = model.compare(
        pd.concat(days), before="2025-06-02:2025-06-06", after="2025-06-09:2025-06-13"
    )
    assert found.links["change"][0] == 150
    assert found.links["lower"][0] < -100


def test_a_night_of_its_own_is_a_day(model):
    journeys = pd.concat(
        [riders("A", "B", 100, day="Mon"), riders("A", "B", 500, (24.5, 26), "Sat")]
    )
    assert [model.loads(journeys, days=day).busiest["load"][0] for day in ("Mon", "Sat")] == [
        100,
        500,
    ]


def test_counts_weigh_in_the_fit(feed):
    quick, slow = (
        riders("A", "B", 200, minutes=each).assign(count=count) for each, count in ((8, 9), (11, 1))
    )
    model = feed.line("R", "ab").model(pd.concat([quick, slow]))
    assert model.paths("A", "B")["minutes"][0] == pytest.approx(8.3, abs=0.3)
