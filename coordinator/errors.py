"""The one error that users can mend themselves."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def closest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that look most like a misspelt word."""
    by_lower = {choice.lower(): choice for choice in choices}
    return [by_lower[each] for each in difflib.get_close_matches(word.lower(), by_lower, count, 0)]


def some(names: Iterable[object], most: int = 5) -> str:
    """A list for a message, cut off after a few."""
    listed = [str(name)[:60] for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
