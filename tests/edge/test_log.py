import pytest

from coordinator.fleet.readings.shortfall import shortfall
from edge.log import PAGE
from edge.strategies import NAMES
from tests import interpreters, samples
from tests.bench import Bench, PowerCut
from tests.truth import judge


def started(strategy, weeks=1, **options):
    bench = Bench(strategy, **options)
    bench.readings *= weeks
    bench.deploy(samples.model("hourly"))
    bench.run(2)
    return bench


def failures(bench, until, cuts=()):
    found = judge(bench, until, cuts)
    assert found["measured"] > 20
    return found["wrong"], found["lost"]


@pytest.mark.parametrize("strategy", NAMES)
def test_a_hundred_days_without_a_link_lose_no_quarter_of_an_hour(strategy):
    bench = started(strategy, 16, interval_minutes=15)
    bench.online = False
    bench.run(100 * 24)
    assert len(bench.storage.scratch) <= 2048  # the ESP32's RTC memory
    bench.online, until = True, bench.utc
    if strategy == "silent":
        bench.backfill()
    bench.run(72)
    assert failures(bench, until) == (0, 0)


def test_what_the_log_has_overwritten_is_reported_as_gone():
    bench = started("batch", 25, interval_minutes=15)
    bench.online = False
    bench.run(150 * 24)
    bench.online = True
    bench.run(49)
    lost = judge(bench, bench.utc - 24 * 3600)["lost"]
    assert 20 * 96 < lost < 30 * 96
    [note] = shortfall(bench.store, bench.utc)
    assert f"{round(lost / 4):,} hours of readings are gone for good" in note
    assert bench.post.name in note


@pytest.mark.parametrize("strategy", ["silent", "surprise"])
def test_a_backfill_brings_the_exact_readings_so_far_and_no_later_ones(strategy):
    bench = started(strategy)
    bench.run(47)
    bench.backfill()
    bench.run(72)
    exact = {hour: each.value for hour, each in bench.entries().items() if each.low == each.high}
    assert [exact.get(hour) for hour in range(49)] == bench.readings[:49]
    assert len(exact) == 49 if strategy == "silent" else len(exact) < 70


def test_a_forged_ask_gets_nothing_from_a_silent_node():
    bench = started("silent")
    bench.run(23)
    bench.backfill()
    bench.meddle = lambda request, frame: (
        frame and frame[:-1] + b"?" if len(request) == 1 else frame
    )
    bench.run(48)
    assert not bench.entries()


def test_a_ring_of_letters_that_overflows_only_delays_readings():
    bench = started("stream", 12, letters=2)
    bench.run(80 * 24, collect=False)
    until = bench.utc
    bench.coordinator.tick(until)
    assert len(bench.entries()) < 60 * 24
    bench.run(5 * 24)
    assert failures(bench, until) == (0, 0)


@pytest.mark.parametrize("strategy", ["batch", "surprise"])
def test_a_power_cut_at_any_write_costs_an_hour_at_most(strategy):
    for write in range(1, 40):
        bench = started(strategy, interval_minutes=15, fast=0.02)
        bench.storage.cut_at_write = bench.storage.writes + write
        with pytest.raises(PowerCut):
            bench.run(72)
        cut, bench.is_open = bench.utc, False
        bench.cut_power(5000)
        bench.run(60)
        assert failures(bench, bench.utc - 30 * 3600, [cut]) == (0, 0), write


def test_a_damaged_record_costs_only_itself():
    bench = started("batch")
    bench.run(10)
    name = next(name for name in bench.storage.files if name.startswith(PAGE))
    page = bytearray(bench.storage.files[name])
    page[5 * 16 + 11] ^= 4
    bench.storage.files[name] = bytes(page)
    bench.run(13)
    assert sorted(set(range(24)) - set(bench.entries())) == [5]


@pytest.fixture
def littlefs(tmp_path):
    folder = interpreters.lay_out(tmp_path, {})
    return lambda task: interpreters.on_unix(
        folder, interpreters.SCRIPTS / "log_on_littlefs.py", task, heap="8m"
    )[0]


def test_on_littlefs_the_log_holds_90_days_and_wears_no_block_out(littlefs):
    year = littlefs("year")
    assert year["days_held"] >= 120
    assert year["most_erases"] <= 500  # of the 100,000 that a block is rated for


def test_on_littlefs_a_cut_at_any_block_operation_costs_an_hour_at_most(littlefs):
    cuts = littlefs("cuts")
    assert cuts["tried"] > 100
    assert (cuts["wrong"], cuts["most_lost"]) == (0, 4)


def test_a_spare_board_replaces_none_until_it_calls_and_a_silent_log_has_a_deadline():
    bench = started("silent", interval_minutes=15)
    bench.run(30)
    bench.store.new_board(bench.member, bench.utc)
    bench.run(24)
    [note] = shortfall(bench.store, bench.utc)
    assert note.endswith("must do so before 2025-09-28")
    assert bench.standing().finished
