"""An update on real littlefs, with the power cut at every write and with little room."""

import json
import re
from pathlib import Path

import pytest

from tests import interpreters, nodes, updates
from tests.updates import HOOK, hook


@pytest.fixture
def on_littlefs(leafcast, fleet, monkeypatch):
    """The node has a log. Its update changes, adds and removes files, and changes the settings."""

    def upgrade(sources):
        sources["edge/wire.py"] += b"\nedition = 2\n"
        sources["edge/expert/square/__init__.py"] = sources.pop("edge/expert/square.py")

    def run(case, new_hook):
        HOOK.write_text(hook("old"))
        nodes.configure(hook=HOOK.name)
        leafcast("flash one --node n0 --to n0")
        interpreters.finished([interpreters.micropython(), "-c", LOG_A_READING], "n0")
        HOOK.write_text(new_hook)
        nodes.configure(sda=21)
        updates.upgrade_leafcast(monkeypatch, upgrade)
        leafcast("deploy --firmware")
        held = {
            topic.removeprefix("n0/"): data.hex() for topic, data in updates.of_updates().items()
        }
        Path("messages.json").write_text(json.dumps(held))
        script = interpreters.SCRIPTS / "update_on_littlefs.py"
        command = [
            interpreters.micropython(),
            "-X",
            "heapsize=16m",
            script,
            "n0",
            "messages.json",
            case,
        ]
        return json.loads(interpreters.finished(command, ".").splitlines()[-1])

    return run


LOG_A_READING = """
from edge.log import Log, make_form
from edge.state import State
from firmware.boards import Board
from firmware.storage import Files
storage = Files("data", Board())
log = Log(storage, State(storage))
log.add((29_000_040, 0, 1000, make_form(60, 0, False), 7))
log.flush()
"""


@pytest.mark.parametrize(("body", "last"), [("pass", "passed"), ("1 / 0", "went back")])
def test_after_a_cut_at_any_write_the_files_are_all_old_or_all_new(on_littlefs, body, last):
    found = on_littlefs("cuts", hook("new", body))
    assert found["said"][-1] == f"update: {last}"
    assert found["is_new"] == (last == "passed")
    assert found["cuts"] > found["went_back"] > 50
    assert (found["mixed"], found["astray"]) == (0, 0)


def test_with_too_little_flash_it_refuses_and_says_how_much_it_needs(on_littlefs):
    found = on_littlefs("full", hook("new"))
    assert found[-1] == [False, "update: passed"]
    assert re.fullmatch(
        "update: refused, it needs 64 KB of flash, and has 2[48] KB free", found[1][1]
    )
    assert all(is_old == ("refused" in said) for is_old, said in found)
