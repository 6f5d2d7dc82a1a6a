import pytest

from tests.soak import Soak


@pytest.mark.parametrize("seed", range(10))
def test_no_fault_makes_a_reading_wrong_or_lost_or_strands_the_node(seed):
    _, found = Soak(seed).play(30)
    assert found["measured"] > 500
    assert (found["wrong"], found["lost"], found["stranded"]) == (0, 0, 0)


def test_the_soak_notices_a_coordinator_that_asks_for_nothing(monkeypatch):
    monkeypatch.setattr("coordinator.fleet.gaps.wanted", lambda *_: [])
    assert Soak(2).play(30)[1]["lost"] > 10


def test_the_soak_notices_readings_that_are_not_redated(monkeypatch):
    monkeypatch.setattr("edge.sync.Fix.true_time", lambda fix, utc: utc)
    assert Soak(2).play(30)[1]["wrong"] > 10
