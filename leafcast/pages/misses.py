"""A map's layer of held-out sites: what was counted, what was predicted, and the miss."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from leafcast.pages import wording
from leafcast.pages.context import points_of
from leafcast.pages.webmap.measures import Measure, decimals_for
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes

# Half as much lies as far from the truth as twice as much.
_PERCENT_BREAKS = [-50.0, -30.0, -10.0, 10.0, 50.0, 100.0]
_BYTES = 4e6


def held_out_sites(
    sites: pd.DataFrame,
    is_count: bool,
    unit: str,
    covariates: Sequence[str] = (),
    spans: pd.DataFrame | None = None,
    start: int = 0,
) -> Shapes:
    """Returns a layer of sites that can be coloured by their miss, count or prediction.

    `sites` has `lat`, `lon`, `observed` and `predicted`. The `spans` of an Evaluation give them a
    slider over the week, which begins at the index `start`.
    """
    observed, predicted = (sites[name].to_numpy(float) for name in ("observed", "predicted"))
    decimals, miss = decimals_for(observed, is_count), predicted - observed
    missed = Measure("Miss", unit, miss, Scale.signed(miss), decimals, is_signed=True)
    if is_count:
        share, scale = 100 * miss / np.maximum(observed, 1), Scale.around(_PERCENT_BREAKS)
        missed = Measure("Miss", "% of the count", share, scale, is_signed=True)
    figures = np.column_stack([observed, predicted])[..., None]
    if spans is not None:
        at, minutes = pd.factorize(spans["minute"], sort=True)
        figures = np.full((len(sites), 4, len(minutes)), np.nan)
        figures[spans["site"], :, at] = spans[["observed", "predicted", "lower", "upper"]]
    scale = Scale.of(figures[:, :2], decimals=decimals)
    parts = {"Counted" if is_count else "Observed": figures[:, :1], "Predicted": figures[:, 1:]}
    both = [
        Measure(
            title, unit, own[..., start], scale, decimals, own if own.shape[2] > 1 else None, _BYTES
        )
        for title, own in parts.items()
    ]
    kinds = [sites[name] for name in covariates[:1] if sites[name].dtype.kind not in "iuf"]
    return Shapes(
        "held-out",
        points_of(sites),
        wording.place_names(sites).tolist(),
        wording.joined(sites.index, *kinds).tolist(),
        [missed, *both],
        noun="Held-out site",
        blank="No figure",
    )
