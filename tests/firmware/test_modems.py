"""The modems' drivers, against their makers' replies and against emulated modems that misbehave."""

import random
from calendar import timegm
from collections import deque
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.lorawan.devices import device_of, for_board
from coordinator.fleet.lorawan.regions import REGIONS
from edge.protocol.lorawan import NOT_JOINED, SENT, TOO_LONG
from firmware.links.lorawan import rak3172, wio_e5
from firmware.links.lorawan.at import utc_of
from tests import samples
from tests.air import emulated_modem
from tests.bench import SF9, Bench
from tests.edge.test_strategies import assert_known
from tests.street import most_within

DRIVERS = {"rak3172": rak3172.Modem, "wio-e5": wio_e5.Modem}
BUSY = {"rak3172": b"AT_BUSY_ERROR\r\n", "wio-e5": b"+MSGHEX: LoRaWAN modem is busy\r\n"}
each_modem = pytest.mark.parametrize("name", DRIVERS)


class Wire:
    """A board with a serial line. `answer` gives the reply to each write, `delay_ms` later."""

    def __init__(self, answer, nap=lambda seconds: None):
        self.answer, self.nap, self.reset_modem = answer, nap, lambda settings: None
        self.ms, self.delay_ms, self.coming, self.written = 0, lambda data: 0, deque(), []

    def serial(self, settings, baud):
        return self

    def feed_watchdog(self):
        pass

    def write(self, data):
        self.written.append(data)
        due = self.ms + self.delay_ms(data)
        self.coming += [(due, bytes([byte])) for byte in self.answer(data)]

    def read(self, wait_ms):
        if self.coming and self.coming[0][0] <= self.ms + wait_ms:
            self.ms = max(self.ms, self.coming[0][0])
            return self.coming.popleft()[1]
        self.ms += wait_ms
        return b""


def scripted(name, replies):
    wire = Wire(lambda data: replies[data.strip(b"\xff\r\n").decode()].encode("latin-1"))
    driver = DRIVERS[name]({}, wire)
    driver.wake()
    return driver


RAK = {"AT+NWM=?": "AT+NWM=1\r\nOK\r\n", "AT+DR=?": "AT+DR=3\r\nOK\r\n", "AT+TIMEREQ=1": "OK\r\n"}
WIO = {"AT": "+AT: OK\r\n", "AT+LW=DTR": "+LW: DTR\r\n", "AT+MSGHEX": "+MSGHEX: Done\r\n"}


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("OK\r\n+EVT:TX_DONE\r\n", (SENT, [])),
        ("OK\r\n+EVT:TX_DONE\r\n+EVT:RX_2:-70:8:UNICAST:2:a1b2\r\n", (SENT, [(2, b"\xa1\xb2")])),
        ("OK\r\n+EVT:TX_DONE\r\n+EVT:RX_1:-70:8:UNICAST:2:a1b\r\n", (SENT, [])),
        ("AT_NO_NETWORK_JOINED\r\n", (NOT_JOINED, [])),
        ("OK\r\nRAKwireless RAK3172\r\nCurrent Work Mode: LoRaWAN.\r\n", (NOT_JOINED, [])),
        ("Restricted_Wait_13469_ms\r\nAT_BUSY_ERROR\r\n", (14, [])),
        ("AT_PARAM_ERROR\r\n+EVT:TX_DONE\r\n", (TOO_LONG, [])),
    ],
)
def test_what_a_rak3172_says_of_a_frame(said, outcome):
    assert scripted("rak3172", RAK | {"AT+SEND=2:0aff": said}).send(2, b"\n\xff", False) == outcome


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        (["Start", "Done"], (SENT, [])),
        (
            ["Start", "FPENDING", 'PORT: 2; RX: "A1B2"', "RXWIN1, RSSI -79, SNR 13.0", "Done"],
            (SENT, [(2, b"\xa1\xb2")]),
        ),
        (["Please join network first"], (NOT_JOINED, [])),
        (["No band in 13469ms"], (14, [])),
        (["No free channel -70"], (8, [])),
        (["Length error 0"], (TOO_LONG, [])),
    ],
)
def test_what_a_wio_e5_says_of_a_frame(said, outcome):
    lines = "".join(f"\xff\xff\xff\xff+MSGHEX: {each}\r\n" for each in said)
    driver = scripted("wio-e5", WIO | {'AT+MSGHEX="0aff"': lines})
    assert driver.send(2, b"\n\xff", False) == outcome


def test_a_wio_e5_names_the_rate_that_the_network_chose_last():
    said = "+DR: DR0 (ADR DR3)\r\n+DR: US915 DR3 SF7 BW125K\r\n+DR: US915 DR0 SF10 BW125K\r\n"
    assert scripted("wio-e5", WIO | {"AT+DR": said}).rate() == 3


@pytest.mark.parametrize(
    ("name", "sent", "clock", "utc"),
    [
        ("rak3172", "+EVT:TIMEREQ_OK", "03h56m52s on 09/18/2024", 1726631812),
        ("rak3172", "+EVT:TIMEREQ_FAILED", "03h56m52s on 09/18/2024", None),
        ("rak3172", "+EVT:TIMEREQ_OK", "06h28m10s on 02/07/2106", None),
        ("wio-e5", "RXWIN2, RSSI -79, SNR 13.0", "2024-09-18 03:56:52.465", 1726631812),
        ("wio-e5", "Start", "2024-09-18 03:56:52.465", None),
        ("wio-e5", "RXWIN1, RSSI -79, SNR 13.0", "2000-01-01 00:00:09.000", None),
    ],
)
def test_a_modems_clock_counts_only_once_the_network_has_set_it(name, sent, clock, utc):
    replies = {
        "AT+SEND=1:00": f"OK\r\n+EVT:TX_DONE\r\n{sent}\r\n",
        "AT+LTIME=?": f"AT+LTIME={clock}\r\nOK\r\n",
        'AT+MSGHEX="00"': f"+MSGHEX: {sent}\r\n+MSGHEX: Done\r\n",
        "AT+RTC=UTCMS": f"+RTC: {clock}\r\n",
    }
    driver = scripted(name, RAK | WIO | replies)
    driver.send(1, b"\0", True)
    assert driver.time() == utc


@given(st.datetimes(datetime(2021, 1, 1), datetime(2099, 12, 31)))
def test_dates_become_seconds_as_in_the_standard_library(at):
    assert utc_of(*at.timetuple()[:6]) == timegm(at.timetuple())


def wired(name, strategy="stream", lorawan=SF9, **options):
    bench = Bench(strategy, lorawan | {"modem": name}, **options)
    known, network = device_of(bench.store, bench.member), bench.network
    bench.emulated = emulated_modem(bench.device, bench.store, bench.member, network)
    bench.wire = Wire(bench.emulated.answer, bench.pause)
    bench.modem = DRIVERS[name](for_board(network, known), bench.wire)
    bench.flash(samples.model("hourly"))
    return bench


def on_sends(bench, share, instead):
    rng, answer = random.Random(0), bench.wire.answer

    def meddled(data):
        is_hit = (b"SEND" in data or b"MSGHEX" in data) and rng.random() < share
        return instead(data) if is_hit else answer(data)

    bench.wire.answer = meddled


@each_modem
@pytest.mark.parametrize("region", REGIONS)
def test_it_joins_once_in_every_region_and_keeps_the_session_through_sleep(name, region):
    bench = wired(name, lorawan={"region": region})
    bench.run(50, rebuild=True)
    assert_known(bench, 48)
    assert (bench.device.session.joins, bench.standing().finished) == (1, True)
    assert bench.network.rate(bench.device.rate()).factor == 9


@each_modem
def test_a_modem_that_is_often_busy_costs_no_reading_and_no_air_time(name):
    plain, bench = wired(name), wired(name)
    on_sends(bench, 0.5, lambda data: BUSY[name])
    for each in (plain, bench):
        each.run(50)
    assert_known(bench, 48)
    assert bench.node._link.spent() == pytest.approx(plain.node._link.spent(), abs=1)


def test_the_node_measures_on_while_the_duty_cycle_holds_its_modem():
    bench = wired("wio-e5", interval_minutes=5, lorawan=SF9 | {"uplink_seconds_per_day": 300})
    bench.run(1)
    on_sends(bench, 0.3, lambda data: b"+MSGHEX: No band in 499000ms\r\n")
    bench.run(6)
    assert len(bench.measured) >= 7 * 12 - 1
    assert max(each.ended - each.began for each in bench.measured) <= 305


@each_modem
def test_a_modem_that_resets_joins_again(name):
    bench = wired(name)
    on_sends(bench, 0.1, lambda data: bench.emulated.reset())
    bench.run(100)
    assert_known(bench, 96)
    assert bench.device.session.joins > 5


@each_modem
def test_replies_that_come_late_or_too_late_lose_nothing(name):
    bench, rng = wired(name, "surprise"), random.Random(1)
    bench.wire.delay_ms = lambda data: rng.choice([0] * 12 + [1500, 1500, 9000, 40_000])
    bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": 3})
    bench.deploy(samples.model("hourly"))
    bench.run(24 * 7)
    bench.wire.delay_ms = lambda data: 1500
    bench.run(60)
    assert_known(bench, 24 * 6)
    assert bench.standing().finished


@each_modem
def test_noise_between_and_before_the_lines_loses_nothing(name):
    bench, rng = wired(name), random.Random(2)
    answer = bench.wire.answer

    def noise():
        size = rng.choice([0, 3, 40, 900])
        return rng.randbytes(size) + rng.choice([b"", b"\r\n", b"\r\n+INFO: Input timeout\r\n"])

    bench.wire.answer = lambda data: b"".join(
        noise() + line for line in answer(data).splitlines(keepends=True)
    )
    bench.run(100)
    assert_known(bench, 96)


@each_modem
def test_endless_noise_ends_the_contact_and_names_the_cause(name, capsys):
    bench = wired(name)
    bench.wire.read = lambda wait_ms: b"x"
    bench.run(3)
    assert len(bench.measured) == 2
    assert "link: the modem does not answer" in capsys.readouterr().out


def test_a_rak3172_that_echoes_or_is_in_p2p_mode_is_set_up_all_the_same():
    bench = wired("rak3172")
    bench.emulated.settings["NWM"], answer = "0", bench.wire.answer
    bench.wire.answer = lambda data: data + answer(data)
    bench.run(26)
    assert_known(bench, 24)


@each_modem
def test_a_modem_that_hangs_is_reset_by_its_pin(name):
    bench = wired(name)
    answer, bench.wire.answer = bench.wire.answer, lambda data: b""
    bench.wire.reset_modem = lambda settings: setattr(bench.wire, "answer", answer)
    bench.run(0.01)
    assert bench.standing().finished


@each_modem
def test_a_wrong_key_is_never_printed(name, capsys):
    bench = wired(name)
    key = bench.modem.settings["app_key"] = "ab" * 15 + "zz"
    bench.run(1)
    said = capsys.readouterr().out
    assert "link: the modem does not take" in said
    assert key[:8] not in said


@each_modem
def test_frames_follow_the_data_rate_as_the_network_changes_it(name):
    bench = wired(name, "batch", {"region": "US915"})
    sizes = []
    for rate in (3, 0, 1):
        bench.run(0.01)
        bench.device.session.rate, bench.sent = rate, []
        bench.run(50)
        sizes.append(max(len(frame) for _, frame in bench.sent))
    assert (sizes[0] > 45, sizes[1], 40 < sizes[2] <= 53) == (True, 11, True)
    assert_known(bench, 120)


@pytest.mark.parametrize("data_rate", [0, 3, None])
def test_joins_back_off_as_lorawan_demands_and_nothing_is_lost_meanwhile(data_rate):
    bench = wired("rak3172", lorawan={"region": "EU868", "data_rate": data_rate})
    bench.online = False
    bench.run(96)
    joins = [(each.utc, bench.network.rate(each.rate).up_ms(each.up) / 1000) for each in bench.air]
    times, seconds = np.array(joins).T
    hours = (times - bench.start) / 3600
    assert 3 <= (hours < 1).sum() <= 5
    assert max(seconds[hours < 1].sum(), seconds[(hours >= 1) & (hours < 11)].sum()) < 36
    assert most_within(np.array(joins)[hours >= 11], 86400) < 8.7
    assert len(set(np.diff(times[hours >= 11]))) > 3
    bench.online = True
    bench.run(72)
    assert_known(bench, 120)


def test_a_session_that_the_network_has_forgotten_is_noticed():
    bench = wired("rak3172", "surprise")
    bench.run(30)
    bench.loses = lambda: bench.device.session.joins == 1 and bench.device.session.address
    bench.run(24 * 8)
    assert bench.device.session.joins == 2
    assert_known(bench, 168)


@each_modem
def test_after_a_power_cut_the_network_dates_the_readings(name):
    bench = wired(name, fast=0.02)
    bench.run(30)
    bench.cut_power(5 * 3600)
    bench.run(30)
    assert bench.node.keeper.now() == pytest.approx(bench.utc, abs=60)
    assert set(range(37, 62)) <= set(bench.entries())
