from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.evaluation.metrics import geh
from coordinator.model.training import train
from edge.protocol import reports
from edge.strategies import NAMES as STRATEGIES
from edge.units import MAX_READING
from tests import samples
from tests.bench import SMALLEST, UNLIMITED, Bench, PowerCut


def started(strategy, **options):
    bench = Bench(strategy, **options)
    (bench.flash if bench.network else bench.deploy)(samples.model("hourly"))
    bench.readings[30:40] = [3 * each for each in bench.readings[30:40]]
    return bench


def assert_known(bench, hours, tolerance=5):
    entries = bench.entries()
    assert {hour for hour in entries if hour < hours} == {
        i for i in range(hours) if bench.readings[i] is not None
    }
    assert_true_to_the_tolerance(bench, tolerance)


def assert_true_to_the_tolerance(bench, tolerance=5):
    for hour, entry in bench.entries().items():
        assert entry.low <= bench.readings[hour] <= entry.high
        assert geh(entry.value, bench.readings[hour]) < (
            tolerance if entry.source == "implied" else 1e-9
        )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_node_rebuilt_before_every_wake_sends_and_predicts_the_same(strategy):
    kept, rebuilt = started(strategy), started(strategy)
    for bench in (kept, rebuilt):
        bench.readings[50] = None
        for online in (True, False, True):
            bench.online = online
            bench.run(30, rebuild=bench is rebuilt)
    assert kept.sent == rebuilt.sent
    assert kept.predictions == rebuilt.predictions


def test_silent_sends_no_reading_and_follows_its_sensor():
    bench = started("silent")
    bench.run(72)
    assert {payload[0] for *_, payload in bench.sent} == {reports.STATUS, reports.GAP}
    assert not bench.entries()
    utc, _, mean, lower, upper = bench.predictions[38]
    assert utc == bench.start + 38 * 3600
    assert lower < mean < upper
    assert mean == pytest.approx(bench.readings[38], rel=0.4)


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
def test_with_a_working_link_every_reading_is_known_and_fits_11_bytes(strategy):
    bench = started(strategy, lorawan=SMALLEST | UNLIMITED)
    bench.readings[5] = bench.readings[70] = None
    bench.readings[80] = MAX_READING - 1
    bench.run(169 + 24)
    assert_known(bench, 168)
    assert max(len(payload) for *_, payload in bench.sent) <= 11


@settings(max_examples=40)
@given(
    st.lists(st.none() | st.integers(0, 12) | st.integers(0, 5000), min_size=50, max_size=50),
    st.sampled_from(["surprise", "delta"]),
    st.sampled_from([0.5, 3, 5]),
)
def test_any_readings_are_known_to_the_tolerance(readings, strategy, tolerance):
    bench = started(strategy, tolerance_geh=tolerance)
    bench.readings = readings
    bench.run(80)
    assert_known(bench, 50, tolerance)


def test_no_reading_is_lost_across_releases():
    bench, counts = started("surprise"), samples.history()
    bench.run(40)
    bench.deploy(train(counts.assign(value=counts["value"] * 1.3), covariates=["road_class"]))
    for strategy in ("batch", "surprise"):
        bench.run(40)
        bench.reporting = bench.reporting.model_copy(update={"strategy": strategy})
        bench.deploy(samples.model("hourly"))
    bench.run(80)
    assert bench.release == 4
    assert_known(bench, 168)


def test_an_outage_only_delays_the_reports():
    bench = started("surprise")
    for online in (True, False, True, True):
        bench.online = online
        bench.run(30)
    assert_known(bench, 96)


def test_a_lost_report_leaves_its_period_unknown_until_the_log_has_filled_it():
    bench = started("surprise")
    bench.run(31)
    bench.meddle = lambda request, frame: None
    bench.run(1)
    bench.meddle = lambda request, frame: frame
    bench.run(17)
    entries = bench.entries()
    assert set(range(24)) < set(entries)
    assert 30 not in entries
    assert {entry.source for hour, entry in entries.items() if hour >= 24} == {"unconfirmed"}
    bench.run(24)
    assert_known(bench, 72)
    assert {bench.entries()[hour].source for hour in range(24, 48)} == {"reported"}


def test_a_dead_nodes_silence_implies_nothing():
    bench = started("surprise")
    bench.run(20)
    assert all(entry.source != "implied" for entry in bench.entries().values())


def test_local_time_follows_daylight_saving_for_years():
    bench = started("silent")
    bench.run(1)
    for utc in range(bench.start, bench.start + 9 * 365 * 86400, 3600 * 7):
        local = datetime.fromtimestamp(utc, ZoneInfo("Europe/Berlin"))
        assert (
            bench.node.release.site.local_time(utc)[0] == local.weekday() * 1440 + local.hour * 60
        )


@pytest.mark.parametrize("mishap", [OSError, PowerCut])
def test_a_failed_or_interrupted_read_is_never_passed_off_as_a_whole_interval(mishap):
    bench = started("stream")
    bench.run(3)
    read = bench.read
    bench.read = lambda: read() and (_ for _ in ()).throw(mishap)
    with suppress(PowerCut):
        bench.node.wake()
    bench.read = read
    bench.utc += 30
    bench.run(4, rebuild=True)
    assert 2 not in bench.entries()
    assert (3 in bench.entries()) == (mishap is PowerCut)
    assert 4 in bench.entries()


def test_a_node_predicts_a_signed_quantity_as_it_is():
    bench, sites = Bench(), samples.city_sites()
    bench.deploy(train(sites.assign(value=-19 + sites["lanes"] / 10)))
    bench.run(1)
    assert bench.predictions[0][2] == pytest.approx(-18.8, abs=0.1)


def levels(values, strategy, **reporting):
    """A node of a model of these levels, with a daily swing as large as their noise."""
    counts, rng = samples.history(), np.random.default_rng(0)
    swing = np.sin(counts["time"].dt.hour / 24 * 2 * np.pi) + rng.normal(size=len(counts))
    bench = Bench(strategy, **reporting)
    model = train(counts.assign(value=values(swing)), covariates=["road_class"])
    (bench.flash if bench.network else bench.deploy)(model)
    return bench


def test_signed_readings_keep_the_resolution_of_the_training_data():
    bench = levels(lambda swing: (9 * swing).round(2), "stream", lorawan=SMALLEST | UNLIMITED)
    bench.readings = [21.7, -3.4, 0.04, -12.0]
    bench.run(5)
    assert bench.table()["value"].tolist() == [21.7, -3.4, 0.04, -12]


def test_the_resolution_can_be_set():
    bench = levels(lambda swing: (9 * swing).round(2), "stream", resolution=0.1)
    bench.readings = [21.74, -3.46]
    bench.run(3)
    assert bench.table()["value"].tolist() == [21.7, -3.5]


@pytest.mark.parametrize("strategy", ["surprise", "delta"])
@pytest.mark.parametrize("tolerance", [None, 1.5])
def test_a_level_is_known_to_a_tolerance_in_its_own_unit(strategy, tolerance):
    bench = levels(lambda swing: (55 + 2 * swing).round(), strategy, tolerance=tolerance)
    bench.readings = (55 + np.random.default_rng(1).normal(0, 2, 48).round()).tolist()
    bench.readings[20] = 80.0  # decibels; as a count, GEH 3
    bench.run(73)
    table = bench.table()
    assert (table["value"][20], table["source"][20]) == (80, "reported")
    assert "implied" in set(table["source"])
    assert (table["value"] - bench.readings).abs().max() < (tolerance or 6)
    assert ((table["at_least"] <= bench.readings) & (table["at_most"] >= bench.readings)).all()


def test_a_node_that_is_many_releases_behind_still_has_its_readings_implied():
    bench = Bench("surprise")
    bench.flash(samples.model("hourly"))
    bench.run(1)
    bench.meddle = lambda request, frame: None if request[0] == reports.WANT_OFFER else frame
    for tolerance in range(6, 16):
        bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": tolerance})
        bench.deploy(samples.model("hourly"))
    bench.run(72)
    sources = [each.source for each in bench.entries().values()]
    assert (bench.release, sources.count("implied") > 50) == (1, True)
