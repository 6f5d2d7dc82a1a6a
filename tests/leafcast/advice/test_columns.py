"""Advice about files, and about the columns of values and positions."""

import shutil
from pathlib import Path

import pandas as pd
import pyogrio
import pyproj
import shapely

from tests.coordinator.tables.published import SITES
from tests.leafcast.advice.following import follows, note, refusal
from tests.leafcast.advice.importing import IMPORT, TRUE, imported, is_right, refused

UNPLACED = TRUE.drop(columns=["lat", "lon"])
LOCATED = "--locations sites.csv"
WIDE = TRUE.pivot(index="time", columns="sensor_id", values="value").reset_index()


@follows("text.py: is not {} text", "no encoding '{}'", "It has no coordinates either")
def test_an_encoding_is_named(leafcast):
    for which in (0, 1):
        name = ("cp1252", "utf-16")[which]
        TRUE.assign(ort="Süd").to_csv("in.csv", index=False, encoding=name)
        told = refusal(leafcast, IMPORT)
        told.retry("--encoding", told.find(r"such as (\S+) or (\S+)")[which])
        is_right(TRUE.assign(ort="Süd"))
    SITES.to_csv("sites.csv", index=False)
    UNPLACED.assign(ort="Süd").to_csv("in.csv", index=False, encoding="cp1252")
    refusal(leafcast, IMPORT).retry("--encoding cp1252", LOCATED)
    is_right()
    told = refusal(leafcast, f"{IMPORT} {LOCATED} --encoding german")
    told.retry("--encoding", told.find(r"such as (\S+)"))
    is_right()


def test_the_locations_have_an_encoding_of_their_own(leafcast):
    SITES.to_csv("sites.csv", index=False, encoding="utf-16")
    told = refused(leafcast, UNPLACED.assign(ort="Süd"), *LOCATED.split())
    told.retry("--location-encoding utf-16")
    is_right(TRUE.assign(ort="Süd"))


def write_layer(name, **options):
    fields = [TRUE["value"].to_numpy()[:3], pd.Series(["Süd"] * 3).to_numpy(object)]
    points = shapely.to_wkb(shapely.points(SITES[["lon", "lat"]]))
    options |= {"geometry_type": "Point", "crs": "EPSG:4326"}
    pyogrio.raw.write(name, points, fields, ["value", "ort"], **options)


@follows("has the layers {}", "has tables on sheets {}", "geodata.py: is not UTF-8 text")
def test_a_layer_a_sheet_or_a_shapefiles_encoding_is_chosen(leafcast):
    with pd.ExcelWriter("in.xlsx") as book:
        for name in ("May", "June"):
            write_layer("in.gpkg", layer=name)
            TRUE.head(3).to_excel(book, sheet_name=name, index=False)
    for name in ("in.gpkg", "in.xlsx"):
        told = refusal(leafcast, f"import {name} -o out.csv")
        told.retry("--sheet", told.find(r"(\w+); choose"))
        assert imported()["value"].tolist() == TRUE["value"].tolist()[:3]
    write_layer("in.shp", encoding="cp1252")
    Path("in.cpg").write_text("UTF-8")
    refusal(leafcast, "import in.shp -o out.csv").retry("--encoding latin-1")
    assert set(imported()["ort"]) == {"Süd"}


@follows("name the column of counts", "the counts may be {}", "no column '{}' for {}")
def test_the_counts_are_named(leafcast):
    table = TRUE.rename(columns={"value": "Kfz je Stunde"})
    refused(leafcast, table).retry("--value", "Kfz je Stunde")
    is_right()
    told = refused(leafcast, table, "--value", "Kfz pro Stunde")
    told.retry("--value", told.find("closest is '(.*)'"))
    is_right()
    told = refused(leafcast, TRUE.rename(columns={"value": "count"}).assign(AADT=1))
    told.retry(told.given("--value"))
    is_right()


@follows("may be thousands or a fraction", "--decimal takes a point or a comma")
def test_the_signs_in_numbers_are_named(leafcast):
    table = TRUE.assign(value="1.234")
    told = refused(leafcast, table)
    for option, value in (("--thousands", 1234.0), ("--decimal", 1.234)):
        told.retry(told.given(option))
        is_right(TRUE.assign(value=value))
    refused(leafcast, table, "--decimal", "dot").retry("--decimal .")
    is_right(TRUE.assign(value=1.234))


@follows("list it under --missing", "may be a value or a missing mark", "recurs, as a mark")
def test_missing_marks_are_named(leafcast):
    told = refused(leafcast, TRUE.assign(value=["defekt", *TRUE["value"][1:]]))
    told.retry("--missing", told.find("value '(.*)'"))
    is_right(TRUE[1:])
    small = TRUE.assign(value=[-1.0, *TRUE["value"][1:] % 9])
    told = refused(leafcast, small)
    for mark, true in zip(told.find(r"give (\S+) or (\S+)"), (small[1:], small), strict=True):
        told.retry(mark)
        is_right(true)
    odd = TRUE.assign(value=[-29.0, -1, -29, -1, *TRUE["value"][4:]])
    told = refused(leafcast, odd)
    for marks, true in zip(told.find(r"give (.+), or (\S+)"), (odd[4:], odd), strict=True):
        told.retry(marks)
        is_right(true)


@follows("has no coordinates: its header", "a site that --locations does not list")
def test_positions_are_named_or_supplied(leafcast):
    told = refused(leafcast, TRUE.rename(columns={"lat": "a", "lon": "b"}))
    told.retry("--position a,b")
    is_right()
    SITES[:2].to_csv("sites.csv", index=False)
    note(leafcast, "does not list", f"{IMPORT} {LOCATED}")
    SITES.to_csv("sites.csv", index=False)
    assert "does not list" not in told.retry(LOCATED).err
    is_right()


@follows(
    "looks like metres",
    "no coordinate system",
    "cannot be turned into degrees",
    "lies outside {}",
    "takes at most {} columns",
)
def test_metres_get_their_system(leafcast):
    convert = pyproj.Transformer.from_crs(4326, 25833, always_xy=True).transform
    east, north = convert(TRUE["lon"], TRUE["lat"])
    table = UNPLACED.assign(a=east, b=north)
    for wrong in ("", "--crs UTM", '--crs LOCAL_CS["site"]', "--crs EPSG:27700"):
        refused(leafcast, table, "--position=a,b", *wrong.split()).retry("--crs EPSG:25833")
        is_right()
    for columns in ("b,a", "a,b,value"):
        refused(leafcast, table, "--crs=EPSG:25833", "--position", columns).retry("--position a,b")
        is_right()


@follows("which runs from -{} to {}")
def test_swapped_degrees_are_put_in_order(leafcast):
    true = TRUE.assign(lon=TRUE["lon"] + 100)
    table = true.rename(columns={"lat": "a", "lon": "b"})
    refused(leafcast, table, "--position=b,a").retry("--position a,b")
    is_right(true)


@follows("that --locations is joined by", "no one column lists the sites")
def test_the_columns_that_join_two_files_are_named(leafcast):
    SITES.rename(columns={"sensor_id": "nr"}).to_csv("sites.csv", index=False)
    table = UNPLACED.rename(columns={"sensor_id": "Zst"})
    refused(leafcast, table, *LOCATED.split()).retry("--site Zst")
    is_right()
    refused(leafcast, WIDE, *LOCATED.split()).retry("--wide")
    is_right()
    both = SITES.rename(columns={"sensor_id": "nr"}).assign(next=["315", "9041", "2"])
    both.to_csv("sites.csv", index=False)
    refused(leafcast, UNPLACED, *LOCATED.split()).retry("--location-site nr")
    is_right()


@follows("a wide table does not say", "holds the name of a site in")
def test_a_wide_table_gets_its_locations(leafcast):
    SITES.to_csv("sites.csv", index=False)
    SITES.assign(sensor_id=list("abc")).to_csv("others.csv", index=False)
    for options in ([], ["--locations", "others.csv"]):
        refused(leafcast, WIDE, "--wide", *options).retry(LOCATED)
        is_right()


def test_a_file_that_no_option_reaches_is_mended_by_hand(leafcast):
    SITES.rename(columns={"lat": "a", "lon": "b"}).to_csv("sites.csv", index=False)
    told = refused(leafcast, UNPLACED, *LOCATED.split())
    assert told.text.endswith("name them with --position")
    told.retry("--position a,b")
    is_right()
    Path("dates.csv").write_text("date\n08/06/2023\n")
    TRUE.to_csv("in.csv", index=False)
    told = refusal(leafcast, "check in.csv --holidays dates.csv")
    assert told.text.endswith("write dates as 2024-03-31")
    Path("dates.csv").write_text("date\n2023-06-08\n")
    assert "No fault" in told.retry().out


def test_a_command_without_the_readers_options_points_at_import(leafcast):
    TRUE.rename(columns={"value": "Kfz"}).to_csv("in.csv", index=False)
    Path("plan.toml").write_text('strategies = ["batch"]\n[city]\ncounts = "in.csv"\ndays = 1\n')
    told = refusal(leafcast, "simulate plan.toml -o plan --workers 1")
    assert "--value" not in told.text
    told.run("in.csv", "--value Kfz", "-o out.csv")
    shutil.move("out.csv", "in.csv")
    assert "Report" in told.retry().out
