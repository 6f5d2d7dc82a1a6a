"""The firmware as flashed, on an emulated Pico W with its radio."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.programs import program
from coordinator.model.format import storage
from coordinator.model.training import train
from tests import interpreters, nodes, pico_w, samples, updates

pytestmark = pytest.mark.slow

SENSOR = """
class Sensor:
    count = 100

    def read(self):
        self.count += 7
        return self.count
"""


@pytest.fixture
def board(tmp_path, monkeypatch):
    if reason := pico_w.obstacle():
        pytest.skip(reason)
    monkeypatch.chdir(tmp_path)
    with pico_w.PicoW(tmp_path) as running:
        yield running


@pytest.fixture
def models(board):
    program("mosquitto", "mosquitto")  # the namespace has no way to install it
    sites = samples.city_sites()
    for name, factor in (("first", 1), ("second", 2)):
        storage.save(train(sites.assign(value=factor * sites["value"]), experts=1), Path(name))
    sites[:1][["lat", "lon"]].assign(node_id="n0").to_csv("nodes.csv", index=False)


def measured(board):
    """The predictions that came with a reading, and when each was printed."""
    lines = [json.loads(line) | {"at": at} for at, line in board.lines() if line[:6] == '{"utc"']
    return [line for line in lines if line["reading"] is not None]


def test_a_pico_w_sets_its_clock_takes_a_release_and_streams_its_readings(board, models):
    board.leafcast("init --nodes nodes.csv")
    nodes.configure(url=f"mqtt://{pico_w.HOST}:1883", cleartext=True)
    board.start_server("-m", "leafcast", "broker", "--listen", pico_w.HOST)
    Path("fleet/mine.py").write_text(SENSOR)
    nodes.configure(
        ssid=pico_w.SSID, kind="mine.py", strategy="stream", interval_minutes=1, check_minutes=1
    )

    shutil.copytree("fleet", "backup")  # knows no reading, so the cable must bring them all
    board.leafcast("flash first --node n0 --port", pico_w.PORT)
    board.leafcast("status --wait 500")
    board.leafcast("deploy second")
    header, row = map(str.split, board.leafcast("status --wait 500").splitlines()[:2])
    assert row[header.index("release")] == "2"

    # A reading is printed before it is sent, so only the next one shows that it is out.
    board.wait_for(lambda: len(measured(board)) >= 3)
    printed = pd.DataFrame(measured(board)[:2])
    assert (printed["at"] - printed["utc"]).abs().max() < pico_w.SKEW_SECONDS / 4
    board.leafcast("collect -o counts.csv")
    counts = pd.read_csv("counts.csv", parse_dates=["time"])[:2]
    first = printed["reading"][0]
    assert first in range(107, 170, 7)
    assert counts["raw_value"].fillna(counts["value"]).tolist() == [first, first + 7]
    assert counts["source"].tolist() == ["reported"] * 2
    began = pd.to_datetime(printed["utc"] - 60, unit="s", utc=True).dt.tz_convert("Europe/Berlin")
    assert counts["time"].tolist() == began.dt.tz_localize(None).tolist()
    assert not any("Traceback" in line for _, line in board.lines())
    board.leafcast("collect -o cable.csv --fleet backup --port", pico_w.PORT)
    pd.testing.assert_frame_equal(pd.read_csv("cable.csv")[:2], pd.read_csv("counts.csv")[:2])


def test_a_pico_w_takes_an_update_of_its_hook_and_settings(board, models):
    board.leafcast("init --nodes nodes.csv")
    nodes.configure(url=f"mqtt://{pico_w.HOST}:1883", cleartext=True)
    board.start_server("-m", "leafcast", "broker", "--listen", pico_w.HOST)
    Path("fleet/mine.py").write_text(SENSOR)
    updates.HOOK.write_text(updates.hook("old"))
    nodes.configure(ssid=pico_w.SSID, kind="mine.py", hook=updates.HOOK.name)
    nodes.configure(interval_minutes=1, check_minutes=1)
    board.leafcast("flash first --node n0 --port", pico_w.PORT)

    def printed_since(line):
        lines = [each for _, each in board.lines()]
        return lines[lines.index(line) :] if line in lines else []

    updates.HOOK.write_text(updates.hook("new"))
    nodes.configure(sda=21)
    assert "2 files" in board.leafcast("deploy --firmware")
    board.wait_for(lambda: printed_since("update: passed"), 1800)
    board.leafcast("deploy --firmware --wait 900")
    assert updates.file_states() == {"n0": "current"}
    assert any(line.startswith("new") for line in printed_since("update: on trial"))
    assert not any("Traceback" in line for _, line in board.lines())


def test_a_pico_w_trusts_a_certificate_of_the_fleets_own_authority(board, models):
    board.leafcast("init --nodes nodes.csv --broker", f"mqtts://{pico_w.HOST}:8883")
    board.leafcast("credentials -o secrets")
    board.start_server("-m", "leafcast", "broker", "--fleet", "none")
    front = interpreters.SCRIPTS / "tls_front.py"
    board.start_server(front, pico_w.HOST, "secrets/broker.pem", "secrets/broker.key")
    nodes.configure(ssid=pico_w.SSID, kind="none")
    board.leafcast("flash first --node n0 --port", pico_w.PORT)
    assert "1 of 1" in board.leafcast("status --wait 900")


def test_a_pico_takes_a_difference_and_reports_through_a_modem_on_its_uart(board, models):
    Path("settings.toml").write_text('[lorawan]\nregion = "EU868"\nuplink_seconds_per_day = 900')
    board.leafcast("init --nodes nodes.csv --settings settings.toml")
    Path("fleet/mine.py").write_text(SENSOR)
    nodes.configure(kind="mine.py", strategy="stream", interval_minutes=1, check_minutes=2)
    board.leafcast("flash first --node n0 --port", pico_w.PORT)
    board.wait_for(lambda: nodes.releases() == [1])
    board.leafcast("deploy second")
    board.wait_for(lambda: nodes.releases() == [2] and len(measured(board)) >= 3)
    board.leafcast("collect -o counts.csv")
    counts, printed = pd.read_csv("counts.csv"), pd.DataFrame(measured(board))
    assert (
        counts["raw_value"].fillna(counts["value"])[:2].tolist() == printed["reading"][:2].tolist()
    )
    assert abs(printed["at"] - printed["utc"]).median() < pico_w.SKEW_SECONDS / 4
    assert not any("Traceback" in line or "link:" in line for _, line in board.lines())
