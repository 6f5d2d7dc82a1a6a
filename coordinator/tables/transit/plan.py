"""What the files of a network say, whether they are a feed or two tables."""

from dataclasses import dataclass, field

import pandas as pd

WALK = "walk"  # the line of a transfer between two stations


@dataclass(frozen=True)
class Plan:
    """Stations and lines go by their names here, each of which is unique."""

    stations: pd.DataFrame  # name, lat, lon
    links: pd.DataFrame  # line, from, to, minutes: a row for each direction
    through: pd.DataFrame | None = None  # the line, from, via, to that one train runs
    # line, from, to, branch, headway: rows for each direction. The branch may be empty.
    services: pd.DataFrame | None = None
    ids: dict[str, str] = field(default_factory=dict)  # to the station
    # The stations that a feed calls by one name. One of them stands for an interchange.
    namesakes: dict[str, list[str]] = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)  # of the lines that have one: #rrggbb
