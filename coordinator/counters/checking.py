"""`check`: each site's faults, and its days beside those of the other sites."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.counters.daily import history_of
from coordinator.model.time.days import Days, common, date_of, median
from coordinator.model.time.faults import LEAST_STEP_DAYS, STEP, STUCK, Fault
from coordinator.model.time.history import History
from coordinator.model.time.region import Calendar
from coordinator.progress import log, quietly
from edge.units import EPOCH_MINUTE_OF_WEEK

COLUMNS = ["sensor_id", "kind", "start", "end", "days", "stuck_at", "change"]


@dataclass(frozen=True)
class Checked:
    """What `check` found: a row for each fault, and the daily series to draw them on."""

    faults: pd.DataFrame
    sites: int
    own: pd.DataFrame  # each day's mean reading, with a column for each site
    like_the_others: pd.DataFrame  # what it would be, had it gone as the other sites did


def check(counts: pd.DataFrame, holidays: str | Calendar | None = None) -> Checked:
    """Finds the outages, stuck counters and steps in a table of counts with time."""
    with quietly():
        history, _ = history_of(counts, holidays)
    names, scale = history.sites.index, history.scale
    found = [*history.broken, *((names[each.site], each) for each in history.steps)]
    faults = pd.DataFrame([_row(history, name, each) for name, each in found], columns=COLUMNS)
    days = Days.of(history.readings, scale)
    if len(days.days) < LEAST_STEP_DAYS:
        log.warning(f"steps are not looked for, as that takes {LEAST_STEP_DAYS} days of counts")
    elif len(names) < 3:
        log.warning("with under three sites, a step may be the weather's or the season's")
    city = common(days.levels)
    own, others = (
        pd.DataFrame(scale.value(each).T, date_of(days.days), names)
        for each in (days.levels, city + median(days.levels - city, 1)[:, None])
    )
    faults = faults.sort_values(["sensor_id", "start"], kind="stable", ignore_index=True)
    return Checked(faults, len({*names, *faults["sensor_id"]}), own, others)


def _row(history: History, name: str, fault: Fault) -> tuple[object, ...]:
    start, end = pd.to_datetime(np.array([fault.start, fault.end]) - EPOCH_MINUTE_OF_WEEK, unit="m")
    return (
        name,
        fault.kind,
        start,
        end,
        round((fault.end - fault.start) / 1440, 2),
        fault.size if fault.kind == STUCK else np.nan,
        round(float(history.scale.change(np.array(fault.size))), 2)
        if fault.kind == STEP
        else np.nan,
    )
