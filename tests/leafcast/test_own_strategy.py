"""A strategy in the user's own file, with Mosquitto and real MicroPython nodes."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.strategies import read_strategy
from leafcast import Fleet
from tests import interpreters, nodes
from tests.conftest import ROOT
from tests.nodes import catch_up, flash, matched

EXAMPLE, RULE = ROOT / "examples" / "own_strategy.py", Path("fleet/rule.py")
# Its state has two bytes, and it needs a constant that the bytecode of `edge` otherwise lacks.
LAST_SENT = """\
import sys

from edge.strategies.tolerant import Tolerant
from edge.units import DAY_MINUTES as DAY


class LastSent(Tolerant):
    def expect(self, state, minute):
        return int.from_bytes(state, "little") + minute % DAY // 600

    def advance(self, state, minute, sent):
        return state if sent is None else min(sent, 65535).to_bytes(2, "little")
"""
ON_A_BOARD = 'sys.implementation.name == "micropython"'
# A replay across a reading that the board failed to judge would expect far too much after it.
RAISING_JUDGE = f"""\
import sys

from edge.strategies.delta import Delta


class Raising(Delta):
    def advance(self, state, minute, sent):
        if minute // 60 % 5:
            return super().advance(state, minute, sent)
        if {ON_A_BOARD}:
            raise KeyError("only here")
        return (50_000).to_bytes(4, "little")
"""


@pytest.fixture
def flashed(leafcast, fleet):
    def make(source):
        RULE.write_text(source)
        nodes.configure(strategy=RULE.name)
        truth = nodes.write_readings()
        flash(leafcast, "--readings", "readings.csv")
        return truth

    return make


def assert_within_bounds(truth):
    table = matched(truth)
    is_within = table["true"].between(table["at_least"], table["at_most"])
    assert (is_within | (table["value"] == table["true"])).sum() == len(table) == 72
    return set(table["source"])


def edit(source):
    """The next command is another process, which has never seen the old code."""
    del sys.modules["edge.strategies." + read_strategy(RULE).name]
    RULE.write_text(source)


def test_the_example_runs_beside_other_strategies_of_the_node_list(leafcast, fleet):
    nodes.write_nodes(3)
    listed = pd.read_csv("nodes.csv").assign(Strategy=["jam.py", "", "Delta"])
    listed.to_csv("nodes.csv", index=False)
    assert "put the strategy jam.py" in leafcast("init --nodes nodes.csv").err
    leafcast("flash one --to boards", code=2).refused("jam.py", "no such file")
    shutil.copy(EXAMPLE, "fleet/jam.py")
    truth = nodes.write_readings()
    leafcast("flash one --to boards --readings readings.csv")
    leafcast("run boards --rehearse")
    leafcast("collect -o out.csv")
    assert Fleet().status()["strategy"].str[:3].tolist() == ["jam", "sil", "del"]
    table = matched(truth)
    jam, silent, delta = (table[table["sensor_id"] == site] for site in listed["sensor_id"])
    assert (len(jam), len(silent), len(delta)) == (72, 0, 72)
    assert (jam["value"] == jam["true"]).all()
    assert "implied" in set(delta["source"])


def test_the_values_that_a_tolerant_one_implies_hold(leafcast, flashed):
    truth = flashed(LAST_SENT)
    nodes.wake("n0", "--rehearse")
    assert "asked for" not in leafcast("collect -o out.csv").err
    assert assert_within_bounds(truth) == {"implied", "reported"}


@pytest.mark.parametrize("source", [LAST_SENT.replace("600", "6"), "not Python"])
def test_after_an_edit_nothing_is_implied_and_the_readings_are_fetched(leafcast, flashed, source):
    truth = flashed(LAST_SENT)
    nodes.wake("n0", "--rehearse")
    edit(source)
    assert "whose file has changed" in leafcast("collect -o out.csv").err
    catch_up(leafcast, boards=["n0"])
    assert assert_within_bounds(truth) == {"reported"}


def test_a_board_refuses_an_edited_strategy_until_it_is_flashed(leafcast, flashed):
    flashed(LAST_SENT)
    edit(LAST_SENT + "# edited\n")
    assert (
        "until `leafcast deploy --firmware` brings the missing strategy: n0, n1"
        in leafcast("deploy one").err
    )
    nodes.wake("n0")
    assert "deploy --firmware" in leafcast("status", code=1).out
    assert nodes.releases() == [1, 0]
    leafcast("flash one --node n0 --to n0")
    nodes.wake("n0")
    assert nodes.releases() == [2, 0]


@pytest.mark.parametrize(
    ("source", "line", "sources"),
    [
        (RAISING_JUDGE, 11, {"implied", "reported"}),
        (f"{LAST_SENT}assert not {ON_A_BOARD}\n", 13, {"reported"}),
    ],
    ids=["judge", "import"],
)
def test_a_fault_on_the_board_costs_no_reading_and_a_release_mends_it(
    leafcast, flashed, source, line, sources
):
    truth = flashed(source)
    assert f'"rule.py", line {line}' in interpreters.finished(nodes.command("--rehearse"), "n0")
    leafcast("collect -o out.csv")
    assert assert_within_bounds(truth) == sources
    nodes.configure(strategy="batch")
    leafcast("deploy one")
    interpreters.finished(nodes.command("--once"), "n0")
    assert "Traceback" not in nodes.wake("n0")
    assert nodes.releases() == [2, 0]


def test_what_micropython_cannot_compile_is_not_flashed(leafcast, fleet):
    RULE.write_text(LAST_SENT + "match DAY:\n    case _:\n        pass\n")
    nodes.configure(strategy=RULE.name)
    leafcast("flash one --to boards", code=2).refused("rule.py, line 13", "MicroPython")


def test_init_refuses_a_mistyped_name_with_the_nearest(leafcast):
    nodes.write_nodes(2)
    pd.read_csv("nodes.csv").assign(strategy=["", "suprise"]).to_csv("nodes.csv", index=False)
    leafcast("init --nodes nodes.csv", code=2).refused("row 3", "the nearest is 'surprise'")
    Path("mine.toml").write_text('[reporting]\nstrategy = "strem"\n')
    leafcast("init --settings mine.toml", code=2).refused("the nearest is 'stream'")


def test_a_lorawan_allowance_is_planned_by_each_nodes_strategy(leafcast):
    nodes.write_nodes(3)
    listed = pd.read_csv("nodes.csv").assign(strategy=["", "stream", "batch"])
    listed.to_csv("nodes.csv", index=False)
    Path("mine.toml").write_text(
        '[reporting]\nstrategy = "rule.py"\n[lorawan]\nregion = "EU868"\ndata_rate = 0\n'
    )
    said = leafcast("init --nodes nodes.csv --settings mine.toml").err
    assert ("on n0" in said, "on n1, `stream`" in said, "n2" in said) == (False, True, False)
    RULE.write_text(LAST_SENT + "    usual_share = 0.9\n")
    assert "on n0, `rule_" in leafcast("init").err
