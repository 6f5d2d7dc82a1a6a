import pytest

from coordinator.fleet.readings import gaps
from tests.soak import Soak

SHORT = [(seed, 30) for seed in range(10)]
LONG = [pytest.param(seed, 100, marks=pytest.mark.slow) for seed in range(100, 130)]


@pytest.mark.parametrize(("seed", "faults"), SHORT + LONG)
def test_no_fault_makes_a_reading_wrong_or_lost_or_strands_the_node(seed, faults):
    _, found = Soak(seed).play(faults)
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
