"""The parameters that the API takes, and their limits."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from starlette.exceptions import HTTPException

from edge.units import DAY_SECONDS

MOST_DAYS = 366
_FIRST_YEAR, _LAST_YEAR = 1972, 2200


def _parsed(text: str) -> datetime:
    # A `+` that nobody encoded arrives as a space.
    with suppress(ValueError):
        time = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d(:?\d\d)?$)", "+", text))
        if _FIRST_YEAR <= time.year <= _LAST_YEAR:
            return time
    raise ValueError(f"give a time from {_FIRST_YEAR} to {_LAST_YEAR}, as 2025-03-04T08:00Z")


Time = Annotated[datetime, BeforeValidator(_parsed)]


def seconds(time: datetime, zone: tzinfo) -> int:
    """Returns a time as UTC seconds since 1970. A time that names no zone is taken in `zone`."""
    return int(time.replace(tzinfo=time.tzinfo or zone).timestamp())


class Nothing(BaseModel):
    """A query with no parameters, and the base of the others.

    An unknown parameter is refused, as it is most likely misspelt.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class OneNode(Nothing):
    """A query about one node."""

    node_id: str


class EachNode(Nothing):
    """A query for one page of all nodes, which skips the first `offset` of them."""

    offset: int = Field(0, ge=0)


class Span(OneNode):
    """A query about one node over a time, given by up to two of `from`, `until` and `days`."""

    start: Time | None = Field(None, alias="from")
    until: Time | None = None
    days: float | None = Field(None, gt=0, le=MOST_DAYS)

    def before(self, latest: int, zone: tzinfo) -> tuple[int, int]:
        """Returns the start and the end in UTC seconds, by default of the week up to `latest`."""
        start, until = self._given(zone)
        if start and not until and start < latest:
            until = latest
        return self._completed(start, until or (None if start else latest), 7)

    def after(self, present: int, zone: tzinfo) -> tuple[int, int]:
        """Returns the start and the end in UTC seconds, by default of the day from `present`."""
        start, until = self._given(zone)
        if until and not start and present < until:
            start = present
        return self._completed(start or (None if until else present), until, 1)

    def _given(self, zone: tzinfo) -> tuple[int | None, int | None]:
        if self.start and self.until and self.days:
            raise HTTPException(400, "give at most two of from, until and days")
        start = seconds(self.start, zone) if self.start else None
        until = seconds(self.until, zone) if self.until else None
        return (
            self._completed(start, until, 0) if self.days and (start or until) else (start, until)
        )

    def _completed(self, start: int | None, until: int | None, usual_days: int) -> tuple[int, int]:
        length = round((self.days or usual_days) * DAY_SECONDS)
        start = start or (until or 0) - length
        until = until or start + length
        if not 0 < until - start <= MOST_DAYS * DAY_SECONDS:
            raise HTTPException(400, f"until must be after from, by at most {MOST_DAYS} days")
        return start, until


class Place(Nothing):
    """A query about a position and a time. Other parameters are the model's covariates."""

    model_config = ConfigDict(extra="allow")

    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)
    time: Time | None = None
    sensor_id: str | None = None
    street: str | None = None
