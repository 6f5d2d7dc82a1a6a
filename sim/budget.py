"""Which settings keep the budget, which is best, and why the others miss."""

import math
from dataclasses import dataclass

import pandas as pd

from coordinator.plurals import number_of
from sim.power.battery import CAUSES
from sim.scenario import Limit
from sim.sweep import Results

CAUSE_NAMES = {cause: cause.replace("_", "-") for cause in CAUSES} | {
    "boot": "booting",
    "sensor": "the sensor",
    "detector": "the detector",
    "joining": "joining Wi-Fi",
}
_LABELS = {
    "tolerance_geh": "GEH {:g}",
    "board": "{}",
    "detector": "detector {}",
    "battery": "{}",
    "solar_watts": "{:g} W",
    "radio": "{}",
    "interval_minutes": "every {} min",
    "max_bytes": "{:,} B",
}


@dataclass(frozen=True)
class Budget:
    """How each setting of a sweep fared against the scenario's budget."""

    labels: list[str]  # for each row of the summary
    misses: list[list[str]]
    shown: int  # the best row within the budget, or else the nearest to it
    passed: bool

    @property
    def best(self) -> int | None:
        """The summary's row of the best setting within the budget, or None if all miss it."""
        return None if self.misses[self.shown] else self.shown

    def added_to(self, summary: pd.DataFrame) -> pd.DataFrame:
        """Returns the summary with the columns `within_budget` and `missed`."""
        missed = ["; ".join(each) for each in self.misses]
        return summary.assign(within_budget=[not each for each in missed], missed=missed)


def check_budget(results: Results) -> Budget:
    """Holds each setting to the scenario's budget, explains each miss, and picks the best.

    A sweep passes if one setting keeps the budget. A plain run passes if all do.
    """
    summary, scenario = results.summary, results.scenario
    misses = [
        [
            _explain(name, limit, row[name], results.nodes[results.nodes["row"] == number])
            for name, limit in scenario.budget.items()
            if not limit.allows(row[name])
        ]
        for number, row in summary.iterrows()
    ]
    shown = min(range(len(summary)), key=lambda row: (len(misses[row]), *_merit(results, row)))
    passed = not misses[shown] if scenario.sweep else not any(misses)
    return Budget(_labels(summary), misses, shown, passed)


def has_panels(results: Results) -> bool:
    """Returns whether any node, under any setting, has a solar panel."""
    return bool(results.nodes["solar_watts"].any())


def _merit(results: Results, row: int) -> tuple[float, ...]:
    """Less is better: the smallest panel and cell that never go dark, or else the longest life."""
    figures, setting = results.summary.iloc[row], results.settings[row]
    life = -figures["battery_days_min"], results.runs[row].nodes.filter(like="mah_").sum().sum()
    if math.isfinite(figures["battery_days_min"]):
        return 1, figures["dark_days"] * has_panels(results), *life
    capacity = results.scenario.hardware(setting)["battery.capacity_mah"]
    return 0, setting.solar_watts, capacity, *life


def _labels(summary: pd.DataFrame) -> list[str]:
    """The strategy, and whatever else differs between the rows."""
    varying = {name: form for name, form in _LABELS.items() if summary[name].nunique() > 1}
    return [
        ", ".join(
            [
                row["strategy"],
                *(form.format(row[name]) for name, form in varying.items() if pd.notna(row[name])),
            ]
        )
        for _, row in summary.iterrows()
    ]


def _explain(name: str, limit: Limit, value: float, nodes: pd.DataFrame) -> str:
    if math.isnan(value):
        return f"{name} has no value, as nothing that it measures took place"
    too_low = limit.at_least is not None and value < limit.at_least
    text = (
        f"{name} is {value:,.4g}, "
        f"{f'under {limit.at_least:g}' if too_low else f'over {limit.at_most:g}'}"
    )
    column = "battery_days" if name.startswith("battery_days") else name
    if name == "nodes_out_of_reach":
        column, too_low = "margin_db", True
    if column not in nodes or nodes[column].isna().all():
        stopped = nodes["node_id"][nodes["stopped_on_day"].notna()]
        cause = (
            f"{number_of(len(stopped), 'node')} stopped, such as {stopped.iloc[0]}"
            if len(stopped)
            else "no node stopped, so the model is the cause"
        )
        return f"{text}: {cause}"
    worst = nodes.loc[nodes[column].idxmin() if too_low else nodes[column].idxmax()]
    return f"{text}: node {worst['node_id']} {_cause(worst, column)}"


def _cause(node: "pd.Series", column: str) -> str:
    if column in ("battery_days", "dark_days"):
        daily = {cause: node[f"mah_per_day_{cause}"] for cause in CAUSES}
        most, total = max(daily, key=daily.__getitem__), sum(daily.values())
        return f"spends {daily[most] / (total or 1):.0%} of its charge on {CAUSE_NAMES[most]}"
    if node["margin_db"] < 0:
        return f"is out of reach, {node['gateway_km']:.1f} km from a gateway"
    if pd.notna(node["stopped_on_day"]):
        return f"stopped on day {max(math.floor(node['stopped_on_day']), 0) + 1}"
    if node["uplinks_heard"] < 1:
        return f"has {node[column]:,.4g}, and {1 - node['uplinks_heard']:.0%} of its frames unheard"
    if node["mah_per_day_retries"]:
        return f"has {node[column]:,.4g}, with a link that failed at times"
    return f"has {node[column]:,.4g} under {node['strategy']}"
