"""What the loads may really be: riders shared out again under each draw of the paths' shares."""

import numpy as np
from scipy import sparse

from coordinator.arrays import Floats, Ints
from coordinator.transit.laws import PathLaw
from coordinator.transit.network import Network
from coordinator.transit.paths import Paths
from coordinator.transit.riders.course import Course
from coordinator.transit.riders.doubt import DRAWS, Normals, drawn_shares

_TASTE_OF_LINE = 0.5  # on shared track, people do not quite take the first train


class Draws:
    """Counts the riders on links under each draw. `links` is (links, quarters, DRAWS).

    Only chance differs with `seed`: the tastes do not.
    """

    def __init__(self, network: Network, quarters: int, seed: int) -> None:
        self.links = np.zeros((len(network.line), quarters, DRAWS), np.float32)
        self.normals = Normals(seed + 1)
        self._lines = line_tastes(network)
        self._order = np.random.default_rng(4).random(DRAWS, np.float32)

    def share_out(
        self, people: Floats, group: Ints, chance: Floats, tastes: Floats, kind: Ints
    ) -> Floats:
        """Let each group's people choose among its rows, and return them as (rows, DRAWS).

        `people` is (groups, DRAWS or 1). A row's chance, (rows, DRAWS or 1), is multiplied by the
        taste for its kind. The choices are multinomial, which a normal of the same covariance
        stands for.
        """
        riders = np.broadcast_to(people.astype(np.float32, copy=False), (len(people), DRAWS))[group]
        rows = np.flatnonzero(np.bincount(group)[group] > 1)
        own = np.cumsum(np.diff(group[rows], prepend=-1) != 0) - 1
        members = sparse.csr_array(
            (np.ones(len(rows), np.float32), (own, np.arange(len(rows)))),
            (own.max(initial=0) + 1, len(rows)),
        )
        shares = tastes[kind[rows]]
        shares *= chance[rows].astype(np.float32)
        shares /= (members @ shares)[own]
        mean = riders[rows] * shares
        luck = np.sqrt(np.abs(mean)) * self.normals.new(len(rows))
        shares *= (members @ luck)[own]
        riders[rows] = mean + luck - shares
        return riders

    def add(self, course: Course, ride_share: Floats, quarter: Ints, riders: Floats) -> None:
        """Add a course's `riders`, (rows, DRAWS), to its links in the `quarter` of each hop."""
        of_rides, column = riders, course.ride_row
        if course.waits:
            line = course.hop_link[course.first_hop]
            # Late trains keep their order, so the listed times may hold for more riders.
            more = (1.2 - course.punctuality) * self._order - 0.1
            lean = (course.ride_lean * (ride_share > 0)).astype(np.float32)
            chance = np.maximum(ride_share[:, None] + lean[:, None] * more, 1e-20, dtype=np.float32)
            of_rides = self.share_out(
                riders[course.leg_row], course.ride_leg, chance, self._lines, line
            )
            column = np.arange(len(line))
        flat = self.links.reshape(-1, DRAWS)
        cell = course.hop_link * self.links.shape[1] + quarter
        is_used = np.bincount(cell, minlength=len(flat)) > 0
        uses = sparse.csr_array(
            (
                np.ones(len(cell), np.float32),
                ((np.cumsum(is_used) - 1)[cell], column[course.hop_ride]),
            ),
            (is_used.sum(), len(of_rides)),
        )
        flat[is_used] += uses @ of_rides


def tastes_for(law: PathLaw, paths: Paths) -> Floats:
    """Draw by what factor each path may be liked more than the fit says, as (paths, DRAWS)."""
    tastes = drawn_shares(law, paths)
    tastes /= np.maximum(law.shares, 1e-9)[:, None]
    return np.maximum(tastes, 1e-9, out=tastes)


def line_tastes(network: Network) -> Floats:
    """Draw by what factor each link's line may be preferred to others, as (links, DRAWS)."""
    lines = np.random.default_rng(3).standard_normal((len(network.lines), DRAWS), np.float32)
    return np.exp(_TASTE_OF_LINE * lines)[network.line]
