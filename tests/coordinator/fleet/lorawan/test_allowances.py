"""The allowances hold to the last frame and the last millisecond."""

import pytest

from coordinator.fleet.lorawan.allowances import NETWORKS_OWN, Allowances
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.store import Store
from tests.bench import SF9, Bench

NOW, HOUR, DAY = 1_800_000_000, 3600, 86400


def allowances(**keys):
    return Allowances(Store().db, Network(region="EU868", **keys))


def test_a_node_gets_its_days_downlinks_less_those_kept_for_the_network():
    counted = allowances(downlinks_per_day=10)
    granted = [counted.claim(1, "gateway", NOW + HOUR * i, 100, 1, True) for i in range(12)]
    assert granted == [True] * (10 - NETWORKS_OWN) + [False] * (2 + NETWORKS_OWN)
    assert counted.claim(2, "gateway", NOW + 12 * HOUR, 100, 1, True)
    assert counted.claim(1, "gateway", NOW + DAY + 1, 100, 1, True)


def test_frames_that_still_wait_count_against_their_gateways_hour():
    counted = allowances(gateway_duty_cycle=0.01)  # 36 seconds
    granted = [counted.claim(board, "gateway", NOW, 1000, 1, True) for board in range(40)]
    assert granted == [True] * 36 + [False] * 4
    assert counted.claim(40, "another", NOW, 1000, 1, True)
    assert not counted.claim(41, "gateway", NOW + 2 * HOUR, 1000, 1, True)
    counted.note_uplink(0, "gateway", NOW)
    assert counted.claim(41, "gateway", NOW + 2 * HOUR, 1000, 1, True)


def test_a_node_sends_no_frame_that_would_end_past_its_days_air_time():
    bench = Bench(lorawan=SF9 | {"uplink_seconds_per_day": 3})
    link = bench.node._link
    link.open(b"", lambda: int(bench.utc), lambda: None)
    with pytest.raises(OSError, match="air time is spent"):
        for _ in range(20):
            link.exchange(bytes(100))
    assert 80 <= link.spent() <= 100  # percent; such a frame takes 21
