"""A log that is opened anew at each wake finds its page from memory, which may be old."""

import io
import random

import pytest

from edge.log import PAGE, Log, make_form
from edge.state import State
from firmware.boards import Board
from firmware.storage import Files


class Counting(Files):
    def names(self):
        self._board.listings += 1
        return super().names()


class Forgetful(Counting):
    def last_appended(self):
        return ""


def lived(kind, folder, minutes, seed):
    """Resets lose the last memory, and contacts write early, so that batches have all sizes."""
    chance, board = random.Random(seed), Board()
    board.listings = 0
    folder.mkdir()
    for wake in range(3000):
        storage = kind(str(folder), board)
        state = State(storage)
        log = Log(storage, state)
        if chance.random() < 0.05:
            log.flush()
        log.add((wake * minutes, 0, 1000, make_form(minutes, 0, False), wake))
        if chance.random() < 0.8:
            state.remember()
    return {path.name: path.read_bytes() for path in folder.glob(PAGE + "*")}, board.listings


@pytest.mark.parametrize("minutes", [1, 15, 60])
@pytest.mark.parametrize("seed", range(2))
def test_it_writes_what_a_look_at_the_folder_would_with_few_looks(minutes, seed, tmp_path):
    pages, looks = lived(Counting, tmp_path / "quick", minutes, seed)
    expected, all_looks = lived(Forgetful, tmp_path / "slow", minutes, seed)
    assert len(pages) > 8
    assert pages == expected
    assert looks < all_looks / 5


def test_a_memory_that_names_no_page_still_opens(tmp_path):
    board = Board()
    state = State(Files(str(tmp_path), board))
    state.passing.logged = 77
    board.remember(state.passing.pack() + state.lasting.pack())
    storage = Files(str(tmp_path), board)
    again = State(storage)
    assert (again.was_off, again.passing.logged, storage.last_appended()) == (False, 77, "")


def hourly_log(folder, hours):
    storage = Files(str(folder), Board())
    state = State(storage)
    log = Log(storage, state)
    for hour in hours:
        log.add((60 * hour, 0, 1000, make_form(60, 0, False), hour))
    return log, state


def test_a_record_that_was_written_in_part_costs_none_after_it(tmp_path):
    hourly_log(tmp_path, range(3))
    [page] = tmp_path.glob(PAGE + "*")
    page.write_bytes(page.read_bytes()[:-5])
    log, _ = hourly_log(tmp_path, range(3, 6))
    assert [reading[4] for reading in log.between(0, 2**32)] == [0, 1, 3, 4, 5]


def test_a_correction_that_is_repeated_after_a_power_cut_moves_each_reading_once(tmp_path):
    log, state = hourly_log(tmp_path, range(4))
    state.lasting.fixes += 1
    for _ in range(2):
        log.redate(120, lambda reading: (reading[0] + 600, *reading[1:]))
    assert [reading[0] for reading in log.between(0, 2**32)] == [0, 60, 720, 780]


def test_a_write_that_the_flash_takes_in_part_fails_and_leaves_the_old_file(tmp_path, monkeypatch):
    class NearlyFull(io.FileIO):
        def write(self, data):
            return super().write(data[:4])

    storage = Files(str(tmp_path), Board())
    storage.write("state", b"the old state")
    monkeypatch.setattr("firmware.storage.open", NearlyFull, raising=False)
    with pytest.raises(OSError, match="28"):
        storage.write("state", b"the new state")
    assert (tmp_path / "state").read_bytes() == b"the old state"
