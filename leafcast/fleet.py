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

ModelOrFile = GaussianModelTree | str | Path


class Fleet:
    """`broker` stands in for the address in fleet.toml."""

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
        posts = [] if nodes is None else read_posts(as_source(nodes))
        operations.initialise(Path(folder), posts, broker, Path(settings) if settings else None)
        return cls(folder)

    def flash(self, model: ModelOrFile, node: str, port: str) -> Flashed:
        with on_disk.open_fleet(self.folder) as fleet:
            return flash_board(fleet, _model(model), node, port)

    def flash_to(
        self,
        model: ModelOrFile,
        folder: str | Path,
        node: str | None = None,
        readings: Table | None = None,
    ) -> None:
        counts = None if readings is None else read_counts([as_source(readings)])
        with on_disk.open_fleet(self.folder) as fleet:
            flash_folders(fleet, _model(model), node, Path(folder), counts)

    def deploy(
        self,
        model: ModelOrFile | None = None,
        only: str | Sequence[str] | None = None,
        firmware: bool = False,
    ) -> operations.Deployed:
        """Publish a model; with `firmware`, also or only the files and settings that differ."""
        loaded = None if model is None else _model(model)
        return operations.deploy(self.folder, loaded, self.broker, _names(only), firmware)

    def rollback(self, only: str | Sequence[str] | None = None) -> Issued:
        return operations.rollback(self.folder, self.broker, _names(only))

    def status(self, wait_seconds: float = 0) -> pd.DataFrame:
        return as_table(operations.status(self.folder, self.broker, wait_seconds))

    def collect(
        self, backfill: bool = False, port: str | None = None, rehearsal: bool = False
    ) -> pd.DataFrame:
        with on_disk.open_fleet(self.folder) as fleet:
            collector = Collector(fleet, self.broker, rehearsal)
            collector.fetch(backfill, port)
            return collector.table()

    def revoke(self, node: str, retire: bool = False) -> None:
        operations.revoke(self.folder, self.broker, node, retire)


def _model(model: ModelOrFile) -> Model:
    return model.model_ if isinstance(model, GaussianModelTree) else storage.load(Path(model))


def _names(only: str | Sequence[str] | None) -> Sequence[str] | None:
    return [only] if isinstance(only, str) else only
