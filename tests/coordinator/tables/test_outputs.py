"""GeoPackage, GeoJSON and xlsx, read back by SQLite, GDAL, json, openpyxl and Leafcast."""

import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout
from coordinator.tables.outputs import workbook
from coordinator.tables.outputs.column_types import typed
from coordinator.tables.outputs.legend import legend
from coordinator.tables.sheet import GEOMETRY
from leafcast import InputError, read_counts, write_table
from tests import samples

TRICKY = ["007", "=1+1", "@a", "+49", "{=A1}", "http://a.example", "<r>a</r>", " a ", "a\nb", "1e5"]
LINE = shapely.LineString([(11, 48), (11.1, 48.1)])
TEXT = st.sampled_from(TRICKY) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0'"), min_size=1
)
TIMES = st.datetimes(datetime(1901, 1, 1), datetime(2200, 1, 1))
CELLS = {
    "sensor_id": (TEXT, "str"),
    "time": (TIMES.map(lambda time: time.replace(microsecond=0)), "datetime64[s]"),
    "value": (st.floats(-1e15, 1e15, allow_subnormal=False), "float64"),
    "lanes": (st.integers(-(10**15) + 1, 10**15 - 1), "Int64"),
    "is_open": (st.booleans(), "boolean"),
}
ROWS = st.lists(st.tuples(*(st.none() | cells for cells, _ in CELLS.values())), max_size=8)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(rows):
    columns = {
        name: pd.Series([row[i] for row in rows], dtype=kind)
        for i, (name, (_, kind)) in enumerate(CELLS.items())
    }
    return pd.DataFrame(columns).assign(lat=48.0, lon=11.0)


def placed(**columns):
    return pd.DataFrame(columns).assign(lat=48.0, lon=11.0)


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def style_of(path):
    [(qml,)] = query(path, "SELECT styleQML FROM layer_styles WHERE useAsDefault")
    return ElementTree.fromstring(qml).find("renderer-v2")


def read(path):
    return Opener(Layout()).sheet(Path(path)).frame


@settings(max_examples=60)
@given(ROWS)
def test_geojson_holds_each_cell_with_its_type(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_table(table_of(rows), f"{folder}/t.geojson")
        features = json.loads(Path(folder, "t.geojson").read_bytes())["features"]
    found = [tuple(each["properties"][name] for name in CELLS) for each in features]
    assert found == [
        (text, time and time.isoformat(), value and pytest.approx(value, rel=1e-14, abs=0), *rest)
        for text, time, value, *rest in rows
    ]


def test_geojson_keeps_names_that_differ_in_case_and_text_that_looks_like_json():
    table = placed(Mean=["[1, 2]"], mean=[np.inf], id=[2**63], tags=[{"é": [1]}], kind=["a"])
    write_table(table.astype({"kind": "category"}), "t.geojson")
    document = json.loads(Path("t.geojson").read_bytes())
    [feature] = document["features"]
    assert "crs" not in document and feature["geometry"]["coordinates"] == [11, 48]
    assert feature["properties"] == {
        "Mean": "[1, 2]",
        "mean": None,
        "id": str(2**63),
        "tags": '{"é": [1]}',
        "kind": "a",
        "lat": 48,
        "lon": 11,
    }


@settings(max_examples=60)
@given(ROWS)
def test_a_geopackage_holds_each_cell_with_its_type(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_table(table_of(rows), f"{folder}/t.gpkg")
        found = query(f"{folder}/t.gpkg", f"SELECT {', '.join(CELLS)} FROM t")
        kinds = dict(query(f"{folder}/t.gpkg", "SELECT name, type FROM pragma_table_info('t')"))
    assert [
        (text, time and datetime.fromisoformat(time), *rest) for text, time, *rest in found
    ] == rows
    assert [kinds[name] for name in CELLS] == ["TEXT", "DATETIME", "REAL", "INTEGER", "BOOLEAN"]


@settings(max_examples=60)
@given(ROWS)
def test_a_workbook_holds_each_cell_with_its_type(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_table(table_of(rows), f"{folder}/t.xlsx")
        header, *body = openpyxl.load_workbook(f"{folder}/t.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == [*CELLS, "lat", "lon"]
    for (text, time, value, *rest), cells in zip(rows, body, strict=True):
        found = [cell.value for cell in cells]
        assert (found[0] and unescape(found[0]), found[1], found[3:5]) == (text, time, rest)
        assert found[2] == (value and pytest.approx(value, rel=1e-15))
        assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


@pytest.mark.parametrize("name", ["counts.gpkg", "counts.xlsx"])
def test_leafcast_reads_its_counts_back(name):
    counts = samples.hourly(len(TRICKY), 2)
    names = counts["sensor_id"].str[1:].astype(int).map(lambda i: TRICKY[i].strip())
    counts = read_counts(counts.assign(sensor_id=names, value=counts["value"] + 1.125))
    write_table(counts, name)
    pd.testing.assert_frame_equal(read_counts(name), counts)


def test_columns_named_like_those_of_a_geopackage_lose_nothing(caplog):
    names = ["fid", "FID_2", "geom", "OGC_FID", "wkb_geometry", "rowid", "Value", "value", 'a"<b']
    write_table(placed(**{name: [i, i] for i, name in enumerate(names)}), "t.gpkg")
    names[6] = "Value_2"
    found = read("t.gpkg").drop(columns=GEOMETRY)
    assert found.to_dict("list") == {name: [i, i] for i, name in enumerate(names)}
    assert "'Value' is 'Value_2'" in caplog.text
    assert style_of("t.gpkg").get("attr") == "value"


@pytest.mark.parametrize(
    ("shapes", "kind"),
    [
        ([LINE, None], "LineString"),
        ([LINE, shapely.MultiLineString([LINE, LINE.reverse()]), None], "MultiLineString"),
        ([shapely.force_3d(LINE, 5)], "LineString"),
        ([LINE.envelope, shapely.MultiPolygon([LINE.envelope])], "MultiPolygon"),
        ([LINE, LINE.centroid], "Unknown"),
        ([None], "Point"),
    ],
)
def test_a_layer_has_the_type_that_holds_all_its_shapes(shapes, kind):
    write_table(pd.DataFrame({"value": 1, "geometry": shapes}), "t.gpkg")
    info = pyogrio.read_info("t.gpkg", "t")
    assert (info["geometry_type"], info["crs"]) == (kind, "EPSG:4326")
    for before, after in zip(shapes, read("t.gpkg")[GEOMETRY], strict=True):
        assert after is None if before is None else after.equals(before)


def test_half_a_position_is_kept():
    write_table(pd.DataFrame({"lat": [48, 49], "lon": [11, np.nan]}), "t.gpkg")
    assert query("t.gpkg", "SELECT lat, geom IS NULL FROM t") == [(48, 0), (49, 1)]


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("Zählung 2024!b.GPKG", "Zählung_2024_b"),
        ("layer_styles.gpkg", "leafcast_layer_styles"),
        ("gpkg.gpkg", "leafcast_gpkg"),
        ("!.gpkg", "leafcast"),
    ],
)
def test_the_layer_is_named_after_the_file(name, layer):
    write_table(placed(value=[1]), name)
    assert query(name, "SELECT table_name FROM gpkg_geometry_columns") == [(layer,)]
    assert query(name, "SELECT f_table_name FROM layer_styles") == [(layer,)]
    assert [each.name for each in Path().iterdir()] == [name]


def test_a_geopackage_that_is_being_edited_is_not_replaced():
    write_table(placed(value=[1]), "t.gpkg")
    with closing(sqlite3.connect("t.gpkg")) as editor:
        editor.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes (a)")
        with pytest.raises(InputError, match="close it"):
            write_table(placed(value=[2]), "t.gpkg")
    write_table(placed(value=[2]), "t.gpkg")
    assert query("t.gpkg", "SELECT value FROM t") == [(2,)]


@given(
    st.lists(st.floats(-1e15, 1e15) | st.integers(0, 3), min_size=1, max_size=60),
    st.sampled_from(["mean", "change"]),
)
def test_every_figure_is_in_a_class(values, name):
    bands = legend(name, pd.Series(values, dtype=float)).bands
    assert bands[0].lower <= min(values) and max(values) <= bands[-1].upper
    assert all(
        a.upper == b.lower < b.upper for a, b in pairwise(bands)
    )  # the first may be one value
    assert len({each.label for each in bands}) == len(bands) <= 6


@pytest.mark.parametrize(
    ("name", "values", "labels"),
    [
        ("mean", np.geomspace(3, 40_000), ["0 to 20", "20 to 100", "100 to 500", "500 to 2,000"]),
        ("mean", np.linspace(1013, 1014.2), ["1,013 to 1,013.2", "1,013.2 to 1,013.4"]),
        ("mean", [0] * 900 + list(range(1, 61)), ["0 to 10", "10 to 20", "20 to 30"]),
        ("mean", [7.5, 7.5], ["7.5"]),
        ("change", np.linspace(-0.3, 0.1), ["-30% to -20%", "-20% to -5%", "-5% to +5%"]),
    ],
)
def test_classes_lie_between_round_numbers(name, values, labels):
    bands = legend(name, pd.Series(values), is_share=name == "change").bands
    assert [each.label for each in bands][: len(labels)] == labels


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.gpkg"])
def test_bytes_are_written_as_hexadecimal(name):
    write_table(placed(value=[1], blob=[b"\xff\xfe"]), name)
    assert read_counts(name)["blob"].tolist() == ["fffe"]


def test_text_becomes_numbers_and_times_only_where_that_is_sure():
    columns = {
        "lanes": (["2", "", "-1"], "i"),
        "width": (["2.5", "3", ""], "f"),
        "lat": (["48.123", "48.124", "48.125"], "f"),
        "seen": (["2024-03-31T02:30:00", "2024-04-01", ""], "M"),
        "zip": (["01067", "10115", ""], "O"),
        "sensor_id": (["1", "2", "3"], "O"),
        "objectId": (["1", "2", "3"], "O"),
        "section": (["1.1", "1.10", "1.2"], "O"),
        "volume": (["1.234", "980", "12.500"], "O"),
        "serial": (["1234567890123456", "1", "2"], "O"),
        "due": (["2024-13-01", "2024-01-01", ""], "O"),
        "zoned": (["2024-01-01T00:00:00Z", "", ""], "O"),
    }
    table = pd.DataFrame({name: cells for name, (cells, _) in columns.items()}, dtype="str")
    kinds = {name: column.dtype.kind for name, column in typed(table)}
    assert kinds == {name: kind for name, (_, kind) in columns.items()}


def test_a_sheet_is_ready_to_read():
    time = pd.Timestamp("2024-06-01 08:15", tz="Europe/Berlin")
    table = placed(name=["'=Long Street"], time=[time], mean=[12345.678], year=[2024], odd=[np.inf])
    write_table(table.assign(serial=2**62 + 1, built=pd.Timestamp("1850-01-02")), "t.xlsx")
    sheet = openpyxl.load_workbook("t.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:I2")
    assert all(cell.font.bold for cell in sheet[1])
    assert [(cell.value, cell.number_format) for cell in sheet[2]] == [
        ("=Long Street", "@"),
        (datetime(2024, 6, 1, 8, 15), "yyyy-mm-dd hh:mm"),
        (12345.678, "#,##0.0"),
        (2024, "0"),
        ("inf", "0"),
        (48, "0"),
        (11, "0"),
        (str(2**62 + 1), "@"),
        ("1850-01-02", "@"),
    ]
    assert sheet.column_dimensions["B"].width > len("2024-06-01 08:15")


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("t.xlsx", lambda: placed(value=np.zeros(workbook.MAX_ROWS)), "1,048,575 rows"),
        ("t.xlsx", lambda: pd.DataFrame(np.zeros((1, 16_385))), "16,384 columns"),
        ("t.xlsx", lambda: placed(note=["a" * 32_768]), "'note' has one of 32,768"),
        ("t.xlsx", lambda: placed(note=["🚲" * 16_384]), "'note' has one of 32,768"),
        ("t.xlsx", lambda: placed(**{"a" * 32_768: [1]}), "32,767 characters"),
        ("t.gpkg", lambda: placed(**{f"c{i}": [1] for i in range(1999)}), "1,998 columns"),
        ("t.gpkg", lambda: placed(note=["a\0b"]), "null character"),
        ("t.gpkg", lambda: pd.DataFrame({"value": [1]}), "no place"),
        ("t.geojson", lambda: placed(note=["a\0b"]), "null character"),
        ("t.geojson", lambda: pd.DataFrame({"value": [1]}), "no place"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_whole(name, table, words):
    Path(name).write_text("old")
    with pytest.raises(InputError, match=f"{words}.*[.]csv"):
        write_table(table(), name)
    assert [each.read_text() for each in Path().iterdir()] == ["old"]


def test_what_just_fits_is_written():
    write_table(placed(note=["a" * 32_767]), "t.xlsx")
    assert len(openpyxl.load_workbook("t.xlsx").active["A2"].value) == 32_767
    write_table(placed(**{f"c{i}": [i] for i in range(1998)}), "t.gpkg")
    assert query("t.gpkg", "SELECT c1997 FROM t") == [(1997,)]


def test_shapes_in_metres_and_an_unknown_figure_are_refused():
    with pytest.raises(InputError, match="EPSG:4326"):
        write_table(pd.DataFrame({"geometry": [shapely.Point(390_000, 5_820_000)]}), "t.gpkg")
    with pytest.raises(InputError, match="no column 'speed'"):
        write_table(placed(value=[1]), "t.gpkg", "speed")
