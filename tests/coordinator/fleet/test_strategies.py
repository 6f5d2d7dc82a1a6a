import pickle
import subprocess
import sys

import pytest

from coordinator.errors import InputError
from coordinator.fleet.flashing.bytecode import compiled
from coordinator.fleet.strategies import blaming, read_strategy
from edge.protocol import reports
from edge.strategies import strategy_class
from tests import samples
from tests.bench import Bench
from tests.conftest import ROOT
from tests.edge.test_strategies import assert_known, started

EXAMPLE = ROOT / "examples" / "own_strategy.py"
PLAIN = "from edge.strategies import Strategy\nclass Rule(Strategy):\n"
JUDGE = PLAIN + "    def judge(self, state, minute, value):\n        "
DELTA = "from edge.strategies.delta import Delta\nclass Rule(Delta):\n"
REPLAY = DELTA + "    def replay(self, state, minutes, sent):\n        "


@pytest.fixture
def read(tmp_path):
    def written(source, name="rule.py"):
        (tmp_path / name).write_bytes(source.encode())
        return read_strategy(tmp_path / name)

    return written


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (PLAIN + "    def judge(self:\n", "line 3: SyntaxError"),
        ("LIMIT = 3\n", "line 1: no class"),
        (PLAIN + "    pass\nclass Other(Rule): pass\n", "line 4: Rule, Other are all"),
        (JUDGE + "import numpy\n", "line 4: `numpy` is not on both"),
        ("from typing import Any\n", "line 1: `typing`"),
        ("import sys\nsys.exit()\n", "line 2: SystemExit"),
        (JUDGE + "return 100 // value > 1, state\n", "line 4: ZeroDivisionError"),
        (JUDGE + "return True\n", "line 2: `judge` gave True"),
        (JUDGE + "return True, state + b'x'\n", "line 2: its state has 5 bytes"),
        (JUDGE + "self.n += 1\n        return self.n > 1, b''\n    n = 0", "line 2: .* memory"),
        (DELTA + "    def judge(self, *_): return False, b''\n", "line 2: `judge` withheld"),
        (DELTA + "    def expect(self, *_): return 9.5\n", "line 2: .* integers"),
        ("from edge.strategies.tolerant import *\nclass A(Tolerant): pass", "line 2: .* `expect`"),
        (REPLAY + "return []\n", "line 2: .* a row for each minute"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(read, source, said):
    with pytest.raises(InputError, match=rf"rule\.py, {said}.*\Z"):
        read(source)


def test_the_name_follows_the_text_but_not_its_line_endings(read):
    source, file = PLAIN + "    pass\n", "2 My Rather Long Rule.py"
    name = read(source, file).name
    assert name[:-6] == "my_rather_lo_"
    assert read("\ufeff" + source.replace("\n", "\r\n"), file).name == name
    assert read(source + "# more\n", file).name != name


def test_a_worker_that_lacks_the_file_installs_it(read, tmp_path):
    own = read(PLAIN + "    pass\n")
    (tmp_path / "rule.py").unlink()
    worker = (
        "import pickle, sys; from edge.strategies import strategy_class\n"
        "own = pickle.load(sys.stdin.buffer); own.install(); own.install()\n"
        "print(strategy_class(own.name).__name__, end='')"
    )
    command = [sys.executable, "-c", worker]
    assert subprocess.check_output(command, input=pickle.dumps(own), cwd=ROOT) == b"Rule"


def test_only_an_exception_from_the_users_file_is_blamed_on_it(read):
    own = read(JUDGE + "return 1 // (value + 1) > 0, state\n")
    with pytest.raises(InputError, match=r"rule\.py, line 4: ZeroDivision"), blaming([own]):
        strategy_class(own.name)(None, None).judge(b"", 0, -1)
    with pytest.raises(KeyError), blaming([own]):
        raise KeyError


def test_a_replay_that_raises_implies_nothing(read):
    source = REPLAY + "assert len(minutes) % 24 == 0 and minutes[0] % 1440 == 0\n"
    bench = started(read(source + "        return super().replay(state, minutes, sent)\n").name)
    bench.run(100)
    assert_known(bench, 48)
    assert "implied" not in {entry.source for entry in bench.entries().values()}


def test_the_example_calls_when_a_jam_begins_and_when_it_ends():
    calm, jammed = (Bench(read_strategy(EXAMPLE).name) for _ in range(2))
    jammed.readings[32:35] = [0, 0, 0]
    for bench in (calm, jammed):
        bench.flash(samples.model("hourly"))
        bench.run(47)
    alarms = sorted(set(jammed.opened) - set(calm.opened))
    assert [(utc - calm.start) // 3600 for utc in alarms] == [33, 36]


def test_a_node_that_lacks_the_code_refuses_the_release(read):
    own = read(PLAIN + "    usual_share = 0.1\n")
    bench = Bench(own.name)
    bench.deploy(samples.model("hourly"))
    del sys.modules["edge.strategies." + own.name]
    bench.run(2)
    assert (bench.release, bench.node.state.lasting.refusal) == (None, reports.UNKNOWN_FORMAT)
    assert "deploy --firmware" in bench.standing().refusal


def test_a_board_with_other_bytecode_gets_the_source():
    own = read_strategy(EXAMPLE)
    assert compiled({}, 5, {"edge/mine.py": own}) == {"edge/mine.py": own.source.encode()}
