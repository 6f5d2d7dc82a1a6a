"""When a guide's excerpt is true of what was printed.

Each shown line must occur within one printed line. Spacing does not count, `...` stands for any
words, and a figure may be off by a tenth, as libraries and platforms differ. So counts under ten
are exact, as are names, dates and times.
"""

import re

TOLERANCE = 0.1
_FIGURE = r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?!\w|[-:./]\w)"
_TOKEN = re.compile(rf"({_FIGURE})|(\w+(?:[-:./]\w+)*|\S)")


def untrue_lines(shown, printed):
    lines = [_tokens(line) for line in printed.splitlines()]
    return [line for line in shown.splitlines() if not any(_occurs(line, each) for each in lines)]


def _tokens(text):
    return [word or float(figure.replace(",", "")) for figure, word in _TOKEN.findall(text)]


def _occurs(line, printed):
    for piece in map(_tokens, line.split("...")):
        for start in range(len(printed) - len(piece) + 1):
            if all(map(_agrees, piece, printed[start:])):
                printed = printed[start + len(piece) :]
                break
        else:
            return False
    return True


def _agrees(shown, printed):
    if isinstance(shown, float) and isinstance(printed, float):
        return abs(printed - shown) <= TOLERANCE * abs(shown)
    return shown == printed
