"""The answers of the JSON API. docs/api.md has an example of each."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from starlette.exceptions import HTTPException

from coordinator.errors import InputError
from coordinator.fleet.folder import DATABASE
from coordinator.fleet.overview import NodeRow, iso_time
from coordinator.fleet.readings.history import (
    MOST_INTERVALS,
    Expected,
    History,
    Reading,
    TooMany,
    read_only,
)
from coordinator.fleet.service.watch import Snapshot
from coordinator.fleet.store import Store
from coordinator.fleet.strategies import installed_class
from leafcast.server import places
from leafcast.server.bodies import PerSnapshot
from leafcast.server.queries import EachNode, OneNode, Place, Span, seconds
from leafcast.server.turns import LATER

NODES_A_PAGE = 100

Json = dict[str, object]


class Api:
    """Builds the JSON for the API's routes, from the service's snapshot and the fleet's store.

    Each method may run in any thread, and opens the store for no longer than it needs.
    """

    def __init__(self, folder: Path, snapshot: Callable[[], Snapshot]) -> None:
        self._folder, self._snapshot = folder, snapshot
        self._rows = PerSnapshot(lambda seen: {row.node_id: row for row in seen.nodes})
        self._model = places.DeployedModel()

    def service(self) -> Json:
        """Returns the service's own state, and the fleet's totals."""
        seen = self._snapshot()
        record = seen.retraining
        return {
            "time": iso_time(seen.utc),
            "age_seconds": max(int(time.time()) - seen.utc, 0),
            "connected": seen.is_connected,
            "nodes": len(seen.nodes),
            "nodes_needing_attention": sum(bool(row.problems) for row in seen.nodes),
            "problems": [asdict(each) for each in seen.problems],
            "retraining": record
            and {"started": iso_time(record.started), "stage": record.stage, "note": record.note},
        }

    def node(self, query: OneNode) -> Json:
        """Returns a node's row of /api/nodes, with what it measures, its battery and releases."""
        row = self._row(query.node_id)
        with self._store() as (store, zone):
            history = History(store, row.node_id)
            manifest = history.manifest_at(history.present(int(time.time())))
            battery, releases = history.battery(), history.releases()
        settings = manifest.settings if manifest else None
        strategy = installed_class(settings.strategy) if settings else None
        return row.as_json() | {
            "timezone": str(zone),
            "quantity": settings and ("level" if settings.is_level else "count"),
            "interval_minutes": settings and settings.interval_minutes,
            "withholds_readings": bool(strategy and strategy.withholds),
            "battery": [{"time": _local(utc, zone), "volts": volts} for utc, volts in battery],
            "releases": [
                each._asdict()
                | {"issued": _local(each.issued, zone), "taken": _local(each.taken, zone)}
                for each in releases
            ],
        }

    def readings(self, query: Span) -> Json:
        """Returns a node's readings in a span, and what its releases expected of that span."""
        row = self._row(query.node_id)
        with self._store() as (store, zone):
            history = History(store, row.node_id)
            span = query.before(history.latest() or int(time.time()), zone)
            readings, expected = history.readings(*span), history.expected(*span)
        found = {"readings": _rows(readings, zone), "expected": _rows(expected, zone)}
        return _heading(row, history, span, zone) | found

    def predictions(self, query: Span) -> Json:
        """Returns what a node's release expects, by default for a day from this interval on."""
        row = self._row(query.node_id)
        with self._store() as (store, zone):
            history = History(store, row.node_id)
            span = query.after(_interval_under_way(history), zone)
            expected = history.expected(*span)
        return _heading(row, history, span, zone) | {"predictions": _rows(expected, zone)}

    def last_readings(self, query: EachNode) -> Json:
        """Returns the last reading of each node that has one, for one page of nodes."""

        def last(history: History) -> list[Reading]:
            interval = history.last_interval()
            return history.readings(*interval) if interval else []

        return self._of_each_node(query.offset, "readings", last)

    def present_predictions(self, query: EachNode) -> Json:
        """Returns what is expected in the interval under way, for one page of nodes."""

        def present(history: History) -> list[Expected]:
            start = _interval_under_way(history)
            return history.expected(start, start + 1)

        return self._of_each_node(query.offset, "predictions", present)

    def prediction_at(self, query: Place) -> Json:
        """Returns the deployed model's prediction for any place in its area, by default now."""
        with self._store() as (store, zone):
            model = self._model.of(store)
        zone = ZoneInfo(model.timing.timezone) if model.timing else zone
        utc = seconds(query.time, zone) if query.time else int(time.time())
        found = places.predict(model, query, datetime.fromtimestamp(utc, zone))
        values = dict(zip(("mean", "lower", "upper"), map(_tidy, found), strict=True))
        return {
            "lat": query.lat,
            "lon": query.lon,
            "timezone": str(zone),
            "interval_minutes": model.timing and model.timing.interval_minutes,
            "predictions": [{"time": _local(utc, zone)} | values],
        }

    def _of_each_node(
        self, offset: int, key: str, find: Callable[[History], Sequence[Reading | Expected]]
    ) -> Json:
        nodes, end = self._snapshot().nodes, offset + NODES_A_PAGE
        with self._store() as (store, zone):
            found = [
                {"node_id": row.node_id} | each
                for row in nodes[offset:end]
                for each in _rows(find(History(store, row.node_id)), zone)
            ]
        return {"timezone": str(zone), "next_offset": end if end < len(nodes) else None, key: found}

    def _row(self, name: str) -> NodeRow:
        if not (row := self._rows(self._snapshot()).get(name)):
            raise HTTPException(404, f"the fleet has no node '{name[:80]}'; /api/nodes lists them")
        return row

    @contextmanager
    def _store(self) -> Iterator[tuple[Store, tzinfo]]:
        try:
            with read_only(self._folder) as store:
                # Before the first release, finding the zone would read every node.
                yield store, ZoneInfo(store.timezone() if store.latest_release()[0] else "UTC")
        except InputError as error:
            cause = str(error).replace(str(self._folder / DATABASE), DATABASE)
            raise HTTPException(503, cause, LATER) from None
        except TooMany:
            cause = f"that span holds over {MOST_INTERVALS:,} intervals; ask for a shorter one"
            raise HTTPException(400, cause) from None


def _interval_under_way(history: History) -> int:
    present = history.present(int(time.time()))
    manifest = history.manifest_at(present)
    return manifest.settings.start_before(present) if manifest else present


def _heading(row: NodeRow, history: History, span: tuple[int, int], zone: tzinfo) -> Json:
    return {
        "node_id": row.node_id,
        "rehearsal": history.is_rehearsal,
        "timezone": str(zone),
        "from": _local(span[0], zone),
        "until": _local(span[1], zone),
    }


def _rows(found: Sequence[Reading | Expected], zone: tzinfo) -> list[Json]:
    return [
        {"time": _local(each.utc, zone)}
        | dict(zip(each._fields[1:], map(_tidy, each[1:]), strict=True))
        for each in found
    ]


def _tidy(value: object) -> object:
    """Drops the `.0` of a whole number, and rounds any other to nine significant digits."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else float(f"{value:.9g}")


def _local(utc: int | None, zone: tzinfo) -> str | None:
    return datetime.fromtimestamp(utc, zone).isoformat() if utc else None
