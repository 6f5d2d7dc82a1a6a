"""Intervals hold about 90% on made-up metros. The benchmark has more trials."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import intervals
from coordinator.tables.transit.plan import Plan
from coordinator.transit.network import Network
from coordinator.transit.riders.draws import Draws
from coordinator.transit.ways import caveat
from leafcast import TransitModel
from sim import metro
from tests.feeds import riders


@pytest.mark.parametrize(
    ("scenario", "size", "widest"),
    [
        (intervals.random_metros, 10_000, 0.4),
        (intervals.scaled_sample, 40_000, 0.5),
        (intervals.hourly_table, 10_000, 0.8),
    ],
)
def test_shares_and_loads_are_covered(scenario, size, widest):
    found = scenario(size, trials=4, seed=11)
    assert (
        found["coverage"][["shares", "day loads", "quarter-hour loads"]].between(0.78, 1).all()
    ), found
    assert found["width"]["day loads"] < widest


def test_ways_that_take_equally_long_stay_open_and_others_do_not():
    alike, apart = (
        intervals.two_ways(gap, [600], trials=12, seed=11).loc["shares"] for gap in (0, 10)
    )
    assert min(alike["coverage"], apart["coverage"]) > 0.8
    assert alike["width"] > 0.8 > 3 * apart["width"]


def test_a_share_that_the_journeys_cannot_tell_says_so(feed):
    feed.line("R", "abd").line("B", "acd")
    ways = feed.model(riders("A", "D", 2000, minutes=12)).paths("A", "D")
    assert (ways["lower"] < 0.1).all()
    assert (ways["upper"] > 0.9).all()
    assert "mostly assumed" in caveat(ways)


def test_a_sure_load_has_no_interval_until_it_is_scaled(feed):
    journeys = riders("A", "B", 400, minutes=9)
    model = feed.line("R", "ab").model(journeys)
    whole, scaled = (model.loads(journeys, scale=scale).busiest.iloc[0] for scale in (1, 20))
    assert whole[["lower", "load", "upper"]].tolist() == [400] * 3
    spread = 1.645 * (400 * 20 * 19) ** 0.5
    assert [8000 - scaled["lower"], scaled["upper"] - 8000] == pytest.approx([spread] * 2, rel=0.3)


def test_a_quarter_hour_that_a_sample_missed_has_an_upper_bound(feed):
    journeys = riders("A", "B", 4, minutes=9)
    links = feed.line("R", "ab").loads(journeys, scale=20).links
    assert len(links) == 6 * 4 + 1
    assert links["upper"][links["load"] == 0].between(15, 80).all()


def test_each_riders_choice_is_chance_even_where_the_shares_are_known():
    """With no doubt about tastes, 400 riders who choose evenly are binomial."""
    draws = Draws(Network(Plan(metro.stations(), metro.links())), 1, 0)
    group, chance = np.arange(800) // 2, np.full((800, 1), 0.5)
    drawn = draws.share_out(np.ones((400, 1)), group, chance, np.ones((1, 100), "f4"), 0 * group)
    assert drawn.sum(0) == pytest.approx(400, abs=0.01)
    assert drawn[::2].sum(0).std() == pytest.approx(10, rel=0.2)


def test_the_order_of_the_rows_changes_nothing():
    journeys = metro.journeys(2000)[0]
    model = TransitModel.fit(journeys, metro.links(), metro.stations())
    one, other = (
        model.loads(each).links for each in (journeys, journeys.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(one, other)
