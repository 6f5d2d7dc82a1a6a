"""The one decoder of expert bytes, and the prediction that they define."""

import gc
import sys

# Compiling this file leaves its docstrings as litter, among which the next files would be strewn.
if sys.implementation.name == "micropython" and __file__.endswith(".py"):
    gc.collect()

from edge.expert import kernel
from edge.expert.cell import Cell
from edge.expert.covariates import WIDTH_BITS, Covariate, look_up
from edge.expert.field import Field
from edge.expert.forecast import (
    CELL,
    COVARIATES,
    EXACT,
    FIELDS,
    HOLIDAYS,
    INTERVAL,
    LEVEL,
    MAGIC,
    NON_NEGATIVE,
    SQUARE,
    TERMS,
    VERSION,
    WEEK,
    YEAR,
    Forecast,
    UnknownVersion,
)
from edge.expert.interval import spread_at
from edge.wire import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import MutableSequence, Sequence

    from edge.expert.exact import ExactField
    from edge.expert.terms import Terms

    __all__ = [
        "CELL", "COVARIATES", "EXACT", "FIELDS", "HOLIDAYS", "INTERVAL", "LEVEL", "MAGIC",
        "NON_NEGATIVE", "SQUARE", "TERMS", "VERSION", "WEEK", "YEAR", "Expert", "UnknownVersion",
    ]  # fmt: skip

_ROOM_FOR_VIPER = (
    80_000  # bytes: edge.expert.viper keeps 32,000, and the caller may need a TLS session
)
_NO_LEVELS: list[int] = []


class Expert(Forecast):
    """Predicts for one cell of the map, from a file that `leafcast export` writes.

    `blob` is the file's bytes; damaged ones are a ValueError. `backend` is "viper", "ulab" or
    "plain", and the fastest by default. `trusted` skips the self-check, for bytes that have passed
    it on this board before.

        expert = Expert(open("0.expert", "rb").read())
        if expert.covers(51_507_400, -127_800):
            mean, lower, upper = expert.predict(51_507_400, -127_800)
    """

    def __init__(self, blob: bytes, backend: str | None = None, trusted: bool = False) -> None:
        self.backend = backend or kernel.fastest()
        self.fields: list[Field | ExactField] = []
        self.terms: Terms | None = None
        self.plan: array[int] | None = None  # see edge/expert/viper
        self._may_plan = self.backend == "viper"
        super().__init__(blob)
        if not 1 <= len(self.fields) <= (self.week.profile_count if self.week else 1):
            raise ValueError("damaged")
        if not trusted and not all(field.passes_check() for field in self.fields):
            raise ValueError("expert fails its self-check")

    def _read_section(self, tag: int, reader: Reader) -> bool:
        if tag >= WEEK and self._may_plan and __file__.endswith(".py"):
            gc.collect()  # or code compiled on the board is strewn through the heap
        super()._read_section(tag, reader)
        if tag == CELL:
            self.cell = Cell(reader)
        elif tag == COVARIATES:
            self.covariates = [Covariate(reader) for _ in range(reader.integer())]
        elif tag == FIELDS and self.exact:
            from edge.expert import exact

            self.fields += [exact.ExactField(reader) for _ in range(reader.integer())]
        elif tag == FIELDS:
            for _ in range(reader.integer()):
                self.fields.append(Field(reader, self.covariates, self.backend))
        elif tag == TERMS:
            from edge.expert import terms

            sizes = [each.count + 1 for each in self.covariates]
            self.terms = terms.Terms(reader, [sum(sizes[:i]) for i in range(len(sizes))])
        return True

    def covers(self, lat_e6: int, lon_e6: int) -> bool:
        """Return whether a position, in millionths of a degree, is in this expert's cell."""
        cell = self.cell
        return cell.holds(lat_e6 - cell.lat_e6, cell.east(lon_e6))

    def predict(
        self,
        lat_e6: int,
        lon_e6: int,
        minute_of_week: int | None = None,
        covariates: "Sequence[str | float | None]" = (),
        site: str | None = None,
        day: int | None = None,
        street: str | None = None,
    ) -> tuple[float, float, float]:
        """Return the mean and the 90% bounds, in the counts' unit. Outside the cell: ValueError.

        lat_e6, lon_e6: the position, in whole millionths of a degree.
        minute_of_week: local minutes from Monday 0:00. A model with time needs it.
        covariates: such as ("primary", 2), in the order of `leafcast info`. None is a missing one.
        site: a counted site's sensor_id, to use its own week.
        day: local days since 1970. Without it, an ordinary day just after the counts is meant.
        street: the road's name.
        """
        if self._may_plan and self.prepare():
            return Expert.predict(
                self, lat_e6, lon_e6, minute_of_week, covariates, site, day, street
            )
        cell = self.cell
        north, east = lat_e6 - cell.lat_e6, cell.east(lon_e6)
        if not cell.holds(north, east):
            raise ValueError("position is outside this expert's cell")
        is_plain = not (covariates or self.covariates or street)
        levels = _NO_LEVELS if is_plain else self.levels(covariates, street)
        if self.week is None:
            mean = self._first_field(north, east, levels) * self.unit
            return self.interval.around(mean, self._width(levels))
        if minute_of_week is None:
            raise ValueError("this expert needs minute_of_week")
        return self.predict_at(self.place(lat_e6, lon_e6, levels, site), minute_of_week, day)

    def predict_into(
        self,
        out: "MutableSequence[int]",
        lat_e6: int,
        lon_e6: int,
        minute_of_week: int | None = None,
        covariates: "Sequence[str | float | None]" = (),
        site: str | None = None,
        day: int | None = None,
        street: str | None = None,
    ) -> None:
        """Put the answer of `predict` into `out`, in whole multiples of `self.unit`.

        `out` is such as `array("i", [0, 0, 0])`. Where `prepare` gives True, this needs no heap.
        """
        if self._may_plan and self.prepare():
            query = lat_e6, lon_e6, minute_of_week, covariates, site, day, street
            Expert.predict_into(self, out, *query)
            return
        answer = self.predict(lat_e6, lon_e6, minute_of_week, covariates, site, day, street)
        for i in range(3):
            units = round(answer[i] / self.unit)
            if abs(units) >> 31:  # MicroPython's arrays would wrap it
                raise OverflowError("too many units for 32 bits; use predict")
            out[i] = units

    def prepare(self) -> bool:
        """Load the machine code, as the first prediction would, and return whether it is in use.

        A board that is short of heap does without, and only its kernel sum is quick.
        """
        if self._may_plan:
            self._may_plan = False
            if not self.exact and _has_room():
                try:
                    from edge.expert.viper.query import plan_of

                    self.plan = plan_of(self)
                except (OverflowError, ValueError, MemoryError):
                    pass
        return bool(self.plan)

    def levels(
        self, covariates: "Sequence[str | float | None]", street: str | None = None
    ) -> list[int]:
        """Return each covariate's place in its tables, and then the street's key if it has one."""
        own, given = self.covariates, len(covariates)
        if given != len(own) and not (own[given:] and all(c.is_optional for c in own[given:])):
            raise ValueError("this expert needs %d covariates" % len(own))
        levels = [0] * len(own)
        for i in range(len(own)):
            levels[i] = own[i].level(covariates[i] if i < given else None)
        if street and self.terms:
            levels.append(self.terms.street_key(street))
        return levels

    def place(self, lat_e6: int, lon_e6: int, levels: list[int], site: str | None) -> list[int]:
        """Work out all that does not depend on time, for `predict_at` to use again and again.

        The list holds the site's row + 1 or 0, the interval's width, and the week's weights.
        """
        week = self.week
        row = week.site_row(site, lat_e6, lon_e6) if week else -1
        if week and row >= 0:
            return [row + 1, week.site_widths[row]] + week.weights_of(row)
        north, east = lat_e6 - self.cell.lat_e6, self.cell.east(lon_e6)
        weights = [int(self._first_field(north, east, levels))]
        weights += [int(field.value(north, east, levels)) for field in self.fields[1:]]
        return [0, self._width(levels)] + weights

    def _first_field(self, north: int, east: int, levels: list[int]) -> float:
        terms, square = self.terms, self.square
        value = self.fields[0].value(north, east, levels, terms.total(levels) if terms else 0)
        return square.of(int(value)) if square else value

    def _width(self, levels: list[int]) -> int:
        width = spread_at(self.spread, self.fields[0].nearest)
        for i in range(len(self.covariates)):
            width = width * look_up(self.covariates[i].widths, levels[i]) >> WIDTH_BITS
        return self.terms.widened(width, levels) if self.terms else width


def _has_room() -> bool:
    free = gc.mem_free  # type: ignore[attr-defined]
    if "edge.expert.viper" in sys.modules or free() >= _ROOM_FOR_VIPER:
        return True
    gc.collect()
    return free() >= _ROOM_FOR_VIPER
