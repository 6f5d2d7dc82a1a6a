import numpy as np
import pytest

from coordinator import arrays


def test_work_in_blocks_gives_what_numpy_gives(rng):
    values, codes = rng.normal(size=500), rng.integers(100, size=500).astype(np.int8)
    assert np.array_equal(arrays.looked_up(values, codes), values[codes])
    assert arrays.deviation(values) == pytest.approx(values.std(), 1e-12)
    assert np.array_equal(arrays.compacted(values.copy(), codes > 30), values[codes > 30])


def test_whole_blocks_cover_all_and_keep_equal_numbers_together(rng):
    ordered = np.sort(rng.geometric(0.2, 500))
    pieces = [ordered[each] for each in arrays.whole_blocks(ordered)]
    assert len(pieces) > 3
    assert np.array_equal(np.concatenate(pieces), ordered)
    assert sum(len(set(each)) for each in pieces) == len(set(ordered))


def test_a_search_keeps_to_its_range(rng):
    parts = [np.sort(rng.integers(20, size=size)) for size in rng.integers(18, size=60)]
    sizes, wanted = np.array(list(map(len, parts))), rng.integers(-1, 22, size=60)
    starts = np.cumsum(sizes) - sizes
    found = arrays.search_within(np.concatenate(parts), starts, starts + sizes, wanted)
    assert (found - starts).tolist() == list(map(np.searchsorted, parts, wanted))
