"""A fleet from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from coordinator.fleet import folder as on_disk
from coordinator.fleet import operations
from coordinator.fleet.flashing import Flashed, flash_board, flash_folders
from coordinator.fleet.releases import Issued
from coordinator.fleet.roster import read_posts

if TYPE_CHECKING:
    from leafcast.estimator import GaussianModelTree


class Fleet:
    """`broker` stands in for the address in fleet.toml."""

    def __init__(self, folder: str | Path = "fleet", broker: str | None = None) -> None:
        self.folder, self.broker = Path(folder), broker

    @classmethod
    def init(
        cls,
        folder: str | Path = "fleet",
        nodes: str | Path | pd.DataFrame | None = None,
        broker: str | None = None,
    ) -> Self:
        posts = (
            [] if nodes is None else read_posts(Path(nodes) if isinstance(nodes, str) else nodes)
        )
        on_disk.initialise(Path(folder), posts, broker)
        return cls(folder)

    def flash(self, model: "GaussianModelTree", node: str, port: str) -> Flashed:
        with on_disk.open_fleet(self.folder) as fleet:
            return flash_board(fleet, model.model_, node, port)

    def flash_to(
        self,
        model: "GaussianModelTree",
        folder: str | Path,
        node: str | None = None,
        readings: pd.DataFrame | None = None,
    ) -> None:
        with on_disk.open_fleet(self.folder) as fleet:
            flash_folders(fleet, model.model_, node, Path(folder), readings)

    def deploy(self, model: "GaussianModelTree", only: Sequence[str] | None = None) -> Issued:
        return operations.deploy(self.folder, model.model_, self.broker, only)

    def rollback(self, only: Sequence[str] | None = None) -> Issued:
        return operations.rollback(self.folder, self.broker, only)

    def status(self, wait_seconds: float = 0) -> pd.DataFrame:
        return operations.status(self.folder, self.broker, wait_seconds)

    def collect(self) -> pd.DataFrame:
        return operations.collect(self.folder, self.broker)

    def revoke(self, node: str, retire: bool = False) -> None:
        operations.revoke(self.folder, node, retire)
