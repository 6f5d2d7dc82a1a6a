"""Rows that share a position or a time: directions, copies and surveys."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.layout import Layout
from tests.coordinator.tables.published import assert_same, clean, read

ROADS = pd.DataFrame({"lat": 52.5 + np.arange(10) / 100, "lon": 13.4})
BOTH_WAYS = pd.concat([ROADS.assign(value=300), ROADS.assign(value=500)], ignore_index=True)


@pytest.mark.parametrize(
    "table",
    [
        BOTH_WAYS,
        BOTH_WAYS.assign(site=BOTH_WAYS.index % 10),
        BOTH_WAYS.assign(site=BOTH_WAYS.index),
        BOTH_WAYS.assign(value=400),
        BOTH_WAYS.assign(year=2020 + BOTH_WAYS.index % 2, row=BOTH_WAYS.index),
    ],
    ids=["no site", "one site", "two sites", "halved", "other columns"],
)
def test_a_row_for_each_direction_is_asked_about(table):
    with pytest.raises(InputError, match=r"100% of the positions have 2 rows each; give --sum"):
        read(table)
    assert read(table, sum=True)["value"].tolist() == [800] * 10
    assert read(read(table, mean=True))["value"].tolist() == [400] * 10


def test_over_half_of_the_positions_must_agree():
    with pytest.raises(InputError, match="60% of the positions"):
        read(BOTH_WAYS.head(16))
    assert read("in.csv", sum=True)["value"].tolist() == [800] * 6 + [300] * 4
    assert len(read(BOTH_WAYS.head(15))) == 15
    uneven = ROADS.loc[ROADS.index.repeat(ROADS.index % 4 + 1)]
    assert len(read(uneven.assign(value=np.arange(23) + 100))) == 23


def test_rows_that_a_year_a_date_or_a_covariate_tells_apart_are_kept():
    second = BOTH_WAYS.index >= 10
    assert len(read(BOTH_WAYS.assign(year=2020 + second))) == 20
    assert len(read(BOTH_WAYS.assign(Stand=np.where(second, "2021-05-04", "2019-09-10")))) == 20
    assert len(read_counts([BOTH_WAYS.assign(side=second * 1)], None, ["side"])) == 20
    assert len(read(clean(), time="none")) == len(clean())


def test_directions_are_added_up_but_years_are_not():
    table = pd.concat([BOTH_WAYS.assign(year=year) for year in (2021, 2022)])
    with pytest.raises(InputError, match="2 rows each"):
        read(table)
    assert read(table, sum=True)["value"].tolist() == [800] * 20


def test_two_sites_at_a_position_make_no_sum_if_one_is_empty():
    table = BOTH_WAYS.assign(
        site=BOTH_WAYS.index, value=BOTH_WAYS["value"].mask(lambda v: v.index == 0)
    )
    assert read(table, sum=True)["value"].tolist() == [800] * 9


def test_an_exact_repeat_counts_once_whatever_its_row_number():
    true = clean()
    table = pd.concat([true, true.head(100)], ignore_index=True).reset_index(names="_id")
    for options in ({}, {"sum": True}):
        assert_same(read(table, **options), true)


def test_unlabelled_directions_that_happen_to_agree_are_both_added():
    one = clean(start="2023-10-28")
    other = one.assign(value=one["value"].where(one.index % 3 == 0, 70))
    true = one.assign(value=one["value"] + other["value"])
    assert_same(read(pd.concat([one, other]), sum=True), true)
    assert_same(read_counts([Path("in.csv")] * 2, Layout(sum=True)), true)


def test_the_hour_that_repeats_counts_once_in_files_that_overlap():
    true = clean(start="2023-10-28")
    read(true)
    assert_same(read_counts([Path("in.csv")] * 2), true)


@pytest.mark.parametrize("column", ["year", "Any", "évszám"])
def test_years_are_never_added_to_each_other(column):
    sites = ROADS.assign(site=ROADS.index, value=300)
    years = pd.concat([sites.assign(**{column: 2020 + i}, note="abc"[i]) for i in range(3)])
    for options in ({}, {"sum": True}):
        assert read(years, **options)["value"].tolist() == [300] * 30
    ways = pd.concat([years.assign(direction=way) for way in "NS"])
    assert read(ways, sum=True)["value"].tolist() == [600] * 30


def test_directions_that_were_counted_in_two_years_are_added():
    second = BOTH_WAYS.index >= 10
    table = BOTH_WAYS.assign(year=2020 + second, direction=np.where(second, "S", "N"))
    assert read(table, sum=True)["value"].tolist() == [800] * 10


def test_a_file_for_each_year_is_not_added_to_the_others():
    table = BOTH_WAYS.assign(direction=np.where(BOTH_WAYS.index >= 10, "S", "N"))
    assert read_counts([table, table], Layout(sum=True))["value"].tolist() == [800] * 20


def test_a_file_for_each_direction():
    one = clean()
    other = one.assign(value=one["value"].where(one.index % 9 == 0, 70))
    with pytest.raises(InputError, match="in several files; give --sum"):
        read_counts([one, other])
    true = one.assign(value=one["value"] + other["value"])
    assert_same(read_counts([one, other], Layout(sum=True)), true)


def test_a_direction_that_was_counted_twice_is_averaged_before_the_sum():
    one = clean()
    again = one[:20].assign(direction="N", value=one["value"] + 10)
    table = pd.concat([one.assign(direction="N"), one.assign(direction="S"), again])
    assert_same(read(table, sum=True), one.assign(value=2 * one["value"] + 5 * (one.index < 20)))
    lanes = pd.concat([table[:-20], one[:72].assign(direction="N", value=7)])
    assert_same(read(lanes, sum=True), one.assign(value=2 * one["value"] + 7 * (one.index < 72)))
