"""All of a prediction's integers in machine code, which takes no heap.

The plain modules are the definition, and answer whatever would not fit words of 32 bits. Viper
cannot import constants, so theirs are spelt out here. It keeps a function's first two arguments
in registers, so some are passed only to be used as variables.

Importing this replaces two methods of `Expert`: as bytecode, each call would put its frame on the
heap, and a bound method its arguments.
"""

import micropython

from edge.expert.decoder import Expert
from edge.expert.viper.bounds import write_answer
from edge.expert.viper.query import BOUNDS, find
from edge.units import NO_WIDENING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any

_predict, _predict_into = Expert.predict, Expert.predict_into


@micropython.native
def predict(
    self: "Any",
    lat_e6: int,
    lon_e6: int,
    minute_of_week: int | None = None,
    covariates: "Sequence[str | float | None]" = (),
    site: str | None = None,
    day: int | None = None,
    street: str | None = None,
) -> tuple[float, float, float]:
    """Do `Expert.predict` in machine code, or hand it a query that does not fit."""
    plan = self.plan
    try:
        if plan and find(plan, self, lat_e6, lon_e6, minute_of_week, covariates, site, day, street):
            mean, timing = plan[0] * self.unit, self.timing
            interval = self.week.site_interval if plan[2] else self.interval
            if not timing:
                return interval.around(mean, plan[1])
            less, more = timing.doubts(
                mean if mean > 0 else 0, plan[4] + plan[5] / plan[6], self.unit
            )
            return interval.doubted(mean, plan[1] * (plan[3] / NO_WIDENING), less, more)
    except (OverflowError, TypeError):
        pass
    return _predict(self, lat_e6, lon_e6, minute_of_week, covariates, site, day, street)


@micropython.native
def predict_into(
    self: "Any",
    out: "MutableSequence[int]",
    lat_e6: int,
    lon_e6: int,
    minute_of_week: int | None = None,
    covariates: "Sequence[str | float | None]" = (),
    site: str | None = None,
    day: int | None = None,
    street: str | None = None,
) -> None:
    """Do `Expert.predict_into` with no heap, or hand it a query that does not fit."""
    plan = self.plan
    try:
        if plan and find(plan, self, lat_e6, lon_e6, minute_of_week, covariates, site, day, street):
            write_answer(plan[BOUNDS], plan[0], plan, out)
            return
    except (OverflowError, TypeError):
        pass
    _predict_into(self, out, lat_e6, lon_e6, minute_of_week, covariates, site, day, street)


Expert.predict, Expert.predict_into = predict, predict_into  # type: ignore[method-assign]
