"""Do the 90% intervals of path shares and loads hold on made-up metros?

    python -m benchmarks.intervals [random] [alike] [apart] [sample] [hourly]

Each scenario returns a table with the rows of `KINDS`, and these columns:

- `coverage`, and `too_low` and `too_high` for intervals that lie wholly under or over the truth;
- `width`: for shares the mean, and for loads the sum of widths over the sum of true loads;
- `cases`, without those of no width that are right. One trial's cases are not independent.

A true path or load that the model does not list counts as an interval from 0 to 0. No interval
can mend a missing path, so shares are shown both without those and with them.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import metros
from benchmarks.measuring import show
from benchmarks.metros import LINK, Metro, Pair
from leafcast import TransitModel

# Nearly empty quarter hours are many and easy, so the busy ones are also shown apart.
_LOADS = ["day loads", "quarter-hour loads", "busy quarter-hour loads"]
KINDS = ["shares", "shares, unlisted too", *_LOADS]
_BUSY = 10  # riders, by the estimate: to select by the truth would bias the coverage
_SHARE_ROUNDING, _LOAD_ROUNDING = 0.005, 0.05
_PAIRS = 30  # whose paths are asked for in each metro
_OTHER_RIDERS = 30  # of each other pair, beside the two ways


def random_metros(journeys: int = 3000, trials: int = 20, seed: int = 0) -> pd.DataFrame:
    return _figures(
        _cases(metro, made, loads, pairs)
        for metro, made, loads, pairs in _cities(journeys, trials, seed)
    )


def two_ways(
    gap: float = 0, riders: Sequence[int] = (30, 300, 3000), trials: int = 30, seed: int = 0
) -> pd.DataFrame:
    """Ways that are `gap` minutes apart. The trials take the numbers of `riders` in turn."""
    rng, cases = np.random.default_rng([seed, round(gap * 60), *riders]), []
    # One share from each slice of 0 to 1, so that even a few trials meet the extremes.
    for trial, share in enumerate((rng.permutation(trials) + rng.random(trials)) / trials):
        metro, pair = metros.two_ways(gap, share, rng), ("West", "East")
        demand = dict.fromkeys(metro.shares, _OTHER_RIDERS) | {pair: riders[trial % len(riders)]}
        cases.append(_cases(metro, *metros.morning(metro, demand, rng), [pair]))
    return _figures(cases)


def scaled_sample(population: int = 100_000, trials: int = 15, seed: int = 0) -> pd.DataFrame:
    """One rider in 20 is seen, and everyone's loads are asked for."""
    rng = np.random.default_rng(seed)
    return _figures(
        _cases(metro, made[rng.random(len(made)) < 1 / 20], loads, pairs, scale=20)
        for metro, made, loads, pairs in _cities(population, trials, seed)
    )


def hourly_table(journeys: int = 30_000, trials: int = 15, seed: int = 0) -> pd.DataFrame:
    """Riders are counted by pair and hour of entry, and nothing says when they left."""
    cases = []
    for metro, made, loads, pairs in _cities(journeys, trials, seed):
        hours = made.groupby(["origin", "destination", made["entry"].dt.floor("h")])
        cases.append(_cases(metro, hours.size().reset_index(name="count"), loads, pairs))
    return _figures(cases)


def _cities(
    journeys: int, trials: int, seed: int
) -> Iterator[tuple[Metro, pd.DataFrame, pd.DataFrame, list[Pair]]]:
    """With journeys, true loads and the pairs to ask for. The metros do not depend on the size."""
    for trial in range(trials):
        rng = np.random.default_rng([seed, trial])
        metro = metros.random_metro(rng)
        every = list(metro.shares)
        pairs = [every[i] for i in rng.permutation(len(every))[:_PAIRS]]
        yield metro, *metros.morning(metro, metros.spread_riders(metro, journeys, rng), rng), pairs


def _cases(
    metro: Metro, journeys: pd.DataFrame, loads: pd.DataFrame, pairs: list[Pair], scale: float = 1
) -> pd.DataFrame:
    """`kind`, `true`, `lower` and `upper` of all that one fit is asked."""
    model = TransitModel.fit(journeys, metro.links, metro.stations)
    tables = []
    for pair in pairs:
        true = defaultdict(float)
        for way, share in metro.shares[pair].items():
            true[metros.in_words(way)] += share
        # Two ways may read the same, and then only their sum can be judged.
        ours = model.paths(*pair).groupby("path")[["lower", "upper"]].sum().clip(upper=1)
        both = ours.join(pd.Series(true, name="true"), how="outer").fillna(0)
        if len(both) > 1:
            tables += [both.loc[ours.index].assign(kind=KINDS[0]), both.assign(kind=KINDS[1])]
    found = model.loads(journeys, scale=scale)
    day, quarters = (
        ours.set_index(keys)[["load", "lower", "upper"]]
        .join(loads.groupby(keys)["load"].sum().rename("true"), how="outer")
        .fillna(0)
        for ours, keys in ((found.busiest, LINK), (found.links, [*LINK, "start_minute"]))
    )
    busy = quarters[quarters["load"] >= _BUSY]
    tables += [t.assign(kind=k) for t, k in zip((day, quarters, busy), _LOADS, strict=True)]
    return pd.concat(tables, ignore_index=True)[["kind", "true", "lower", "upper"]]


def _figures(trials: Iterable[pd.DataFrame]) -> pd.DataFrame:
    cases = pd.concat(trials, ignore_index=True)
    is_share = ~cases["kind"].isin(_LOADS)
    rounding = np.where(is_share, _SHARE_ROUNDING, _LOAD_ROUNDING)
    cases["too_low"] = cases["upper"] + rounding < cases["true"]
    cases["too_high"] = cases["lower"] - rounding > cases["true"]
    cases["coverage"] = ~cases["too_low"] & ~cases["too_high"]
    cases["width"] = cases["upper"] - cases["lower"]
    cases["whole"] = cases["true"].mask(is_share, 1)
    kinds = cases[~cases["coverage"] | (cases["width"] > rounding)].groupby("kind")
    figures = kinds[["coverage", "too_low", "too_high"]].mean()
    figures["width"] = kinds["width"].sum() / kinds["whole"].sum()
    return figures.reindex(KINDS).assign(cases=kinds.size().reindex(KINDS, fill_value=0))


SCENARIOS = {
    "random": {
        "3,000 journeys": partial(random_metros, 3000),
        "30,000 journeys": partial(random_metros, 30_000),
    },
    "alike": {"two ways alike": partial(two_ways, 0, trials=90)},
    "apart": {
        f"{gap} minutes apart, {riders:,} riders": partial(two_ways, gap, [riders])
        for gap in (2, 4, 8)
        for riders in (30, 300, 3000)
    },
    "sample": {"a 5% sample": scaled_sample},
    "hourly": {"an hourly table": hourly_table},
}

if __name__ == "__main__":
    for group in sys.argv[1:] or SCENARIOS:
        for name, scenario in SCENARIOS[group].items():
            for row in scenario().itertuples():
                detail = (
                    f"width {row.width:.3f}, too low {row.too_low:.0%}, "
                    f"too high {row.too_high:.0%}, {row.cases:,} cases"
                )
                show(f"{name}: {row.Index}", row.coverage, "about 0.9", detail)
