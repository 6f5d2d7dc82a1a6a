"""When alerts start and end, and what holds them back."""

import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.fleet.health.alerts import Alerts
from coordinator.fleet.health.problems import Problem
from coordinator.fleet.service.watch import Outages, Watch
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.store import Store
from tests import nodes
from tests.coordinator.fleet.test_health import running


def told(alerts, most=1000):
    found = []
    while len(found) < most and (alert := alerts.next_untold()):
        alerts.mark_told(alert)
        found.append((alert.node, alert.problem.kind, alert.state))
    return found


@given(st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.integers(0, 2), st.integers(0, 1))))
def test_each_spell_is_told_twice_and_in_order_however_far_the_webhook_lags(looks):
    alerts, heard, now = Alerts(Store()), [], 1
    for ailing, most, seconds in [*looks, (set(), 1000, 0)]:
        now += seconds
        alerts.of_nodes({(name, "stuck"): Problem("stuck", "", "") for name in ailing}, (), now)
        heard += told(alerts, most)
    for name in "abc":
        has = [name in ailing for ailing, *_ in looks]
        spells = sum(now and not before for before, now in zip([False, *has], has, strict=False))
        assert [state for node, _, state in heard if node == name] == ["started", "ended"] * spells


def test_a_broker_that_is_away_is_one_alert_and_not_one_for_each_node():
    bench, outages = running("stream"), Outages()
    watch, alerts = Watch(outages), Alerts(bench.store)

    def after(hours, cause):
        outages.note("wifi", cause, int(bench.utc))
        bench.run(hours)
        for _ in range(2):
            watch.look(Fleet(Path("fleet"), FleetSettings(), bench.store), int(bench.utc))
        return [each[1:] for each in told(alerts) if each[1] != "firmware_outdated"]

    assert after(2, None) == []
    bench.online = False
    assert after(0.01, "no broker") == []
    assert after(12, "no broker") == [("broker_away", "started")]
    assert after(3, None) == [("broker_away", "ended")]
    assert after(2, None) == [("overdue", "started")]
    bench.online = True
    assert after(5, None) == [("overdue", "ended")]


def test_the_services_own_downtime_excuses_the_nodes_for_a_while():
    outages, hour = Outages(down_since=0, now=(now := 5 * 86400)), 3600
    assert [outages.excuses("wifi", now + hours * hour) for hours in (3, 5)] == [True, False]
    assert [outages.excuses("lorawan", now + hours * hour) for hours in (23, 25)] == [True, False]
    assert not Outages(now - 60, now).excuses("lorawan", now + 61)


def test_a_network_that_is_no_longer_used_is_not_away():
    outages = Outages()
    outages.note("harbour", "no server", 1)
    outages.keep_only(["wifi", "lorawan"])
    assert outages.longest() is None


@pytest.mark.parametrize(("count", "alerted"), [(2, ["n0", "n1"]), (12, [""])])
def test_an_edit_is_one_alert_for_many_nodes_and_ends_only_once_they_have_it(
    leafcast, fleet, count, alerted
):
    nodes.write_nodes(count)
    leafcast("init --nodes nodes.csv")
    leafcast("flash one --to boards")
    nodes.configure(sda=21)

    def news():
        with open_fleet(Path("fleet")) as opened:
            Watch(Outages()).look(opened, int(time.time()))
            return [(node, state) for node, _, state in told(Alerts(opened.store))]

    assert news() == [(node, "started") for node in alerted]
    with open_fleet(Path("fleet")) as opened:
        [advice] = {problem.advice for problem in Alerts(opened.store).standing().values()}
    leafcast(advice.split("`")[1].removeprefix("leafcast "))
    assert news() == []
    leafcast("run boards --once")
    leafcast("status")
    assert news() == [(node, "ended") for node in alerted]
