"""An update's trial and going back, on real MicroPython nodes, through Mosquitto."""

import subprocess
from pathlib import Path

import pytest

from coordinator.fleet.updates.standing import Files
from leafcast import Fleet
from tests import nodes, updates
from tests.updates import CURRENT, HOOK, code_on, hook, run, set_wifi_password, standing

RULE = """\
from edge.strategies import Strategy
from edge.units import DAY_MINUTES as DAY


class Peak(Strategy):
    def judge(self, state, minute, value):
        return value > DAY, state
"""
RAISING_RULE = "import sys\n" + RULE.replace(
    "value > DAY", "1 // (sys.implementation.name != 'micropython')"
)
# It counts 5 each time that it is read, and keeps its total where the test can see it.
SENSOR = """\
class Sensor:
    def read(self):
        with open("data/counted", "a") as file:
            file.write("5\\n")
        return 5
"""


def test_one_run_fetches_an_edited_hook_alone_and_passes_its_trial(leafcast, hooked_node):
    assert updates.standings() == {"n0": CURRENT, "n1": Files("", "", "", True)}
    assert "No firmware is sent" in leafcast("deploy --firmware").out
    HOOK.write_text(hook("new"))
    found = standing()
    assert (found.state, found.detail) == ("differ", "hook.py differs from the fleet's")
    assert found.finished
    before = code_on()
    assert "(user_hook.py), for 1 node: n0" in leafcast("deploy --firmware").out
    assert standing() == Files("offered", "", "", False)
    assert sum(map(len, updates.of_updates().values())) < 5000

    said = leafcast("run n0 --once").out
    assert said.index("old None") < said.index("new None") < said.index("update: passed")
    assert standing() == CURRENT
    changed = {name for name, _ in before.items() ^ code_on().items()}
    assert changed == {"user_hook.py", *updates.RECORDS}
    assert not list(Path("n0/update").iterdir())
    assert run() == "new None\n"
    updates.restore_offers()
    assert not updates.of_updates()


def test_every_file_of_leafcast_is_replaced_within_the_heap(leafcast, hooked_node, monkeypatch):
    def upgrade(sources):
        updates.touch_every_file(sources)
        sources["edge/extra/__init__.py"] = b""
        del sources["firmware/links/lorawan/wio_e5.py"]

    updates.upgrade_leafcast(monkeypatch, upgrade)
    nodes.configure(sda=21)
    assert "fleet.toml, edge/__init__.py" in standing().detail
    leafcast("deploy --firmware")
    assert "update: passed" in nodes.wake("n0")
    assert standing() == CURRENT
    leafcast("flash one --node n1 --to n1")
    ours, by_cable = code_on(), code_on("n1")
    assert {name for name, _ in ours.items() ^ by_cable.items()} == {"node.json", "data/installed"}
    assert updates.config()["sensor"]["sda"] == 21
    assert not Path("n0/node.json").stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("file", "source", "words"),
    [
        ("hook.py", "def on_prediction(:\n", "SyntaxError: invalid syntax (hook.py, line 1)"),
        ("hook.py", hook("new", "1 / 0"), "ZeroDivisionError: divide by zero (hook.py, line 3)"),
        ("hook.py", hook("new", "raise SystemExit"), "SystemExit"),
        ("hook.py", hook("new", "while True: pass"), "the trial hung"),
        ("sensor.py", "import radar\n", "no module named 'radar' (sensor.py, line 1)"),
        ("sensor.py", SENSOR.replace("return 5", "raise OSError(5)"), "(sensor.py, line 5)"),
        ("rule.py", RAISING_RULE, "ZeroDivisionError: divide by zero (rule.py, line 8)"),
        ("firmware/loop.py", "raise KeyError('at once')", "KeyError: at once"),
        ("edge/node.py", "while True: pass", "the trial hung"),
        (
            "firmware/links/lorawan/wio_e5.py",
            "import nothing",
            "'nothing' (firmware/links/lorawan/wio_e5.py",
        ),
        ("firmware/boards/esp32.py", "undefined", "isn't defined (firmware/boards/esp32.py"),
    ],
    ids=lambda each: each[:16],
)
def test_a_faulty_update_goes_back_says_why_and_is_not_tried_again(
    leafcast, hooked_node, monkeypatch, file, source, words
):
    if "hung" in words:
        monkeypatch.setenv("LEAFCAST_TRIAL_SECONDS", "1")
    if "/" in file:
        updates.upgrade_leafcast(
            monkeypatch, lambda sources: sources.update({file: source.encode()})
        )
    else:
        Path("fleet", file).write_text(source)
        key = {"hook.py": "hook", "sensor.py": "kind", "rule.py": "strategy"}[file]
        nodes.configure(**{key: file})
    before = code_on()
    leafcast("deploy --firmware")
    assert "update: went back" in run()
    assert code_on() == before
    found = standing()
    assert (found.state, found.finished) == ("went back", False)
    assert words in found.detail
    assert run() == "old None\n"
    updates.restore_offers()
    assert not updates.of_updates()
    assert standing() == found


def test_a_failed_update_is_tried_again_on_request_and_called_off_by_undoing_the_edit(
    leafcast, hooked_node
):
    HOOK.write_text("def on_prediction(:\n")
    for _ in range(2):
        assert "line 1: SyntaxError" in leafcast("deploy --firmware").err
        assert standing().state == "offered"
        assert "went back" in run()
        assert standing().state == "went back"
    HOOK.write_text(hook("old"))
    leafcast("deploy --firmware")
    assert standing() == CURRENT


def test_a_process_killed_in_its_trial_goes_back_and_later_passes(leafcast, hooked_node):
    HOOK.write_text("import os\n" + hook("new", "while 'stall' in os.listdir('data'): pass"))
    Path("n0/data/stall").touch()
    before = code_on()
    leafcast("deploy --firmware")
    with subprocess.Popen(nodes.command("--once"), cwd="n0", stdout=subprocess.PIPE) as process:
        assert any(line.startswith(b"new") for line in process.stdout)
        process.kill()
    assert run() == "update: went back\nold None\n"
    assert code_on() == before
    assert "power cut" in standing().detail
    Path("n0/data/stall").unlink()
    assert "update: passed" in run()


def test_a_wrong_wifi_password_goes_back_and_gets_four_trials_ever_further_apart(
    leafcast, hooked_node, monkeypatch
):
    monkeypatch.setenv("LEAFCAST_WIFI", "city:")
    set_wifi_password("mistyped")
    leafcast("deploy --firmware")
    tried = ["on trial" in run()]
    assert "cannot join the Wi-Fi" in standing().detail
    assert "by itself" in standing().advice
    tried += ["on trial" in run() for _ in range(17)]
    assert [check for check, each in enumerate(tried) if each] == [0, 1, 3, 7]
    assert "check [wifi]" in standing().advice
    assert updates.config()["wifi"]["password"] == ""


def test_firmware_that_cannot_read_the_release_goes_back(leafcast, hooked_node, monkeypatch):
    def upgrade(sources):
        sources["edge/release.py"] += b"read_record = lambda *_: None\n"

    updates.upgrade_leafcast(monkeypatch, upgrade)
    leafcast("deploy --firmware")
    run()
    assert "the release does not load" in standing().detail
    assert nodes.releases()[0] == 1


def test_a_release_that_was_refused_for_its_strategy_is_taken_once_that_comes(
    leafcast, hooked_node
):
    Path("fleet/rule.py").write_text(RULE)
    nodes.configure(strategy="rule.py")
    leafcast("deploy one")
    run()
    assert nodes.releases()[0] == 1
    assert Fleet().deploy(firmware=True).firmware.nodes == ["n0"]
    nodes.wake("n0")
    assert (nodes.releases()[0], standing()) == (2, CURRENT)

    # The running strategy needs a constant that its successor does not name.
    Path("fleet/rule.py").write_text(
        RULE.replace("from edge.units import DAY_MINUTES as DAY", "DAY = 9")
    )
    assert "the missing strategy" not in leafcast("deploy one --firmware").err
    nodes.wake("n0")
    assert nodes.releases()[0] == 3
    leafcast("rollback")
    nodes.wake("n0")
    assert nodes.releases()[0] == 4


def test_a_strategy_that_fails_does_not_block_the_update_that_mends_it(leafcast, fleet):
    Path("fleet/rule.py").write_text(
        RULE + "import sys\nassert sys.implementation.name != 'micropython'\n"
    )
    nodes.configure(strategy="rule.py")
    leafcast("flash one --node n0 --to n0")
    Path("fleet/rule.py").write_text(RULE)
    leafcast("deploy one --firmware")
    assert "update: passed" in run()
    assert "Traceback" not in run()


@pytest.mark.parametrize(("body", "state"), [("pass", "current"), ("1 / 0", "went back")])
def test_a_rehearsal_keeps_every_reading_through_an_update(leafcast, fleet, body, state):
    nodes.configure(strategy="batch")
    truth = nodes.write_readings()
    leafcast("flash one --node n0 --to n0 --readings readings.csv")
    HOOK.write_text(hook("new", body))
    nodes.configure(hook=HOOK.name)
    leafcast("deploy --firmware")
    run(option="--rehearse")
    leafcast("collect -o out.csv")
    table = nodes.matched(truth)
    assert (len(table), (table["value"] == table["true"]).all()) == (72, True)
    assert (standing().state, nodes.releases()[0]) == (state, 1)


def test_what_a_trial_takes_from_the_sensor_joins_the_next_reading(leafcast, fleet):
    Path("fleet/sensor.py").write_text(SENSOR)
    nodes.configure(strategy="batch", kind="sensor.py")
    nodes.write_readings()
    leafcast("flash one --node n0 --to n0 --readings readings.csv")
    nodes.configure(sda=21)
    leafcast("deploy --firmware")
    nodes.wake("n0", "--rehearse")
    values = Fleet().collect()["value"]
    assert sorted(values) == [5] * 71 + [10]
    assert values.sum() + 5 == sum(map(int, Path("n0/data/counted").read_text().split()))


@pytest.mark.parametrize("is_late", [False, True])
def test_a_fault_in_measuring_fails_the_trial_or_else_leaves_the_node_within_reach(
    leafcast, hooked_node, monkeypatch, is_late
):
    def upgrade(sources):
        line = b"        # Reading clears the sensor"
        when = b"'data/late' if 'late' in __import__('os').listdir('data') else ''"
        fault = b"        if %s:\n            typo\n" % (when if is_late else b"1")
        assert line in sources["edge/meter.py"]
        sources["edge/meter.py"] = sources["edge/meter.py"].replace(line, fault + line)

    with monkeypatch.context() as patch:
        updates.upgrade_leafcast(patch, upgrade)
        leafcast("deploy --firmware")
        run()
        assert standing().state == ("current" if is_late else "went back")
    Path("n0/data/late").touch()
    leafcast("deploy --firmware")
    assert ("NameError" in run(), standing()) == (is_late, CURRENT)
    assert "Traceback" not in run()
