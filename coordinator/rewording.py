"""Advice names the options of `train`. Other callers of the same code say it in their own words."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from coordinator.errors import InputError
from coordinator.progress import log

# For a command that takes counts as they are.
PER_BY_IMPORT = {r"--per\s\d+": r"`leafcast import \g<0>`"}


@contextmanager
def reworded(replacements: Mapping[str, str]) -> Iterator[None]:
    """In notes and refusals, by regular expression."""

    def reword(text: str) -> str:
        for pattern, replacement in replacements.items():
            text = re.sub(pattern, replacement, text)
        return text

    def reword_note(record: logging.LogRecord) -> bool:
        record.msg, record.args = reword(record.getMessage()), ()
        return True

    log.addFilter(reword_note)
    try:
        yield
    except InputError as error:
        error.args = (reword(str(error)),)
        raise
    finally:
        log.removeFilter(reword_note)
