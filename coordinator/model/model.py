"""A trained model: the tree, each leaf's bytes, and what is needed to ask them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import shapely
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, some
from coordinator.model import inference
from coordinator.model.area import degrees
from coordinator.model.covariates.codings import Coding, level_matrix
from coordinator.model.kernels.prior import Prior
from coordinator.model.quantity import Quantity
from coordinator.model.sites import Sites
from coordinator.model.time.region import Calendar
from coordinator.model.time.series import local_minutes, site_names
from coordinator.model.tree import Tree
from coordinator.parallel import threads
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log, track
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries, read_queries
from coordinator.tables.roads.attributes import STREET
from edge import Expert
from edge.expert.covariates import FRACTION_BITS
from edge.units import DAY_MINUTES

ANSWERS = ["mean", "lower", "upper", "leaf"]
_THREADED_ROWS = 50_000
_BLOCK_ROWS = 200_000


@dataclass(frozen=True)
class TimeBase:
    """What a model with time keeps of its counts' interval, time zone and calendar."""

    interval_minutes: int
    timezone: str
    sites_by_position: bool
    last_time: str  # of the counts, local
    calendar: Calendar | None = None  # version 1 had none of these three
    holidays_until: str | None = None  # the last date whose holidays the experts hold
    has_year: bool = False

    @property
    def usual_moment(self) -> str:
        """The time for a map that names none: 8:00 on the first Tuesday after the counts."""
        tuesday = pd.Timestamp(self.last_time).normalize() + pd.offsets.Week(weekday=1)
        return f"{tuesday:%Y-%m-%d} 08:00"


@dataclass(frozen=True)
class Model:
    """What training returns: the tree, an expert for each leaf, and the counted sites.

    It predicts by decoding the experts' bytes, as a board does.
    """

    tree: Tree
    experts: list[bytes]
    sites: Sites
    quantity: Quantity
    options: dict[str, int | float | str] = field(default_factory=dict)
    codings: tuple[Coding, ...] = ()
    timing: TimeBase | None = None
    prior: Prior | None = None  # None for the paper's tree

    @property
    def is_paper(self) -> bool:
        """Whether it is the published Gaussian Model Tree, and not the default model."""
        return self.prior is None

    @property
    def covariates(self) -> list[str]:
        """The names of the columns that it predicts from, besides the street."""
        return [coding.name for coding in self.codings]

    @property
    def covariate_kinds(self) -> dict[str, bool]:
        """Whether each covariate holds numbers."""
        return {coding.name: bool(coding.knots) for coding in self.codings}

    @property
    def has_streets(self) -> bool:
        """Whether any site that it was trained on had a street's name."""
        return bool(self.sites.levels[:, -1].any())

    def read_queries(
        self,
        source: Source | None,
        layout: Layout,
        at: str | None = None,
        else_at: str | None = None,
    ) -> Queries:
        """Rows to predict, with what this model needs. Without a source, the roads."""
        if self.timing:
            layout = replace(layout, timezone=self.timing.timezone)
        elif at:
            log.warning(
                "this model has no time, so every hour gets the same figures; leave out --at"
            )
        return read_queries(source, layout, self.covariate_kinds, bool(self.timing), at, else_at)

    def cells(self) -> Any:
        """Each leaf's cell as a polygon. Across the 180th meridian, longitudes run past 180."""
        turn = np.array([360 * (self.tree.area.west >= 180_000_000), 0])
        outlines = (self.tree.cell(leaf).outline for leaf in range(len(self.experts)))
        return np.array([shapely.Polygon(outline[:, ::-1] / 1e6 - turn) for outline in outlines])

    def references(self) -> pd.DataFrame:
        """The `lat` and `lon` of each leaf's reference point, in degrees."""
        lat, lon = degrees(self.tree.references)
        return pd.DataFrame({"lat": lat, "lon": lon})

    def positions(self, table: pd.DataFrame) -> Ints:
        """(rows, 2): a table's `lat` and `lon` in millionths of a degree.

        A row that lacks either gets a position outside every area.
        """
        lat = table["lat"].where(table["lon"].notna())
        return self.tree.area.positions(lat.fillna(999), table["lon"].fillna(0))

    def levels(self, table: pd.DataFrame) -> Ints:
        """The table's `level_matrix`. It refuses a table that lacks a required covariate."""
        for coding in self.codings:
            if not (coding.name in table or coding.is_optional):
                raise InputError(f"the model was trained with '{coding.name}'; add that column")
        return level_matrix(self.codings, table)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """The mean, the 90% interval and the leaf of each row; empty outside the model's area."""
        queries = self._queries(table)
        if self.timing:
            queries.positions[table["time"].isna()] = self.tree.area.corners[0] - 1
        members = self.tree.members(queries.positions)
        jobs = (delayed(self._answer)(leaf, queries[rows]) for leaf, rows in members.items())
        answers, leaves = np.full((len(table), 3), np.nan), np.full(len(table), -1)
        workers = threads() if len(table) > _THREADED_ROWS else 1
        with threadpool_limits(1):
            results = Parallel(workers, prefer="threads", return_as="generator")(jobs)
            for found, (leaf, rows) in zip(
                track(results, "Predicting", len(members)), members.items(), strict=True
            ):
                answers[rows], leaves[rows] = found, leaf
        self._tell_of_strangers(table, queries, leaves)
        frame = pd.DataFrame(answers, table.index, ANSWERS[:3])
        return frame.assign(leaf=pd.arrays.IntegerArray(leaves, leaves < 0))

    def predict_at(self, table: pd.DataFrame, times: pd.DatetimeIndex) -> Floats:
        """With time: (rows, 3, times) of the figures of `predict`, for each row at each time."""
        queries, minutes = (
            self._queries(table.assign(time=times[0])),
            local_minutes(times.to_series()),
        )
        found = np.full((len(table), 3, len(times)), np.nan)

        def fill(leaf: int, rows: Ints) -> None:
            for part in np.array_split(rows, len(rows) * len(times) // _BLOCK_ROWS + 1):
                asked = replace(
                    queries[part.repeat(len(times))], minutes=np.tile(minutes, len(part))
                )
                found[part] = self._answer(leaf, asked).reshape(len(part), -1, 3).swapaxes(1, 2)

        members = self.tree.members(queries.positions)
        with threadpool_limits(1):
            run = Parallel(threads(), require="sharedmem", return_as="generator")
            done = run(delayed(fill)(*each) for each in members.items())
            list(track(done, "Predicting the week", len(members)))
        return found

    def knows_sites(self, table: pd.DataFrame) -> Bools:
        """With time: whether each row names a site that was counted."""
        keys = self._queries(table).site_keys
        return np.isin(keys, self.sites.keys) & (keys != -1)

    def at_sites(self, sites: Ints, times: "pd.Series") -> Floats:
        """With time: (n, 3) of mean, lower and upper for these rows of `self.sites`.

        Each is for its own one of `times`, and NaN if the expert holds no week for that site.
        """
        own, found = self.sites, np.full((len(sites), 3), np.nan)
        queries = inference.Batch(
            own.positions[sites], own.levels[sites], self._minutes(times), own.keys[sites]
        )
        for leaf, rows in self.tree.members(queries.positions).items():
            week = Expert(self.experts[leaf], trusted=True).week
            if week and len(rows := rows[np.isin(queries.site_keys[rows], list(week.sites))]):
                found[rows] = self._answer(leaf, queries[rows])
        return found

    def _minutes(self, times: "pd.Series") -> Ints:
        assert self.timing
        return local_minutes(times.fillna(pd.Timestamp(self.timing.last_time)))

    def _answer(self, leaf: int, queries: inference.Batch) -> Floats:
        return inference.predict(Expert(self.experts[leaf]), queries)

    def _queries(self, table: pd.DataFrame) -> inference.Batch:
        minutes: Ints = np.zeros(len(table), int)
        keys: Ints = np.full(len(table), -1)
        if self.timing:
            if "time" not in table:
                raise InputError("the model predicts by time; add a 'time' column")
            minutes = self._minutes(table["time"])
            if self.timing.sites_by_position or "sensor_id" in table:
                keys = inference.keys_of(site_names(table, self.timing.sites_by_position))
        return inference.Batch(self.positions(table), self.levels(table), minutes, keys)

    def _tell_of_strangers(
        self, table: pd.DataFrame, queries: inference.Batch, leaves: Ints
    ) -> None:
        needed = ["lat", "lon", "time"] if self.timing else ["lat", "lon"]
        if blank := int(table[needed].isna().any(axis=1).sum()):
            log.warning(
                f"{blank:,} of {number_of(len(table), 'row')} {agreeing(blank, 'lacks', 'lack')} "
                f"a position or a time and {agreeing(blank, 'stays', 'stay')} empty"
            )
        if outside := int((leaves < 0).sum()) - blank:
            log.warning(
                f"{outside:,} of {number_of(len(table), 'row')} {agreeing(outside, 'lies', 'lie')} "
                f"outside the model's area and {agreeing(outside, 'stays', 'stay')} empty"
            )
        if self.timing:
            self._tell_of_times_and_sites(self.timing, table, queries, leaves)
        if absent := [
            name for name in [*self.covariates, *[STREET] * self.has_streets] if name not in table
        ]:
            log.warning(f"the model also knows {some(absent)}; these rows do without")
        for i, coding in enumerate(self.codings):
            if coding.knots or coding.name in absent:
                continue
            values = table[coding.name].astype("str").fillna("")
            unknown = ~np.isin(queries.levels[:, i], self.sites.levels[:, i])
            unknown |= queries.levels[:, i] >> FRACTION_BITS == coding.count
            if (unknown := unknown & ((values != "") | (not coding.is_optional))).any():
                log.warning(
                    f"{number_of(unknown.sum(), 'row has', 'rows have')} a {coding.name} "
                    "that the model has not seen "
                    f"({some(values[unknown].replace('', '(empty)').unique())}); "
                    "the answer rests on the other classes, and has a wider interval"
                )

    def _tell_of_times_and_sites(
        self, timing: TimeBase, table: pd.DataFrame, queries: inference.Batch, leaves: Ints
    ) -> None:
        if timing.interval_minutes < DAY_MINUTES and not (queries.minutes % DAY_MINUTES).any():
            log.warning(
                "every time is midnight, "
                f"so each answer is for the day's first {timing.interval_minutes} minutes"
            )
        if timing.holidays_until and (late := int((table["time"] > timing.holidays_until).sum())):
            log.warning(
                f"{number_of(late, 'row lies', 'rows lie')} after {timing.holidays_until}, "
                f"and {agreeing(late, 'has', 'have')} no holidays"
            )
        if not timing.sites_by_position and "sensor_id" in table:
            weeks = (
                Expert(self.experts[leaf], trusted=True).week
                for leaf in np.unique(leaves[leaves >= 0])
            )
            terms = [key for week in weeks if week for key in week.sites]
            strangers = table["sensor_id"][
                (leaves >= 0) & ~np.isin(queries.site_keys, terms)
            ].dropna()
            if len(strangers := strangers[strangers != ""]):
                log.warning(
                    f"{number_of(len(strangers), 'row names', 'rows name')} no counted site "
                    f"({some(strangers.unique(), 3)}); the position alone is used"
                )
