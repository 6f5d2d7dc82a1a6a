"""Keeps card ids out of outputs, notes and errors."""

import re

from coordinator.arrays import Bools
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet

_ID = "(id|identifier|uid|no|nr|num|number|nummer|serial|sn|hash|hashed|key|token|code|ref|anon)"
_CARD = re.compile(
    rf"(hashed|anon[a-z]*|masked|encrypted|{_ID})?(de)?("
    rf"(smart|fare|transit|travel|ic|bank|credit|oyster|clipper)?"
    rf"(card|carte|karten?|tarjeta|cartao|kaart){_ID}*"
    rf"|(ticket|(fare)?media|user|customer|passenger|rider|account|token|oyster|prestige|serial){_ID}+"
    r"|pan|csn|uid|token)\d?"
)


class Discreet(Sheet):
    """A discreet sheet's errors quote no cell.

    Under a mistaken header, any column may be the cards'.
    """

    def error(self, rows: Bools, column: str, problem: str) -> InputError:
        """Make an error that names the first of these rows and the column, but not the cell."""
        row = self.frame.index[int(rows.argmax())]
        return InputError(f"{self.source}, row {row}: {column} {problem}")


def card_columns(sheet: Sheet, layout: Layout) -> list[str]:
    """List the columns of card ids: the one that the user named, then those named like one."""
    given = [sheet.need(layout.card, "--card")] if layout.card else []
    usual = [name for name in sheet.columns if _CARD.fullmatch(names.without_units(name))]
    # A person may hold several cards, and a card several tickets.
    usual.sort(key=lambda name: "card" not in names.plain(name))
    return list(dict.fromkeys(given + usual))
