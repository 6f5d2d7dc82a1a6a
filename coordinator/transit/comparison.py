"""The mean days of two periods, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.tables.formats.sources import Source
from coordinator.tables.layout import Layout
from coordinator.tables.transit.days import day_label
from coordinator.tables.transit.plan import LINK
from coordinator.transit.loads import boardings_of, caveats_of, read_sample
from coordinator.transit.model import Transit
from coordinator.transit.periods import Span
from coordinator.transit.riders.doubt import bounds
from coordinator.transit.riders.flows import PLATFORM_COUNTS
from coordinator.transit.riders.tally import Sample, Tally, check_scale

_ENOUGH_DAYS = 4


@dataclass(frozen=True)
class Comparison:
    """Holds the loads of two periods. Figures are for each one's mean day, within `between`."""

    days: tuple[list[str], list[str]]
    journeys: tuple[float, float]  # that begin in those hours
    links: (
        pd.DataFrame
    )  # line, from, to, before, after, change, lower, upper; the largest change first
    boardings: pd.DataFrame  # line, station, and each count before and after
    between: Span
    caveats: list[str]

    def sentence(self) -> str:
        """Say how the journeys changed, and how many links clearly gained or lost."""
        before, after = self.journeys
        hours = "" if self.between.is_all_day else f" ({self.between})"
        change = f" ({after / before - 1:+.1%})" if before else ""
        rose, fell = (self.links["lower"] > 0).sum(), (self.links["upper"] < 0).sum()
        return (
            f"Journeys a day{hours} went from {before:,.0f} to {after:,.0f}{change}. "
            f"Of {len(self.links):,} links, {rose:,} clearly gained and {fell:,} clearly lost."
        )


def compare_loads(
    model: Transit,
    source: Source,
    later: Source | None,
    layout: Layout,
    before: Sequence[str] = (),
    after: Sequence[str] = (),
    days: Sequence[str] = (),
    scale: float = 1,
    between: str | None = None,
) -> Comparison:
    """Find how each link's load changed between two periods, with 90% intervals.

    `later` holds the second period's journeys, if `source` does not.
    """
    if later is None and not (before and after):
        raise InputError(
            "name two periods with --before and --after, or give a second file of journeys"
        )
    span = Span.of(between, "--between")
    check_scale(scale)
    model = model.with_aliases(layout)
    first = read_sample(model, source, layout, scale)
    samples = first, first if later is None else read_sample(model, later, layout, scale)
    tallies, journeys = [], []
    for seed, (sample, period, option) in enumerate(
        zip(samples, (before, after), ("--before", "--after"), strict=True)
    ):
        chosen = _days_of(sample, period, days, option)
        own = sample.journeys[np.isin(sample.days.counted_as(sample.journeys.day), chosen)]
        tallies.append(Tally(replace(sample, journeys=own), chosen, span, seed=seed))
        journeys.append(float(own.count @ span.holds(own.entry)) * tallies[-1].per_day)
    old, new = tallies
    loads = [each.flows.daily.sum(0) * each.per_day for each in tallies]
    change, (lower, upper) = loads[1] - loads[0], bounds(_drawn(new) - _drawn(old))
    links = model.network.links[LINK].assign(
        before=loads[0],
        after=loads[1],
        change=change,
        lower=np.clip(lower, -loads[0], change),
        upper=np.maximum(upper, change),
    )
    places = ["line", "station"]
    boardings = boardings_of(model.network, old).merge(
        boardings_of(model.network, new), on=places, suffixes=("_before", "_after")
    )
    labels = [[day_label(day) for day in each.flows.chosen.tolist()] for each in tallies]
    caveats = caveats_of(samples[0], old.flows.chosen) + caveats_of(samples[1], new.flows.chosen)
    if (fewest := min(map(len, labels))) == 1:
        caveats.append("A period of one day cannot show how days differ, so a change may be usual.")
    elif fewest < _ENOUGH_DAYS:
        caveats.append(
            f"A period of {fewest} days shows little of how days differ, so the intervals are wide."
        )
    return Comparison(
        (labels[0], labels[1]),
        (journeys[0], journeys[1]),
        links.round(1).sort_values(
            "change", key=abs, ascending=False, kind="stable", ignore_index=True
        ),
        boardings[
            places + [f"{name}_{when}" for name in PLATFORM_COUNTS for when in ("before", "after")]
        ],
        span,
        list(dict.fromkeys(caveats)),
    )


def _days_of(sample: Sample, period: Sequence[str], days: Sequence[str], option: str) -> Ints:
    """Of a range or a whole file the weekdays count. Days named one by one all do."""
    within = sample.days.chosen(period, option) if period else sample.days.whole
    is_listed = period and not any(":" in each for each in period)
    return within if is_listed and not days else sample.days.chosen(days, among=within)


def _drawn(tally: Tally) -> Floats:
    """(links, draws) of the mean day. Days differ as they did, and at least as Poisson counts."""
    daily, normals = tally.flows.daily, tally.flows.draws.normals
    variance = daily.sum(0)
    if len(daily) > 1:
        wider = stats.t.ppf(0.95, len(daily) - 1) / stats.norm.ppf(0.95)
        variance = np.maximum(variance, len(daily) * daily.var(0, ddof=1) * wider**2)
    luck = np.sqrt(variance)[:, None] * normals.new(len(variance))
    return np.maximum(tally.drawn_in_span() + luck, 0) * tally.per_day
