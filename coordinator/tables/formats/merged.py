"""Merged cells. A workbook stores one value for them all, where a reader sees it in each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.formats.archives import checked_zip

Span = tuple[tuple[int, int], tuple[int, int]]  # row and column of the first cell and the last
CONTENT = "content.xml"  # of an OpenDocument file
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def spread(
    source: str, grid: list[list[str]], spans: Sequence[Span], at: int, wanted: Sequence[str]
) -> tuple[list[str], int]:
    """Copies each merged value to all its cells in `grid`, and returns the header.

    The header may join row `at` with the one above or below, so the number of its last row comes
    with it.
    """
    height, width = len(grid), len(grid[at])
    spans = [
        ((top, left), (min(bottom, height - 1), min(right, width - 1)))
        for (top, left), (bottom, right) in spans
        if top < height and left < width and grid[top][left].strip()
    ]
    if sum((b - t + 1) * (r - le + 1) for (t, le), (b, r) in spans) > height * width:
        raise InputError(f"{source} has merged cells that overlap; save it again, as xlsx or CSV")
    filled = {row: sum(map(bool, grid[row])) for row in {top for (top, _), _ in spans}}
    # One that is alone in its row is a title or a note.
    spans = [span for span in spans if filled[span[0][0]] > 1]
    for (top, left), (bottom, right) in spans:
        for row in grid[top : bottom + 1]:
            row[left : right + 1] = [grid[top][left]] * (right - left + 1)
    known = {names.plain(name) for name in wanted}
    tops = {top for (top, _), _ in spans}
    if at - 1 in tops:
        return _joined(grid[at - 1], grid[at], known, Counter(grid[at])), at
    if at + 1 < height and _has_subtitles(spans, at, grid[at + 1]):
        return _joined(grid[at], grid[at + 1], known, Counter()), at + 1
    return grid[at], at


def refuse_counts(
    source: str, header: list[str], spans: Sequence[Span], at: int, value: str | None
) -> None:
    """Refuses a count that is merged over several rows, as it would be added up twice."""
    usual = [names.plain(value)] if value else names.VALUE
    for (top, left), (bottom, _) in spans:
        if bottom > top > at and left < len(header) and names.plain(header[left]) in usual:
            raise InputError(
                f"{source}, row {top + 1}: {header[left]} is merged over {bottom - top + 1} rows, "
                "and may count for each or for all; give each row its own"
            )


def _has_subtitles(spans: Sequence[Span], at: int, below: list[str]) -> bool:
    own = [span for span in spans if span[0][0] == at]
    beneath = [cell for (_, left), (_, right) in own for cell in below[left : right + 1]]
    has_numbers = any(re.fullmatch(r"-?[\d.]+", cell) for cell in below)
    are_words = bool(beneath) and all(cell[:1].isalpha() for cell in beneath) and not has_numbers
    return are_words or any(bottom > at for _, (bottom, _) in own)


def _joined(upper: list[str], lower: list[str], known: set[str], uses: Counter[str]) -> list[str]:
    """A lower title stands alone if it is a usual one, or if it is used once."""
    return [
        low
        if low and (low == up or uses[low] == 1 or names.without_units(low) in known)
        else f"{up} {low}".strip()
        for up, low in zip(upper, lower, strict=True)
    ]


def in_open_document(source: str, path: Path, sheet: str) -> list[Span]:
    """The merged cells of one sheet of an ods file.

    The workbook library gives those of Excel's formats only.
    """
    with checked_zip(source, path) as archive, archive.open(CONTENT) as content:
        try:
            return _spans(ElementTree.iterparse(content, ("start", "end")), sheet)
        except ElementTree.ParseError:
            raise InputError(f"{source} is damaged; save it again, as xlsx or CSV") from None


def _spans(events: Iterable[tuple[str, ElementTree.Element]], sheet: str) -> list[Span]:
    spans, row, is_wanted = [], 0, False
    for event, element in events:
        if event == "start" and element.tag == f"{_TABLE}table":
            is_wanted = element.get(f"{_TABLE}name") == sheet
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            column = 0
            for cell in element if is_wanted else ():
                rows, columns = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
                if rows * columns > 1:
                    spans.append(((row, column), (row + rows - 1, column + columns - 1)))
                column += _number(cell, "columns-repeated")
            row += _number(element, "rows-repeated") * is_wanted
            element.clear()
    return spans


def _number(element: ElementTree.Element, name: str) -> int:
    text = element.get(f"{_TABLE}number-{name}", "")
    return int(text) if text.isdecimal() else 1
