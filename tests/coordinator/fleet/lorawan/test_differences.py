"""Releases over LoRaWAN, from the coordinator's difference to the node's switch."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.lorawan import differences
from coordinator.fleet.releases import roll_back
from coordinator.model.retraining import retrain
from coordinator.model.training import train
from edge import Expert
from edge.protocol import replies, reports
from edge.protocol.differences import edited, read_piece
from edge.release import PIECES, expert_file
from edge.wire import Reader
from tests import samples
from tests.bench import SF9, SMALLEST, Bench, PowerCut
from tests.edge.test_expert import resealed
from tests.edge.test_strategies import assert_known
from tests.street import most_within


@cache
def later(factor=1.1):
    """Retrained on one more week, which was busier."""
    counts = samples.hourly()
    is_new = counts["time"] > samples.history()["time"].max()
    return retrain(
        first(), counts.assign(value=counts["value"].mask(is_new, counts["value"] * factor))
    )


@cache
def first():
    return train(samples.history(), experts=1, covariates=["road_class"])


@cache
def afresh(factor=2):
    counts = samples.hourly()
    return train(counts.assign(value=counts["value"] * factor), 1, covariates=["road_class"])


def running(lorawan=SF9, strategy="silent"):
    bench = Bench(strategy, lorawan)
    bench.readings *= 8
    bench.flash(first())
    bench.run(30)
    return bench


def pieces(bench):
    return [each for each in bench.downlinks if each[0] == replies.PIECE]


def runs(bench, model):
    own = bench.storage.files[expert_file(bench.node.release.manifest.experts[0][0])]
    return own == model.experts[0] and bench.standing().finished


@given(st.binary(max_size=300), st.data())
def test_edits_turn_any_bytes_into_any_others(old, data):
    new = bytearray(old)
    for _ in range(data.draw(st.integers(0, 4))):
        at, drop = data.draw(st.integers(0, len(new))), data.draw(st.integers(0, 9))
        new[at : at + drop] = data.draw(st.binary(max_size=9))
    packed = differences._packed(differences._edits(old, bytes(new)))
    assert edited(old, Reader(packed)) == new
    assert len(packed) <= len(new) + 8


def test_a_changed_column_of_a_table_costs_its_own_bytes():
    old = bytes(168 * 11)
    new = bytes(7 * (at % 11 == 4) for at in range(len(old)))
    assert len(differences._packed(differences._edits(old, new))) <= 168 + 5


def test_a_flashed_node_needs_no_downlink_but_the_time():
    bench = running()
    bench.run(72)
    assert (bench.standing().finished, bench.downlinks) == (True, [])


@pytest.mark.parametrize("lorawan", [SF9, SMALLEST])
def test_a_new_level_takes_two_frames_and_a_day(lorawan):
    bench = running(lorawan, "surprise")
    bench.deploy(later())
    bench.run(25)
    assert runs(bench, later())
    assert later().experts != first().experts
    assert 1 <= len(bench.downlinks) <= 2
    bench.run(25)
    assert_known(bench, 54)


def test_a_new_setting_takes_one_small_frame():
    bench = running()
    bench.reporting = bench.reporting.model_copy(update={"strategy": "batch"})
    bench.deploy(first())
    bench.run(25)
    assert (bench.standing().finished, [len(each) < 45 for each in bench.downlinks]) == (
        True,
        [True],
    )


def test_of_a_new_expert_the_level_comes_first_and_all_keeps_to_ten_downlinks_a_day():
    bench = running()
    morning = (bench.start + 57 * 3600) // 60
    before = bench.node.release.site.usual(morning)[0]
    assert bench.deploy(afresh()) == 3
    bench.run(25)
    assert (bench.release, bench.standing().finished) == (2, False)
    assert bench.node.release.site.usual(morning)[0] == pytest.approx(2 * before, rel=0.1)
    bench.run(24 * 6)
    assert runs(bench, afresh())
    assert most_within([(each.utc, 1) for each in bench.air if each.down], 86400) <= 10
    assert sum(map(len, pieces(bench))) < 1.15 * len(afresh().experts[0]) + 300


def test_a_rollback_takes_back_a_whole_expert_within_a_day():
    bench = running()
    bench.deploy(afresh())
    bench.run(24 * 8)
    bench.downlinks.clear()
    roll_back(bench.store, int(bench.utc))
    bench.coordinator.publish()
    bench.run(25)
    assert runs(bench, first())
    assert len(bench.downlinks) <= 3


def test_a_rollback_ends_a_transfer_that_is_under_way():
    bench = running()
    bench.deploy(afresh())
    bench.run(30)
    roll_back(bench.store, int(bench.utc))
    bench.coordinator.publish()
    bench.run(30)
    assert runs(bench, first())
    assert not [name for name in bench.storage.files if name.startswith(PIECES)]


def test_small_releases_do_not_restart_a_large_one():
    bench = running()
    for tolerance in range(1, 8):
        bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": tolerance})
        bench.deploy(afresh())
        bench.run(30)
    assert runs(bench, afresh())


def test_a_large_release_whose_last_piece_is_lost_is_not_given_up_for_the_next():
    def last_once(request, frame):
        _, size, offset, data = read_piece(frame) if frame[0] == replies.PIECE else (0, 0, 0, b"")
        if size > 1000 and offset + len(data) == size and not lost:
            return lost.append(frame)
        return frame

    bench, lost = running(), []
    bench.meddle = last_once
    bench.deploy(afresh())
    bench.run(48)
    bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": 4})
    bench.deploy(afresh())
    bench.run(24 * 7)
    assert (len(lost), runs(bench, afresh())) == (1, True)
    assert len(pieces(bench)) < 45


def test_lost_pieces_alone_are_sent_again():
    plain, bench = running(), running()
    lost = iter([0, 0, 1, 0, 1, 1, 0, 0, 0, 1])
    bench.meddle = lambda request, frame: (
        None if frame[0] == replies.PIECE and next(lost, 0) else frame
    )
    for each in (plain, bench):
        each.deploy(afresh())
        each.run(24 * 9)
    assert runs(bench, afresh())
    assert len(pieces(bench)) - len(pieces(plain)) in (4, 5)


def test_a_node_whose_expert_is_damaged_gets_the_whole():
    bench = running()
    bench.storage.files[expert_file(bench.node.release.manifest.experts[0][0])] = b"rot"
    bench.deploy(later())
    bench.run(24 * 9)
    assert runs(bench, later())


def test_a_changed_piece_is_refused_and_the_release_comes_again():
    bench, changes = running(), [b"\0"]
    bench.meddle = lambda request, frame: (
        frame[:20] + bytes([frame[20] ^ 1]) + frame[21:]
        if frame[0] == replies.PIECE and changes and changes.pop()
        else frame
    )
    bench.deploy(later())
    refusals = set()
    for _ in range(50 * 60):
        bench.run(1 / 60)
        refusals.add(bench.node.state.lasting.refusal)
    assert reports.SIGNATURE in refusals
    assert runs(bench, later())


def test_an_old_difference_cannot_take_a_node_back():
    bench = running()
    for tolerance in (4, 5):
        bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": tolerance})
        bench.deploy(first())
        bench.run(25)
    bench.device.queue(bench.uplinks[-1].port, bench.downlinks[0])
    bench.run(50)
    assert (bench.release, bench.standing().refusal) == (3, "")


def test_an_expert_that_fails_its_check_is_refused_for_one_downlink_a_day():
    bench, blob = running(), bytearray(first().experts[0])
    blob[blob.index(Expert(blob).fields[0].points) + 5] ^= 0x40
    bench.deploy(replace(first(), experts=[resealed(blob[:-4])]))
    bench.run(24 * 6)
    assert (bench.release, "self-check" in bench.standing().refusal) == (1, True)
    assert len(bench.downlinks) <= 7


def test_a_release_that_the_heap_cannot_hold_is_sent_once_and_the_next_is_taken(monkeypatch):
    def too_large(*_):
        raise MemoryError

    bench = running()
    with monkeypatch.context() as small:
        small.setattr("edge.pieces.edited", too_large)
        bench.deploy(afresh())
        bench.run(24 * 20)
    assert "no room" in bench.standing().refusal
    assert 30 < len(pieces(bench)) < 40 + 20  # the whole was tried, though its first step failed
    bench.deploy(later())
    bench.run(30)
    assert runs(bench, later())


@pytest.mark.parametrize("write", range(1, 15))
def test_a_power_cut_at_any_write_of_a_switch_leaves_a_release_and_the_new_one_comes(write):
    bench = running()
    bench.deploy(later())
    bench.node.check_now()
    bench.storage.cut_at_write, bench._wakes_at = bench.storage.writes + write, 0
    with pytest.raises(PowerCut):
        bench.run(24)
    bench.cut_power(60)
    assert bench.release in (1, 2)
    bench.run(50)
    assert runs(bench, later())


def test_a_restored_store_stops_a_transfer_that_it_does_not_know():
    bench = running()
    connection = bench.store.db._db
    backup = connection.serialize()
    bench.deploy(afresh())
    bench.run(30)
    connection.deserialize(backup)
    bench.start_coordinator()
    bench.run(48)
    assert not [name for name in bench.storage.files if name.startswith(PIECES)]
    bench.deploy(later())
    bench.run(24 * 8)
    assert runs(bench, later())
