"""The greedy log-det choice of reference points."""

import numpy as np

from coordinator.arrays import Floats, Ints
from edge.expert.exact import correlation


def greedy_log_det(x: Floats, count: int, kernel: str, first: int = 0) -> Ints:
    """Choose rows A of x (n, 2; in length scales) to maximise log det(I + K(A)), one at a time.

    A point adds log(2 - explained), where `explained` is the part of its variance that the
    chosen points account for: the squares of a growing Cholesky factor. Every point gains the
    same at first, so `first` is free.
    """
    count = min(count, len(x))
    factor = np.zeros((count, len(x)))
    explained = np.zeros(len(x))
    nearest = np.full(len(x), np.inf)
    chosen, (north, east) = [first], np.ascontiguousarray(x.T)
    for step in range(count - 1):
        last = chosen[-1]
        distance = np.sqrt((north - north[last]) ** 2 + (east - east[last]) ** 2)
        column = correlation(kernel, distance, np.exp) - factor[:step, last] @ factor[:step]
        factor[step] = column / np.sqrt(2 - explained[last])
        explained += factor[step] ** 2
        explained[last] = np.inf
        nearest = np.minimum(nearest, distance)
        # Where the kernel underflows, the farthest point is the one that would have won.
        chosen.append(int(np.where(explained == explained.min(), nearest, -1).argmax()))
    return np.array(chosen)


def most_central(x: Floats | Ints) -> int:
    """The row of the point that lies nearest to the mean of all."""
    return int(((x - x.mean(0)) ** 2).sum(1).argmin())
