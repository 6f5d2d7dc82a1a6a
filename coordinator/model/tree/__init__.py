"""Routing: which leaf answers for a position, and the cell that this gives each leaf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.area import Area

_ROUTE_BLOCK = 2_000_000  # scores held at once


@dataclass(frozen=True)
class LeafCell:
    """The convex polygon that one leaf answers for, and the reference point inside it."""

    reference: Ints  # (2,)
    edges: list[tuple[int, int, int]]  # as edge.expert.cell.Cell reads them
    outline: Floats  # (corners, 2), in millionths of a degree


@dataclass(frozen=True)
class Tree:
    """The division of a model's area into cells, as a tree that routes each position.

    Node 0 is the root, and a node's children lie side by side, after it. A position goes to the
    child with the most similar reference point. For a kernel that falls with distance that is the
    child with the highest score a * north + b * east + c, measured from the area's centre; the
    first wins a tie. Scores are integers, so they neither underflow nor differ between machines.
    """

    area: Area
    parents: Ints  # (nodes,), -1 for the root
    scores: Ints  # (nodes, 3)
    references: Ints  # (leaves, 2), each inside its own cell

    @cached_property
    def _children(self) -> dict[int, slice]:
        parents, first, count = np.unique(self.parents, return_index=True, return_counts=True)
        spans = zip(parents.tolist(), first.tolist(), count.tolist(), strict=True)
        return {parent: slice(start, start + size) for parent, start, size in spans}

    @cached_property
    def leaf_nodes(self) -> Ints:
        """The node of each leaf, in the order by which leaves are numbered."""
        return np.setdiff1d(np.arange(len(self.parents)), self.parents)

    def members(self, positions: Ints) -> dict[int, Ints]:
        """The rows that each leaf answers for. Rows outside the area are in none."""
        local = positions - self.area.centre
        found: dict[int, Ints] = {}
        pending = [(0, np.flatnonzero(self.area.holds(positions)))]
        while pending:
            node, rows = pending.pop()
            if not len(rows):
                continue
            if (children := self._children.get(node)) is None:
                found[int(np.searchsorted(self.leaf_nodes, node))] = rows
                continue
            choice = best_child(self.scores[children], local[rows])
            pending += [(children.start + int(i), rows[choice == i]) for i in _used(choice)]
        return found

    def route(self, positions: Ints) -> Ints:
        """The leaf of each position, or -1."""
        leaves = np.full(len(positions), -1)
        for leaf, rows in self.members(positions).items():
            leaves[rows] = leaf
        return leaves

    def cell(self, leaf: int) -> LeafCell:
        """The cell that holds exactly the positions that are routed to this leaf."""
        area, reference = self.area, self.references[leaf]
        (south, west), (north, east) = area.corners[[0, 2]] - area.centre
        bounds = [np.array([[1, 0, -south], [-1, 0, north], [0, 1, -west], [0, -1, east]])]
        node = int(self.leaf_nodes[leaf])
        while node:
            siblings = self._children[int(self.parents[node])]
            lead = self.scores[node] - self.scores[siblings]
            place = node - siblings.start
            lead[:place, 2] -= 1  # an earlier sibling wins a tie
            bounds += lead[:place], lead[place + 1 :]
            node = int(self.parents[node])
        edges = np.concatenate(bounds)
        edges[:, 2] += edges[:, :2] @ (reference - area.centre)
        outline, needed = _intersect(edges, (area.corners - reference).astype(float))
        return LeafCell(reference, [(a, b, c) for a, b, c in needed.tolist()], outline + reference)


def best_child(scores: Ints, local: Ints) -> Ints:
    """For each position, the child with the highest score; the first wins a tie.

    `scores` is (children, 3), and `local` is (n, 2) from the area's centre.
    """
    if len(scores) == 2:
        a, b, c = scores[1] - scores[0]
        return (a * local[:, 0] + b * local[:, 1] + c > 0).view(np.int8)
    blocks = np.array_split(local, len(local) * len(scores) // _ROUTE_BLOCK + 1)
    return np.concatenate([(block @ scores[:, :2].T + scores[:, 2]).argmax(1) for block in blocks])


def _used(choice: Ints) -> Ints:
    return np.flatnonzero(np.bincount(choice))


def _intersect(edges: Ints, polygon: Floats) -> tuple[Floats, Ints]:
    """Clip a polygon by half-planes. Return it, and the half-planes that touch it."""
    planes = edges / np.hypot(edges[:, 0], edges[:, 1])[:, None]
    planes[:, 2] += 0.25  # a cell one position wide keeps an inside
    while True:
        slack = planes[:, :2] @ polygon.T + planes[:, 2:]
        least = slack.min(1)
        worst = least.argmin()
        if least[worst] > -0.01:
            return polygon, edges[least < 1]
        corners = []
        for i, (here, height) in enumerate(zip(polygon, slack[worst], strict=True)):
            before = slack[worst, i - 1]
            if (before < 0) != (height < 0):
                corners.append(here + (polygon[i - 1] - here) * height / (height - before))
            if height >= 0:
                corners.append(here)
        polygon = np.array(corners)
