"""The year of a count that is no part of a time series."""

import re
from datetime import date

import pandas as pd

from coordinator.tables import names
from coordinator.tables.sheet import as_text

_TITLE = re.compile("|".join(names.YEAR) + r"|.*(count|survey|aad[tf])(ed)?(year|date).*")


def is_year(title: str) -> bool:
    """Whether a column's name, such as `year` or `survey_date`, tells when it was counted."""
    return bool(_TITLE.fullmatch(names.plain(title)))


def years_of(counts: pd.DataFrame) -> "pd.Series":
    """The year of each count, from its time or a column of years; 0 if unknown."""
    if "time" in counts:
        return counts["time"].dt.year.astype(int)
    if not (column := next(filter(is_year, map(str, counts.columns)), None)):
        return pd.Series(0, counts.index)
    return years_in(counts[column])


def years_in(cells: "pd.Series") -> "pd.Series":
    """The four-digit year in each cell; 0 if there is none, or it lies in the future."""
    years = as_text(cells).str.extract(r"((?:19|20)\d\d)")[0].astype(float)
    return years.where(years <= date.today().year, 0).astype(int)
