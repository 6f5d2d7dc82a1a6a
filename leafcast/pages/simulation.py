"""The files of `simulate` and `demo`."""

from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet import folder as fleet_folder
from coordinator.model.summary import one_line
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from leafcast.pages import simulation_charts as charts
from leafcast.pages import simulation_maps as maps
from leafcast.pages.context import Streets
from leafcast.pages.page import Page
from leafcast.pages.wording import unit_of
from sim.answer import answer
from sim.budget import Budget, check_budget, has_panels
from sim.demo import Demo
from sim.fleet_toml import fleet_files
from sim.sweep import Results

MAIN_COLUMNS = [
    "readings_sent",
    "radio_wakes",
    "bytes_up",
    "bytes_down",
    "battery_days",
    "smse",
    "battery_days_min",
    "delay_minutes",
    "centre_unknown",
    "centre_max_geh",
]
_SUMMARY, _NODES, _GATEWAYS, _EVENTS = "summary.csv", "nodes.csv", "gateways.csv", "events.csv"
_ALWAYS_WRITTEN = ("report.html", _SUMMARY, _NODES)
_SOMETIMES_WRITTEN = (fleet_folder.SETTINGS, _GATEWAYS, _EVENTS)


def check_demo_target(folder: Path) -> None:
    """Reserves the files of `demo`, or raises InputError if one would replace an input."""
    reserve(folder / name for name in _ALWAYS_WRITTEN)


def check_target(folder: Path) -> None:
    """Reserves the files of `simulate`. Raises InputError if an input or a fleet would be hit."""
    reserve(folder / name for name in (*_ALWAYS_WRITTEN, *_SOMETIMES_WRITTEN))
    is_own = (folder / _SUMMARY).is_file() and not (folder / fleet_folder.DATABASE).exists()
    if fleet_folder.exists(folder) and not is_own:
        raise InputError(
            f"{folder} holds a fleet, whose fleet.toml would be lost; give -o another folder"
        )


def main_columns(results: Results) -> list[str]:
    """Returns the summary's columns that are shown, with `dark_days` only if there are panels."""
    return [*MAIN_COLUMNS[:6], "delivered", *["dark_days"] * has_panels(results), *MAIN_COLUMNS[6:]]


def write_results(results: Results, budget: Budget, folder: Path) -> None:
    """Writes a simulation's report and tables, and the fleet.toml of its best setting."""
    page = Page.render("simulation", **_content(results, budget))
    read = {Path(each).resolve() for each in results.equipment.choices}
    with filling(folder, stale=_SOMETIMES_WRITTEN) as staged:
        _write(results, budget, page, staged)
        for name, text in fleet_files(results, budget.best).items():
            if (folder / name).resolve() not in read:
                (staged / name).write_text(text, "utf-8")
        if len(gateways := results.runs[budget.shown].gateways):
            write_table(gateways, staged / _GATEWAYS)
        if results.runs[0].events is not None:
            events = results.events()
            stamps = np.datetime_as_string(events["time"].dt.tz_localize(None), "ms", "UTC")
            write_table(events.assign(time=stamps), staged / _EVENTS)


def write_demo(demo: Demo, folder: Path, layout: Layout, unit: str | None = None) -> None:
    """Writes the demo's report.html, summary.csv and nodes.csv into a folder."""
    results, budget = demo.results, check_budget(demo.results)
    drawn = maps.demo_map(results, Streets.read(layout), unit_of(results.replay.model, unit))
    content = _content(results, budget) | {"answer": demo.answer(unit), "map": drawn}
    page = Page.render("demo", demo=demo, **content)
    with filling(folder) as staged:
        _write(results, budget, page, staged)


def _write(results: Results, budget: Budget, page: Page, folder: Path) -> None:
    page.write(folder / "report.html")
    write_table(budget.added_to(results.summary), folder / _SUMMARY)
    write_table(results.nodes, folder / _NODES)


def _content(results: Results, budget: Budget) -> dict[str, object]:
    summary, scenario = results.summary, results.scenario
    shown = budget.shown
    nodes, setting = results.runs[shown].nodes, results.settings[shown]
    ranges = [
        f"{low:,.0f} to {high:,.0f}" if np.isfinite(low) else "-"
        for low, high in summary[["battery_days_low", "battery_days_high"]].to_numpy()
    ]
    table = summary.assign(setting=budget.labels, battery_range=ranges)
    columns = [
        "setting",
        *MAIN_COLUMNS[:5],
        "battery_range",
        *main_columns(results)[5:],
        *summary.filter(regex="_sd$"),
    ]
    is_lora = any(len(each.gateways) for each in results.runs)
    if is_lora and scenario.model.retrain_days:
        columns.append("update_days")
    if scenario.budget:
        table["budget"] = ["missed" if each else "kept" for each in budget.misses]
        columns.insert(1, "budget")
    traces = [each.sample for each in (results.runs[shown], *results.runs) if len(each.sample)]
    figures = dict.fromkeys(
        (each.names.get(name.partition(".")[0], "panel"), name, figure.value, figure.source)
        for each in dict.fromkeys(results.equipment.hardware(setting, i) for i in nodes["node_id"])
        for name, figure in each.figures.items()
        if each.solar_watts or not name.startswith("panel.")
    )
    return {
        "scenario": scenario,
        "budget": budget,
        "model": one_line(results.replay.model),
        "summary": summary,
        "table": table[columns],
        "answer": answer(results, budget),
        "weather": results.weather,
        "reach": maps.reach(results, budget),
        "batch_wins": _batch_wins(summary),
        "map": maps.nodes_map(results, budget, shown),
        "is_count": results.replay.holds_counts,
        "charge": charts.charge(results, budget, shown),
        "trace": charts.sample(traces[0]) if traces else None,
        "traced": traces[0]["node_id"].iloc[0] if traces else "",
        "trade_off": charts.trade_off(summary, budget)
        if len(summary) > 2 and not has_panels(results)
        else None,
        "figures": pd.DataFrame(
            list(figures), columns=["part", "figure", "value", "source"]
        ).astype({"value": "str"}),
    }


def _batch_wins(summary: pd.DataFrame) -> bool:
    wakes = summary.groupby("strategy")["radio_wakes"].min()
    return bool(wakes.get("batch", np.inf) < wakes.get("surprise", -np.inf))
