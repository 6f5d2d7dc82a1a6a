"""The charts of a simulation's report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from leafcast.pages.charts import ACCENT, INK, new_figure
from sim.budget import CAUSE_NAMES, Budget
from sim.power.battery import CAUSES
from sim.sweep import Results

_MOST_BARS = 16
_TRACE_DAYS = 14


def charge(results: Results, budget: Budget, shown: int) -> Figure:
    """Returns a bar for each setting, which shows what its nodes spend their charge on.

    The bars are shares, since the totals of two boards can differ a hundredfold. Of many settings,
    only the thriftiest and the row `shown` are drawn.
    """
    daily = (
        results.nodes.groupby("row")[[f"mah_per_day_{cause}" for cause in CAUSES]]
        .mean()
        .set_axis(CAUSES, axis=1)
    )
    daily = daily.loc[sorted({shown, *daily.sum(axis=1).nsmallest(_MOST_BARS - 1).index})]
    total = daily.sum(axis=1)
    figure, axes = new_figure(1.7 + 0.3 * len(daily))
    left = np.zeros(len(daily))
    for i, cause in enumerate(CAUSES):
        if (share := (100 * daily[cause] / total).fillna(0).to_numpy()).any():
            axes.barh(range(len(daily)), share, left=left, label=CAUSE_NAMES[cause], color=f"C{i}")
            left += share
    for place, amount in enumerate(total):
        axes.text(101, place, f"{amount:,.1f} mAh a day", va="center", fontsize="small")
    axes.set_yticks(
        range(len(daily)), [budget.labels[row] for row in daily.index], fontsize="small"
    )
    axes.set(xlim=(0, 100), xlabel="Share of the charge, %")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize="small")
    return figure


def sample(trace: pd.DataFrame) -> Figure:
    """Returns a chart of one node's readings and predictions over the first two weeks."""
    trace = trace[trace["day"] < _TRACE_DAYS]
    figure, axes = new_figure(3.2, 12)
    axes.plot(trace["day"], trace["true"], color=INK, linewidth=1, label="true")
    axes.plot(
        trace["day"],
        trace["predicted"],
        color=ACCENT,
        linewidth=1,
        label="predicted one interval ahead",
    )
    axes.set(xlabel="Day", ylabel="Count")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def trade_off(summary: pd.DataFrame, budget: Budget) -> Figure:
    """Returns two charts of each setting's error against its weakest node's battery life.

    Settings that miss the budget are hollow, and the best has a ring.
    """
    figure = Figure((12, 4), layout="constrained")
    errors = {
        "smse": "SMSE at sites with no sensor",
        "centre_max_geh": "The coordinator's worst error, GEH",
    }
    kept = np.array([not each for each in budget.misses])
    for axes, (name, label) in zip(figure.subplots(1, 2), errors.items(), strict=True):
        for i, (strategy, rows) in enumerate(summary.groupby("strategy", sort=False)):
            fills = [f"C{i}" if each else "none" for each in kept[rows.index]]
            axes.scatter(
                rows["battery_days_min"], rows[name], 50, facecolors=fills, edgecolors=f"C{i}"
            )
            axes.scatter([], [], 50, f"C{i}", label=strategy if name == "smse" else None)
        if budget.best is not None:
            best = summary.iloc[budget.best]
            axes.scatter(
                best["battery_days_min"], best[name], 220, facecolors="none", edgecolors=INK
            )
        axes.set(xlabel="Battery life of the weakest node, days", ylabel=label)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    return figure
