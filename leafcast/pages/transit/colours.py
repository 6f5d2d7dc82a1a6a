"""A colour for each line."""

from itertools import cycle

import numpy as np
from matplotlib.colors import to_rgb

from coordinator.tables.transit.plan import WALK
from coordinator.transit.network import Network
from leafcast.pages.webmap.groups import COLOUR
from leafcast.pages.webmap.points import GREY

# The first seven are Okabe and Ito's, which the colour-blind tell apart. Each later one is far
# from all before it, with normal sight and with each kind of colour blindness.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000",
    "#773322", "#552266", "#ccbb77", "#2233aa", "#991155", "#99ccaa", "#dd2255",
    "#aa77ee", "#665500", "#aa2299", "#66aa44", "#885577", "#aacc55", "#337744",
    "#004433", "#ddaacc", "#ee77dd", "#552288",
)  # fmt: skip
_ALIKE = 0.2  # in the cube of red, green and blue


def line_colours(network: Network) -> dict[str, str]:
    """Give each line a colour: the network's own, or else one unlike those, while any is left."""
    given = {line: colour.lower() for line, colour in network.plan.colours.items()}
    own = {line: colour for line, colour in given.items() if COLOUR.fullmatch(colour)}
    taken = np.array([to_rgb(each) for each in own.values()]).reshape(-1, 3)
    free = [
        each for each in PALETTE if (np.linalg.norm(taken - to_rgb(each), axis=1) > _ALIKE).all()
    ]
    spare = cycle(free or PALETTE)
    return {line: GREY if line == WALK else own.get(line) or next(spare) for line in network.lines}
