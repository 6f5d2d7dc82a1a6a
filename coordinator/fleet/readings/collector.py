"""`collect`: from the broker or a cable into the store, and from there into a table."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet.flashing import cable
from coordinator.fleet.flashing.device import open_device
from coordinator.fleet.flashing.unix_port import node_folders
from coordinator.fleet.folder import Fleet
from coordinator.fleet.lorawan.listener import listening
from coordinator.fleet.lorawan.notes import tell_if_unheard
from coordinator.fleet.operations import utc_now
from coordinator.fleet.readings import follower
from coordinator.fleet.readings.collection import Collection
from coordinator.fleet.readings.shortfall import shortfall
from coordinator.fleet.strategies import installed_class
from coordinator.fleet.transports import BrokerAway
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log

_SAVE_SECONDS = 5


class Collector:
    """Does the work of `collect` for one fleet: it fetches readings, and makes their table."""

    def __init__(self, fleet: Fleet, url: str | None, rehearsal: bool = False) -> None:
        self._fleet, self._url, self._rehearsal = fleet, url, rehearsal
        self._saved_at = 0.0
        self._check_listener: Callable[[], None] = lambda: None
        self.collection = Collection(fleet.store, rehearsal)

    def fetch(
        self, backfill: bool = False, port: str | None = None, wait_seconds: float = 0
    ) -> None:
        """Stores the reports that wait at the broker, or with `port` a board's whole log.

        `port` is a serial port, or a flashed folder. `backfill` also asks the nodes for the
        readings that they have held back.
        """
        store = self._fleet.store
        if port and backfill:
            raise InputError("--port reads every exact reading already; leave out --backfill")
        if not port:
            follower.sweep(self._fleet, self._url, backfill)
            tell_if_unheard(self._fleet)
        elif os.path.isdir(port):  # Path.is_dir would open a COM port, and fail if it is busy
            for folder in node_folders(Path(port)):
                cable.read_log(store, cable.Folder(folder))
        else:
            with open_device(port, wait_seconds) as device:
                try:
                    cable.read_log(store, device)
                finally:
                    device.restart()

    def table(self) -> pd.DataFrame:
        """Returns every reading that is known, and warns of those that are missing."""
        store, table = self._fleet.store, self.collection.table()
        notes = shortfall(store, utc_now(), self._rehearsal)
        if table.empty:
            targets = filter(None, map(store.target, store.members()))
            kinds = [installed_class(each.manifest.settings.strategy) for each in targets]
            is_asked = any(board.exact_until for board in store.boards.all())
            if kinds and not is_asked and all(kind and kind.withholds for kind in kinds):
                log.warning(
                    "this fleet is silent: its nodes send no readings unasked; use --backfill, "
                    "or set reporting.strategy in fleet.toml and deploy"
                )
            else:
                log.warning(
                    "no node has reported a reading yet; `leafcast status` shows their last contact"
                )
        if undated := int(table["time"].isna().sum()):
            notes.append(
                f"{number_of(undated, 'reading has', 'readings have')} no time, "
                f"as {agreeing(undated, 'its', 'their')} node had none; see raw_start"
            )
        for note in notes:
            log.warning(note)
        return table

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Hears and answers the LoRaWAN nodes in the background, until the block ends."""
        with listening(self._fleet, self._url) as self._check_listener:
            yield

    def follow(self) -> Iterator[pd.DataFrame]:
        """Yields the table whenever it has changed, for ever, even across broker outages."""
        is_connected = True
        while True:
            try:
                for _ in follower.follow(self._fleet, self._url):
                    is_connected = True
                    yield from self._news()
            except BrokerAway:
                if is_connected:
                    log.warning("the broker is away; trying again until it is back")
                is_connected = False
            time.sleep(_SAVE_SECONDS)
            yield from self._news()

    def _news(self) -> Iterator[pd.DataFrame]:
        self._check_listener()
        if time.monotonic() >= self._saved_at + _SAVE_SECONDS and self.collection.has_news():
            self._saved_at = time.monotonic()
            yield self.collection.table()
