import numpy as np
import pytest

from coordinator.plurals import number_of


@pytest.mark.parametrize(
    ("count", "words", "said"),
    [
        (0, ["row"], "0 rows"),
        (np.int64(1), ["row"], "1 row"),
        (1200, ["row"], "1,200 rows"),
        (1.2, ["day"], "1 day"),
        (1, ["leaf finds", "leaves find"], "1 leaf finds"),
        (2, ["leaf finds", "leaves find"], "2 leaves find"),
    ],
)
def test_words_agree_with_the_number_as_it_is_shown(count, words, said):
    assert number_of(count, *words) == said
