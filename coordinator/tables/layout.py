"""What a user can say about how a file is laid out. Each field is a command-line option."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from coordinator.errors import InputError, closest


@dataclass(frozen=True)
class Layout:
    """The options that say how to read a user's files. By default the reader finds out.

    docs/tables.md, docs/roads.md and docs/transit.md explain them.
    """

    value: str | None = None
    site: str | None = None
    time: str | None = None
    time_marks: str | None = None
    position: str | None = None
    crs: str | None = None
    locations: Path | None = None
    location_site: str | None = None
    location_sheet: str | None = None
    location_encoding: str | None = None
    wide: bool = False
    intervals: str | None = None
    where: Sequence[str] = ()
    sum: bool = False
    mean: bool = False
    per: int | None = None
    missing: Sequence[str] = ()
    day_first: bool | None = None
    year_first: bool = False
    thousands: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    roads: Path | None = None
    roads_crs: str | None = None
    roads_layer: str | None = None
    matches: Path | None = None
    road_class: str | None = None
    on_roads: bool = False
    start: str | None = None
    origin: str | None = None  # where a SUMO network's 0,0 is; of journeys, a column
    # Of journeys:
    destination: str | None = None
    entry: str | None = None
    exit: str | None = None
    day: str | None = None
    count: str | None = None
    times_as: str | None = None
    taps: bool = False
    card: str | None = None
    station: str | None = None
    tap: str | None = None
    tap_values: str | None = None
    header: str | None = None
    aliases: Path | None = None
    # No option: the rows of scikit-learn's arrays are samples, wherever they lie.
    are_samples: bool = False

    def __post_init__(self) -> None:
        if self.time_marks not in (None, "start", "end"):
            raise InputError(f"--time-marks takes start or end, not '{str(self.time_marks)[:40]}'")
        if self.times_as not in (None, "clock", "minutes", "seconds", "hours"):
            raise InputError("--times-as takes clock, minutes, seconds or hours")
        if self.year_first and self.day_first is not None:
            raise InputError("dates have one order; leave out --year-first, or the other")
        if self.sum and self.mean:
            raise InputError("rows are added or averaged; give --sum, or --mean")

    @classmethod
    def of(cls, options: dict[str, Any], fields: Collection[str] | None = None) -> "Layout":
        """Builds one from Python keywords, in any of the forms that come naturally there.

        `fields` are those that the caller has a use for, if not all.
        """
        fields = vars(cls()) if fields is None else fields
        given: dict[str, Any] = {}
        for name, value in options.items():
            _check_type(name, value)
            if name == "month_first" and "day_first" in fields:
                name, value = "day_first", None if value is None else not value
            if name not in fields:
                raise InputError(
                    f"no keyword '{name}'; the closest is '{closest(name, fields)[0]}'"
                )
            if name == "day_first":
                if value is not None and given.setdefault(name, value) != value:
                    raise InputError("dates have one order; give day_first or month_first")
                continue
            if name in ("locations", "roads", "matches", "aliases") and value is not None:
                if not isinstance(value, str | Path):
                    raise InputError(f"{name} takes a file's path, not a {type(value).__name__}")
                value = Path(value) if value else None
            elif isinstance(value, dict):
                value = [f"{column}={wanted}" for column, wanted in value.items()]
            elif name in ("where", "missing"):
                value = list(map(str, value if isinstance(value, list | tuple) else [value]))
            elif isinstance(value, list | tuple):
                value = ",".join(map(str, value))
            given[name] = value
        return cls(**given)

    def named_columns(self) -> list[str]:
        """The columns that the user named as the value, site, time or position."""
        given = [self.value, self.site, self.location_site, self.time, self.position]
        return [part for each in given if each for part in (each, *each.split(","))]


def _check_type(name: str, value: Any) -> None:
    is_switch = name.endswith("_first") or getattr(Layout, name, None) is False
    if is_switch and value not in (None, True, False):
        raise InputError(f"{name} takes True or False, not {str(value)[:40]!r}")
    if name == "per" and not isinstance(value, Integral | None):
        raise InputError(f"per takes whole minutes, such as 60, not {str(value)[:40]!r}")


def listed(given: Sequence[str] | None) -> list[str]:
    """An option's values, from a list or from text with commas."""
    return [
        str(each)
        for each in (given.split(",") if given and isinstance(given, str) else given or ())
    ]
