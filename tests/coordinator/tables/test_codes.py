import csv
import io

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.tables.codes import coded_together, holds, spelt_out
from coordinator.tables.counts.parts import places_of, repeated_rows
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.formats.delimited import read_delimited

CELLS = ["a", "b c", " 7", "", "1,5", 'an "x"', "two\nlines", "ü", "NA"]


def test_rows_are_numbered_as_they_appear_whatever_the_categories(rng):
    plain = pd.DataFrame(
        {name: rng.choice(CELLS[:size], 300) for name, size in (("a", 6), ("b", 3))}
    )
    kinds = pd.CategoricalDtype(rng.permutation(CELLS))
    numbers = {}
    expected = [numbers.setdefault(row, len(numbers)) for row in plain.itertuples(False)]
    for table in (plain, plain.astype(kinds)):
        codes, first = coded_together(table)
        assert codes.tolist() == expected
        assert first.tolist() == [expected.index(each) for each in range(len(numbers))]
        assert spelt_out(table["a"]).tolist() == plain["a"].tolist()
        assert holds(table["a"], lambda text: text == "").tolist() == (plain["a"] == "").tolist()


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_a_file_has_the_cells_and_row_numbers_that_pythons_reader_finds(rng, coded, is_ragged):
    rows = [["1", *rng.choice(CELLS, 3)] if rng.random() < 0.9 else [] for _ in range(80)]
    rows[-1] = ["2", "x"] if is_ragged else ["2", "x", "", ""]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=str(rng.choice(["\n", "\r\n"])))
    writer.writerows([["A title\nin two lines"], [], ["lat", "lon", "value", "note"], *rows])
    data = text.getvalue().encode(str(rng.choice(["utf-8", "utf-8-sig"])))
    sheet = read_delimited("file", data, ["lat"], coded=coded)
    found = sheet.as_given(sheet.columns)
    assert set(map(str, found.dtypes)) == {"str"}
    assert dict(zip(found.index, found.to_numpy().tolist(), strict=True)) == {
        number: [*row, "", ""][:4] for number, row in enumerate(rows, 4) if row
    }


def test_a_quote_that_opens_the_last_cell_of_a_row_must_close():
    with pytest.raises(InputError, match="row 3: a quote is never closed"):
        read_delimited("file", b'lat,note\n1,a\n2,"b ""c""\n3,d\n', ["lat"])


def counts_with_repeats(rng, rows=400):
    site = rng.integers(8, size=rows)
    seconds = rng.integers(60, size=rows) * 3600 + rng.integers(2, size=rows)
    return pd.DataFrame(
        {
            "sensor_id": site.astype(str),
            "lat": 50.0 + site // 2 + (rng.random(rows) < 0.05),
            "lon": 10.0,
            "time": seconds.astype("datetime64[s]"),
        }
    )


def test_repeats_are_those_that_pandas_finds(rng):
    counts = counts_with_repeats(rng)
    for table in (counts, pd.concat([counts, counts.iloc[[0] * 255]])):
        for keys in (["sensor_id", "time"], ["lat", "lon", "time"], ["sensor_id"]):
            assert np.array_equal(repeated_rows(table[keys]), table.duplicated(keys, keep=False))


def test_places_are_found_where_sites_share_one_or_move(rng):
    counts = counts_with_repeats(rng)
    first, sizes = places_of(counts)
    assert first.tolist() == counts.drop_duplicates(["lat", "lon"]).index.tolist()
    assert sizes.tolist() == counts.groupby("lat", sort=False).size().tolist()


def test_counts_come_as_text_though_they_were_read_as_codes(tmp_path):
    times = pd.date_range("2024-03-01", periods=9, freq="h")
    rows = {"sensor_id": "007", "lat": 50, "lon": 10, "time": times, "value": 3, "note": " dry"}
    pd.DataFrame(rows).to_csv(tmp_path / "counts.csv", index=False)
    found = read_counts([tmp_path / "counts.csv"])[["sensor_id", "note"]]
    assert found.equals(pd.DataFrame({"sensor_id": ["007"] * 9, "note": " dry"}))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_ragged_file_keeps_every_row_with_any_line_end(end, tmp_path):
    rows = [f"{'x' * (i % 2)},48.{i + 1},11.1,{i}" for i in range(9)]
    lines = ["Counts", "", "note,lat,lon,value", *rows, "Source: city"]
    (tmp_path / "counts.csv").write_bytes(end.join(lines).encode())
    assert read_counts([tmp_path / "counts.csv"])["value"].tolist() == list(range(9))
