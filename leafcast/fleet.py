"""A fleet from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import pandas as pd

from coordinator.fleet import folder as on_disk
from coordinator.fleet import operations
from coordinator.fleet.flashing import Flashed, flash_board, flash_folders
from coordinator.fleet.overview import as_table
from coordinator.fleet.readings.collector import Collector
from coordinator.fleet.releases import Issued
from coordinator.fleet.roster import read_posts
from coordinator.model.format import storage
from coordinator.model.model import Model
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.formats.sources import Table, as_source
from leafcast.estimator import GaussianModelTree
from leafcast.keywords import public

ModelOrFile = GaussianModelTree | str | Path


@public()
class Fleet:
    """The nodes that a folder from `leafcast init` describes, and what can be done to them.

    `broker` stands in for the address in the folder's fleet.toml. A model is given as a
    `GaussianModelTree`, or as the path of its file.

    >>> fleet = Fleet.init("fleet", nodes="nodes.csv")
    >>> fleet.deploy("city.leafcast")
    """

    def __init__(self, folder: str | Path = "fleet", broker: str | None = None) -> None:
        self.folder, self.broker = Path(folder), broker

    @classmethod
    def init(
        cls,
        folder: str | Path = "fleet",
        nodes: Table | None = None,
        broker: str | None = None,
        settings: str | Path | None = None,
    ) -> Self:
        """Creates a fleet's folder with its keys, or adds nodes to one that exists.

        `nodes` is a file or table with `node_id`, `lat` and `lon`. `settings` is a fleet.toml to
        start from.
        """
        posts = [] if nodes is None else read_posts(as_source(nodes))
        operations.initialise(Path(folder), posts, broker, Path(settings) if settings else None)
        return cls(folder)

    def flash(self, model: ModelOrFile, node: str, port: str) -> Flashed:
        """Puts the firmware, a node's keys and its experts on the board at a serial port."""
        with on_disk.open_fleet(self.folder) as fleet:
            return flash_board(fleet, _model(model), node, port)

    def flash_to(
        self,
        model: ModelOrFile,
        folder: str | Path,
        node: str | None = None,
        readings: Table | None = None,
    ) -> None:
        """Writes into a folder what `flash` would put on a board, for one node or for all.

        With `readings`, a table of counts, the nodes replay those as a rehearsal.
        """
        counts = None if readings is None else read_counts([as_source(readings)])
        with on_disk.open_fleet(self.folder) as fleet:
            flash_folders(fleet, _model(model), node, Path(folder), counts)

    def deploy(
        self,
        model: ModelOrFile | None = None,
        only: str | Sequence[str] | None = None,
        firmware: bool = False,
    ) -> operations.Deployed:
        """Publishes a model as a new release, to all nodes or `only` to some.

        With `firmware`, Wi-Fi nodes are also offered the files and settings that differ from
        theirs, and no model is needed.
        """
        loaded = None if model is None else _model(model)
        return operations.deploy(self.folder, loaded, self.broker, _names(only), firmware)

    def rollback(self, only: str | Sequence[str] | None = None) -> Issued:
        """Takes all nodes, or `only` some, back to the release before their present one."""
        return operations.rollback(self.folder, self.broker, _names(only))

    def status(self, wait_seconds: float = 0) -> pd.DataFrame:
        """Returns a row for each node, with its release, battery and `problems`.

        It waits up to `wait_seconds` for all nodes to confirm their release.
        """
        return as_table(operations.status(self.folder, self.broker, wait_seconds))

    def collect(
        self, backfill: bool = False, port: str | None = None, rehearsal: bool = False
    ) -> pd.DataFrame:
        """Fetches what the nodes have reported, and returns all readings as a table of counts.

        `backfill` asks the nodes for their exact logs. `port` reads a board's log by cable instead.
        `rehearsal` returns the rehearsed readings in place of the real ones.
        """
        with on_disk.open_fleet(self.folder) as fleet:
            collector = Collector(fleet, self.broker, rehearsal)
            collector.fetch(backfill, port)
            return collector.table()

    def revoke(self, node: str, retire: bool = False) -> None:
        """Makes a node's keys worthless, as after a theft. `retire` also removes the node."""
        operations.revoke(self.folder, self.broker, node, retire)


def _model(model: ModelOrFile) -> Model:
    return model.model_ if isinstance(model, GaussianModelTree) else storage.load(Path(model))


def _names(only: str | Sequence[str] | None) -> Sequence[str] | None:
    return [only] if isinstance(only, str) else only
