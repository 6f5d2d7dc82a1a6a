"""What a user can say about how a file is laid out. Each field is a command-line option."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    value: str | None = None
    site: str | None = None
    time: str | None = None
    position: str | None = None
    crs: str | None = None
    locations: Path | None = None
    location_site: str | None = None
    wide: bool = False
    intervals: str | None = None
    where: Sequence[str] = ()
    sum: bool = False
    mean: bool = False
    per: int | None = None
    missing: Sequence[str] = ()
    day_first: bool | None = None
    thousands: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    roads: Path | None = None
    road_class: str | None = None
    on_roads: bool = False

    def named_columns(self) -> list[str]:
        given = [self.value, self.site, self.location_site, self.time, self.position]
        return [part for each in given if each for part in (each, *each.split(","))]
