"""Layouts, ambiguities and dropped rows."""

from pathlib import Path

import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.tables.counts.reading import read_counts
from tests.coordinator.tables.test_formats import read

TIMED = "site,lat,lon,time,value\n"


def values(cells, separator=",", **options):
    rows = [separator.join([f"52.{i + 1}", "13.4", str(cell)]) for i, cell in enumerate(cells)]
    return read("\n".join([separator.join(["lat", "lon", "value"]), *rows]), **options)[
        "value"
    ].tolist()


def at_times(times, **options):
    return read(
        TIMED + "".join(f"a,52.5,13.4,{time},{i + 1}\n" for i, time in enumerate(times)), **options
    )


def test_thousands_or_a_fraction_must_be_settled():
    with pytest.raises(InputError, match=r"row 2.*--thousands \. or --decimal \."):
        values(["1.234", "987"])
    assert values(["1.234", "987"], thousands=".") == [1234, 987]
    assert values(["1.234", "987"], decimal=".") == [1.234, 987]
    assert values(["1.234", "9.87"]) == [1.234, 9.87]
    assert values(["1.234", "1.234.567"]) == [1234, 1234567]
    with pytest.raises(InputError, match="--thousands ,"):
        values(["1,234", "987"], ";")
    with pytest.raises(InputError, match="not a number"):
        values(["1.234", "9.87"], thousands=".")


def test_day_or_month_first_must_be_settled():
    with pytest.raises(InputError, match="--day-first"):
        at_times(["01/02/2024", "03/02/2024"])
    assert at_times(["01/02/2024"], day_first=True)["time"][0].month == 2
    assert at_times(["01/02/2024"], day_first=False)["time"][0].month == 1
    with pytest.raises(InputError, match="row 3"):
        at_times(["13/02/2024", "02/13/2024"])


def test_missing_marks_go_and_real_negatives_stay(caplog):
    assert values([120, -1, 0, "n/a", 300]) == [120, 0, 300]
    assert "1 row with the missing mark -1 (row 3)" in caplog.text
    assert "1 row with an empty value (row 5)" in caplog.text
    assert values([-3, -1, 0, 4, -9999]) == [-3, -1, 0, 4]
    assert values([2.5, -1, 0.5]) == [2.5, -1, 0.5]
    with pytest.raises(InputError, match="--missing=-1"):
        values([3, -1, 0, 7])
    assert values([3, -1, 0, 7], missing=["none"]) == [3, -1, 0, 7]
    assert values([3, -1, "broken", 7], missing=["-1", "broken"]) == [3, 7]


def test_null_island_is_dropped_and_a_far_site_is_pointed_out(caplog):
    rows = "".join(f"s{i},52.{i},13.4,5\n" for i in range(10, 22))
    table = read("site,lat,lon,value\n" + rows + "zero,0,0,5\nswapped,13.4,52.5,5\n")
    assert table["sensor_id"].tolist()[-2:] == ["s21", "swapped"]
    assert "1 row with the position 0,0 (row 14)" in caplog.text
    assert "check swapped" in caplog.text


DIRECTIONS = """\
site,lat,lon,time,direction,value
a,52.5,13.4,2024-05-01 08:00,north,10
a,52.5,13.4,2024-05-01 08:00,south,20
a,52.5,13.4,2024-05-01 09:00,north,1
a,52.5,13.4,2024-05-01 09:00,south,2
a,52.5,13.4,2024-05-01 10:00,north,5
"""


def test_directions_must_be_selected_or_summed(caplog):
    with pytest.raises(InputError, match=r"--where direction=north.*--sum"):
        read(DIRECTIONS)
    assert read(DIRECTIONS, where=["Direction=south"])["value"].tolist() == [20, 2]
    summed = read(DIRECTIONS, sum=True)
    assert (summed["value"].tolist(), "direction" in summed) == ([30, 3], False)
    assert "a part of their sum missing" in caplog.text


def test_vehicle_types_without_time_must_be_settled_but_repeated_surveys_need_not():
    with pytest.raises(InputError, match="vehicle_type"):
        read("lat,lon,vehicle_type,value\n52.5,13.4,car,10\n52.5,13.4,lorry,2\n")
    assert len(read("lat,lon,value\n52.5,13.4,10\n52.5,13.4,10\n52.6,13.4,7\n")) == 3


def test_only_a_clock_change_may_repeat_an_hour():
    assert len(at_times(["2024-10-27 02:00", "2024-10-27 02:00"])) == 2
    assert at_times(["2024-10-27T02:00+02:00", "2024-10-27T02:00+01:00"])[
        "time"
    ].dt.hour.tolist() == [2, 2]
    with pytest.raises(InputError, match="several values"):
        at_times(["2024-10-20 02:00", "2024-10-20 02:00"])


def test_overlapping_files_count_once():
    assert len(read_counts([Path("counts.csv")] * 2 * len(at_times(["2024-05-01 08:00"])))) == 1


def test_quarter_hours_sum_to_whole_hours_only(caplog):
    times = pd.date_range("2024-10-27 00:00", periods=16, freq="15min", tz="UTC").delete(14)
    table = at_times(times, per=60)
    assert list(zip(table["time"].dt.hour, table["value"], strict=True)) == [
        (2, 10),
        (2, 26),
        (3, 42),
    ]
    assert "3 rows in 1 interval of 60 minutes that is partly missing" in caplog.text


def test_hours_that_run_to_24_mark_ends():
    rows = "".join(f"52.5,13.4,2024-05-01,{hour},1\n" for hour in range(1, 25))
    assert read("lat,lon,date,hour,value\n" + rows)["time"].dt.hour.tolist() == list(range(24))


@pytest.mark.parametrize(
    ("labels", "hours"),
    [
        ([f"h{i}" for i in range(1, 25)], range(24)),
        (["night", "morning", "afternoon", "evening"], range(0, 24, 6)),
        ([f"{i:02}:00-{i + 1:02}:00" for i in range(7, 19)], range(7, 19)),
    ],
)
def test_a_column_for_each_interval(labels, hours):
    text = f"lat,lon,date,{','.join(labels)},total\n"
    text += f"52.5,13.4,2024-05-01,{','.join(map(str, hours))},99\n"
    table = read(text, intervals=f"{labels[0]}:{labels[-1]}")
    assert table["time"].dt.hour.tolist() == table["value"].tolist() == list(hours)


def test_a_column_for_each_site(caplog):
    Path("sites.csv").write_text("name,lat,lon\nMall,52.5,13.4\nPier,52.6,13.5\n")
    table = read(
        "time,Mall,Pier,Lost\n2024-05-01 08:00,1,2,3\n2024-05-01 09:00,4,na,6\n",
        wide=True,
        locations=Path("sites.csv"),
    )
    assert table[["sensor_id", "lat", "value"]].to_numpy().tolist() == [
        ["Mall", 52.5, 1],
        ["Mall", 52.5, 4],
        ["Pier", 52.6, 2],
    ]
    assert "1 of 3 columns with no location (Lost)" in caplog.text


OSM = """<?xml version="1.0"?>
<osm version="0.6">
<node id="1" lat="52.5" lon="13.40"/><node id="2" lat="52.5" lon="13.42"/>
<node id="3" lat="52.49" lon="13.41"/><node id="4" lat="52.51" lon="13.41"/>
<node id="5" lat="52.5001" lon="13.40"/><node id="6" lat="52.5001" lon="13.42"/>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way>
<way id="2"><nd ref="3"/><nd ref="4"/><tag k="highway" v="residential"/></way>
<way id="3"><nd ref="5"/><nd ref="6"/><tag k="highway" v="footway"/></way>
</osm>
"""


def test_roads_give_their_class_and_doubts_are_reported(caplog):
    Path("roads.osm").write_text(OSM)
    text = "site,lat,lon,value\nmain,52.5001,13.405,9\nside,52.505,13.4101,2\n"
    text += "crossing,52.50001,13.41002,5\nfield,52.495,13.405,1\n"
    assert read(text, roads=Path("roads.osm"))["road_class"].tolist() == [
        "primary",
        "residential",
        "primary",
        "",
    ]
    assert "no road within 25 m, and so no class (field)" in caplog.text
    assert "than the one matched (crossing)" in caplog.text
    assert len(read(text, roads=Path("roads.osm"), on_roads=True)) == 3


def test_files_as_five_cities_publish_them(leafcast, open_data, monkeypatch, tmp_path):
    monkeypatch.chdir(open_data / "portal")

    def imported(*arguments):
        ran = leafcast("import -o", tmp_path / "out.csv", *arguments)
        return pd.read_csv(tmp_path / "out.csv"), ran.err

    def facts(table):
        return len(table), round(table["value"].sum(), 2), table["lat"][0], table["lon"][0]

    table, notes = imported(
        "grenoble_counts.csv", "--value=tmja_2022_mois1", "--position=geo_point_2d"
    )
    assert (facts(table), "1 row with an empty value" in notes) == (
        (156, 870_961.94, 45.164884, 5.711344),
        True,
    )
    table, _ = imported("copenhagen_counts.geojson", "--value=aadt_koretojer")
    assert facts(table) == (196, 2_605_800, 55.677961, 12.565491)
    table, notes = imported(
        "slovenia_counts.csv",
        "--encoding=cp1250",
        "--thousands=.",
        "--value=Vsa vozila (PLDP)",
        "--site=Števno mesto",
        "--locations=slovenia_locations.csv",
        "--position=Koordinata E,Koordinata N",
        "--crs=EPSG:3794",
    )
    assert (facts(table), "39 rows with no site" in notes) == (
        (161, 4_486_996, 46.689952, 15.645861),
        True,
    )
    table, notes = imported(
        "melbourne_counts.csv",
        "--wide",
        "--time=Date,Hour",
        "--day-first",
        "--locations=melbourne_locations.csv",
        "--site=sensor_description",
    )
    assert table["value"][table["sensor_id"] == "Melbourne Central"].sum() == 273_684
    assert "50 of 113 columns" in notes
    leafcast("import vienna_counts.csv --value DTVMS -o", tmp_path / "out.csv", code=2).refused(
        "no coordinates", "--locations"
    )


def test_a_sum_is_never_short_of_a_part_or_counted_twice():
    rows = (
        "site,lat,lon,direction,value\na,52.5,13.4,N,100\na,52.5,13.4,S,\n"
        "b,52.6,13.4,N,1\nb,52.6,13.4,S,2\n"
    )
    assert read(rows, sum=True)["value"].tolist() == [3]
    with pytest.raises(InputError, match="count twice"):
        read(rows + "b,52.6,13.4,Both,3\n", sum=True)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("lat,lon,count,AADT\n52.5,13.4,3,100\n", "--value"),
        (TIMED + "a,52.5,13.4,23-03-13,1\n", "--year-first"),
        ("coordinates,value\n(13.4 52.5),1\n", "either coordinate"),
    ],
)
def test_other_ambiguities_are_not_guessed(text, remedy):
    with pytest.raises(InputError, match=remedy):
        read(text)


def test_times_that_run_to_24_in_one_column_mark_ends():
    assert at_times([f"2024-05-01 {hour}:00" for hour in (1, 2, 24)])["time"].dt.hour.tolist() == [
        0,
        1,
        23,
    ]
