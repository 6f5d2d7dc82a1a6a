"""What the files of a network say, whether they are a feed or two tables."""

from dataclasses import dataclass, field

import pandas as pd

from coordinator.errors import InputError

MAX_STATIONS, MAX_LINKS = 2000, 20_000
LINK = ["line", "from", "to"]  # the columns that name a link
WALK = "walk"  # the line of a transfer between two stations


@dataclass(frozen=True)
class Timetable:
    """Holds a feed's trains, and the days on which they run.

    Trains that call alike share a pattern. Days are numbered as those of journeys.
    """

    # pattern, link, minute (from the pattern's start), boards (before the link), alights (after it)
    hops: pd.DataFrame
    # pattern, service, minute (of the service's day), onward (the service of a later trip in it)
    departures: pd.DataFrame
    weeks: pd.DataFrame  # service, weekdays (a bit for each, from Monday), first, last
    exceptions: pd.DataFrame  # service, day, runs


@dataclass(frozen=True)
class Plan:
    """Describes a network as tables, before any path through it is looked for.

    Stations and lines go by their names, each of which is unique, and links by their row.
    """

    stations: pd.DataFrame  # name, lat, lon
    links: pd.DataFrame  # line, from, to, minutes: a row for each direction
    # before, after, minutes: two links that one train runs, and how long it stands between them
    through: pd.DataFrame | None = None
    # line, from, to, branch, headway: rows for each direction. The branch may be empty.
    services: pd.DataFrame | None = None
    ids: dict[str, str] = field(default_factory=dict)  # to the station
    # The stations that a feed calls by one name. One of them stands for an interchange.
    namesakes: dict[str, list[str]] = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)  # of the lines that have one: #rrggbb
    barred: pd.DataFrame | None = None  # before, after: links between which nobody may change
    timetable: Timetable | None = None
    # The names and ids of a feed's other stops, where only some of its modes were read.
    unserved: list[str] = field(default_factory=list)


def check_size(stations: int, links: int, remedy: str) -> None:
    """Refuse a network that has too many stations or links, and suggest `remedy`."""
    if stations > MAX_STATIONS or links > MAX_LINKS:
        raise InputError(
            f"the network has over {MAX_STATIONS:,} stations or {MAX_LINKS:,} links, "
            f"the limit; {remedy}"
        )
