"""What a links file may say beyond its links: headways, branches and colours."""

import re

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats
from coordinator.errors import some
from coordinator.progress import log
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit.cells import Cells
from coordinator.tables.transit.plan import LINK, WALK
from coordinator.tables.transit.spellings import commonest_spellings

HEADWAY = ("headway", "headway_minutes", "headway_min", "headway_mins", "headway_secs")
_RAREST_MINUTES = 75  # that a network's most frequent line may run at
_KEYS = [*LINK, "branch"]
_YES = {"1", "true", "yes", "y", "t", "x", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"}
_NO = {"", "0", "false", "no", "n", "f", "nein", "non", "falsch", "faux", "falso"}


def read_one_way(sheet: Sheet) -> Bools:
    """Tell whether each row's link runs in one direction only."""
    if not (column := sheet.find(["one_way"])):
        return np.zeros(len(sheet), bool)
    cells = Cells.of(sheet, column, Layout())
    marks = cells.text.str.lower().str.replace(r"[.,]0+$", "", regex=True)
    if (wrong := ~marks.isin(_YES | _NO).to_numpy(bool)).any():
        raise cells.error(wrong, "is neither yes nor no; write one of them")
    return marks.isin(_YES).to_numpy(bool)[cells.codes]


def both_ways(table: pd.DataFrame, one_way: Bools, keys: list[str]) -> pd.DataFrame:
    """Add the opposite direction of each link that is not one-way.

    A row that the file has wins over the mirror of another.
    """
    mirrored = table[~one_way].rename(columns={"from": "to", "to": "from"})
    given, implied = (
        each.groupby(keys, sort=False, as_index=False).first() for each in (table, mirrored)
    )
    return pd.concat([given, implied]).drop_duplicates(keys, ignore_index=True)


def read_services(
    sheet: Sheet, links: pd.DataFrame, headways: Floats, one_way: Bools
) -> pd.DataFrame | None:
    """Return `Plan.services`, or None if the file has neither headways nor branches.

    `links` and `headways` have the sheet's rows.
    """
    table = links[LINK].assign(branch=_branches(sheet, links["line"]), headway=headways)
    if np.isnan(headways).all():
        return both_ways(table, one_way, _KEYS) if (table["branch"] != "").any() else None
    if np.nanmin(headways) > _RAREST_MINUTES:
        raise sheet.error(
            headways > 0,
            str(sheet.find(HEADWAY)),
            "looks like seconds; write minutes, or name the column headway_secs",
        )
    first = table.groupby(_KEYS)["headway"].transform("first")
    if (differs := (table["headway"] != first).to_numpy() & ~np.isnan(headways)).any():
        raise sheet.error(
            differs,
            str(sheet.find(HEADWAY)),
            "differs from an earlier row of this link; keep one, or give each its branch",
        )
    if (empty := first.isna() & (table["line"] != WALK)).any():
        log.warning(
            f"{sheet.source}: an empty headway takes its line's median, or else the network's "
            f"(row {some(table.index[empty], 3)})"
        )
    of_line = table.groupby("line")["headway"].transform("median")
    table["headway"] = first.fillna(of_line).fillna(np.nanmedian(headways))
    return both_ways(table, one_way, _KEYS)


def _branches(sheet: Sheet, lines: "pd.Series") -> list[str]:
    if not (column := sheet.find(["branch", "branches"])):
        return [""] * len(sheet)
    cells = Cells.of(sheet, column, Layout())
    listed = [
        [name.strip() for name in re.split("[;|,]", text) if name.strip()]
        for text in cells.text.take(cells.codes)
    ]
    usual = {
        line: commonest_spellings(
            pd.Series([name for i in np.flatnonzero(lines == line) for name in listed[i]]),
            sheet.source,
        )
        for line in lines.unique()
    }
    return [
        ";".join(sorted({usual[line][name] for name in branches}))
        for line, branches in zip(lines, listed, strict=True)
    ]


def read_colours(sheet: Sheet, lines: "pd.Series") -> dict[str, str]:
    """Return the colours by line, as #rrggbb. One row of a line is enough to give it one."""
    if not (column := sheet.find(["colour", "color", "line_colour", "line_color", "route_color"])):
        return {}
    cells = Cells.of(sheet, column, Layout())
    text = cells.text.str.lower()
    text = text.where(~text.str.fullmatch(r"\d+"), text.str.zfill(6))  # spreadsheets drop zeros
    text = text.str.replace(r"^#(.)(.)(.)$", r"\1\1\2\2\3\3", regex=True).str.removeprefix("#")
    if (wrong := cells.known & ~text.str.fullmatch("[0-9a-f]{6}").to_numpy(bool)).any():
        raise cells.error(wrong, "is no colour; write it as #rrggbb, such as #e32017")
    colours = text.take(cells.codes).set_axis(lines)
    return {
        str(line): f"#{own.value_counts(sort=False).idxmax()}"
        for line, own in colours[colours != ""].groupby(level=0, sort=False)
    }
