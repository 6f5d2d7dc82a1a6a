"""Where another gateway would help."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from coordinator import geo
from sim.hardware import Hardware
from sim.radios.coverage import median_loss, metres_to, most_loss_db, unwrapped

NEEDY_SHARE = 0.1  # of its frames that are too weak, from which a node would gain from a gateway
MOST_PROPOSALS = 10
_LEAST_GAIN = 0.75  # of a gateway, as a share of one node's frames
_CANDIDATES_EACH_WAY = 30
_MOST_WEIGHED = 5000  # nodes; a sample of more shows the same places


def propose(nodes: pd.DataFrame, hardware: Hardware) -> pd.DataFrame:
    """Returns sites for more gateways, the best first, with how many `nodes` each may help.

    The table `nodes` has lat, lon, margin_db and uplinks_too_weak. No site's own shadowing is
    known.
    """
    nodes = nodes.assign(lost=nodes["uplinks_too_weak"].mask(nodes["margin_db"] < 0, 1))
    needy = nodes[nodes["lost"] > NEEDY_SHARE]
    step = max(-(-len(needy) // _MOST_WEIGHED), 1)
    needy, found = needy[::step], list[tuple[float, float, int]]()
    if len(needy):
        lat, lon = needy["lat"].to_numpy(), unwrapped(needy["lon"].to_numpy())
        axes = (np.linspace(each.min(), each.max(), _CANDIDATES_EACH_WAY) for each in (lat, lon))
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        sites = np.r_[grid, np.c_[lat, lon][: len(grid)]]
        metres = np.array([metres_to(needy, *site) for site in sites])
        margin = most_loss_db(hardware, slowest=False) - median_loss(metres, hardware)
        helps = ndtr(margin / max(hardware["radio.shadowing_db"], 1))
        unhelped, lost = np.ones(len(needy)), needy["lost"].to_numpy()
        while len(found) < MOST_PROPOSALS:
            gains = step * helps @ (unhelped * lost)
            if gains[best := int(gains.argmax())] < _LEAST_GAIN:
                break
            helped = round(step * helps[best] @ unhelped)
            found.append((sites[best, 0], geo.degrees_east(sites[best, 1]), helped))
            unhelped = unhelped * (1 - helps[best])
    return pd.DataFrame(found, columns=["lat", "lon", "nodes"]).astype(float).round(6)
