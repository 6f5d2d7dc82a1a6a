from pathlib import Path

import pandas as pd
import pytest

from benchmarks.riders import simulate, travel
from benchmarks.trains import read_feed, trains_on

TUESDAY, HOLIDAY = "2024-03-05", "2024-03-06"
# Red runs A-B-C every 10 minutes, and once after midnight. Blue runs D-E, a walk from B.
# Green goes straight from A to E, slowly. On the holiday, only the bus runs.
FEED = {
    "stops": """stop_id,stop_name,stop_lat,stop_lon,parent_station
        A,Alder,50,8.00, A1,Alder,50,8.00,A B,Birch,50,8.02, C,Cedar,50,8.04,
        D,Damson,50.001,8.02, E,Elm,50.02,8.02,""",
    "routes": "route_id,route_type red,1 blue,1 green,1 bus,3",
    "trips": """route_id,service_id,trip_id
        red,week,often red,week,owl blue,week,b green,week,g bus,extra,x""",
    "calendar": """service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,\
start_date,end_date week,1,1,1,1,1,0,0,20240101,20241231""",
    "calendar_dates": "service_id,date,exception_type week,20240306,2 extra,20240306,1",
    "frequencies": "trip_id,start_time,end_time,headway_secs often,08:00:00,09:00:00,600",
    "transfers": "from_stop_id,to_stop_id,transfer_type,min_transfer_time B,D,2,180",
    "stop_times": """trip_id,arrival_time,departure_time,stop_id,stop_sequence
        often,0:00:00,0:00:00,A1,1 often,,,B,2 often,0:08:00,0:08:00,C,10
        owl,24:30:00,24:30:00,A1,1 owl,24:34:00,24:35:00,B,2 owl,24:39:00,24:39:00,C,3
        b,08:17:00,08:17:00,D,1 b,08:22:00,08:22:00,E,2
        g,08:11:00,08:11:00,A1,1 g,08:26:00,08:26:00,E,2
        x,08:00:00,08:00:00,A1,1 x,08:30:00,08:30:00,C,2""",
}
USUAL = {"entering": 2, "leaving": 1, "pace": 1, "reluctance": 3}


@pytest.fixture
def feed(tmp_path: Path) -> Path:
    for name, rows in FEED.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(rows.split()))
    return tmp_path


def trip(feed: Path, pair: str, entry: float, day: str = TUESDAY, **habits: float) -> list:
    """The minute of the exit and then the rides, or nothing."""
    wish = {"origin": pair[0], "destination": pair[1], "entry": entry} | USUAL | habits
    trains = trains_on(read_feed(feed), pd.Timestamp(day), (1, 3))
    journeys, rides = travel(trains, pd.DataFrame([wish]))
    rows = rides.sort_values("minute").drop(columns="riders").itertuples(index=False, name=None)
    return [*journeys["exit"], *rows]


def test_a_rider_takes_the_next_train(feed: Path) -> None:
    assert trip(feed, "AC", 478) == [489, ("red", "A", "B", 480), ("red", "B", "C", 484)]
    assert trip(feed, "AC", 479) == [499, ("red", "A", "B", 490), ("red", "B", "C", 494)]


def test_a_change_must_be_caught_and_be_worth_it(feed: Path) -> None:
    direct = [507, ("green", "A", "E", 491)]
    assert trip(feed, "AE", 485) == [503, ("red", "A", "B", 490), ("blue", "D", "E", 497)]
    assert trip(feed, "AE", 485, reluctance=5) == direct
    assert trip(feed, "AE", 485, pace=1.1) == direct


def test_a_walk_may_start_or_end_a_journey_but_not_be_one(feed: Path) -> None:
    assert trip(feed, "BE", 490) == [503, ("blue", "D", "E", 497)]
    assert trip(feed, "AD", 478) == [488, ("red", "A", "B", 480)]
    assert trip(feed, "BD", 490) == []


def test_a_forbidden_transfer_is_not_made(feed: Path) -> None:
    (feed / "transfers.txt").write_text("from_stop_id,to_stop_id,transfer_type\nB,D,3")
    assert trip(feed, "AE", 485) == [507, ("green", "A", "E", 491)]


def test_only_trains_that_run_are_ridden(feed: Path) -> None:
    assert trip(feed, "AC", 529) == []  # the last of the morning left at 08:50
    assert trip(feed, "BC", 1460) == [1480, ("red", "B", "C", 1475)]
    assert trip(feed, "BC", 20) == [40, ("red", "B", "C", 35)]  # Monday's
    assert trip(feed, "AC", 470, HOLIDAY) == [511, ("bus", "A", "C", 480)]
    with pytest.raises(ValueError, match="no train"):
        simulate(feed, HOLIDAY, route_types=[1])


def test_journeys_repeat_and_agree_with_the_rides(feed: Path) -> None:
    journeys, rides = simulate(feed, [TUESDAY, "2024-03-07"], riders=2000)
    assert journeys.equals(simulate(feed, [TUESDAY, "2024-03-07"], riders=2000)[0])
    assert (journeys["exit"] > journeys["entry"]).all()
    assert rides["riders"][rides["from"] == "A"].sum() == (journeys["origin"] == "A").sum() > 50
