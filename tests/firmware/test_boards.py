"""Board and sensor code against the stand-ins of `chips`. No real board runs here."""

import pytest

from tests.firmware.chips import Chip, Reset

UTC = 1_800_000_000
SENSOR = {"battery_pin": 26, "battery_divider": 2, "scl": 5, "sda": 4, "address": 0x51}
WIFI = {"ssid": "net", "password": "secret", "ntp_host": "time"}
on_each_port = pytest.mark.parametrize("port", ["rp2", "esp32"])


@pytest.fixture(autouse=True)
def flash_memory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()


def started(chip, **sensor):
    board = chip.load("firmware.boards").this_board({"wifi": WIFI, "sensor": SENSOR | sensor})
    board.start_watchdog()
    return board


def sensor_on(chip, kind, **settings):
    sensors = chip.load("firmware.sensors")
    return sensors.make_sensor(SENSOR | settings | {"kind": kind}, started(chip))


def test_a_pico_keeps_time_through_early_wakes_and_the_wrap_of_its_ticks():
    chip = Chip("rp2")
    board = started(chip)
    board.set(UTC)
    board.sleep(13 * 86400)
    assert (board.now() - UTC, chip.ms // 1000) == (13 * 86400, 13 * 86400)
    assert chip.rtc_ms // 1000 == board.now()


def test_a_pico_keeps_its_time_and_state_through_a_soft_reset_though_its_rtc_stood():
    chip = Chip("rp2")
    board = started(chip)
    board.set(UTC)
    board.remember(b"state")
    board.sleep(600)
    board.hand_over()
    chip.cause = "SOFT_RESET"
    chip.start()
    again = started(chip)
    assert (again.now(), again.recall(), again.was_reset) == (UTC + 600, b"state", False)
    again.hand_over()
    chip.cut_power()
    again = started(chip)
    assert (again.now(), again.recall(), again.was_reset) == (0, None, True)


def test_an_esp32_counts_from_1970_sleeps_deeply_and_remembers():
    chip = Chip("esp32")
    board = started(chip)
    assert (board.now(), board.was_reset) == (3, True)  # it waits, so that it can be flashed
    board.set(UTC)
    board.remember(b"state")
    with pytest.raises(Reset, match="DEEPSLEEP"):
        board.sleep(3600)
    chip.start()
    board = started(chip)
    assert (board.now(), board.recall(), board.was_reset) == (UTC + 3600, b"state", False)
    chip.cut_power()
    assert started(chip).recall() is None


@on_each_port
def test_a_board_that_counts_pulses_stays_awake_and_feeds_its_watchdog(port):
    chip = Chip(port)
    board = started(chip)
    board.stays_awake, before = True, board.now()
    board.sleep(900)
    assert (board.now() - before, chip.naps) == (900, [])


@on_each_port
def test_a_hang_ends_in_a_reset_but_not_once_the_program_was_stopped(port):
    chip = Chip(port)
    started(chip)
    with pytest.raises(Reset, match="WDT"):
        chip.wait(61_000)
    chip.start()
    board = started(chip)
    assert board.was_reset
    board.stop_watchdog()
    chip.wait(3_600_000)


@on_each_port
def test_the_radio_is_powered_down_whether_or_not_it_joined(port):
    chip = Chip(port)
    board = started(chip)
    with pytest.raises(OSError, match="cannot join"):
        board.radio_on()
    board.radio_off()
    assert (chip.radio.is_powered, chip.timers) == (False, [])
    chip.access_points["net"] = "secret"
    board.radio_on()
    assert chip.radio.joined_ms <= chip.ms
    board.radio_off()
    assert (chip.radio.is_powered, chip.timers) == (False, [])


def test_a_picos_watchdog_waits_a_minute_for_a_network_call_and_no_longer():
    chip = Chip("rp2")
    chip.access_points["net"] = "secret"
    started(chip).radio_on()
    chip.wait(55_000)
    with pytest.raises(Reset, match="WDT"):
        chip.wait(15_000)


@on_each_port
def test_the_battery_is_read_behind_its_divider_even_with_the_radio_on(port):
    chip = Chip(port)
    chip.volts[26], chip.access_points["net"] = 1.85, "secret"
    board = started(chip)
    board.radio_on()
    assert board.battery_mv() == pytest.approx(3700, abs=1)


@on_each_port
@pytest.mark.parametrize("pin", [None, 5, 48])
def test_a_pin_with_no_converter_tells_no_voltage(port, pin):
    chip = Chip(port)
    chip.volts[pin] = 1.85
    assert started(chip, battery_pin=pin).battery_mv() == 0


@pytest.mark.parametrize(
    ("port", "chosen", "wired"),
    [
        ("esp32", None, (17, 16)),
        ("esp32", (4, 5), (4, 5)),
        ("rp2", None, (0, 1)),
        *[("rp2", (tx, tx + 1), (tx, tx + 1)) for tx in range(0, 30, 4)],
    ],
)
def test_the_longest_line_reaches_a_modem_and_comes_back_whole(port, chosen, wired):
    chip, sent = Chip(port), bytes(range(250)) * 2
    chip.serial[*wired, 9600] = lambda data: data
    line = started(chip).serial({"pins": chosen}, 9600)
    line.write(sent)
    assert b"".join(iter(lambda: line.read(100), b"")) == sent


@on_each_port
def test_a_modems_reset_pin_is_let_go_again(port):
    chip = Chip(port)
    started(chip).reset_modem({"reset_pin": 15})
    assert not (chip.pins[15].is_output or chip.pins[15].is_high)


@on_each_port
def test_the_counter_chip_is_set_up_read_in_decimal_and_cleared(port):
    chip = Chip(port)
    registers = chip.i2c[5, 4, 0x51] = bytearray(4)
    sensor = sensor_on(chip, "i2c-counter")
    assert (sensor.read(), bytes(registers)) == (None, b"\x20\0\0\0")
    registers[1:] = b"\x56\x34\x12"
    assert (sensor.read(), sensor.read()) == (123456, 0)
    registers[1] = 0x5A
    assert sensor.read() is None


@on_each_port
def test_the_pin_counter_ignores_bounces(port):
    chip = Chip(port)
    sensor = sensor_on(chip, "pin-counter", pin=14, debounce_ms=50)
    assert (sensor.needs_cpu, sensor.read(), chip.pins[14].is_pulled_up) == (True, None, True)
    for ms in (1000, 10, 39, 1, 1800):
        chip.wait(ms)
        chip.pins[14].on_fall()
    assert (sensor.read(), sensor.read()) == (3, 0)


@on_each_port
def test_a_sensor_on_a_pin_that_the_board_lacks_is_named_and_measures_nothing(port):
    chip = Chip(port)
    assert sensor_on(chip, "i2c-counter", sda=48).read() is None
    assert [str(error) for error in chip.errors] == ["invalid pin"]


@on_each_port
def test_the_examples_read_a_radar_and_light_a_sign(port):
    chip = Chip(port)
    chip.serial[4, 5, 9600] = {b"C": b"17\r\n"}.get
    assert chip.load("examples.own_sensor").Sensor().read() == 17
    for mean in (500, 700):
        chip.load("examples.own_hook").on_prediction(UTC, None, mean, 0, 1000)
        sign = chip.pins[2]
        assert (sign.is_output, sign.is_high, sign.is_held) == (True, mean > 600, port == "esp32")
