import pytest

from coordinator.fleet.readings import gaps
from tests.soak import Soak


@pytest.mark.parametrize("seed", range(10))
def test_no_fault_makes_a_reading_wrong_or_lost_or_strands_the_node(seed):
    _, found = Soak(seed).play(30)
    assert found["measured"] > 500
    assert (found["wrong"], found["lost"], found["stranded"]) == (0, 0, 0)


def test_the_soak_notices_a_coordinator_that_fills_no_gap_by_itself(monkeypatch):
    wanted = gaps.wanted  # so that only a backfill would fetch anything
    monkeypatch.setattr(
        gaps,
        "wanted",
        lambda ledger, board, now: (
            wanted(ledger, board, now) * (board.exact_until >= now // 60 - 4000)
        ),
    )
    assert Soak(2).play(30)[1]["lost"] > 10


def test_the_soak_notices_readings_that_are_not_redated(monkeypatch):
    monkeypatch.setattr("edge.sync.Fix.true_time", lambda fix, utc: utc)
    assert Soak(2).play(30)[1]["wrong"] > 10
