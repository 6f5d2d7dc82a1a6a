"""Two-week forecasts at six dates of a year, against a spreadsheet of recent weeks."""

import numpy as np
import pandas as pd

from benchmarks.measuring import counts, show
from coordinator.model.time.region import Calendar
from coordinator.model.training import train
from coordinator.progress import quietly

YEARS = {
    "berlin_hourly_two_years": 2024,
    "edinburgh_bikes_hourly": 2012,
    "montreal_bikes_daily": 2015,
}
DAY = pd.Timedelta(days=1)


def spreadsheet(
    known: pd.DataFrame, asked: pd.DataFrame, holidays: list[object], days: int
) -> "pd.Series":
    """Each site's mean in each hour of the week, with a holiday taken for a Sunday."""

    def slots(table: pd.DataFrame) -> list["pd.Series"]:
        time = table["time"].dt
        return [table["sensor_id"], time.day_of_week.mask(time.date.isin(holidays), 6), time.hour]

    recent = known[known["time"] > known["time"].max() - days * DAY]
    means = (
        recent["value"]
        .groupby(slots(recent))
        .mean()
        .reindex(pd.MultiIndex.from_arrays(slots(asked)))
    )
    return means.set_axis(asked.index).fillna(
        asked["sensor_id"].map(known.groupby("sensor_id")["value"].mean())
    )


def forecasts(name: str, year: int) -> None:
    table, errors, held = counts(name), [], []
    table = table[table.groupby(["sensor_id", table["time"].dt.date])["value"].transform("sum") > 0]
    holidays = list(Calendar.at(table["lat"], table["lon"]).between(year - 1, year))
    for start in pd.date_range(f"{year}-01-15", periods=6, freq="56D"):
        known = table[table["time"] < start]
        live = known["sensor_id"][known["time"] >= start - 7 * DAY]
        asked = table[
            table["time"].between(start, start + 14 * DAY, "left") & table["sensor_id"].isin(live)
        ]
        answers = train(known).predict(asked)
        rivals = [spreadsheet(known, asked, holidays, days) for days in (14, 28, 56)]
        errors.append([(each - asked["value"]).abs().mean() for each in (answers["mean"], *rivals)])
        held.append(asked["value"].between(answers["lower"], answers["upper"]).mean())
    ours, *theirs = np.exp(np.log(errors).mean(0))
    show(name, ours / min(theirs), "<= 0.95", f"held {np.mean(held):.3f}, at least {min(held):.3f}")


if __name__ == "__main__":
    with quietly():
        for name, year in YEARS.items():
            forecasts(name, year)
