"""Feeds are read as the GTFS reference says."""

import zipfile

import pandas as pd
import pytest

from coordinator.tables.layout import Layout
from coordinator.transit.model import load_network
from leafcast import InputError, TransitModel
from tests.feeds import boarded, hms, riders


def minutes(network):
    return network.links.set_index(["line", "from", "to"])["minutes"].to_dict()


def ways(feed, origin, destination, **options):
    table = feed.model(riders(origin, destination)).paths(origin, destination, **options)
    return dict(zip(table["path"], table["changes"], strict=True))


def test_platforms_are_their_station_and_ids_stay_text(feed):
    feed.stop("007", "Hub", 0, location_type=1).stop("7", "Far")
    feed.stop("n", "Hub north", 10, parent_station="007").stop(
        "s", "Hub south", 20, parent_station="007"
    )
    network = feed.line("R", ["a", "n"]).line("B", ["s", "7"]).network()
    assert network.names == ["A", "Far", "Hub"]
    assert {key: network.plan.ids[key] for key in ("007", "7", "s")} == {
        "007": "Hub",
        "7": "Far",
        "s": "Hub",
    }
    assert ways(feed, "a", "7") == {"R to Hub, then B to Far": 1}


def test_stations_of_one_name_stay_apart_however_near(feed):
    for key, metres in (("p", 0), ("q", 120)):
        feed.stop(key.upper(), "23 St", metres, location_type=1)
        feed.stop(key, "23 St", metres, parent_station=key.upper())
    feed.line("R", "apb").line("B", "cqd").add("transfers", from_stop_id="b", to_stop_id="d")
    assert feed.network().plan.namesakes == {"23 St": ["23 St (P)", "23 St (Q)"]}
    assert list(ways(feed, "P", "Q")) == ["R to B, then walk to D, then B to 23 St (Q)"]


def test_a_far_namesake_does_not_split_an_interchange(feed):
    feed.stop("far", "Plaza", 9000).stop("p", "Plaza", 0).stop("q", "Plaza", 90)
    feed.line("G", ["far", "z"]).line("R", "ap").line("B", "qd")
    assert ways(feed, "A", "D") == {"R to Plaza (p), then B to D": 1}


def test_numbered_platforms_far_apart_are_joined_by_a_walk(feed):
    feed.stop("p", "Raza", 0).stop("q", "Raza_1", 600).stop("r", "Other", 1200)
    walks = minutes(feed.line("R", "ap").line("B", "qd").line("G", "rz").network())
    assert [link[1:] for link in walks if link[0] == "walk"] == [
        ("Raza", "Raza_1"),
        ("Raza_1", "Raza"),
    ]


def test_routes_of_one_short_name_stay_apart_and_keep_their_colours(feed):
    feed.route("1", route_short_name="S", route_long_name="East", route_color="AA00FF")
    feed.route("2", route_short_name="S", route_color="red").route("3", route_short_name="walk")
    network = feed.line("1", "ab").line("2", "bc").line("3", "cd").network()
    assert list(network.lines) == ["S (2)", "S (East)", "walk (3)"]
    assert network.plan.colours == {"S (East)": "#aa00ff"}
    assert list(ways(feed, "A", "D").values()) == [2]


def test_a_layover_is_no_run_time_but_those_on_board_sit_through_it(feed):
    feed.line("R", "abc", both_ways=False)
    for i, row in enumerate(feed.rows["stop_times"]):
        start = 300 + 6 * (i // 3)
        arrives, leaves = [(-9, 0), (4, 11), (14, 34)][i % 3]
        row.update(arrival_time=hms(start + arrives), departure_time=hms(start + leaves))
    assert minutes(feed.network()) == {("R", "A", "B"): 4, ("R", "B", "C"): 3}
    model = feed.model(riders("A", "C"))
    first, whole = (model.paths("A", end)["minutes"][0] for end in "BC")
    assert whole - first == pytest.approx(7 + 3)


def test_untimed_stops_are_spaced_evenly_and_a_clock_may_start_again(feed):
    feed.trip("R", "abcd", 1436, hop=3)
    for row, time in zip(feed.rows["stop_times"], ["23:56:00", "", "", "00:05:00"], strict=True):
        row.update(arrival_time=time, departure_time=time)
    assert list(minutes(feed.network()).values()) == [3, 3, 3]


def test_a_train_past_48_hours_runs_two_days_later(feed):
    feed.route("Night", days="1000000").line("Night", "ab", hours=(56, 58), both_ways=False)
    assert feed.model(riders("A", "B", 20, (8, 9.5))).model_.journeys == 20
    with pytest.raises(InputError, match="no usable journey"):
        feed.model(riders("A", "B", 20, (8, 9.5), day="2025-06-09"))


def test_flex_trips_are_left_out_with_a_note(feed, caplog):
    feed.line("R", "ab").trip("Dial", "ac", 600, key="flex")
    for row in feed.rows["stop_times"][-2:]:
        row.update(arrival_time="", departure_time="", start_pickup_drop_off_window="08:00:00")
    feed.rows["stop_times"][-1].update(stop_id="", location_group_id="town")
    assert list(feed.network().lines) == ["R"]
    assert "left out 1 trip on demand" in caplog.text


@pytest.mark.parametrize(
    ("modes", "lines"),
    [([], "BMST"), (["subway"], "M"), (["Metro", "rail"], "MS"), (["0"], "T"), (["bus"], "B")],
)
def test_modes_select_plain_and_extended_route_types(feed, modes, lines):
    for route, kind in zip("MSBT", (401, 109, 3, 0), strict=True):
        feed.route(route, route_type=kind).trip(route, ["a", route.lower()], 600)
    network = feed.network(*modes)
    assert ("".join(network.lines), len(network.names)) == (lines, len(lines) + 1)


@pytest.fixture
def with_a_bus(feed):
    feed.stop("77", "Depot").route("Bus", route_type=3)
    return feed.line("R", "ab").line("Bus", ["b", "77"])


@pytest.mark.parametrize("written", ["Depot", "DEPOT", "77", "Garage"])
def test_a_stop_of_another_mode_is_not_called_unknown(with_a_bus, tmp_path, caplog, written):
    (tmp_path / "aliases.csv").write_text("alias,name\nGarage,Depot\n")
    journeys = pd.concat([riders("A", "B"), riders("A", written, 7), riders("Moon", "B", 3)])
    fitted = with_a_bus.model(journeys, modes="subway", aliases=tmp_path / "aliases.csv")
    fitted.save(tmp_path / "model")
    model = TransitModel.load(tmp_path / "model")
    assert model.predict(journeys)["minutes"].count() == 240
    for note in (
        f"none of the chosen modes serves the stops '{written}' (closest",
        "7 rows with a stop that none of the chosen modes serves",
        "unknown stations 'Moon'",
        "3 rows with an unknown station",
    ):
        assert caplog.text.count(note) == 2
    with pytest.raises(InputError, match=f"modes serves '{written}'; fit the model with its mode"):
        model.paths("A", written)
    assert len(with_a_bus.model(journeys, modes="subway,bus").paths("A", "Depot")) == 1


def test_no_mode_is_blamed_where_all_were_read(with_a_bus):
    model = with_a_bus.stop("z", "Disused").model(riders("A", "B"))
    with pytest.raises(InputError, match="no station 'Disused'"):
        model.paths("A", "Disused")


def test_cards_that_pass_for_stops_of_another_mode_are_not_shown(with_a_bus, caplog):
    model = with_a_bus.model(riders("A", "B"), modes="subway")
    taps = pd.DataFrame(
        {"card": "A", "station": "77", "time": ["08:01", "08:09"], "tap": ["in", "out"]}
    )
    with pytest.raises(InputError, match="no journey between known stations"):
        model.predict(taps, taps=True)
    assert "serves the stops in station" in caplog.text and "'77'" not in caplog.text


@pytest.mark.parametrize(
    ("rules", "change_at"),
    [
        ([], "B"),
        ([{"transfer_type": 3}], "E"),
        ([{"transfer_type": 3, "from_route_id": "R", "to_route_id": "B"}], "E"),
        ([{"transfer_type": 3, "from_route_id": "B", "to_route_id": "R"}], "B"),
        ([{"transfer_type": 3}, {"transfer_type": 1, "from_route_id": "R"}], "B"),
        ([{"transfer_type": 3, "from_trip_id": "t0"}], "B"),
    ],
)
def test_the_closest_rule_says_whether_a_change_is_barred(feed, rules, change_at):
    feed.line("R", "abcge").line("B", "ehibd")
    for rule in rules:
        feed.add("transfers", from_stop_id="b", to_stop_id="b", **rule)
    loads = feed.loads(riders("A", "D"))
    assert loads.boardings.set_index(["line", "station"])["changes"]["B", change_at] > 239


def test_a_bar_holds_for_one_of_two_lines_on_a_track(feed):
    feed.line("R", "ab").line("G", "ab").line("B", "bd")
    feed.add("transfers", from_stop_id="b", to_stop_id="b", from_route_id="G", transfer_type=3)
    assert boarded(feed.loads(riders("A", "D")), "A") == {"G": 0, "R": 240}
    assert boarded(feed.loads(riders("A", "B")), "A") == {"G": 120, "R": 120}


def test_a_bar_holds_across_a_walk(feed):
    feed.line("R", "ap").line("G", "ap").line("B", "qd")
    feed.add("transfers", from_stop_id="p", to_stop_id="q", transfer_type=2, min_transfer_time=150)
    feed.add(
        "transfers",
        from_stop_id="p",
        to_stop_id="q",
        transfer_type=3,
        from_route_id="R",
        to_route_id="B",
    )
    assert minutes(feed.network())["walk", "P", "Q"] == 2.5
    assert boarded(feed.loads(riders("A", "D")), "A") == {"G": 240, "R": 0}


def test_neighbours_are_a_walk_apart_unless_that_is_barred(feed):
    feed.stop("p", metres=0).stop("q", metres=100).line("R", "ap").line("B", "qd")
    feed.add("transfers", from_stop_id="p", to_stop_id="q", transfer_type=3)
    assert [link for link in minutes(feed.network()) if link[0] == "walk"] == [("walk", "Q", "P")]


@pytest.mark.parametrize(
    ("kind", "block", "changes"), [(4, False, 0), (None, True, 0), (5, True, 1), (None, False, 1)]
)
def test_riders_stay_in_their_seats_from_one_trip_to_the_next(feed, kind, block, changes):
    for start in range(400, 1100, 10):
        cells = {"block_id": start} if block else {}
        feed.trip("R", "ab", start, key=f"r{start}", **cells).trip(
            "B", "bc", start + 6, key=f"b{start}", **cells
        )
        if kind:
            feed.add(
                "transfers", from_trip_id=f"r{start}", to_trip_id=f"b{start}", transfer_type=kind
            )
    loads = feed.loads(riders("A", "C"))
    assert loads.busiest["load"].tolist() == [240, 240]
    assert loads.boardings[["boardings", "changes"]].sum().tolist() == [
        240 * (1 + changes),
        240 * changes,
    ]


def test_nobody_stays_on_for_a_trip_that_does_not_run_that_day(feed):
    feed.route("B", days="0000011").line("Daily", "bc")
    for start in range(400, 1100, 10):
        feed.trip("R", "ab", start, block_id=start).trip("B", "bc", start + 6, block_id=start)
    assert boarded(feed.loads(riders("A", "C")), "B")["Daily"] == 240


def test_several_services_need_their_calendar(feed):
    feed.line("R", "ab").line("Fun", "ab").rows["calendar"].clear()
    with pytest.raises(InputError, match="is in no calendar"):
        feed.network()


def test_frequencies_of_an_unknown_trip_are_noted_and_too_many_refused(feed, caplog):
    feed.trip("R", "ab", 600, key="t").rows["calendar"][0].update(
        start_date="20250101.0", end_date=99991231
    )
    for trip in ["other", *"t" * 6]:
        feed.add(
            "frequencies", trip_id=trip, start_time="0:00:00", end_time="239:00:00", headway_secs=1
        )
    with pytest.raises(InputError, match="the limit"):
        feed.network()
    assert "1 row with a trip_id that is not in trips.txt" in caplog.text
    del feed.rows["frequencies"][1:]
    assert feed.model(riders("A", "B", 5, (9.6, 9.9), day="2031-01-01")).model_.journeys == 5


def test_a_block_goes_on_as_one_route_or_another_by_the_day(feed):
    feed.route("Y", days="1111000").route("Z", days="0000111")
    for start in range(400, 1200, 10):
        for route, stops, later in (("X", "ab", 0), ("Y", "bc", 5), ("Z", "bc", 6)):
            feed.trip(route, stops, start + later, block_id=start)
    found = [ways(feed, "A", "C", days=day) for day in ("Wed", "Sat")]
    assert found == [{"X through Y to C": 0}, {"X through Z to C": 0}]


@pytest.mark.parametrize(("every", "way"), [(6, "O to B"), (40, "O to A, then O to B")])
def test_riders_stay_on_round_a_loop_unless_it_rests(feed, every, way):
    assert list(ways(feed.line("O", "abca", every, both_ways=False), "C", "B")) == [way]


def test_nobody_boards_where_a_train_only_sets_down(feed):
    feed.line("Fast", "abc", both_ways=False)
    for row in feed.rows["stop_times"][1::3]:
        row["pickup_type"] = 1
    feed.line("Slow", "abc", both_ways=False)
    assert boarded(feed.loads(riders("B", "C")), "B") == {"Fast": 0, "Slow": 240}
    assert boarded(feed.loads(riders("A", "B")), "A") == {"Fast": 120, "Slow": 120}


def test_a_zip_with_a_folder_and_no_calendar_runs_daily(feed, tmp_path):
    feed.line("R", "ab").rows["calendar"].clear()
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        for file in feed.written().iterdir():
            archive.writestr(f"city/{file.name}", "\ufeff" + file.read_text().replace("\n", "\r\n"))
    network = load_network(None, None, tmp_path / "feed.zip", Layout())
    assert minutes(network) == {("R", "A", "B"): 4, ("R", "B", "A"): 4}
    assert feed.model(riders("A", "B", day="Sun")).model_.journeys == 240


@pytest.mark.parametrize(
    ("file", "cells", "words"),
    [
        ("stop_times", {"stop_id": "nowhere"}, "stop_id 'nowhere' is not in stops.txt"),
        ("stop_times", {"trip_id": "ghost"}, "trip_id 'ghost' is not in trips.txt"),
        ("stop_times", {"departure_time": "noon"}, "'noon' is no time"),
        ("stop_times", {"departure_time": "999:00:00"}, "under 240 hours"),
        ("trips", {"route_id": "none"}, "is not in routes.txt"),
        ("trips", {"service_id": "none"}, "is in no calendar"),
        ("stops", {"stop_lat": "", "stop_lon": ""}, "has no position"),
        ("calendar", {"end_date": "20251345"}, "is no date"),
        ("frequencies", {"headway_secs": 0}, "whole number above 0"),
        ("frequencies", {"headway_secs": "1.800"}, "whole number"),
    ],
)
def test_a_broken_feed_is_refused_with_its_row(feed, file, cells, words):
    feed.trip("R", "abc", 600, key="t")
    feed.add(
        "frequencies", trip_id="t", start_time="06:00:00", end_time="20:00:00", headway_secs=300
    )
    feed.rows[file][0].update(cells)
    with pytest.raises(InputError, match=f"{file}.txt, row 2: .*{words}"):
        feed.network()
