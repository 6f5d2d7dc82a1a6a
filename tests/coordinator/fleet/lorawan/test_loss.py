"""Frames that are lost, repeated and reordered, and the allowances of nodes and gateways."""

import itertools
import random

import pandas as pd
import pytest

from coordinator.fleet.lorawan import allowances
from coordinator.fleet.lorawan.planning import Plan, advice
from coordinator.fleet.lorawan.settings import Network
from edge.protocol import replies, reports
from sim.lorawan.server import Server
from tests import samples
from tests.bench import SF9, SMALLEST, Bench
from tests.coordinator.fleet.lorawan.test_differences import afresh, first, later, running
from tests.edge.test_strategies import assert_known
from tests.street import Street, most_within

SF12 = {"region": "EU868", "data_rate": 0}


def street(nodes, lorawan=SF9, **options):
    counts = samples.hourly(days=56)
    replayed = counts[counts["time"] >= samples.FIRST_DAY + pd.Timedelta(days=28)]
    return Street(first(), replayed, nodes, lorawan, **options)


@pytest.mark.parametrize("lorawan", [SF9, SMALLEST])
def test_with_a_tenth_lost_each_way_surprises_are_known_in_a_week_and_none_is_wrong(lorawan):
    played = street(12, lorawan, loss=0.1, strategy="surprise", tolerance_geh=3)
    played.run(7)
    played.deploy(later())
    played.run(20)
    due, unknown, wrong = played.knowledge()
    assert due > 5000
    assert (unknown <= 0.01 * due, wrong) == (True, 0)
    assert played.most_seconds_up() <= 30
    assert played.most_downlinks() <= 10


@pytest.mark.parametrize("strategy", ["silent", "stream"])
def test_a_gateway_keeps_its_duty_cycle_while_every_node_takes_a_new_expert(strategy):
    played = street(60, strategy=strategy)
    played.run(2)
    played.deploy(afresh())
    played.run(3)
    assert 20 < played.gateways_worst_hour() <= 36
    assert sum(len(lamp.pieces) for lamp in played.lamps) > 60 * 12


def test_without_the_count_that_gateway_would_pass_it(monkeypatch):
    monkeypatch.setattr(allowances, "gateway_ms", lambda network: 1e9)
    played = street(60, strategy="stream")
    played.run(2)
    played.deploy(afresh())
    played.run(1)
    assert played.gateways_worst_hour() > 100


def test_nodes_that_start_together_check_at_hours_of_their_own():
    played = street(100, within=1)
    played.run(4)
    checks = sorted((at, 1) for lamp in played.lamps for at, _ in lamp.down[-1:])
    assert most_within(checks, 3600) <= 15


def test_a_setting_past_the_allowance_makes_readings_late_but_loses_none_and_still_takes_releases():
    bench = Bench("stream", SF12, interval_minutes=15)
    bench.flash(first())
    bench.run(96)
    bench.reporting = bench.reporting.model_copy(update={"strategy": "batch"})
    bench.deploy(first())
    bench.run(120)
    assert (bench.standing().finished, len(bench.table())) == (True, 4 * 168)
    rate = bench.network.rate()
    assert (
        20
        < most_within([(each.utc, rate.up_ms(each.up) / 1000) for each in bench.air], 86400)
        <= 30
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("model", "lost_piece", "days"), [(first, 0, 5), (afresh, 8, 16)])
def test_a_node_near_its_allowance_and_full_of_gaps_gets_a_lost_piece_again(
    seed, model, lost_piece, days
):
    bench, rng, count = (
        Bench("stream", SF9, interval_minutes=15),
        random.Random(seed),
        itertools.count(),
    )
    bench.readings *= 4
    bench.flash(first())
    bench.loses = lambda: rng.random() < 0.1
    bench.run(72)
    bench.meddle = lambda request, frame: (
        None if frame[0] == replies.PIECE and next(count) == lost_piece else frame
    )
    bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": 4})
    bench.deploy(model())
    bench.run(24 * days)
    assert bench.standing().finished


def test_a_network_whose_time_the_node_doubts_is_asked_ever_less_often():
    bench, rng = running(strategy="stream"), random.Random(0)
    bench.network_time = lambda: round(bench.utc) + rng.randrange(10**6, 10**7)
    bench.run(96)
    assert 5 < most_within([(each.utc, 1) for each in bench.air if each.down], 86400) <= 10


def test_a_backfill_spreads_over_days_and_leaves_room_for_surprises():
    bench = running(SMALLEST, "surprise")
    bench.run(24 * 20)
    bench.backfill()
    bench.sent.clear()
    bench.readings[24 * 23 + 10] *= 5
    bench.run(24 * 25)
    entries = bench.entries()
    assert {entries[hour].source for hour in range(24 * 20)} == {"reported"}
    surprise = bench.start + 3600 * (24 * 23 + 11)
    assert any(at == surprise and frame[0] == reports.SURPRISE for at, frame in bench.sent)


def test_what_was_sent_while_nobody_listened_is_fetched_from_the_log():
    bench = running(strategy="surprise")
    bench.run(24 * 6, collect=False)
    bench.run(60)
    assert_known(bench, 168 + 24)


@pytest.mark.parametrize("seed", range(3))
def test_uplinks_heard_again_in_any_order_change_nothing(seed):
    bench = running(SMALLEST, "surprise")
    bench.deploy(later())
    bench.run(100)
    before = bench.table(), bench.standing().release, len(bench.downlinks)
    for uplink in random.Random(seed).sample(bench.uplinks * 2, 2 * len(bench.uplinks)):
        bench.server.report(uplink)
    assert bench.table().equals(before[0])
    assert (bench.standing().release, len(bench.downlinks)) == before[1:]


def test_two_listeners_answer_each_uplink_once():
    plain, bench = running(), running()
    second, report = Server(bench.store, bench.network, lambda: int(bench.utc)), bench.server.report
    second._devices = bench.server._devices
    bench.server.report = lambda uplink: (second.report(uplink), report(uplink))
    for each in (plain, bench):
        each.deploy(afresh())
        each.run(24 * 8)
    assert (bench.standing().finished, len(bench.downlinks)) == (True, len(plain.downlinks))


def test_a_revoked_board_and_a_stranger_are_not_heard():
    bench = running(strategy="stream")
    bench.server.report(bench.uplinks[-1].model_copy(update={"eui": "00" * 8}))
    known = len(bench.table())
    bench.store.revoke(bench.post.name, 1, int(bench.utc))
    bench.deploy(later())
    bench.run(50)
    assert (len(bench.table()), bench.downlinks) == (known, [])


def test_a_spare_that_is_flashed_for_a_node_does_not_take_over_the_old_boards_readings():
    bench = running(strategy="stream")
    spare = bench.store.new_board(bench.member, bench.board.number + 223, network="lorawan")
    bench.run(24)
    assert spare.id not in set(bench.store.ledger.since()["board"])
    assert_known(bench, 52)


@pytest.mark.parametrize(
    ("strategy", "minutes", "rate"),
    [("stream", 15, 3), ("stream", 60, 2), ("batch", 15, 0), ("silent", 60, 0), ("batch", 5, 3)],
)
def test_the_planned_air_time_is_near_what_a_node_uses(strategy, minutes, rate):
    bench = Bench(
        strategy, {"region": "EU868", "data_rate": rate}, fast=0.01, interval_minutes=minutes
    )
    bench.flash(first())
    bench.run(48)
    bench.air.clear()
    bench.run(96)
    used = sum(bench.network.rate().up_ms(each.up) for each in bench.air) / 4000
    plan = Plan(strategy, minutes, 1440, rate)
    assert 0.7 < used / plan.seconds(bench.network) < 1.1
    assert advice(bench.network, plan) is None


@pytest.mark.parametrize(
    ("region", "plan", "cause", "remedy"),
    [
        ("EU868", Plan("stream", 5, 1440, 3), "s on the air", "interval_minutes = 15"),
        ("EU868", Plan("stream", 60, 1440, 0), "SF12", 'strategy = "batch"'),
        ("EU868", Plan("silent", 60, 10, 3), "s on the air", "check_minutes = 1440"),
        ("EU868", Plan("silent", 1, 1440, 5), "14 downlinks", "interval_minutes = 5"),
        ("AS923", Plan("silent", 60, 1440, 2), "no release", "data_rate = 3"),
    ],
)
def test_a_setting_that_cannot_fit_is_named_with_one_that_does(region, plan, cause, remedy):
    said = advice(Network(region=region), plan)
    assert cause in said
    assert remedy in said.partition("what fits is")[2]


@pytest.mark.parametrize("keys", [{"downlinks_per_day": 2}, {"gateway_duty_cycle": 0.001}])
def test_an_allowance_that_lets_no_release_through_is_named(keys):
    assert next(iter(keys)) in advice(Network(region="EU868", **keys), Plan("silent", 60, 1440, 0))
