"""Sensors that are off when those around them are not. Snow, or a holiday, moves them all."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from coordinator import geo
from coordinator.fleet.health.problems import Kind, Problem
from coordinator.fleet.health.sensor import RELENTING, Deviation
from coordinator.fleet.store import Post
from edge.units import DAY_MINUTES

_ASKED, _COMPARED, _FEWEST = 24, 8, 2
_SAME_DAYS_MINUTES = 2 * DAY_MINUTES


def unlike_neighbours(
    deviations: Mapping[str, Deviation], posts: Mapping[str, Post]
) -> dict[str, Problem]:
    """Returns by node a problem for each sensor that is off while its nearest ones are not."""
    names, found = list(deviations), {}
    off = [i for i, name in enumerate(names) if deviations[name].is_off]
    if not off or len(names) <= _FEWEST:
        return {}
    points = geo.on_globe(*np.array([(posts[n].lat_e6, posts[n].lon_e6) for n in names]).T / 1e6)
    nearest = KDTree(points).query(points[off], min(_ASKED, len(names)))[1]
    for i, around in zip(off, nearest.tolist(), strict=True):
        own, others = deviations[names[i]], [deviations[names[j]] for j in around if j != i]
        usual = [each.usual for each in others if abs(each.until - own.until) <= _SAME_DAYS_MINUTES]
        if len(usual) >= _FEWEST:
            theirs = float(np.median(usual[:_COMPARED]))
            if (own.usual - theirs) * np.sign(own.usual) > RELENTING * own.limit:
                found[names[i]] = _problem(own, theirs)
    return found


def _problem(own: Deviation, theirs: float) -> Problem:
    if own.is_level:
        detail = f"it is {own.usual:+.3g} from what is expected, and its neighbours {theirs:+.3g}"
    else:
        detail = (
            f"it counts {np.exp(own.usual):.0%} of what is expected, "
            f"and its neighbours {np.exp(theirs):.0%}"
        )
    return Problem(
        Kind.UNLIKE_NEIGHBOURS,
        detail,
        "look for roadworks, or a detector that is blocked or turned; "
        "retraining would take this for the new normal",
    )
