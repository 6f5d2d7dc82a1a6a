"""Advice about time, and about rows that belong together."""

from pathlib import Path

import pandas as pd
import pytest
import shapely

from coordinator.tables.outputs.writing import write_table
from tests import avenues
from tests.coordinator.tables.published import SITES, clean, with_columns
from tests.leafcast.advice.following import follows, note, refusal
from tests.leafcast.advice.importing import IMPORT, TRUE, imported, is_right, refused

WAYS = {'"Alt" $tadt': 1, "Ost": 3, "Gesamt": 4}
HOUR = pd.Timedelta(hours=1).as_unit("s")
DAILY = TRUE.assign(time=TRUE["time"].dt.normalize())
DAILY = DAILY.groupby(["sensor_id", "lat", "lon", "time"], as_index=False).sum()


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%y", "%m%d%y", "%d/%m/%Y", "%m/%d/%Y"])
def test_the_order_of_a_date_is_given(leafcast, form):
    told = refused(leafcast, with_columns(TRUE, date=form, hour="%H"))
    told.retry({"y": "--year-first", "d": "--day-first", "m": "--month-first"}[form[1]])
    is_right()


@follows("dates have one order", "after a date, --time takes", ", or give --time none")
def test_dates_are_mended_or_left_out(leafcast):
    table = with_columns(TRUE, date="%y%m%d", hour="%H", m=0, s=0, ms=0)
    refused(leafcast, table, "--year-first", "--day-first").retry(without="--day-first")
    is_right()
    refused(leafcast, table, "--year-first", "--time=date,hour,m,s,ms").retry(
        "--time date,hour,m,s"
    )
    is_right()
    told = refused(leafcast, SITES.assign(value=70, date="spring"))
    told.retry(told.given("--time"))
    assert imported()["date"].tolist() == ["spring"] * 3


@follows("the time may be in {}", "two columns hold a time")
def test_the_columns_of_time_are_chosen(leafcast):
    day = TRUE[TRUE["time"].dt.hour.between(7, 18)]
    told = refused(leafcast, with_columns(day, date="%Y-%m-%d", **{"nr.": "%H"}))
    both, date = told.find(r"give (--time \S+), or (--time \S+)")
    told.retry(both)
    is_right(day)
    assert "differ in nr." in told.retry(date, code=2).err
    told = refused(leafcast, with_columns(TRUE, a="%Y", b="%m", c="%d", d="%H"))
    parts, none = told.find(r"give (--time \S+), or (--time \S+)")
    told.retry(parts)
    is_right()
    told.retry(none)
    assert "time" not in imported()
    told = refused(leafcast, with_columns(TRUE, a=TRUE["time"], b=TRUE["time"] + HOUR))
    for hours, option in enumerate(told.find(r"give (--time \S+), or (--time \S+)")):
        told.retry(option)
        is_right(TRUE.assign(time=TRUE["time"] + hours * HOUR))


@follows("--time-marks takes start or end", "leave out --time-marks", "--time-marks start keeps")
def test_the_ends_of_intervals(leafcast):
    refused(leafcast, TRUE.assign(time=TRUE["time"] + HOUR), "--time-marks=ends").retry(
        "--time-marks end"
    )
    is_right()
    refused(leafcast, TRUE[::72], "--time-marks", "end").retry(without="--time-marks")
    is_right(TRUE[::72])
    late = TRUE.assign(time=TRUE["time"] + HOUR * 59 // 60)
    late.to_csv("in.csv", index=False)
    told = note(leafcast, "last moment", IMPORT)
    told.retry(told.given("--time-marks"))
    is_right(late)


@follows(
    "has no time to sum over",
    "--per is {}",
    "unknown; leave out --per",
    "counts/intervals.py: give --per {}",
    "no other length does",
)
def test_longer_intervals(leafcast):
    told = refused(leafcast, TRUE, "--per=1440", "--time=none")
    told.retry("--time time")
    is_right(DAILY)
    told = refused(leafcast, TRUE, "--per", 7)
    told.retry("--per", told.find(r"such as (\d+)"))
    is_right()
    told = refused(leafcast, TRUE, "--per", 90)
    told.retry(told.given("--per"))
    is_right()
    for table in (TRUE[::72], clean("7min")):
        refused(leafcast, table, "--per", 60).retry(without="--per")
        is_right(table)


@follows(
    "--intervals takes FIRST:LAST",
    "do not divide a day into",
    "no column looks like dates",
    ", or give --intervals",
)
def test_columns_that_divide_a_day(leafcast):
    table = TRUE.assign(day=(TRUE["time"].dt.day + 45077), hour=TRUE["time"].dt.strftime("n%H"))
    table = table.pivot(index=["sensor_id", "lat", "lon", "day"], columns="hour", values="value")
    table = table.assign(all=1).reset_index()
    for span in ("n23:n00", "n00:all"):
        refused(leafcast, table, "--time=day", "--intervals", span).retry("--intervals n00:n23")
        is_right()
    refused(leafcast, table, "--intervals=n00:n23").retry("--time day")
    is_right()
    told = refused(leafcast, table, "--time=day")
    told.retry(told.given("--intervals"))
    is_right()


@follows("which differ in {}", "looks like a total", "--where takes COL=VALUE", "or averaged")
def test_parts_are_selected_or_combined(leafcast):
    ways = [TRUE.assign(**{"Fahrt nach": way}, value=TRUE["value"] * n) for way, n in WAYS.items()]
    told = refused(leafcast, pd.concat(ways[:2]))
    for option, times in ((told.given("--where"), 1), ("--sum", 4), ("--mean", 2)):
        told.retry(option)
        is_right(TRUE.assign(value=TRUE["value"] * times))
    refusal(leafcast, f"{IMPORT} --sum --mean").retry(without="--mean")
    is_right(TRUE.assign(value=TRUE["value"] * 4))
    refusal(leafcast, IMPORT, "--where", "Ost").retry(
        ["--where", "Fahrt nach=Ost"], without="--where"
    )
    is_right(TRUE.assign(value=TRUE["value"] * 3))
    told = refused(leafcast, pd.concat(ways), "--sum")
    for options in (
        [told.given("--where")],
        [["--where", f"Fahrt nach={way}"] for way in WAYS][:2],
    ):
        told.retry(*options)
        is_right(TRUE.assign(value=TRUE["value"] * 4))


@follows("count one {} at a time", "add them with --time none")
def test_directions_that_were_counted_on_two_days(leafcast):
    north = SITES.assign(date="2023-06-07", direction="N", value=400)
    told = refused(leafcast, pd.concat([north, north.assign(date="2023-06-08", direction="S")]))
    for options, value in (([told.given("--where")], 400), (["--time none", "--sum"], 800)):
        told.retry(*options)
        assert imported()["value"].tolist() == [value] * 3


@follows("has several values{}", "give --sum if they are directions")
def test_unlabelled_rows_are_named_or_combined(leafcast):
    many = pd.concat(
        [TRUE.assign(loop=TRUE["sensor_id"] + f"/{i}", value=i + 1.0) for i in range(30)]
    )
    told = refused(leafcast, many)
    told.retry("--site loop")
    assert imported().groupby("sensor_id")["value"].first()["315/4"] == 5
    for option, value in (("--sum", 465.0), ("--mean", 15.5)):
        told.retry(option)
        is_right(TRUE.assign(value=value))
    told = refused(leafcast, pd.concat([SITES.assign(value=400), SITES.assign(value=600)]))
    for option, value in (("--sum", 1000), ("--mean", 500)):
        told.retry(option)
        assert imported()["value"].tolist() == [value] * 3


@follows("belong to --roads", "and are added up ({}); --mean", "give each pair one name")
def test_opposite_counters_on_a_road(leafcast):
    town = avenues.avenues(2, 1).assign(oneway="no")
    avenues.write_roads(town)
    pair = pd.DataFrame({"site": ["a", "b"], "direction": ["N", "S"], "value": [400, 600]})
    pair = pair.assign(lat=town["lat"][0] + pair.index / 1e5, lon=town["lon"][0])
    refused(leafcast, pair, "--roads-crs=EPSG:4326").retry("--roads roads.geojson")
    assert imported()["value"].tolist() == [1000]
    note(leafcast, "added up", f"{IMPORT} --roads roads.geojson").retry("--mean")
    assert imported()["value"].tolist() == [400, 600]
    timed = pair.merge(TRUE[["time"]][:2], how="cross")
    timed.to_csv("in.csv", index=False)
    told = note(leafcast, "each pair", f"{IMPORT} --roads roads.geojson")
    timed.assign(site="a").to_csv("in.csv", index=False)
    told.retry("--sum")
    assert imported()["value"].tolist() == [1000, 1000]


@follows("name a file of places", "queries.py: add one, or give --at", "is no sure time")
def test_queries_get_places_and_a_time(leafcast):
    TRUE.to_csv("in.csv", index=False)
    SITES.to_csv("sites.csv", index=False)
    leafcast("train in.csv -o model --workers 1")
    told = refusal(leafcast, "predict model sites.csv -o out.csv")
    told.retry(told.given("--at"))
    assert imported()["mean"].count() == 3
    told = refusal(leafcast, "predict model sites.csv -o out.csv --at 1/2/23")
    told.retry("--at", told.find("write it as '(.*)'"))
    assert imported()["mean"].count() == 3
    line = shapely.linestrings(SITES[["lon", "lat"]].to_numpy())
    write_table(pd.DataFrame({"name": ["A"]}), Path("roads.geojson"), lambda: [line])
    told = refusal(leafcast, "predict model -o out.csv --at 2023-06-12")
    for way, rows in (("sites.csv", 3), ("--roads roads.geojson", 1)):
        told.retry(way)
        assert imported()["mean"].count() == rows


@follows("--zones takes polygons in degrees", "--zones takes a file of districts")
def test_zones_are_polygons_in_degrees(leafcast):
    town = avenues.avenues(4, 3)
    avenues.write_roads(town)
    avenues.write_counts(town)
    leafcast("train counts.csv -o model --workers 1")
    for name, box in (("metres", (3e5, 5e6, 4e5, 6e6)), ("degrees", (13, 52, 14, 53))):
        Path(f"{name}.csv").write_text(f'name,wkt\nall,"{shapely.box(*box)}"\n')
    for wrong in ("metres.csv", "counts.csv"):
        told = refusal(leafcast, f"totals model --roads roads.geojson -o out.csv --zones {wrong}")
        told.retry("--zones degrees.csv")
        assert imported()["km"].item() == pytest.approx(1.8, rel=0.01)
