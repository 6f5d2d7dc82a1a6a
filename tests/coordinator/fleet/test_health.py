"""Each kind of problem starts when it should, ends when it should, and spares sound nodes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.health import battery, diagnose, fleet_time
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.store import Post, Store
from coordinator.model.training import train
from edge.protocol import reports
from tests import samples
from tests.bench import SF9, SMALLEST, UNLIMITED, Bench
from tests.street import Street

DAY = 86400


def running(strategy="silent", weeks=1, **options):
    bench = Bench(strategy, **options)
    bench.readings *= weeks
    bench.flash(samples.model("hourly"))
    return bench


def street(change, strategy="surprise", nodes=8):
    counts = samples.hourly()
    later = counts[counts["time"] >= samples.FIRST_DAY + pd.Timedelta(days=21)]
    later = later.assign(value=change(later, later["sensor_id"] == "S0000").round())
    return Street(samples.model("hourly"), later, nodes, SF9 | UNLIMITED, strategy=strategy)


def kinds(played):
    healths = diagnose(played.store, FleetSettings(), played.utc)
    return {
        name: [p.kind for p in each.problems] for name, each in healths.items() if each.problems
    }


@pytest.mark.parametrize("strategy", ["silent", "surprise", "delta", "stream", "batch"])
@pytest.mark.parametrize("value", [0, 77])
def test_a_stuck_sensor_is_found_under_every_strategy_until_it_moves(strategy, value):
    bench = running(strategy)
    bench.readings[48:110] = [value] * 62
    bench.run(47)
    assert not bench.problems()
    bench.run(52)
    assert list(bench.problems()) == ["stuck"]
    bench.run(48)
    assert not bench.problems()


def test_the_smallest_frames_tell_of_a_stuck_sensor_too():
    bench = running(lorawan=SMALLEST, weeks=2)
    bench.readings[24:] = [5] * 312
    bench.run(24 * 8)
    assert list(bench.problems()) == ["stuck"]


def test_an_empty_night_on_a_quiet_road_is_not_stuck():
    counts = samples.hourly(sites=8)
    hour = counts["time"].dt.hour
    counts = counts.assign(value=counts["value"].where(hour.between(9, 15), 0))
    bench = Bench(site=counts.iloc[0], check_minutes=60)
    bench.readings = [40 + hour if 9 <= hour % 24 <= 15 else 0 for hour in range(72)]
    bench.flash(train(samples.until(counts, 21)))
    bench.run(32)
    assert (bench.store.boards.get(bench.board.id).repeats >= 12, bench.problems()) == (True, {})


def test_a_level_that_should_swing_is_stuck():
    counts = samples.temperatures()
    bench = Bench(site=counts.iloc[0])
    bench.readings = [-3.5] * 24 * 200
    bench.flash(samples.model("temperatures"))
    bench.run(24 * 5)
    assert list(bench.problems()) == ["stuck"]


@pytest.mark.parametrize(("dies_at", "said"), [(0, "never"), (30, "since 2025-05-27 0")])
def test_a_sensor_that_gives_nothing(dies_at, said):
    bench = running()
    bench.readings[dies_at:100] = [None] * (100 - dies_at)
    bench.run(80)
    assert said in bench.problems()["unmeasured"]
    bench.run(48)
    assert not bench.problems()


@pytest.mark.parametrize("strategy", ["surprise", "batch"])
@pytest.mark.parametrize("factor", [0.25, 4])
def test_a_sensor_unlike_its_neighbours(strategy, factor):
    played = street(lambda rows, own: rows["value"] * np.where(own, factor, 1), strategy)
    played.run(6)
    assert kinds(played) == {"n0": ["unlike_neighbours"]}


def test_the_days_that_a_sensor_was_stuck_are_not_held_against_it():
    played = street(lambda rows, own: rows["value"] * ~(own & (rows["time"].dt.day_of_week < 4)))
    seen = []
    for _ in range(7):
        played.run(1)
        seen += kinds(played).get("n0", [])
    assert ({*seen}, kinds(played)) == ({"stuck"}, {})


def test_a_market_that_is_shut_on_mondays_is_not_stuck():
    counts = samples.hourly(sites=8, days=49)
    day = (counts["time"] - samples.FIRST_DAY).dt.days
    is_shut = (counts["sensor_id"] == "S0000") & (day % 7 == 0)
    bench = Bench(site=counts.iloc[0], check_minutes=360)
    bench.readings[:24] = [0] * 24
    bench.flash(train(counts.assign(value=counts["value"] * ~is_shut)))
    bench.run(24.5)
    assert (bench.store.boards.get(bench.board.id).repeats, bench.problems()) == (24, {})


def test_snow_on_all_and_one_festival_are_no_faults():
    snow = street(lambda rows, _: rows["value"] * 0.25)
    festival = street(
        lambda rows, own: rows["value"] * (1 + 5 * own * (rows["time"].dt.day_of_week == 3))
    )
    for _ in range(7):
        for played in (snow, festival):
            played.run(1)
            assert not kinds(played)


@pytest.mark.parametrize(("strategy", "fine", "late"), [("silent", 47, 50), ("stream", 5, 7)])
def test_a_node_is_overdue_after_two_checks_or_six_hours_of_a_stream(strategy, fine, late):
    bench = running(strategy)
    bench.run(24.5)
    bench.online = False
    bench.run(fine)
    assert not bench.problems()
    bench.run(late - fine)
    assert list(bench.problems()) == ["overdue"]
    bench.online = True
    bench.run(5)
    assert not bench.problems()
    bench.utc += 548 * DAY
    assert "548 days" in bench.problems()["overdue"]


def test_revoking_a_dead_board_does_not_mend_its_post():
    bench = running()
    bench.store.revoke(bench.post.name, 1, bench.utc)
    assert "revoked" in bench.problems()["overdue"]


def test_a_board_that_never_calls_is_overdue_only_if_it_has_a_radio():
    bench = running()
    bench.utc += 3 * DAY
    wifi = FleetSettings.model_validate({"wifi": {"ssid": "street"}})
    [problem] = diagnose(bench.store, wifi, bench.utc)[bench.post.name].problems
    assert (problem.kind, "flashed" in problem.detail, bench.problems()) == ("overdue", True, {})


def test_a_rehearsal_is_judged_on_the_clock_of_the_rehearsals():
    store, now = Store(), 1_800_000_000
    store.enrol(Post(name, 0, 0) for name in "abc")
    for member, day in zip(store.members().values(), (1, 9, 9), strict=True):
        board = store.new_board(member, now, rehearsal=True)
        board.heard_at = samples.MONDAY_UTC + day * DAY
        store.boards.save(board)
    healths = diagnose(store, FleetSettings(), now)
    assert [[p.kind for p in each.problems] for each in healths.values()] == [["overdue"], [], []]
    assert fleet_time(store, now) == samples.MONDAY_UTC + 9 * DAY


def test_resets_stand_for_a_week_and_those_of_putting_it_up_do_not_count():
    bench = running(weeks=3)
    for _ in range(3):
        bench.node.count_reset()
    bench.run(30)
    assert not bench.problems()
    for _ in range(3):
        bench.cut_power(10)
        bench.node.count_reset()
        bench.run(2)
    assert "3 times" in bench.problems()["resets"]
    bench.run(24 * 9)
    assert not bench.problems()


@pytest.mark.parametrize(
    ("error", "said"), [(-3 * 3600, "3 hours behind"), (1800, "30 minutes ahead")]
)
def test_a_wrong_time_server_shows_when_letters_are_taken_as_they_come(error, said):
    bench = running("stream")
    bench.coordinator.intake.is_live = True
    bench.network_time = lambda: round(bench.utc) + error
    bench.run(30)
    assert bench.problems() == {"clock_off": f"its clock is {said}"}
    bench.network_time = lambda: round(bench.utc)
    bench.run(30)
    assert not bench.problems()


def test_a_refused_release_says_why():
    bench = running()
    bench.run(1)
    board = bench.store.boards.get(bench.board.id)
    for refusal, found in (
        (reports.INCOMPLETE, {}),
        (reports.SELF_CHECK, {"release_refused": "an expert failed its self-check"}),
    ):
        board.refusal = refusal
        bench.store.boards.save(board)
        assert bench.problems() == found


def test_a_battery_falls_is_low_and_is_replaced():
    bench, seen = running(weeks=5), []
    bench.battery_mv = lambda: round(4000 - 25 * (bench.utc - bench.start) / DAY)
    bench.boot()
    for _ in range(3):
        bench.run(24 * 8 + 1)
        health = diagnose(bench.store, FleetSettings(), int(bench.utc))[bench.post.name]
        seen.append(([each.kind for each in health.problems], health.battery_days))
    assert seen == [(["battery_falling"], 20), (["battery_falling"], 12), (["battery_low"], 4)]
    lifepo4 = FleetSettings.model_validate({"health": {"empty_volts": 2.9, "warning_days": 5}})
    assert not diagnose(bench.store, lifepo4, int(bench.utc))[bench.post.name].problems
    bench.battery_mv = lambda: 4150
    bench.boot()
    bench.run(24)
    assert not bench.problems()


def alarms(millivolts, per_day=1):
    samples, before, found = [], [], []
    for i, value in enumerate(millivolts):
        samples = [*samples, (i * DAY // per_day, round(value))][-14 * per_day :]
        problem = battery.judge(samples, 3.3, 30, before)[1]
        before = [problem.kind] if problem else []
        found.append(problem and problem.kind)
    return found


@given(st.integers(0, 10**6))
def test_a_noisy_converter_does_not_make_an_alert_flap(seed):
    noise = np.random.default_rng(seed).normal(0, 10, 120)
    assert not any(alarms(3900 + noise[:30]))
    is_low = [each == "battery_low" for each in alarms(np.linspace(3600, 3400, 120) + noise)]
    assert np.abs(np.diff(np.int_(is_low))).sum() == 1


def test_a_panel_that_charges_by_day_is_no_falling_battery():
    hours = np.arange(24 * 10)
    assert not any(alarms(3900 + 200 * np.sin(hours * np.pi / 12), per_day=24))
