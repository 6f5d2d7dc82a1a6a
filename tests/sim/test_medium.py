"""The shared air, against theory, ns-3 and cases worked by hand."""

import numpy as np
import pandas as pd
import pytest

from sim.radios.allowance import Allowance
from tests import aloha
from tests.boards import Field
from tests.street import most_within

SF9 = 0.205824  # seconds, with 13 bytes


def fates(events, event="uplink"):
    return events[events["event"] == event].sort_values("node_id", kind="stable")["result"].tolist()


@pytest.mark.parametrize("load", [0.1, 0.5, 1])
def test_without_capture_it_is_pure_aloha(load):
    assert aloha.pure_aloha(load) == pytest.approx(np.exp(-2 * load), abs=0.02)


@pytest.mark.parametrize("figures", [aloha.STILL, {}], ids=["as in ns-3", "with the defaults"])
@pytest.mark.parametrize(("seconds", "theirs"), aloha.NS3_DELIVERED.items())
def test_it_delivers_as_ns3_does(seconds, theirs, figures):
    assert aloha.as_in_ns3(seconds, figures, seeds=5) == pytest.approx(theirs, abs=0.04)


@pytest.mark.parametrize(
    ("km", "second", "keys", "expected"),
    [
        (1, (0, 9), {}, ["collided", "collided"]),
        (1.4, (0, 9), {}, ["collided", "collided"]),  # 5.5 dB weaker
        (1.5, (0, 9), {}, ["heard", "collided"]),  # 6.6 dB
        (1.5, (0, 9), {"capture": False}, ["collided", "collided"]),
        (1, (0.8 * SF9, 9), {}, ["heard", "heard"]),  # a fifth of the energy is 7 dB less
        (1, (SF9 + 0.001, 9), {"capture": False}, ["heard", "heard"]),
        (1, (0, 10), {}, ["heard", "heard"]),
        (0.2, (0, 10), {}, ["collided", "heard"]),  # 26 dB stronger drowns another factor too
    ],
)
def test_two_frames_on_one_channel(km, second, keys, expected):
    events = Field([1, km], channels=1, **keys).send([[(0, 9, 13, None)], [(*second, 13, None)]])
    assert fates(events) == expected


def test_the_range_follows_the_spreading_factor():
    """14 - 120.5 - 37.6 log10(km) meets -130 dBm at 4.2 km, and -142.5 at 9.1."""
    frames = [[(10 * i, 7, 13, None), (10 * i + 5, 12, 13, None)] for i in range(4)]
    heard = [each == "heard" for each in fates(Field([4.1, 4.3, 9, 9.2]).send(frames))]
    assert heard == [True, True, False, True, False, True, False, False]


def test_a_gateway_demodulates_eight_frames_at_once():
    frames = [[(i / 1000, 7 + i % 6, 40, None)] for i in range(12)]
    assert fates(Field(np.ones(12), channels=64).send(frames)).count("gateway full") == 4


def test_a_gateway_is_deaf_while_it_sends_and_a_second_one_is_not():
    frames = [[(0, 9, 13, 50)], [(SF9 + 5.1, 9, 13, None)], [(SF9 + 5.5, 9, 13, None)]]
    events = Field([1, 1, 1]).send(frames)
    assert fates(events) == ["heard", "gateway sending", "heard"]
    sent = events[events["event"] == "downlink"]["time"].item()
    assert sent.timestamp() == pytest.approx(SF9 + 5)
    two = pd.DataFrame({"lat": [0, 0.01], "lon": [0, 0]})
    assert fates(Field([1, 1, 1], gateways=two).send(frames)) == ["heard"] * 3


def test_a_gateway_keeps_to_the_duty_cycle_of_each_window():
    frames = [[(9 * i, 12, 5, 51)] for i in range(390)]
    events = Field(np.ones(390), figures={"radio": {"shadowing_db": 0, "fading_db": 0}}).send(
        frames
    )
    down = events[events["event"] == "downlink"].groupby("spreading_factor")["seconds"].sum()
    assert 33 < down[12] <= 36
    assert down[9] == pytest.approx((fates(events).count("heard") - 12) * 0.390144)
    events = Field(np.ones(800)).send([[(4 * i, 9, 5, 115)] for i in range(800)])
    assert 395 < events["seconds"][events["event"] == "downlink"].sum() <= 36 + 360
    tight = {"radio": {"duty_cycle": 1e-4, "shadowing_db": 0, "fading_db": 0}}
    events = Field([1], figures=tight, region="AS923").send([[(0, 10, 5, 11)]])
    assert fates(events, "downlink") == ["no gateway free"]


@pytest.mark.parametrize("seed", range(5))
def test_no_window_holds_more_than_its_allowance_and_room_is_used(seed):
    chance, allowance = np.random.default_rng(seed), Allowance(36, 3600)
    asked = zip(np.cumsum(chance.exponential(20, 3000)), chance.uniform(0.1, 2, 3000), strict=True)
    granted = [(time, amount) for time, amount in asked if not allowance.claim(time, amount)]
    assert 35 < most_within(granted, 3600) <= 36
