"""Advice about making a fleet, and deploying to it."""

import re
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet import operations
from coordinator.fleet.releases import assignment
from tests import nodes, samples, updates
from tests.conftest import ROOT
from tests.leafcast.advice.following import follows, foreign_options, note, refusal
from tests.leafcast.advice.test_training import write
from tests.leafcast.test_own_strategy import LAST_SENT, RULE

TRAIN = "train counts.csv -o one --workers 1"


@pytest.fixture(autouse=True)
def _fleet(fleet):
    write(samples.hourly().groupby("sensor_id")[["lat", "lon", "value"]].mean())


@follows("holds no fleet; run `{}`, or name another")
@pytest.mark.parametrize("options", ["", "--fleet city"])
def test_a_fleet_is_made_or_another_named(leafcast, options):
    Path("fleet").rename("ours")
    told = refusal(leafcast, f"credentials -o secrets {options}")
    assert "7 logins" in told.retry("--fleet ours").out
    told.run()
    assert "1 login," in told.retry().out


@follows("give --fleet a folder of its own")
def test_a_fleet_gets_a_folder_of_its_own(leafcast):
    told = refusal(leafcast, "init --nodes nodes.csv --fleet .")
    assert "city: 2 nodes enrolled" in told.retry("--fleet city").out


@follows("not in this list")
def test_a_node_that_left_the_list_is_retired(leafcast):
    nodes.write_nodes(1)
    told = note(leafcast, "kept 1", "init --nodes nodes.csv")
    told.run(instead={"ID": "n1"})
    assert not told.retry().err


@follows("flash a new one as this node, or run")
def test_a_revoked_node_is_flashed_or_retired(leafcast):
    nodes.flash(leafcast)
    leafcast("revoke n0"), leafcast("revoke n1")
    told = note(leafcast, "was revoked", "status --health", code=1)
    told.run(instead={"ID": "n1"})
    leafcast("flash one --node n0 --to spare")
    assert "revoked" not in told.retry().out


@follows("every node is retired")
def test_retired_nodes_are_listed_again(leafcast):
    leafcast("revoke n0 --retire"), leafcast("revoke n1 --retire")
    told = refusal(leafcast, "deploy one")
    told.run(instead={"FILE": "nodes.csv"})
    assert "for 2 nodes" in told.retry().out


@follows("there is nothing to deploy")
def test_deploy_gets_a_model_or_firmware_or_both(leafcast):
    told = refusal(leafcast, "deploy")
    assert "Release 1" in told.retry("one").out
    assert "No firmware is sent" in told.retry("--firmware").out
    assert "published\nNo firmware" in told.retry("one", "--firmware").out


@follows("train with a lower --tau, or without --paper", of="train")
def test_an_expert_is_made_small_enough(leafcast, monkeypatch):
    monkeypatch.setattr(assignment, "MAX_EXPERT_BYTES", 1024)
    write(
        pd.concat([pd.read_csv("counts.csv"), samples.city_sites()[:150]])[["lat", "lon", "value"]]
    )
    leafcast(TRAIN, "--paper")
    told = refusal(leafcast, "deploy one")
    for number, options in enumerate(("--paper --tau 40 --children 3", ""), 1):
        leafcast(f"{TRAIN} {options}")
        assert f"Release {number}" in told.retry().out


@follows("needs a model trained without --paper", of="train")
def test_a_paper_model_or_its_strategy_is_changed(leafcast):
    leafcast(TRAIN, "--paper")
    nodes.configure(strategy="surprise")
    told = refusal(leafcast, "deploy one")
    nodes.configure(strategy="batch")
    assert "Release 1" in told.retry().out
    nodes.configure(strategy="surprise")
    leafcast(TRAIN)
    assert "Release 2" in told.retry().out


@follows("no node with room", of="train")
def test_every_leaf_finds_a_node(leafcast, monkeypatch):
    monkeypatch.setattr(assignment, "MAX_EXPERTS", 2)
    leafcast(TRAIN, "--experts", 6)
    told = note(leafcast, "no node with room", "deploy one")
    leafcast(TRAIN, "--experts", 2)
    assert not told.retry().err
    leafcast(TRAIN, "--experts", 6)
    nodes.write_nodes(8)
    leafcast("init --nodes nodes.csv")
    assert not told.retry().err


@follows("train on newer counts, or with more", "later dates in the file of", of="train")
def test_holidays_are_made_to_last(leafcast, monkeypatch):
    def deployed(counts, options):
        write(counts)
        leafcast(f"{TRAIN} {options}")
        return leafcast("deploy one").err

    counts = samples.hourly(days=7)
    newer = counts.assign(time=counts["time"] + pd.Timedelta(weeks=156))
    monkeypatch.setattr(operations, "utc_now", lambda: int(pd.Timestamp("2027-06-01").timestamp()))
    assert "newer counts" in deployed(counts, "--max-bytes 600")
    assert not deployed(newer, "--max-bytes 600")
    assert not deployed(counts, "--max-bytes 4096")
    Path("dates.csv").write_text("date\n2025-05-08\n")
    assert "later dates" in deployed(counts, "--holidays dates.csv")
    Path("dates.csv").write_text("date\n2025-05-08\n2029-05-08\n")
    assert not deployed(counts, "--holidays dates.csv")


@follows("updates/standing.py: run `leafcast deploy --firmware`")
def test_changed_settings_are_sent(leafcast):
    leafcast("flash one --node n0 --to n0")
    nodes.configure(sda=21)
    told = note(leafcast, "To do", "status --health", code=1)
    told.run()
    nodes.wake("n0")
    assert "To do" not in told.retry().out


@follows("its board lacks this version of the strategy; run", "operations.py: deploy --firmware")
def test_a_strategy_that_a_board_lacks_is_sent(leafcast):
    leafcast("flash one --node n0 --to n0")
    RULE.write_text(LAST_SENT)
    nodes.configure(strategy=RULE.name)
    told = note(leafcast, "the missing strategy", "deploy one --only n0")
    assert note(leafcast, "To do", "status", code=1).command() == told.command()
    told.run()
    nodes.wake("n0")
    assert nodes.releases()[0] == 2


@follows("the firmware is too old or lacks the strategy")
def test_firmware_that_is_too_old_is_renewed(leafcast, monkeypatch):
    with monkeypatch.context() as older:
        updates.upgrade_leafcast(older, lambda sources: sources.pop("edge/strategies/delta.py"))
        leafcast("flash one --node n0 --to n0")
    nodes.configure(strategy="delta")
    leafcast("deploy one --only n0")
    nodes.wake("n0")
    note(leafcast, "too old", "status", code=1).run()
    nodes.wake("n0")
    assert nodes.releases()[0] == 2


def test_the_fleets_page_names_options_that_exist():
    scripts = "".join(each.read_text("utf-8") for each in ROOT.glob("leafcast/server/static/*.js"))
    commands = re.findall("“(leafcast [^”]*--[^”]*)”", scripts)
    assert commands
    assert not [each for each in commands if foreign_options(f"`{each}`", [])]
