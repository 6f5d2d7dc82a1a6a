"""A large release takes days. Its most useful part, the level, goes ahead under its own number."""

from collections.abc import Mapping
from copy import copy
from functools import lru_cache

from coordinator.fleet.lorawan.differences import difference
from coordinator.fleet.standing import present_board
from coordinator.fleet.store import Store
from coordinator.model.time.amendments import relevelled
from edge.protocol.manifest import MAX_EXPERT_BYTES, Manifest
from edge.protocol.signing import Signer, digest

_LARGE_BYTES = 1000
_relevelled = lru_cache(256)(relevelled)


def first_step(
    store: Store, node: str, target: Manifest, blobs: Mapping[bytes, bytes]
) -> Manifest | None:
    """Returns a small release that goes ahead of a large `target`, or None if none helps.

    It is what the node runs now, with the target's level and settings. `blobs` has the target's
    experts by digest. The step's own experts are added to the store.
    """
    board = present_board(store.boards.of(node))
    running = store.known(node, board.release) if board and board.network else None
    if not running or _meaning(running) != _meaning(target):
        return None
    whole = difference(
        Signer(b""), target, [running], lambda name: blobs.get(name) or store.expert(name)
    )
    if len(whole) < _LARGE_BYTES:
        return None
    newer = tuple(blobs[name] for name, _ in target.experts)
    held = [store.expert(name) for name, _ in running.experts]
    experts = [_relevelled(old, newer, MAX_EXPERT_BYTES) or old for old in held]
    step = copy(running)
    step.settings, step.experts = target.settings, [(digest(blob), len(blob)) for blob in experts]
    if step.pack() == running.pack():
        return None
    store.add_experts(experts)
    return step


def _meaning(manifest: Manifest) -> tuple[object, ...]:
    """What must be the same for an old expert to run under new settings."""
    settings = manifest.settings
    return manifest.position, manifest.site, settings.value_minutes, settings.is_level
