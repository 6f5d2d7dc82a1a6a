"""The checks on a guide pass what is true, and fail what is not."""

import pytest

from tests.guides.excerpts import untrue_lines
from tests.guides.following import following

PRINTED = """\
line  from       to       before  after  change
Red   West Gate  Central   1,529      0   -52.9
post-01 has 4 experts since 2025-06-08 22:00, and covers 90.5%.
"""


@pytest.mark.parametrize(
    "shown",
    [
        "Red West Gate Central 1,529 0 -52.9",
        "Red ... 1,450 0 -55",
        "post-01 has 4 experts\nsince 2025-06-08 22:00, and covers 88%.\n...",
    ],
)
def test_an_excerpt_may_leave_out_wrap_and_round(shown):
    assert not untrue_lines(shown, PRINTED)


@pytest.mark.parametrize(
    "shown",
    [
        "Central 1,300",
        "Central 529",
        "1,529 0.01",
        "0 52.9",
        "has 5 experts",
        "has 4 expert",
        "post-02",
        "2025-06-09",
        "22:01",
        "Red Central",
        "Central ... Red",
        "Red ... experts",
    ],
)
def test_an_excerpt_may_not_differ(shown):
    assert untrue_lines(shown, PRINTED) == [shown]


GUIDE = """\
```toml
# a.toml
rows = 20
```
```sh
cp a.toml b.toml
cat b.toml
```
```text
rows = 20
```
Now `b.toml` has it too.
"""


def test_a_true_guide_passes(tmp_path):
    with following(GUIDE, tmp_path):
        assert "rows" in (tmp_path / "b.toml").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("text\nrows = 20", "text\nrows = 30", "the guide shows"),
        ("cat b.toml", "true", "the guide shows"),
        ("`b.toml`", "`c.toml`", "not there"),
        ("cp a.toml", "cp c.toml", "exit 1"),
    ],
)
def test_an_untrue_guide_fails(right, wrong, complaint, tmp_path):
    guide = GUIDE.replace(right, wrong)
    with pytest.raises(AssertionError, match=complaint), following(guide, tmp_path):
        pass
