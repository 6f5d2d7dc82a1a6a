"""Names of lines and branches that are typed in more than one way."""

import re
import unicodedata

import pandas as pd

from coordinator.errors import some
from coordinator.progress import log
from coordinator.tables.transit.plan import WALK

# Other signs tell lines apart, as in 7 and <7>, or M1 and M1+. So do those between digits.
_GAPS = re.compile(r"(?<!\d)[\s_.\-–]+|[\s_.\-–]+(?!\d)")


def spelling_key(name: str) -> str:
    """Return what spellings of one line's name share, whatever their case and spacing."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("&", "and").replace("’", "'")
    return _GAPS.sub("", folded) or folded


def commonest_spellings(written: "pd.Series", source: str) -> dict[str, str]:
    """Map each name to the way in which it is most often written; of equals, the first."""
    best = {WALK: WALK} if (written == WALK).any() else {}
    ranked = written.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    found = {name: best.setdefault(spelling_key(name), name) for name in ranked}
    if changed := [f"'{name}' as '{usual}'" for name, usual in found.items() if name != usual]:
        log.warning(f"{source}: read {some(changed)}")
    return found
