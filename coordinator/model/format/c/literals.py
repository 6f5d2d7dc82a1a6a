"""Python's values as C's."""

import math
import string
from collections.abc import Sequence

import numpy as np

# Without ? * and /, a literal holds no trigraph, and is safe in a comment too.
_PLAIN = frozenset((string.ascii_letters + string.digits + " _-.,:;()+=<>'").encode())
_LETTERS = [chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in range(256)]
_LONGEST_STRING = 4095  # that C99 promises
_LINE_BYTES = 16


def text(value: str | None) -> str:
    """A C string literal of the value's UTF-8 bytes, or NULL for None."""
    if value is None:
        return "NULL"
    return '"' + "".join(_LETTERS[byte] for byte in value.encode()) + '"'


def in_comment(value: str) -> str:
    """A string literal for a C comment, with its letters and slashes left legible.

    Asterisks are escaped, so it cannot end the comment.
    """
    spelt = (each if each.isalpha() or each == "/" else text(each)[1:-1] for each in value)
    return '"' + "".join(spelt) + '"'


def number(value: float) -> str:
    """A C float literal, with the digits that a 32-bit float holds."""
    return f"{np.float32(value)!s}f"


def covariate(value: str | float | None) -> str:
    """The macro of leafcast.h that gives a query this class, this number or no value."""
    if isinstance(value, str):
        return f"LEAFCAST_CLASS({text(value)})"
    if value is None or math.isnan(value):
        return "LEAFCAST_MISSING"
    return f"LEAFCAST_NUMBER({number(value)})"


def braced(items: Sequence[object]) -> str:
    """The items as a C initialiser list, such as {1, 2, 3}."""
    return "{" + ", ".join(map(str, items)) + "}"


def array(data: bytes) -> str:
    """The initialiser of a C array of these bytes.

    It is a string where C allows one so long, as that compiles many times faster. A string adds a
    zero byte.
    """
    rows = [data[at : at + _LINE_BYTES].hex(" ") for at in range(0, len(data), _LINE_BYTES)]
    if len(data) <= _LONGEST_STRING:
        return "".join('\n    "\\x' + row.replace(" ", "\\x") + '"' for row in rows)
    return " {" + "".join("\n    0x" + row.replace(" ", ", 0x") + "," for row in rows) + "\n}"
