"""A few values far beyond all others, such as a counter's overflow or a slipped decimal point."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator import geo
from coordinator.arrays import Bools, Floats, Ints
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from coordinator.tables.roads.attributes import CLASS_RANKS, STREET

_FEWEST_VALUES = 50
_SUSPECT_SHARE = 0.01  # of the values, at each end
_JUMP = 10  # times as far from the median as the next value is
_ALIKE = 3  # two values that differ by less than this factor bear each other out
_NEIGHBOURS = 5
_PLAUSIBLE = 1000  # times the median, for a class's only site


def borne_out(table: pd.DataFrame, classes: Sequence[str]) -> Bools:
    """Whether each row has one of the highest values, and other rows show it to be real.

    It must be usual for its class, or like a value nearby or on its street. An equal value proves
    nothing, as that is what two overflows give.
    """
    values, spared = table["value"].to_numpy(float), np.zeros(len(table), bool)
    high = np.argsort(values)[-int(_SUSPECT_SHARE * len(values)) - 1 :]
    high = high[values[high] > 0]
    own = values[high, None]
    places = geo.on_globe(table["lat"], table["lon"])
    near = KDTree(places).query(places[high], range(1, min(_NEIGHBOURS + 1, len(values)) + 1))[1]
    spared[high] = ((values[near] != own) & (_ALIKE * values[near] > own)).any(1)
    for name in classes:
        of_class = table["value"].groupby(table[name], dropna=False)
        # A class's only site vouches for itself, unless the class is known to be a small one.
        is_small = table[name].map(CLASS_RANKS).astype(float) < CLASS_RANKS["secondary"]
        is_usual = _JUMP * of_class.transform("median") > values
        spared[high] |= (is_usual & ((of_class.transform("size") > 2) | ~is_small)).to_numpy()[high]
    if STREET in table:
        named = table["value"].iloc[high].groupby(table[STREET].iloc[high].replace("", None))
        alike = (named.transform("nunique") > 1) & (_ALIKE * named.transform("min") > own[:, 0])
        spared[high] |= alike.to_numpy()
    return spared & (values < _PLAUSIBLE * np.abs(np.median(values)))


def without_spikes(values: Floats, is_real: Callable[[Ints, float], Bools]) -> Floats:
    """The values, with each spike replaced by the most extreme ordinary value.

    A heavy tail has no such jump, and stays. `is_real` says which suspects to spare, given their
    rows and the median.
    """
    if len(values) < _FEWEST_VALUES:
        return values
    ordered, suspects = np.sort(values), int(_SUSPECT_SHARE * len(values)) + 1
    middle = float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
    spread = ordered[-suspects - 1] - ordered[suspects]
    limits = []
    for tail in (ordered[suspects::-1], ordered[-suspects - 1 :]):
        reach = np.abs(tail - middle)
        jumps = np.flatnonzero(reach[1:] > _JUMP * np.maximum(reach[:-1], spread or np.inf))
        limits.append(tail[jumps[0]] if len(jumps) else tail[-1])
    rows = np.flatnonzero((values < limits[0]) | (values > limits[1]))
    rows = rows[~is_real(rows, middle)]
    tamed = ordered  # its memory is free now
    tamed[:] = values
    tamed[rows] = np.clip(values[rows], *limits)
    if (spikes := values[rows]).size:
        log.warning(
            f"{number_of(spikes.size, 'value,', 'values, such as')} {spikes[0]:,.10g}, "
            f"{agreeing(spikes.size, 'lies', 'lie')} over {_JUMP} times as far out as "
            f"all the others; {agreeing(spikes.size, 'it counts', 'they count')} "
            "as the most extreme of those"
        )
    return tamed
