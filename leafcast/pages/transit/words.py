"""Lines, days and hours, as the transit pages say them."""

import re

from coordinator.tables.transit.plan import WALK
from coordinator.transit.periods import Span

_NAMED_DAYS = 7


def line_name(line: str) -> str:
    """Name a line as a label, such as "Red line" or "On foot"."""
    if line == WALK:
        return "On foot"
    return line if re.search(r"\bline\b", line, re.IGNORECASE) else f"{line} line"


def on_line(line: str) -> str:
    """Name a line within a sentence, such as "on the Red line" or "on foot"."""
    return "on foot" if line == WALK else f"on the {line_name(line)}"


def days(labels: list[str]) -> str:
    """Name the days behind a mean day, or their number and range if they are many."""
    if len(labels) == 1:
        return labels[0]
    if len(labels) <= _NAMED_DAYS:
        return f"the mean of {', '.join(labels)}"
    return f"the mean of {len(labels):,} days from {labels[0]} to {labels[-1]}"


def within(span: Span) -> str:
    """Return the words that follow a figure of the mean day: "a day", or "in 07:00-10:00"."""
    return "a day" if span.is_all_day else f"in {span}"
