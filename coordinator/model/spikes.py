"""A few values far beyond all others, such as a counter's overflow or a slipped decimal point."""

import numpy as np

from coordinator.arrays import Bools, Floats
from coordinator.progress import log

_FEWEST_VALUES = 50
_SUSPECT_SHARE = 0.01  # of the values, at each end
_JUMP = 10  # times as far from the median as the next value is


def without_spikes(values: Floats, spared: Bools | bool = False) -> Floats:
    """Pull them in to the most extreme other value. A heavy tail has no such jump, and stays."""
    if len(values) < _FEWEST_VALUES:
        return values
    ordered, suspects = np.sort(values), int(_SUSPECT_SHARE * len(values)) + 1
    middle, spread = np.median(ordered), ordered[-suspects - 1] - ordered[suspects]
    limits = []
    for tail in (ordered[suspects::-1], ordered[-suspects - 1 :]):
        reach = np.abs(tail - middle)
        jumps = np.flatnonzero(reach[1:] > _JUMP * np.maximum(reach[:-1], spread or np.inf))
        limits.append(tail[jumps[0]] if len(jumps) else tail[-1])
    tamed: Floats = np.where(spared, values, np.clip(values, *limits))
    if (spikes := values[tamed != values]).size:
        log.warning(
            f"{spikes.size:,} values, such as {spikes[0]:,.10g}, "
            f"lie over {_JUMP} times as far out as "
            "all the others; they count as the most extreme of those"
        )
    return tamed
