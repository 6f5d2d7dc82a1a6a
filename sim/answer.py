"""A sweep's answer in a few sentences."""

import math

import pandas as pd

from coordinator.evaluation.metrics import within
from sim.budget import Budget, has_panels
from sim.metrics import answers_miss
from sim.power.battery import LIFE_RANGE
from sim.scenario import DGP
from sim.sweep import Results

_PROMPT_MINUTES = 60
_MANY_UNHEARD = 0.2  # of the nodes; then that matters more than their batteries
_WELL_DELIVERED, _FEW_UNKNOWN = 0.9, 0.02
_NEARLY_SPENT = 0.7  # of the air time; reports stop short of it, to leave room for the check


def answer(results: Results, budget: Budget) -> str:
    """Returns a few sentences on the best setting, or the nearest miss, and what hinders it."""
    shown = budget.shown
    sentences = [
        f"no setting keeps the budget; the nearest is {budget.labels[shown]}, "
        f"where {budget.misses[shown][0]}"
        if budget.best is None
        else _best(results, budget),
        _losses(results, shown),
        _detectors(results.runs[shown].nodes),
    ]
    row = results.summary.iloc[shown]
    is_unheard = row.get("nodes_out_of_reach", 0) > _MANY_UNHEARD * row["nodes"]
    sentences.insert(0 if is_unheard and budget.best is not None else 1, _reach(results, shown))
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences if each)


def life(days: float) -> str:
    """Returns a battery life in words, with the range of days that the estimate allows."""
    if not math.isfinite(days):
        return "without limit"
    return f"about {days:,.0f} days ({days * LIFE_RANGE[0]:,.0f} to {days * LIFE_RANGE[1]:,.0f})"


def _best(results: Results, budget: Budget) -> str:
    summary, scenario = results.summary, results.scenario
    row, nodes = summary.iloc[budget.shown], results.runs[budget.shown].nodes
    text = "within the budget, " * bool(scenario.budget)
    if len(nodes[["strategy", "board", "battery", "solar_watts", "radio"]].drop_duplicates()) > 1:
        text += f"the mixed fleet{f' ({budget.labels[budget.shown]})' * (len(summary) > 1)}"
    else:
        text = text or "the strategy " * ("." in row["strategy"])  # a file's name keeps its case
        text += (
            f"{row['strategy']}{f' at GEH {row.tolerance_geh:g}' * bool(row.tolerance_geh > 0)} "
            f"on {row['board']} with battery {row['battery']}"
            f"{f' and a {row.solar_watts:g} W panel' * bool(row.solar_watts)}"
            f"{f' over {row.radio}' * (row.radio != 'wifi')}"
        )
    text += f" {_power(results, row, nodes)}"
    text += _accuracy(results, budget.shown) if pd.notna(row["smse"]) else ""
    prompt = summary[summary["delay_minutes"] <= _PROMPT_MINUTES]
    if row["centre_unknown"] == row["readings"] and len(prompt) and not scenario.budget:
        other = prompt["battery_days_min"].idxmax()
        text += (
            f"; of those that tell the coordinator within the hour, {budget.labels[other]} does "
            f"best, {life(summary['battery_days_min'][other])}"
        )
    return text


def _accuracy(results: Results, shown: int) -> str:
    """Nothing, where the answers are for the very counts that trained the model."""
    held_out = results.scenario.nodes.held_out
    seen = held_out == 0 or (held_out is None and results.equipment.listed)
    if seen and not results.replay.model.timing:
        return ""
    sites = len(results.replay.queries[["lat", "lon"]].drop_duplicates())
    replay = results.replay.at_interval(results.settings[shown].interval_minutes)
    miss = within(answers_miss(replay, results.runs[shown].answers), replay.holds_counts)
    where = f"{sites:,} {'other counted' if seen else 'held-out'} site{'s' * (sites > 1)}"
    return f", and its estimates are typically {miss} at {where}{' on later days' * bool(seen)}"


def _power(results: Results, row: "pd.Series", nodes: pd.DataFrame) -> str:
    is_choice, days = len(results.summary) > 1, row["battery_days_min"]
    if not nodes["solar_watts"][nodes["battery_days"].idxmin()]:
        bare = ", which has no panel" * has_panels(results)
        return f"lasts {'longest, ' * is_choice}{life(days)} at its weakest node{bare}"
    sky = f"under {results.weather.source}"
    if row["dark_days"]:
        return f"is dark on {row['dark_days']:.0f} days a year at its weakest node, {sky}"
    if math.isfinite(days):
        return f"gets through its first winter {sky}, but is empty after {life(days)}"
    is_sized = bool(results.summary[["solar_watts", "battery"]].nunique().max() > 1)
    return (
        f"runs through the winter {sky}{', the smallest panel and cell tried that do' * is_sized}"
    )


def _reach(results: Results, shown: int) -> str:
    run, row = results.runs[shown], results.summary.iloc[shown]
    if run.gateways.empty:
        return ""
    far, proposed = round(row["nodes_out_of_reach"]), int(run.gateways["proposed"].sum())
    parts = [
        f"{row['delivered']:.0%} of the reports are heard at the first try"
        if pd.notna(row["delivered"])
        else "",
        f"{far:,} of {row['nodes']:,.0f} nodes {'is' if far == 1 else 'are'} out of reach"
        * (far > 0),
        f"the nearest is {run.nodes['gateway_km'].min():,.0f} km from a gateway"
        * (far == len(run.nodes)),
        _hindrance(results, shown),
        f"the map proposes {proposed} more gateway{'s' * (proposed > 1)}" * (proposed > 0),
    ]
    return "; ".join(filter(None, parts))


def _hindrance(results: Results, shown: int) -> str:
    """Why many reports miss their first try, where weak signals do not explain it."""
    nodes, missed = results.runs[shown].nodes, 1 - results.summary["delivered"][shown]
    if not missed > 1 - _WELL_DELIVERED:
        return ""
    if (1 - nodes["uplinks_heard"] - nodes["uplinks_too_weak"]).mean() > missed / 3:
        return (
            "frames get in each other's way, so raise reporting.spread_seconds or network.channels"
        )
    hardware = results.scenario.hardware(results.settings[shown], radio="lora")
    daily = hardware["radio.uplink_seconds_per_day"]
    if (
        nodes["air_seconds"] > _NEARLY_SPENT * daily * results.scenario.city.days
    ).mean() > missed / 3:
        return f"nodes hold reports back to keep to {daily:g} s of air time a day"
    return ""


def _losses(results: Results, shown: int) -> str:
    nodes = results.runs[shown].nodes
    telling = nodes[nodes["reports"] > 0] if results.settings[shown].strategy != DGP else nodes[:0]
    unknown, readings = telling["centre_unknown"].sum(), telling["readings"].sum()
    stopped = nodes["stopped_on_day"].count()
    parts = [
        f"within the run, {stopped:,} of {len(nodes):,} nodes stop" if stopped else "",
        f"{unknown / readings:.0%} of the readings never reach the coordinator"
        if unknown > _FEW_UNKNOWN * readings
        else "",
    ]
    return ", and ".join(filter(None, parts))


def _detectors(nodes: pd.DataFrame) -> str:
    if not (lacking := int((nodes["mah_per_day_detector"] == 0).sum())):
        return ""
    where = "" if lacking == len(nodes) else f" at {lacking:,} of {len(nodes):,} nodes"
    return f"no detector is counted{where}; name yours, as it may draw more than all the rest"
