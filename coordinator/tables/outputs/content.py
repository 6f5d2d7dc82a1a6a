"""What the writer of a format is given."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Content:
    """A table to write, with the geometry and figure that a format for maps needs."""

    table: pd.DataFrame
    shapes: Any = None  # for a format with places: each row's geometry in degrees, or None
    figure: str | None = None  # the column that a map of it shows
    in_shapes: tuple[str, ...] = ()  # the columns that say nothing but what the shapes do


class DoesNotFit(Exception):
    """A format cannot hold this table. The message says what it holds, and what the table has."""
