"""Transit tomography from Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from coordinator.tables.formats.sources import Table, as_source
from coordinator.tables.layout import Layout, listed
from coordinator.transit import storage
from coordinator.transit.comparison import Comparison, compare_loads
from coordinator.transit.loads import Loads, find_loads
from coordinator.transit.model import Transit, load_network


class TransitModel:
    """Tables are files or frames. `options` are the commands' options for journeys."""

    def __init__(self, model: Transit) -> None:
        self.model_ = model

    @classmethod
    def fit(
        cls,
        journeys: Table,
        links: Table | None = None,
        stations: Table | None = None,
        gtfs: str | Path | None = None,
        paper: bool = False,
        method: str | None = None,
        modes: Sequence[str] = (),
        **options: Any,
    ) -> Self:
        layout = Layout.of(options)
        tables = (None if each is None else as_source(each) for each in (links, stations))
        network = load_network(
            next(tables), next(tables), Path(gtfs) if gtfs else None, layout, listed(modes)
        )
        return cls(Transit.fit(as_source(journeys), network, layout, paper, method))

    def predict(self, journeys: Table, **options: Any) -> pd.DataFrame:
        return self.model_.predict(as_source(journeys), Layout.of(options))

    def paths(
        self, origin: str, destination: str, days: Sequence[str] = (), between: str | None = None
    ) -> pd.DataFrame:
        return self.model_.paths(str(origin), str(destination), listed(days), between)

    def loads(
        self,
        journeys: Table,
        days: Sequence[str] = (),
        scale: float = 1,
        capacity: Table | None = None,
        close: Sequence[str] = (),
        between: str | None = None,
        close_between: str | None = None,
        **options: Any,
    ) -> Loads:
        """Has the tables `links`, `stations`, `busiest`, `boardings` and `slow`, and `closure`."""
        limits = None if capacity is None else as_source(capacity)
        return find_loads(
            self.model_,
            as_source(journeys),
            Layout.of(options),
            listed(days),
            scale,
            limits,
            [close] if isinstance(close, str) else close,
            between,
            close_between,
        )

    def compare(
        self,
        journeys: Table,
        later: Table | None = None,
        before: Sequence[str] = (),
        after: Sequence[str] = (),
        days: Sequence[str] = (),
        scale: float = 1,
        between: str | None = None,
        **options: Any,
    ) -> Comparison:
        """Two periods of `journeys`, or `journeys` and `later`. Has `links` and `boardings`."""
        second = None if later is None else as_source(later)
        periods = listed(before), listed(after), listed(days)
        return compare_loads(
            self.model_, as_source(journeys), second, Layout.of(options), *periods, scale, between
        )

    def save(self, path: str | Path) -> None:
        storage.save(self.model_, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(storage.load(Path(path)))
