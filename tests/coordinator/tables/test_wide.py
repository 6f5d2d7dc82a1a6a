"""A column for each site, and workbooks as people lay them out."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from coordinator.errors import InputError
from tests.coordinator.tables.published import SITES, assert_same, clean, read, with_columns

TRUE = clean()
WIDE = TRUE.pivot(index="time", columns="sensor_id", values="value").astype(int)
NAMES = {"2": "Quality Street", "315": "Dock Road 2", "9041": "Ring (West)"}


def read_wide(table, sites=SITES, **options):
    sites.to_csv("sites.csv", index=False)
    table = table.reset_index() if isinstance(table, pd.DataFrame) else table
    return read(table, wide=True, locations="sites.csv", **options)


def headed(form):
    return WIDE.rename(columns=lambda site: form.format(int(site), NAMES[site]))


@pytest.mark.parametrize(
    "form",
    ["compteur_{}", "Z{:05}", "{} ({})", "{1} ({0})", "{}\n01.04.2015", "[{}] {}", "{1} {0}"],
)
@pytest.mark.parametrize("status", [None, "{}-status", "Qualität {}"])
def test_headers_that_wrap_the_site(form, status, caplog):
    table = headed(form).join(headed(status) * 0) if status else headed(form)
    assert_same(read_wide(table), TRUE)
    assert ("left out 3 status columns" in caplog.text) == bool(status)


def test_headers_that_wrap_a_name_in_a_column_of_any_title():
    sites = SITES.assign(lanes=2, Standort=SITES["sensor_id"].map(NAMES)).drop(columns="sensor_id")
    found = read_wide(headed("Bikes at {1} [1/h]"), sites)
    assert_same(found, TRUE.assign(sensor_id=TRUE["sensor_id"].map(NAMES)))


def test_a_number_in_an_unlisted_site_s_name_is_no_site(caplog):
    assert_same(read_wide(headed("{} ({})").assign(**{"77 (Gate 2)": 1})), TRUE)
    assert "1 of 4 columns with no location (77 (Gate 2))" in caplog.text
    assert_same(read_wide(WIDE.assign(**{"315 (new)": 1})), TRUE)


def test_a_column_for_each_direction_is_asked_about():
    table = headed("site {} in").join(headed("site {} out") * 2)
    with pytest.raises(InputError, match=r"--where part=in, or .*--sum"):
        read_wide(table)
    assert_same(read_wide(table, where="part=in"), TRUE)
    assert_same(read_wide(table, sum=True), TRUE.assign(value=3 * TRUE["value"]))
    with pytest.raises(InputError, match="--where part=total"):
        read_wide(table.join(headed("site {} total") * 3), sum=True)


def test_totals_below_and_between_the_rows(caplog):
    table = WIDE.set_axis(WIDE.index.strftime("%d.%m.%Y %H:%M"))
    totals = [
        table.agg([how]).set_axis([label])
        for how, label in (("sum", "Summe"), ("mean", "Ø Mittel"))
    ]
    table = pd.concat([table[:24], totals[0], table[24:], *totals]).rename_axis("Zählzeit")
    assert_same(read_wide(table), TRUE)
    assert "3 rows with a total or a note (row 26, 75, 76)" in caplog.text


def test_a_column_without_a_label_may_be_the_total():
    table = headed("{} bikes").mul(3).join([headed("{} bikes IN"), headed("{} bikes OUT") * 2])
    with pytest.raises(InputError, match="part 'none' looks like a total"):
        read_wide(table, sum=True)


def test_two_columns_with_one_header_are_parts():
    table = pd.concat([WIDE, WIDE], axis=1).rename_axis(columns=None) * ([1] * 3 + [2] * 3)
    assert_same(read_wide(table, sum=True), TRUE.assign(value=3 * TRUE["value"]))


def test_a_header_that_holds_two_sites_is_not_guessed():
    table = WIDE.set_axis(["Route 315 (2)", "Route 9041 (315)", "Route 2 (9041)"], axis=1)
    with pytest.raises(InputError, match="may name the site 315 or 2"):
        read_wide(table)


def test_a_row_of_descriptions_under_the_header():
    table = pd.concat([pd.DataFrame([NAMES], ["Title"]), WIDE]).rename_axis("Date")
    assert_same(read_wide(table), TRUE)


def test_merged_cells_saved_as_text():
    table = with_columns(TRUE, date="%Y-%m-%d", hour="%H").astype("str")
    table.loc[table["hour"] != "00", "date"] = ""
    table.loc[table["sensor_id"].duplicated(), ["sensor_id", "lat", "lon"]] = ""
    assert_same(read(table), TRUE)


@pytest.mark.parametrize(
    ("titles", "span", "minutes"),
    [
        (sorted(f"H{i}" for i in range(1, 25)), "H1:H9", lambda number: 60 * (number - 1)),
        ([f"V{i:02}" for i in range(96)], "V28:V75", lambda number: 15 * number),
        ([f"R{r}H{i:02}" for r in "12" for i in range(24)], "R2H00:R2H23", lambda n: 60 * n),
    ],
)
def test_numbered_columns_of_a_day_go_by_their_number(titles, span, minutes):
    cells = {name: int(re.search(r"\d+$", name)[0]) for name in titles}
    found = read(SITES.head(1).assign(date="2023-06-07", **cells), intervals=span)
    assert (found["time"].dt.hour * 60 + found["time"].dt.minute == minutes(found["value"])).all()
    part = {f"V{i}": 1 for i in range(28, 76)}
    with pytest.raises(InputError, match="only part of a day"):
        read(SITES.assign(date="2023-06-07", **part), intervals="V28:V75")


def test_as_many_columns_as_are_allowed():
    sites = pd.DataFrame({"id": range(19_999), "lat": 52.5, "lon": 13.4})
    rows = [["t", *(f"c_{i}" for i in sites["id"])]]
    rows += [[f"2023-06-07 0{hour}:00", *(sites["id"] + hour)] for hour in range(3)]
    Path("in.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    found = read_wide("in.csv", sites)
    assert len(found) == 59_997
    assert (found["value"] == found["sensor_id"].astype(int) + found["time"].dt.hour).all()


def test_merged_cells_hold_for_each_of_their_rows():
    TRUE.set_index(["sensor_id", "lat", "lon", "time"]).to_excel("in.xlsx", startrow=2)
    book = openpyxl.load_workbook("in.xlsx")
    for row, text in ((1, "Counts of June"), (book.active.max_row + 1, "Source: the city")):
        book.active.cell(row, 1, text)
        book.active.merge_cells(start_row=row, end_row=row, start_column=1, end_column=5)
    book.save("in.xlsx")
    assert_same(read("in.xlsx"), TRUE)


def test_a_header_of_two_rows():
    pd.concat({"in": WIDE, "out": 2 * WIDE}, axis=1).swaplevel(axis=1).sort_index(axis=1).to_excel(
        "in.xlsx"
    )
    assert_same(read_wide("in.xlsx", sum=True), TRUE.assign(value=3 * TRUE["value"]))
    book = openpyxl.Workbook()
    for row in (["site", "Position", None, "value"], [None, "lat", "lon"], ["a", 52.5, 13.4, 7]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:D2"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    assert read("in.xlsx").to_numpy().tolist() == [["a", 52.5, 13.4, 7]]


def test_merged_cells_in_open_document():
    def cell(text, rows=1):
        return (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{rows}">'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    rows = [
        "".join(map(cell, ["lat", "lon", "time", "value"])),
        cell(52.5, 2) + cell(13.4, 2) + cell("2023-06-07 08:00") + cell(80),
        '<table:covered-table-cell table:number-columns-repeated="2"/>'
        + cell("2023-06-07 09:00")
        + cell(90),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("in.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            + '<table:table table:name="a">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read("in.ods")[["lat", "value"]].to_numpy().tolist() == [[52.5, 80], [52.5, 90]]


def test_counts_and_locations_on_two_sheets_of_one_workbook():
    with pd.ExcelWriter("in.xlsx") as book:
        SITES.head(1).to_excel(book, sheet_name="Planned", index=False)
        SITES.to_excel(book, sheet_name="Sites", index=False)
        WIDE.to_excel(book, sheet_name="2023")
    options = {"wide": True, "locations": "in.xlsx", "sheet": "2023"}
    with pytest.raises(InputError, match="--location-sheet"):
        read("in.xlsx", **options)
    assert_same(read("in.xlsx", location_sheet="Sites", **options), TRUE)
