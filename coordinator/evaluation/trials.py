"""One method on one split is a trial. Trials share nothing, so they run side by side."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.errors import InputError, WorkersLost
from coordinator.evaluation.methods import Method
from coordinator.evaluation.splits import NEW_SITES
from coordinator.parallel import spread
from coordinator.progress import quietly, track

_FEWEST_ROWS = 1000  # that repay starting workers
_MOST_ROWS_AT_ONCE = 4_000_000  # in all workers together


@dataclass(frozen=True)
class Trial:
    """One method, with masks of the rows that it may learn from and those it is asked."""

    name: str
    method: Method
    turn: int
    case: str
    known: Bools
    asked: Bools
    may_refuse: bool = False


def answered(counts: pd.DataFrame, trials: Sequence[Trial]) -> list[pd.DataFrame | None]:
    """For each trial, its asked rows beside their answers; None where its method refused."""

    def jobs() -> Iterator[Callable[[], pd.DataFrame | None]]:
        for each in trials:
            yield partial(_answer, each, counts[each.known], counts[each.asked])

    results = spread(jobs(), len(counts) >= _FEWEST_ROWS, most=_MOST_ROWS_AT_ONCE // len(counts))
    return list(track(results, "Cross-validating", len(trials)))


def _answer(trial: Trial, known: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame | None:
    """A row with no answer is scored as the training mean, and as outside the interval."""
    hidden = ["value", "sensor_id"] if trial.case == NEW_SITES else ["value"]
    start = time.perf_counter()
    try:
        with quietly():
            answers = trial.method(known, asked.drop(columns=hidden, errors="ignore"))
    except InputError as error:
        if trial.may_refuse and not isinstance(error, WorkersLost):
            return None
        raise
    seconds, value = time.perf_counter() - start, asked["value"].to_numpy(float)
    lower, upper = (np.nan, np.nan) if answers.bounds is None else answers.bounds
    covered = np.nan if answers.bounds is None else 1.0 * ((lower <= value) & (value <= upper))
    mean = np.where(np.isnan(answers.mean), known["value"].mean(), answers.mean)
    columns = {"value": value, "mean": mean, "lower": lower, "upper": upper, "covered": covered}
    return pd.DataFrame(columns, asked.index).assign(
        bytes=answers.bytes_per_node,
        case=trial.case,
        method=trial.name,
        turn=trial.turn,
        seconds=seconds,
    )
