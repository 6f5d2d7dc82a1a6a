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
from leafcast.commands.layout_options import READS_JOURNEYS
from leafcast.keywords import public


@public(READS_JOURNEYS)
class TransitModel:
    """Travel times and route choices on a transit network, learnt from fare records.

    Make one with `fit` or `load`.

    Each table is a file or a data frame. `options` say how the journeys are laid out, as the
    options of `leafcast transit` do, such as `taps=True` or `count="riders"`.

    >>> model = TransitModel.fit("journeys.csv", gtfs="feed.zip")
    >>> model.loads("journeys.csv", between="07:00-10:00").busiest
    """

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
        """Learns from journeys, on the network of `links` and `stations`, or of a GTFS feed.

        `modes` selects a feed's routes, such as ["subway"]. `paper` uses the published algorithm,
        with `method` "ml" or "vi".
        """
        layout = Layout.of(options, READS_JOURNEYS)
        tables = (None if each is None else as_source(each) for each in (links, stations))
        network = load_network(
            next(tables), next(tables), Path(gtfs) if gtfs else None, layout, listed(modes)
        )
        return cls(Transit.fit(as_source(journeys), network, layout, paper, method))

    def predict(self, journeys: Table, **options: Any) -> pd.DataFrame:
        """Returns the journeys with the minutes that each is expected to take."""
        return self.model_.predict(as_source(journeys), Layout.of(options, READS_JOURNEYS))

    def paths(
        self, origin: str, destination: str, days: Sequence[str] = (), between: str | None = None
    ) -> pd.DataFrame:
        """Returns the ways between two stations, with the share of riders on each.

        `days` are weekdays or dates, such as ["Sat"], and `between` is hours, as "07:00-10:00".
        """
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
        """Counts the riders on each link and at each station, for the mean of `days`.

        The result has the tables `links`, `stations`, `busiest`, `boardings` and `slow`. `scale`
        multiplies a sample of journeys up, and `capacity` is a table of what the trains hold.
        `close` names stretches or stations to close, in the hours `close_between`; the result's
        `closure` then says what follows.
        """
        limits = None if capacity is None else as_source(capacity)
        return find_loads(
            self.model_,
            as_source(journeys),
            Layout.of(options, READS_JOURNEYS),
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
        """Sets two periods' loads side by side, in the tables `links` and `boardings`.

        The periods are the days `before` and `after` of `journeys`, or else `journeys` and `later`.
        """
        second = None if later is None else as_source(later)
        periods = listed(before), listed(after), listed(days)
        return compare_loads(
            self.model_,
            as_source(journeys),
            second,
            Layout.of(options, READS_JOURNEYS),
            *periods,
            scale,
            between,
        )

    def save(self, path: str | Path) -> None:
        """Writes the model's file, which the commands read too."""
        storage.save(self.model_, Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a model's file, as `save` or `leafcast transit fit` wrote it."""
        return cls(storage.load(Path(path)))
