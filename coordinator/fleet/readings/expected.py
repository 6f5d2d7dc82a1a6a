"""What a node's release expects at its own site, computed as the node computes it."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from coordinator.arrays import Floats
from coordinator.fleet.store import Store
from edge import Expert
from edge.protocol.manifest import Manifest
from edge.site import Site, own_place


@lru_cache(512)  # nodes share them
def _expert(blob: bytes) -> Expert:
    return Expert(blob, trusted=True)


def site_of(store: Store, manifest: Manifest) -> Site:
    """Returns a node's own site under a release, which gives the node's predictions for it."""
    blob = store.expert(manifest.experts[0][0])
    return Site(manifest, _expert(blob), own_place(manifest, blob))


def band(site: Site, minutes: Iterable[int]) -> Floats:
    """Returns the mean and the 90% bounds, as three rows, of intervals from these UTC minutes."""
    found = [site.prediction(60 * minute, site.usual(minute)[0]) for minute in minutes]
    return np.array(found, float).reshape(-1, 3).T
