from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.evaluation.metrics import geh
from coordinator.model.training import train
from edge import reports
from edge.manifest import STRATEGIES
from tests import samples
from tests.bench import Bench, PowerCut


def started(strategy, **options):
    bench = Bench(strategy, **options)
    bench.deploy(samples.model("hourly"))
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
    assert [(*each[:2], each[2][:-8]) for each in kept.sent] == [
        (*each[:2], each[2][:-8]) for each in rebuilt.sent
    ]
    assert kept.predictions == rebuilt.predictions


def test_silent_sends_no_reading_spares_the_flash_and_follows_its_sensor():
    bench = started("silent")
    bench.run(1)
    writes = bench.storage.writes
    bench.run(71)
    assert {payload[0] for *_, payload in bench.sent} == {reports.STATUS}
    assert bench.storage.writes - writes == 2
    utc, _, mean, lower, upper = bench.predictions[38]
    assert utc == bench.start + 38 * 3600
    assert lower < mean < upper
    assert mean == pytest.approx(bench.readings[38], rel=0.4)


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
def test_with_a_working_link_every_reading_is_known_and_fits_a_lora_frame(strategy):
    bench = started(strategy, message_bytes=51)
    bench.readings[5] = bench.readings[70] = None
    bench.readings[80] = reports.MAX_READING - 1
    bench.run(169 + 24)
    assert_known(bench, 168)
    assert max(len(payload) for *_, payload in bench.sent) <= 51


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


def test_a_lost_report_leaves_its_period_unknown_and_no_other():
    bench = started("surprise")
    lost = []

    def lose_one(name, payload):
        if (
            name.startswith("up")
            and payload[0] == reports.READINGS
            and bench.utc > bench.start + 30 * 3600
            and not lost
        ):
            return lost.append((bench.utc - bench.start) // 3600 - 1)
        return payload

    bench.meddle = lose_one
    bench.run(169 + 24)
    entries = bench.entries()
    unknown = sorted(set(range(168)) - set(entries))
    assert lost[0] in unknown
    assert unknown[-1] - unknown[0] < 24
    assert {entries[hour].source for hour in range(unknown[0], unknown[-1]) if hour in entries} == {
        "unconfirmed"
    }
    assert_true_to_the_tolerance(bench)


def test_a_dead_nodes_silence_implies_nothing():
    bench = started("surprise")
    bench.run(20)
    assert all(entry.source != "implied" for entry in bench.entries().values())


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
def test_power_cuts_and_late_wakes_never_make_a_wrong_value_or_reuse_a_counter(strategy):
    rng, bench = np.random.default_rng(1), started(strategy)
    while bench.utc < bench.start + 168 * 3600:
        bench.run(int(rng.integers(1, 20)))
        bench.utc += int(rng.choice([0, 1800, 7200]))
        bench.boot(cold=rng.random() < 0.7)
    assert len(bench.entries()) > 20
    assert_true_to_the_tolerance(bench)
    assert len({name for _, name, _ in bench.sent}) == len({payload for *_, payload in bench.sent})


def test_a_long_outage_keeps_the_state_within_rtc_memory():
    bench = started("stream")
    bench.run(1)
    bench.online, bench.readings = False, bench.readings * 3
    bench.run(400)
    assert 1000 < len(bench.storage.scratch) <= 2048


def test_local_time_follows_daylight_saving_for_years():
    bench = started("silent")
    bench.run(1)
    for utc in range(bench.start, bench.start + 9 * 365 * 86400, 3600 * 7):
        local = datetime.fromtimestamp(utc, ZoneInfo("Europe/Berlin"))
        assert (
            bench.node.release.site.minute_of_week(utc) == local.weekday() * 1440 + local.hour * 60
        )


@pytest.mark.parametrize("mishap", [OSError, PowerCut])
def test_a_failed_or_interrupted_read_is_never_passed_off_as_a_whole_interval(mishap):
    bench = started("stream")
    bench.run(3)
    bench.read = lambda: (_ for _ in ()).throw(mishap)
    with suppress(PowerCut):
        bench.node.wake()
    del bench.read
    bench.utc += 30
    bench.run(4, rebuild=True)
    assert 2 not in bench.entries()
    assert (3 in bench.entries()) == (mishap is PowerCut)
    assert 4 in bench.entries()


def test_an_interval_in_which_the_clock_was_set_is_not_measured():
    bench = started("stream")
    for hours, bench.clock_step in ((3, 20), (1, -400), (3, 0)):
        bench.run(hours)
    assert sorted(bench.entries()) == [0, 1, 2, 4, 5]


def test_a_period_told_twice_loses_nothing():
    bench = started("surprise")
    bench.run(80)
    known = {
        hour: entry.value
        for hour, entry in bench.entries().items()
        if entry.source != "unconfirmed"
    }
    bench.utc = bench.start + 7 * 3600
    bench.boot(cold=True)
    bench.run(40)
    assert known.items() <= {hour: entry.value for hour, entry in bench.entries().items()}.items()


def test_a_node_predicts_a_signed_quantity_as_it_is():
    bench, sites = Bench(), samples.city_sites()
    bench.deploy(train(sites.assign(value=-19 + sites["lanes"] / 10)))
    bench.run(1)
    assert bench.predictions[0][2] == pytest.approx(-18.8, abs=0.1)
