"""A sweep's answer in a few sentences."""

import math

import pandas as pd

from coordinator.evaluation.metrics import within
from coordinator.plurals import agreeing, number_of
from sim.budget import Budget, has_panels
from sim.metrics import answers_miss
from sim.power.battery import LIFE_RANGE
from sim.scenario import DGP
from sim.sweep import Results

_PROMPT_MINUTES = 60
_MANY_UNHEARD = 0.2  # of the nodes; then that matters more than their batteries
_WELL_DELIVERED, _FEW_UNKNOWN = 0.9, 0.02
_NEARLY_SPENT = 0.7  # of the air time; reports stop short of it, to leave room for the check
_SENDS = {
    "silent": "sends no readings",
    "surprise": "sends only the readings that it did not expect",
    "delta": "sends a reading only when it has changed",
    "stream": "sends every reading at once",
    "batch": "sends its readings together at each check",
    DGP: "listens for queries all the time",
}


def answer(results: Results, budget: Budget) -> str:
    """Returns a few sentences on the best setting, or the nearest miss, and what hinders it."""
    shown = budget.shown
    verdict = [_nearest(budget)] if budget.best is None else _best(results, budget)
    sentences = [*verdict, _losses(results, shown), _detectors(results.runs[shown].nodes)]
    row = results.summary.iloc[shown]
    is_unheard = row.get("nodes_out_of_reach", 0) > _MANY_UNHEARD * row["nodes"]
    place = 0 if is_unheard and budget.best is not None else len(verdict)
    sentences.insert(place, _reach(results, shown))
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences if each)


def life(days: float) -> str:
    """Returns a battery life in words, with the range of days that the estimate allows."""
    if not math.isfinite(days):
        return "without limit"
    low, high = (days * factor for factor in LIFE_RANGE)
    return f"about {number_of(days, 'day')} ({low:,.0f} to {high:,.0f})"


def _nearest(budget: Budget) -> str:
    return (
        f"no setting keeps the budget; the nearest is {budget.labels[budget.shown]}, "
        f"where {budget.misses[budget.shown][0]}"
    )


def _best(results: Results, budget: Budget) -> list[str]:
    summary, has_budget = results.summary, bool(results.scenario.budget)
    row, nodes = summary.iloc[budget.shown], results.runs[budget.shown].nodes
    subject = f"the best of {len(summary):,} settings" if len(summary) > 1 else "the fleet"
    sentences = [
        f"{'within the budget, ' * has_budget}{subject} {_power(results, row, nodes)}",
        _equipment(results, budget),
        _accuracy(results, budget.shown) if pd.notna(row["smse"]) else "",
    ]
    prompt = summary[summary["delay_minutes"] <= _PROMPT_MINUTES]
    if row["centre_unknown"] == row["readings"] and len(prompt) and not has_budget:
        other = prompt["battery_days_min"].idxmax()
        sentences.append(
            f"to have each reading within the hour, choose {budget.labels[other]}, which lasts "
            f"{life(summary['battery_days_min'][other])}"
        )
    return sentences


def _equipment(results: Results, budget: Budget) -> str:
    row, nodes = results.summary.iloc[budget.shown], results.runs[budget.shown].nodes
    if len(nodes[["strategy", "board", "battery", "solar_watts", "radio"]].drop_duplicates()) > 1:
        label = f" ({budget.labels[budget.shown]})" * (len(results.summary) > 1)
        return f"it is a mix of different nodes{label}"
    return (
        f"it has the board {row['board']} with the battery {row['battery']}"
        f"{f' and a {row.solar_watts:g} W panel' * bool(row.solar_watts)}, and "
        f"{_SENDS.get(row['strategy'], 'reports')}{f' over {row.radio}' * (row.radio != 'wifi')} "
        f"(strategy {row['strategy']}"
        f"{f', tolerance GEH {row.tolerance_geh:g}' * bool(row.tolerance_geh > 0)})"
    )


def _accuracy(results: Results, shown: int) -> str:
    """Nothing, where the answers are for the very counts that trained the model."""
    held_out = results.scenario.nodes.held_out
    seen = held_out == 0 or (held_out is None and results.equipment.listed)
    if seen and not results.replay.model.timing:
        return ""
    sites = number_of(len(results.replay.queries[["lat", "lon"]].drop_duplicates()), "site")
    replay = results.replay.at_interval(results.settings[shown].interval_minutes)
    miss = within(answers_miss(replay, results.runs[shown].answers), replay.holds_counts)
    unseen = f"{sites} with no node, on days" if seen else sites
    return f"at {unseen} that the model has not seen, its estimates are typically {miss}"


def _power(results: Results, row: "pd.Series", nodes: pd.DataFrame) -> str:
    days = row["battery_days_min"]
    if not nodes["solar_watts"][nodes["battery_days"].idxmin()]:
        bare = ", which has no panel" * has_panels(results)
        return f"lasts {life(days)} at the node that runs flat first{bare}"
    sky = f"under {results.weather.source}"
    if row["dark_days"]:
        return (
            f"has no power on {number_of(row['dark_days'], 'day')} a year at its worst node, {sky}"
        )
    if math.isfinite(days):
        return f"gets through its first winter {sky}, but is empty after {life(days)}"
    is_sized = bool(results.summary[["solar_watts", "battery"]].nunique().max() > 1)
    smallest = ", with the smallest panel and cell tried that do" * is_sized
    return f"runs through the winter {sky}{smallest}"


def _reach(results: Results, shown: int) -> str:
    run, row = results.runs[shown], results.summary.iloc[shown]
    if run.gateways.empty:
        return ""
    far, proposed = round(row["nodes_out_of_reach"]), int(run.gateways["proposed"].sum())
    parts = [
        f"{row['delivered']:.0%} of the reports are heard at the first try"
        if pd.notna(row["delivered"])
        else "",
        f"{far:,} of {number_of(row['nodes'], 'node')} {agreeing(far, 'is', 'are')} out of reach"
        * (far > 0),
        f"the nearest is {run.nodes['gateway_km'].min():,.0f} km from a gateway"
        * (far == len(run.nodes)),
        _hindrance(results, shown),
        f"the map proposes {number_of(proposed, 'more gateway')}" * (proposed > 0),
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
        f"within the run, {stopped:,} of {number_of(len(nodes), 'node')} "
        f"{agreeing(stopped, 'stops', 'stop')}"
        if stopped
        else "",
        f"{unknown / readings:.0%} of the readings never reach the coordinator"
        if unknown > _FEW_UNKNOWN * readings
        else "",
    ]
    return ", and ".join(filter(None, parts))


def _detectors(nodes: pd.DataFrame) -> str:
    if not (lacking := int((nodes["mah_per_day_detector"] == 0).sum())):
        return ""
    where = "" if lacking == len(nodes) else f" at {lacking:,} of {len(nodes):,} nodes"
    return (
        f"this leaves out the power for detecting vehicles{where}, which may exceed all the rest; "
        "name your detector in nodes.detector"
    )
