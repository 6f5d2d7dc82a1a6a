"""A row for each node, as `status --json` and the service give it."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime

import pandas as pd

from coordinator.fleet.folder import Fleet
from coordinator.fleet.health import Health, diagnose
from coordinator.fleet.health.problems import Kind, Problem
from coordinator.fleet.settings import WIFI
from coordinator.fleet.standing import standings
from coordinator.fleet.updates.standing import file_standings

_PLACE_FIELDS = 5  # of a row, which the table leaves to the node list


@dataclass(frozen=True, slots=True)
class NodeRow:
    """One node's place, release, last contact and problems. It holds no key or password."""

    node_id: str
    sensor_id: str
    lat: float
    lon: float
    radio: str  # wifi, or a LoRaWAN network's name
    strategy: str
    target: int | None
    release: int | None
    last_contact_utc: int | None
    battery_volts: float | None
    battery_days: int | None
    firmware: int | None
    files: str
    board: str  # real, rehearsal, or empty if none is flashed
    refusal: str
    finished: bool
    problems: list[Problem]

    def as_json(self) -> dict[str, object]:
        """Returns the row as a JSON object: `problems` are kinds, and `details` explain them."""
        return {name: getattr(self, name) for name in self.__slots__} | {
            "last_contact_utc": iso_time(self.last_contact_utc),
            "problems": [str(each.kind) for each in self.problems],
            "details": [asdict(each) for each in self.problems],
        }


def as_table(rows: list[NodeRow]) -> pd.DataFrame:
    """Returns the rows as the table that `status` prints, plus the column `finished`."""
    names = [each.name for each in fields(NodeRow)][_PLACE_FIELDS:-1]
    table = pd.DataFrame([[getattr(row, name) for name in names] for row in rows], columns=names)
    table.insert(0, "node", [row.node_id for row in rows])
    table["problems"] = [", ".join(each.kind for each in row.problems) for row in rows]
    table["last_contact_utc"] = pd.to_datetime(table["last_contact_utc"].astype(float), unit="s")
    numbers = dict.fromkeys(["target", "release", "battery_days", "firmware"], "Int64")
    return table.astype(numbers | {"battery_volts": "float", "finished": "bool"})


def iso_time(utc: int | None) -> str | None:
    """Returns a UTC second in ISO 8601, or None for 0 or None."""
    return f"{datetime.fromtimestamp(utc, UTC):%Y-%m-%dT%H:%M:%SZ}" if utc else None


def overview(fleet: Fleet, now: int) -> list[NodeRow]:
    """Returns a row for each node that is not retired, with its health at the UTC second `now`."""
    store, settings, rows = fleet.store, fleet.settings, []
    members, healths, all_files = (
        store.members(),
        diagnose(store, settings, now),
        file_standings(fleet),
    )
    for standing in standings(store):
        name = standing.node
        if name not in members or name not in all_files:  # another command has just added it
            continue
        post, files, health = members[name].post, all_files[name], healths.get(name, Health([]))
        outdated = [Problem(Kind.FIRMWARE_OUTDATED, files.detail, files.advice)] * bool(
            files.detail
        )
        rows.append(
            NodeRow(
                name,
                post.site,
                post.lat_e6 / 1e6,
                post.lon_e6 / 1e6,
                settings.network_of(post) or WIFI,
                standing.strategy,
                standing.target,
                standing.release,
                standing.last_contact_utc,
                standing.battery_volts,
                health.battery_days,
                standing.firmware,
                files.state,
                standing.board,
                standing.refusal,
                standing.finished and files.finished,
                health.problems + outdated,
            )
        )
    return rows
