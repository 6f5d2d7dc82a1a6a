"""Makes releases: what each node should run, under a number that none has had."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from coordinator.errors import InputError
from coordinator.fleet.lorawan.steps import first_step
from coordinator.fleet.releases.assignment import as_table, assign, posts_at_leaves
from coordinator.fleet.releases.offsets import coming_offsets, phase_seconds
from coordinator.fleet.releases.policy import node_settings
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Post, Store, Target
from coordinator.fleet.store.boards import release_number
from coordinator.fleet.strategies import installed_class
from coordinator.model.covariates.codings import level_matrix
from coordinator.model.model import Model, TimeBase
from coordinator.progress import log
from coordinator.tables.columns.times.zones import zone_at
from edge import Expert
from edge.protocol.manifest import Manifest
from edge.protocol.signing import digest

_YEAR_SECONDS = 365 * 86400
_HIGHEST_NUMBER = 2**24  # an offer is not signed, and must not use up the numbers


@dataclass(frozen=True)
class Issued:
    """What a release or a rollback changed. `undone` is the release that a rollback undid."""

    number: int
    changed: list[str]  # the nodes that got a new target
    new_bytes: int  # of experts that those nodes do not hold
    undone: int | None = None


def enrol_at_leaves(store: Store, model: Model) -> None:
    """Enrols a node for each leaf of the model, if the fleet has never had a node."""
    if not store.members(retired_too=True):
        store.enrol(posts_at_leaves(model))


def issue(
    store: Store,
    model: Model,
    reporting: Reporting,
    utc: int,
    only: Sequence[str] | None = None,
    offered: Mapping[str, int] | None = None,
    leaves: dict[str, list[int]] | None = None,
    scarce: Collection[str] = (),
    installed: Mapping[str, str] | None = None,
) -> Issued:
    """Records a release for the chosen nodes. Those that it would not change keep their number.

    `offered` is what the nodes are offered now.
    `leaves` is each node's share, where the store holds only a part of the fleet.
    `scarce` names the nodes on LoRaWAN.
    `installed` has the name of each strategy that is given as a file.
    """
    _tell_if_holidays_end(model.timing, utc)
    with store.transaction():
        enrol_at_leaves(store, model)
        chosen = store.chosen(only)
        if not (posts := [member.post for member in store.members().values()]):
            raise InputError("every node is retired; add some with `leafcast init --nodes FILE`")
        leaves = leaves or assign(model, posts, scarce)
        strategies = _strategies(posts, model, reporting, installed or {})
        manifests, zone = _manifests(posts, leaves, strategies, model, reporting, utc)
        fingerprint = digest(b"".join(manifest.pack() for manifest in manifests.values()))
        latest, latest_fingerprint = store.latest_release()
        # A release that went to a few nodes first keeps its number for the rest.
        strange = _strangers(store, offered or {})
        number = max(
            latest + (fingerprint != latest_fingerprint), max(strange.values(), default=0) + 1
        )
        earlier = {each.post.name: store.target(each.post.name) for each in chosen}
        stepping = {
            name: manifests[name]
            for name in earlier
            if name in scarce and not _is_same(earlier[name], manifests[name])
        }
        if number > latest and _add_steps(store, model, stepping, number):
            number += 1
        changed, new_bytes = [], 0
        for member in chosen:
            name = member.post.name
            manifest, before = manifests[name], earlier[name]
            is_same = _is_same(before, manifest)
            manifest.number = before.manifest.number if before else 0
            if is_same and strange.get(name, 0) < manifest.number:
                continue
            undo, manifest.number = manifest.number or None, number
            store.set_target(
                name, Target(manifest, before.undo if before and is_same else undo, number)
            )
            held = before.manifest.experts if before else []
            new_bytes += sum(expert[1] for expert in manifest.experts if expert not in held)
            changed.append(name)
        store.models.remember(model)
        if changed:
            store.add_experts(model.experts[leaf] for name in changed for leaf in leaves[name])
            store.add_release(number, utc, fingerprint, zone)
    return Issued(number if changed else latest, changed, new_bytes)


def roll_back(
    store: Store,
    utc: int,
    only: Sequence[str] | None = None,
    offered: Mapping[str, int] | None = None,
) -> Issued:
    """Undoes the newest release in force: its nodes get what they had, under a new number."""
    with store.transaction():
        latest = max([store.latest_release()[0], *_strangers(store, offered or {}).values()])
        targets = {each.post.name: store.target(each.post.name) for each in store.chosen(only)}
        undoable = {
            name: (each.origin, each.undo) for name, each in targets.items() if each and each.undo
        }
        if not undoable:
            raise InputError("there is no earlier release to roll back to")
        newest = max(origin for origin, _ in undoable.values())
        changed = [name for name, (origin, _) in undoable.items() if origin == newest]
        for name in changed:
            restored = store.target(name, undoable[name][1])
            assert restored
            restored.manifest.number = latest + 1
            store.set_target(name, restored)
        store.add_release(latest + 1, utc, b"", store.timezone())
    return Issued(latest + 1, changed, 0, newest)


def _is_same(target: Target | None, manifest: Manifest) -> bool:
    numbered = copy(manifest)
    numbered.number = target.manifest.number if target else 0
    return target is not None and numbered.pack() == target.manifest.pack()


def _add_steps(store: Store, model: Model, targets: dict[str, Manifest], number: int) -> bool:
    """Under this number, ahead of the next. Returns whether any node needs one."""
    blobs = {digest(blob): blob for blob in model.experts} if targets else {}
    steps = {name: first_step(store, name, target, blobs) for name, target in targets.items()}
    for name, step in steps.items():
        if step:
            step.number = number
            store.set_target(name, Target(step, None, number + 1))
    return any(steps.values())


def _strangers(store: Store, offered: Mapping[str, int]) -> dict[str, int]:
    """By node, the highest number of a release that is out there and not in this store.

    There are such after a backup is restored.
    """
    running = [
        (board.node, board.release)
        for board in store.boards.all()
        if not (board.is_outdated or board.revoked_at)
    ]
    found = {}
    for node, field in sorted([*offered.items(), *running], key=lambda each: each[1]):
        if 0 < (number := release_number(field)) < _HIGHEST_NUMBER and not store.known(node, field):
            found[node] = number
    return found


def _tell_if_holidays_end(timing: TimeBase | None, utc: int) -> None:
    if not (timing and (until := timing.holidays_until)):
        return
    if datetime.fromisoformat(until).timestamp() < utc + _YEAR_SECONDS:
        dates = timing.calendar.dates if timing.calendar else ()
        remedy = (
            "train with later dates in the file of --holidays"
            if dates and until == f"{dates[-1][0].year}-12-31"
            else "train on newer counts, or with more --max-bytes"
        )
        log.warning(f"the model's holidays end on {until}; {remedy}")


def _strategies(
    posts: list[Post], model: Model, reporting: Reporting, installed: Mapping[str, str]
) -> dict[str, str]:
    """By node, the name that its manifest carries."""
    choices = {post.name: post.strategy or reporting.strategy for post in posts}
    for choice in dict.fromkeys(choices.values()):
        if not (found := installed_class(installed.get(choice, choice))):
            raise InputError(f"there is no strategy '{choice}'; mend the node list, and run `init`")
        if found.uses_expert and Expert(model.experts[0], trusted=True).exact:
            raise InputError(
                f"`{choice}` needs a model trained without --paper; choose another strategy"
            )
    return {node: installed.get(choice, choice) for node, choice in choices.items()}


def _manifests(
    posts: list[Post],
    leaves: dict[str, list[int]],
    strategies: dict[str, str],
    model: Model,
    reporting: Reporting,
    utc: int,
) -> tuple[dict[str, Manifest], str]:
    """Every node's manifest, numbered 0, and the time zone."""
    table, timing = as_table(posts), model.timing
    zone = timing.timezone if timing else zone_at(table["lat"], table["lon"])
    offsets = coming_offsets(zone, utc, int(timing.last_time[:4]) if timing else 9999)
    interval = reporting.interval_minutes or (timing.interval_minutes if timing else 60)
    value_minutes = timing.interval_minutes if timing else reporting.value_minutes or interval
    times = interval, value_minutes, phase_seconds(offsets, interval)
    try:
        levels = level_matrix(model.codings, table).tolist()
    except ValueError:
        numeric = [coding.name for coding in model.codings if coding.knots]
        raise InputError(
            f"the nodes' {', '.join(numeric)} must be numbers; mend the node list"
        ) from None
    names = {leaf: digest(model.experts[leaf]) for leaf in set().union(*leaves.values())}
    manifests = {
        post.name: Manifest(
            0,
            node_settings(reporting, model.quantity, *times, post.name, strategies[post.name]),
            (post.lat_e6, post.lon_e6),
            post.site,
            own_levels if own_levels[-1] and model.has_streets else own_levels[:-1],
            offsets if timing else offsets[:1],
            [(names[leaf], len(model.experts[leaf])) for leaf in leaves[post.name]],
        )
        for post, own_levels in zip(posts, levels, strict=True)
    }
    return manifests, zone
