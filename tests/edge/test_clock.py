import numpy as np
import pytest

from coordinator.fleet.readings.intake import IMPOSSIBLE
from edge.strategies import NAMES
from tests import samples
from tests.bench import Bench, PowerCut
from tests.truth import judge

IN_2036 = 2_085_978_496  # what a reply with no time in it reads as


def started(strategy, **options):
    bench = Bench(strategy, spread_seconds=300, **options)
    bench.readings *= 3
    bench.deploy(samples.model("hourly"))
    return bench


@pytest.mark.parametrize("strategy", NAMES)
@pytest.mark.parametrize("fast", [-0.02, -0.002, 0.0106, 0.02])
@pytest.mark.parametrize("minutes", [15, 60])
def test_a_drifting_clock_loses_no_reading_and_its_rate_is_learnt(strategy, fast, minutes):
    bench = started(strategy, fast=fast, interval_minutes=minutes)
    bench.run(14 * 24)
    if strategy == "silent":
        bench.backfill()
    bench.run(26)
    found = judge(bench, bench.start + 14 * 86400)
    assert (found["wrong"], found["lost"], found["undated"]) == (0, 0, 0)
    slots = 14 * 1440 // minutes
    known = set((bench.store.ledger.since()["minute"] - bench.start // 60) // minutes)
    assert len(set(range(slots)) - known) <= 0.005 * slots
    rate_ppm = bench.store.boards.get(bench.board.id).rate_ppm
    assert rate_ppm == pytest.approx(1e6 / (1 + fast) - 1e6, abs=150)


def test_an_interval_that_is_off_is_kept_at_its_true_length_and_scaled():
    bench = started("stream", fast=0.02)
    bench.readings = [1000] * 30
    bench.run(25)
    table = bench.table()
    first = table.iloc[0]
    assert (first["raw_value"], first["raw_seconds"]) == (980, pytest.approx(3600 / 1.02, abs=8))
    np.testing.assert_allclose(table["value"], 1000, atol=6)
    assert table["raw_value"][6:].isna().all()


@pytest.mark.parametrize("wrong", [IN_2036, 0, samples.MONDAY_UTC + 9 * 86400])
def test_one_impossible_time_is_refused_by_the_node(wrong):
    bench = started("stream")
    bench.run(5)
    right, bench.network_time = bench.network_time, lambda: wrong
    bench.run(1)
    bench.network_time = right
    bench.run(19)
    assert [bench.entries()[hour].value for hour in sorted(bench.entries())] == bench.readings[:24]


def test_a_time_server_that_stays_wrong_gets_no_row_past_the_coordinator_and_costs_none():
    bench = started("stream")
    bench.run(5)
    right, bench.network_time = bench.network_time, lambda: round(bench.utc) + 400 * 86400
    bench.run(30)
    assert bench.coordinator.intake.ignored[IMPOSSIBLE]
    assert max(bench.entries()) < 35
    assert "clock_off" in bench.problems()
    bench.network_time = right
    bench.run(80)
    found = judge(bench, bench.utc - 30 * 3600)
    assert (found["wrong"], found["lost"]) == (0, 0)


def test_readings_after_a_power_cut_get_their_times_at_the_next_contact():
    bench = started("batch", interval_minutes=15)
    bench.run(30)
    bench.online, cut = False, bench.utc
    bench.cut_power(40_000)
    bench.run(50)
    bench.online = True
    bench.run(30)
    found = judge(bench, bench.utc - 26 * 3600, [cut])
    assert (found["wrong"], found["lost"], found["undated"]) == (0, 0, 0)


def test_readings_between_two_power_cuts_with_no_contact_are_kept_without_a_time():
    bench = started("batch")
    bench.run(30)
    bench.online = False
    for _ in range(2):
        bench.cut_power(40_000)
        bench.run(10.5)
    bench.online = True
    bench.run(30)
    table = bench.table()
    undated = table[table["time"].isna()]
    assert undated["raw_value"].tolist() == [each.value for each in bench.measured[29:39]]


@pytest.mark.parametrize("strategy", ["silent", "stream"])
@pytest.mark.parametrize("seconds", [-3600, -200, 15, 200, 1800, 3600])
def test_one_reply_that_is_a_little_off_leaves_the_log_as_it_is(strategy, seconds):
    bench = started(strategy, fast=0.01, interval_minutes=15)
    bench.run(5 * 24)
    right, off = bench.network_time, [seconds]
    bench.network_time = lambda: right() + (off.pop() if off else 0)
    bench.run(4 * 24)
    bench.backfill()
    bench.run(26)
    found = judge(bench, bench.start + 9 * 86400)
    assert (found["wrong"], found["lost"], found["undated"]) == (0, 0, 0)


def test_a_battery_that_fails_whenever_the_radio_starts_is_spared_and_the_node_measures_on():
    bench = started("stream", interval_minutes=15)
    bench.run(3)

    def brown_out():
        raise PowerCut

    bench.network_time, end = brown_out, bench.utc + 72 * 3600
    while bench.utc < end:
        try:
            bench.run(1)
        except PowerCut:
            bench.is_open = False
            bench.cut_power(1)
    assert len(bench.opened) < 40
    assert len(bench.measured) > 250


@pytest.mark.parametrize("fast", [-0.02, 0.02])
def test_once_its_rate_is_learnt_a_node_wakes_on_the_hour(fast):
    bench = started("silent", fast=fast)
    bench.run(6 * 24)
    off = [(each.ended + 1800) % 3600 - 1800 for each in bench.measured[-48:]]
    assert np.abs(off).max() < 15


def test_a_time_that_cannot_be_is_believed_only_once_it_was_said_for_an_hour():
    bench, taken = started("stream"), []
    bench.run(5)
    for _ in range(7):
        taken.append(bench.node.take_time(round(bench.utc) + 30 * 86400))
        bench.utc += 600
    assert taken == [False] * 6 + [True]
