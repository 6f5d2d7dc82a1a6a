from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from coordinator.tables.layout import Layout
from coordinator.transit.incidents import find_incidents
from coordinator.transit.journeys import Journeys
from coordinator.transit.laws.fitting import fit_delays
from coordinator.transit.laws.hours import USUAL, Hours, Itineraries
from coordinator.transit.laws.inference import fit_poisson
from coordinator.transit.model import load_network
from coordinator.transit.paths.search import find_paths

# Red runs from A to G. Blue shares its track from A to C, and Green crosses it at E.
LINES = {"Red": "ABCDEFG", "Blue": "ABC", "Green": "WXEYZ"}
NAMES = "ABCDEFGWXYZ"
WED = 2


class Week:
    """Links take 3 minutes, and 3% of riders straggle."""

    def __init__(self, days=5, daily=3000, seed=0):
        links = [
            (line, *stops[at : at + 2], 3)
            for line, stops in LINES.items()
            for at in range(len(stops) - 1)
        ]
        north, east = [0] * 7 + [-2, -1, 1, 2], [*range(7), 4, 4, 4, 4]
        network = load_network(
            pd.DataFrame(links, columns=["line", "from", "to", "minutes"]),
            pd.DataFrame(
                {"name": list(NAMES), "lat": 50 + np.divide(north, 99), "lon": np.divide(east, 64)}
            ),
            None,
            Layout(),
        )
        rng, count, size = np.random.default_rng(seed), days * daily, len(NAMES)
        paths = self.paths = find_paths(network, np.arange(size * size))
        pair = rng.choice(np.unique(paths.pair), count)
        self.path = paths.of_pairs(pair)[0]
        took = 5 + 3 * np.diff(paths.starts)[self.path] + 4 * paths.changes[self.path]
        took += rng.normal(0, 1.5, count) + 10 * rng.pareto(3, count) * (rng.random(count) < 0.03)
        day, entry = rng.integers(0, days, count), rng.uniform(360, 1320, count)
        self.journeys = Journeys(pair, day, entry, np.maximum(took, 2), np.ones(count))

    def at(self, kind, place, start, end, day=WED):
        """Which journeys pass a place in a span. `place` is a station, or a link's two."""
        journeys, paths, network = self.journeys, self.paths, self.paths.network
        ends = [network.names.index(each) for each in place]
        origin, destination = np.divmod(journeys.pair, len(NAMES))
        if kind == "entry":
            minute = np.where(origin == ends[0], journeys.entry, -1)
        elif kind == "exit":
            minute = np.where(destination == ends[0], journeys.entry + journeys.minutes, -1)
        else:
            here = network.start[paths.link] == ends[0]
            here &= paths.is_change if kind == "change" else network.end[paths.link] == ends[1]
            gone = paths.total(here * (1 + paths.running(3.0 + 4 * paths.is_change)))[self.path]
            minute = np.where(gone > 0, journeys.entry + gone, -1)
        return (minute >= start) & (minute < end) & np.isin(journeys.day, day)

    def slow(self, added=0, fit=fit_delays, **changes):
        journeys = replace(self.journeys, minutes=self.journeys.minutes + added, **changes)
        return find_incidents(journeys, self.paths, fit(journeys, self.paths).on(self.paths))


def places(slow):
    return slow[["kind", "station", "to"]].to_numpy().tolist()


def minute(clock):
    return int(clock[:2]) * 60 + int(clock[3:])


@pytest.fixture(scope="module")
def week():
    return Week()


@pytest.mark.parametrize("days", [1, 5, 7])
def test_ordinary_days_with_stragglers_have_no_incident(days):
    slow = Week(days, seed=days).slow()
    assert slow.empty
    assert list(slow)[:5] == ["station", "day", "hour", "journeys", "extra_minutes"]


@pytest.mark.parametrize(
    ("kind", "place"), [("entry", "D"), ("exit", "D"), ("change", "E"), ("link", "DC")]
)
def test_an_incident_is_one_row_with_its_place_span_and_size(week, kind, place):
    hit = week.at(kind, place, 505, 590)
    slow = week.slow(6 * hit)
    assert places(slow) == [[kind, place[0], place[1:]]]
    row = slow.iloc[0]
    assert (row["day"], row["hour"], row["or_at"]) == ("Wed", 8, "")
    assert [minute(row["start"]), minute(row["end"])] == pytest.approx([505, 590], abs=15)
    assert row["journeys"] == pytest.approx(hit.sum(), rel=0.15)
    assert row["extra_minutes"] == pytest.approx(6, abs=1)


def test_a_long_and_uneven_incident_is_one_row(week):
    added = np.random.default_rng(0).uniform(6, 14, len(week.journeys))
    added *= week.at("link", "DE", 600, 840) + 0.7 * week.at("link", "DE", 660, 720)
    assert places(week.slow(added)) == [["link", "D", "E"]]


def test_adjacent_slow_links_are_one_stretch(week):
    added = sum(5 * week.at("link", link, 600, 690) for link in ("CD", "DE", "EF"))
    assert places(week.slow(added)) == [["link", "C", "F"]]


def test_a_track_slow_both_ways_is_one_row_and_names_its_lines(week):
    slow = week.slow(6 * (week.at("link", "BC", 600, 660) | week.at("link", "CB", 600, 660)))
    assert slow[["kind", "line"]].to_numpy().tolist() == [["link both ways", "Blue, Red"]]
    assert {*slow["station"], *slow["to"]} == {"B", "C"}


def test_two_incidents_at_once_stay_apart(week):
    slow = week.slow(9 * week.at("entry", "D", 600, 690) + 6 * week.at("exit", "D", 600, 690))
    assert places(slow) == [["entry", "D", ""], ["exit", "D", ""]]


def test_a_terminus_cannot_be_told_from_its_first_link(week):
    slow = week.slow(8 * week.at("entry", "G", 480, 540))
    assert places(slow) == [["entry", "G", ""]]
    assert slow["or_at"].tolist() == ["link G to F"]


def test_what_recurs_every_weekday_is_usual_but_more_of_it_is_not(week):
    daily = 7 * week.at("link", "DC", 505, 550, range(5))
    assert week.slow(daily).empty
    slow = week.slow(daily + 8 * week.at("link", "DC", 505, 550))
    assert places(slow) == [["link", "D", "C"]]
    assert slow["extra_minutes"][0] == pytest.approx(8, abs=1.5)


@pytest.mark.parametrize(("kind", "place"), [("entry", "D"), ("link", "DC")])
def test_a_fit_to_one_day_does_not_absorb_its_incident(kind, place):
    day = Week(1)
    slow = day.slow(6 * day.at(kind, place, 480, 600, 0))
    assert places(slow) == [[kind, place[0], place[1:]]]
    assert slow["extra_minutes"][0] > 4


def test_one_day_is_judged_by_a_model_of_others(week):
    added = 6 * week.at("entry", "B", 480, 540, range(5)) + 6 * week.at("exit", "X", 700, 790)
    journeys = replace(week.journeys, minutes=week.journeys.minutes + added)
    law = fit_delays(journeys[journeys.day != WED], week.paths).on(week.paths)
    slow = find_incidents(journeys[journeys.day == WED], week.paths, law)
    assert places(slow) == [["exit", "X", ""]]


def test_the_papers_model_serves_too(week):
    slow = week.slow(8 * week.at("exit", "D", 505, 590), lambda *data: fit_poisson(*data, steps=60))
    assert places(slow) == [["exit", "D", ""]]


def test_counts_give_the_riders_but_one_heavy_row_proves_nothing(week):
    hit, count = week.at("entry", "D", 505, 590), np.full(len(week.journeys), 10.0)
    heavy = week.at("entry", "B", 900, 960).argmax()
    added = 6.0 * hit
    added[heavy], count[heavy] = 12, 2000
    slow = week.slow(added, count=count)
    assert places(slow) == [["entry", "D", ""]]
    assert slow["journeys"][0] == pytest.approx(10 * hit.sum(), rel=0.15)


def test_few_untimed_or_identical_journeys_give_no_rows(week):
    law, some = fit_delays(week.journeys, week.paths).on(week.paths), week.journeys[:200]
    untimed = replace(some, minutes=some.minutes * np.nan)
    for journeys in (
        some[:0],
        some[:1],
        some[:6],
        untimed,
        replace(some, minutes=law.expected(some)),
    ):
        assert find_incidents(journeys, week.paths, law).empty


def test_hours_weigh_rows_by_their_counts_and_are_zero_when_empty(week):
    paths, journeys = week.paths, week.journeys
    shares, steps = paths.shares(np.zeros(len(paths))), np.full(len(paths.link), 3.0)
    trips = Itineraries(paths, shares, steps, paths.total(steps))
    assert not Hours({}).extra(journeys, trips, USUAL).any()
    heavy = np.arange(len(journeys)) % 2 == 0
    counted = replace(journeys, count=np.where(heavy, 9.0, 1.0))
    hours = Hours.fit(counted, trips, np.where(heavy, 2.0, -2.0), USUAL)
    assert hours.extra(journeys, trips, USUAL).mean() == pytest.approx(1.6, abs=0.1)
