"""Brings a store of version 1 up to date, in one transaction.

Its reports and manifests stay in tables of their own, as its boards may go on sending.
"""

from functools import cache
from hashlib import sha256

import numpy as np

from coordinator.fleet.releases.policy import node_settings
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Store, Target
from coordinator.fleet.store.database import Database
from coordinator.fleet.store.ledger import Cover
from coordinator.fleet.version1.reports import STATUS, Report, read_manifest, replay
from coordinator.model.quantity import Quantity
from edge import Expert
from edge.log import interval_of
from edge.protocol.manifest import Manifest
from edge.site import Site, own_place
from edge.units import DAY_SECONDS

REAL, REHEARSED = 0, 1  # the numbers of the two boards that stand for all of a node's old ones


def migrate(db: Database) -> None:
    """Converts a database of version 1 in place, unless another command has just done so."""
    with db.transaction():
        if db.version() != 1:  # another command was first
            return
        for table in ("fleet", "nodes", "targets", "reports"):
            db.run(f"ALTER TABLE {table} RENAME TO old_{table}")
        db.add_tables()
        keys = b"".join(key for (key,) in db.run("SELECT key FROM old_nodes ORDER BY name"))
        secret = sha256(db.one("SELECT password FROM old_fleet").encode() + keys).digest()
        db.run("INSERT INTO fleet SELECT id, password, ?, 0 FROM old_fleet", secret)
        db.run(
            "INSERT INTO nodes SELECT name, lat_e6, lon_e6, site, covariates, key, generation, "
            "retired, '', '', '' FROM old_nodes ORDER BY rowid"
        )
        db.run("DROP TABLE old_fleet")
        store = Store(db)
        query = "SELECT node, manifest, undo, origin FROM old_targets"
        for node, body, undo, origin in db.run(query).fetchall():
            store.set_target(
                node, Target(_converted(store, node, read_manifest(body)), undo, origin)
            )
        for node, key, retired in db.run(
            "SELECT name, key, retired FROM old_nodes WHERE flashes"
        ).fetchall():
            board = store.boards.add(node, REAL, False, key)
            board.firmware, board.closed, board.revoked_at = 1, bool(retired), retired
            store.boards.save(board)
            work_out(store, node)


def work_out(store: Store, node: str) -> None:
    """Puts into the ledger what the node's old reports make known."""
    db, board = store.db, store.boards.of(node)[0]
    bodies = db.run("SELECT manifest FROM old_targets WHERE node = ?", node)
    manifests = {each.number: each for each in (read_manifest(body) for (body,) in bodies)}
    query = "SELECT utc, body FROM old_reports WHERE node = ? ORDER BY generation, counter"
    stored = [(utc, Report.parse(body)) for utc, body in db.run(query, node)]
    statuses = [(utc, each.counter, each) for utc, each in stored if each.kind == STATUS]
    if statuses:
        status = max(statuses, key=lambda each: each[:2])[2]
        board.release, board.battery_mv = status.release << 32, status.numbers[3]
        board.heard_at = status.numbers[2] * (0 < status.numbers[2] < 2**33)
        store.boards.save(board)

    @cache
    def site_of(manifest: Manifest) -> Site:
        blob = store.expert(manifest.experts[0][0])
        return Site(manifest, Expert(blob, trusted=True), own_place(manifest, blob))

    found = sorted(replay((each for _, each in stored), manifests, site_of).items())
    issued = dict(db.run("SELECT number, utc FROM releases"))
    for number in (REAL, REHEARSED):
        # No real board can have measured long before its release was made.
        own = [
            (row, manifest)
            for minute, (row, manifest) in found
            if (60 * minute < issued[manifest.number] - DAY_SECONDS) == number
        ]
        if own:
            part = store.boards.add(node, number, number == REHEARSED, board.key)
            spans = [(row[0], row[0] + interval_of(row[3])) for row, _ in own]
            part.firmware, part.born, part.told, part.stays = 1, spans[0][0], spans[-1][1], []
            part.closed, part.revoked_at = board.closed, board.revoked_at
            part.release, part.heard_at, part.battery_mv = (
                board.release,
                board.heard_at,
                board.battery_mv,
            )
            for row, manifest in own:
                part.stay(row[0], manifest.position, manifest.site)
            store.boards.save(part)
            store.ledger.add(part.id, [row for row, _ in own], stored[-1][0])
            store.ledger.cover(part.id, Cover.BOUNDED, spans)


def _converted(store: Store, node: str, manifest: Manifest) -> Manifest:
    """As `deploy` would make it now, for a rollback to restore."""
    old, expert = manifest.settings, Expert(store.expert(manifest.experts[0][0]), trusted=True)
    place = own_place(manifest, store.expert(manifest.experts[0][0]))
    quantity = Quantity.of_expert(expert, np.array([expert.predict_at(place, 0)[0], 0]))
    reporting = Reporting(
        strategy=old.strategy,
        tolerance_geh=old.tolerance / 10,
        check_minutes=old.check_seconds / 60,
    )
    times = old.interval_minutes, old.value_minutes, old.phase_seconds
    manifest.settings = node_settings(reporting, quantity, *times, node, old.strategy)
    return manifest
