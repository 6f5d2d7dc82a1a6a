from collections import Counter
from dataclasses import replace

import pytest

from coordinator.errors import InputError
from coordinator.fleet.releases import assignment, issue, roll_back
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Post, Store
from tests import samples


def test_rollbacks_undo_each_release_in_turn_on_just_its_nodes():
    store, model = Store(), samples.model("positions")

    def strategies():
        return [store.target(name).manifest.settings.strategy for name in ("leaf-0", "leaf-1")]

    for strategy, only in (("silent", None), ("stream", None), ("batch", ["leaf-1"])):
        issue(store, model, Reporting(strategy=strategy), 0, only)
    store.enrol([replace(store.members()["leaf-0"].post, name="late")])
    issue(store, model, Reporting(strategy="stream"), 0, ["late"])
    assert (roll_back(store, 0).changed, strategies()) == (["leaf-1"], ["stream", "stream"])
    assert (roll_back(store, 0).undone, strategies()) == (2, ["silent", "silent"])
    with pytest.raises(InputError, match="no earlier"):
        roll_back(store, 0)


def test_a_leaf_with_no_node_goes_to_the_nearest_with_room(monkeypatch, caplog):
    model = samples.model("positions")
    posts = assignment.posts_at_leaves(model)[:2]
    leaves = assignment.assign(model, posts)
    assert [each[0] for each in leaves.values()] == [0, 1]
    assert sorted(leaves["leaf-0"] + leaves["leaf-1"]) == list(range(len(model.experts)))
    monkeypatch.setattr(assignment, "ROOM_BYTES", 3100)
    assert [len(each) for each in assignment.assign(model, posts).values()] == [3, 3]
    assert "no node with room" in caplog.text


def test_a_node_outside_the_area_is_named():
    with pytest.raises(InputError, match="'far' stands outside"):
        assignment.assign(samples.model("positions"), [Post("far", 0, 0)])


def test_a_reflashed_board_has_a_mailbox_of_its_own():
    store = Store()
    store.enrol([Post("a", 0, 0)])
    assert [store.new_board(store.member("a"), utc).number for utc in (9, 9, 5)] == [9, 10, 11]


def test_the_nodes_of_a_fleet_call_at_different_seconds():
    store, model = Store(), samples.model("positions")
    post = assignment.posts_at_leaves(model)[0]
    store.enrol([replace(post, name=f"post-{i}") for i in range(200)])
    issue(store, model, Reporting(), 0)
    delays = Counter(store.target(name).manifest.settings.delay_seconds for name in store.members())
    assert max(delays.values()) <= 5
    assert max(delays) <= 300


def test_a_tolerance_for_levels_is_refused_for_counts():
    with pytest.raises(InputError, match="tolerance_geh"):
        issue(Store(), samples.model("positions"), Reporting(tolerance=3), 0)


def test_a_store_from_before_the_first_release_knows_its_time_zone():
    store = Store()
    store.enrol([Post("a", 52_520_000, 13_400_000)])
    assert store.timezone() == "Europe/Berlin"
