"""The columns of a file of journeys that name stations."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.progress import log
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import headings
from coordinator.tables.transit.cards import Discreet
from coordinator.tables.transit.directory import SHARED, UNKNOWN, UNSERVED, Directory, loosely

_LISTED = 8
_SAMPLE_ROWS = 20_000


def station_column(sheet: Sheet, layout: Layout, role: str, directory: Directory) -> str:
    """Choose the column that gives the role's station.

    Where a file has both, ids are surer than names, unless they are another system's.
    """
    column, ids = headings.need(sheet, layout, role), sheet.find(headings.IDS[role])
    if getattr(layout, role) or not ids or ids == column:
        return column
    sample = sheet.with_frame(sheet.frame.iloc[:: len(sheet) // _SAMPLE_ROWS + 1])
    pairs = pd.DataFrame({"id": sample.text(ids), "name": sample.text(column)}).drop_duplicates()
    by_id, by_name = (directory.numbers(pairs[each].tolist()) for each in pairs)
    agree = [
        i == j or directory.is_alias(key) or (j < 0 and _alike(directory.names[i], name))
        for i, j, key, name in zip(by_id, by_name, pairs["id"], pairs["name"], strict=True)
        if i >= 0
    ]
    return ids if len(agree) > (by_name >= 0).sum() and np.mean(agree) > 0.7 else column


def _alike(ours: str, theirs: str) -> bool:
    ours, theirs = loosely(ours.partition(" (")[0]), loosely(theirs)
    return ours in theirs or SequenceMatcher(None, ours, theirs).ratio() > 0.6


def read_stations(sheet: Sheet, columns: Sequence[str], directory: Directory) -> list[Ints]:
    """Return each row's station in each column. Notes name those that cannot be placed."""
    cells = [sheet.distinct(column) for column in columns]
    every = [each for _, text in cells for each in text.tolist()]
    found, tallies = [], []
    for codes, text in cells:
        numbers = directory.numbers(text.tolist(), every)
        found.append(np.where(numbers == SHARED, UNKNOWN, numbers)[codes])
        tallies.append(pd.DataFrame({"text": text, "number": numbers, "rows": np.bincount(codes)}))
    tally = pd.concat(tallies)
    unknown, unserved, shared = (
        tally[tally["number"] == kind]
        .groupby("text", sort=False)["rows"]
        .sum()
        .sort_values(ascending=False, kind="stable")
        .index
        for kind in (UNKNOWN, UNSERVED, SHARED)
    )
    # Where a header is mistaken, what passes for stations may be cards.
    is_doubtful = isinstance(sheet, Discreet) and any(
        each["rows"][each["number"].isin([UNKNOWN, UNSERVED])].sum() > len(sheet) / 2
        for each in tallies
    )

    def listed(names: pd.Index) -> str:
        if is_doubtful:
            return f"in {' or '.join(columns)} (the network has {directory.names[0]})"
        return _hints(names, directory)

    if len(unknown):
        log.warning(
            f"{sheet.source}: unknown stations {listed(unknown)}; --aliases FILE settles them"
        )
    if len(unserved):
        log.warning(f"{sheet.source}: none of the chosen modes serves the stops {listed(unserved)}")
    for name in shared[:_LISTED]:
        log.warning(
            f"{sheet.source}: several stations are called '{name}', so its rows are left out; "
            f"write {directory.choices(name)}"
        )
    if len(shared) > _LISTED:
        log.warning(f"{sheet.source}: {len(shared) - _LISTED:,} more names are shared likewise")
    return found


def _hints(unknown: pd.Index, directory: Directory) -> str:
    hints = [
        f"'{name[:40]}' (closest: {' or '.join(directory.closest(name, 2))})"
        for name in unknown[:_LISTED]
    ]
    more = f", and {len(unknown) - _LISTED:,} more" if len(unknown) > _LISTED else ""
    return ", ".join(hints) + more
