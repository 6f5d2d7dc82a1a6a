"""Trips that call alike, when they leave, and where riders stay on from one trip to the next."""

import numpy as np
import pandas as pd

from coordinator.arrays import Ints, spread_out
from coordinator.tables.transit.gtfs.files import File

MAX_DEPARTURES = 5_000_000
_IN_SEAT, _NOT_IN_SEAT = 4, 5
_BLOCK_LAYOVER_MINUTES = 15  # after a longer one, only transfer_type 4 keeps riders on board


def read_departures(hops: pd.DataFrame, trips: File, frequencies: File) -> pd.DataFrame:
    """Return the trip and the minute of each train's start.

    A trip in frequencies.txt stands for many, and its own time for none.
    """
    listed = hops.groupby("trip")["leaves"].first()
    ids = frequencies.text("trip_id")
    frequencies.sheet.sift({"a trip_id that is not in trips.txt": ~ids.isin(trips.text("trip_id"))})
    repeated = frequencies.rows(ids.isin(trips.text("trip_id")[listed.index]))
    trip = repeated.rows_in("trip_id", trips, "trips")
    start, end = repeated.minutes("start_time"), repeated.minutes("end_time")
    seconds = repeated.numbers("headway_secs")
    headway = seconds / 60
    end = np.where(end < start, end + 1440, end)
    is_whole = (headway > 0) & (seconds % 1 == 0)
    repeated.refuse(~is_whole, "headway_secs", "must be a whole number above 0; mend the feed")
    repeated.refuse(np.isnan(start + end), "trip_id", "lacks a start or an end; mend the feed")
    count = np.maximum(np.ceil((end - start) / headway - 1e-9), 1)
    repeated.refuse(
        count.cumsum() > MAX_DEPARTURES,
        "headway_secs",
        f"makes over {MAX_DEPARTURES:,} trips, the limit",
    )
    number, row = spread_out(np.zeros(len(trip), int), count.astype(int))
    listed = listed[~listed.index.isin(trip)]
    minute = np.r_[listed, start[row] + number * headway[row]]
    return pd.DataFrame({"trip": np.r_[listed.index, trip[row]], "minute": minute})


class Patterns:
    """Groups the trips that call alike into patterns, and finds which links one train runs.

    A ride from one trip into the next has a pattern of its own, which takes no other riders.
    """

    def __init__(self, hops: pd.DataFrame, trips: File, transfers: File, repeats: Ints) -> None:
        self._service = trips.text("service_id")
        by_trip = hops.groupby("trip")
        hops = hops.assign(
            place=by_trip.cumcount(), minute=hops["leaves"] - by_trip["leaves"].transform("first")
        )
        marks = pd.util.hash_pandas_object(
            hops[["link", "place", "boards", "alights"]], index=False
        )
        first, last = by_trip.first(), by_trip.last()
        self._trips = pd.DataFrame(
            {
                "pattern": pd.factorize(marks.groupby(hops["trip"]).sum())[0],
                "start": first["leaves"],
                "end": last["arrives"],
                "is_repeated": repeats[first.index] > 1,
            }
        )
        hops["pattern"] = self._trips["pattern"][hops["trip"]].to_numpy()
        own = hops.groupby(["pattern", "place"], as_index=False).agg(
            {"link": "first", "minute": "mean", "boards": "first", "alights": "first"}
        )
        onward = self._onward(first, last, trips, transfers)
        joined, of_joined = self._joined(own, onward)
        self.hops = pd.concat([own, *joined], ignore_index=True).drop(columns="place")
        self.of_trips = pd.concat(
            [self._trips["pattern"].reset_index().assign(last=self._trips.index), *of_joined]
        )
        inside = pd.DataFrame(
            {
                "before": hops["link"].shift(fill_value=-1),
                "after": hops["link"],
                "minutes": hops["leaves"] - hops["arrives"].shift(),
            }
        )[hops["place"] > 0]
        across = pd.DataFrame(
            {
                "before": last["link"][onward["trip"]].to_numpy(),
                "after": first["link"][onward["next"]].to_numpy(),
                "minutes": onward["layover"].to_numpy(),
            }
        )
        stays = pd.concat([inside, across]).groupby(["before", "after"])["minutes"].median()
        self.through = stays.clip(lower=0).reset_index()

    def _onward(
        self, first: pd.DataFrame, last: pd.DataFrame, trips: File, transfers: File
    ) -> pd.DataFrame:
        """trip, next and layover: by transfer_type 4, by block, or round a loop."""
        table, rows = (
            self._trips,
            pd.Series(self._trips.index, trips.text("trip_id")[self._trips.index]),
        )
        kind = transfers.numbers("transfer_type")
        stated = pd.DataFrame(
            {
                name: rows.reindex(transfers.text(f"{side}_trip_id"), fill_value=-1).to_numpy(int)
                for name, side in (("trip", "from"), ("next", "to"))
            }
        )
        known = (stated >= 0).all(axis=1)
        linked, unlinked = (
            stated[known & (kind == _IN_SEAT)],
            stated[known & (kind == _NOT_IN_SEAT)],
        )
        by_block = _in_blocks(table.assign(block=trips.text("block_id"), service=self._service))
        by_block = by_block[~by_block["trip"].isin(linked["trip"])]
        by_block = by_block[
            ~pd.MultiIndex.from_frame(by_block).isin(pd.MultiIndex.from_frame(unlinked))
        ]
        loops = table[first["from"] == last["to"]].drop(
            pd.concat([linked, unlinked, by_block])["trip"], errors="ignore"
        )
        repeated, listed = loops.index[loops["is_repeated"]], loops[~loops["is_repeated"]]
        round_again = _in_blocks(
            listed.assign(block=listed["pattern"].astype(str), service=self._service[listed.index])
        )
        onward = pd.concat(
            [linked, by_block, round_again, pd.DataFrame({"trip": repeated, "next": repeated})]
        )
        one, other = last.loc[onward["trip"]].reset_index(), first.loc[onward["next"]].reset_index()
        is_timed = (one["trip"] != other["trip"]) & ~table["is_repeated"][one["trip"]].to_numpy()
        layover = ((other["leaves"] - one["arrives"] + 60) % 1440 - 60).clip(lower=0) * is_timed
        goes_on = (one["to"] == other["from"]) & (one["from"] != other["to"])
        return onward.assign(layover=layover.to_numpy())[goes_on.to_numpy()]

    def _joined(
        self, own: pd.DataFrame, onward: pd.DataFrame
    ) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
        """The hops, and the first and last trips, of the patterns that span two trips, or three."""
        table = self._trips
        later = (table["end"] - table["start"])[onward["trip"]].to_numpy() + onward["layover"]
        two = pd.DataFrame({"trip0": onward["trip"], "trip1": onward["next"], "later1": later})
        apart = two[two["trip0"] != two["trip1"]]
        three = apart.merge(apart.set_axis(["trip1", "trip2", "later2"], axis=1))
        service = self._service.to_numpy()  # a pattern's trains depend on two services at most
        three = three[
            (service[three["trip1"]] == service[three["trip0"]])
            | (service[three["trip1"]] == service[three["trip2"]])
        ]
        three["later2"] += three["later1"]
        parts, hops, trips = dict(list(own.groupby("pattern"))), [], list[pd.DataFrame]()
        for size, chains in ((2, two), (3, three)):
            keys = [table["pattern"][chains[f"trip{i}"]].to_numpy() for i in range(size)]
            for patterns, alike in chains.assign(later0=0.0).groupby(keys):
                number = len(parts) + len(trips)
                trips.append(
                    pd.DataFrame(
                        {
                            "trip": alike["trip0"],
                            "pattern": number,
                            "last": alike[f"trip{size - 1}"],
                        }
                    )
                )
                for i, part in enumerate(parts[each] for each in patterns):
                    hops.append(
                        part.assign(
                            pattern=number,
                            minute=part["minute"] + alike[f"later{i}"].median(),
                            boards=part["boards"] & (i == 0),
                            alights=part["alights"] & (i == size - 1),
                        )
                    )
        return hops, trips


def _in_blocks(trips: pd.DataFrame) -> pd.DataFrame:
    """trip and next: what its vehicle does soon after, in its own service or else in each other."""
    trips = (
        trips[trips["block"] != ""]
        .rename_axis("trip")
        .reset_index()
        .astype({"block": object, "service": object})
    )
    starts = trips[["trip", "block", "service", "start"]].rename(columns={"trip": "next"})

    def following(ends: pd.DataFrame) -> pd.DataFrame:
        return pd.merge_asof(
            ends.sort_values("end"),
            starts.sort_values("start"),
            left_on="end",
            right_on="start",
            by=["block", "service"],
            direction="forward",
            tolerance=_BLOCK_LAYOVER_MINUTES,
        )

    own = following(trips[["trip", "block", "service", "end"]])
    alone = own.loc[own["next"].isna(), ["trip", "block", "end"]]
    others = following(alone.merge(starts[["block", "service"]].drop_duplicates()))
    return pd.concat([own, others])[["trip", "next"]].dropna().astype(int)
