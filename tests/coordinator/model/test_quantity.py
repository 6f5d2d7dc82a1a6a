import numpy as np
import pandas as pd
import pytest

from coordinator.model.observations.censoring import with_implied_drawn
from coordinator.model.quantity import Quantity
from tests import samples


def series(make):
    table = samples.history(sites=6)
    day = np.sin(table["time"].dt.hour.to_numpy() / 24 * 2 * np.pi)
    return table.assign(value=make(day, np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda day, rng: rng.poisson(300 + 200 * day), "counts"),
        (lambda day, rng: rng.poisson(300 + 20 * day), "counts"),
        (lambda day, rng: rng.poisson(0.3 + 0.2 * day), "counts"),
        (lambda day, rng: rng.poisson(3000 + 2500 * day) / 7, "counts"),
        (lambda day, rng: rng.normal(6 * day, 1).round(1), "levels in steps of 0.1"),
        (lambda day, rng: rng.normal(6 * day, 1).round(), "levels in steps of 1"),
        (lambda day, rng: rng.normal(58 + 9 * day, 2).round(), "levels in steps of 1"),
        (lambda day, rng: rng.normal(58 + 9 * day, 2).round(1), "levels in steps of 0.1"),
        (lambda day, rng: rng.gamma(4, 0.01, len(day)).round(2), "levels in steps of 0.01"),
        (
            lambda day, rng: rng.normal(20 + day).round(1).astype(np.float32),
            "levels in steps of 0.1",
        ),
        (lambda day, rng: rng.normal(0, 3, len(day)), "levels in steps of 0.001"),
        (lambda day, rng: rng.normal(0, 1e8, len(day)).round(), "levels in steps of 100"),
    ],
)
def test_the_values_tell_counts_from_levels_and_their_resolution(make, expected):
    assert str(Quantity.of(series(make))) == expected


def test_the_noise_leaves_out_the_days_curve():
    assert Quantity.of(series(lambda day, rng: rng.normal(30 * day, 2))).noise == pytest.approx(
        2, rel=0.1
    )


def test_without_time_busy_and_quiet_roads_are_counts_and_decibels_are_not():
    sites = samples.city_sites()
    assert Quantity.of(sites).is_count
    assert not Quantity.of(sites.assign(value=(50 + 8 * sites["lanes"]).round())).is_count


def test_implied_levels_are_drawn_within_their_bounds_and_follow_the_reported_ones():
    truth = series(lambda day, rng: rng.normal(-5 + 0 * day, 1).round(1))
    implied = (truth["value"] + 6).abs() <= 1.5
    collected = truth.assign(
        value=truth["value"].mask(implied, -6),
        source=np.where(implied, "implied", "reported"),
        at_least=truth["value"].mask(implied, -7.5),
        at_most=truth["value"].mask(implied, -4.5),
    )
    drawn = with_implied_drawn(collected)["value"]
    assert drawn.between(collected["at_least"], collected["at_most"]).all()
    pd.testing.assert_series_equal(drawn, drawn.round(1))
    assert abs(drawn.mean() + 5) < 0.8 * abs(collected["value"].mean() + 5)
