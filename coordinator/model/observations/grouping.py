"""Rows that belong together: equal ones, and those too close to tell apart."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from coordinator.arrays import Ints
from coordinator.model.area import metres

_TWIN_SHARE = 0.01  # of the distance to the fifth nearest site


def group_rows(*columns: Ints) -> Ints:
    """Number the distinct rows, in sorted order."""
    table = pd.DataFrame(np.column_stack(columns))
    group: Ints = table.groupby(list(table.columns)).ngroup().to_numpy()
    return group


def twin_groups(positions: Ints, levels: Ints, origin: Ints) -> Ints:
    """Group observations with equal covariates at one place, such as two sides of a street.

    Left apart, each would predict the other, and held-out errors would look too small.
    """
    place = group_rows(positions)
    x = metres(positions[np.unique(place, return_index=True)[1]], origin)
    if len(x) > 5:
        distance, index = KDTree(x).query(x, 6, workers=-1)
        reach = _TWIN_SHARE * distance[:, 5]
        close = distance < np.minimum(reach[:, None], reach[index])
        pairs = (np.nonzero(close)[0], index[close])
        links = sparse.coo_array((np.ones(len(pairs[0])), pairs), (len(x), len(x)))
        place = connected_components(links, directed=False)[1][place]
    return group_rows(place, levels)
