"""What the GPs are fitted to: a counts table's rows, or with time one row for each site."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, closest
from coordinator.model.covariates.codings import Coding, choose_codings, street_keys
from coordinator.model.covariates.effects import is_proportional
from coordinator.model.inference import keys_of
from coordinator.model.observations.spikes import borne_out, without_spikes
from coordinator.model.quantity import Quantity
from coordinator.model.sites import Sites
from coordinator.model.time.history import History
from coordinator.model.time.region import Calendar
from coordinator.model.time.sections import TimeModel
from coordinator.model.time.series import TimeSeries
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.columns.times.years import years_of
from coordinator.tables.counts.parts import site_keys
from coordinator.tables.roads.attributes import STREET

BYTES, BYTES_WITH_TIME = 1024, 4096
_DETAILED = 2  # covariates, with the street as one
_YEAR = "\0year"


@dataclass(frozen=True)
class Observations:
    """The counts made ready for training, with a value for each row and field."""

    table: pd.DataFrame
    values: Floats  # (rows, fields)
    raw: Floats  # every value that was counted
    codings: tuple[Coding, ...]
    time: TimeModel | None
    max_bytes: int
    quantity: Quantity
    are_roots: bool = False  # `values`, of the counts

    @classmethod
    def of(
        cls,
        counts: pd.DataFrame,
        covariates: list[str],
        max_bytes: int | None,
        codings: Sequence[Coding] | None,
        quantity: Quantity | None,
        calendar: Calendar | None,
    ) -> "Observations":
        """Checks and cleans a counts table, and fits the model of time if it is a series.

        Each of the last four arguments is chosen from the counts if it is None.
        """
        for name in covariates:
            if name in ("value", "time"):
                raise InputError(f"'{name}' cannot be a covariate; leave it out")
            if name not in counts:
                hint = closest(name, map(str, counts.columns))[0]
                raise InputError(f"no column '{name}' for --covariate; the closest is '{hint}'")
        series = TimeSeries.of(counts) if "time" in counts else None
        quantity, interval = quantity or Quantity.of(counts, series), series and series.interval()
        max_bytes = max_bytes or (BYTES_WITH_TIME if interval else BYTES)
        if not (series and interval):
            counts = _newest(counts, covariates)
            # Sorted, so that the order of a file's rows changes nothing.
            used = ["lat", "lon", "value", *covariates, STREET, _YEAR]
            table = counts[[name for name in dict.fromkeys(used) if name in counts]]
            table = table.sort_values(list(table.columns), kind="stable")
            codings = tuple(codings or choose_codings(table, covariates, max_bytes))
            kinds = [each.name for each in codings if each.classes]
            real = borne_out(table, kinds)
            raw = without_spikes(table["value"].to_numpy(float), lambda rows, _: real[rows])
            # With less to tell a lane from a motorway, plain counts have the smaller squared error.
            is_detailed = len(codings) + bool(street_keys(table).any()) >= _DETAILED
            are_roots = is_detailed and quantity.is_count and is_proportional(raw)
            values = np.sqrt(raw) if are_roots else raw
            return cls(table, values[:, None], raw, codings, None, max_bytes, quantity, are_roots)
        for name in covariates:
            by_site = counts.groupby(site_keys(counts))[name]
            if (varies := by_site.nunique() > 1).any():
                raise InputError(
                    f"'{name}' changes over time at site {varies.idxmax()}; with time, a "
                    "covariate must describe the site, so leave it out"
                )
        history = History.of(series, interval, calendar, quantity.is_count)
        del series  # as large as the counts
        time = TimeModel(history, max_bytes)
        table, values = time.history.sites, time.history.readings.value
        codings = codings or choose_codings(
            table, covariates, max_bytes // (6 if len(covariates) < 2 else 4)
        )
        return cls(
            table, time.profiles.field_values, values, tuple(codings), time, max_bytes, quantity
        )

    def sites(self, positions: Ints, levels: Ints) -> Sites:
        """What the model keeps of each site, given the positions and levels of `table`."""
        table, ones = self.table, np.ones(len(self.table), int)
        if self.time:
            means, keys = self.time.forecast.weeks.mean(1), keys_of(table.index.to_series())
            years = table["time"].dt.year.to_numpy()
            return Sites(positions, levels, ones, means, means, years, keys, ones > 0).merged()
        latest = np.where(self.raw == table["value"], self.raw, np.nan)
        years = table[_YEAR].to_numpy()
        return Sites(positions, levels, ones, self.raw, latest, years, -ones, ones > 0).merged()


def _newest(counts: pd.DataFrame, covariates: list[str]) -> pd.DataFrame:
    """With each row's year, and without those of a place that was counted again in a later one."""
    counts = counts.assign(**{_YEAR: (years := years_of(counts))})
    if not years.any():
        return counts
    place = [counts[name] for name in ("lat", "lon", *covariates)]
    if (is_old := years < years.groupby(place, dropna=False).transform("max")).any():
        log.warning(
            f"left out {number_of(is_old.sum(), 'row')} of places that were counted in a later year"
        )
    return counts[~is_old]
