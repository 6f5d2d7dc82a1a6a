"""What one run found, and how it is measured."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.evaluation.metrics import geh, smse, typical_miss
from coordinator.fleet.readings.collection import for_whole_interval
from coordinator.fleet.store.ledger import Rank
from edge.log import UNDATED
from edge.units import DAY_SECONDS
from sim.hardware.installation import Installation, places_of
from sim.power.battery import LIFE_RANGE
from sim.replay import Replay

# Of nodes.csv, in order. A node that a measure does not apply to leaves it out.
_NODE_COLUMNS = (  # noqa: SIM905
    "readings readings_sent centre_unknown centre_max_geh centre_max_error delay_minutes "
    "delay_minutes_mean confirm_minutes reports reports_delivered delivered wakes radio_wakes "
    "bytes_up bytes_down spreading_factor gateway_km margin_db uplinks_heard "
    "uplinks_too_weak air_seconds battery_days "
    "dark_days stopped_on_day corrected_error uncorrected_error deploy_days update_days"
).split()


@dataclass(frozen=True)
class Metrics:
    """The outcome of one run of one setting."""

    nodes: pd.DataFrame  # a row for each node
    answers: Floats  # to the replay's queries; NaN where none came
    sample: pd.DataFrame  # one node's readings and predictions over time
    smse: float
    gateways: pd.DataFrame  # those of the scenario, and proposals
    events: pd.DataFrame | None

    def summary(self) -> dict[str, float]:
        """Returns the run's figures for summary.csv, each taken over all of its nodes."""
        nodes = self.nodes
        totals = ["readings", "readings_sent", "radio_wakes", "bytes_up", "bytes_down"]
        known = nodes["readings"] - nodes["centre_unknown"]
        shortest, median = nodes["battery_days"].min(), float(np.median(nodes["battery_days"]))
        return {
            "nodes": len(nodes),
            **{name: nodes[name].sum() for name in totals},
            "battery_days": median,
            "battery_days_min": shortest,
            "battery_days_low": median * LIFE_RANGE[0],
            "battery_days_high": median * LIFE_RANGE[1],
            "dark_days": nodes["dark_days"].max(),
            "delivered": _ratio(nodes["reports_delivered"].sum(), nodes["reports"].sum()),
            "nodes_out_of_reach": int((nodes["margin_db"] < 0).sum()),
            "smse": self.smse,
            "queries": len(self.answers),
            "unanswered": int(np.isnan(self.answers).sum()),
            "delay_minutes": nodes["delay_minutes"].max(),
            "delay_minutes_mean": _ratio((nodes["delay_minutes_mean"] * known).sum(), known.sum()),
            "confirm_minutes": nodes["confirm_minutes"].max(),
            "centre_unknown": nodes["centre_unknown"].sum(),
            "centre_max_geh": nodes["centre_max_geh"].max(),
            "centre_max_error": nodes["centre_max_error"].max(),
            "corrected_error_ratio": _ratio(
                nodes["corrected_error"].sum(), nodes["uncorrected_error"].sum()
            ),
            "deploy_days": nodes["deploy_days"].max(skipna=False),
            "update_days": nodes["update_days"].quantile(0.9, interpolation="higher"),
            "nodes_stopped": int(nodes["stopped_on_day"].notna().sum()),
        }


def answers_smse(replay: Replay, answers: Floats) -> float:
    """Returns the SMSE of the answers to the queries. A missing one is the training mean."""
    return smse(_filled(replay, answers), replay.queries["value"])


def answers_miss(replay: Replay, answers: Floats) -> float:
    """Returns the typical miss of the answers. A missing one is the training mean."""
    return typical_miss(_filled(replay, answers), replay.queries["value"], replay.holds_counts)


def _filled(replay: Replay, answers: Floats) -> Floats:
    """A query with no answer counts as the training mean."""
    return np.where(np.isnan(answers), replay.known["value"].mean(), answers)


def knowledge(replay: Replay, readings: Floats, rows: Ints | None = None) -> dict[str, float]:
    """Returns how many of a node's readings the coordinator came to know, how soon and well.

    `rows` are those of `Ledger.of`. An implied value holds as soon as the reports before it are in,
    and the daily check confirms it.
    """
    step, count = 60 * replay.interval_minutes, int((~np.isnan(readings)).sum())
    if rows is not None:
        # `collect` gives an undated reading no time, and a wrong clock may date one anywhere.
        rows = rows[:, rows[2] & UNDATED == 0]
        slot = (60 * rows[0] - replay.start_utc) // step
        true = np.append(readings, np.nan)[np.where((slot >= 0) & (slot < len(readings)), slot, -1)]
        rows, true = rows[:, ~np.isnan(true)], true[~np.isnan(true)]
    if rows is None or not rows.size:
        return {"readings": count, "readings_sent": 0, "centre_unknown": count}
    minute, length, form, steps, rank, known_at = rows
    end, implied = 60 * minute + step, rank == Rank.IMPLIED
    value = for_whole_interval(steps, length, form)
    usable_at = np.where(implied, np.maximum.accumulate(np.where(implied, 0, known_at)), known_at)
    delay = np.maximum(usable_at - end, 0) / 60
    return {
        "readings": count,
        "readings_sent": len(minute) - implied.sum(),
        "centre_unknown": count - len(minute),
        "centre_max_geh": geh(value, true, replay.interval_minutes).max()
        if replay.holds_counts
        else np.nan,
        "centre_max_error": np.abs(value - true).max(),
        "delay_minutes": delay.max(),
        "delay_minutes_mean": delay.mean(),
        "confirm_minutes": (known_at - end).max() / 60,
    }


def longest_wait(replay: Replay, readings: Floats, rows: Ints, utc: float) -> float:
    """Returns the minutes for which the oldest reading still unknown has waited by `utc`."""
    step = 60 * replay.interval_minutes
    slots = np.setdiff1d(
        np.flatnonzero(~np.isnan(readings)), (60 * rows[0] - replay.start_utc) // step
    )
    return (utc - replay.start_utc - step * (slots[0] + 1)) / 60 if len(slots) else np.nan


def update_days(
    issued: list[tuple[int, int]], switches: list[tuple[int, float]], end: float
) -> float:
    """Returns the days within which a node ran 90% of its releases, or a later one of each.

    `issued` and `switches` are pairs of a release's number and a UTC second. A release that never
    ran counts until `end`.
    """
    waits = [
        next((at for running, at in switches if running >= number), end) - utc
        for number, utc in issued
    ]
    return float(np.quantile(waits, 0.9, method="higher")) / DAY_SECONDS if waits else np.nan


def own_errors(readings: Floats, predicted: Floats, expert_alone: Floats) -> dict[str, float]:
    """Returns the summed squared errors of a node's predictions for its own next interval.

    One sum is for the predictions as its readings corrected them, and one for the expert alone.
    """
    both = ~np.isnan(readings + predicted)
    corrected, uncorrected = (
        ((each - readings)[both] ** 2).sum() for each in (predicted, expert_alone)
    )
    return {"corrected_error": corrected, "uncorrected_error": uncorrected}


def node_table(nodes: list[Installation], rows: list[dict[str, float]]) -> pd.DataFrame:
    """Returns one run's part of nodes.csv: each node's place, its parts and its `rows` entry."""
    places = places_of(nodes).assign(node_id=[each.post.name for each in nodes])
    parts = pd.DataFrame(each.hardware.names for each in nodes).assign(
        solar_watts=[each.hardware.solar_watts for each in nodes],
        strategy=[each.strategy.label for each in nodes],
    )
    measured = pd.DataFrame(rows)
    measured = measured.reindex(columns=[*_NODE_COLUMNS, *measured.filter(like="mah_per_day")])
    measured["delivered"] = measured["reports_delivered"] / measured["reports"]
    return pd.concat([places[["node_id", "lat", "lon"]], parts, measured], axis=1)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
