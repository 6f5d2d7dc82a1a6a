"""The rows of `predict` as places, each with its figures at the times of a slider."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Floats, Ints
from coordinator.mapping.counted import FIGURES, answer_roads_at
from coordinator.model.model import Model
from coordinator.tables.queries import Queries
from leafcast.pages.week import week_around
from leafcast.pages.wording import place_names

MOST_WITH_A_WEEK = 100_000
_MOST_OWN_TIMES = 24 * 31
_DENSE = 0.5  # of all places at all times


@dataclass(frozen=True)
class Estimates:
    """Each place's mean and 90% interval, at each time that the map's slider offers."""

    rows: Ints  # one of the table's for each place
    figures: Floats  # (places, 3), at the slider's start
    times: pd.DatetimeIndex | None = None  # of the slider, or only its start
    start: int = 0
    in_time: Floats | None = None  # (places, 3, times)
    remark: str = ""

    @classmethod
    def of(cls, model: Model, queries: Queries, answers: pd.DataFrame) -> "Estimates":
        """Groups the answered rows into places, and chooses the slider's times.

        Those are the rows' own times if the places share them. If all rows have one time, or their
        times are too scattered, the week around the busiest is predicted.
        """
        table, figures = queries.table, answers[FIGURES].to_numpy(float)
        rows = np.flatnonzero(~shapely.is_missing(queries.geometry()) & table["lat"].notna())
        if not model.timing:
            return cls(rows, figures[rows])
        asked = table["time"].iloc[rows]
        if asked.nunique() > 1:
            rows, asked = rows[asked.notna()], asked.dropna()
            same = table.iloc[rows].drop(columns="time").assign(label=place_names(queries.original))
            place = same.groupby(list(same), dropna=False, sort=False).ngroup().to_numpy()
            firsts = rows[np.unique(place, return_index=True)[1]]
            at, times = pd.factorize(asked, sort=True)
            if len(firsts) == len(rows):
                return cls(rows, figures[rows], remark="Each place is shown at its own time.")
            if len(times) <= _MOST_OWN_TIMES and len(rows) >= _DENSE * len(firsts) * len(times):
                in_time = np.full((len(firsts), len(FIGURES), len(times)), np.nan)
                in_time[place, :, at] = figures[rows]
                start = int(np.nansum(in_time[:, 0], axis=0).argmax())
                return cls(firsts, in_time[..., start], times, start, in_time)
            rows = firsts
        moment = answers["mean"].groupby(asked).sum().idxmax()
        times = week_around(moment, model.timing)
        remark = ""
        if len(rows) > MOST_WITH_A_WEEK:
            times = pd.DatetimeIndex([moment])
            remark = f"A map of over {MOST_WITH_A_WEEK:,} places has no slider."
        elif asked.nunique() > 1:
            remark = (
                "The rows' times are too many or too scattered for the slider, so it has one week."
            )
        if queries.network:
            in_time = answer_roads_at(model, queries.network, times)
            in_time = in_time if len(rows) == len(in_time) else in_time[rows]
        else:
            in_time = model.predict_at(table.iloc[rows], times)
        start = times.get_loc(moment)
        at_start = figures[rows] if asked.nunique() == 1 else in_time[..., start].astype(float)
        return cls(rows, at_start, times, start, in_time if len(times) > 1 else None, remark)
