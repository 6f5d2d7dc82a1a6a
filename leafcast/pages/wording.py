"""Units, dates and names, as a page says them."""

import re
from datetime import date

import pandas as pd

from coordinator.model.model import Model
from coordinator.tables import names

_PERIODS = {1: "a minute", 60: "an hour", 1440: "a day", 10080: "a week"}
_A_PERIOD = re.compile(
    r"(?:\s*/\s*|\s+(?:an?|per|in|each|every)\s+)(?:\d+\s*)?"
    r"(?:h|hr|hour|d|day|week|min|minute|year)s?$|\b(?:hourly|daily)\b",
    re.IGNORECASE,
)
_A_FOREIGN_PERIOD = re.compile(r"\b(pro|par|por|je)\b")
_TITLES = (*names.STREET, *names.DESCRIPTION)


def unit_of(model: Model, given: str | None = None) -> str:
    """Returns the unit of a model's figures, such as `vehicles an hour`.

    A model knows its interval, but not what was counted. That comes from `given`.
    """
    given = given and given.strip()
    if not model.quantity.is_count:
        return given or "units"
    if not model.timing:
        return given or "per counting period"
    minutes = model.timing.interval_minutes
    length = f"{minutes // 60} hours" if minutes % 60 == 0 else f"{minutes} minutes"
    period = _PERIODS.get(minutes, f"in {length}")
    if given and _A_FOREIGN_PERIOD.search(given):
        return given
    # The figures are for the model's interval, whatever period the user wrote.
    return f"{_A_PERIOD.sub('', given or '').strip() or 'counts'} {period}"


def day(when: date) -> str:
    """Returns a date in words, such as `5 May 2025`."""
    return f"{when.day} {when:%B %Y}"


def dated(model: Model) -> str:
    """Returns a line on when a model's counts were taken, if known, and today's date."""
    years = model.sites.years[model.sites.years > 0]
    if model.timing:
        counts = f"Counts until {day(pd.Timestamp(model.timing.last_time))}; made"
    elif len(years):
        span = " to ".join(map(str, sorted({years.min(), years.max()})))
        counts = f"Counts of {span}; made"
    else:
        counts = "Made"
    return f"{counts} {day(date.today())}"


def text(column: "pd.Series") -> "pd.Series":
    """Returns a column as stripped text, in which missing cells are empty."""
    return column.astype("str").fillna("").str.strip()


def joined(index: pd.Index, *columns: "pd.Series", between: str = " · ") -> "pd.Series":
    """Returns for each row the columns' texts that are not empty, with `between` in between."""
    whole = pd.Series("", index, "str")
    for column in map(text, columns):
        whole = (whole + between).where((whole != "") & (column != ""), whole) + column
    return whole


def place_names(table: pd.DataFrame) -> "pd.Series":
    """Returns a label for each row: its site's id, and the first column that describes it."""
    plain = {names.plain(str(name)): name for name in table}
    title = next((plain[name] for name in _TITLES if name in plain), None)
    columns = [table[title]] if title is not None else []
    if "sensorid" in plain:  # on a map, a bare number would pass for a figure
        ids = text(table[plain["sensorid"]])
        columns.insert(0, ids.mask(ids.str.isdigit(), "Site " + ids))
    return joined(table.index, *columns, between=", ")
