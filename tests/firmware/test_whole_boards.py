"""The firmware from its start to its sleep, and an update's trial, on the stand-ins of `chips`."""

import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from coordinator.fleet.lorawan.devices import device_of, for_board
from coordinator.fleet.settings import SensorSettings, WifiSettings
from tests import samples
from tests.air import emulated_modem
from tests.bench import SF9, Bench
from tests.firmware.chips import ROOT, Chip, Reset

HOUR_MS = 3_600_000
on_each_port = pytest.mark.parametrize("port", ["rp2", "esp32"])


@pytest.fixture(autouse=True)
def flash_memory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


class Traffic:
    """The registers of a counter chip that a vehicle passes every ten seconds."""

    def __init__(self, chip):
        self._chip, self._cleared_ms = chip, 0

    def __getitem__(self, _):
        count = self._chip.ms // 10_000 - self._cleared_ms // 10_000
        return b"\x20" + bytes.fromhex(f"{count:06}")[::-1]

    def __setitem__(self, _, data):
        self._cleared_ms = self._chip.ms


def flashed(port, bench, **settings):
    bench.flash(samples.model("hourly"))
    Path("data").mkdir()
    for name in bench.storage.files.keys() - {"state"}:
        Path("data", name).write_bytes(bench.storage.files[name])
    config = {
        "key": bench.board.key.hex(),
        "board": bench.board.number,
        "generation": 0,
        "rehearsal": False,
        "wifi": WifiSettings().model_dump(),
        "sensor": SensorSettings().model_dump(),
    }
    Path("node.json").write_text(json.dumps(config | settings))
    chip = Chip(port)
    chip.i2c[5, 4, 0x51] = Traffic(chip)
    return chip


def run(chip, hours):
    """Until Ctrl-C or a sleep after that. Returns the causes of the resets on the way."""

    def interrupt():
        raise KeyboardInterrupt

    end, causes = chip.ms + hours * HOUR_MS, set()
    while chip.ms < end:
        chip.timers.append(SimpleNamespace(due_ms=end, fire=interrupt))
        try:
            with suppress(KeyboardInterrupt):
                chip.load("firmware.loop").run()
        except Reset:
            causes.add(chip.cause)
            assert not (chip.radio.is_powered and chip.cause == "DEEPSLEEP_RESET")
            chip.start()
    return causes


@on_each_port
@pytest.mark.parametrize(("modem", "baud"), [("rak3172", 115200), ("wio-e5", 9600)])
def test_a_board_takes_the_time_from_its_modem_and_streams_what_its_chip_counted(port, modem, baud):
    bench = Bench("stream", SF9 | {"modem": modem})
    settings = for_board(bench.network, device_of(bench.store, bench.member))
    chip = flashed(port, bench, lorawan=settings)
    emulated = emulated_modem(bench.device, bench.store, bench.member, bench.network)

    def answer(data):
        bench.utc = bench.start + chip.ms / 1000
        return emulated.answer(data)

    chip.serial[*((17, 16) if chip.is_esp32 else (0, 1)), baud] = answer
    assert run(chip, 12) == ({"DEEPSLEEP_RESET"} if chip.is_esp32 else set())
    bench.coordinator.tick(int(bench.utc))
    counts = [bench.entries()[hour].value for hour in range(1, 11)]
    assert (counts, chip.errors) == (pytest.approx([360] * 10, abs=2), [])


@on_each_port
def test_a_board_that_finds_no_wifi_backs_off_and_goes_on_predicting(port, capsys):
    wifi = WifiSettings(ssid="gone").model_dump()
    chip = flashed(port, bench := Bench("stream"), wifi=wifi, broker={"letters": 32})
    chip.rtc_ms = 1000 * bench.start
    assert run(chip, 12) == ({"DEEPSLEEP_RESET"} if chip.is_esp32 else set())
    said = capsys.readouterr().out
    readings = [json.loads(line)["reading"] for line in said.splitlines() if line[:1] == "{"]
    assert readings[2:12] == pytest.approx([360] * 10, abs=2)
    assert said.count("cannot join the Wi-Fi") == 7  # after 0, 1, 5, 21, 85, 325 and 565 minutes
    assert (chip.radio.is_powered, chip.errors) == (False, [])


def stage(*names):
    Path("update").mkdir()
    for name in names:
        Path(name).write_text("old")
        Path(f"update/new-{name}").write_text("new")
    moves = [f"{name} update/new-{name} update/old-{name}\n" for name in names]
    Path("swap.ready").write_text("2\n" + "".join(moves))


def settle(chip, waking):
    """The trial's second half runs this line. Returns the causes of the resets."""
    causes = []
    while True:
        chip.load("firmware.updates.loading", "def run(): return 'pass'")
        chip.load("recovery", (ROOT / "firmware/recovery.py").read_text())
        chip.load("firmware.updates.waking", f"import recovery, time\ndef run():\n    {waking}")
        try:
            chip.load("recovery").settle()
            return causes
        except Reset:
            causes.append(chip.cause)
            chip.start()


@on_each_port
def test_a_trial_that_passes_takes_two_soft_resets_and_leaves_no_timer(port):
    chip = Chip(port)
    stage("hook.py")
    assert settle(chip, "return 'pass'") == ["SOFT_RESET"] * 2
    assert (Path("hook.py").read_text(), chip.timers) == ("new", [])


@on_each_port
@pytest.mark.parametrize("step", ["pass", "recovery.feed_watchdog()"])
def test_a_trial_that_hangs_goes_back_even_if_it_feeds_the_watchdog(port, step):
    chip = Chip(port)
    stage("hook.py")
    settle(chip, f"for _ in range(3600): time.sleep(1); {step}")
    assert (Path("hook.py").read_text(), Path("update/verdict").read_text()) == ("old", "hang")
    assert chip.ms == (300_000 if step != "pass" else 60_000 if chip.is_esp32 else 8300)


@pytest.mark.parametrize("lost", ["a", "c", "ac"])
def test_an_update_that_has_lost_a_staged_file_goes_back_whole(lost):
    stage(*"abc")
    for name in lost:
        Path(f"update/new-{name}").unlink()
    settle(Chip("rp2"), "return 'pass'")
    assert [Path(name).read_text() for name in "abc"] == ["old"] * 3
    assert not list(Path().glob("swap.*"))
