"""Grows the default tree: as many leaves as there are boards, all about equally full."""

import heapq

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.geo import east_scale
from coordinator.model.area import Area
from coordinator.model.tree import Tree, best_child
from coordinator.model.tree.references import greedy_log_det, most_central

_CENTRING_ROUNDS = 8
_DIRECTION_STEPS = 63  # a border's direction then takes two bytes
_SAMPLE = 2000  # points that place one border


def grow(area: Area, positions: Ints, leaves: int) -> Tree:
    """Split the fullest leaf until there are `leaves`, or one for each distinct position."""
    local = distinct(positions) - area.centre
    parents, scores = [-1], [np.zeros(3, np.int64)]
    fullest: list[tuple[int, int, Ints]] = [(-len(local), 0, local)]
    while len(fullest) < min(leaves, len(local)):
        _, node, points = heapq.heappop(fullest)
        pair = _border(points, east_scale((area.centre[0] + points[0, 0]) / 1e6))
        side = best_child(pair, points)
        for child in (0, 1):
            heapq.heappush(
                fullest, (-int((side == child).sum()), len(parents), points[side == child])
            )
            parents.append(node)
            scores.append(pair[child])
    in_order = sorted(fullest, key=lambda entry: entry[1])
    references = np.array([points[most_central(points)] for _, _, points in in_order])
    return Tree(area, np.array(parents), np.array(scores), references + area.centre)


def distinct(positions: Ints) -> Ints:
    """Each of (n, 2) positions once, sorted by latitude and then longitude."""
    _, first = np.unique(positions[:, 0] * 2**31 + positions[:, 1], return_index=True)
    return positions[first]


def _border(points: Ints, scale: float) -> Ints:
    """Scores of two children, for the bisector of two centred reference points."""
    stretch = np.array([1, scale])
    ends = _centred_pair(points[:: len(points) // _SAMPLE + 1] * stretch)
    normal = (ends[1] - ends[0]) * stretch
    direction = np.rint(normal / np.abs(normal).max() * _DIRECTION_STEPS).astype(np.int64)
    height = points @ direction
    middle = int(np.floor(ends.mean(0) / stretch @ direction))
    # Rounding must leave neither side empty.
    middle = int(np.clip(middle, height.min(), height.max() - 1))
    return np.array([[0, 0, 0], [*direction, -middle]])


def _centred_pair(x: Floats) -> Floats:
    """Log-det picks outliers, so its two points then move to the centres of their halves."""
    outermost = int(((x - x.mean(0)) ** 2).sum(1).argmax())
    ends = x[greedy_log_det(x / np.ptp(x, axis=0).max(), 2, "matern12", outermost)]
    for _ in range(_CENTRING_ROUNDS):
        second = x @ (normal := ends[1] - ends[0]) > (ends[0] + ends[1]) @ normal / 2
        halves = np.array([~second, second], float)
        moved = halves @ x / halves.sum(1, keepdims=True)
        if (moved == ends).all():
            break
        ends = moved
    return ends
