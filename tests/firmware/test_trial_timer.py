"""On the Unix port a thread limits an update's trial, and may run out as the verdict comes."""

import os
import shutil

import pytest

from tests import interpreters
from tests.conftest import ROOT

# The heap that the timer's thread takes in twenty of its turns.
WAITING = """
import gc, time, recovery
turns = [0]
class Counting:
    ticks_ms, ticks_diff = time.ticks_ms, time.ticks_diff
    @staticmethod
    def sleep_ms(ms):
        turns[0] += 1
        time.sleep_ms(1)
def used_after(count):
    until = turns[0] + count
    while turns[0] < until:
        time.sleep_ms(1)
    return gc.mem_alloc()
gc.disable()
recovery.time = Counting
recovery._limit_time()
print(-used_after(2) + used_after(20))
"""


@pytest.fixture
def node(tmp_path):
    """With an update of one file, ready for its trial."""
    shutil.copy(ROOT / "firmware/recovery.py", tmp_path)
    shutil.copy(interpreters.SCRIPTS / "race_the_trial_timer.py", tmp_path / "main.py")
    (tmp_path / "update").mkdir()
    (tmp_path / "hook.py").write_text("old")
    (tmp_path / "update/new").write_text("new")
    (tmp_path / "swap.ready").write_text("2\nhook.py update/new update/old\n")
    return tmp_path


@pytest.mark.parametrize("half", ["loading", "waking"])
@pytest.mark.parametrize(
    ("verdict", "order", "hook", "noted"),
    [
        ("pass", "before", "old", "hang"),
        ("pass", "amid", "new", None),
        ("pass", "after", "new", None),
        ("error KeyError", "amid", "old", "hang"),
        ("error KeyError", "after", "old", "error KeyError"),
    ],
)
def test_an_update_stays_with_no_verdict_or_goes_back_with_the_first(
    node, half, verdict, order, hook, noted
):
    interpreters.finished([interpreters.micropython(), "main.py", half, verdict, order], node)
    left = {each.name: each.read_text() for each in (node / "update").iterdir()}
    assert (node / "hook.py").read_text() == hook
    assert left == ({"verdict": noted, "new": "new"} if noted else {})
    assert not list(node.glob("swap.*"))


def test_the_timer_allocates_nothing_while_it_waits(node):
    """A collection in its thread would signal the other, and end the process in a restart."""
    patient = os.environ | {"LEAFCAST_TRIAL_SECONDS": "3600"}
    command = [interpreters.micropython(), "-c", WAITING]
    assert interpreters.finished(command, node, env=patient) == "0\n"
