"""Leafcast's model as a scikit-learn estimator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from coordinator.arrays import Floats
from coordinator.errors import InputError
from coordinator.mapping.counted import answer_roads
from coordinator.mapping.totals import totals
from coordinator.model.format import storage
from coordinator.model.recipe import Recipe
from coordinator.parallel import running_on
from coordinator.placement.ranking import place
from coordinator.tables import names
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.formats.sources import Table, as_source
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries, read_queries
from coordinator.tables.roads.network import Network
from leafcast.commands.layout_options import READS_PLACES
from leafcast.keywords import public


@public(READS_PLACES)
class GaussianModelTree(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor: a tree of GP experts, each small enough for a board.

    X is a table with `lat` and `lon`, and optionally `time`, `sensor_id`, `street` and the
    `covariates`. Or it is an array of latitude, longitude, and any further columns as numeric
    covariates. Predictions come from the bytes that a board would get, and are NaN outside the
    model's area.

    - `experts`: how many experts the area is cut into. Left out, it follows from the sites.
    - `max_bytes`: the largest size of one expert.
    - `covariates`: the columns to learn from besides place and time, such as `road_class`.
    - `timezone`, `holidays`: for counts with time. Left out, they follow from the sites.
    - `n_jobs`: how many processes train; -1 is all cores.
    - `paper`: use the published algorithm, with `children`, `tau`, `kernel` and `length_scale`.

    >>> model = GaussianModelTree(covariates=["road_class"]).fit(counts)
    >>> model.predict_interval(places)
    """

    def __init__(
        self,
        experts: int | None = None,
        max_bytes: int | None = None,
        covariates: Sequence[str] | None = None,
        timezone: str | None = None,
        n_jobs: int | None = None,
        paper: bool = False,
        children: int | None = None,
        tau: int | None = None,
        kernel: str | None = None,
        length_scale: float | None = None,
        holidays: str | None = None,
    ) -> None:
        self.experts = experts
        self.max_bytes = max_bytes
        self.covariates = covariates
        self.timezone = timezone
        self.n_jobs = n_jobs
        self.paper = paper
        self.children = children
        self.tau = tau
        self.kernel = kernel
        self.length_scale = length_scale
        self.holidays = holidays

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learns from the counts `y` at X. Without `y`, X is a table with a `value` column."""
        covariates = (
            [self.covariates] if isinstance(self.covariates, str) else list(self.covariates or ())
        )
        if _is_table(X):
            validate_data(self, X, skip_check_array=True)
            table, layout = X, Layout(timezone=self.timezone)
            if y is not None:
                check_consistent_length(X, y)
                table = X.assign(value=column_or_1d(y, dtype=float))
        else:
            array, values = validate_data(self, X, y, y_numeric=True, ensure_min_features=2)
            table, layout = _as_table(array), Layout(missing=["none"], are_samples=True)
            covariates = list(table.columns[2:])
            table["value"] = values.astype(float)
        recipe = Recipe(
            self.experts, self.max_bytes, covariates, self.timezone, None,
            self.paper, self.children, self.tau, self.kernel, self.length_scale, self.holidays,
        )  # fmt: skip
        with running_on(self.n_jobs):
            self.model_ = recipe.fit(read_counts([table], layout, covariates))
        return self

    def retrained(self, counts: Table) -> Self:
        """Returns a new estimator with the same cells, whose experts change only where useful."""
        check_is_fitted(self)
        recipe = Recipe(max_bytes=self.max_bytes, earlier=self.model_)
        other = type(self)(**self.get_params())
        with running_on(self.n_jobs):
            other.model_ = recipe.fit(
                read_counts([as_source(counts)], None, self.model_.covariates)
            )
        return other

    def predict(self, X: Any) -> Floats:
        """Returns the mean for each row of X."""
        means: Floats = self.predict_interval(X)["mean"].to_numpy()
        return means

    def predict_interval(self, X: Any) -> pd.DataFrame:
        """Returns `mean`, the 90% interval from `lower` to `upper`, and `leaf`, indexed as X."""
        queries = self._queries(X, timed=True)
        answers = self.model_.predict(queries.table)
        return answers.set_axis(X.index) if isinstance(X, pd.DataFrame) else answers

    def map_roads(self, path: str | Path, at: str | None = None, **options: Any) -> pd.DataFrame:
        """Predicts every road of a file, as `leafcast predict --roads`, with its `geometry`.

        A counted road has its count, and `source` says so. `at` is a local time such as "2025-03-04
        08:00", for a model with time. `options` are as for `read_roads`.
        """
        check_is_fitted(self)
        queries = self.model_.read_queries(
            None, Layout.of({"roads": path, **options}, READS_PLACES), at
        )
        assert queries.network
        answers = answer_roads(self.model_, queries.network)
        return queries.with_answers(answers).assign(geometry=queries.shapes)

    def totals(
        self,
        path: str | Path,
        by: str | None = None,
        zones: str | Path | None = None,
        at: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Sums the vehicle-kilometres on the roads of a file, with a 90% interval.

        There is a row for each value of the column `by`, or for each polygon of the file `zones`,
        or else one for all. `at` and `options` are as for `map_roads`.
        """
        check_is_fitted(self)
        layout = Layout.of({"roads": path, **options}, READS_PLACES)
        return totals(self.model_, layout, by, Path(zones) if zones else None, at).table

    def place(self, candidates: Any, count: int, relative: bool = False) -> pd.DataFrame:
        """Chooses the `count` candidates at which new sensors would help most, best first.

        `candidates` is a table of places, or the path of a file of roads. With `relative`, quiet
        roads matter as much as busy ones.
        """
        check_is_fitted(self)
        if isinstance(candidates, str | Path):
            queries = read_queries(
                None, Layout(roads=Path(candidates)), self.model_.covariate_kinds
            )
        else:
            queries = self._queries(candidates, timed=False)
        roads = queries.network or Network.of(queries.table, queries.original.get("geometry"))
        chosen = queries.with_answers(place(self.model_, queries.table, count, relative, roads))
        return chosen.set_axis(candidates.index[chosen.index]) if _is_table(candidates) else chosen

    def save(self, path: str | Path) -> None:
        """Writes the model's file, which the commands read too."""
        check_is_fitted(self)
        storage.save(self.model_, Path(path))

    def export(self, folder: str | Path, c: bool = False) -> None:
        """Writes each expert's bytes into a folder; with `c`, also the C library and an example."""
        check_is_fitted(self)
        storage.export(self.model_, Path(folder), c)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a model's file, as `save` or `leafcast train` wrote it."""
        model = storage.load(Path(path))
        options: dict[str, Any] = model.options
        shape: dict[str, Any] = (
            {"paper": True} if model.is_paper else {"experts": len(model.experts)}
        )
        estimator = cls(covariates=model.covariates or None, **shape, **options)
        estimator.model_ = model
        return estimator

    def _queries(self, X: Any, timed: bool) -> Queries:
        check_is_fitted(self)
        model = self.model_
        if not _is_table(X):
            X = _as_table(validate_data(self, X, reset=False))
            if len(X.columns) != 2 + len(model.covariates):
                raise InputError(
                    f"X needs the columns {', '.join(['lat', 'lon', *model.covariates])}"
                )
            X.columns = ["lat", "lon", *model.covariates]
        layout = Layout(timezone=model.timing.timezone if model.timing else None)
        return read_queries(X, layout, model.covariate_kinds, timed and bool(model.timing))


def _is_table(X: Any) -> bool:
    """A frame whose columns have no name that Leafcast knows counts as an array."""
    if isinstance(X, str | Path):
        raise InputError("X is a data frame or an array; read the file with `read_counts()` first")
    known = set(names.LAT + names.LON + names.POSITION + names.EAST)
    return isinstance(X, pd.DataFrame) and any(
        names.plain(str(name)) in known for name in X.columns
    )


def _as_table(array: Floats) -> pd.DataFrame:
    extra = [f"x{i}" for i in range(2, array.shape[1])]
    return pd.DataFrame(array.astype(float), columns=["lat", "lon", *extra][: array.shape[1]])
