"""The energy model against published air times and logged runs."""

import pytest

from edge.protocol.lorawan import air_us
from sim.hardware import catalogue
from sim.power.battery import LIFE_RANGE
from sim.scenario.file import read_scenario
from tests.boards import Field, board


def life(wake_minutes, capacity_mah, sleep_ma, radio=False, **own):
    battery = {"capacity_mah": capacity_mah, "self_discharge_percent_per_month": 0}
    figures = {"battery": battery, "board": {"sleep_ma": sleep_ma, "work_seconds": 0} | own}
    plain = {"network": {"tls": False}, "faults": {"failed_joins": 0}}
    node = board(nodes={"sensor": "none"}, figures=figures, **plain)
    node.battery.wakes = 1
    if radio:
        node.radio.join()
        node.radio.publish("a/topic", 20, lambda: None)
    return node.usage(60 * wake_minutes)["battery_days"]


def spent_mc(node):
    """By cause, in the first second."""
    daily = node.usage(1)
    return {name[12:]: mah / 24 for name, mah in daily.items() if name.startswith("mah_per_day_")}


@pytest.mark.parametrize(
    ("factor", "khz", "coding", "payload", "ms"),
    [
        (7, 125, 5, 38, 82.176),  # from the tests of lora-rs
        (9, 125, 5, 38, 267.264),
        (10, 125, 5, 38, 493.568),
        (12, 125, 5, 38, 1974.272),
        (12, 500, 5, 1, 206.848),  # from Semtech's calculator
        (8, 125, 6, 253, 827.904),
    ],
)
def test_air_time(factor, khz, coding, payload, ms):
    assert air_us(payload, factor, khz, coding) / 1000 == pytest.approx(ms)


@pytest.mark.parametrize(
    ("sleep_ma", "minutes", "days"),
    [(0.013, 5, 171), (0.013, 60, 1738), (0.35, 15, 223), (17, 60, 8)],
)
def test_a_wifi_wake_costs_about_236_mc(sleep_ma, minutes, days):
    assert life(minutes, 3280, sleep_ma, radio=True) == pytest.approx(days, rel=0.02)


@pytest.mark.parametrize(
    ("minutes", "capacity_mah", "sleep_ma", "awake_ma", "seconds", "reported_days"),
    [
        (30, 5000, 0.014, 83, 15, 270),  # lmarzen/esp32-weather-epd: 6 to 12 months
        (68, 2600, 0.016, 78, 11, 274),  # mdSensor: about 9 months
        (181.8 * 1440 / 28_278, 2000, 0.023, 115, 14_101 / 28_278, 181.8 / 0.28),  # Torxgewinde
    ],
)
def test_logged_runs_lie_within_the_range(
    minutes, capacity_mah, sleep_ma, awake_ma, seconds, reported_days
):
    days = life(minutes, capacity_mah, sleep_ma, boot_mc=0, awake_ma=awake_ma, work_seconds=seconds)
    assert LIFE_RANGE[0] * days <= reported_days <= LIFE_RANGE[1] * days


def test_self_discharge_outweighs_a_good_boards_sleep_and_a_pin_counter_both():
    spent = spent_mc(board(nodes={"sensor": "pin-counter"}))
    assert 0.090 < spent["self_discharge"] < 0.135
    assert spent["sensor"] + spent["sleep"] == pytest.approx(38)


def test_a_failed_join_costs_20_seconds_at_the_current_of_joining():
    node = board(nodes={"board": "pico-w"}, faults={"outages": [{"day": 0, "hours": 1}]})
    with pytest.raises(OSError):
        node.radio.join()
    assert (node.timeline.time, spent_mc(node)["retries"]) == (20, pytest.approx(20 * 53))


def test_tls_is_paid_for_unless_it_is_switched_off():
    secure, plain = (board(network={"tls": tls}, faults={"failed_joins": 0}) for tls in (1, 0))
    for node in (secure, plain):
        node.radio.join()
    assert spent_mc(secure)["joining"] - spent_mc(plain)["joining"] == pytest.approx(100)
    assert secure.timeline.time - plain.timeline.time == pytest.approx(1.2)
    assert secure.radio.bytes_down > plain.radio.bytes_down + 1000


@pytest.mark.parametrize(("figures", "delay"), [({}, 5), ({"receive_delay_seconds": 1}, 1)])
def test_a_lora_frame_keeps_the_board_awake_through_both_windows(figures, delay):
    field = Field([1], figures={"radio": figures})
    field.send([[(0, 9, 25, 0)]])
    [node], preamble = field.boards, 8 * 2**9 / 125e3
    seconds = 0.267264 + delay + 1 + preamble
    assert node.timeline.time == pytest.approx(seconds)
    assert spent_mc(node)["messages"] == pytest.approx(
        38 * seconds + 90 * 0.267264 + 2 * 5.22 * preamble, rel=0.001
    )


def test_dgp_on_lora_keeps_to_the_duty_cycle_and_fair_use():
    field = Field([1], spreading_factor=12, figures={"radio": {"fading_db": 0}})
    [node], answered, heard = field.boards, [], []

    def live():
        heard.extend(node.radio.hear_query(20) for _ in range(12))
        answered.extend(node.radio.give_answer(25) for _ in range(20))  # of 1.97 s each

    node.timeline.start(live)
    field.scheduler.run([])
    assert (heard, answered) == ([True] * 10 + [False] * 2, [True] * 15 + [False] * 5)


def test_every_figure_has_a_source_and_every_profile_all_figures():
    scenario = read_scenario({})
    [setting, _] = scenario.settings()
    for kind in ("board", "sensor", "detector"):
        parts = (scenario.hardware(setting, **{kind: name}) for name in catalogue()[kind])
        assert len({frozenset(each.figures) for each in parts}) == 1
    for profiles in catalogue().values():
        for profile in profiles.values():
            assert all(len(figure[1]) > 10 for name, figure in profile.items() if name != "like")
