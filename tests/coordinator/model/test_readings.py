"""The arithmetic over readings, against plain references."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.model.time.broken import broken_rows
from coordinator.model.time.days import Scale, day_levels, median
from coordinator.model.time.faults import silences
from coordinator.model.time.medians import Groups
from coordinator.model.time.series import TimeSeries, interval_of, local_minutes
from coordinator.model.time.weekly import day_shapes, pooled_weeks
from coordinator.model.time.year import _Process
from coordinator.model.training import train
from tests import samples


def counts(rng, days=30, missing=0.1):
    """Shuffled, with gaps, and with the hour that a clock change repeats."""
    times = pd.date_range("2024-10-14", periods=24 * days, freq="h", tz="Europe/Berlin")
    index = pd.MultiIndex.from_product([["9", "10", "b", "a"], times.tz_localize(None)])
    table = index.to_frame(False, ["sensor_id", "time"])
    table["value"] = rng.poisson(500 + 20 * table["time"].dt.hour) * 1.0
    return table.sample(frac=1 - missing, random_state=rng)


def readings_of(table):
    return TimeSeries.of(table).readings(60)


def test_a_series_is_its_table_sorted(rng):
    table = counts(rng)
    expected = table.sort_values(["sensor_id", "time", "value"], kind="stable")
    for each in (
        table,
        table.sort_index(),
        table.sort_values("time").astype({"sensor_id": "category"}),
    ):
        series = TimeSeries.of(each)
        assert series.names[series.site].tolist() == expected["sensor_id"].tolist()
        assert np.array_equal(series.minute, local_minutes(expected["time"]))
        assert np.array_equal(series.value, expected["value"])
        assert np.array_equal(each["value"].iloc[series.order], series.value)


def test_one_week_at_another_interval_is_refused_but_gaps_are_not(rng):
    table, site = counts(rng, missing=0.2), rng.choice(["9", "10", "a"])
    assert interval_of(table) == 60
    in_week = (table["sensor_id"] == site) & (table["time"].dt.isocalendar().week == 42)
    with pytest.raises(InputError, match=f"60 minutes apart and others 120, as at site {site};"):
        interval_of(table[~(in_week & (table["time"].dt.hour % 2 == 1))])


def test_medians_and_scales_are_those_of_each_group(rng):
    group = rng.geometric(0.1, 600)
    values = rng.lognormal(0, 3, 600) * (rng.random(600) < 0.6)
    medians, scales = np.zeros((2, group.max() + 1))
    for number in set(group):
        own = values[group == number]
        limit = 10 * np.median(own[own > 0]) if own.any() else 0
        medians[number] = np.median(own)
        scales[number] = max(np.median(own), np.minimum(own, limit).mean() / 2)
    assert np.array_equal(Groups(group).medians(values), medians)
    assert np.allclose(Groups(group).scales(values), scales)
    table = np.where(values > 0, values, np.nan).reshape(20, 30)
    for axis in (0, 1, None):
        assert np.array_equal(median(table, axis), np.nanmedian(table, axis))


def test_a_days_level_makes_up_for_its_missing_hours(rng):
    readings = readings_of(counts(rng))
    weeks = pooled_weeks(readings, None, True)
    rows = pd.DataFrame({"seen": readings.value, "usual": weeks[readings.site, readings.slot]})
    days = rows.groupby([readings.site, readings.day]).mean()
    whole = [weeks[site].reshape(7, 24)[day % 7].mean() for site, day in days.index]
    levels = day_levels(readings, Scale(0, 0))[0]
    assert np.allclose(np.exp(levels), days["seen"] / days["usual"] * whole)


@pytest.mark.parametrize("proportional", [False, True])
def test_the_shapes_of_days_do_not_depend_on_the_size_of_a_block(rng, monkeypatch, proportional):
    table, found = counts(rng, 110), []
    for block in (37, 10**6):
        monkeypatch.setattr("coordinator.arrays.BLOCK", block)
        readings = readings_of(table)
        days = readings.site_days
        means = days.sums(readings.value) / days.sizes
        found.append(day_shapes(readings, means, np.ones(len(days)), proportional))
    assert np.array_equal(*found)
    truth = 500 + 20 * np.arange(24)
    assert np.abs((found[0] * 730 if proportional else found[0] + 730) - truth).mean() < 8


def test_the_rows_that_were_broken_are_found_and_no_others(rng):
    readings = readings_of(counts(rng, missing=0))
    dead, stuck = (
        720 * site + rng.integers(5, 600) + np.arange(rng.integers(8, 70))
        for site in rng.permutation(4)[:2]
    )
    readings.value[dead], readings.value[stuck] = 0, 333
    assert [each.tolist() for each in broken_rows(readings)] == [dead.tolist(), stuck.tolist()]


def test_silences_are_gaps_of_a_day_or_more(rng):
    table = counts(rng, missing=0)
    start, hours = (
        pd.Timestamp("2024-10-29") + pd.Timedelta(hours=rng.integers(48)),
        rng.integers(24, 60),
    )
    for site, length in (("a", hours), ("b", 23)):
        is_gap = table["time"].between(start, start + pd.Timedelta(hours=length), "left")
        table = table[~(is_gap & (table["sensor_id"] == site))]
    first = local_minutes(pd.Series([start]))[0]
    found = [(each.site, each.start, each.end) for each in silences(readings_of(table))]
    assert found == [(2, first, first + 60 * hours)]


def test_chosen_days_have_their_own_readings(rng):
    readings = readings_of(counts(rng))
    days = [
        list(rows)
        for _, rows in groupby(range(len(readings)), lambda i: (readings.site[i], readings.day[i]))
    ]
    chosen = np.flatnonzero(rng.random(len(days)) < 0.5)
    rows = [row for day in chosen for row in days[day]]
    part = readings.of_days(chosen)
    assert np.array_equal(part.value, readings.value[rows])
    assert np.array_equal(part.site_days.spread(part.site_days.day), readings.day[rows])


def test_a_yearly_curve_with_missing_weeks_is_the_gps_mean_given_the_others(rng):
    weeks = np.arange(90)
    series = np.sin(weeks / 8.3) + rng.normal(0, 0.1, (9, 90))
    series[rng.random(series.shape) < np.linspace(0, 0.9, 9)[:, None]] = np.nan
    process = _Process(weeks, np.ones(52)).fitted(series)
    covariance = np.linalg.inv(process._precision)
    for row, found in zip(series, process.returning(series), strict=True):
        known = np.isfinite(row)
        alpha = np.linalg.solve(covariance[np.ix_(known, known)], row[known] - row[known].mean())
        curve = alpha @ process._to_knots[known]
        assert np.allclose(found, curve - curve.mean(), atol=1e-6)


def test_the_experts_depend_neither_on_the_order_of_rows_nor_on_how_sites_are_held():
    table = samples.history()
    shuffled = table.sample(frac=1, random_state=0).astype({"sensor_id": "category"})
    assert train(shuffled).experts == train(table).experts
