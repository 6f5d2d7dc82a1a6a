"""What a fleet has reported, as a counts table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.fleet.store import Store
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.ledger import Rank
from coordinator.plurals import number_of
from coordinator.tables.counts import collected as names
from coordinator.tables.counts.collected import AT_LEAST, AT_MOST, SOURCE
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.inputs import reading_own_output
from edge.log import INTERVALS, LEVEL, UNDATED
from edge.units import DAY_SECONDS, FEWEST_DECIMALS

_SOURCES = np.array([names.IMPLIED, names.UNCONFIRMED, names.REPORTED, names.REPORTED])  # by rank
_ALWAYS = 2**40


def shown(boards: Sequence[Board], rehearsal: bool = False) -> dict[int, int]:
    """Returns the ids of the boards whose readings belong together, each with its end minute.

    Those are the real ones, once one has measured or has called since the last rehearsal was
    flashed. Until then they are each node's latest rehearsal. Firmware 1 did not mark its
    rehearsals, so what they gave stays until other readings take its place.
    """
    real = [board for board in boards if not board.rehearsal]
    found = {board.id: _ALWAYS for board in real if not rehearsal}
    if not rehearsal and any(board.born for board in real):
        return found
    heard = [board for board in boards if board.rehearsal or board.heard_at]
    latest = {each.node: each for each in boards if each.rehearsal and not each.is_outdated}
    if latest and (rehearsal or heard[-1].rehearsal):
        found = {board.id: _ALWAYS for board in latest.values()}
    for board in boards:
        if board.rehearsal and board.is_outdated:
            later = latest.get(board.node)
            found[board.id] = (later and later.id in found and later.born) or _ALWAYS
    return found


def for_whole_interval(steps: Ints, length: Ints, form: Ints) -> Floats:
    """Returns the ledger's values in their own unit, with counts scaled to one interval.

    `length` is the time over which each was measured, in thousandths of its interval.
    """
    return in_units(np.where(form & LEVEL, steps, np.rint(steps * 1000 / length)), form)


def in_units(steps: Ints | Floats, form: Ints) -> Floats:
    """Converts whole steps to the quantity's own unit, by the decimals that `form` names."""
    decimals = (form >> 6 & 15) + FEWEST_DECIMALS
    return steps * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)


class Collection:
    """Makes counts tables from the ledger. Asked again, it reads only what has changed."""

    def __init__(self, store: Store, rehearsal: bool = False) -> None:
        self._store, self._rehearsal = store, rehearsal
        self._cursor = 0
        self._rows: pd.DataFrame | None = None

    def has_news(self) -> bool:
        """Returns whether the ledger has changed since `table` last read it."""
        return self._store.ledger.cursor() != self._cursor

    def table(self) -> pd.DataFrame:
        """Returns all readings as a counts table, in order of node and time."""
        return self._tabled(*self._current())

    def since(self, starts: Mapping[str, int]) -> pd.DataFrame:
        """Returns these nodes' part of the counts table, each from its own UTC minute on."""
        boards = self._store.boards.all()
        limits = shown(boards, self._rehearsal)
        own = {b.id: starts[b.node] for b in boards if b.node in starts and b.id in limits}
        return self._tabled(boards, self._store.ledger.of_boards(own))

    def _tabled(self, boards: list[Board], rows: pd.DataFrame) -> pd.DataFrame:
        limits = shown(boards, self._rehearsal)
        rows = rows[rows["minute"] < rows["board"].map(limits)]
        table = self._described(rows, boards)
        if len({board.node for board in boards if board.id in limits}) < len(limits):
            # Two boards of one node may have run at once. The better reading stands.
            keys = pd.DataFrame({"node": table["node_id"], "minute": rows["minute"].to_numpy()})
            best = np.lexsort((rows["board"], rows["rank"]))
            table = table[
                ~keys.iloc[best].duplicated(keep="last").sort_index() | table["time"].isna()
            ]
        order = pd.Index(list(self._store.members(retired_too=True))).get_indexer(table["node_id"])
        table = table.iloc[np.lexsort((rows["minute"].to_numpy()[table.index], order))]
        if any(board.rehearsal for board in boards if board.id in limits) and len(table):
            table[names.REHEARSAL] = True
        return table.reset_index(drop=True)

    def check_target(self, path: Path, table: pd.DataFrame) -> None:
        """Raises InputError if writing `table` to `path` would lose what only that file has."""
        if not path.is_file() or not path.stat().st_size:
            return
        with reading_own_output():
            sheet = Opener(Layout()).sheet(path)
        boards, rows = self._current()
        if len(table) < len(sheet) and len(table):
            # Only a table as long may take the place of a rehearsal that has been superseded.
            limits = shown(boards) | shown(boards, rehearsal=True)
            rows = rows[rows["minute"] < rows["board"].map(limits)]
        ours = self._described(rows, boards)
        foreign = set(sheet.columns) - {*ours.columns, names.REHEARSAL}
        if foreign or not {"node_id", "time", "value", SOURCE, AT_LEAST} <= set(sheet.columns):
            raise InputError(
                f"{path} has other columns than `collect` writes, and would be lost; "
                "give -o another name"
            )
        theirs = pd.DataFrame(
            {
                "node_id": sheet.text("node_id"),
                "time": pd.to_datetime(
                    sheet.text("time"), errors="coerce", format="ISO8601", utc=True
                ),
                "value": pd.to_numeric(sheet.text("value"), errors="coerce"),
                SOURCE: sheet.text(SOURCE),
            }
        )
        keys = [_keys(each) for each in (theirs, ours)]
        # An implied value may since have given way to the reading itself.
        bettered = (theirs[SOURCE] == names.IMPLIED) & keys[0].droplevel(2).isin(
            keys[1].droplevel(2)
        )
        if lost := int((~(keys[0].isin(keys[1]) | bettered)).sum()):
            raise InputError(
                f"{path} holds {number_of(lost, 'row')} that `collect` cannot write again, "
                "which would be "
                "lost; give -o another name. After a restore, they return at the next check"
            )

    def _current(self) -> tuple[list[Board], pd.DataFrame]:
        ledger = self._store.ledger
        if self._rows is None or self.has_news():
            cursor, news = ledger.cursor(), ledger.since(self._cursor)
            if self._rows is not None:
                news = pd.concat([self._rows, news]).drop_duplicates(
                    ["board", "minute"], keep="last"
                )
            self._cursor, self._rows = cursor, news
        return self._store.boards.all(), self._rows

    def _described(self, rows: pd.DataFrame, boards: list[Board]) -> pd.DataFrame:
        minute, shift, length, form, steps, low, high, rank = (
            rows[name].to_numpy()
            for name in ("minute", "shift", "length", "form", "value", "low", "high", "rank")
        )
        seconds = 60 * np.array(INTERVALS)[form & 63]

        def local(utc: Ints) -> pd.DatetimeIndex:
            times = pd.to_datetime(utc, unit="s", utc=True)
            return times.tz_convert(self._store.timezone()).tz_localize(None)

        undated, bounded = form & UNDATED > 0, rank != Rank.EXACT
        # A node's days keep to standard time, so in summer they start at 1:00.
        start = local(60 * minute)
        time = start.where(seconds < DAY_SECONDS, start.normalize())
        is_off = undated | (time != start) | (shift != 0) | (length != 1000)
        value = for_whole_interval(steps, length, form)
        places = _places(self._store, boards, rows["board"].to_numpy(), minute)
        described = {
            "time": time.where(~undated),
            "value": value if (form & LEVEL).any() else value.astype(np.int64),
            SOURCE: _SOURCES[rank],
            AT_LEAST: np.where(bounded, in_units(low, form), np.nan),
            AT_MOST: np.where(bounded, in_units(high, form), np.nan),
        }
        raw = {
            names.RAW_VALUE: np.where(is_off, in_units(steps, form), np.nan),
            names.RAW_START: local(60 * minute + shift * seconds // 1000).where(is_off),
            names.RAW_SECONDS: np.where(is_off, np.rint(length * seconds / 1000), np.nan),
        }
        own = places.columns.difference([*described, *raw], sort=False)
        parts = places[own[:3]], pd.DataFrame(described), places[own[3:]], pd.DataFrame(raw)
        return pd.concat(parts, axis=1)


def _places(store: Store, boards: list[Board], board: Ints, minute: Ints) -> pd.DataFrame:
    """For each reading: sensor_id, lat, lon, node_id and the node's covariates."""
    members, keys, places = store.members(retired_too=True), [], []
    for each in sorted(boards, key=lambda each: each.id):
        post = members[each.node].post
        for since, lat, lon, site in each.stays or [(0, post.lat_e6, post.lon_e6, post.site)]:
            keys.append(each.id * _ALWAYS + since)
            place = {"sensor_id": site or post.name, "lat": lat / 1e6, "lon": lon / 1e6}
            place["node_id"] = post.name
            places.append(place | post.covariates | place)
    table = pd.DataFrame(places, columns=None if places else ["sensor_id", "lat", "lon", "node_id"])
    return table.iloc[np.searchsorted(keys, board * _ALWAYS + minute, "right") - 1].reset_index(
        drop=True
    )


def _keys(table: pd.DataFrame) -> pd.MultiIndex:
    """A spreadsheet's guard may stand before a name."""
    node = table["node_id"].astype("str").str.lstrip("'").str.strip()
    time = table["time"].dt.tz_localize(None).astype("datetime64[s]").to_numpy().astype(np.int64)
    return pd.MultiIndex.from_arrays([node, time, table["value"].astype(float).round(9)])
