"""The time is found and read right, or the reader asks."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coordinator.errors import InputError
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.layout import Layout
from coordinator.tables.queries import read_queries
from tests.coordinator.tables.published import SITES, assert_same, clean, read, with_columns

HOURLY, QUARTERS = clean(), clean("15min")
HOUR = pd.Timedelta(hours=1)
ORDERS = {"y": {"year_first": True}, "d": {"day_first": True}, "m": {"day_first": False}}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.dates(date(2001, 1, 1), date(2026, 12, 31)),
    st.sampled_from([1, 2, 3, 12, 40]),
    st.sampled_from([1, 7, 30, 365]),
    st.sampled_from(["%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%Y%m%d", "%y-%m-%d", "%d-%m-%y"]),
)
def test_a_date_of_digits_is_read_right_or_asked_about(first, count, days_apart, form):
    days = pd.date_range(first, periods=count, freq=f"{days_apart}D", unit="s")
    true = SITES.head(1).merge(pd.DataFrame({"time": days, "value": 70.0}), how="cross")
    try:
        found = read(with_columns(true, date=form))
    except InputError as error:
        assert {"y": "--year", "d": "--day", "m": "--month"}[form[1]] + "-first" in str(error)
        found = read("in.csv", **ORDERS[form[1]])
    assert_same(found, true)


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%y", "%y/%m/%d", "%y.%m.%d", "%d-%m-%y"])
def test_days_that_run_into_the_next_month_settle_their_order(form):
    true = clean(start="2023-06-28", days=5)
    assert_same(read(with_columns(true, Datum=form, Stunde=true["time"].dt.hour + 1)), true)


@pytest.mark.parametrize("form", ["%y/%m/%d", "%y.%m.%d"])
def test_a_year_before_slashes_or_points_is_not_taken_for_a_day(form):
    with pytest.raises(InputError, match="--year-first"):
        read(with_columns(HOURLY, date=form, hour="%H"))
    assert_same(read("in.csv", year_first=True), HOURLY)


def test_a_spreadsheet_drops_the_first_zero_of_a_date():
    table = with_columns(HOURLY, date="%d%m%y", hour="%H").astype({"date": int})
    assert_same(read(table, day_first=True), HOURLY)


WHEN, QUARTER = HOURLY["time"].dt, QUARTERS["time"].dt
IN_UTC = WHEN.tz_localize("Europe/Berlin").dt.tz_convert("UTC").dt
MIDNIGHT = WHEN.normalize().dt.tz_localize("Europe/Berlin").dt.tz_convert("UTC").dt
HOURLY_FORMS = {
    "any name": {"Messzeitpunkt": "%Y-%m-%d %H:%M"},
    "any two names": {"päivä": "%d.%m.%Y", "klo": "%H:%M"},
    "a usual date": {"date": "%Y-%m-%d", "tranche": "%H:%M-%H:59"},
    "a usual hour": {"tag": "%d.%m.%Y", "stunde": WHEN.hour},
    "a usual clock": {"giorno": "%Y-%m-%d", "time": "%H:%M"},
    "all hours": {"date": "%Y-%m-%d", "godzina": WHEN.hour},
    "a date and a stamp": {"date": "%Y-%m-%d", "moment": "%Y-%m-%d %H:%M"},
    "a day of installation": {"date": ["2019-04-01"] * len(HOURLY), "passage": "%Y-%m-%dT%H:%M"},
    "end and start": {"fin": HOURLY["time"] + HOUR, "début": "%Y-%m-%d %H:%M"},
    "only an end": {"End_Time": (HOURLY["time"] + HOUR).dt.strftime("%Y%m%d%H%M%S")},
    "hour ending": {"date": "%Y-%m-%d", "Hour Ending": WHEN.hour + 1},
    "an upload": {"uploaded": HOURLY["time"] + 3 * HOUR, "when": "%Y-%m-%d %H:%M"},
    "local and UTC": {"when_utc": IN_UTC.strftime("%Y-%m-%d %H:%M"), "when": "%Y-%m-%d %H:%M"},
    "seconds since 1970": {"t": IN_UTC.tz_convert(None).astype("int64")},
    "ISO's basic form": {"t": IN_UTC.strftime("%Y%m%dT%H%M%SZ")},
    "ISO's interval": {"t": IN_UTC.strftime("%Y-%m-%dT%H:00:00Z/%Y-%m-%dT%H:59:59Z")},
    "a midnight in UTC": {"date": MIDNIGHT.strftime("%Y-%m-%dT%H:%M:%SZ"), "hour": WHEN.hour},
    "french": {"t": WHEN.strftime("mar. %-d juin %Y à %Hh%M")},
    "finnish": {"Päivämäärä": "ke %-d kesä %Y %H:%M"},
    "german": {"Zeitraum": "Mittwoch, %-d. Juni %Y %H:%M Uhr"},
    "japanese": {"日付": "%Y年%-m月%-d日", "時刻": "%H:%M"},
    "named parts": {"Tag": WHEN.day, "Monat": ["JUNI"] * 216, "Jahr": "%y", "HH": WHEN.hour},
    "a weekday named day": {"Year": "%Y", "Month": "%B", "Mdate": "%d", "Day": "%A", "Time": "%H"},
    "a clock on a dummy date": {"date": "%Y-%m-%d", "time": "1900-01-01 %H:%M:00"},
    "part of a day": {"date": "%Y-%m-%d", "hour": WHEN.hour / 24},
    "midnight comes last": {"date": "%Y-%m-%d", "hour": ((WHEN.hour + 1) % 24).map("{}:00".format)},
    "halves of a day": {
        "date": "%Y-%m-%d",
        "period": WHEN.strftime("%-I:00-") + (HOURLY["time"] + HOUR).dt.strftime("%-I:00%p"),
    },
    "am and pm apart": {"date": "%Y-%m-%d", "time": "%-I:%M", "half": "%p"},
    "the clock first": {"time": "%H:%M %Y-%m-%d"},
    "dashes": {"t": "%Y-%m-%d-%H-%M-%S"},
    "seconds of the day": {"date": "%Y-%m-%d", "time": WHEN.hour * 3600},
    "last second": {"time": "%Y-%m-%d %H:59:59"},
    "last millisecond": {"time": "%Y-%m-%d %H:59:59.999"},
}
QUARTER_FORMS = {
    "five columns": {"Yr": "%Y", "M": "%-m", "D": "%-d", "HH": "%-H", "MM": "%-M"},
    "hour and minute": {"date": "%Y-%m-%d", "hour": "%H", "minute": "%M"},
    "hour 24, minute 45": {"date": "%Y-%m-%d", "hour": QUARTER.hour + 1, "minute": "%M"},
    "minutes of the day": {"date": "%Y-%m-%d", "time": QUARTER.hour * 60 + QUARTER.minute},
    "decimal hours": {"date": "%Y-%m-%d", "hour": QUARTER.hour + QUARTER.minute / 60},
    "numbered": {"date": "%Y-%m-%d", "time": QUARTER.hour * 4 + QUARTER.minute // 15 + 1},
    "last minute": {
        "Report Date": "%Y-%m-%d 00:00:00",
        "Time Period Ending": (QUARTERS["time"] + pd.Timedelta("14min")).dt.strftime("%H:%M:00"),
    },
}


@pytest.mark.parametrize("form", HOURLY_FORMS | QUARTER_FORMS)
def test_time_is_found_with_no_option(form):
    true = HOURLY if form in HOURLY_FORMS else QUARTERS
    assert_same(read(with_columns(true, **(HOURLY_FORMS | QUARTER_FORMS)[form])), true)


@pytest.mark.parametrize("form", ["%d/%m/%Y %H%M", "%d/%m/%Y - %H:%M", "%d %m %Y %H:%M"])
def test_no_odd_stamp_has_its_month_guessed(form):
    with pytest.raises(InputError, match="--day-first"):
        read(with_columns(HOURLY, t=form))
    assert_same(read("in.csv", day_first=True), HOURLY)


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"a": "%Y", "b": "%m", "c": "%d", "d": "%H", "e": "%M"}, "a,b,c,d,e"),
        ({"c": "%d", "b": "%m", "a": "%Y", "d": "%H", "e": "%M"}, "a,b,c,d,e"),
        ({"last_updated": "%Y-%m-%d %H:%M"}, "last_updated"),
        ({"date": "%Y-%m-%d", "gap": QUARTER.hour * 4 + QUARTER.minute // 15}, "date,gap"),
        ({"date": "%Y-%m-%d", "klok": QUARTER.hour * 100 + QUARTER.minute}, "date,klok"),
    ],
)
def test_columns_that_may_be_the_time_are_named(columns, time):
    for options in ({}, {"sum": True}):
        with pytest.raises(InputError, match=f"give --time {time},"):
            read(with_columns(QUARTERS, **columns), **options)
    assert_same(read("in.csv", time=time), QUARTERS)


def test_hours_that_cannot_be_placed_are_refused():
    day = HOURLY[WHEN.hour.between(7, 18)]
    with pytest.raises(InputError, match="from 12 to 1"):
        read(with_columns(day, date="%Y-%m-%d", time="%-I:%M"))
    with pytest.raises(InputError, match="'29' is no hour"):
        read(with_columns(day, date="%Y-%m-%d", n=day["time"].dt.hour + 22), time="date,n")


def test_a_span_of_the_whole_day_is_a_total():
    table = with_columns(HOURLY, date="%Y-%m-%d", time="%H:00-%H:59")
    totals = table[WHEN.hour == 0].assign(time="00:00-24:00", value=9000)
    assert_same(read(pd.concat([table, totals])), HOURLY)


def test_one_file_settles_the_order_of_dates_for_those_like_it():
    true = clean("D", start="2023-06-10", days=6)
    for name, rows in true.groupby(true["time"].dt.day > 12):
        with_columns(rows, date="%d/%m/%Y").to_csv(f"{name}.csv", index=False)
    assert_same(read_counts([Path("False.csv"), Path("True.csv")]), true)


def test_a_counter_that_changes_from_hours_to_quarters(leafcast):
    later = clean("15min", start="2023-06-10", days=2).assign(value=25.0)
    pd.concat([HOURLY, later]).to_csv("in.csv", index=False)
    leafcast("train in.csv -o model", code=2).refused("--per 60")
    assert_same(read("in.csv", per=60), pd.concat([HOURLY, later[::4].assign(value=100.0)]))


def test_six_columns():
    table = with_columns(QUARTERS, a="%y", b="%b", c="%d", d="%H", e="%M", f="%S")
    assert_same(read(table, time="a,b,c,d,e,f"), QUARTERS)


def test_two_different_times_are_asked_about():
    with pytest.raises(InputError, match="give --time a, or --time b"):
        read(with_columns(HOURLY, a=HOURLY["time"], b=HOURLY["time"] + HOUR))


def test_a_file_for_each_day():
    daily = clean("D", days=4)
    for i, (_, rows) in enumerate(daily.groupby("time")):
        with_columns(rows, Erhebung="%d.%m.%Y").to_csv(f"{i}.csv", index=False)
    assert_same(read_counts(sorted(Path().glob("*.csv"))), daily)


def test_dates_and_numbers_that_make_no_series_stay_as_they_are():
    surveys = clean("200D", days=600)
    table = with_columns(surveys, Erhebung="%d/%m/%Y", peak_hour=np.arange(9) + 7)
    found = read(table.assign(row=np.arange(9) + 45000, built=2020, lanes=2, kind=3))
    assert "time" not in found and found["Erhebung"].tolist() == table["Erhebung"].tolist()


def test_hours_without_a_date_are_not_taken_for_surveys():
    table = with_columns(clean(days=1), hour="%H").drop(columns="sensor_id")
    with pytest.raises(InputError, match="differ in hour"):
        read(table.drop(index=[3, 30, 31]))


def test_days_at_midnight_in_utc_keep_their_date_in_america():
    true = clean("D", days=4).assign(lat=lambda t: t["lat"] - 12, lon=lambda t: t["lon"] - 90)
    assert_same(read(with_columns(true, date="%Y-%m-%dT00:00:00.000Z")), true)


@pytest.mark.parametrize(
    ("every", "other"),
    [
        ("D", {"hr": 24}),
        ("D", {"h": np.arange(9) + 3}),
        ("h", {"minute": np.arange(216) % 4 * 15}),
        ("h", {"busiest": "PM"}),
    ],
)
def test_durations_and_traits_are_no_part_of_the_time(every, other):
    true = clean(every).assign(**other)
    true = true[true["time"].dt.hour.between(0 if every == "D" else 7, 9)]
    clock = {"hour": "%H"} if every == "h" else {}
    found = read(with_columns(true, date="%Y-%m-%d", **clock))
    assert_same(found, true.astype(dict.fromkeys(other, "str")))


def test_ids_that_run_on_are_no_dates_and_no_years():
    pairs = pd.concat([SITES.assign(direction=way, value=70) for way in "NS"]).sort_values("lat")
    days = ["2023-05-09", "2023-05-10"] * 3
    for other in (np.arange(6) + 100101, np.arange(6) + 2001, days):
        assert read(pairs.assign(other=other), sum=True)["value"].tolist() == [140] * 3


def test_monthly_dates_keep_their_year_last():
    months = pd.date_range("2020-01-01", periods=40, freq="MS", unit="s")
    true = SITES.merge(pd.DataFrame({"time": months, "value": 70.0}), how="cross")
    assert_same(read(with_columns(true, date="%d.%m.%y")), true)


def test_a_bad_first_time_is_no_note():
    with pytest.raises(InputError, match="row 2: time 'soon' is no date"):
        read(HOURLY.assign(time=["soon", *HOURLY["time"][1:]]))


@pytest.mark.parametrize("hours", [[8] * 6, [8, 16, 0] * 2, [8, 12, 1] * 2])
def test_a_query_means_the_time_that_it_gives(hours):
    times = [pd.Timestamp(2024, 3, 4 + i // 3, hour) for i, hour in enumerate(hours)]
    table = pd.DataFrame({"lat": 52.5, "lon": 13.4, "time": times, "link": np.arange(6) + 100101})
    table.assign(surveyed=pd.date_range("2019-05-10", periods=6)).to_csv("q.csv", index=False)
    assert read_queries(Path("q.csv"), Layout(), {}, timed=True).table["time"].tolist() == times
    pd.read_csv("q.csv").drop(columns="time").to_csv("q.csv")
    with pytest.raises(InputError, match="--at"):
        read_queries(Path("q.csv"), Layout(), {}, timed=True)


def test_queries_find_their_time_too():
    with_columns(HOURLY[8:9], quand="%Y-%m-%d %H:%M").to_csv("q.csv", index=False)
    queries = read_queries(Path("q.csv"), Layout(), {}, timed=True)
    assert queries.table["time"].tolist() == [pd.Timestamp("2023-06-07 08:00")]


@pytest.mark.parametrize("start", ["2023-03-25", "2023-10-28"])
@pytest.mark.parametrize("every", ["15min", "h"])
@pytest.mark.parametrize("directions", [1, 2])
def test_ends_move_to_starts_across_a_clock_change(start, every, directions):
    moments = pd.date_range(start, periods=200, freq=every, tz="Europe/Berlin", unit="s")
    rows = pd.DataFrame({"time": moments, "value": np.arange(200.0) + 100})
    rows = SITES.merge(rows, how="cross")
    ends = rows.assign(time=(rows["time"] + moments.freq).dt.tz_localize(None))
    table = pd.concat([ends.assign(direction=way) for way in "NS"[:directions]])
    true = rows.assign(time=rows["time"].dt.tz_localize(None), value=rows["value"] * directions)
    assert_same(read(table, time_marks="end", sum=True), true)


def test_ends_of_a_logger_that_knows_no_summer_time():
    true = clean(start="2023-03-25")
    assert_same(read(true.assign(time=true["time"] + HOUR), time_marks="end"), true)


@pytest.mark.parametrize("form", ["hour ending", "last second", "only an end", "halves of a day"])
def test_saying_what_the_file_shows_moves_nothing_twice(form):
    assert_same(read(with_columns(HOURLY, **HOURLY_FORMS[form]), time_marks="end"), HOURLY)


def test_a_counter_that_really_started_at_14_past():
    late = QUARTERS.assign(time=QUARTERS["time"] + pd.Timedelta("14min").as_unit("s"))
    assert_same(read(late, time_marks="start"), late)
    hourly = late[late["time"].dt.minute == 14]
    assert_same(read(hourly), hourly)


def test_columns_of_intervals_that_are_named_by_their_ends():
    text = "lat,lon,Stichtag,08:00,09:00,10:00\n52.5,13.4,2023-06-07,7,8,9\n"
    Path("in.csv").write_text(text)
    table = read("in.csv", intervals="08:00:10:00", time_marks="end")
    assert table["time"].dt.hour.tolist() == table["value"].tolist()
    Path("in.csv").write_text(text.replace("08:00,09:00,10:00", "07:59,08:59,09:59"))
    assert read("in.csv", intervals="07:59:09:59")["time"].tolist() == table["time"].tolist()


def test_import_says_what_it_understood(leafcast):
    table = QUARTERS.assign(value=np.where(QUARTER.hour == 17, 900, 120))
    table.to_csv("in.csv", index=False)
    lines = dict(
        line.split(None, 1) for line in leafcast("import in.csv -o o.csv").out.splitlines()
    )
    assert [lines[name] for name in ("sites", "period", "interval", "typical")] == [
        "3",
        "2023-06-07 00:00 to 2023-06-09 23:45",
        "15 minutes",
        "120 in 15 minutes (the median); the day is highest from 17:00",
    ]
