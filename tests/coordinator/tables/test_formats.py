"""However a file was saved, it gives the clean file's result."""

import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyogrio
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from coordinator.errors import InputError
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.formats import archives
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.writing import write_table

CLEAN = """\
sensor_id,lat,lon,time,value
007,52.52,13.405,2024-03-13T08:00:00,1234.5
Straße,52.4875,13.25,2024-03-02T17:00:00,87
"""
EXPECTED = pd.DataFrame(
    {
        "sensor_id": ["007", "Straße"],
        "lat": [52.52, 52.4875],
        "lon": [13.405, 13.25],
        "time": pd.to_datetime(["2024-03-13 08:00", "2024-03-02 17:00"]).as_unit("s"),
        "value": [1234.5, 87],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, name="counts.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_counts([Path(name)], Layout(**options))


def assert_clean(table):
    pd.testing.assert_frame_equal(table[list(EXPECTED)], EXPECTED, rtol=0, atol=1e-6)


def with_times(first, second, header="time"):
    return (
        CLEAN.replace("time", header)
        .replace("2024-03-13T08:00:00", first)
        .replace("2024-03-02T17:00:00", second)
    )


def with_positions(header, first, second):
    return (
        CLEAN.replace("lat,lon", header)
        .replace("52.52,13.405", first)
        .replace("52.4875,13.25", second)
    )


SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "german": GERMAN,
    "german thousands": GERMAN.replace("1234", "1.234"),
    "french thousands": GERMAN.replace("1234", "1\u202f234"),
    "full width": CLEAN.replace("1234.5", "１２３４．５").replace("52.52", "５２．５２"),
    "swiss thousands": CLEAN.replace("1234", "1'234"),
    "english thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=;\n" + GERMAN,
    "title": 'Counts, 2024\nExported:,"1 May",,,\n\n' + CLEAN,
    "empty rows and columns": "\n" + CLEAN.replace("\n", ",,\n,,,,,,\n\n"),
    "footer": CLEAN + "Total,,,,1321.5\nSource: the city\n",
    "header again": CLEAN.replace("Straße", CLEAN.splitlines()[0] + "\nStraße"),
    "spaces": CLEAN.replace(",", " , "),
    "header names": CLEAN.replace(
        "sensor_id,lat,lon,time,value", " Sensor ID,LATITUDE (deg),Lng,Timestamp,Value "
    ),
    "one position": with_positions("geo_point_2d", '"52.52, 13.405"', '"(52.4875,13.25)"'),
    "wkt": with_positions(
        "WKT", "POINT (13.405 52.52)", '"LINESTRING (13.24 52.4875, 13.241 52.4875, 13.26 52.4875)"'
    ),
    "x and y": with_positions("X,Y", "13.405,52.52", "13.25,52.4875"),
    "degree signs": with_positions("lat,lon", "52.52° N,13.405°E", "52°29'15''N,13°15' E"),
    "day first": with_times("13/03/2024 08:00", "2/3/2024 17:00"),
    "month first": with_times("3/13/24 8:00 AM", "3/2/24 5:00:00 PM"),
    "month names": with_times("13 Mar 2024 08:00", '"March 2, 2024 17:00"'),
    "offsets": with_times("2024-03-13T07:00:00Z", "2024-03-02 17:00:00+01:00"),
    "unix time": with_times("1710313200", "1709395200"),
    "spreadsheet days": with_times("45364.3333333333", "45353.7083333333"),
    "date and hour": with_times("13.03.2024,8", "02.03.2024,17", "Date,Hour"),
    "spans": with_times("2024-03-13 08:00-09:00", "2024-03-02 17:00 - 18:00"),
    "compact": with_times("2024031308", "202403021700"),
    "zone name": with_times("2024-03-13 08:00 CET", "2024-03-02 18:00 CEST"),
    "utc column": with_times("2024-03-13 07:00", "2024-03-02 16:00", "timestamp_utc"),
    "parts of a date": with_times("2024,3,13,8", "2024,3,2,17", "year,month,day,hour"),
    "date and span": with_times("20240313,08:00-09:00", "20240302,17:00-18:00", "date,time"),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(form):
    assert_clean(read(SAVED[form]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_asked_for_and_then_read(encoding):
    with pytest.raises(InputError, match=r"--encoding, such as cp1252 or utf-16$"):
        read(CLEAN.encode(encoding))
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


def test_a_workbook_with_a_title_and_a_sheet_of_notes():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Counts"], [], list(EXPECTED), *EXPECTED.to_numpy().tolist()):
        sheet.append(row)
    book.save("counts.xlsx")
    assert_clean(read_counts([Path("counts.xlsx")]))
    book.copy_worksheet(sheet)
    book.save("counts.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        read_counts([Path("counts.xlsx")])
    assert_clean(read_counts([Path("counts.xlsx")], Layout(sheet="Data")))


@pytest.mark.parametrize(
    "name", ["out.csv", "out.csv.gz", "out.parquet", "out.geojson", "new!/out!.gpkg"]
)
def test_what_is_written_reads_back(name):
    write_table(EXPECTED, Path(name))
    assert_clean(read_counts([Path(name)]))


def test_several_files_and_archives():
    header, first, second = CLEAN.splitlines(keepends=True)
    Path("a.csv.gz").write_bytes(gzip.compress((header + first).encode()))
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.writestr("../data/b.csv", (header + second).replace(",", ";"))
        archive.writestr("readme.txt", "Licence")
        archive.writestr("__MACOSX/._b.csv", b"\0\5")
    assert_clean(read_counts([Path("a.csv.gz"), Path("b.zip")]))
    assert not Path("../data").exists()


def test_projected_positions_need_their_system():
    east, north = pyproj.Transformer.from_crs(4326, 25833, always_xy=True).transform(
        EXPECTED["lon"], EXPECTED["lat"]
    )
    text = with_positions("x,y", f"{east[0]},{north[0]}", f"{east[1]},{north[1]}")
    with pytest.raises(InputError, match="--crs"):
        read(text)
    with pytest.raises(InputError, match="lies outside"):
        read(text.replace("x,y", "a,b"), crs="EPSG:25833", position="b,a")
    assert_clean(read(text, crs="EPSG:25833"))
    table = EXPECTED.drop(columns=["lat", "lon"]).astype({"time": str})
    points = shapely.to_wkb(shapely.points(east, north))
    for name in ("counts.gpkg", "counts.shp", "counts.geojson"):
        fields = [table[each].to_numpy(object if each != "value" else float) for each in table]
        pyogrio.raw.write(
            name, points, fields, list(table), geometry_type="Point", crs="EPSG:25833"
        )
        assert_clean(read_counts([Path(name)]))


def test_positions_in_a_second_file(caplog):
    Path("sites.csv").write_text("code;Breite;Länge\n7;52,52;13,405\nStraße;52,4875;13,25\n")
    counts = EXPECTED.drop(columns=["lat", "lon"]).to_csv(index=False) + "gone,2024-03-02,5\n"
    assert_clean(read(counts, locations=Path("sites.csv")))
    assert "1 row with a site that --locations does not list (row 4)" in caplog.text


@given(
    st.lists(
        st.text("=+-@'\"\t ,;\nabé01", min_size=1).filter(lambda text: text.strip() == text),
        min_size=1,
        max_size=5,
    )
)
def test_text_stays_text_in_a_spreadsheet(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    write_table(pd.DataFrame({"n": 1, "=note": notes}), path)
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)["'=note"]
    for cell, note in zip(cells, notes, strict=True):
        assert cell in (note, "'" + note)
        assert cell[0] not in "=@" and not (cell[0] in "+-" and set(cell) & set("abé=@"))


def test_three_decimals_are_written_so_that_they_read_back():
    write_table(EXPECTED.assign(value=[1.234, 87]), Path("out.csv"))
    assert read_counts([Path("out.csv")])["value"].tolist() == [1.234, 87]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("wide.csv", b"a," * 30_000 + b"\n1\n", "20,000 columns"),
        ("bomb.csv.gz", gzip.compress(bytes(2**27), 6), "limit"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-20], "damaged"),
        ("cut.zip", b"PK\3\4", "damaged"),
        ("cut.xlsx", b"PK\3\4", "damaged"),
        ("cut.parquet", b"PAR1", "damaged"),
        ("deep.geojson", b"[" * 200_000, "nests too deeply"),
        ("list.geojson", b"[1]", "FeatureCollection"),
        (
            "odd.geojson",
            json.dumps({"type": "FeatureCollection", "features": [3]}).encode(),
            "row 1",
        ),
        ("link.gpkg", b"<OGRVRTDataSource></OGRVRTDataSource>", "damaged"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_files_past_a_limit_or_damaged_are_refused(name, content, words):
    with pytest.raises(InputError, match=words):
        read(content, name)


def test_a_file_past_the_size_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(archives.MAX_BYTES + 1)
    with pytest.raises(InputError, match="2 GB"):
        read_counts([Path("huge.csv")])
