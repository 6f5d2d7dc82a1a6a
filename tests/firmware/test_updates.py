"""Firmware over the air, from the commands to real MicroPython nodes, through Mosquitto."""

import shutil
import subprocess
from pathlib import Path

import pytest

from coordinator.fleet.brokers.mosquitto import Mosquitto, free_port
from coordinator.fleet.updates.standing import Files
from leafcast import Fleet
from tests import brokers, nodes, updates
from tests.updates import HOOK, code_on, hook, run, standing

CURRENT = Files("current", "", "", True)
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


@pytest.fixture
def node(leafcast, fleet):
    """The folder n0, with a hook that prints `old`."""
    HOOK.write_text(hook("old"))
    nodes.configure(hook=HOOK.name, ssid="city", password="")
    leafcast("flash one --node n0 --to n0")


def set_wifi_password(password):
    path = Path("fleet/fleet.toml")
    before, wifi = path.read_text().split("[wifi]")
    head, _, rest = wifi.partition("password = ")
    path.write_text(f'{before}[wifi]{head}password = "{password}"\n{rest.partition(chr(10))[2]}')


def test_one_run_fetches_an_edited_hook_alone_and_passes_its_trial(leafcast, node):
    assert updates.standings() == {"n0": CURRENT, "n1": Files("", "", "", True)}
    assert "No firmware is sent" in leafcast("deploy --firmware").out
    HOOK.write_text(hook("new"))
    found = standing()
    assert (found.state, found.detail) == ("differ", "hook.py differs from the fleet's")
    assert found.finished
    before = code_on()
    assert "(user_hook.py), for 1 nodes: n0" in leafcast("deploy --firmware").out
    assert standing() == Files("offered", "", "", False)
    assert sum(map(len, updates.of_updates().values())) < 4000

    said = leafcast("run n0 --once").out
    assert said.index("old None") < said.index("new None") < said.index("update: passed")
    assert standing() == CURRENT
    changed = {name for name, _ in before.items() ^ code_on().items()}
    assert changed == {"user_hook.py", *updates.RECORDS}
    assert not list(Path("n0/update").iterdir())
    assert run() == "new None\n"
    updates.restore_offers()
    assert not updates.of_updates()


def test_every_file_of_leafcast_is_replaced_within_the_heap(leafcast, node, monkeypatch):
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
    leafcast, node, monkeypatch, file, source, words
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
    leafcast, node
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


def test_a_process_killed_in_its_trial_goes_back_and_later_passes(leafcast, node):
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
    leafcast, node, monkeypatch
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


def test_a_node_moves_to_a_new_broker_once_that_holds_the_offer_too(leafcast, node, broker):
    with Mosquitto() as new:
        nodes.configure(url=new.url)
        said = leafcast("deploy --firmware --broker", broker.url).err
        assert f"with and without `--broker {broker.url}`" in said
        assert "went back" in run()
        leafcast("deploy --firmware")
        assert "update: passed" in run()
        assert (standing(), updates.config()["broker"]["port"]) == (CURRENT, new.port)


def test_a_transfer_resumes_and_what_the_broker_lost_is_restored(leafcast, node):
    HOOK.write_text(hook("new") + "# padding\n" * 500)
    leafcast("deploy --firmware")
    messages = updates.of_updates()
    [last] = [topic for topic in messages if topic.endswith("/4")]
    updates.retain({last: b""})
    assert "refused" in run()
    assert standing().detail == "the broker lacks a part of hook.py"
    updates.restore_offers()
    assert updates.of_updates()[last] == messages[last]
    updates.retain({topic: b"" for topic in messages if "@files" in topic and topic != last})
    assert "update: passed" in run()


def test_a_damaged_part_is_never_run(leafcast, node):
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    topic, part = min(updates.of_updates().items(), key=lambda each: len(each[1]))
    updates.retain({topic: part[:-1] + bytes([part[-1] ^ 1])})
    assert "on trial" not in run()
    assert standing().detail == "the broker has a damaged part of hook.py"
    updates.restore_offers()
    assert "update: passed" in run()


def test_a_board_with_less_than_was_thought_gets_the_rest(leafcast, node):
    Path("n0/data/listing").unlink()
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    assert "refused" in run()
    assert standing().state == "refused"
    updates.restore_offers()
    assert "update: passed" in run()


def test_an_older_offer_and_another_nodes_are_refused(leafcast, node):
    leafcast("flash one --node n1 --to n1")
    sent = []
    for word in ("first", "second"):
        HOOK.write_text(hook(word))
        leafcast("deploy --firmware --only n0")
        sent.append(updates.of_updates())
        run()
    updates.retain(sent[0])
    assert run() == "second None\n"
    assert [each.state for each in updates.standings().values()] == ["current", "differ"]

    leafcast("deploy --firmware")
    [topic] = [each for each in updates.of_updates() if each.startswith("n1/down/update")]
    [stolen] = [data for each, data in sent[1].items() if each.startswith("n0/down/update")]
    updates.retain({topic: stolen})
    assert run("n1") == "old None\n"
    assert "not signed for this board" in updates.standings()["n1"].detail


def test_a_restored_backup_learns_what_a_node_runs_and_updates_it(leafcast, node, monkeypatch):
    shutil.copytree("fleet", "backup")
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    run()
    shutil.rmtree("fleet")
    shutil.copytree("backup", "fleet")
    assert standing().detail == "it runs files that this store does not know"
    monkeypatch.setattr("time.time_ns", lambda: 10**9)  # nor does a wrong clock lock it out
    leafcast("deploy --firmware")
    assert "update: passed" in run()
    assert (run(), standing()) == ("old None\n", CURRENT)


def test_an_offer_that_a_node_may_have_taken_is_called_off_by_a_later_one(leafcast, node):
    for word in ("new", "old"):
        HOOK.write_text(hook(word))
        leafcast("deploy --firmware")
    assert standing().state == "offered"
    assert "new" not in run()
    assert standing() == CURRENT


def test_the_broker_holds_no_secret(leafcast, node):
    set_wifi_password("open sesame")
    HOOK.write_text(hook("token-4711", "raise ValueError('token-4711')"))
    leafcast("deploy --firmware")
    assert "went back" in run()
    config, held = updates.config(), repr(updates.retained()).encode()
    secrets = ["open sesame", "token-4711", config["key"], config["broker"]["password"]]
    assert b"down/settings" in held
    assert not [each for each in secrets if each.encode() in held]
    assert "token-4711" in standing().detail


def test_a_board_of_another_bytecode_refuses_and_says_why(leafcast, node, monkeypatch):
    monkeypatch.setattr("coordinator.fleet.updates.offers.own_bytecode", lambda: (7, 0))
    HOOK.write_text(hook("new"))
    leafcast("deploy --firmware")
    assert "on trial" not in run()
    found = standing()
    assert (found.state, found.detail) == ("refused", "it runs bytecode 6, and the update is in 7")
    assert "leafcast flash" in found.advice


def test_a_release_that_was_refused_for_its_strategy_is_taken_once_that_comes(leafcast, node):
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
    assert "lack their strategy" not in leafcast("deploy one --firmware").err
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


def test_deploy_waits_for_a_running_node_and_not_for_one_that_gave_up(leafcast, fleet):
    nodes.configure(check_minutes=1 / 60, hook=HOOK.name)
    HOOK.write_text(hook("old"))
    leafcast("flash one --node n0 --to n0")
    HOOK.write_text(hook("new"))
    assert (
        "not confirmed their firmware: n0" in leafcast("deploy --firmware --wait 0.1", code=1).out
    )
    with nodes.start("n0") as process:
        try:
            leafcast("deploy --firmware --wait 900")
            HOOK.write_text(hook("worse", "1 / 0"))
            leafcast("deploy --firmware --wait 900", code=1)
        finally:
            process.kill()
    assert standing().state == "went back"


def test_an_update_passes_over_tls_with_a_login_for_each_node(leafcast, saved, monkeypatch):
    nodes.write_nodes(1)
    leafcast("init --nodes nodes.csv --broker", f"mqtts://127.0.0.1:{free_port()}")
    leafcast("flash", saved("hourly"), "--node", "n0", "--to", "n0")
    assert updates.file_states() == {"n0": "current"}
    updates.upgrade_leafcast(monkeypatch, updates.touch_every_file)
    nodes.configure(sda=21)
    with brokers.leafcast_broker("--secure"):
        leafcast("deploy --firmware")
        assert "update: passed" in nodes.wake("n0", heap="230k")
        assert standing() == CURRENT
