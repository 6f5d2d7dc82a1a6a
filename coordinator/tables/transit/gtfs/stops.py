"""A feed's stations: which stops make one, what each is called, and which are a walk apart."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from coordinator import geo
from coordinator.arrays import Ints
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.layout import Layout
from coordinator.tables.names import plain
from coordinator.tables.transit.gtfs.files import File

_ONE_STATION_METRES = 250  # between stops of one name that the feed gives no parent
_NAMESAKE_WALK_METRES, _WALK_METRES = 800, 250


class Stations:
    """Groups the stops at which trains call into stations, each with a unique name.

    `called` has the stop of each call, as a row of stops.txt.
    """

    def __init__(self, stops: File, called: Ints) -> None:
        ids, names = stops.text("stop_id"), stops.text("stop_name")
        stops.refuse(
            ids.duplicated() & ~pd.concat([ids, names], axis=1).duplicated(),
            "stop_id",
            "is listed twice; keep one",
        )
        self._rows = pd.Series(ids.index, ids)[~ids.duplicated().to_numpy()]
        own, parent = self.rows(ids), self.rows(stops.text("parent_station"))
        parent = np.where(parent < 0, own, parent)
        self.root: Ints = parent[parent]  # a boarding area's parent is a platform
        roots = np.unique(self.root[called])
        positions = read_positions(stops.sheet, Layout(position="stop_lat,stop_lon"))
        lat, lon = np.asarray(positions.lat, float), np.asarray(positions.lon, float)
        stops.refuse(
            np.isin(ids.index, roots) & np.isnan(lat + lon),
            "stop_id",
            "has no position; mend the feed",
        )
        places = pd.DataFrame(
            {"name": names.where(names != "", ids), "lat": lat, "lon": lon, "id": ids}
        )
        is_parent = np.isin(ids.index, parent[parent != own]) | (
            stops.numbers("location_type") == 1
        )
        places = places.assign(is_stop=~is_parent).iloc[roots].sort_values(["name", "id"])

        one, other = _within(places, _ONE_STATION_METRES)
        name, is_stop = places["name"].to_numpy(), places["is_stop"].to_numpy()
        together = (name[one] == name[other]) & is_stop[one] & is_stop[other]
        group = _groups(len(places), one[together], other[together])
        self._places = places.groupby(group).agg(
            {"name": "first", "lat": "mean", "lon": "mean", "id": "first", "is_stop": "first"}
        )
        # -1 for a stop that belongs to none.
        self.of_stop: Ints = (
            pd.Series(group, places.index).reindex(self.root, fill_value=-1).to_numpy()
        )
        self._calls = np.bincount(self.of_stop[called])
        given = self._places["name"]
        unique = given.where(~given.duplicated(keep=False), given + " (" + self._places["id"] + ")")
        self.table = self._places[["name", "lat", "lon"]].assign(name=unique).reset_index(drop=True)
        known = self.of_stop >= 0
        self.ids = dict(zip(ids[known], unique.to_numpy()[self.of_stop[known]], strict=True))
        self.unserved: list[str] = sorted({*ids[~known], *names[~known]} - {""})

    def rows(self, ids: "pd.Series") -> Ints:
        """Return each id's row in stops.txt, or -1 for one that it lacks."""
        return self._rows.reindex(ids, fill_value=-1).to_numpy(int)

    def neighbours(self, feed_lists_walks: bool) -> pd.DataFrame:
        """Return the stations that are a short walk apart, as from and to in both directions.

        A feed that lists walks has said all about its parent stations.
        """
        # The platforms of an interchange may be numbered.
        name = (
            self._places["name"].map(plain).str.replace(r"(?<=\D)\d+$", "", regex=True).to_numpy()
        )
        is_stop = self._places["is_stop"].to_numpy()
        one, other = _within(self._places, _NAMESAKE_WALK_METRES)
        alike = (name[one] == name[other]) & (is_stop[one] | is_stop[other])
        near, close = _within(self._places, _WALK_METRES)
        guessed = is_stop[near] | is_stop[close] | (not feed_lists_walks)
        one, other = np.r_[one[alike], near[guessed]], np.r_[other[alike], close[guessed]]
        return pd.DataFrame({"from": np.r_[one, other], "to": np.r_[other, one]}).drop_duplicates()

    def namesakes(self, walks: pd.DataFrame) -> dict[str, list[str]]:
        """Return, for each name that several stations share, those that it may mean.

        Where walks join all of a name, the one with the most trains stands for them.
        """
        name, one, other = self._places["name"].to_numpy(), walks["from"], walks["to"]
        alike = name[one] == name[other]
        table = self.table.assign(
            group=_groups(len(name), one[alike], other[alike]), calls=self._calls
        )
        return {
            str(shared): (each.nlargest(1, "calls") if each["group"].nunique() == 1 else each)[
                "name"
            ].tolist()
            for shared, each in table.groupby(name)
            if len(each) > 1
        }


def _within(places: pd.DataFrame, metres: float) -> tuple[Ints, Ints]:
    points = geo.on_globe(*places[["lat", "lon"]].to_numpy(float).T)
    one, other = KDTree(points).query_pairs(metres, output_type="ndarray").T
    return one, other


def _groups(size: int, one: Ints, other: Ints) -> Ints:
    graph = sparse.coo_array((np.ones(len(one)), (one, other)), (size, size))
    return connected_components(graph, directed=False)[1]
