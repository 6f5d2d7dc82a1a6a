"""Makes releases and puts them on a broker. `deploy` and the simulator both run this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from coordinator.errors import InputError
from coordinator.fleet.assignment import as_table, assign, posts_at_leaves
from coordinator.fleet.offsets import coming_offsets, phase_seconds
from coordinator.fleet.settings import WIFI_MESSAGE_BYTES, Reporting
from coordinator.fleet.store import Member, Post, Store, Target
from coordinator.model.covariates import level_matrix
from coordinator.model.model import Model
from coordinator.progress import track
from coordinator.tables.times import zone_at
from edge import Expert, topics
from edge.manifest import TAG_BYTES, Manifest, Settings, pack_chunk
from edge.signing import Signer, digest
from edge.wire import pack_ints


class Broker(Protocol):
    """Retained messages. A lost connection raises BrokerAway."""

    def retain(self, topic: str, payload: bytes) -> None:
        """An empty payload clears the topic."""

    def flush(self) -> None:
        """Wait until the broker has all that was retained."""

    def fetch(self, topic: str) -> bytes | None: ...

    def reports(self, prefix: str) -> dict[str, bytes]:
        """What waits in the mailboxes of a fleet, by topic."""


class BrokerAway(InputError):
    pass


@dataclass(frozen=True)
class Issued:
    number: int
    changed: list[str]  # the nodes that got a new target
    new_bytes: int  # of experts that those nodes do not hold
    undone: int | None = None


def enrol_at_leaves(store: Store, model: Model) -> None:
    """A fleet that was given no node list takes a node for each leaf of its first model."""
    if not store.members(retired_too=True):
        store.enrol(posts_at_leaves(model))


def issue(
    store: Store,
    model: Model,
    reporting: Reporting,
    utc: int,
    only: Sequence[str] | None = None,
    message_bytes: int = WIFI_MESSAGE_BYTES,
    leaves: dict[str, list[int]] | None = None,
) -> Issued:
    """Record a release for the chosen nodes. Those that it would not change keep their number.

    `leaves` is each node's share, where the store holds only a part of the fleet.
    """
    if reporting.strategy == "surprise" and not Expert(model.experts[0], trusted=True).counts:
        raise InputError(
            "`surprise` needs a model of counts, trained without --paper; choose another strategy"
        )
    with store.transaction():
        enrol_at_leaves(store, model)
        chosen = store.chosen(only)
        if not (posts := [member.post for member in store.members().values()]):
            raise InputError("every node is retired; add some with `leafcast init --nodes`")
        leaves = leaves or assign(model, posts)
        manifests, zone = _manifests(posts, leaves, model, reporting, utc, message_bytes)
        fingerprint = digest(b"".join(manifest.pack() for manifest in manifests.values()))
        latest, latest_fingerprint = store.latest_release()
        # A release that went to a few nodes first keeps its number for the rest.
        number = latest + (fingerprint != latest_fingerprint)
        changed, new_bytes = [], 0
        for member in chosen:
            name = member.post.name
            manifest, before = manifests[name], store.target(name)
            manifest.number = before.manifest.number if before else 0
            if before and manifest.pack() == before.manifest.pack():
                continue
            undo, manifest.number = manifest.number or None, number
            store.set_target(name, Target(manifest, undo, number))
            held = before.manifest.experts if before else []
            new_bytes += sum(expert[1] for expert in manifest.experts if expert not in held)
            changed.append(name)
        if changed:
            store.add_experts(model.experts[leaf] for name in changed for leaf in leaves[name])
            store.add_release(number, utc, fingerprint, zone)
    return Issued(number if changed else latest, changed, new_bytes)


def roll_back(store: Store, utc: int, only: Sequence[str] | None = None) -> Issued:
    """Undo the newest release still in force: its nodes get what they had, under a new number."""
    with store.transaction():
        latest, _ = store.latest_release()
        targets = {each.post.name: store.target(each.post.name) for each in store.chosen(only)}
        undoable = {
            name: (each.origin, each.undo) for name, each in targets.items() if each and each.undo
        }
        if not undoable:
            raise InputError("there is no earlier release to roll back to")
        newest = max(origin for origin, _ in undoable.values())
        changed = [name for name, (origin, _) in undoable.items() if origin == newest]
        for name in changed:
            restored = store.targets(name)[undoable[name][1]]
            restored.manifest.number = latest + 1
            store.set_target(name, restored)
        store.add_release(latest + 1, utc, b"", store.timezone())
    return Issued(latest + 1, changed, 0, newest)


def publish(store: Store, broker: Broker) -> None:
    """Put every node's target on the broker, which may have lost it, and clear what is outdated."""
    members = list(store.members().values())
    for member in track(members, "Publishing", len(members)):
        history = [target.manifest for target in store.targets(member.post.name).values()]
        if history:
            _publish(store, broker, member, history[-1], history[-4:-1])
    broker.flush()


def _publish(
    store: Store, broker: Broker, member: Member, manifest: Manifest, earlier: list[Manifest]
) -> None:
    step = manifest.chunk_data_bytes()
    for name, size in manifest.experts:
        blob = store.expert(name)
        for index, start in enumerate(range(0, size, step)):
            chunk = pack_chunk(name, index, blob[start : start + step])
            broker.retain(member.prefix + topics.chunk(name, index), chunk)
    # The offer comes last, so that a node that sees it finds the rest.
    broker.retain(
        member.prefix + topics.MANIFEST, Signer(member.key).sign(manifest.pack(), TAG_BYTES)
    )
    broker.retain(member.prefix + topics.OFFER, pack_ints([manifest.number]))
    for topic in set().union(*map(_chunk_topics, earlier)) - _chunk_topics(manifest):
        broker.retain(member.prefix + topic, b"")


def _chunk_topics(manifest: Manifest) -> set[str]:
    step = manifest.chunk_data_bytes()
    return {
        topics.chunk(name, i) for name, size in manifest.experts for i in range(-(-size // step))
    }


def _manifests(
    posts: list[Post],
    leaves: dict[str, list[int]],
    model: Model,
    reporting: Reporting,
    utc: int,
    message_bytes: int,
) -> tuple[dict[str, Manifest], str]:
    """Every node's manifest, numbered 0, and the time zone."""
    table, timing = as_table(posts), model.timing
    zone = timing.timezone if timing else zone_at(table["lat"], table["lon"])
    offsets = coming_offsets(zone, utc, int(timing.last_time[:4]) if timing else 9999)
    interval = reporting.interval_minutes or (timing.interval_minutes if timing else 60)
    settings = Settings(
        reporting.strategy,
        round(reporting.tolerance_geh * 10),
        interval,
        timing.interval_minutes if timing else reporting.value_minutes or interval,
        phase_seconds(offsets, interval),
        max(1, round(reporting.check_minutes * 60)),
        message_bytes,
    )
    try:
        levels = level_matrix(model.codings, table.reindex(columns=model.covariates)).tolist()
    except ValueError:
        numeric = [coding.name for coding in model.codings if coding.knots]
        raise InputError(
            f"the nodes' {', '.join(numeric)} must be numbers; mend the node list"
        ) from None
    names = {leaf: digest(model.experts[leaf]) for leaf in set().union(*leaves.values())}
    manifests = {
        post.name: Manifest(
            0,
            settings,
            (post.lat_e6, post.lon_e6),
            post.site,
            own_levels,
            offsets if timing else offsets[:1],
            [(names[leaf], len(model.experts[leaf])) for leaf in leaves[post.name]],
        )
        for post, own_levels in zip(posts, levels, strict=True)
    }
    return manifests, zone
