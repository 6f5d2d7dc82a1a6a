"""A snapshot as Prometheus reads it. Alert rules and dashboards rely on these names."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from coordinator.fleet.health.problems import Kind, ServiceKind
from coordinator.fleet.overview import NodeRow
from coordinator.fleet.service.watch import Snapshot
from edge.units import DAY_SECONDS

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_INFO = ("node_id", "sensor_id", "radio", "strategy", "board")
_OF_A_NODE: dict[str, tuple[str, Callable[[NodeRow], float | None]]] = {
    "last_contact_timestamp_seconds": (
        "When the node last called; in a rehearsal, on the rehearsal's clock.",
        lambda row: row.last_contact_utc,
    ),
    "battery_volts": ("The voltage that the node last told.", lambda row: row.battery_volts),
    "battery_remaining_seconds": (
        "How long a falling battery will last, in whole days.",
        lambda row: row.battery_days and row.battery_days * DAY_SECONDS,
    ),
    "release": ("The number of the release that the node runs.", lambda row: row.release),
    "target_release": ("The number of the release that it should run.", lambda row: row.target),
}


def exposition(snapshot: Snapshot) -> bytes:
    """Returns the text of /metrics. A value that is not known has no sample."""
    return generate_latest(_Gauges(snapshot))


@dataclass
class _Gauges(Collector):
    snapshot: Snapshot

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from _of_service(self.snapshot)
        yield from _totals(self.snapshot.nodes)
        yield from _by_node(self.snapshot.nodes)


def _of_service(snapshot: Snapshot) -> Iterator[GaugeMetricFamily]:
    yield _single("snapshot_timestamp_seconds", "When it last looked at the fleet.", snapshot.utc)
    yield _single("connected", "1 if it reaches every broker that it needs.", snapshot.is_connected)
    standing = {problem.kind for problem in snapshot.problems}
    yield _labelled(
        "service_problem",
        "1 while the service has a problem of this kind.",
        ["kind"],
        (([kind], kind in standing) for kind in ServiceKind),
    )


def _totals(nodes: list[NodeRow]) -> Iterator[GaugeMetricFamily]:
    troubled, behind = sum(bool(row.problems) for row in nodes), sum(not n.finished for n in nodes)
    yield _single("nodes", "Nodes in the fleet.", len(nodes))
    yield _single("nodes_needing_attention", "Nodes with any problem.", troubled)
    yield _single("nodes_updating", "Nodes that have yet to confirm a deployment.", behind)
    kinds = Counter(problem.kind for row in nodes for problem in row.problems)
    yield _labelled(
        "nodes_with_problem",
        "Nodes with a problem of this kind.",
        ["kind"],
        (([kind], kinds[kind]) for kind in Kind),
    )


def _by_node(nodes: list[NodeRow]) -> Iterator[GaugeMetricFamily]:
    described = (([getattr(row, name) for name in _INFO], 1) for row in nodes)
    yield _labelled("node_info", "Always 1; its labels describe the node.", _INFO, described)
    for name, (meaning, value) in _OF_A_NODE.items():
        samples = (([row.node_id], value(row)) for row in nodes)
        yield _labelled(f"node_{name}", meaning, ["node_id"], samples)
    yield _labelled(
        "node_problem",
        "1 while the node has a problem of this kind, and absent otherwise.",
        ["node_id", "kind"],
        (([row.node_id, problem.kind], 1) for row in nodes for problem in row.problems),
    )


def _single(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return _labelled(name, meaning, [], [([], value)])


def _labelled(
    name: str,
    meaning: str,
    labels: Sequence[str],
    samples: Iterable[tuple[Sequence[str], float | None]],
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"leafcast_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            family.add_metric(values, value)
    return family
