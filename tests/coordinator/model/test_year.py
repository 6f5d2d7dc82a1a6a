"""Seasons, the level and holidays, on generated counts."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.errors import InputError
from coordinator.model.retraining import retrain
from coordinator.model.time.days import EPOCH_DAY
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.region import Calendar
from coordinator.model.training import train
from edge import Expert
from edge.expert.decoder import UnknownVersion
from edge.expert.time import holidays as kinds
from edge.expert.time import scaled
from tests import samples
from tests.bench import Bench
from tests.edge.test_expert import resealed

DAY = pd.Timedelta(days=1)


def after(counts, first, last=800):
    days = (counts["time"] - samples.FIRST_DAY).dt.days
    return counts[(days >= first) & (days < last)]


def error(model, asked):
    return (model.predict(asked)["mean"] - asked["value"]).abs().sum() / asked["value"].sum()


def coverage(model, asked):
    answers = model.predict(asked)
    return asked["value"].between(answers["lower"], answers["upper"]).mean()


def width(model, row, time):
    answer = model.predict(row.assign(time=pd.Timestamp(time))).iloc[0]
    return (answer["upper"] - answer["lower"]) / answer["mean"]


def test_each_site_follows_its_own_seasons_for_a_year_with_a_true_interval():
    model, asked = samples.model("yearly"), after(samples.yearly(), 420)
    for _, month in asked.groupby(asked["time"].dt.month):
        assert error(model, month) < 0.13
        assert coverage(model, month) > 0.82
    assert max(error(model, site) for _, site in asked.groupby("sensor_id")) < 0.14


def test_a_signed_quantity_follows_its_seasons_too():
    model, asked = samples.model("temperatures"), after(samples.temperatures(), 420)
    assert (model.predict(asked)["mean"] - asked["value"]).abs().mean() < 2  # the weather's is 1.6
    assert 0.85 < coverage(model, asked) < 0.99


def test_a_site_with_two_days_of_counts_borrows_the_seasons():
    counts = samples.yearly()
    is_short = counts["sensor_id"] == "S0004"
    known = pd.concat([samples.until(counts[~is_short], 420), after(counts[is_short], 65, 67)])
    winter = after(counts[is_short], 600, 630)
    assert winter["value"].mean() < 0.3 * after(counts[is_short], 65, 67)["value"].mean()
    assert error(train(known), winter) < 0.25


def test_with_under_a_year_the_level_is_the_present_one_and_that_is_said(caplog):
    counts = samples.yearly()
    model = train(samples.until(counts, 170))
    assert "seasons are not learnt" in caplog.text
    assert error(model, after(counts, 170, 174)) < 0.25  # the mean so far is 90% off
    assert coverage(model, after(counts, 200, 260)) > 0.6


@pytest.mark.parametrize("kind", ["hourly", "yearly"])
def test_the_interval_widens_with_the_distance_from_the_last_count(kind):
    model, row = (
        samples.model(kind),
        (samples.hourly() if kind == "hourly" else samples.yearly())[:1],
    )
    tuesday = (
        pd.Timestamp(model.timing.last_time).normalize() + pd.offsets.Week(weekday=1) + DAY / 2
    )
    widths = [width(model, row, tuesday + 364 * years * DAY) for years in (0, 1, 5, 30)]
    assert (np.diff(widths) > 0).all()
    assert widths[2] > 2 * widths[0]


def test_a_site_that_stopped_long_ago_is_less_certain_than_one_that_counts_on():
    counts, row = samples.hourly(days=200), samples.hourly(days=200)[:1]
    stopped = counts[(counts["sensor_id"] != "S0000") | (counts.index < 30 * 24)]
    time = samples.FIRST_DAY + 203.5 * DAY
    assert width(train(stopped), row, time) > 1.3 * width(train(counts), row, time)


def test_a_node_that_is_never_contacted_again_follows_seasons_and_holidays():
    model, counts = samples.model("yearly"), samples.yearly()
    bench = Bench(site=counts.iloc[0])
    bench.deploy(model)
    bench.run(1)
    asked = after(counts[counts["sensor_id"] == "S0000"], 420)
    asked = asked[asked["time"].dt.hour == 12]
    utc = asked["time"].dt.tz_localize("Europe/Berlin").dt.tz_convert(None).astype("datetime64[s]")
    usual = [bench.node.release.site.usual(each // 60)[0] for each in utc.astype(int).tolist()]
    np.testing.assert_allclose(usual, model.predict(asked)["mean"], atol=0.51)


def test_a_holiday_is_a_sunday_until_the_counts_say_otherwise():
    counts, row = samples.hourly(days=70), samples.hourly()[:1]

    def at_eight(model, day):
        return model.predict(row.assign(time=pd.Timestamp(day) + DAY / 3))["mean"].iloc[0]

    unseen = samples.model("hourly")
    assert at_eight(unseen, "2025-05-29") < 0.6 * at_eight(unseen, "2025-05-22")  # Ascension
    # Here Corpus Christi, a Thursday, is a working day like the one before.
    is_worked = counts["time"].dt.normalize() == "2025-06-19"
    worked = train(counts.assign(value=counts["value"].mask(is_worked, counts["value"].shift(168))))
    assert at_eight(worked, "2026-06-04") == pytest.approx(at_eight(worked, "2026-06-11"), rel=0.1)
    assert at_eight(worked, "2026-05-14") < 0.6 * at_eight(worked, "2026-05-07")


def test_the_day_after_a_holiday_is_learnt():
    counts = samples.hourly(days=70)
    is_bridge = counts["time"].dt.normalize().isin(pd.to_datetime(["2025-05-30", "2025-06-20"]))
    model = train(counts.assign(value=(counts["value"] * np.where(is_bridge, 0.6, 1)).round()))
    week = counts[:168]
    bridge, friday = (
        model.predict(week[:24].assign(time=pd.date_range(day, periods=24, freq="h")))["mean"].sum()
        for day in ("2026-05-15", "2026-05-08")
    )
    assert bridge / friday == pytest.approx(0.6, abs=0.08)


def test_the_week_that_transit_makes_of_weekday_names_has_no_new_year():
    week = samples.until(samples.hourly(), 7)
    week = week.assign(time=week["time"] - samples.FIRST_DAY + pd.Timestamp("2024-01-01"))
    assert error(train(week), week[week["time"] < "2024-01-02"]) < 0.1


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [
        (45.5, -73.57, "CA-QC"),
        (43.65, -79.38, "CA-ON"),
        (55.95, -3.19, "GB-SCT"),
        (52.52, 13.4, "DE-BE"),
        (48.14, 11.58, "DE-BY"),
        (50.94, 6.96, "DE-NW"),
        (52.13, 11.63, "DE-ST"),
        (41.39, 2.17, "ES-CT"),
        (48.58, 7.75, "FR-6AE"),
        (-37.81, 144.96, "AU-VIC"),
        (64.14, -21.9, "IS"),
    ],
)
def test_the_region_follows_from_the_sites(lat, lon, name):
    assert Calendar.at(pd.Series([lat]), pd.Series([lon])).name == name


@pytest.mark.parametrize(
    "text",
    [
        "2025-05-27\n2025-12-24\n",
        "date,name\n2025-05-27,Fair\n2025-12-24,Eve\n",
        "\ufeffName;Datum\r\nFair;27.05.2025\r\nEve;24.12.2025\r\n",
        "27/05/2025,Fair\n24/12/2025,Eve\n",
    ],
)
def test_a_file_of_dates_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "days.csv").write_text(text, newline="")
    found = Calendar.named(str(tmp_path / "days.csv")).between(2025, 2025)
    assert list(found) == [date(2025, 5, 27), date(2025, 12, 24)]


@pytest.mark.parametrize(
    ("choice", "words"), [("XX", "no country"), ("CA-Quebeck", "'quebec'"), ("no.csv", "no.csv")]
)
def test_an_unknown_calendar_is_named(choice, words):
    with pytest.raises(InputError, match=words):
        Calendar.named(choice)


def test_retraining_keeps_the_calendar_or_replaces_every_expert():
    old = train(samples.history(), calendar=Calendar.named("gb-scotland"))
    assert retrain(old, samples.hourly()).timing.calendar.name == "GB-SCT"
    new = retrain(old, samples.history(), calendar=Calendar())
    assert new.timing.holidays_until is None
    assert not set(new.experts) & set(old.experts)


def test_the_days_around_holidays_have_their_kinds():
    holidays = Holidays.of(Calendar("DE-BE"), 20_000, 20_100)
    expected = {
        "2025-04-16": kinds.ORDINARY,
        "2025-04-17": kinds.BEFORE,
        "2025-04-19": kinds.LONG_WEEKEND,
        "2025-04-22": kinds.AFTER,
        "2025-05-02": kinds.BRIDGE,
        "2025-10-05": kinds.LONG_WEEKEND,
        "2025-10-06": kinds.ORDINARY,
    }
    days = (pd.to_datetime(list(expected)) - pd.Timestamp(0)).days.to_numpy() + EPOCH_DAY
    assert holidays.kinds(days).tolist() == list(expected.values())


@given(st.integers(10**6, 10**9), st.integers(-2000, 2000))
def test_a_shift_scales_as_a_power_of_two(value, shift):
    assert scaled(value, shift) == pytest.approx(value * 2 ** (shift / 256), rel=6e-4)


def test_an_unknown_section_is_skipped_only_if_it_is_optional():
    model = samples.model("yearly")
    blob, query = model.experts[0], (*model.tree.references[0].tolist(), 480)
    assert Expert(resealed(blob[:-4] + b"\xc8\x02?")).predict(*query) == Expert(blob).predict(
        *query
    )
    with pytest.raises(UnknownVersion):
        Expert(resealed(blob[:-4] + b"\x40\x02?"))


@pytest.mark.parametrize("days", [380, 600])
def test_a_path_that_shuts_each_winter_is_back_in_summer(days):
    counts = samples.yearly()
    is_shut = (counts["sensor_id"] == "S0003") & counts["time"].dt.month.isin([12, 1, 2, 3])
    counts = counts.assign(value=(counts["value"] / np.where(is_shut, 8, 1)).round())
    july = after(counts[counts["sensor_id"] == "S0003"], 785)
    assert error(train(samples.until(counts, days)), july) < 0.3


def test_retraining_on_a_few_weeks_alone_may_not_lose_the_seasons():
    with pytest.raises(InputError, match="earlier counts too"):
        retrain(samples.model("yearly"), after(samples.yearly(), 420, 440))


def test_one_site_may_swing_far_more_than_its_city():
    counts = samples.hourly(sites=8, days=800, minutes=360)
    season = -np.cos(2 * np.pi * (counts["time"].dt.day_of_year - 15) / 365.25)
    is_beach = counts["sensor_id"] == "S0001"
    counts = counts.assign(
        value=(counts["value"] * np.exp(np.where(is_beach, 1, 0.08) * season)).round()
    )
    assert error(train(samples.until(counts, 600)), after(counts[is_beach], 600)) < 0.15


def test_one_misdated_row_is_not_the_present(caplog):
    counts = samples.until(samples.yearly(), 420)
    model = train(
        pd.concat([counts, counts[:1].assign(time=pd.Timestamp("2032-01-01"))]), experts=2
    )
    assert (model.experts, model.timing) == (
        samples.model("yearly").experts,
        samples.model("yearly").timing,
    )
    assert "2032-01-01" in caplog.text


def test_retraining_gives_every_expert_the_seasons_once_there_is_a_year():
    old = train(samples.until(samples.yearly(), 150), experts=2)
    assert not set(retrain(old, samples.until(samples.yearly(), 420)).experts) & set(old.experts)
