"""Fits the advice in notes and refusals to the options that the caller has.

The readers' messages name the options of `import` and `train`. Other callers have others, or none.
"""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from coordinator.errors import InputError
from coordinator.progress import log

# For a command that takes counts as they are.
PER_BY_IMPORT = {r"--per\s\d+": r"`leafcast import \g<0>`"}
_OPTION = re.compile(r"(?<![\w\"'=-])--[a-z][a-z-]*")
_IMPORT = "make a plain table of it with `leafcast import`, which has options for that"
# What does the same as an option, where there is none.
_BY_HAND = {
    "encoding": "save it as CSV UTF-8, or as xlsx",
    "sheet": "save the right one as a file of its own",
    "crs": "save its positions in WGS84 degrees",
    "position": "give it the columns lat and lon, in WGS84 degrees",
    "locations": "give it the columns lat and lon, in WGS84 degrees",
    "day-first": "write dates as 2024-03-31",
    "month-first": "write dates as 2024-03-31",
    "year-first": "write dates as 2024-03-31",
    "thousands": "write numbers as 1234.50, with nothing between the thousands",
    "decimal": "write numbers as 1234.50, with nothing between the thousands",
    "at": "give it a column `time`",
    "missing": "empty the cells that hold no value",
    **dict.fromkeys(("value", "site", "time", "time-marks", "where", "sum", "mean"), _IMPORT),
    **dict.fromkeys(("per", "wide", "origin"), _IMPORT),
}
_rewordings: ContextVar[tuple[Callable[[str], str], ...]] = ContextVar("rewordings", default=())


def fitted(message: str, options: Mapping[str, str]) -> str:
    """A message whose advice names only the options at hand, or says what to do without them.

    `options` maps the reader's name for each of those to the caller's, without the dashes.
    """
    cause, divider, advice = message.rpartition("; ")
    if not divider:
        return message

    def lacking(text: str) -> list[str]:
        named = (each[2:] for each in _OPTION.findall(re.sub("`.*?`", "", text)))
        return [name for name in named if name in _BY_HAND and name not in options]

    ways = [way for way in re.split(r", or (?!as )", advice) if not lacking(way)]
    if not ways:
        return f"{cause}; {_BY_HAND[lacking(advice)[0]]}"
    advice = _OPTION.sub(
        lambda each: f"--{options.get(each[0][2:], each[0][2:])}", ", or ".join(ways)
    )
    return f"{cause}; {advice}"


@contextmanager
def with_options(*same: str, **renamed: str) -> Iterator[None]:
    """Fits the refusals of a `with` block to a second file, which has only these options.

    `same` keep their names. `renamed` maps the reader's name for an option to the caller's.
    """
    try:
        yield
    except InputError as error:
        raise InputError(fitted(str(error), dict(zip(same, same, strict=True)) | renamed)) from None


def reworded(replacements: Mapping[str, str]) -> AbstractContextManager[None]:
    """Replaces these regular expressions in the notes and refusals of a `with` block."""

    def reword(text: str) -> str:
        for pattern, replacement in replacements.items():
            text = re.sub(pattern, replacement, text)
        return text

    return reworded_by(reword)


@contextmanager
def reworded_by(reword: Callable[[str], str]) -> Iterator[None]:
    """Passes the notes and refusals of a `with` block through a function, in this thread alone."""
    outer = _rewordings.set((reword, *_rewordings.get()))
    try:
        yield
    except InputError as error:
        error.args = (reword(str(error)),)
        raise
    finally:
        _rewordings.reset(outer)


def _reword_note(record: logging.LogRecord) -> bool:
    for reword in _rewordings.get():
        record.msg, record.args = reword(record.getMessage()), ()
    return True


log.addFilter(_reword_note)
