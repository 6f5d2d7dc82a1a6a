"""annual, check and compare, on generated counts with known answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.model.training import train
from leafcast import annual, check, compare
from tests import samples

DAY = pd.Timedelta(days=1)
BEFORE, AFTER = "2025-07-01:2025-07-28", "2025-10-06:2025-11-02"


def changed(counts, site, first, last, change):
    rows = (counts["sensor_id"] == site) & counts["time"].between(first, last, "left")
    return counts.assign(value=counts["value"].mask(rows, np.round(change(counts["value"]))))


def aashto(counts):
    days = counts.groupby(["sensor_id", counts["time"].dt.normalize()])["value"].sum().unstack(0)
    cells = days.groupby([days.index.day_of_week, days.index.month]).mean()
    return cells.groupby(level=0).mean()


@pytest.fixture(scope="module")
def year():
    counts = samples.yearly(sites=16)
    return counts[counts["time"].dt.year == 2026]


def test_permanent_sites_get_the_average_of_averages_and_missing_months_are_named(year, caplog):
    counts = year[(year["sensor_id"] != "S0003") | ~year["time"].dt.month.isin([2, 7])]
    table, weekdays = annual(counts).set_index("sensor_id"), aashto(counts)
    np.testing.assert_allclose(table["value"], weekdays.mean(), rtol=1e-4)
    np.testing.assert_allclose(table["weekday_average"], weekdays[:5].mean(), rtol=1e-4)
    np.testing.assert_allclose(table["sunday"], weekdays.iloc[6], rtol=1e-4)
    assert table["missing_months"][table["missing_months"] != ""].to_dict() == {"S0003": "Feb Jul"}
    assert "S0003 (Feb Jul)" in caplog.text
    assert table["lower"]["S0003"] < aashto(year).mean()["S0003"] < table["upper"]["S0003"]


@pytest.mark.parametrize("first", ["2026-02-10", "2026-07-14", "2025-07-15"])
def test_two_days_are_factored_even_from_another_year(year, first):
    counts, short = samples.yearly(sites=16), ["S0005", "S0007", "S0009"]
    counted = counts[
        counts["sensor_id"].isin(short)
        & counts["time"].between(first, pd.Timestamp(first) + 2 * DAY, "left")
    ]
    table = (
        annual(pd.concat([year[~year["sensor_id"].isin(short)], counted]))
        .set_index("sensor_id")
        .loc[short]
    )
    true, unfactored = aashto(year).mean()[short], counted.groupby("sensor_id")["value"].sum() / 2
    assert (table["value"] / true - 1).abs().max() < 0.3 < (unfactored / true - 1).abs().min()
    assert true.between(table["lower"], table["upper"]).all()
    assert set(table["method"]) == {"factored"}


@pytest.mark.parametrize(("days", "method"), [(2, "unfactored"), (40, "partial")])
def test_with_no_whole_year_it_gives_what_was_counted_and_says_so(days, method, caplog):
    counts = samples.until(samples.hourly(days=70, minutes=15), days)
    table = annual(counts).set_index("sensor_id")
    np.testing.assert_allclose(
        table["value"], 96 * counts.groupby("sensor_id")["value"].mean(), rtol=0.03
    )
    assert (set(table["method"]), "no site has 8 months" in caplog.text) == ({method}, True)
    assert (table["upper"] > 1.25 * table["value"]).all()
    assert table["peak_hour"].str[:2].astype(int).isin([7, 8, 9, 14, 15, 16, 17]).all()
    assert (table["peak_hour_value"] / table["weekday_average"]).between(0.07, 0.13).all()


def test_train_takes_the_annual_table(leafcast, year):
    year.to_csv("counts.csv", index=False)
    assert "2026-01-01 to 2026-12-31" in leafcast("annual counts.csv --year 2026 -o annual.csv").out
    assert (
        "16 sites, with road_class" in leafcast("train annual.csv --covariate road_class -o m").out
    )
    leafcast("annual annual.csv -o again.csv", code=2).refused("no time series")
    leafcast("annual counts.csv --year 2020 -o old.csv", code=2).refused("2020", "2026")


@pytest.fixture(scope="module")
def faulty():
    counts = samples.hourly(days=120)
    for site, last, change in (
        ("S0001", "2025-07-20", lambda value: 212 + 0 * value),
        ("S0002", "2026", lambda value: value / 2),
        ("S0003", "2026", lambda value: value * 3),
        ("S0004", "2025-07-10", lambda value: value * 0),
    ):
        counts = changed(counts, site, "2025-07-07", last, change)
    counts = changed(
        counts, "S0006", "2025-08-01", "2025-08-06", lambda value: value * 40
    )  # a festival
    return counts[
        (counts["sensor_id"] != "S0005")
        | ~counts["time"].between("2025-07-07", "2025-07-09", "left")
    ]


def test_each_fault_is_found_on_its_day_and_nothing_else(faulty):
    faults = check(faulty)
    assert faults["kind"].tolist() == ["stuck", "step", "step", "outage", "outage"]
    assert faults["sensor_id"].tolist() == [f"S000{i}" for i in range(1, 6)]
    assert set(faults["start"]) == {pd.Timestamp("2025-07-07")}
    assert (faults["stuck_at"][0], faults["days"][[0, 3, 4]].tolist()) == (212, [13, 3, 2])
    np.testing.assert_allclose(faults["change"][1:3], [-0.5, 2], rtol=0.1)


def test_clean_seasons_and_a_change_of_the_whole_city_are_no_faults():
    counts = samples.yearly()
    assert check(
        counts.assign(value=counts["value"] // (1 + (counts["time"] > "2026-03-15")))
    ).empty


def test_train_leaves_out_what_is_broken_and_takes_a_step_for_the_new_level(faulty, caplog):
    model = train(samples.until(faulty, 75))
    assert all(
        words in caplog.text for words in ("stuck counter", "dead counter", "2 sites stepped")
    )
    later = faulty[faulty["time"].between("2025-07-21", "2025-07-28")]
    ratio = (
        model.predict(later)["mean"].groupby(later["sensor_id"]).sum()
        / later.groupby("sensor_id")["value"].sum()
    )
    np.testing.assert_allclose(ratio, 1, atol=0.08)


def test_a_festival_is_not_clipped_away(faulty, caplog):
    counts = faulty[faulty["time"].dt.month == 8]
    value = annual(counts).set_index("sensor_id")["value"]["S0006"]
    assert value == pytest.approx(aashto(counts).mean()["S0006"], rel=1e-3)
    train(faulty)
    assert "times as far out" not in caplog.text


def test_check_writes_its_table_and_a_page_with_a_plot_for_each_site(leafcast, faulty, browse):
    faulty.replace({"S0001": "<script>alert(1)</script>"}).to_csv("counts.csv", index=False)
    assert "5 of 24 sites have faults" in leafcast("check counts.csv -o out").out
    assert list(pd.read_csv("out/faults.csv"))[:4] == ["sensor_id", "kind", "start", "end"]
    assert browse(Path("out/report.html")).locator("img").count() == 5


def test_a_change_is_found_net_of_the_season():
    counts = samples.hourly(days=200)
    counts = counts.assign(
        value=(counts["value"] * np.where(counts["time"] > "2025-09", 0.6, 1)).round()
    )
    counts = changed(counts, "S0002", "2025-09-15", "2026", lambda value: 0.8 * value)
    treated, other = compare(counts, BEFORE, AFTER, ["S0002", "S0005"]).itertuples()
    assert (treated.change, treated.raw_change) == pytest.approx((-0.2, -0.52), abs=0.03)
    assert treated.lower < -0.2 < treated.upper < 0
    assert other.lower < 0 < other.upper


def test_with_no_change_nine_intervals_in_ten_hold_zero():
    counts, rng = samples.hourly(sites=120, days=200), np.random.default_rng(0)
    drift = rng.lognormal(0, 0.06, 120)[counts["sensor_id"].str[1:].astype(int)]
    counts = counts.assign(
        value=(counts["value"] * np.where(counts["time"] > "2025-09", drift, 1)).round()
    )
    table = compare(counts, BEFORE, AFTER, [f"S{i:04}" for i in range(60)])
    assert 0.8 <= ((table["lower"] < 0) & (table["upper"] > 0)).mean() <= 0.98


def test_a_lone_site_is_set_against_its_own_last_year(caplog):
    counts = samples.yearly().query("sensor_id == 'S0007'")
    [row] = compare(counts, "2026-07-01:2026-07-28", "2026-10-06:2026-11-02").itertuples()
    assert (row.raw_change < -0.5, row.lower < 0 < row.upper) == (True, True)
    assert "a year earlier" in caplog.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--before 2025-05-05 --after 2025-05-20:2025-05-25", "first and last date"),
        ("--before 2025-05-05:2025-05-21 --after 2025-05-20:2025-05-25", "must end before"),
        (
            "--before 2024-05-05:2024-05-10 --after 2025-05-20:2025-05-25",
            "no count but zeros in --before",
        ),
        ("--before 2025-05-05:2025-05-10 --after 2025-05-20:2025-05-25 --sites s0001", "S0001"),
    ],
)
def test_bad_comparisons_get_one_line(leafcast, options, words):
    samples.history().to_csv("counts.csv", index=False)
    leafcast(f"compare counts.csv {options}", code=2).refused(words)


def test_working_days_are_those_of_the_country():
    times = pd.DataFrame({"time": pd.date_range("2025-06-01", "2025-11-30 23:00", freq="h")})
    sites = pd.DataFrame({"sensor_id": list("abc"), "lat": [32.06, 32.07, 32.08], "lon": 34.78})
    counts = sites.merge(times, "cross")  # in Tel Aviv
    hour, works = counts["time"].dt.hour, ~counts["time"].dt.day_of_week.isin([4, 5])
    counts["value"] = np.where(works, 40 + 40 * (hour == 8), 20 + 400 * (hour == 13))
    table = annual(counts)
    np.testing.assert_allclose(table["weekday_average"], 1000)
    assert set(table["peak_hour"]) == {"08:00"}
