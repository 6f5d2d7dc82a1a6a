"""The page of `check`."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from coordinator.counters.checking import Checked
from coordinator.model.time.faults import OUTAGE, STEP, STUCK
from coordinator.plurals import agreeing, number_of
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from leafcast.pages.charts import ACCENT, FAINT, INK
from leafcast.pages.page import Page

_PLOTTED, _LISTED = 40, 500
_NOUNS = {STUCK: "stuck run", STEP: "sudden step", OUTAGE: "outage"}
_ORDER = {STUCK: 0, STEP: 1, OUTAGE: 2}


def check_target(folder: Path) -> None:
    """Reserves the files of `check`, or raises InputError if one would replace an input."""
    reserve([folder / "faults.csv", folder / "report.html"])


def write_faults(checked: Checked, folder: Path) -> None:
    """Writes faults.csv, and a report.html that plots the worst sites beside the others."""
    faults = checked.faults
    worst = faults.assign(order=faults["kind"].map(_ORDER), brevity=-faults["days"])
    names = worst.sort_values(["order", "brevity"])["sensor_id"].unique()
    plotted = [name for name in names if name in checked.own][:_PLOTTED]
    page = Page.render(
        "faults",
        summary=summary(checked),
        plots=[(name, _plot(checked, name)) for name in plotted],
        unplotted=len(names) - len(plotted),
        listed=faults.head(_LISTED),
        unlisted=max(len(faults) - _LISTED, 0),
    )
    with filling(folder) as staged:
        write_table(faults, staged / "faults.csv")
        page.write(staged / "report.html")


def summary(checked: Checked) -> str:
    """Returns a sentence that says how many sites have faults, and of which kinds."""
    faults = checked.faults
    if faults.empty:
        return f"No fault was found at {number_of(checked.sites, 'site')}."
    found = faults["kind"].value_counts().items()
    kinds = ", ".join(number_of(count, _NOUNS[kind]) for kind, count in found)
    faulty = faults["sensor_id"].nunique()
    have = agreeing(faulty, "has", "have")
    return f"{faulty:,} of {number_of(checked.sites, 'site')} {have} faults: {kinds}."


def _plot(checked: Checked, name: str) -> Figure:
    figure = Figure((8, 2), layout="constrained")
    axes = figure.subplots()
    axes.plot(checked.like_the_others[name], color=FAINT, label="as the other sites went")
    axes.plot(checked.own[name], ".-", color=INK, linewidth=0.7, markersize=2, label="counted")
    for fault in checked.faults[checked.faults["sensor_id"] == name].itertuples():
        if fault.kind == STEP:
            axes.axvline(fault.start, color=ACCENT)
        else:
            end = max(fault.end, fault.start + pd.Timedelta(days=1))
            axes.axvspan(
                fault.start,
                end,
                color=ACCENT,
                alpha=0.5 if fault.kind == STUCK else 0.15,
                linewidth=0,
            )
    axes.tick_params(labelsize=8)
    axes.set(ylabel="Mean reading")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
