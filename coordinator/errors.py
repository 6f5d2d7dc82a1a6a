"""The error for what users can mend themselves, and helpers that word its messages."""

import difflib
import re
import shlex
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


class WorkersLost(InputError):
    """Parallel work failed, through no fault of its input."""


def closest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that look most like a misspelt word."""
    word = word.lower()[:200]

    def likeness(choice: str) -> float:
        lower = choice.lower()[:200]
        is_part = len(word) > 3 and (lower.startswith(word) or word.startswith(lower + " "))
        return (
            difflib.SequenceMatcher(None, word, lower).ratio()
            + 0.4 * is_part
            + (lower.replace("0", "") == word.replace("0", ""))
        )

    return sorted(choices, key=likeness, reverse=True)[:count]


def quoted(text: str) -> str:
    """An option's value, quoted as a user would type it in a shell.

    It prefers double quotes, which work in every shell, where they suffice.
    """
    if re.fullmatch(r"[\w,.=:/+-]+", text):
        return text
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


def some(names: Iterable[object], most: int = 5) -> str:
    """The first `most` names with commas for a message, and how many more there are."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(_shortened(str(name)) for name in listed[:most]) + rest


def _shortened(text: str) -> str:
    """File names and paths differ at their end."""
    return text if len(text) <= 60 else f"{text[:25]}…{text[-34:]}"
