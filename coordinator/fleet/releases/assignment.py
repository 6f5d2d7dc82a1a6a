"""Which experts each node carries."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator.errors import InputError
from coordinator.fleet.store import Post
from coordinator.model.area import metres, to_e6
from coordinator.model.model import Model
from coordinator.plurals import number_of
from coordinator.progress import log
from edge.protocol.manifest import MAX_EXPERT_BYTES, MAX_EXPERTS

ROOM_BYTES = 48 * 1024  # for one release; a node keeps two, and a third may be arriving
SCARCE_ROOM_BYTES = 12 * 1024  # on LoRaWAN, where that takes two weeks to replace


def posts_at_leaves(model: Model) -> list[Post]:
    """Returns a post for each leaf of the model, at the leaf's reference point."""
    references = model.references()
    places = zip(to_e6(references["lat"]).tolist(), to_e6(references["lon"]).tolist(), strict=True)
    return [Post(f"leaf-{leaf}", lat, lon) for leaf, (lat, lon) in enumerate(places)]


def as_table(posts: Sequence[Post]) -> pd.DataFrame:
    """Returns the posts as a table of queries, with `lat`, `lon` and their covariates."""
    table = pd.DataFrame([post.covariates for post in posts], index=range(len(posts)))
    return table.assign(
        lat=[post.lat_e6 / 1e6 for post in posts], lon=[post.lon_e6 / 1e6 for post in posts]
    )


def assign(
    model: Model, posts: Sequence[Post], scarce: Collection[str] = ()
) -> dict[str, list[int]]:
    """Returns by node the leaves whose experts it carries, with its own first.

    A leaf with no node goes to the nearest that has room. The `scarce` nodes, on LoRaWAN, have
    less.
    """
    sizes = [len(blob) for blob in model.experts]
    if max(sizes) > MAX_EXPERT_BYTES:
        raise InputError(
            f"an expert has {max(sizes):,} bytes and a node takes {MAX_EXPERT_BYTES:,}; "
            "train with a lower --tau, or without --paper"
        )
    positions = model.positions(as_table(posts))
    own = model.tree.route(positions)
    if (own < 0).any():
        raise InputError(
            f"node '{posts[int(own.argmin())].name}' stands outside the model's area; "
            "mend its position, or train on counts from around it"
        )
    leaves = [[leaf] for leaf in own.tolist()]
    used = [sizes[leaf] for leaf in own]
    rooms = [SCARCE_ROOM_BYTES if post.name in scarce else ROOM_BYTES for post in posts]
    orphans = np.setdiff1d(np.arange(len(sizes)), own)
    if len(orphans):
        centre, count = model.tree.area.centre, min(len(posts), 64)
        distance, nearest = KDTree(metres(positions, centre)).query(
            metres(model.tree.references[orphans], centre), range(1, count + 1)
        )
        for i in np.argsort(distance[:, 0], kind="stable"):
            leaf = int(orphans[i])
            for node in nearest[i]:
                if len(leaves[node]) < MAX_EXPERTS and used[node] + sizes[leaf] <= rooms[node]:
                    leaves[node].append(leaf)
                    used[node] += sizes[leaf]
                    break
    if unplaced := len(sizes) - len(set().union(*leaves)):
        log.warning(
            f"{number_of(unplaced, 'leaf finds', 'leaves find')} no node with room; add nodes "
            "or train fewer --experts"
        )
    return {post.name: carried for post, carried in zip(posts, leaves, strict=True)}
