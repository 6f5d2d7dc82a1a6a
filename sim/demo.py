"""The whole path on one set of counts: train, deploy through a real broker, simulate, score."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import pandas as pd

from coordinator.advice import reworded
from coordinator.errors import InputError
from coordinator.evaluation.methods import NEIGHBOURS, nearest_sites
from coordinator.evaluation.metrics import smse, within
from coordinator.fleet.brokers.mosquitto import Mosquitto
from coordinator.fleet.transports.mqtt import Access, MqttBroker
from coordinator.model.summary import one_line
from coordinator.model.time.series import interval_of
from coordinator.parallel import running_on
from coordinator.progress import log, quietly
from sim.city import GeneratedCity
from sim.metrics import answers_miss
from sim.scenario import City, Nodes, Scenario
from sim.sweep import Results, run_sweep

GENERATED_SITES = 2500
DAYS = 2


@dataclass(frozen=True)
class Demo:
    """The results of the demo, with the SMSE of the nearest sites' mean to compare them to."""

    results: Results
    source: str | None  # None for the generated city
    through_mosquitto: bool
    neighbours_smse: float

    @property
    def smse(self) -> float:
        """The SMSE of the nodes' estimates at the held-out sites."""
        return self.results.runs[0].smse

    def answer(self, unit: str | None = None) -> str:
        """Returns a sentence that gives the nodes' typical miss at the held-out sites."""
        replay = self.results.replay
        if replay.queries.empty:
            return "No site could be held out, so the nodes' estimates have no score."
        miss = answers_miss(replay, self.results.runs[0].answers)
        return (
            "At sites that they have not seen, the nodes' estimates are typically "
            f"{within(miss, replay.holds_counts, unit)} of the true figure."
        )

    def lines(self) -> list[str]:
        """Returns the summary to print: the counts, the model, the deployment and the score."""
        replay, nodes = self.results.replay, self.results.runs[0].nodes
        way = "through Mosquitto" if self.through_mosquitto else "with no broker, in memory"
        score = (
            f"{self.smse:.3f} (mean of the {NEIGHBOURS} nearest sites: {self.neighbours_smse:.3f})"
        )
        return [
            f"Counts: {self.source or 'a generated city, not real data'}",
            f"Model: {one_line(replay.model)}",
            f"Deployed {way}: "
            f"{nodes['deploy_days'].count():,} of {len(nodes):,} simulated nodes confirmed",
            "Held-out SMSE of the nodes: "
            f"{score if pd.notna(self.smse) else 'none, as too few values differ'}",
        ]


def run_demo(
    counts: pd.DataFrame | None,
    covariates: Sequence[str],
    use_broker: bool,
    source: str | None,
    say: Callable[[str], None],
) -> Demo:
    """Trains, deploys, simulates and scores, on these counts or else on a generated city.

    `source` names the counts in the summary, and `say` is told of each step. If Mosquitto cannot be
    started, the demo warns and runs in memory.
    """
    if counts is None:
        counts = GeneratedCity(GENERATED_SITES).sites
    with quietly():
        span_days = (
            (counts["time"].max() - counts["time"].min()).days if interval_of(counts) else DAYS + 1
        )
    city = City(days=max(1, min(DAYS, span_days - 1)), covariates=list(covariates))
    scenario = Scenario(strategies=["silent", "stream"], city=city, nodes=Nodes(at="leaves"))
    with ExitStack() as running:
        broker = None
        if use_broker:
            say("Starting a broker on loopback")
            try:
                access = Access(running.enter_context(Mosquitto()).url)
                broker = running.enter_context(MqttBroker(access, "leafcast/"))
            except InputError as error:
                log.warning(f"the demo runs without a broker, as {error}")
        say(
            f"Training on four fifths of {len(counts):,} rows, "
            f"then deploying and simulating {city.days} days"
        )
        # The demo has no options for the size of its experts.
        with (
            running_on(1),
            reworded({r";\s[^;]*model\.max_bytes.*": "", r"city\.covariates": "--covariate"}),
        ):
            result = run_sweep(scenario, counts, broker)
    known, asked = result.replay.known, result.replay.queries
    neighbours = (
        smse(nearest_sites(known, asked).mean, asked["value"]) if len(asked) else float("nan")
    )
    return Demo(result, source, broker is not None, neighbours)
